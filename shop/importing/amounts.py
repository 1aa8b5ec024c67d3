"""One cell as an amount or a count. It is read whole, or not at all."""

import re
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import NamedTuple

from shop.importing import terms
from shop.importing.terms import CENT, CURRENCY, SILENT, Terms
from shop.importing.values import UnreadableError

_WHOLE = r"[1-9][0-9]{0,2}(?P<group>[%s '’])[0-9]{3}(?:(?P=group)[0-9]{3})*|[0-9]*"
_NUMBERS = {
    mark: re.compile(rf"(?P<whole>{_WHOLE % other})(?:[{mark}](?P<part>[0-9]+))?")
    for mark, other in (".,", ",.")
}
_SCIENTIFIC = re.compile(r"[0-9](?:[.,][0-9]+)?[Ee](?:\+[0-9]{1,2}|-0?[0-4])")
_CELL = re.compile(
    r"(?P<before>[^\d]*?)(?P<number>[.,]?\d(?:[\d ,.'’]*\d)?(?:[Ee][-+]\d+)?)"
    r"(?P<round>[.,:][-–—]{1,2})?(?P<after>.*)"
)
# "12€50" and "12 zł 5 gr"
_AROUND = re.compile(
    rf"(?P<whole>{_WHOLE % '.,'}) ?(?P<sign>{CURRENCY.pattern}) ?"
    r"(?P<part>[0-9]{2}|[0-9]{1,2}(?= ?gr))(?: ?gr\.?)?(?P<after> \D.*)?"
)
_PLAIN = re.compile(r"[0-9]{1,12}(?:([.,])[0-9]{2})?")
_ALIKE = str.maketrans("23456789", "11111111")


class Spelling(NamedTuple):
    readings: tuple[tuple[str, Decimal], ...] = ()
    """The amount with each decimal mark under which it makes sense."""
    terms: Terms = SILENT


@lru_cache(maxsize=4096)
def spelling(text: str) -> Spelling:
    if found := _PLAIN.fullmatch(text):
        value = Decimal(text.replace(",", "."))
        return Spelling(((found[1], value),) if found[1] else ((".", value), (",", value)))
    return _spelling(text) if len(text) <= 60 else Spelling()


def shape(text: str) -> Spelling:
    """How a cell is spelled, whatever its digits. A table has few shapes, so this is quick."""
    return spelling(text.translate(_ALIKE))


def _spelling(text: str) -> Spelling:
    if (found := _AROUND.fullmatch(text)) and found["whole"]:
        value = _joined(found["whole"], found["part"].zfill(2))
        said = _beside_a_number(f"{found['sign']} {found['after'] or ''}")
        known = said and not said.scales
        return Spelling(((".", value), (",", value)), said) if said and known else Spelling()
    if not (found := _CELL.fullmatch(text.replace("−", "-"))):
        return Spelling()
    before, number = found["before"], found["number"]
    if before[-1:].isalpha() and number[0] in ".,":  # "kr.50" may be 50 or a half
        return Spelling()
    sign = -1 if re.search(r"^-|-$", before.strip()) else 1
    said = _beside_a_number(f"{re.sub(r'^[-+]|[-+] ?$', '', before, count=1)} {found['after']}")
    if said is None:
        return Spelling()
    if _SCIENTIFIC.fullmatch(number):
        value = sign * Decimal(number.replace(",", "."))
        return Spelling(((".", value), (",", value)), said)
    if found["round"]:  # 249,-
        number += found["round"][0].replace(":", ",") + "00"
    return Spelling(
        tuple(
            (mark, sign * _joined(digits["whole"], digits["part"]))
            for mark, pattern in _NUMBERS.items()
            if (digits := pattern.fullmatch(number))
        ),
        said,
    )


def _joined(whole: str, part: str | None) -> Decimal:
    return Decimal(f"{re.sub('[^0-9]', '', whole) or 0}.{part or 0}")


@lru_cache(maxsize=256)
def _beside_a_number(text: str) -> Terms | None:
    """The terms that the rest of a cell states, if all of it is understood."""
    said, rest = terms.read(text)
    marks = re.sub(r"(?i)\d+ ?% ?(?=vat)|(?<=vat) ?\d+ ?%|\([^\W\d][^()]*\)", "", text)
    other_marks = re.search(r"[^\w .+/]|[\d_]|(?:/|\b(?i:w|in|per))\W*$", CURRENCY.sub("x", marks))
    doubt = len(said.currencies) > 1 and any(
        terms.read(sign)[0].currencies < said.currencies for sign in CURRENCY.findall(text)
    )
    return None if rest or other_marks or doubt or said.per else said


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that a file's amounts show, if they agree on one."""
    marks = {found[0][0] for text in cells if len(found := shape(text).readings) == 1}
    return marks.pop() if len(marks) == 1 else None


def number(text: str, *, stated: str | None, seen: str | None) -> tuple[Decimal, Terms]:
    """`stated` is the decimal mark that the owner gave, and `seen` the one in other cells."""
    readings, said = spelling(text)
    if not readings:
        raise UnreadableError(text, "is not a number")
    value = readings[0][1]
    if value != readings[-1][1]:
        # Other cells can show that "1.299" has a thousands mark, but not that it is a slip.
        if stated is None and (seen is None or re.search(rf"\d[{seen}]\d", text)):
            raise UnreadableError(
                text,
                "is ambiguous: it may have decimals or thousands."
                " Name the decimal mark with --decimal point or --decimal comma",
            )
        value = dict(readings)[stated or seen or ""]
    if abs(value) >= 10**12:
        raise UnreadableError(text, "is too large")
    if int(value.as_tuple().exponent) > 0:  # 1.30E+03 is how a spreadsheet shows 1299
        raise UnreadableError(text, "has lost its last digits: format the column as a number")
    return value, said


def rounded(value: Decimal, text: str) -> Decimal:
    """More decimals are what is left of a calculation: PrestaShop's 17.097000 is shown as 17.10."""
    cents = value.quantize(CENT, ROUND_HALF_UP)
    if cents == value:
        return cents
    three = value == round(value, 3) and not re.search(r"[.,]\d{5}", text)
    return value.normalize() if abs(value) < 1 or three else cents


def count(text: str, *, stated: str | None, seen: str | None) -> Decimal:
    if text.isascii() and text.isdigit() and len(text) < 10:
        return Decimal(text)
    digits = re.sub(r"(?i) ?(szt|sztuk[ai]?|pcs|pieces|units?)\.?$", "", text)
    value, said = number(digits, stated=stated, seen=seen)
    if said != SILENT or abs(value) >= 2**31:
        raise UnreadableError(text, "is not a count")
    return value
