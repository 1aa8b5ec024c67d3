"""Amounts spelled at random, each with the value that its writer meant."""

from decimal import Decimal
from typing import NamedTuple

SIGNS = {
    "PLN": ["zł", "PLN", "zl", "ZŁ", "pln"],
    "EUR": ["€", "EUR", "euro"],
    "USD": ["$", "USD", "US$"],
    "GBP": ["£", "GBP"],
    "CAD": ["C$", "CA$", "CAD"],
    "CZK": ["Kč", "CZK"],
}
# No single price is meant by any of these.
NOT_ONE_PRICE = [
    "{a}-{b}",
    "{a} – {b} {sign}",
    "{a}/{b}",
    "od {a} {sign}",
    "from {sign}{a}",
    "~{a}",
    ">{a} {sign}",
    "{a}+",
    "{a}?",
    "{a}%",
    "({a})",
    "-{a} {sign}",
    "{sign}-{a}",
    "{a} -",
    "2 x {a}",
    "3 for {sign}{a}",
    "{a} {sign} (was {b})",
    "{a} {sign} {b} {sign}",
    "{sign}{a} {sign}{b}",
    "{a} {sign}/100 g",
    "{a} {sign}/mies.",
    "{a} + {b}",
    "{a}*{b}",
    "{a}:{b}",
    "{a}_{b}",
    "{a}O",
    "{a}²",
]


class Spelled(NamedTuple):
    text: str
    value: Decimal | None
    usual: bool = False
    """Whether it is so common and so plain that it must be read."""


def digits(dice, value, mark):
    groups = ["", "", " ", "\u00a0", "\u202f", "'", "," if mark == "." else "."]
    whole = f"{int(value):,}".replace(",", dice.choice(groups))
    cents = f"{value % 1:.2f}"[2:]
    parts = [mark + cents, mark + cents, f"{mark}{cents}0000"]
    if cents[1] == "0":
        parts.append(mark + cents[0])
    if cents == "00":
        parts += ["", "", f"{mark}-"]
    return whole + dice.choice(parts)


def an_amount(dice):
    whole = dice.randrange(1, 10 ** dice.randint(1, 7))
    return whole + Decimal(dice.choice([0, 0, 50, 99, 5, dice.randrange(100)])) / 100


def spelled(dice, currency, mark):
    value, sign, gap = an_amount(dice), dice.choice(SIGNS[currency]), dice.choice(["", " "])
    number, kind = digits(dice, value, mark), dice.random()
    if kind < 0.6:
        text = dice.choice([number, f"{number}{gap}{sign}", f"{sign}{gap}{number}"])
        text += dice.choice(["", "", "", "", " brutto", "/szt.", " incl. VAT"])
        return Spelled(text, value, usual=True)
    if kind < 0.67:
        return Spelled(f"{int(value)}{gap}{sign}{gap}{value % 1 * 100:02.0f}", value, usual=True)
    if kind < 0.72:
        return Spelled(f"{float(value):.9E}".replace(".", mark), value, usual=True)
    if kind < 0.76:
        unit = dice.choice([" tys.", "k", " thousand"])
        return Spelled(f"{value:.2f}{unit} {sign}".replace(".", mark, 1), value * 1000)
    if kind < 0.78:  # as in India
        text = f"{int(value) // 100_000},{int(value) // 1000 % 100:02},{value % 1000:06.2f}"
        return Spelled(text, value)
    other = digits(dice, an_amount(dice), mark)
    return Spelled(dice.choice(NOT_ONE_PRICE).format(a=number, b=other, sign=sign), None)
