"""Shopify's inventory file, which gives counts to products that another file brought."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from shop.importing.cells import Row
from shop.importing.rows import source_id
from shop.importing.tables import Table
from shop.schema import Product


def counted(tables: list[Table], products: dict[str, Product]) -> Iterator[Product]:
    """The products that the tables list, each with what is available at all its locations."""
    if not tables:
        return
    parents = {product.parent_key for product in products.values()}
    by_choice, by_sku = {}, defaultdict(list)
    for product in products.values():
        if product.key not in parents:
            whole = products.get(product.parent_key or "", product)
            by_choice[whole.source_id, product.options.lower()] = product.key
            by_sku[product.sku].append(product.key)
    # By location, so that one that is listed twice counts once.
    counts: dict[str, dict[str, int | None]] = defaultdict(dict)
    for table in tables:
        for row in table.rows:
            options = " ".join(c for c in row.each("options") if c and c != "Default Title")
            key = by_choice.get((source_id(table, row["handle"]), options.lower()))
            if not key and "sku" in row and len(same := by_sku[row["sku"]]) == 1:
                key = same[0]
            if key:
                counts[key] |= _by_location(table, row)
            else:
                why = "its product is not in the shop. Import the products file with it"
                table.remark("Skipped", why, row.number)
    for key, places in counts.items():
        product = products[key]
        if product.available and product.quantity is None and not product.backorders:
            yield product  # Shopify does not count it, and sells it whatever the file says
        elif None in places.values():
            yield replace(product, quantity=None, available=product.backorders or None)
        else:
            total = min(max(0, sum(filter(None, places.values()))), 2**31 - 1)
            yield replace(product, quantity=total, available=total > 0 or product.backorders)


def _by_location(table: Table, row: Row) -> dict[str, int | None]:
    """None is a count that cannot be read."""
    columns = table.layout.columns.get("location_counts", ())
    cells = dict(
        zip((table.layout.headers[i] for i in columns), row.each("location_counts"), strict=False)
    )
    found: dict[str, int | None] = {}
    for place, text in (cells or {row["location"]: row["quantity"]}).items():
        try:
            if row.problem:
                raise ValueError(row.problem)
            none = text.lower() == "not stocked" or (cells and not text)
            found[place] = 0 if none else int(table.count(text))
        except ValueError as error:
            table.remark("Count unknown", str(error), row.number)
            found[place] = None
    return found
