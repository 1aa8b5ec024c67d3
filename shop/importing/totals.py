"""An order's total, where a file has a row for each of its lines."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from typing import Literal

from shop.importing.cells import Row
from shop.importing.formats import SHOPIFY_ORDERS, SPREE_ORDERS
from shop.importing.layouts import plain
from shop.importing.tables import Table

Meaning = Literal["order", "line", "either"]


def meaning_of_totals(table: Table, orders: Iterable[list[Row]]) -> Meaning:
    """A "Wartość" may repeat the order's total on each line, or give each line its own."""
    header = plain(table.header("total"))
    if re.search(r"\b(line|item|pozycji|produktu|towaru)\b", header):
        return "line"
    whole = re.search(r"\b(order|grand|zamowienia|zaplaty)\b", header)
    if whole or table.format in (SHOPIFY_ORDERS, SPREE_ORDERS):
        return "order"
    shown: Counter[str] = Counter()
    for rows in orders:
        if len(rows) > 1:
            with suppress(ValueError):
                shown[_evidence(table, rows)] += 1
    if not shown["line"]:
        return "either" if shown["differing"] else "order"
    # One slip among many repeated totals must not multiply them all.
    return "either" if shown["order"] or shown["repeated"] > 3 * shown["line"] else "line"


def _evidence(table: Table, rows: list[Row]) -> str:
    totals = [_value(table, row, "total") for row in rows]
    if None in totals:
        return "order" if totals[0] is not None and not any(totals[1:]) else "none"
    if len(set(totals)) > 1:
        return "line" if all("item" in row or "item_sku" in row for row in rows) else "differing"
    prices = [_value(table, row, "item_price") for row in rows]
    if None in prices:
        return "repeated"
    counts = [table.count(row["item_quantity"] or "1") for row in rows]
    worth = [(price or 0) * count for price, count in zip(prices, counts, strict=True)]
    return "line" if worth == totals else "order"


def _value(table: Table, row: Row, name: str) -> Decimal | None:
    return found.value if (found := table.money.amount(row, name)) else None


def total(table: Table, rows: list[Row], meaning: Meaning) -> Decimal | None:
    """Raises `ValueError` where it is not certain."""
    found = [amount for row in rows if (amount := table.money.amount(row, "total"))]
    if not found:
        return None
    if len({amount.currency for amount in found} - {None}) > 1:
        raise ValueError("rows of one order differ in their currency")
    if any(amount.tax == "net" for amount in found):
        raise ValueError("its total is before tax, and not what the customer pays")
    if len(rows) > 1 and meaning == "line":
        if len(found) < len(rows):
            raise ValueError("a line of the order has no amount")
        table.remark("Note", "the total is the sum of the order's lines", rows[0].number)
        return sum((amount.value for amount in found), Decimal(0))
    if len({amount.value for amount in found}) > 1:
        raise ValueError("rows of one order differ in their total")
    if len(rows) > 1 and meaning == "either":
        raise ValueError(
            f'"{table.header("total")}" may be the total of the order or of a line.'
            ' Rename it "Order total" or "Line total"'
        )
    return found[0].value
