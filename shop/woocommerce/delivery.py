"""Delivery costs, from the shipping zones, as sections that policy questions find."""

import re
from collections.abc import Iterator
from decimal import Decimal

from shop.backend import DELIVERY
from shop.pages.sections import Section
from shop.woocommerce.api import Api
from shop.woocommerce.facts import Facts, rate_in, tax_rates
from shop.woocommerce.replies import Location, Method, TaxRate, Term
from shop.wording import money, say

_FREE = {
    "": "free",
    "min_amount": "free for orders from {amount}",
    "coupon": "free with a coupon",
    "either": "free for orders from {amount}, or with a coupon",
    "both": "free for orders from {amount} with a coupon",
}


def sections(api: Api, facts: Facts) -> Iterator[Section]:
    language = "pl" if facts.country == "PL" else "en"
    zones = list(map(Term.model_validate, api.optional("shipping/zones")))
    rates = tax_rates(api) if zones and facts.taxed else []
    for zone in sorted(zones, key=lambda each: not each.id):  # 0 is everywhere else
        path = f"shipping/zones/{zone.id}"
        methods = list(map(Method.model_validate, api.optional(f"{path}/methods")))
        if not (methods := [each for each in methods if each.enabled]):
            continue
        places = list(map(Location.model_validate, api.optional(f"{path}/locations")))
        tax = _tax(facts, places, rates)
        lines = [f"{each.title}: {_cost(each, facts, tax, language)}." for each in methods]
        name = zone.name if zone.id else say("all other places", language)
        title = say("Delivery costs", language)
        yield Section(DELIVERY, title, f"{title}: {name}", "\n".join(lines))


def _tax(facts: Facts, places: list[Location], rates: list[TaxRate]) -> Decimal | None:
    """The standard tax on delivery, if it is the same throughout the zone."""
    rates = [rate for rate in rates if rate.shipping and rate.tax_class == "standard"]
    if facts.tax_by_origin:
        countries = {facts.country}
    elif places and all(place.type != "continent" for place in places):
        named = (place for place in places if place.type != "postcode")
        countries = {place.code.partition(":")[0] for place in named}
    else:
        countries = {"", *(rate.country for rate in rates)}
    found = {rate_in(country, rates) for country in countries}
    return found.pop() if len(found) == 1 else None


def _cost(method: Method, facts: Facts, tax: Decimal | None, language: str) -> str:
    def written(amount: Decimal) -> str:
        return money(amount, facts.currency, language)

    unknown = say("the cost depends on the order, and the cart shows it", language)
    if method.method_id == "free_shipping":
        least = _number(method.setting("min_amount") or "0")
        if least is None or not (words := _FREE.get(method.setting("requires"))):
            return unknown
        return say(words, language).format(amount=written(facts.rounded(least)))
    by_class = any(method.setting(name) for name in method.settings if "class_cost" in name)
    cost = _number(method.setting("cost") or ("0" if method.method_id == "local_pickup" else ""))
    if method.method_id not in ("flat_rate", "local_pickup") or by_class or cost is None:
        return unknown
    if not cost:
        return say("free", language)
    net = facts.rounded(cost)  # WooCommerce takes a delivery's cost as net, however it takes prices
    if not facts.taxed or method.setting("tax_status") == "none" or tax == 0:
        return written(net)
    if facts.cart_net or tax is None:
        return f"{written(net)} {say('before tax', language)}"
    gross = written(net + facts.rounded(cost * tax))
    if len(set(facts.rates.values())) > 1:  # delivery takes the tax class of what is in the cart
        return f"{gross} ({say('at the standard tax rate', language)})"
    return gross


def _number(setting: str) -> Decimal | None:
    """None for a formula, such as "10 + 2 * [qty]"."""
    plain = re.fullmatch(r"\d{1,9}(?:[.,]\d{1,8})?", setting)
    return Decimal(setting.replace(",", ".")) if plain else None
