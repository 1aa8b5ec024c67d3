"""The shop's settings that decide what a visitor is shown. A sync reads and keeps them."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal

from pydantic import BaseModel

from shop.backend import UnreachableError
from shop.text import one_line
from shop.woocommerce.api import CLOSED, STOREFRONT, Api
from shop.woocommerce.replies import TaxRate, Term


class Facts(BaseModel):
    currency: str
    decimals: int
    country: str
    storefront: bool
    """Whether the Store API is open to visitors."""
    taxed: bool
    entered_net: bool
    before_tax: bool
    """Whether the prices that we can quote are net."""
    cart_net: bool
    rates: dict[str, Decimal]
    """By tax class, in the shop's own country."""
    tax_by_origin: bool
    stock_format: str
    hide_sold_out: bool
    weight_unit: str
    length_unit: str
    categories: dict[int, tuple[str, int]]
    """The name and the parent of each."""

    def rounded(self, amount: Decimal) -> Decimal:
        return amount.quantize(Decimal(1).scaleb(-self.decimals), ROUND_HALF_UP)


def read(api: Api) -> Facts:
    given = {
        each["id"].removeprefix("woocommerce_"): each.get("value")
        for group in ("general", "products", "tax")
        for each in api.get(f"settings/{group}", _fields="id,value")
    }
    taxed = given["calc_taxes"] == "yes"
    entered_net = taxed and given["prices_include_tax"] == "no"
    storefront = _has_storefront(api)
    country = str(given.get("default_country", "")).partition(":")[0]
    classes = defaultdict(list)
    for rate in tax_rates(api) if taxed else ():
        classes[rate.tax_class].append(rate)
    terms = map(Term.model_validate, api.every("products/categories", _fields=Term.fields()))
    counted = given.get("manage_stock") != "no"
    return Facts(
        currency=one_line(given["currency"]),
        decimals=min(int(given.get("price_num_decimals", 2) or 0), 8),
        country=country,
        storefront=storefront,
        taxed=taxed,
        entered_net=entered_net,
        before_tax=taxed and given["tax_display_shop"] != "incl" if storefront else entered_net,
        cart_net=taxed and given.get("tax_display_cart") != "incl",
        rates={
            name: combined
            for name, rates in classes.items()
            if (combined := rate_in(country, rates)) is not None
        },
        tax_by_origin=given.get("tax_based_on") == "base",
        stock_format=given.get("stock_format") or "" if counted else "no_amount",
        hide_sold_out=given.get("hide_out_of_stock_items") == "yes",
        weight_unit=one_line(given.get("weight_unit") or ""),
        length_unit=one_line(given.get("dimension_unit") or ""),
        categories={term.id: (term.name, term.parent) for term in terms},
    )


def tax_rates(api: Api) -> list[TaxRate]:
    return list(map(TaxRate.model_validate, api.every("taxes")))


def rate_in(country: str, rates: Iterable[TaxRate]) -> Decimal | None:
    """The whole tax of one class, as a fraction. None where it depends on more than the country."""
    chosen: dict[int, TaxRate] = {}
    for rate in sorted(rates, key=lambda each: not each.country):  # a named country comes first
        if rate.country in (country, ""):
            if rate.state or rate.postcodes or rate.cities:
                return None
            chosen.setdefault(rate.priority, rate)
    total = sum((each.rate / 100 for each in chosen.values() if not each.compound), Decimal(1))
    for each in chosen.values():
        total *= 1 + each.rate / 100 if each.compound else 1
    return total - 1


def _has_storefront(api: Api) -> bool:
    try:
        api.get(STOREFRONT, per_page=1, _fields="id")
    except UnreachableError as error:
        if error.status not in CLOSED:
            raise
        return False
    return True
