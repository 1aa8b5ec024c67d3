"""An order's status in our words."""

import re

from shop.importing.cells import Row
from shop.importing.formats import SHOPIFY_ORDERS, SPREE_ORDERS, Format
from shop.importing.values import phrase
from shop.text import shorten

UNKNOWN = "unknown"
# "On hold" and "failed" are left out: only the shop knows what they mean for a customer.
STATUSES = {
    "pending": "pending( payment)?|awaiting payment|new|now[ey]|oczekuj(e|ac[ey])"
    "|oczekuj(e|ac[ey]) na platnosc|oczekiwanie na platnosc",
    "processing": "processing|in progress|w (trakcie )?realizacji|realizowane|przetwarzan(i?e)",
    "shipped": "shipped|dispatched|sent|in transit|wyslan[eoy]|w drodze",
    "completed": "completed?|delivered|zrealizowan[eoy]|zakonczon[eoy]|dostarczon[eoy]",
    "cancelled": "cancell?ed|anulowan[eoy]",
    "refunded": "refunded|zwrocon[eoy]|zwrot (pieniedzy|srodkow)",
}


def status(form: Format, row: Row) -> str:
    said = phrase(row["status"])
    if form is SHOPIFY_ORDERS:
        return _of_shopify(said, row)
    if form is SPREE_ORDERS and said in ("complete", "resumed"):  # the checkout is complete
        return "shipped" if "shipped" in row else "processing"
    return in_our_words(row["status"])


def in_our_words(text: str) -> str:
    text = text.removeprefix("wc-")
    known = (ours for ours, theirs in STATUSES.items() if re.fullmatch(theirs, phrase(text)))
    return next(known, shorten(text, 60) or UNKNOWN)


def _of_shopify(payment: str, row: Row) -> str:
    """It has one status for the money and one for the goods. A cancellation is only a date."""
    goods = phrase(row["fulfilment"])
    if payment == "refunded":
        return "refunded"
    if "cancelled" in row or payment == "voided" or goods == "restocked":
        return "cancelled"
    if goods == "fulfilled":
        return "shipped"
    if goods.startswith("partial"):
        return "partially shipped"
    if goods not in ("", "unfulfilled", "pending"):
        return in_our_words(row["fulfilment"])
    paid = payment in ("paid", "authorized", "partially paid", "partially refunded")
    return "processing" if paid else in_our_words(row["status"])
