"""A table's amounts, each under all that the file says of it.

The nearest statement wins: the cell and its row, a note above, the header, then the title.
"""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from shop.importing import amounts, notes, terms, values
from shop.importing.cells import Row, cell
from shop.importing.formats import MONEY, ORDERS, PLAIN
from shop.importing.layouts import Layout, Options, plain
from shop.importing.terms import DOLLARS, SILENT, Terms
from shop.text import fold, shorten

_NOTE_CHARS = 120
_OR_FLAG = ", or with --prices net or --prices gross"
# A currency or a "netto" in such a column is not about the price.
_OTHER_COLUMN = re.compile(
    r"\b(zakup|hurt|dostaw|wysyl|wag|mas[ay]|klient|imie|nazw|kraj|cost|purchas|wholesale|supplier"
    r"|ship|weight|billing|customer|name|country|meta)"
)
_FREE = ("description", "unit")
_TELLING = re.compile(r"\b(vat|tax|podatek|net|netto|gross|brutto|mnoznik|multiplier)\b")
_PRICED = re.compile(r"\D{0,6}\d")
_A_FIGURE = re.compile(r"\d+[.,]\d+")
_OF_ALL = re.compile(r"^\W*\*|\b(all|above|wszystkie|powyz\w+)\b")


class Amount(NamedTuple):
    value: Decimal
    currency: str | None
    tax: str | None
    """Either "net" or "gross", where the file says."""
    per: str


