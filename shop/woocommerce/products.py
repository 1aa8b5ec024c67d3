"""WooCommerce's products as ours, with what a visitor is shown of each."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from decimal import Decimal

from shop.backend import Family
from shop.importing.values import plain_text
from shop.schema import Product
from shop.text import words
from shop.woocommerce.facts import Facts
from shop.woocommerce.replies import Item, Listing, Term

LONG_CHARS = 5_000
_NO_CATEGORY = ("uncategorized", "bez-kategorii")


def key_of(number: int) -> str:
    return f"id:{number}"


def is_public(item: Item) -> bool:
    """The Store API also lists hidden and protected products, so this is asked of the other."""
    return (
        item.status == "publish" and item.catalog_visibility != "hidden" and not item.post_password
    )


class Storefront:
    """What the Store API said of some products and variations, under the shop's settings."""

    def __init__(self, facts: Facts, listings: Mapping[int, Listing]) -> None:
        self._facts, self._listings = facts, listings

    def family(self, item: Item, variations: list[Item]) -> Family:
        product = self._product(item)
        if product.hidden or not is_public(item):
            # Its name alone is kept, so that it is not taken for another's.
            return Family(Product(key=product.key, name=item.name, sku=product.sku, hidden=True))
        product.category = _names(c for c in item.categories if c.slug not in _NO_CATEGORY)
        product.parent_categories = self._above(item.categories)
        product.tags, product.brand = _names(item.tags), _names(item.brands)
        if item.type == "variable":  # its own price is only the lowest of theirs
            product.price = product.sale_price = None
            product.available = bool(variations) and item.stock_status != "outofstock"
        variants = self._variants(item, variations, product)
        if variants:
            product.before_tax = any(variant.before_tax for variant in variants)
        pooled = frozenset(key_of(each.id) for each in variations if each.manage_stock == "parent")
        priced = zip((item, *variations), (product, *variants), strict=True)
        totals = {ours.key: total for each, ours in priced if (total := self._total(each, ours))}
        return Family(product, variants, pooled, totals)

    def with_members(self, group: Family, members: Iterable[tuple[Item, list[Item]]]) -> Family:
        """A grouped product's page also sells the members that are hidden from the catalogue."""
        parent, parts = group.product, []
        for item, variations in members:
            if not (member := self._product(item)).hidden:
                parts += self._variants(item, variations, member) or [member]
        variants = [
            # With no count, since so many kettles and so many mugs do not add up to so many sets.
            replace(part, key=f"{parent.key}/{part.key}", parent_key=parent.key, quantity=None)
            for part in parts
        ]
        net = any(part.before_tax for part in parts)
        parent = replace(parent, price=None, sale_price=None, available=False, before_tax=net)
        return Family(parent, variants)

    def _variants(self, item: Item, variations: list[Item], parent: Product) -> list[Product]:
        offered = {each.name: each.options for each in item.attributes if each.variation}
        spelt = {(name, *words(option)) for name, options in offered.items() for option in options}
        chosen = [_attributes(each) for each in variations]
        # Where no variation fits the list, it is spelt another way, as by a translation plugin.
        listed = {name for own in chosen for name in own if (name, *words(own[name])) in spelt}
        variants = [self._variant(each, parent) for each in variations]
        for variant, own in zip(variants, chosen, strict=True):
            # A variation outlives an option that the owner removed, but nobody can choose it.
            variant.hidden |= any((n, *words(own[n])) not in spelt for n in listed & own.keys())
            any_of = (option for name in offered if name not in own for option in offered[name])
            variant.options = " ".join(filter(None, (variant.options, *any_of)))  # "Any size"
        return variants

    def _variant(self, item: Item, parent: Product) -> Product:
        variant = self._product(item)
        options = _attributes(item).values()
        return replace(
            variant,
            parent_key=parent.key,
            name=" - ".join(filter(None, (parent.name, ", ".join(options)))),
            options=" ".join(options),
            hidden=variant.hidden or item.price is None,  # the product's page does not offer it
            sku=None if variant.sku == parent.sku else variant.sku,  # it was inherited
            ean=None if variant.ean == parent.ean else variant.ean,
            category=parent.category,
            parent_categories=parent.parent_categories,
            brand=parent.brand,
        )

    def _product(self, item: Item) -> Product:
        facts, listing = self._facts, self._listings.get(item.id)
        long = plain_text(item.description, LONG_CHARS)
        short = plain_text(item.short_description) or plain_text(long)
        withheld = (listing is None or listing.is_password_protected) and facts.storefront
        sold_out = facts.hide_sold_out and item.stock_status == "outofstock"
        product = Product(
            key=key_of(item.id),
            source_id=str(item.id),
            name=item.name,
            sku=item.sku or None,
            ean=item.global_unique_id or None,
            hidden=item.status != "publish" or bool(item.post_password) or withheld or sold_out,
            description=short,
            long_description="" if long == short else long,
            attributes=_attributes(item) | self._measures(item),
            url=item.permalink,
            image=(item.images[0] if item.images else item.image).src,
            currency=listing.prices.currency_code if listing else facts.currency,
        )
        product.price, product.sale_price = self._prices(item, listing)
        product.before_tax = self._is_net(item, product)
        product.available, product.quantity = self._stock(item, listing)
        return product

    def _prices(self, item: Item, listing: Listing | None) -> tuple[Decimal | None, Decimal | None]:
        """The cart charges `price`, even while a late cron job leaves it at odds with `on_sale`."""
        if item.price is None or item.price < 0:  # the Store API says 0 for it
            return None, None
        if listing:
            given = listing.prices
            price, regular = (
                Decimal(each).scaleb(-given.currency_minor_unit)
                for each in (given.price, given.regular_price)
            )
        else:
            price, regular = map(
                self._facts.rounded, (item.price, item.regular_price or item.price)
            )
        return (regular, price) if item.on_sale and price < regular else (price, None)

    def _is_net(self, item: Item, product: Product) -> bool:
        """A shop that does not know where a visitor is, or takes us for one abroad, adds no tax."""
        facts = self._facts
        if item.tax_status != "taxable":
            return False
        if facts.before_tax or not item.price or not (rate := facts.rates.get(item.tax_class)):
            return facts.before_tax
        net = item.price if facts.entered_net else item.price / (1 + rate)
        return _charged(product) == facts.rounded(net) != facts.rounded(net * (1 + rate))

    def _stock(self, item: Item, listing: Listing | None) -> tuple[bool | None, int | None]:
        """Whether it can be bought, and the count if its page gives one. 0 is a backorder."""
        counted = bool(item.manage_stock) and item.stock_quantity is not None
        if item.stock_status == "outofstock":
            return False, 0 if counted else None
        if item.type == "external" or item.price is None:  # it cannot be put in the cart
            return None, None
        if item.stock_status == "onbackorder":  # "yes" is "Allow", without notifying the customer
            return True, None if counted and item.backorders == "yes" else 0
        if item.stock_status != "instock":
            return None, None
        told = counted and self._tells_count(listing)
        return True, max(int(item.stock_quantity or 0), 0) or None if told else None

    def _tells_count(self, listing: Listing | None) -> bool:
        words = listing and listing.stock_availability
        if words and not re.search(r"\d", words.text):  # newer than the settings that we keep
            return False
        if self._facts.stock_format == "low_amount":
            return listing is not None and listing.low_stock_remaining is not None
        return self._facts.stock_format != "no_amount"

    def _total(self, item: Item, product: Product) -> Callable[[int], Decimal] | None:
        """The cart rounds the line and not the unit: ten at 9.99 may come to 99.88."""
        facts, entered = self._facts, item.price
        if entered is None or product.price is None:
            return None
        added = included = Decimal(0)
        if item.tax_status == "taxable" and facts.entered_net != product.before_tax:
            rate = facts.rates.get(item.tax_class, Decimal(0))
            added, included = (rate, included) if facts.entered_net else (added, rate)
        unit = entered / (1 + included)
        if facts.rounded(unit * (1 + added)) != _charged(
            product
        ):  # a plugin or a local tax has a say
            return None
        return lambda count: facts.rounded(unit * count) + facts.rounded(unit * count * added)

    def _measures(self, item: Item) -> dict[str, str]:
        size = item.dimensions
        sides = " × ".join(f"{side:f}" for side in (size.length, size.width, size.height) if side)
        found = {
            "Weight (Waga)": item.weight and f"{item.weight:f} {self._facts.weight_unit}",
            "Dimensions (Wymiary)": sides and f"{sides} {self._facts.length_unit}",
            "EAN": item.global_unique_id,
        }
        return {name: str(value) for name, value in found.items() if value}

    def _above(self, categories: list[Term]) -> str:
        tree, above = self._facts.categories, dict[int, str]()
        for category in categories:
            parent = tree.get(category.id, ("", 0))[1]
            while parent in tree and parent not in above:
                above[parent], parent = tree[parent]
        return ", ".join(above.values())


def _charged(product: Product) -> Decimal | None:
    return product.price if product.sale_price is None else product.sale_price


def _attributes(item: Item) -> dict[str, str]:
    """Those that the product's page shows."""
    found = {
        each.name: ", ".join(each.options) or each.option
        for each in item.attributes
        if each.visible or each.variation
    }
    return {name: value for name, value in found.items() if value}


def _names(terms: Iterable[Term]) -> str:
    return ", ".join(term.name for term in terms)
