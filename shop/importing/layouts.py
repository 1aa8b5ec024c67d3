"""Recognising a header row: its format, and which column holds which field."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, pairwise
from typing import Literal

from shop.database import ShopError
from shop.importing import terms
from shop.importing.formats import FIELDS, FORMATS, MANY, MONEY, ORDERS, PLAIN, Format
from shop.importing.values import phrase
from shop.text import one_line

HEADER_ROWS = 50


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the owner says about the files."""

    encoding: str = "utf-8"
    currency: str | None = None
    mapping: dict[str, list[str]] = field(default_factory=dict)
    """The headers for a field. An empty one leaves the field unread."""
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    site: str | None = None
    """The shop's address, with no slash at its end."""
    ignored: list[str] = field(default_factory=list)
    """The headers of columns to leave unread."""
    tax: Literal["net", "gross"] | None = None
    """What the prices are, where the file does not say."""
    zero_is_free: bool = False


def parse_mapping(pairs: list[str]) -> dict[str, list[str]]:
    """The values of `--map`, as FIELD=HEADER or the other way round."""
    mapping: dict[str, list[str]] = {}
    for pair in pairs:
        name, equals, header = (part.strip() for part in pair.partition("="))
        if name not in FIELDS and (header in FIELDS or name.lower() not in FIELDS):
            name, header = header, name
        if not equals or name.lower() not in FIELDS:
            raise ShopError(f"--map takes FIELD=HEADER, not {pair!r}. Fields: {', '.join(FIELDS)}.")
        earlier = mapping.get(name.lower(), []) if name.lower() in ("attributes", "options") else []
        mapping[name.lower()] = [*earlier, header]
    return mapping


@dataclass
class Layout:
    """A row taken as the header."""

    number: int
    headers: list[str]
    format: Format
    columns: dict[str, list[int]]
    height: int = 1
    """How many rows it takes. An XML feed has none."""
    ignored: frozenset[int] = frozenset()

    def header(self, name: str) -> str:
        found = self.columns.get(name)
        return one_line(self.headers[found[0]]) if found else ""

    @property
    def missing(self) -> list[str]:
        return [name for name in self.format.needs if name not in self.columns]

    @property
    def score(self) -> tuple[bool, int, int]:
        return not self.missing, len(self.columns), len(self.headers)


@lru_cache(maxsize=4096)
def plain(header: str) -> str:
    """A header as it is compared."""
    header = re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", header[:100]).replace("%", " percent ")
    header = re.sub(r"(?i)\b(item|product|part) ?#", r"\1 no", header)
    return phrase(terms.without_units(header))


def best_layout(rows: Iterable[list[str]], options: Options) -> Layout:
    """The first row that is a whole header, or else the one that comes closest."""
    best = Layout(0, [], PLAIN, {})
    for number, (row, below) in enumerate(pairwise(chain(rows, [[]])), 1):
        if any(row) and (layout := layout_of(number, row, options)).score > best.score:
            best = _with_second_row(layout, below, options)
            if not best.missing:
                break
    return best


def layout_of(
    number: int, headers: list[str], options: Options, form: Format | None = None
) -> Layout:
    """The headers choose the format, unless `form` gives it."""
    names = [plain(header) for header in headers]
    typed = [header.lower().split() for header in headers]
    given = {
        name: [i for i, each in enumerate(typed) for h in wanted if h and each == h.lower().split()]
        for name, wanted in options.mapping.items()
    }
    # "Order no." is also a catalogue number. A mapped name says that these are products.
    formats = [f for f in FORMATS if not (given.get("name") and f.of_orders)]
    chosen = form or next(
        f
        for f in formats
        if all(_fitting(mark, names) for mark in f.marks) and not _fitting(f.lacks, names)
    )
    if not chosen.of_orders and (given.get("number") or given.get("email")):
        chosen = ORDERS
    columns = {name: found for name, found in given.items() if found}
    taken = {i for name, found in columns.items() for i in found if name != "attributes"}
    unwanted = [header.lower().split() for header in options.ignored]
    ignored = frozenset(i for i, each in enumerate(typed) if each in unwanted)
    free = ["" if i in taken or i in ignored else name for i, name in enumerate(names)]
    for name, patterns in chosen.columns.items():
        if name not in columns and options.mapping.get(name) != [""]:
            found = next(filter(None, (_fitting(p, free) for p in patterns.split(", "))), None)
            if found:
                columns[name] = found if name in MANY else _in_currency(found, headers, options)
    return Layout(number, headers, chosen, columns, ignored=ignored)


def _with_second_row(layout: Layout, below: list[str], options: Options) -> Layout:
    """One "Cena" may span two columns, which the next row tells apart as "netto" and "brutto"."""
    width = max(len(layout.headers), len(below))
    upper, lower = ([*map(one_line, r), *[""] * (width - len(r))] for r in (layout.headers, below))
    first = layout.columns.get(layout.format.needs[0])
    if not first or lower[first[0]] not in ("", upper[first[0]]):
        return layout
    if any(re.search(r"^\W*\d|@", cell) for cell in lower):
        return layout
    money = {i for name in MONEY for i in layout.columns.get(name, ())}
    headers, spanning = upper.copy(), ""
    for i, (top, bottom) in enumerate(zip(upper, lower, strict=True)):
        spanning = top if i in money else "" if top else spanning
        if spanning and bottom:
            headers[i] = f"{spanning} {bottom}"
    if headers == upper:
        return layout
    merged = replace(layout_of(layout.number, headers, options), height=2)
    # Where --map names the upper header alone, the lower row is read as a note on its column.
    wanted = {h.lower() for each in options.mapping.values() for h in each}
    lost = wanted & ({h.lower() for h in upper} - {h.lower() for h in headers} - {""})
    return layout if lost else merged


def _fitting(pattern: str, names: list[str]) -> list[int]:
    fits = re.compile(pattern).fullmatch
    return [i for i, name in enumerate(names) if name and fits(name)]


def _in_currency(found: list[int], headers: list[str], options: Options) -> list[int]:
    """Of "Price PLN" and "Price EUR", the one in the wanted currency, or else the first."""
    named = [terms.only(terms.read(headers[i])[0].currencies, options.currency) for i in found]
    wanted = options.currency if options.currency in named else named[0]
    return (
        [i for i, code in zip(found, named, strict=True) if code == wanted] if all(named) else found
    )
