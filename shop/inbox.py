"""What waits for the shop's staff: tickets, and cancellations to carry out."""

from typing import Any

import sqlalchemy as sa

from callgate import InboxItem
from shop.database import ShopError, reading, utc_now, writing
from shop.schema import cancellations, notices, orders, tickets
from shop.wording import SENT_ANYWAY, TO_CANCEL, in_both

_SENT = ("shipped", "completed")
_TICKETS = {
    "hand_off": "Ticket {id}: Hand-off",
    "return": "Ticket {id}: Return {order_id}",
    "cancellation": "Ticket {id}: Cancellation {order_id}",
}

IS_OPEN = tickets.c.closed_at.is_(None)
_SHOWN = [column for column in tickets.c if column.name not in ("call_key", "origin")]


def tickets_of(
    db: sa.Connection, *which: sa.ColumnElement[bool], start: int = 0, limit: int | None = None
) -> list[dict[str, Any]]:
    """The open ones."""
    columns = [column for column in _SHOWN if column.name != "closed_at"]
    query = sa.select(*columns).where(IS_OPEN, *which).order_by(tickets.c.id)
    return list(map(dict, db.execute(query.offset(start).limit(limit)).mappings()))


def closed_tickets(db: sa.Connection) -> list[dict[str, Any]]:
    query = sa.select(*_SHOWN).where(~IS_OPEN).order_by(tickets.c.id)
    return list(map(dict, db.execute(query).mappings()))


def cancellations_of(db: sa.Connection, *which: sa.ColumnElement[bool]) -> list[dict[str, Any]]:
    """A cancellation waits here until an import shows that the owner has carried it out."""
    c, o = cancellations.c, orders.c
    query = (
        sa.select(
            o.number.label("order_id"),
            c.created_at,
            o.email.label("customer"),
            c.reason,
            o.status.label("imported_status"),
        )
        .where(c.order_key == o.key, o.status.not_in(["cancelled", "refunded"]), *which)
        .order_by(c.created_at)
    )
    return list(map(dict, db.execute(query).mappings()))


def page(start: int, limit: int | None) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Some of the tickets, and where those run out, of the cancellations."""
    with reading() as db:
        found = tickets_of(db, start=start, limit=limit)
        if len(found) == limit:
            return found, []
        start = max(
            0, start - (db.scalar(sa.select(sa.func.count(tickets.c.id)).where(IS_OPEN)) or 0)
        )
        return found, cancellations_of(db)[start:][: limit and limit - len(found)]


def close_tickets(numbers: list[int]) -> None:
    """Closing one again changes nothing. Its key goes, so that the same request opens a new one."""
    closed = {"closed_at": sa.func.coalesce(tickets.c.closed_at, utc_now()), "call_key": None}
    with writing() as db:
        for number in set(numbers):
            this = tickets.update().where(tickets.c.id == number)
            if not db.execute(this.values(origin=None, **closed)).rowcount:
                raise ShopError(f"There is no ticket {number}. Nothing was closed.")
            db.execute(notices.delete().where(notices.c.ticket == number))


def close_late_cancellation(number: str) -> bool:
    """No import will show an order that was sent as cancelled, so staff close its request."""
    sent = sa.select(orders.c.key).where(orders.c.number == number, orders.c.status.in_(_SENT))
    with writing() as db:
        late = cancellations.delete().where(cancellations.c.order_key.in_(sent))
        return bool(db.execute(late).rowcount)


def delete(db: sa.Connection, *which: sa.ColumnElement[bool]) -> int:
    db.execute(notices.delete().where(notices.c.ticket.in_(sa.select(tickets.c.id).where(*which))))
    return db.execute(tickets.delete().where(*which)).rowcount


def as_item(row: dict[str, Any]) -> InboxItem:
    """A ticket or a cancellation, for the console or a mail."""
    if "imported_status" not in row:
        who = row["contact"] or row["customer"] or "–"
        return InboxItem(
            id=f"ticket:{row['id']}",
            title=in_both(_TICKETS[row["kind"]], row),
            text=in_both("{summary}\nContact: {who}", row | {"who": who}),
            created=row["created_at"],
            user=row["user"] or row["customer"],
            conversation=row["conversation"],
            contact=row["contact"],
        )
    is_late = row["imported_status"] in _SENT
    title, text = SENT_ANYWAY if is_late else TO_CANCEL
    return InboxItem(
        id=f"cancellation:{row['order_id']}",
        title=in_both(title, row),
        text=in_both(text, row),
        created=row["created_at"],
        user=row["customer"],
        closable=is_late,
    )


def as_text(row: dict[str, Any]) -> str:
    """A ticket or a cancellation, for a terminal or a webhook."""
    when = f"{row['created_at']:%F %R} UTC"
    if "imported_status" in row:
        return (
            f"Order {row['order_id']} cancelled, {when}, {row['customer']}\n"
            f"  Reason: {row['reason']}. Your shop's data still says {row['imported_status']}."
        )
    lines = [f"Ticket {row['id']}, {when}, {row['customer'] or 'not signed in'}"]
    lines += row["summary"].splitlines()
    if not row["contact"] or row["contact"] != row["customer"]:
        lines.append(f"Contact: {row['contact'] or row['customer'] or 'none was given'}")
    if row["run_id"]:
        within = f"Conversation {row['conversation']}, run" if row["conversation"] else "Run"
        lines.append(f"{within} {row['run_id']}")
    if row.get("closed_at"):
        lines.append(f"Closed {row['closed_at']:%F %R} UTC")
    return "\n  ".join(lines)
