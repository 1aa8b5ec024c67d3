"""Finding the amounts that an unquoted comma cut in two: `Sofa,1,299.00` and `Cup,249,99`."""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from shop.importing.amounts import shape, spelling
from shop.importing.cells import Row
from shop.importing.formats import MONEY
from shop.importing.layouts import Layout, plain
from shop.importing.terms import SILENT

_WORDY = re.compile(
    r"|notes?|comments?|remarks?|info|description|currency|unit|uwagi|komentarz|opis|waluta"
)
_A_TAIL = re.compile(r"\d{3}(\.\d\d?)?(?![\d.])|\d\d?(?![\d.])")
_CODES = ("sku", "id", "parent", "number", "item_sku", "tracking_number")


class Splits:
    """`Cup,5,100` may also be a price and a count. The header and the other rows tell which."""

    def __init__(self, layout: Layout, column: int) -> None:
        self._column = column
        fields = {name for name, found in layout.columns.items() if column + 1 in found}
        self._wordy = bool(_WORDY.fullmatch(plain("".join(layout.headers[column + 1 :][:1]))))
        self._read = bool(fields - {"attributes", "measure"})
        self._coded = not fields.isdisjoint(_CODES)
        self._counted = not fields.isdisjoint(("quantity", "item_quantity", "in_stock"))
        self._numeric = self._coded or self._counted or not fields.isdisjoint(MONEY)
        self._on_sale = "sale_price" in fields
        self._widths: Counter[int] = Counter()
        self._joinable: list[tuple[Row, str, int, bool]] = []
        """Each with its next cell, its width, and whether a count may have been pushed along."""
        self._stray: list[tuple[Row, int]] = []
        # What the rows show whose amount is certainly whole:
        self._whole = self._pointed = self._numbers = self._fractions = False
        # A price and a count that may be one amount with thousands, and what the other rows have:
        self._thousands: list[tuple[Row, int, int]] = []
        self._lowest, self._highest, self._most = Decimal("Infinity"), Decimal(0), 0
        self._all_with_cents = True

    def see(self, row: Row, cells: list[str]) -> None:
        near = [*cells[self._column : self._column + 3], "", "", ""]
        amount, after, third = map(str.strip, near[:3])
        if not (readings := shape(amount).readings):
            return
        self._widths[len(cells)] += 1
        if self._counted:
            self._see_count(row, amount, after)
        if after[:1].isdigit() and _joins(amount, after):
            pushed = not third or third[0].isdigit()
            self._joinable.append((row, after, len(cells), pushed))
            return
        numeric = bool(shape(after).readings)
        if numeric and self._wordy:  # a comma in the name may have pushed the amount there
            self._stray.append((row, len(cells)))
            return
        self._whole = True
        self._pointed |= len(readings) == 1 and readings[0][0] == "."
        self._numbers |= numeric
        self._fractions |= numeric and "." in after

    def _see_count(self, row: Row, amount: str, count: str) -> None:
        bare = re.fullmatch(r"\D*([1-9]\d{0,2})", amount)
        if bare and re.fullmatch("[1-9][0-9]{2}", count):
            self._thousands.append((row, int(bare[1]), int(count)))
        elif value := spelling(amount).readings[0][1]:
            self._lowest, self._highest = min(self._lowest, value), max(self._highest, value)
            self._most = max(self._most, int(count) if re.fullmatch("[0-9]{1,9}", count) else 0)
            self._all_with_cents &= bool(re.search(r"\.\d\d\b", amount))

    def doubtful(self) -> Iterator[tuple[Row, str]]:
        """Full rows such as `Sofa,1,299`, which the other rows' prices and counts speak against."""
        for row, price, count in self._thousands if self._highest else ():
            # Whether 1299 is fewer times above the other prices than 1 is below them.
            nearer = (price * 1000 + count) * price < self._lowest * self._highest
            if count > self._most and (self._all_with_cents or (price < self._lowest and nearer)):
                yield (
                    row,
                    (
                        f"{price},{count} may be one amount, or a price and a count. Put the amount"
                        f" in quotation marks, or write the price as {price}.00"
                    ),
                )

    def rows(self) -> Iterator[Row]:
        usual = min(self._widths, key=lambda width: (-self._widths[width], width), default=0)
        yield from (row for row, width in self._stray if width > usual)
        for row, after, width, pushed in self._joinable:
            too_wide = width > usual and (pushed or not (self._numbers or self._counted))
            if self._wordy or too_wide or self._is_out_of_place(row, after):
                yield row

    def _is_out_of_place(self, row: Row, cell: str) -> bool:
        if re.match(r"0\d", cell):
            return not self._coded
        if self._on_sale:  # a sale is not dearer than the price
            return bool(re.fullmatch(r"\D*\d\d?", row["price"]) and re.match(r"\d{3}", cell))
        if self._counted:  # a count has no currency, and cents only where the others do
            return shape(cell).terms != SILENT or ("." in cell[:4] and not self._fractions)
        if self._read and not self._numeric and re.match(r"\d{3}\.\d\d\b", cell):
            return not self._fractions
        alone = self._whole and not self._numeric and not self._numbers
        return alone and (not self._pointed or bool(re.match(r"\d{3}", cell)))


def _joins(amount: str, after: str) -> bool:
    fits = amount[-1].isdigit() and _A_TAIL.match(after)
    return bool(fits and shape(f"{amount},{after}").readings)
