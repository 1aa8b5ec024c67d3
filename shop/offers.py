"""What a customer is told of a product at this moment."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, Literal, TypeVar

import sqlalchemy as sa

from shop.backend import Family
from shop.schema import Product, products
from shop.search import FILLER
from shop.text import shorten, stem, words

VARIANTS_SHOWN = 8
ATTRIBUTES_SHOWN = 20
Sort = Literal["relevance", "cheapest", "dearest"]
T = TypeVar("T")


@dataclass(frozen=True)
class Wanted:
    """What a customer asks of the price."""

    lowest: Decimal | None = None
    highest: Decimal | None = None
    on_sale: bool = False

    def __bool__(self) -> bool:
        return self != Wanted()

    def admits(self, product: Product) -> bool:
        if (price := price_now(product)) is None:
            return not self
        if self.on_sale and price == product.price:
            return False
        return (self.lowest or 0) <= price and (self.highest is None or price <= self.highest)


def inherit(variant: Product, parent: Product) -> Product:
    """A variant with a surcharge follows its parent's price and sale."""
    if variant.surcharge is None or parent.price is None:
        return variant
    price = parent.price + variant.surcharge
    return replace(
        variant,
        price=price if price >= 0 else None,
        sale_price=None if parent.sale_price is None else parent.sale_price + variant.surcharge,
        sale_percent=parent.sale_percent,
        sale_starts=parent.sale_starts,
        sale_ends=parent.sale_ends,
        currency=parent.currency,
    )


def price_now(product: Product) -> Decimal | None:
    price, sale = product.price, product.sale_price
    now = datetime.now()
    if price is None or not (product.sale_starts or now) <= now <= (product.sale_ends or now):
        return price
    if product.sale_percent:
        sale = (price * (100 - product.sale_percent) / 100).quantize(Decimal("0.01"), ROUND_HALF_UP)
    return sale if sale is not None and 0 <= sale < price else price


@dataclass
class Choice:
    """A product or one variant, as it was asked for."""

    family: Family
    product: Product
    variants: list[Product] | None = None
    """Those that it stands for, if it is a product with variants."""
    partial: bool = False
    """Whether others were left out for their price."""

    def rank(self, sort: Sort) -> Decimal:
        priced = [self.product] if self.variants is None else self.variants
        prices = [price for each in priced if (price := price_now(each)) is not None]
        if not prices:
            return Decimal("Infinity")
        return min(prices) if sort == "cheapest" else -max(prices)


def families_of(db: sa.Connection, keys: list[str]) -> list[Family]:
    """The stored products of these keys, or their parents, with all their variants."""
    p = products.c
    tops = db.scalars(sa.select(sa.func.coalesce(p.parent_key, p.key)).where(p.key.in_(keys))).all()
    query = products.select().where(p.key.in_(tops) | p.parent_key.in_(tops)).order_by(p.key)
    rows = [Product(**row) for row in db.execute(query).mappings()]
    found = {row.key: Family(row) for row in rows if not row.parent_key}
    for row in rows:
        if row.parent_key:
            found[row.parent_key].variants.append(row)
    return list(found.values())


def narrowed(keys: list[str], families: Iterable[Family], wanted: Wanted) -> list[Choice]:
    """What is on show under these keys at the wanted price, in their order."""
    choices: dict[str, Choice] = {}
    for family in families:
        parent = family.product
        if parent.hidden:
            continue
        shown = [inherit(variant, parent) for variant in family.variants if not variant.hidden]
        fitting = list(filter(wanted.admits, shown))
        choices |= {variant.key: Choice(family, variant) for variant in fitting}
        if not family.variants:
            if wanted.admits(parent):
                choices[parent.key] = Choice(family, parent)
        elif len(fitting) == 1 < len(shown):
            choices[parent.key] = Choice(family, fitting[0])
        elif fitting or not wanted:
            choices[parent.key] = Choice(family, parent, fitting, len(fitting) < len(shown))
    return [choices[key] for key in keys if key in choices]


def offer(choice: Choice, *, detail: bool = False) -> dict[str, Any]:
    """A product's price and stock. `detail` adds its variants."""
    if choice.variants is None:
        result = _single(choice.product)
    else:
        result = _family(choice.family, choice.variants, detail or choice.partial)
    if result["price"] is None and "price_from" not in result:
        result["note"] = "No price is listed. The shop's staff can give it."
    elif choice.family.product.before_tax:
        result["tax"] = "not included"
    return result