class Money:
    """Is shown the title and every row, in order. After `close`, it reads their amounts."""

    def __init__(self, layout: Layout, options: Options, title: list[str]) -> None:
        self._layout, self._options = layout, options
        self._main = "total" if layout.format.of_orders else "price"
        self._title = SILENT
        self._unread_note = ""
        for line in title:
            self._watch(line)
            self._title = self._title.beside(notes.noted(line, "title"))
        self._note = self._last_notes = SILENT
        self._headers: dict[str, Terms] = {}
        self._section: dict[str, Terms] = {}
        self.see_header(layout.headers)
        self._typed = layout.format is PLAIN or layout.format.name == ORDERS.name
        read = {i for name, found in layout.columns.items() for i in found if name not in _FREE}
        self._free = [
            i
            for i, header in enumerate(layout.headers if self._typed else ())
            if i not in read and i not in layout.ignored and not _OTHER_COLUMN.search(plain(header))
        ]
        self._empty = set(self._free)
        # Such a header gives a sense to "yes". In orders, it is about the lines and not the total.
        self._telling = {
            i
            for i in self._free
            if _TELLING.search(plain(layout.headers[i])) and layout.format is PLAIN
        }
        self._foreign = {i for i in self._free if notes.FOREIGN_TAX.search(layout.headers[i])}
        self._described = set(layout.columns.get("description", ()))
        self.currency: str | None = None
        self.mark: str | None = None
        self._dollars: set[str] = set()

    def _watch(self, text: str) -> None:
        if not self._unread_note and notes.unread_tax_note(text):
            self._unread_note = shorten(cell(text), 80)

    def see_header(self, cells: list[str]) -> None:
        for i in self._layout.columns.get("price", ()):
            self._watch(cells[i])
        headers = {
            name: _header_terms(cells[found[0]])
            for name, found in self._layout.columns.items()
            if name in MONEY
        }
        if headers != self._headers:
            self._headers = headers
            self._section = {name: said.over(self._note) for name, said in headers.items()}
            self._last_notes = SILENT

    def see(self, row: Row, cells: list[str]) -> None:
        if not self._typed or _PRICED.match(row[self._main]):
            if self._last_notes != SILENT and not values.is_total(row["name"]):
                self._last_notes = SILENT
            row.said = self._in_columns(row, cells)
        elif len(filled := list(filter(None, map(cell, cells)))) <= 2 and "@" not in str(filled):
            self._see_note(" ".join(filled), row[self._main])
        elif (said := _wholly(row[self._main])) != SILENT:
            self._see_note("", row[self._main])
            row.said = said
        row.section = self._section

    def _see_note(self, text: str, under_header: str) -> None:
        """A row of words holds for the rows below it. At the table's foot, it holds for all."""
        self._watch(text)
        said = _wholly(under_header).over(notes.noted(text, "row"))
        if said == SILENT:
            return
        if _OF_ALL.search(fold(text)):
            self._title = self._title.beside(said)
        self._last_notes = self._last_notes.beside(said)
        self._note = said.over(self._note)
        self._section = {name: said.over(each) for name, each in self._section.items()}

    def _in_columns(self, row: Row, cells: list[str]) -> Terms:
        said = SILENT
        for i in self._free:
            if text := cells[i]:
                self._empty.discard(i)
                if len(text) > _NOTE_CHARS or _A_FIGURE.fullmatch(text):
                    continue
                if i in self._foreign and not re.search(r"\d", text):  # a word, and not the rate
                    self._watch(f"{self._layout.headers[i]}: {text}")
                elif i not in self._described and notes.FOREIGN_TAX.search(text):
                    self._watch(text)
                if i in self._telling:
                    said = said.beside(notes.under(self._layout.headers[i][:100], cell(text)))
                elif notes.MAY_BE_A_NOTE.search(text):
                    said = said.beside(notes.noted(cell(text), "cell"))
        if "unit" in row and re.match(r"(za |per )?(?!1\b)\d", unit := row["unit"].lower()):
            said = said._replace(per=unit if unit[0].isalpha() else f"per {unit}")
        return said

    def close(self, rows: list[Row]) -> None:
        self._title = self._title.beside(self._last_notes)
        for i in self._empty:  # a note typed beside the header
            if " " in self._layout.headers[i].strip():
                self._watch(self._layout.headers[i])
            if re.search(r"(?i)\b(ceny|prices|waluta|currency)\b", self._layout.headers[i]):
                self._title = self._title.beside(notes.noted(self._layout.headers[i], "title"))
        self.mark = amounts.decimal_mark({row[name] for name in self._headers for row in rows})
        priced = [row for row in rows if _PRICED.match(row[self._main])]
        named = dict.fromkeys(
            (self._currencies(row), row.section is priced[0].section) for row in priced
        )
        self._dollars = {code for codes, _ in named if len(codes) == 1 for code in codes & DOLLARS}
        # A later section's currency says nothing of the rows above it.
        codes = (self._one(codes) for codes, first in named if first)
        stated = self._headers.get(self._main, SILENT).over(self._title).currencies
        self.currency = self._options.currency or next(filter(None, codes), None)
        self.currency = self.currency or (None if priced else self._one(stated))

    def amount(self, row: Row, name: str) -> Amount | None:
        """Raises `ValueError` where the cell, or what the file says of it, is not certain."""
        if not (text := row[name]):
            return None
        try:
            value, own = self._number(text)
            said = self._terms(row, name, own)
            currency = self._one(said.currencies)
            if said.currencies and not currency:
                some = self._dollars | {"USD"} if said.currencies == DOLLARS else said.currencies
                why = f"may be in {' or '.join(sorted(some))} (see --currency)"
                raise values.UnreadableError(text, why)
            tax = self._tax(said.taxes, name)
            of_price = row.section.get(self._main, SILENT).scales
            if len(said.scales) > 1 or (of_price and not said.scales):
                raise values.UnreadableError(text, "is of a scale that the file leaves in doubt")
        except values.UnreadableError as error:
            raise ValueError(f"{self._layout.header(name)} {error}") from None
        value = amounts.rounded(value * min(said.scales) if said.scales else value, text)
        return Amount(value, currency, tax, said.per)

    def _tax(self, said: frozenset[str], name: str) -> str | None:
        if len(said) == 1:
            return min(said)
        if self._options.tax and not self._layout.format.of_orders:
            return self._options.tax if name == "price" else None
        header = self._layout.header(name)
        if said:
            raise ValueError(f"{header} may be net or gross. Say which in its header{_OR_FLAG}")
        if self._unread_note and name == "price":
            raise ValueError(
                f'"{self._unread_note}" is about tax, and is not understood.'
                " Say what the prices are with --prices net or --prices gross"
            )
        return None

    def percent(self, row: Row) -> Decimal | None:
        if not (text := row["discount_percent"]):
            return None
        try:
            value, said = self._number(text.removesuffix("%"))
            if said != SILENT:
                raise values.UnreadableError(text, "is not a percentage")
            if self._typed and 0 < value < 1 and "%" not in text:
                raise values.UnreadableError(text, "may be a share or a percentage: add a % sign")
        except values.UnreadableError as error:
            raise ValueError(f"{self._layout.header('discount_percent')} {error}") from None
        return amounts.rounded(value, text)

    def currency_of(self, row: Row) -> str | None:
        """The currency that the file gives a row's price or total."""
        return self._one(self._currencies(row))

    def is_net(self, row: Row) -> bool:
        """What the file says of a row's price, even one that is left to its variants."""
        said = row.section.get("price", SILENT).taxes or self._title.taxes
        return (min(said) if len(said) == 1 else self._options.tax) == "net"

    def _number(self, text: str) -> tuple[Decimal, Terms]:
        return amounts.number(text, stated=self._options.decimal, seen=self.mark)

    def _currencies(self, row: Row) -> frozenset[str]:
        try:
            return self._terms(row, self._main, amounts.shape(row[self._main]).terms).currencies
        except values.UnreadableError:
            return frozenset()

    def _terms(self, row: Row, name: str, own: Terms) -> Terms:
        column = _currency_cell(row["currency"])
        said = _combined(own, column, row.said, row.section.get(name, SILENT), self._title)
        if said is None:
            raise values.UnreadableError(row[name], "is given two currencies in its row")
        return said

    def _one(self, currencies: frozenset[str]) -> str | None:
        wanted = self._options.currency
        if currencies == DOLLARS and wanted not in DOLLARS and self._dollars - {"USD"}:
            return None  # other rows have other dollars
        return terms.only(currencies, wanted)


@lru_cache(maxsize=1024)
def _combined(own: Terms, column: Terms, row: Terms, section: Terms, title: Terms) -> Terms | None:
    """None where the cell and its row name currencies that exclude each other."""
    named = [each.currencies for each in (own, column, row) if each.currencies]
    if named and not frozenset.intersection(*named):
        return None
    near, far = column.beside(row), section.over(title)
    said = own.beside(near).over(far)
    if own.currencies:
        return said._replace(scales=own.over(near.over(far)).scales)
    return said._replace(scales=near.scales or far.scales)  # "PLN" beside an amount in grosze


def _header_terms(header: str) -> Terms:
    # PrestaShop's sample file leaves the choice to whoever imports it.
    said = terms.read(header[:200])[0]
    return said._replace(taxes=frozenset()) if "excluded or" in header.lower() else said


def _wholly(text: str) -> Terms:
    """The terms of a cell such as "EUR" or "(netto)", which has no other words."""
    said, rest = terms.read(text[:_NOTE_CHARS])
    return SILENT if rest or text.lower() in ("k", "p") else said


@lru_cache(maxsize=256)
def _currency_cell(text: str) -> Terms:
    if not text or (said := terms.read(text[:_NOTE_CHARS])[0]).currencies:
        return said if text else SILENT
    return said._replace(currencies=frozenset({terms.currency_code(text) or shorten(text, 20)}))
