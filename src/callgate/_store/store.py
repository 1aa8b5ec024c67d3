"""The public `Store`."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, Self

import sqlalchemy as sa

from callgate._core.ledger import SavedRun
from callgate._core.records import Call, Forgotten, Run
from callgate._core.view import call_view
from callgate._errors import RunNotFoundError, StoreError, UsageError
from callgate._store import schema, stats
from callgate._store.conversations import Conversations, waiting_runs
from callgate._store.counters import Counters
from callgate._store.database import Database
from callgate._store.forgetting import Candidate, Kept, Selection
from callgate._store.leases import Leases
from callgate._store.members import Members
from callgate._store.overview import Overview, guests_who_gave
from callgate._store.record import as_of_now
from callgate._store.rows import conversation_key
from callgate._store.settings import Settings
from callgate._store.sql_ledger import SqlLedger
from callgate._store.tables import IS_OPEN, conversations, entries, runs
from callgate._store.turns import Turns

_YEAR_3000 = 32_503_680_000  # a much later expiry would overflow a datetime
_DELETED_AT_ONCE = 500
_OUTERMOST = runs.c.parent.is_(None)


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
        self._conversation_leases = Leases(self._database, conversations)

    @staticmethod
    def from_env() -> "Store | None":
        """The store that `CALLGATE_STORE` names, opened at its first use. `None` if it is unset."""
        return _Unopened(url) if (url := os.environ.get("CALLGATE_STORE")) else None

    def pending(self, *, agent: str | None = None, user: str | None = None) -> list[PausedRun]:
        """The runs with a call that can still be decided, oldest first. `None` matches any."""
        now = time.time()
        found = self._ledger.select(waiting_runs(now).where(*matching(agent=agent, user=user)))
        return [_paused_run(run, now) for run in found.values()]

    def runs(
        self,
        *,
        agent: str | None = None,
        user: str | None = None,
        conversation: str | None = None,
        parent: str | None = None,
        limit: int = 20,
        before: str | None = None,
    ) -> list[Run]:
        """A page of the runs that match all that is given, newest first.

        Args:
            parent: The sub-agents' runs of this run. Without it, none of those is listed.
            before: A run's id: the last of the page before.
        """
        chosen = matching(agent=agent, user=user, conversation=conversation)
        chosen.append(_OUTERMOST if parent is None else runs.c.parent == parent)
        if before is not None:
            chosen.append(runs.c.number < self._number(before))
        query = runs.select().where(*chosen).order_by(runs.c.number.desc()).limit(_page(limit))
        return [as_of_now(run) for run in self._ledger.select(query).values()]

    def stats(
        self, *, agent: str | None = None, limit: int = 20, before: str | None = None
    ) -> stats.Stats:
        """Totals by tool, model and decider, and a page of `limit` conversations.

        `before` is the `last_run` of the last conversation of the page before.
        """
        chosen, number = matching(agent=agent), None if before is None else self._number(before)
        with self._database.reading(slow=True) as connection:
            return stats.Stats(
                conversations=stats.by_conversation(connection, chosen, _page(limit), number),
                models=stats.by_model(connection, chosen),
                deciders=stats.by_decider(connection, chosen),
                tools=stats.by_tool(connection, chosen),
            )

    def forget(
        self,
        *,
        conversation: str | None = None,
        user: str | None = None,
        before: date | None = None,
        agent: str | None = None,
        keep: Kept = (),
    ) -> Forgotten:
        """Delete the runs that match all that is given, and return their number.

        Args:
            conversation: Where several users have one of this id, `user` must say whose is meant,
                and `user=""` then means the one without a user.
            user: The `context["user"]` that the runs belong to. An address matches in any case,
                and also takes the conversations of guests who gave it.
            before: Conversations last active before this date or datetime, which is local time
                unless it says. Those with open work stay.
            agent: Narrows the others to one agent's runs.
            keep: Pairs of a user and a conversation that `before` is to count as open work.
        """
        chosen, report = self._to_forget(conversation, user, before, agent, keep)
        for start in range(0, len(chosen), _DELETED_AT_ONCE):  # others write in between
            some = chosen[start : start + _DELETED_AT_ONCE]
            self._delete(some, Selection(conversation, user, before).moment)
            time.sleep(0.02 if len(chosen) > _DELETED_AT_ONCE else 0)
        try:
            report.notes = tuple(filter(None, [self._database.erase_deleted()]))
        except StoreError as error:
            raise StoreError(
                f"The runs are deleted, but copies remain in the store's files. {error} "
                "Forget them again to finish."
            ) from None
        return report

    def close(self) -> None:
        """Close the connections. Other workers may then take over runs that are still going."""
        self._ledger.leases.close()
        self._conversation_leases.close()
        self._database.disconnect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Store({self._database.name!r})"

    def _record(self, agent: str) -> tuple[Conversations, Turns, Counters, Settings]:
        database, ledger, counters = self._database, self._ledger, Counters(self._database)
        turns = Turns(database, ledger, self._conversation_leases, counters, agent)
        return Conversations(database, ledger, agent), turns, counters, Settings(database, agent)

    def _help_desk(self, agent: str) -> tuple[Members, Overview]:
        found = Conversations(self._database, self._ledger, agent)
        return Members(self._database, agent), Overview(self._database, found, agent)

    def _delete(self, chosen: list[int | str], moment: float) -> None:
        """Runs by their numbers, and conversations with all their runs by their ids."""
        c = conversations.c
        named = c.id.in_([each for each in chosen if isinstance(each, str)])
        # One that has had a message since it was chosen for its age stays.
        still_old = sa.select(c.id, c.key).where(named, c.active < min(moment, _YEAR_3000))
        numbers = [each for each in chosen if isinstance(each, int)]
        with self._database.writing(slow=True) as connection:
            found = connection.execute(still_old.order_by(c.id).with_for_update()).all()
            ids, keys = [row.id for row in found], [row.key for row in found]
            self._record("")[1].charge_open(connection, ids)
            connection.execute(runs.delete().where(runs.c.conversation_key.in_(keys), _OUTERMOST))
            connection.execute(conversations.delete().where(c.id.in_(ids)))
            unrecorded = ~sa.exists().where(c.key == runs.c.conversation_key)
            connection.execute(runs.delete().where(runs.c.number.in_(numbers), unrecorded))

    def _run(self, run_id: str, **which: str | None) -> Run:
        found = self._ledger.select(runs.select().where(runs.c.id == run_id, *matching(**which)))
        if not found:
            raise RunNotFoundError(f"There is no run {run_id!r}.")
        return as_of_now(*found.values())

    def _to_forget(
        self,
        conversation: str | None,
        user: str | None,
        before: date | None,
        agent: str | None,
        keep: Kept = (),
    ) -> tuple[list[int | str], Forgotten]:
        selection = Selection(conversation, user, before)
        # A sub-agent's run goes with its parent's, which a resume would otherwise make again.
        chosen = [_OUTERMOST, *matching(agent=agent, conversation=conversation)]
        c, records = conversations.c, _records_of(agent, conversation)
        with self._database.reading(slow=True) as connection:
            agents = connection.scalars(sa.select(c.agent).where(*records).distinct()).all()
            kept = {conversation_key(name, *whose) for whose in keep for name in agents}
            as_guest = list(guests_who_gave(connection, str(user), *records))
            if user:
                owners = connection.scalars(sa.select(c.user_id).where(*records).distinct())
                own = c.user_id.in_(list(filter(selection.has_user, owners)))
                records.append(own | c.key.in_(as_guest))
                everyone = connection.scalars(sa.select(runs.c.user_id).where(*chosen).distinct())
                own = runs.c.user_id.in_(list(filter(selection.has_user, everyone)))
                chosen.append(own | runs.c.conversation_key.in_(as_guest))
            found = [*_records(connection, records), *_candidates(connection, chosen)]
        return selection.choose(
            each._replace(
                user=user if each.conversation in as_guest else each.user,
                is_open=each.is_open or each.conversation in kept,
            )
            for each in found
        )

    def _guests(self, agent: str, user: str, conversation: str | None) -> list[dict[str, Any]]:
        """Whose conversations go with an address, each as the keywords of `forget`."""
        with self._database.reading(slow=True) as connection:
            found = guests_who_gave(connection, user, *_records_of(agent, conversation))
        return [{"user": each.user, "conversation": each.name} for each in found.values()]

    def _number(self, run_id: str) -> int:
        if not isinstance(run_id, str):
            raise UsageError(f"`before` is the id of a run, not a {type(run_id).__name__}.")
        with self._database.reading() as connection:
            number: int | None = connection.scalar(
                sa.select(runs.c.number).where(runs.c.id == run_id)
            )
        if number is None:
            raise RunNotFoundError(f"There is no run {run_id!r}.")
        return number


class _Unopened(Store):
    """So that importing an agent's script neither waits for a database nor fails on one."""

    def __init__(self, url: str) -> None:
        self._url = url

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "_ledger" in vars(self):
            raise AttributeError(name)
        opened = vars(self).setdefault("_opened", Store(self._url))  # the first thread's wins
        vars(self).update(vars(opened))
        return getattr(opened, name)


