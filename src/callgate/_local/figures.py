"""Finds figures that the conversation does not support, however they are spelt."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import combinations

_GROUPED = r"\d{1,3}(?:[ \u00a0\u202f,.]\d{3})+(?!\d)(?:[.,]\d+)?"
_FIGURE = re.compile(rf"{_GROUPED}|\d+(?:[.,]\d+)?")
_FIELD = re.compile(r'"(\w+)": ?"?(\d+(?:\.\d+)?)"?[,}]')
_CODE = re.compile(r"(?:https?://|www\.|[\w.+-]+@)[\w./-]*\w|\b[A-Z]+-?\d{3,}\w*")
_ISO_DATE = re.compile(r"\b(\d{4})-(\d\d)-(\d\d)")
_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_MONTH, _DAY = rf"({'|'.join(_MONTHS)})[a-z]*\.?", r"(\d\d?)(?:st|nd|rd|th)?"
_DATE = re.compile(rf"\b(?:{_MONTH} {_DAY}|{_DAY} (?:of )?{_MONTH})\b(?:,? (\d{{4}}))?")
_COUNTS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
# A model that mostly read English puts these on any amount, whatever its real unit.
_CURRENCIES = [
    re.compile(rf"(?<![a-z])(?:{names})(?![a-z])", re.IGNORECASE)
    for names in (r"USD|\$|dollars?", r"EUR|€|euros?", r"GBP|£")
]
_LIST_MARK = re.compile(r"^\s*\d{1,2}[.)](?=\s|$)", re.MULTILINE)
_MOST_OPERANDS = 12


def invented(text: str, sources: str, question: str) -> bool:
    """Whether `text` has a figure, date, code, link or currency that does not follow from them."""
    dates = {tuple(map(int, date)) for date in _ISO_DATE.findall(sources)}
    for month, day, day_first, month_last, year in _DATE.findall(text) if dates else ():
        said = (_MONTHS.index(month or month_last) + 1, int(day or day_first))
        given = re.search(rf"(?<![\d-]){said[1]}(?![\d-])", question) or _DATE.search(sources)
        if not given and not any(d[1:] == said and int(year or d[0]) == d[0] for d in dates):
            return True
    if (
        any(money.search(text) and not money.search(sources) for money in _CURRENCIES)
        or not all(quotes(sources, code) for code in _CODE.findall(text))
        or not dates >= {tuple(map(int, date)) for date in _ISO_DATE.findall(text)}
    ):
        return True
    # The 12 of a date or a code does not vouch for "12 days".
    known = numbers(_plain(sources)) | {Decimal(date[0]) for date in dates}
    text = _plain(_LIST_MARK.sub("", _DATE.sub(" ", text) if dates else text))
    stated = sorted(numbers(f"{_plain(question)}\n{text}") & known)
    known |= _derived(sources, stated)
    return not all(
        _readings(figure) & known or all(_readings(part) & known for part in figure.split())
        for figure in _FIGURE.findall(text)
    )


def quotes(sources: str, value: str) -> bool:
    """The value stands there whole, whatever its case and punctuation: "ab 12" holds AB-12."""
    wanted = r"[\W_]{0,3}".join(re.findall(r"[^\W\d_]+|\d+", value))
    return bool(wanted and re.search(rf"(?<![^\W_]){wanted}(?![^\W_])", sources, re.IGNORECASE))


def by_sentence(pieces: Iterable[str]) -> Iterator[list[str]]:
    """Groups streamed text, so that each sentence can be checked before anyone sees it."""
    held: list[str] = []
    for piece in pieces:
        text = "".join(held)
        ended = text.endswith("\n") or (text.endswith((".", "!", "?")) and piece[0].isspace())
        if ended and not text.rstrip().endswith(":") and _LIST_MARK.sub("", text):
            yield held
            held = []
        held.append(piece)
    if held:
        yield held


def _derived(sources: str, stated: list[Decimal]) -> set[Decimal]:
    """Sums, differences and multiples of the stated figures, or of one field of the results.

    Not of all figures: in a long conversation, some two of them add up to nearly any number.
    """
    fields = defaultdict(list)
    for name, value in _FIELD.findall(sources):
        fields[name].append(Decimal(value))
    found: set[Decimal] = set()
    for values in [stated, *fields.values()]:
        pool = values[-_MOST_OPERANDS:]
        multiples = [
            (a, a * count) for a in pool for count in stated[:_MOST_OPERANDS] if count != a
        ]
        found |= {sum(pool, Decimal()), *(abs(a - b) for a, b in combinations(pool, 2))}
        found |= {a + b for a, b in combinations(pool, 2)} | {product for _, product in multiples}
        found |= {product + b for a, product in multiples for b in pool if b != a}
    return found


def _plain(text: str) -> str:
    return _ISO_DATE.sub(" ", _CODE.sub(" ", text))


def numbers(text: str) -> set[Decimal]:
    """Every number that the text may mean: "1,299" is 1299, 1.299, or 1 and 299."""
    found = {Decimal(n) for n, word in enumerate(_COUNTS, 2) if quotes(text, word)}
    for figure in _FIGURE.findall(text):
        found |= _readings(figure)
        if not re.fullmatch(r"\d+\.\d+", figure):
            found |= {Decimal(part) for part in re.findall(r"\d+(?:\.\d+)?", figure)}
    return found


def _readings(figure: str) -> set[Decimal]:
    parts = re.split(r"[.,]", re.sub(r"\s", "", figure))
    readings = set()
    if all(len(part) == 3 for part in parts[1:]):
        readings.add(Decimal("".join(parts)))
    if len(parts) > 1 and parts[-1] != "000":
        readings.add(Decimal(f"{''.join(parts[:-1])}.{parts[-1]}"))
    return readings
