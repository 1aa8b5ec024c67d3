"""Wix's rows, rewritten so that each variant states its own price, discount and choices."""

import re

from shop.importing.cells import Row

_MEDIA = "https://static.wixstatic.com/media/"
_PRICING = ("price", "discount_mode", "discount_amount")
_SWATCH = re.compile(r"^(?:#\w+|(?i:rgba?)\([^()]*\)|[a-z]+):(?=\S)")  # "#ffc0cb:Pink"


def spelled_out(rows: list[Row]) -> list[Row]:
    """A product's own row comes before its variants' and its pictures'."""
    products = {row["handle"]: row for row in rows if row["type"].lower() == "product"}
    varied = {row["handle"] for row in rows if row["type"].lower() not in ("product", "media")}
    for row in rows:
        kind = row["type"].lower()
        if kind == "variant":
            product = products.get(row["handle"], row)
            if "price" not in row:  # then it has at most a surcharge
                row.update({name: product[name] for name in _PRICING if name in product})
            row.pop("properties", None)
        elif kind not in ("product", "media"):
            row.problem = "its fieldType is not Product, Variant or Media"
    for row in rows:
        if row is products.get(row["handle"]):
            row.pop("options", None)  # all its choices, which `properties` has too
            if row["handle"] in varied:
                for name in (*_PRICING, "old_price", "quantity", "properties"):
                    row.pop(name, None)
        _read_discount(row)
        for name in row.keys() & {"options", "properties"}:
            row.put_each(name, [_choices(cell) for cell in row.each(name)])
        if "category" in row:
            row["category"] = row["category"].replace(";", ", ")
        if "image" in row and "/" not in (first := row["image"].partition(";")[0]):
            row["image"] = _MEDIA + first
    return sorted(rows, key=lambda row: row is not products.get(row["handle"]))


def _read_discount(row: Row) -> None:
    mode = row["discount_mode"].lower()
    if mode == "percent" and "discount_amount" in row:
        row["discount_percent"] = row.pop("discount_amount")
    elif mode != "amount" and re.search("[1-9]", row["discount_amount"]):
        row.problem = "its discountMode is not PERCENT or AMOUNT"


def _choices(cell: str) -> str:
    return ", ".join(_SWATCH.sub("", choice.strip()) for choice in cell.split(";"))
