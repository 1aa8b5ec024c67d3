"""Passing a customer's matter to a person."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from typing import Any, Literal

import sqlalchemy as sa
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from pydantic import BaseModel, ConfigDict, Field

from callgate import Run, context, conversation_id, idempotency_key, policy, run_id
from shop import inbox, notices
from shop.customers import customer, email_of
from shop.database import utc_now, writing
from shop.schema import tickets
from shop.text import one_line, shorten

SUMMARY_CHARS = 2000
TICKET_CHARS = 10 * SUMMARY_CHARS
_EMAIL = r"[\w.+'-]{1,64}@[\w-]+(?:\.[\w-]+)+"
_CONTACT = re.compile(rf"{_EMAIL}|\+?\(?\d(?:[ ()-]{{0,2}}\d){{6,14}}")

Kind = Literal["hand_off", "return", "cancellation"]


class HandOffArguments(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    summary: str = Field(
        min_length=1,
        max_length=SUMMARY_CHARS,
        description="What the customer needs.",
        examples=["The parcel arrived damaged."],
    )
    contact: str = Field(
        default="",
        max_length=200,
        description="Their e-mail or phone, if given.",
        examples=["ola@example.com"],
    )


@policy(approval=False, once=True)  # a write, but all it does is ask a person to look
@tool(args_schema=HandOffArguments)
def hand_off(summary: str, config: RunnableConfig, contact: str = "") -> dict[str, Any]:
    """Pass the customer to a person. Only if no other tool helps. Not for returns."""
    given = _CONTACT.search(contact) or re.search(_EMAIL, summary)
    ticket = file_for(config, summary, contact=given[0] if given else None)
    result = {"ticket": ticket["id"], "status": "passed to the shop's staff"}
    if not ticket["contact"]:
        result["note"] = (
            "Staff cannot reply yet. Ask for an e-mail or phone, and send it as contact."
        )
    return result


def hand_off_stopped_run(run: Run, caller: Mapping[str, Any]) -> None:
    """An `on_stop` hook: a question that ran into a limit goes to a person."""
    if run.reason != "refusal":
        summary = f"The assistant stopped at a limit ({run.reason}). The customer wrote: "
        summary += run.question
        _file(summary, caller, call_key=f"run:{run.id}", conversation=run.conversation, run=run.id)


def forget_tickets(
    *, user: str | None = None, conversation: str | None = None, before: date | None = None
) -> None:
    """An `on_forget` hook: deletes the tickets that match all that is given."""
    t = tickets.c
    which: list[sa.ColumnElement[bool]] = []
    if user is not None:
        who = customer(str(user)) or ""
        as_guest = ~sa.func.coalesce(t.customer, "").contains("@") & (
            sa.func.lower(t.contact) == who
        )
        which.append((t.customer == who) | as_guest)
    if conversation is not None:
        which.append(t.conversation == one_line(conversation))
    if before is not None:
        moment = before if isinstance(before, datetime) else datetime.combine(before, time())
        which.append(t.created_at < moment.astimezone(UTC).replace(tzinfo=None))
    if which:
        with writing() as db:
            inbox.delete(db, *which)


def adopt_tickets(guest: str, user: str) -> None:
    """A guest has signed in, and their tickets go with their conversations."""
    contact = sa.func.coalesce(tickets.c.contact, email_of({"user": user}))
    theirs = tickets.update().where(tickets.c.user == guest)
    with writing() as db:
        db.execute(theirs.values(user=user, customer=customer(user), contact=contact))


def file_for(config: RunnableConfig, summary: str, **about: Any) -> dict[str, Any]:
    """File a ticket from within a tool."""
    where: dict[str, Any] = {"conversation": conversation_id(config), "run": run_id(config)}
    return _file(summary, context(config), call_key=idempotency_key(config), **where, **about)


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
            changes = {name: ticket[name] for name in ("summary", "contact")}
            db.execute(tickets.update().where(t.id == old["id"]).values(changes))
        else:
            new = tickets.insert().values(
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