def total(choice: Choice, count: int) -> Decimal | None:
    """What so many cost in the cart, where the shop says, and it is the same for every variant."""
    priced = [choice.product] if choice.variants is None else choice.variants
    found = {charge(count) if (charge := choice.family.totals.get(p.key)) else None for p in priced}
    return found.pop() if len(found) == 1 else None


def links(choice: Choice, query: str = "", most: int = ATTRIBUTES_SHOWN) -> dict[str, Any]:
    """Its page, picture and attributes, where it has them. A variant falls back on its parent."""
    own, parent = choice.product, choice.family.product
    attributes = parent.attributes | own.attributes
    if own is not parent:  # it does not come in its siblings' sizes
        options = set(words(own.options))
        for name, listed in parent.attributes.items():
            if mine := [v for v in listed.split(", ") if words(v) and options >= set(words(v))]:
                attributes[name] = own.attributes.get(name) or ", ".join(mine)
    ranked = _bearing_first(attributes.items(), " ".join, query, own)
    found = {
        "url": own.url or parent.url,
        "image": own.image or parent.image,
        "attributes": {shorten(name, 40): shorten(value, 120) for name, value in ranked[:most]},
    }
    return {name: value for name, value in found.items() if value}


def about(choice: Choice, query: str, room: int) -> dict[str, str]:
    """Its category and description, and what the long description adds that bears on the query."""
    own, parent = choice.product, choice.family.product
    short = own.description or parent.description
    sentences = re.split(r"(?<=[.!?]) ", own.long_description or parent.long_description)
    sentences = _bearing_first((s for s in sentences if s not in short), str, query, own)
    found = {
        "category": shorten(own.category or parent.category, 80),
        "description": short,
        "details": shorten(" ".join(sentences), room),
    }
    return {name: text for name, text in found.items() if text}


def _bearing_first(
    parts: Iterable[T], text: Callable[[T], str], query: str, product: Product
) -> list[T]:
    """What bears on the query comes first, so that it is not what gets cut."""
    asked = set(map(stem, set(words(query)) - FILLER - set(words(product.full_name))))
    if not asked:
        return list(parts)
    return sorted(parts, key=lambda part: -len(asked.intersection(map(stem, words(text(part))))))


def _single(product: Product) -> dict[str, Any]:
    result: dict[str, Any] = {
        "name": product.full_name,
        "sku": product.sku,
        "price": price_now(product),
        "currency": product.currency,
        "available": product.available,
        "quantity": product.quantity,
    }
    if result["price"] != product.price:
        result["regular_price"] = product.price
    if product.available and product.quantity == 0:
        result["backorder"] = True
    return result


def _family(family: Family, variants: list[Product], detail: bool) -> dict[str, Any]:
    """A product with variants has their price and their stock."""
    parent = family.product
    own, offers = _single(parent), [_single(variant) for variant in variants]
    prices = {each["price"] for each in offers}
    currencies = {each["currency"] for each in offers if each["price"] is not None}
    states = {variant.available for variant in variants}
    stocked = [variant for variant in variants if variant.available is not False]
    counts = {None if v.key in family.pooled else v.key: v.quantity for v in stocked}.values()
    result = {
        "name": own["name"],
        "sku": own["sku"] or (offers[0]["sku"] if len(offers) == 1 else None),
        "price": None,
        "currency": next(iter(currencies)) if len(currencies) == 1 else None,
        "available": True if True in states else None if None in states else False,
        # WooCommerce may count a product as a whole, and not its variants.
        "quantity": (parent.quantity or None) if None in counts else sum(filter(None, counts)),
    }
    if len(prices) == 1 and len(currencies) == 1:
        result["price"] = offers[0]["price"]
        if len(regular := {each.get("regular_price") for each in offers}) == 1 and any(regular):
            result["regular_price"] = regular.pop()
    elif len(currencies) == 1:
        result["price"] = own["price"] if own["price"] in prices else None
        result["price_from"], result["price_to"] = min(prices - {None}), max(prices - {None})
    if detail and len(prices) > 1:
        result["variants"] = [
            {name: each[name] for name in ("name", "sku", "price", "available")}
            for each in offers[:VARIANTS_SHOWN]
        ]
    if detail and (len(prices) == 1 or len(offers) > VARIANTS_SHOWN):
        for label, sold_out in (("options", False), ("sold_out", True)):
            names = [v.options or v.name for v in variants if (v.available is False) == sold_out]
            if names:
                result[label] = shorten(", ".join(names), 240)
    return result
