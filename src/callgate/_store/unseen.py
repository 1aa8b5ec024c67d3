"""Replies that a customer has not seen, until they have or a mail has told them."""

import time
from typing import Any

import sqlalchemy as sa

from callgate._store.database import Database
from callgate._store.record import Unseen
from callgate._store.rows import conversation_key
from callgate._store.tables import conversations

_c = conversations.c


def mark_unseen(connection: sa.Connection, id: str, position: int, moment: float) -> None:
    """Within the transaction that stores the reply."""
    oldest = sa.func.coalesce(_c.unseen_since, moment)
    this = conversations.update().where(_c.id == id)
    connection.execute(this.values(customer_unread=position, unseen_since=oldest))


class UnseenReplies:
    def __init__(self, database: Database, agent: str) -> None:
        self._database, self._agent = database, agent

    def set_reach(self, user: str | None, name: str | None, reach: dict[str, Any]) -> None:
        """For the conversation of this name, or else for all of the user's."""
        key = name and conversation_key(self._agent, user, name)
        which = [_c.key == key] if key else [_c.agent == self._agent, _c.user_id == user]
        differs = _c.reach.is_(None) | (_c.reach != reach)
        # In the order of every other writer that locks several.
        chosen = sa.select(_c.id).where(*which, differs).order_by(_c.id).with_for_update()
        with self._database.writing() as connection:
            if ids := connection.scalars(chosen).all():
                connection.execute(conversations.update().where(_c.id.in_(ids)).values(reach=reach))

    def older_than(self, seconds: float, limit: int) -> list[Unseen]:
        """The newest first, so that mail which keeps failing holds up no other."""
        query = (
            sa.select(_c.id, _c.unseen_since, _c.customer_unread, _c.reach, _c.contact)
            .where(_c.agent == self._agent, _c.unseen_since <= time.time() - seconds)
            .order_by(_c.unseen_since.desc())
            .limit(limit)
        )
        with self._database.reading() as connection:
            return [Unseen(*row) for row in connection.execute(query)]

    def settle(self, told: Unseen, moment: float) -> None:
        """A reply that came after the one told of waits anew, from this moment."""
        later = sa.case((_c.customer_unread > told.position, moment))
        this = _c.id == told.id, _c.unseen_since == told.since
        with self._database.writing() as connection:
            connection.execute(conversations.update().where(*this).values(unseen_since=later))
