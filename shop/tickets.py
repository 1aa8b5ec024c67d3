"""Filing tickets for the staff, and moving or deleting a customer's."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Literal

import sqlalchemy as sa
from langchain_core.runnables import RunnableConfig

from callgate import Run, context, conversation_id, idempotency_key, run_id
from shop import inbox, notices
from shop.customers import customer, email_of, unverified
from shop.database import ShopError, erase_deleted, reading, utc_now, writing
from shop.schema import tickets
from shop.text import one_line, shorten

SUMMARY_CHARS = 2000
TICKET_CHARS = 10 * SUMMARY_CHARS
HAND_OFFS_A_DAY = 5
"""Open ones, for a customer or for all the guests at one address."""
_ADDITIONS_TOLD = 3

Kind = Literal["hand_off", "return", "cancellation"]


def file_for(config: RunnableConfig, summary: str, **about: Any) -> dict[str, Any]:
    """File a ticket from within a tool."""
    where: dict[str, Any] = {"conversation": conversation_id(config), "run": run_id(config)}
    return _file(summary, context(config), call_key=idempotency_key(config), **where, **about)


def hand_off_stopped_run(run: Run, caller: Mapping[str, Any]) -> None:
    """An `on_stop` hook: a question that ran into a limit goes to a person."""
    if run.reason != "refusal":  # then the site offers one, and abuse reaches no inbox
        summary = f"The assistant stopped at a limit ({run.reason}). The customer wrote: "
        summary += run.question
        _file(summary, caller, call_key=f"run:{run.id}", conversation=run.conversation, run=run.id)


def adopt_tickets(guest: str, user: str) -> None:
    """A guest has signed in, and their tickets go with their conversations."""
    contact = sa.func.coalesce(tickets.c.contact, email_of({"user": user}))
    theirs = tickets.update().where(tickets.c.user == guest)
    with writing() as db:
        db.execute(theirs.values(user=user, customer=customer(user), contact=contact))


def forget_tickets(
    *, user: str | None = None, conversation: str | None = None, before: date | None = None
) -> str | None:
    """An `on_forget` hook. Returns what it deleted and what it kept, for the report.

    Age alone never deletes open work. A closed ticket's age counts from its closing.
    """
    if user is None and conversation is None and before is None:
        return None
    with reading() as db:
        found, waiting = inbox.tickets_of(db) + inbox.closed_tickets(db), inbox.cancellations_of(db)
    if user is not None:
        found = [ticket for ticket in found if _belongs_to(ticket, str(user))]
        waiting = [row for row in waiting if row["customer"] == customer(str(user))]
    if conversation is not None:
        found, waiting = [t for t in found if t["conversation"] == one_line(conversation)], []
    if before is not None:
        moment = before if isinstance(before, datetime) else datetime.combine(before, time())
        moment = moment.astimezone(UTC).replace(tzinfo=None)
        found = [
            ticket for ticket in found if ticket.get("closed_at", ticket["created_at"]) < moment
        ]
        waiting = [row for row in waiting if row["created_at"] < moment]
    closed = [ticket for ticket in found if "closed_at" in ticket]
    still_open = [ticket for ticket in found if "closed_at" not in ticket]
    report = [f"Deleted {_count(closed, 'closed ticket')}."] if closed else []
    if still_open:
        report.append(f"{'Kept' if before else 'Deleted'} {_count(still_open, 'open ticket')}.")
    if waiting:
        report.append(f"Kept {_count(waiting, 'cancellation')} that the shop has to carry out.")
    with writing() as db:
        for ticket in closed if before else found:
            inbox.delete(db, tickets.c.id == ticket["id"])
    report.append(erase_deleted() or "")  # also with none found: an earlier try may have failed
    return " ".join(report).strip() or None


def _belongs_to(ticket: Mapping[str, Any], user: str) -> bool:
    """An address matches in any case, and also where someone only gave it as theirs."""
    if not (address := email_of({"user": user})):
        if ticket["user"] is None:  # filed with no user, or before that column was added
            return bool(ticket["customer"] == customer(user))
        return bool(ticket["user"] == one_line(user))
    if ticket["customer"] in (address, unverified(address)):
        return True
    return "@" not in (ticket["customer"] or "") and customer(ticket["contact"]) == address


def _count(rows: list[Any], noun: str) -> str:
    return f"{len(rows)} {noun}{'' if len(rows) == 1 else 's'}"


def _refuse_flood(db: sa.Connection, who: str | None, origin: str | None) -> None:
    t = tickets.c
    sender = t.origin == origin if origin else t.customer == who if who else sa.false()
    recent = inbox.IS_OPEN, t.kind == "hand_off", t.created_at > utc_now() - timedelta(days=1)
    if (db.scalar(sa.select(sa.func.count(t.id)).where(sender, *recent)) or 0) >= HAND_OFFS_A_DAY:
        raise ShopError("No ticket was filed: too many of today's are still open. Try tomorrow.")


def _file(
    summary: str,
    caller: Mapping[str, Any],
    *,
    call_key: str | None,
    conversation: str | None,
    run: str | None,
    kind: Kind = "hand_off",
    order_id: str | None = None,
    contact: str | None = None,
) -> dict[str, Any]:
    """A conversation has one open hand-off, and an order one request of a kind. More is added."""
    t, user = tickets.c, caller.get("user")
    who = None if user is None else customer(str(user))
    conversation = conversation and one_line(conversation)
    summary = shorten(one_line(summary), SUMMARY_CHARS)
    if order_id:
        matter = t.order_id == order_id
    elif conversation:
        matter = t.conversation == conversation
    else:
        matter = t.run_id == run if run else sa.false()
    same = matter & (t.kind == kind) & (t.customer == who)
    with writing() as db:
        found = inbox.tickets_of(db, same | (t.call_key == call_key) if call_key else same)
        if found:
            old = found[0]
            lines = dict.fromkeys([*old["summary"].splitlines(), summary])
            text = "\n".join(lines)
            if len(text) > TICKET_CHARS:  # the rest is in the conversation
                text = old["summary"]
            ticket: dict[str, Any] = old | {"summary": text, "contact": contact or old["contact"]}
            if ticket == old:
                return ticket
            is_news = len(lines) <= 1 + _ADDITIONS_TOLD or (contact and not old["contact"])
            changes = {name: ticket[name] for name in ("summary", "contact")}
            db.execute(tickets.update().where(t.id == old["id"]).values(changes))
            if not is_news:  # the owner knows of it, and staff will read it
                return ticket
        else:
            if kind == "hand_off":
                _refuse_flood(db, who, caller.get("origin"))
            new = tickets.insert().values(
                origin=caller.get("origin"),
                call_key=call_key,
                customer=who,
                summary=summary,
                created_at=utc_now(),
                kind=kind,
                order_id=order_id,
                contact=contact or email_of(caller),
                user=None if user is None else one_line(str(user)),
                conversation=conversation,
                run_id=run,
            )
            ticket = dict(db.execute(new.returning(tickets)).mappings().one())
        notices.queue(db, ticket=ticket["id"])
    notices.deliver()
    return ticket
