"""Reading orders, and bringing the stored ones in line with them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import zip_longest
from typing import Any, TypeVar

import sqlalchemy as sa

from tools.shop.importing.tables import Row, Table
from tools.shop.importing.values import phrase, plain_text
from tools.shop.orders import customer, order_key
from tools.shop.schema import cancellations, orders
from tools.shop.text import shorten

T = TypeVar("T")

# "On hold" and "failed" are left out: only the shop knows what they mean for a customer.
_STATUSES = {
    "pending": "pending( payment)?|awaiting payment|new|now[ey]|oczekuj(e|ac[ey])"
    "|oczekuj(e|ac[ey]) na platnosc|oczekiwanie na platnosc",
    "processing": "processing|in progress|w (trakcie )?realizacji|realizowane|przetwarzan(i?e)",
    "shipped": "shipped|dispatched|sent|in transit|wyslan[eoy]|w drodze",
    "completed": "completed?|delivered|zrealizowan[eoy]|zakonczon[eoy]|dostarczon[eoy]",
    "cancelled": "cancell?ed|anulowan[eoy]",
    "refunded": "refunded|zwrocon[eoy]|zwrot (pieniedzy|srodkow)",
}
_BATCH = 2_000


def save_orders(db: sa.Connection, tables: list[Table]) -> Counter[str]:
    """Write the orders that differ, and count them. An order may have a row for each item."""
    groups: dict[str, list[tuple[Table, Row]]] = defaultdict(list)
    for table in tables:
        for row in table.rows:
            if key := order_key(row["number"]):
                groups[key].append((table, row))
            else:
                table.remark("Skipped", "it has no order number", row.number)
    stored = {row["key"]: dict(row) for row in db.execute(orders.select()).mappings()}
    cancelled = set(db.scalars(sa.select(cancellations.c.order_key)))
    counts: Counter[str] = Counter()
    fresh = []
    for key, group in groups.items():
        if problem := _problem(key, [row for _, row in group]):
            for table, row in group:
                table.remark("Skipped", problem, row.number)
            continue
        table, row = group[0]
        order = _order(key, table, [each for source, each in group if source is table])
        old = stored.get(key)
        counts["added" if not old else "unchanged" if old == order else "changed"] += 1
        if old != order:
            fresh.append(order)
        if old and old != order:
            names = ", ".join(name for name in order if order[name] != old[name])
            table.remark("Changed", names.replace("_", " "), row.number)
        if order["status"] not in _STATUSES:
            why = f'the status "{order["status"]}" is shown as it is, and cannot be cancelled'
            table.remark("Note", why, row.number)
        if key in cancelled and order["status"] not in ("cancelled", "refunded"):
            why = f"the customer cancelled order {order['number']} here, and it stays cancelled"
            table.remark("Warning", f"{why} (see inbox)", row.number)
    for start in range(0, len(fresh), _BATCH):
        batch = fresh[start : start + _BATCH]
        db.execute(orders.delete().where(orders.c.key.in_([order["key"] for order in batch])))
        db.execute(orders.insert(), batch)
    return counts


def _problem(key: str, rows: list[Row]) -> str | None:
    if problem := next(filter(None, (row.problem for row in rows)), None):
        return problem
    if len(key) > 100:
        return "its number exceeds 100 characters"
    if not any("@" in row["email"] + row["account_email"] for row in rows):
        return "it has no e-mail address, so no customer could see it"
    for name in ("email", "account_email", "status"):
        if len({row[name].lower() for row in rows if name in row}) > 1:
            return f"rows of one order differ in their {name.replace('_', ' ')}"
    return None


def _order(key: str, table: Table, rows: list[Row]) -> dict[str, Any]:
    merged = Row(rows[0].number)
    for row in reversed(rows):
        merged.update(row)

    def optional(read: Callable[[Row, str], T | None], name: str) -> T | None:
        try:
            if name == "total" and len({read(row, name) for row in rows} - {None}) > 1:
                raise ValueError("rows of one order differ in their total")
            return read(merged, name)
        except ValueError as error:
            table.remark("Left blank", str(error), merged.number)
            return None

    ordered, delivery = (optional(table.moment, n) for n in ("order_date", "delivery_date"))
    items = [_items(table, row) for row in rows]
    if "line_items" in merged:  # each such row holds the whole order
        items = items[:1]
    return {
        "key": key,
        "number": merged["number"],
        "email": _address(merged["email"] or merged["account_email"]),
        "account_email": _address(merged["account_email"]),
        "status": _status(merged["status"]),
        "total": optional(table.amount, "total"),
        "currency": table.currency_of(merged) or table.currency,
        "order_date": ordered and ordered.date(),
        "delivery_date": delivery and delivery.date(),
        "items": [item for each in items for item in each],
        **dict.fromkeys(("carrier", "tracking_number", "tracking_url")),
    }


def _address(cell: str) -> str | None:
    """As a mail program or a spreadsheet's link gives it: "Jan <jan@example.com>"."""
    named = re.fullmatch(r"[^<>@]*<([^<>]+)>", cell)
    return customer(named[1] if named else cell.removeprefix("mailto:"))


def _status(text: str) -> str:
    text = text.removeprefix("wc-")
    known = (ours for ours, theirs in _STATUSES.items() if re.fullmatch(theirs, phrase(text)))
    return next(known, shorten(text, 60) or "unknown")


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
