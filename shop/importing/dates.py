"""Dates as people and platforms write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from shop.importing.values import UnreadableError
from shop.text import fold

_MONTHS = {
    spelled: number
    for names in (
        "january february march april may june july august september october november december",
        "styczen luty marzec kwiecien maj czerwiec lipiec sierpien wrzesien pazdziernik listopad"
        " grudzien",
        "stycznia lutego marca kwietnia maja czerwca lipca sierpnia wrzesnia pazdziernika listopada"
        " grudnia",
    )
    for number, name in enumerate(names.split(), 1)
    for spelled in (name, name[:3], name[:4])
}
# One day, with its year. A range such as "1-15 grudnia" also has a month and two numbers.
_DAY, _MONTH = r"(?P<day>\d{1,2})(?:st|nd|rd|th|-?go)?", r"(?P<month>[a-z]+)"
_NAMED = [
    re.compile(rf"(?:[a-z]+[.,]? )?{pattern}", re.ASCII)  # after a weekday, or "until"
    for pattern in (
        rf"{_DAY}[-./ ]*(?:of )?{_MONTH}[-./, ]*(?P<year>\d{{4}})",
        rf"{_DAY}(?P<mark>[-./ ]){_MONTH}(?P=mark)(?P<year>\d\d)",
        rf"{_MONTH}[-./ ]*{_DAY}[-./, ]+(?P<year>\d{{4}})",
        rf"(?P<year>\d{{4}})[-./, ]*{_MONTH}[-./ ]*{_DAY}",
    )
]
_TIME = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)?( ?(z|utc|[+-]\d\d:?\d\d))?")
_YEAR_FIRST = re.compile(r"(\d{4})[-./ ](\d{1,2})[-./ ](\d{1,2})\.?", re.ASCII)
_YEAR_LAST = re.compile(r"(\d{1,2})([-./]) ?(\d{1,2})\2 ?(\d{4}|\d\d)", re.ASCII)


def date_order(dates: Iterable[str]) -> str | None:
    """The order that a file's dates show, as "25/12/2026" does, if they agree on one."""
    orders = {
        "dmy" if int(found[1]) > 12 else "mdy"
        for text in dates
        if (found := _YEAR_LAST.match(text)) and max(int(found[1]), int(found[3])) > 12
    }
    return orders.pop() if len(orders) == 1 else None


def moment(text: str, order: str | None) -> datetime | None:
    """A date, with its time and zone if it has them."""
    if text.startswith("0000-00-00") or text == "0":  # how MySQL writes no date
        return None
    if text[10:11] in ("", " ", "T"):  # Python takes "2026-12-01/15" for three in the afternoon
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if re.fullmatch(r"[3-7]\d{4}(\.\d+)?", text):  # a spreadsheet's day number
        return datetime(1899, 12, 30) + timedelta(days=float(text))
    folded = fold(text[:100])
    hour = minute = second = 0
    if time := _TIME.search(folded):
        hour, minute, second = (int(part or 0) for part in time.groups()[:3])
        hour = hour % 12 + 12 * (time[4] == "pm") if time[4] else hour
    day_text = re.sub(
        r"(?<=\d) ?(r\.?|roku)?,?( at| o| godz\.?)*$", "", _TIME.sub("", folded).strip(" ,")
    )
    year, month, day = _day(text, day_text, order)
    try:
        return datetime(year + 2000 * (year < 100), month, day, hour, minute, second)
    except (ValueError, OverflowError):
        raise UnreadableError(text, "is not a date") from None


def _day(text: str, day: str, order: str | None) -> tuple[int, int, int]:
    if found := _YEAR_FIRST.fullmatch(day):
        return int(found[1]), int(found[2]), int(found[3])
    if found := _YEAR_LAST.fullmatch(day):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        # Those who put the month first write slashes.
        order = order or date_order([day]) or ("dmy" if found[2] != "/" or first == second else "")
        if not order:
            raise UnreadableError(
                text, "is ambiguous: say which comes first with --date-order dmy or mdy"
            )
        return (year, second, first) if order == "dmy" else (year, first, second)
    for pattern in _NAMED:
        if (found := pattern.fullmatch(day)) and found["month"] in _MONTHS:
            return int(found["year"]), _MONTHS[found["month"]], int(found["day"])
    raise UnreadableError(text, "is not a date: it needs one day, a month and a year")
