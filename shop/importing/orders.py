"""Reading orders, and bringing the stored ones in line with them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import zip_longest
from typing import Any, TypeVar

import sqlalchemy as sa

from shop.customers import customer
from shop.importing import totals
from shop.importing.cells import Row
from shop.importing.statuses import STATUSES, UNKNOWN, in_our_words, status
from shop.importing.tables import Table
from shop.importing.values import is_total, plain_text, web_address
from shop.schema import cancellations, orders
from shop.text import order_key, shorten

T = TypeVar("T")

_BATCH = 2_000
_CLOSED = ("cancelled", "refunded")
_ROUNDED = re.compile(r"(?i)\d([.,]\d+)?e\+\d+")  # what a spreadsheet makes of a long number
# WooCommerce's tracking plugins keep a list of shipments, exported as JSON or as PHP serialises it.
_SHIPMENT = re.compile(r'"(?:custom_)?tracking_(provider|number|link)"(?:;s:\d+)?: ?"([^"]+)"')
_SHIPMENT_KEYS = {"provider": "carrier", "number": "tracking_number", "link": "tracking_url"}
Order = dict[str, Any]


def save_orders(db: sa.Connection, tables: list[Table]) -> Counter[str]:
    """Write the orders that differ, and count them. An order may have a row for each item."""
    groups = _by_number(tables)
    problems = {key: _problem(key, [row for _, row in group]) for key, group in groups.items()}
    good = [group for key, group in groups.items() if not problems[key]]
    meanings = {t: totals.meaning_of_totals(t, (_in(t, group) for group in good)) for t in tables}
    stored = {row["key"]: dict(row) for row in db.execute(orders.select()).mappings()}
    cancelled = set(db.scalars(sa.select(cancellations.c.order_key)))
    counts: Counter[str] = Counter()
    fresh = []
    for key, group in groups.items():
        (table, row), old = group[0], stored.get(key)
        if problem := problems[key]:
            for source, each in group:
                source.remark("Skipped", problem, each.number)
            # The file no longer vouches for the old status, so nobody may cancel by it.
            if old and old["status"] not in (*_CLOSED, UNKNOWN):
                fresh.append(old | {"status": UNKNOWN})
                table.remark("Status withdrawn", "the order is skipped", row.number)
            continue
        order = _order(key, table, _in(table, group), meanings[table])
        counts["added" if not old else "unchanged" if old == order else "changed"] += 1
        if old != order:
            fresh.append(order)
        if old and old != order:
            names = ", ".join(name for name in order if order[name] != old[name])
            table.remark("Changed", names.replace("_", " "), row.number)
        if order["status"] not in STATUSES:
            why = f'the status "{order["status"]}" is shown as it is, and cannot be cancelled'
            table.remark("Note", f"{why} unless SHOP_CANCELLABLE lists it", row.number)
        is_open = order["status"] not in _CLOSED
        if key in cancelled and old and _owners(old).isdisjoint(_owners(order)):
            db.execute(cancellations.delete().where(cancellations.c.order_key == key))
            why = f"order {order['number']} is now another customer's, and no longer cancelled"
            table.remark("Warning", f"{why}. {old['email']} had cancelled theirs", row.number)
        elif key in cancelled and old and old["status"] in _CLOSED and is_open:
            db.execute(cancellations.delete().where(cancellations.c.order_key == key))
            why = f"order {order['number']} is open again, after the customer had cancelled it"
            table.remark("Warning", why, row.number)
        elif key in cancelled and is_open:
            why = f"the customer cancelled order {order['number']} here"
            sent = order["status"] in ("shipped", "completed")
            now = "but it was sent" if sent else "and it stays cancelled"
            table.remark("Warning", f"{why}, {now} (see inbox)", row.number)
    for start in range(0, len(fresh), _BATCH):
        batch = fresh[start : start + _BATCH]
        db.execute(orders.delete().where(orders.c.key.in_([order["key"] for order in batch])))
        db.execute(orders.insert(), batch)
    return counts


def _by_number(tables: list[Table]) -> dict[str, list[tuple[Table, Row]]]:
    groups: dict[str, list[tuple[Table, Row]]] = defaultdict(list)
    for table in tables:
        above, at = "", 0
        for row in table.rows:
            key = order_key(row["number"])
            if not key and row.number == at + 1 and _is_only_an_item(row):
                key = above
            if key:
                groups[key].append((table, row))
            else:
                table.remark("Skipped", "it has no order number", row.number)
            above, at = key, row.number
    return groups


def _is_only_an_item(row: Row) -> bool:
    """Under a number that is given once, or in a merged cell."""
    own = row.keys() & {"email", "account_email", "status"}
    return "item" in row and not own and not is_total(row["item"])


def _in(table: Table, group: list[tuple[Table, Row]]) -> list[Row]:
    return [row for source, row in group if source is table]


def _owners(order: Order) -> set[str]:
    return {order["email"], order["account_email"]} - {None}


def _problem(key: str, rows: list[Row]) -> str | None:
    if problem := next(filter(None, (row.problem for row in rows)), None):
        return problem
    if len(key) > 100:
        return "its number exceeds 100 characters"
    if not any("@" in row["email"] + row["account_email"] for row in rows):
        return "it has no e-mail address, so no customer could see it"
    if _ROUNDED.fullmatch(key):
        return "a spreadsheet has rounded its number: format the column as text"
    for name in ("email", "account_email", "status", "fulfilment"):
        read = _address if "email" in name else lambda cell: in_our_words(cell).lower()
        if len({read(row[name]) for row in rows if name in row}) > 1:
            return f"rows of one order differ in their {name.replace('_', ' ')}"
    return None


def _order(key: str, table: Table, rows: list[Row], meaning: totals.Meaning) -> Order:
    merged = Row(rows[0].number)
    for row in reversed(rows):
        merged.update(row)

    def optional(read: Callable[..., T | None], *arguments: object) -> T | None:
        try:
            return read(*arguments)
        except ValueError as error:
            table.remark("Left blank", str(error), merged.number)
            return None

    ordered, delivery = (optional(table.moment, merged, n) for n in ("order_date", "delivery_date"))
    items = [_items(table, row) for row in rows]
    if "line_items" in merged:  # each such row holds the whole order
        items = items[:1]
    return {
        "key": key,
        "number": merged["number"],
        "email": _address(merged["email"] or merged["account_email"]),
        "account_email": _address(merged["account_email"]),
        "status": status(table.format, merged),
        "total": optional(totals.total, table, rows, meaning),
        "currency": next(filter(None, map(table.money.currency_of, rows)), table.currency),
        "order_date": ordered and ordered.date(),
        "delivery_date": delivery and delivery.date(),
        "items": [item for each in items for item in each],
        **_tracking(table, rows),
    }


def _tracking(table: Table, rows: list[Row]) -> dict[str, str | None]:
    """An order sent in several parcels lists all their numbers, and the first link."""
    found: dict[str, list[str]] = {"carrier": [], "tracking_number": [], "tracking_url": []}
    for row in rows:
        shipments = [(_SHIPMENT_KEYS[k], v) for k, v in _SHIPMENT.findall(row["shipments"])]
        for name, cell in (*((name, row[name]) for name in found), *shipments):
            if link := web_address(cell.replace("\\/", "/")):
                found["tracking_url"].append(link)
            elif name == "tracking_url" and cell:
                table.remark("Left blank", "a tracking link is not a web address", row.number)
            elif _ROUNDED.fullmatch(cell):
                why = "a spreadsheet has rounded a tracking number: format the column as text"
                table.remark("Left blank", why, row.number)
            elif cell:
                found[name].append(cell)
    link = next(iter(found.pop("tracking_url")), None)
    listed = {n: shorten(", ".join(dict.fromkeys(each)), 255) or None for n, each in found.items()}
    return listed | {"tracking_url": link}


def _address(cell: str) -> str | None:
    """As a mail program or a spreadsheet's link gives it: "Jan <jan@example.com>"."""
    named = re.fullmatch(r"[^<>@]*<([^<>]+)>", cell)
    return customer(named[1] if named else cell.removeprefix("mailto:"))


