"""A sheet as rows of our fields, with what is needed to read their values and to report on them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from itertools import islice
from pathlib import Path
from statistics import multimode

from shop.database import ShopError
from shop.importing import amounts, dates, values
from shop.importing.cells import Row, row_of
from shop.importing.doubts import ABOUT_A_SALE, Doubts
from shop.importing.formats import MANY, MONEY, PLAIN, WOOCOMMERCE
from shop.importing.layouts import Options, layout_of, plain
from shop.importing.money import Money
from shop.importing.sheets import Sheet, sheets
from shop.importing.splits import Splits
from shop.importing.spool import Spool
from shop.text import one_line, shorten

MAX_ROWS = 500_000
_DATES = ("sale_starts", "sale_ends", "order_date", "delivery_date", "other_dates")
_ABOUT_A_DAY = re.compile(r"\b(dat[ae]|od|do|from|to|until|starts?|ends?|waz\w+|valid|expir\w+)\b")
_ABOUT_A_TERM = re.compile(r"(valid|expir|ends?\b|until|starts?\b|wazn. |obowiazuje|(od|do)$).*")
_SHIFTED = "it has more cells than the header: a value that holds {!r} needs quotation marks"
_SPLIT = "its amount seems to go on in the next cell: one that holds ',' needs quotation marks"


class Table:
    def __init__(
        self, sheet: Sheet, options: Options, spool: Spool, progress: Callable[[str], None]
    ) -> None:
        self.name, self.layout, self.format = sheet.name, sheet.layout, sheet.layout.format
        self.options, self.header = options, sheet.layout.header
        self.remarks: dict[tuple[str, str], list[int]] = defaultdict(list)
        """Row numbers, by what became of them and why."""
        self.unread: list[str] = []
        """The headers of the columns that the owner may have meant to be read."""
        self._check_columns()
        above = islice(sheet.rows, self.layout.number - 1)
        title = [line for cells in above for line in _title_lines(cells)]
        self.money = Money(self.layout, options, [sheet.tab, *title])
        self.rows = self._read(sheet, spool, progress)
        self.money.close(self.rows)
        self.currency = self.money.currency

    def remark(self, kind: str, why: str, *rows: int) -> None:
        self.remarks[kind, why].extend(rows)

    def count(self, text: str) -> Decimal:
        return amounts.count(text, stated=self.options.decimal, seen=self.money.mark)

    def numbered(self, row: Row, name: str) -> dict[str, str]:
        """The cells of columns such as "Attribute 2 name", by that number."""
        return dict(zip(self._numbers.get(name, ()), row.each(name), strict=False))

    def moment(self, row: Row, name: str) -> datetime | None:
        try:
            return dates.moment(row[name], self._date_order) if name in row else None
        except values.UnreadableError as error:
            raise ValueError(f"{self.header(name)} {error}") from None

    @cached_property
    def counts_in_stock(self) -> bool:
        """Whether a column such as "In stock" holds counts, and not just 0 and 1."""
        return any(re.match(r"[2-9]|1\d", row["in_stock"]) for row in self.rows) and not any(
            re.search(r"\d ?(h|d|godz|tyg|week)", row["in_stock"]) for row in self.rows
        )

    @cached_property
    def ticks_shown(self) -> bool:
        """Whether a column such as "Active" has an x for yes, so that a blank is no."""
        return {row["visible"].lower() for row in self.rows} == {"x", ""}

    @cached_property
    def choices(self) -> set[str]:
        """The names of the attributes by which customers choose a variant."""
        return {name for row in self.rows if "parent" in row for name in row.each("option_names")}

    @cached_property
    def _numbers(self) -> dict[str, list[str]]:
        return {
            name: [re.sub(r"\D", "", self.layout.headers[i]) for i in found]
            for name, found in self.layout.columns.items()
        }

    @cached_property
    def _date_order(self) -> str | None:
        cells = {cell for name in _DATES for row in self.rows for cell in row.each(name)}
        return self.options.date_order or dates.date_order(cells)

    def _check_columns(self) -> None:
        columns, headers = self.layout.columns, self.layout.headers
        for name, found in columns.items():
            if len(found) > 1 and name not in MANY:
                raise ShopError(
                    f"{self.name}: columns {found[0] + 1} and {found[1] + 1} could both be the"
                    f' {name} ("{self.header(name)}"). Rename one, or use --map {name}=HEADER.'
                )
        used = {i for found in columns.values() for i in found} | self.layout.ignored
        left = [one_line(h) for i, h in enumerate(headers) if i not in used and h.strip()]
        if self.format.of_orders:
            self.unread = left
        if self.format not in (PLAIN, WOOCOMMERCE):
            return
        unread = {"sale_starts", "sale_ends"} - columns.keys() - self.options.mapping.keys()
        on_sale = "sale_ends" in unread and columns.keys() & {"sale_price", "discount_percent"}
        for header in left:
            name = plain(header)
            if name.startswith(("meta ", "pola ")) or not name:
                continue
            dated = ABOUT_A_SALE.search(name) and _ABOUT_A_DAY.search(name)
            if unread and (dated or (on_sale and _ABOUT_A_TERM.fullmatch(name))):
                raise ShopError(
                    f'{self.name}: "{header}" seems to be a sale\'s date. Name it with --map'
                    " sale_starts=HEADER or --map sale_ends=HEADER. An empty HEADER means none."
                )
            if self.format is PLAIN:
                self.unread.append(header)
            elif ABOUT_A_SALE.search(name):
                self.remark("Warning", f'"{header}" is not read. For a sale, see --map in --help')

    def _read(self, sheet: Sheet, spool: Spool, progress: Callable[[str], None]) -> list[Row]:
        layout, width = self.layout, len(self.layout.headers)
        typed = sheet.separator == "," and (self.format is PLAIN or self.format.of_orders)
        priced = [layout.columns[name][0] for name in MONEY if typed and name in layout.columns]
        splits = [Splits(layout, column) for column in priced]
        doubts = Doubts(layout, self.options)
        rows: list[Row] = []
        widths: list[int] = []
        body = islice(sheet.rows, layout.height, None)
        for number, cells in enumerate(body, layout.number + layout.height):
            if number % 20_000 == 0:
                progress(f"Reading {self.name}: {number:,} rows")
            if len(rows) > MAX_ROWS or number > 4 * MAX_ROWS:
                raise ShopError(f"{self.name}: the limit is {MAX_ROWS:,} rows. Split the file.")
            if not any(map(str.strip, cells)):
                continue
            if not rows and cells[2:] and cells == [str(n + 1) for n in range(len(cells))]:
                continue  # a form numbers its columns
            padded = cells + [""] * (width - len(cells))
            if layout.height and self._is_header(number, padded):
                self.money.see_header(padded)
                continue
            rows.append(row := row_of(number, padded, layout, spool))
            widths.append(len(cells))
            self.money.see(row, padded)
            doubts.see(row, padded)
            for each in splits:
                each.see(row, cells)
            if sheet.separator and any(map(str.strip, cells[width:])):
                row.problem = _SHIFTED.format(sheet.separator)
            if sheet.separator and "name" in layout.columns:
                text = padded[layout.columns["name"][0]]
                if len(text.splitlines()) > 1 and text.count(sheet.separator) >= max(2, width - 1):
                    row.problem = "its name runs into the next row: is a quotation mark left open?"
        if sheet.separator and rows:
            usual = max(width, min(multimode(widths)))
            for row, found_width in zip(rows, widths, strict=True):
                if found_width > usual and sheet.separator == ",":  # 249,99 with a blank cell after
                    row.problem = _SHIFTED.format(",")
            if widths[-1] < min(width, *widths[-2:-1], usual) and self.format is not PLAIN:
                rows[-1].problem = "it has fewer cells than the header: is the file cut short?"
        for row in (row for each in splits for row in each.rows()):
            row.problem = row.problem or _SPLIT
        for row, why in (doubt for each in splits for doubt in each.doubtful()):
            row.problem = row.problem or why
        doubts.check(self.name)
        return rows

    def _is_header(self, number: int, cells: list[str]) -> bool:
        """A header may come again, as on a printed page. Another one would shift the prices."""
        if any(cell[:1].isdigit() for cell in cells):
            return False
        found, first = [plain(cell) for cell in cells], self.format.needs[0]
        if sum(map(bool, found)) < 2:
            return False
        if plain(self.header(first)) not in found:
            priced = any(re.search(r"\b(cena|price)\b", name) for name in found)
            if not priced or layout_of(number, cells, self.options).missing:
                return False
        pairs = zip(map(plain, self.layout.headers), found, strict=False)
        # Under a header of two rows, the upper one comes again alone.
        if any(a != b and not (self.layout.height > 1 and a.startswith(b)) for a, b in pairs if b):
            raise ShopError(
                f"{self.name}: row {number} starts another table, with other columns."
                " Give it a sheet or a file of its own."
            )
        return True


def _title_lines(cells: list[str]) -> list[str]:
    """Each cell of a title, or the two of "Waluta:;EUR" as one."""
    filled = [cell[:300] for cell in cells if cell.strip()][:50]
    return [" ".join(filled)] if len(filled) == 2 else filled


def read_tables(
    path: Path, options: Options, spool: Spool, progress: Callable[[str], None]
) -> Iterator[Table]:
    """A CSV file's table, or one for each sheet of a workbook that has known headers."""
    progress(f"Reading {path.name}")
    unknown, tables = [], []
    for sheet in sheets(path, options):
        if sheet.layout.missing:
            unknown.append(sheet)
        else:
            tables.append(Table(sheet, options, spool, progress))
    if not tables:
        raise _not_recognised(path, unknown)
    for sheet in unknown:
        if sheet.layout.headers:
            tables[0].remark("Warning", f"{sheet.name} has no known headers, and is not read")
    yield from tables


def _not_recognised(path: Path, unknown: list[Sheet]) -> ShopError:
    layout = max((sheet.layout for sheet in unknown), key=lambda each: each.score, default=None)
    if layout is None or not layout.headers:
        return ShopError(f"{path.name} has no header row: it is empty, or not CSV, XLSX or XML.")
    headers = shorten(", ".join(filter(None, map(one_line, layout.headers))), 300)
    flags = " ".join(f'--map {name}="HEADER"' for name in layout.missing)
    wide = " Or try --encoding utf-16." if "\0" in "".join(layout.headers) else ""
    return ShopError(
        f"{path.name}: no column is recognised as the {' or '.join(layout.missing)}."
        f" Row {layout.number} has: {headers}. Name the column with {flags}.{wide}"
    )
