"""The public `Store`."""

import os
import time
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Self

import platformdirs
import sqlalchemy as sa

from callgate._core.errors import UsageError
from callgate._core.ledger import SavedCall, SavedRun
from callgate._core.records import Call
from callgate._store import schema
from callgate._store.database import Database
from callgate._store.sql_ledger import SqlLedger, read_runs
from callgate._store.tables import IS_PENDING, calls, runs

_YEAR_3000 = 32_503_680_000  # a much later expiry would overflow a datetime


def default_url() -> str:
    """`CALLGATE_STORE`, or else a SQLite file in the user's data folder."""
    path = platformdirs.user_data_path("callgate", appauthor=False) / "store.db"
    default = sa.URL.create("sqlite", database=str(path))
    return os.environ.get("CALLGATE_STORE") or default.render_as_string()


@dataclass(frozen=True, kw_only=True)
class PausedRun:
    """A run that waits for a person, as a reviewer needs to see it."""

    id: str
    agent: str
    user: str | None
    conversation: str | None
    created: datetime
    question: str
    pending: list[Call]
    expires: datetime | None
    """When the first of `pending` can no longer be approved."""


class Store:
    """Keeps runs in SQLite or PostgreSQL, for any number of agents, threads and processes.

    Opening it creates or upgrades its tables. Raises `StoreError` if the database cannot be
    reached, or was written by a newer release.
    """

    def __init__(self, url: str | sa.URL) -> None:
        self._database = Database(url)
        try:
            schema.prepare(self._database)
        except BaseException:
            self._database.disconnect()
            raise
        self._ledger = SqlLedger(self._database)

    def pending(self, *, agent: str | None = None, user: str | None = None) -> list[PausedRun]:
        """The runs with a call that can still be decided, oldest first. `None` matches any."""
        now = time.time()
        waiting = sa.select(calls.c.run).where(
            IS_PENDING, calls.c.deadline.is_(None) | (calls.c.deadline > now)
        )
        query = runs.select().where(runs.c.number.in_(waiting), *matching(agent=agent, user=user))
        with self._database.reading() as connection:
            found = read_runs(connection, query.order_by(runs.c.number))
        return [_paused_run(run, now) for run in found.values()]

    def forget(
        self,
        *,
        conversation: str | None = None,
        user: str | None = None,
        before: date | None = None,
        agent: str | None = None,
    ) -> int:
        """Delete the runs that match all that is given, finished or not, and return their number.

        Args:
            conversation: Where several users have one of this id, `user` must say whose is meant,
                and `user=""` then means the one without a user.
            user: The `context["user"]` that the runs belong to.
            before: Runs begun before this date or datetime, which is local time unless it says.
            agent: Narrows the others to one agent's runs.
        """
        with self._database.writing() as connection:
            chosen = to_forget(connection, conversation, user, before, agent)
            count = connection.execute(runs.delete().where(*chosen)).rowcount
        self._database.erase_deleted()
        return count

    def close(self) -> None:
        """Close the connections. Other workers may then take over runs that are still going."""
        self._ledger.holds.close()
        self._database.disconnect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Store({self._database.name!r})"


def matching(
    *, agent: str | None = None, user: str | None = None, conversation: str | None = None
) -> list[sa.ColumnElement[bool]]:
    """Conditions on runs. `None` matches any, and `user=""` matches runs without a user."""
    wanted = [
        (runs.c.agent, agent),
        (sa.func.coalesce(runs.c.user_id, ""), user),
        (runs.c.conversation, conversation),
    ]
    return [column == str(value) for column, value in wanted if value is not None]


def to_forget(
    connection: sa.Connection,
    conversation: str | None,
    user: str | None,
    before: date | None,
    agent: str | None,
) -> list[sa.ColumnElement[bool]]:
    """The conditions for `Store.forget`, refusing any that would take more than was meant."""
    if conversation is None and user is None and before is None:
        raise UsageError("Say what to forget: a conversation, a user, or all before a date.")
    if conversation is None and user == "":
        raise UsageError("The user to forget is empty.")
    chosen = matching(agent=agent, user=user, conversation=conversation)
    if conversation is not None and user is None:
        owners = sa.select(runs.c.user_id).where(*chosen).distinct().limit(2)
        if len(connection.execute(owners).all()) > 1:
            raise UsageError(
                f"Several users have a conversation {conversation!r}. Name the user as well."
            )
    if before is not None:
        if not isinstance(before, date):
            raise UsageError(f"`before` must be a date or a datetime, not {before!r}.")
        if not isinstance(before, datetime):
            before = datetime(before.year, before.month, before.day)
        try:
            chosen.append(runs.c.created < before.timestamp())
        except (ValueError, OverflowError, OSError):
            raise UsageError(f"The date {before.date()} is out of range.") from None
    return chosen


def has_expired(call: SavedCall, now: float) -> bool:
    """The stored outcome changes only when the run is next resumed."""
    return call.outcome == "pending" and call.deadline is not None and call.deadline <= now


def _paused_run(run: SavedRun, now: float) -> PausedRun:
    waiting = [c for c in run.calls.values() if c.outcome == "pending" and not has_expired(c, now)]
    deadlines = [call.deadline for call in waiting if call.deadline is not None]
    return PausedRun(
        id=run.id,
        agent=run.agent,
        user=run.user,
        conversation=run.conversation,
        created=datetime.fromtimestamp(run.created, UTC),
        question=str(run.messages[0].text) if run.messages else "",
        pending=[
            Call(id=call.id, name=call.name, arguments=call.arguments, outcome="pending")
            for call in waiting
        ],
        expires=datetime.fromtimestamp(min(*deadlines, _YEAR_3000), UTC) if deadlines else None,
    )