def _items(table: Table, row: Row) -> list[dict[str, Any]]:
    found: list[tuple[str, ...]] = []
    if "line_items" in row:  # name:Belt|sku:B1|quantity:2
        for cell in row.each("line_items"):
            for line in re.split(r"(?:;|\|\|)(?=name:)", cell):
                facts = dict(reversed([fact.partition(":")[::2] for fact in line.split("|")]))
                found.append(
                    (facts.get("name", ""), facts.get("sku", ""), facts.get("quantity", ""))
                )
    elif "item_quantity" in row or "item_sku" in row:
        cells = (row.each(name) for name in ("item", "item_sku", "item_quantity"))
        found += zip_longest(*cells, fillvalue="")
    else:  # 2 x Belt; Cap x1
        for line in re.split(r"[;|]|, ", "; ".join(row.each("item"))):
            line = shorten(line.strip(), 300)
            before = re.fullmatch(r"(?P<count>\d+) ?[x×] (?P<name>.+)", line, re.I)
            both = before or re.fullmatch(r"(?P<name>.*\D) [x×] ?(?P<count>\d+)", line)
            both = both or re.fullmatch(r"(?P<name>.+) [x×](?P<count>\d+)", line)
            found.append((both["name"], "", both["count"]) if both else (line, "", ""))
    return [
        {
            "name": plain_text(name or sku),
            "sku": shorten(sku, 255) or None,
            "quantity": _count(table, n),
        }
        for name, sku, n in found
        if name or sku
    ]


def _count(table: Table, text: str) -> int | None:
    try:
        count = table.count(text)
    except ValueError:
        return None
    return int(count) if count == int(count) else None