def _page(limit: int) -> int:
    if not isinstance(limit, int) or not 0 < limit <= 10**9:
        raise UsageError(f"limit must be a whole number above 0, not {limit!r}.")
    return limit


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


def _records_of(agent: str | None, conversation: str | None) -> list[sa.ColumnElement[bool]]:
    wanted = (conversations.c.agent, agent), (conversations.c.name, conversation)
    return [column == str(value) for column, value in wanted if value is not None]


def _records(
    connection: sa.Connection, chosen: list[sa.ColumnElement[bool]]
) -> Iterator[Candidate]:
    c = conversations.c
    unanswered = set(connection.scalars(sa.select(entries.c.conversation).where(IS_OPEN)))
    query = sa.select(c.id, c.user_id, c.key, c.active, c.state).where(*chosen)
    for id, user, key, active, state in connection.execute(query):
        is_open = state in ("waiting", "staff") or id in unanswered
        yield Candidate(id, user, key, active, is_open, is_run=False)


def _candidates(
    connection: sa.Connection, chosen: list[sa.ColumnElement[bool]]
) -> Iterator[Candidate]:
    waiting = set(connection.scalars(waiting_runs(time.time()).with_only_columns(runs.c.number)))
    group = sa.func.coalesce(runs.c.conversation_key, runs.c.id)
    active = runs.c.created + sa.func.coalesce(runs.c.age, runs.c.seconds)
    query = sa.select(runs.c.number, runs.c.user_id, group, active, runs.c.status).where(*chosen)
    for number, user, key, last, status in connection.execute(query.order_by(runs.c.number)):
        is_open = status == "running" or number in waiting
        yield Candidate(number, user, key, last, is_open)


def _paused_run(run: SavedRun, now: float) -> PausedRun:
    waiting = [c for call in run.calls.values() for c in call.to_decide if not c.has_expired(now)]
    deadlines = [call.deadline for call in waiting if call.deadline is not None]
    return PausedRun(
        id=run.id,
        agent=run.agent,
        user=run.user,
        conversation=run.conversation,
        created=datetime.fromtimestamp(run.created, UTC),
        question=str(run.messages[0].text) if run.messages else "",
        pending=[call_view(call) for call in waiting],
        expires=datetime.fromtimestamp(min(*deadlines, _YEAR_3000), UTC) if deadlines else None,
    )
