"""Making all that a guest has the user's whom they have signed in as, in one transaction."""

from typing import Any

import sqlalchemy as sa

from callgate._store import claims
from callgate._store.database import Database
from callgate._store.entries import change
from callgate._store.record import adopted
from callgate._store.rows import conversation_key
from callgate._store.tables import conversations, entries, runs, states

_c = conversations.c


def adopt(database: Database, connection: sa.Connection, agent: str, guest: str, user: str) -> None:
    of_both = conversations.select().where(_c.agent == agent, _c.user_id.in_([guest, user]))
    locked = connection.execute(of_both.order_by(_c.id).with_for_update()).all()
    own = {row.name: row for row in locked if row.user_id == user}
    for row in locked:
        if row.user_id == guest and row.name in own:
            _merge(connection, row, own[row.name])
        elif row.user_id == guest:
            keys = {"key": conversation_key(agent, user, row.name), "former_key": row.key}
            change(connection, row.id, user_id=user, search=user.lower(), **keys)
    _move_runs(connection, guest, user, [row.id for row in locked])
    claims.move(database, connection, guest, user)


def _move_runs(connection: sa.Connection, guest: str, user: str, locked: list[str]) -> None:
    # A run that was under way at the sign-in has written the guest's context back since.
    in_use = sa.select(entries.c.run).where(entries.c.conversation.in_(locked))
    outermost = sa.select(runs.c.number, runs.c.id, runs.c.agent, runs.c.user_id, runs.c.context)
    outermost = outermost.add_columns(runs.c.conversation).with_for_update()
    found = connection.execute(outermost.where(runs.c.id.in_(in_use))).all()
    while found:
        for run in found:
            if guest in (run.user_id, run.context.get("user")):
                key = {"conversation_key": conversation_key(run.agent, user, run.conversation)}
                values = {"user_id": user, "context": adopted(run.context, user), **key}
                connection.execute(runs.update().where(runs.c.number == run.number), values)
        parents = [run.id for run in found]
        found = connection.execute(outermost.where(runs.c.parent.in_(parents))).all()
    its_key = sa.select(runs.c.conversation_key).where(runs.c.number == states.c.run)
    numbers = sa.select(runs.c.number).where(runs.c.id.in_(in_use))
    theirs = states.update().where(states.c.run.in_(numbers))
    connection.execute(theirs.values(conversation_key=its_key.scalar_subquery()))


def _merge(connection: sa.Connection, old: Any, own: Any) -> None:
    """The user has a conversation of the same name, and the guest's entries go on its end."""
    e, shift = entries.c, own.position
    twin = entries.alias()
    taken = e.id.in_(sa.select(twin.c.id).where(twin.c.conversation == own.id))
    theirs = entries.update().where(e.conversation == old.id)
    connection.execute(theirs.where(taken).values(id=e.id + f".{old.id}"))
    connection.execute(
        theirs.values(conversation=own.id, position=e.position + shift, changed=e.changed + shift)
    )
    connection.execute(conversations.delete().where(_c.id == old.id))
    values = {"position": shift + old.position + 1, "former_key": old.key}
    values |= {"active": max(old.active, own.active), "contact": own.contact or old.contact}
    if old.state in ("waiting", "staff") and own.state != "staff":
        values |= {"state": old.state, "since": old.since, "assignee": old.assignee}
    values["unseen_since"] = own.unseen_since or old.unseen_since
    for mark in ("customer_unread", "staff_unread"):
        if position := getattr(old, mark):
            values[mark] = position + shift
    connection.execute(conversations.update().where(_c.id == own.id), values)
