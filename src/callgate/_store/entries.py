"""Adding to a conversation's record, within the caller's transaction.

Whoever changes a conversation, its entries or their runs locks its row first. So positions are
committed in order, and no two writers deadlock.
"""

import secrets
import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from callgate._core.ledger import SavedRun
from callgate._errors import RunNotFoundError
from callgate._store.database import Database
from callgate._store.record import Conversation, Entry, is_served
from callgate._store.rows import conversation_key
from callgate._store.tables import conversations, entries

TITLE_CHARS = 300

CONVERSATION = [
    conversations.c["user_id" if name == "user" else name] for name in Conversation._fields
]
ENTRY: list[Any] = [
    entries.c.job.is_not(None).label(name) if name == "is_open" else entries.c[name]
    for name in Entry._fields
]
_CHANGE = (
    conversations.update().values(position=conversations.c.position + 1).returning(*CONVERSATION)
)
_CHANGE_BY_ID = _CHANGE.where(conversations.c.id == sa.bindparam("of_id"))
_ITS_MESSAGE = (entries.c.run == sa.bindparam("of_run")) & (entries.c.kind == "customer")
_CHANGE_BY_RUN = _CHANGE.where(
    conversations.c.id == sa.select(entries.c.conversation).where(_ITS_MESSAGE).scalar_subquery()
)
_UPDATE_MESSAGE = entries.update().where(_ITS_MESSAGE)
_INSERT = entries.insert()


class Opener:
    """Locks a conversation and moves its position on. One that does not exist is created."""

    def __init__(self, database: Database) -> None:
        new = database.insert(conversations)
        self._upsert = new.on_conflict_do_update(
            index_elements=[conversations.c.key],
            set_={"position": conversations.c.position + 1, "active": new.excluded.active},
        ).returning(*CONVERSATION)

    def open(
        self,
        connection: sa.Connection,
        whose: tuple[str, str | None, str],
        title: str,
    ) -> Conversation:
        """`whose` is the agent, the user and the name."""
        (agent, user, name), now = whose, time.time()
        row = {
            "id": secrets.token_hex(12),
            "key": conversation_key(*whose),
            "agent": agent,
            "user_id": user,
            "name": name,
            "title": title[:TITLE_CHARS],
            "search": (user or "").lower(),
            "state": "assistant",
            "position": 1,
            **dict.fromkeys(("created", "active", "since"), now),
        }
        return Conversation(*connection.execute(self._upsert, row).one())

    def record_start(self, connection: sa.Connection, run: SavedRun) -> None:
        """A run that the service did not start is a turn of its conversation too."""
        if run.conversation is None or run.parent:
            return
        if is_served(run.id):
            if not (conversation := change_by_run(connection, run.id)):
                raise RunNotFoundError("The message has been forgotten.")
            run.user = conversation.user  # a guest may have signed in since it was read
            run.is_first_turn = conversation.position == 2  # its message, and now its start
            return
        text = str(run.messages[0].text)
        conversation = self.open(connection, (run.agent, run.user, run.conversation), text)
        run.is_first_turn = conversation.position == 1
        entry_id = secrets.token_hex(12)
        append(connection, conversation, id=entry_id, kind="customer", text=text, run=run.id)


def change(connection: sa.Connection, conversation_id: str, **values: Any) -> Conversation | None:
    """Lock a conversation, set these columns, and move its position on."""
    row = connection.execute(_CHANGE_BY_ID, {"of_id": conversation_id, **values}).first()
    return Conversation(*row) if row else None


def change_by_run(connection: sa.Connection, run_id: str) -> Conversation | None:
    row = connection.execute(_CHANGE_BY_RUN, {"of_run": run_id, "active": time.time()}).first()
    return Conversation(*row) if row else None


def append(connection: sa.Connection, conversation: Conversation, **fields: Any) -> None:
    """Add an entry at the position that its conversation was just moved to."""
    text = fields.setdefault("text", "")
    place = dict.fromkeys(("position", "changed"), conversation.position)
    usual = {"conversation": conversation.id, "created": time.time(), "search": text.lower()}
    connection.execute(_INSERT, usual | place | fields)


def record_progress(connection: sa.Connection, run: SavedRun) -> None:
    """A run has paused or ended: tell those who poll, and let staff search its words."""
    if run.conversation is None or run.parent:
        return
    if conversation := change_by_run(connection, run.id):
        words = "\n".join(message.text for message in run.messages).lower()
        values = {"of_run": run.id, "changed": conversation.position, "search": words}
        connection.execute(_UPDATE_MESSAGE, values)


def as_entries(rows: Sequence[Any]) -> list[Entry]:
    return [Entry(*row) for row in rows]
