"""Finding an expected value in an answer, or in a call's argument."""

import json
import re
from decimal import Decimal
from typing import Any

from callgate._util.text import unaccented

_ALNUM = r"[^\W_]"
_PART = rf"(?:{_ALNUM}|[⟦⟧])"
_TYPOGRAPHY = str.maketrans({"’": "'", "−": "-", "‐": "-", "‑": "-", "²": "^2", "³": "^3"})
_DIGITS = r"(?:[1-9]\d{0,2}(?: \d{3}(?!\d))+|\d+|(?<!\.)\.\d+)(?:[.,:]\d+)*"
# Digits joined by - or / may be a range or a date. `_mark` tells which.
_FIGURE = re.compile(
    rf"""(?<!{_ALNUM}) (?<!{_ALNUM}[-_@]) (?<!\d[.,:/])  # not the end of ORD-23 or v1.23
    (?: (?P<minus> (?<![%°)])[-–] | (?<!\d\ )(?i:minus|negative)\  ) (?P<currency>[$€£]?) )?
    (?P<digits> (?>(?-x:{_DIGITS}(?:[-/]{_DIGITS})*)) )
    (?! -?[^\W\d_]+\d | [_@]{_ALNUM} )  # not the start of 23f4 or 23@example.com
    """,
    re.VERBOSE,
)
_ENGLISH = re.compile(r"(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*|0|(?=\.))(?:\.\d+)?")
_POLISH = re.compile(
    r"(?:[1-9]\d*|0)(?:,\d+)?|[1-9]\d{0,2}(?:\.\d{3}(?:,\d+)|(?:\.\d{3}){2,}(?:,\d+)?)"
)
_NUMBER = re.compile(r"⟦[^⟧]+⟧")
_RUN = re.compile(rf"{_ALNUM}+(?:[-_./:@]{_ALNUM}+)*")
_IDENTIFIER = re.compile(r"\d|\w[_./@]\w|^[A-Z]+(-[A-Z]+)+$")


def mentions(text: str, wanted: str) -> bool:
    """Whether `text` has `wanted`, whatever the letter case, diacritics or number format.

    A number or an identifier must be there whole, with its sign. A last word may go on, as Polish
    inflects: "klawiatur" is in "Klawiatury", but "available" is not in "unavailable".
    """
    readings, plain = _readings(text), _plain(wanted)
    runs = _RUN.findall(plain) or [""]
    for spelling in _readings(wanted):
        before = _start_of(runs[0]) if spelling[:1].isalnum() else ""
        ends_in_a_name = plain[-1:].isalnum() and not _FIGURE.fullmatch(runs[-1])
        after = _end_of(runs[-1]) if spelling[-1:].isalnum() or ends_in_a_name else ""
        pattern = re.compile(before + re.escape(spelling) + after)
        if any(map(pattern.search, readings)):
            return True
    return False


def equals(value: Any, wanted: str) -> bool:
    """Whether an argument is `wanted` as a whole. Letter case and diacritics count only in an
    identifier, a number may be in any format, and any other value is written as JSON."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        numbers = _readings(wanted.removeprefix("+"))
        return str(value) == wanted or _marked(Decimal(str(value))) in numbers
    if not isinstance(value, str):
        spelt = wanted.lower() if isinstance(value, bool) else wanted
        return _as_json(spelt) == _as_json(json.dumps(value, default=str))
    shared = _readings(value) & _readings(wanted)
    if any(map(_NUMBER.fullmatch, shared)):
        return True
    return value.strip() == wanted if _IDENTIFIER.search(wanted) else bool(shared)


def _as_json(text: str) -> object:
    """Numbers are marked, since Python takes `true` for 1."""

    def number(digits: str) -> tuple[Decimal]:
        return (Decimal(digits),)

    try:
        return json.loads(text, parse_int=number, parse_float=number)
    except (ValueError, RecursionError):
        return text


def _start_of(run: str) -> str:
    if not _IDENTIFIER.search(run):
        return r"(?<![^\W\d_])"
    return rf"(?<!{_PART})(?<!{_PART}[-_.@{'/' * ('/' in run)}])"


def _end_of(run: str) -> str:
    if not _IDENTIFIER.search(run):
        return ""
    return rf"(?![-_.@{'/' * ('/' in run)}]?{_PART}|[/:][\d⟦])"


def _plain(text: str) -> str:
    # The T of 2027-01-08T10:00 is no part of the date.
    return re.sub(r"(?<=\d)T(?=\d\d:)", " ", unaccented(text.translate(_TYPOGRAPHY)))


def _readings(text: str) -> set[str]:
    """The text in lower case, with each number spelt one way: -1 299,00 as ⟦-1299⟧.

    1,299 is one number in English and another in Polish, so there may be two readings.
    """
    plain = _plain(text)
    marked = (
        _FIGURE.sub(lambda figure: _mark(figure, polish), plain)  # noqa: B023
        for polish in (False, True)
    )
    return {" ".join(each.casefold().split()) for each in marked}


def _mark(figure: re.Match[str], polish: bool) -> str:
    first, *others = re.split("([-/])", figure["digits"])
    if len(others) > 2:  # a date or a serial number
        return figure[0]
    start = _number(first, "-" if figure["minus"] else "", polish)
    end = others[0] + _number(others[1], "", polish) if others else ""
    return (figure["currency"] or "") + start + end


def _number(digits: str, sign: str, polish: bool) -> str:
    """What is no number stays as it is, such as 007, 12:30 or 1.10.2025. 17:00 is 17."""
    if hour := re.fullmatch(r"0?(\d\d?):00", digits):
        digits = hour[1]
    joined, in_english = digits.replace(" ", ""), _ENGLISH.fullmatch(digits)
    # Nobody writes one and a half as 1,500.
    if _POLISH.fullmatch(joined) and not (in_english and (not polish or digits.endswith("0"))):
        return _marked(Decimal(sign + joined.replace(".", "").replace(",", ".")))
    if _ENGLISH.fullmatch(joined):
        return _marked(Decimal(sign + joined.replace(",", "")))
    return sign + digits


def _marked(number: Decimal) -> str:
    digits = f"{number:f}" if number else "0"
    return f"⟦{digits.rstrip('0').rstrip('.') if '.' in digits else digits}⟧"
