"""One agent's conversations: reading them, and the changes that need no model."""

import secrets
import time
from typing import Any, Literal, TypeAlias

import sqlalchemy as sa

from callgate._core.records import Run
from callgate._store import adoption, answers
from callgate._store.database import Database
from callgate._store.entries import CONVERSATION, ENTRY, Opener, append, as_entries, change
from callgate._store.record import Conversation, History, Kind, State, as_of_now
from callgate._store.rows import conversation_key, saved_call
from callgate._store.sql_ledger import SqlLedger
from callgate._store.tables import IS_PENDING, IS_UNREAD, calls, conversations, entries, runs
from callgate._store.unseen import UnseenReplies, mark_unseen

_SEARCHED_FIRST = 500
_MOST_PENDING = 5000
ENTRIES_READ = 300
"""The most that one read gives."""

View: TypeAlias = Literal["all", "waiting", "mine", "unread", "closed"]
Page: TypeAlias = tuple[list[Conversation], str | None]
"""Some conversations, and the cursor of the page after them if there may be one."""

_c = conversations.c
_BY_ID = sa.select(*CONVERSATION).where(_c.id == sa.bindparam("of"))
_BY_KEY = sa.select(*CONVERSATION).where(_c.key == sa.bindparam("of"))
_EVENTS: dict[State, Kind] = {"staff": "taken", "assistant": "returned", "closed": "closed"}


class Conversations:
    """Each method is atomic. A conversation is named by its owner and name, or by its id."""

    def __init__(self, database: Database, ledger: SqlLedger, agent: str) -> None:
        self._database, self._ledger, self._agent = database, ledger, agent
        self._opener = Opener(database)
        self.unseen = UnseenReplies(database, agent)
        self._with_runs = sa.select(*ENTRY, *answers.columns(ledger)).select_from(
            entries.outerjoin(runs, runs.c.id == entries.c.run)
        )
        self._newest = (
            self._with_runs.where(
                entries.c.conversation == sa.bindparam("of"),
                entries.c.changed > sa.bindparam("after"),
                entries.c.position < sa.bindparam("before"),
            )
            .order_by(entries.c.position.desc())
            .limit(ENTRIES_READ)
        )
        of_run = entries.c.run == sa.bindparam("of")
        self._entries_of_run = self._with_runs.where(of_run).order_by(entries.c.position)
        whose = sa.select(entries.c.conversation).where(of_run).limit(1).scalar_subquery()
        self._conversation_of_run = sa.select(*CONVERSATION).where(
            _c.id == whose, _c.agent == agent
        )
        self._lone_run = sa.select(*answers.columns(ledger)).where(
            runs.c.id == sa.bindparam("of"), runs.c.agent == agent, runs.c.parent.is_(None)
        )

    def read(
        self, user: str | None, name: str, after: int = 0, before: int | None = None
    ) -> History:
        """The newest entries that have changed since position `after`, and stand `before` one."""
        return self._read(_BY_KEY, conversation_key(self._agent, user, name), after, before)

    def read_by_id(self, id: str, after: int = 0, before: int | None = None) -> History:
        return self._read(_BY_ID.where(_c.agent == self._agent), id, after, before)

    def get(self, id: str) -> Conversation | None:
        with self._database.reading() as connection:
            row = connection.execute(_BY_ID.where(_c.agent == self._agent), {"of": id}).first()
        return Conversation(*row) if row else None

    def find(self, user: str | None, name: str) -> Conversation | None:
        """For staff: also under the guest's id that it had before a sign-in."""
        key = conversation_key(self._agent, user, name)
        query = sa.select(*CONVERSATION).where((_c.key == key) | (_c.former_key == key))
        with self._database.reading() as connection:
            row = connection.execute(query.order_by(_c.created)).first()
        return Conversation(*row) if row else None

    def of_run(self, run_id: str) -> History:
        """A run with its message and decisions. One outside any conversation has none."""
        this = {"of": run_id}
        with self._database.reading() as connection:
            if row := connection.execute(self._conversation_of_run, this).first():
                return self._history(
                    connection, row, connection.execute(self._entries_of_run, this).all()
                )
            found = connection.execute(self._lone_run, this).all()
            return History(None, [], answers.read(connection, self._ledger, found))

    def run(self, run_id: str) -> Run | None:
        found = self._ledger.load(run_id)
        return as_of_now(found) if found and found.agent == self._agent else None

    def waiting_runs(self, limit: int) -> list[Run]:
        query = waiting_runs(time.time()).where(runs.c.agent == self._agent).limit(limit)
        return list(map(as_of_now, self._ledger.select(query).values()))

    def of_user(self, user: str | None, cursor: str | None, limit: int) -> Page:
        return self._page([_c.user_id == user], cursor, limit)

    def queue(self, view: View, staff: str, cursor: str | None, limit: int) -> Page:
        """Those that wait come longest first, and the others by their last activity."""
        chosen: dict[View, list[Any]] = {
            "all": [],
            "waiting": [self.is_waiting()] if view == "waiting" else [],
            "mine": [_c.assignee == staff, _c.state != "closed"],
            "unread": [IS_UNREAD],
            "closed": [_c.state == "closed"],
        }
        by_state = view in ("waiting", "closed")
        order = _c.since if by_state else _c.active
        return self._page(chosen[view], cursor, limit, order, oldest_first=view == "waiting")

    def runs_for_staff(self) -> dict[str, float]:
        """By conversation's key, when the run began that waits for staff to decide a call."""
        query = waiting_runs(time.time()).where(runs.c.agent == self._agent)
        details = query.join(calls).where(IS_PENDING)
        found: dict[str, float] = {}
        with self._database.reading() as connection:
            wanted = details.with_only_columns(runs.c.conversation_key, runs.c.created, *calls.c)
            for row in connection.execute(wanted.limit(_MOST_PENDING)).mappings():
                pending = saved_call(row).to_decide
                if row["conversation_key"] and any(call.approver != "user" for call in pending):
                    found[row["conversation_key"]] = row["created"]
        return found

    def is_waiting(self) -> sa.ColumnElement[bool]:
        """For a person, or for staff to decide a call."""
        return (_c.state == "waiting") | _c.key.in_(list(self.runs_for_staff()))

    def search(self, text: str, cursor: str | None, limit: int) -> Page:
        """Those whose owner or messages hold the text, in any letter case."""
        if not text:
            return self._page([], cursor, limit)
        stored = entries.c.search.type.process_bind_param(text.lower(), None)  # type: ignore[attr-defined]

        def holds(column: sa.Column[str]) -> sa.ColumnElement[bool]:
            return sa.type_coerce(column, sa.Text).contains(stored, autoescape=True)

        # A common word fills a page from the next few conversations, and a rare one needs them all.
        near = self._listing([], cursor, _c.active).with_only_columns(_c.id).limit(_SEARCHED_FIRST)
        its_own = entries.c.conversation == _c.id
        said = sa.select(entries.c.position).where(its_own, holds(entries.c.search)).limit(1)
        matches = holds(_c.search) | said.scalar_subquery().is_not(None)
        page = self._page([_c.id.in_(near.correlate(None)), matches], cursor, limit)
        if page[1]:
            return page
        found = sa.union_all(
            sa.select(entries.c.conversation).where(holds(entries.c.search)),
            sa.select(_c.id).where(holds(_c.search)).correlate(None),
        )
        return self._page([_c.id.in_(found)], cursor, limit)

    def latest_runs(self, found: list[Conversation]) -> dict[str, dict[str, Any]]:
        """By conversation, the `id`, `status` and `reason` of its newest run."""
        newest = sa.select(sa.func.max(runs.c.number)).where(runs.c.conversation_key == _c.key)
        run = runs.alias()
        query = (
            sa.select(_c.id, run.c.id, run.c.status, run.c.reason)
            .join_from(conversations, run, run.c.number == newest.scalar_subquery())
            .where(_c.id.in_([each.id for each in found]))
        )
        with self._database.reading() as connection:
            rows = connection.execute(query).all()
        names = "id", "status", "reason"
        return {key: dict(zip(names, values, strict=True)) for key, *values in rows}

    def ask_for_person(
        self, user: str | None, name: str, entry_id: str | None, text: str, contact: str | None
    ) -> Conversation:
        """With no id, the same words are a repeat only while the first request is unanswered."""
        with self._database.writing() as connection:
            found = self._opener.open(connection, (self._agent, user, name), text)
            if entry_id is None:
                e = entries.c
                latest = sa.select(e.id, e.kind, e.text).where(e.conversation == found.id)
                last = connection.execute(latest.order_by(e.position.desc()).limit(1)).first()
                is_same = last and last[1:] == ("person", text) and contact in (None, found.contact)
                entry_id = last.id if last and is_same else secrets.token_hex(12)
            if self._has(connection, found, entry_id):
                return found
            append(connection, found, id=entry_id, kind="person", text=text)
            values: dict[str, Any] = {"staff_unread": found.position}
            if not found.is_with_staff:
                values |= {"state": "waiting", "since": time.time()}
            values["contact"] = contact or found.contact
            return change(connection, found.id, **values) or found

    def write(self, id: str, kind: Kind, entry_id: str, author: str, text: str) -> bool:
        """Add staff's reply or internal note, once. A reply needs them to have the conversation."""
        with self._database.writing() as connection:
            found = change(connection, id, active=time.time())
            if found and self._has(connection, found, entry_id):
                return True
            if found is None or (kind == "staff" and found.state != "staff"):
                return False
            append(connection, found, id=entry_id, kind=kind, author=author, text=text)
            if kind == "staff":
                mark_unseen(connection, id, found.position, found.active)
        return True

    def set_state(self, id: str, state: State, by: str) -> None:
        """Staff take a conversation over, hand it back or close it."""
        with self._database.writing() as connection:
            if (found := change(connection, id)) and found.state != state:
                append(connection, found, id=secrets.token_hex(8), kind=_EVENTS[state], author=by)
                now, assignee = time.time(), by if state == "staff" else None
                read = {} if state == "staff" else {"staff_unread": None}
                change(
                    connection, id, state=state, since=now, active=now, assignee=assignee, **read
                )

    def update(self, id: str, **values: Any) -> None:
        """Set the `assignee`, the `contact` or the `rating`."""
        with self._database.writing() as connection:
            change(connection, id, **values)

    def explain(self, id: str, position: int, cause: str) -> None:
        """Keep the error that an entry's turn ended in."""
        this = entries.c.conversation == id, entries.c.position == position
        with self._database.writing() as connection:
            connection.execute(entries.update().where(*this).values(cause=cause))

    def mark_read(self, id: str, side: Literal["customer", "staff"], position: int) -> None:
        """A message that came after this position stays unread."""
        mark = _c[f"{side}_unread"]
        seen = conversations.update().where(_c.id == id, mark <= position)
        with self._database.writing() as connection:
            no_mail = {_c.unseen_since: None} if side == "customer" else {}
            connection.execute(seen.values({mark: None} | no_mail))

    def adopt(self, guest: str, user: str) -> None:
        with self._database.writing() as connection:
            adoption.adopt(self._database, connection, self._agent, guest, user)

    def _read(self, query: Any, of: str | None, after: int, before: int | None) -> History:
        with self._database.reading() as connection:
            row = connection.execute(query, {"of": of}).first()
            if row is None or row.position == after:
                return History(Conversation(*row) if row else None, [], {})
            # A position beyond the end is one in a conversation that has been forgotten since.
            after = after if after < row.position else 0
            which = {"of": row.id, "after": after, "before": before or row.position + 1}
            return self._history(
                connection, row, connection.execute(self._newest, which).all()[::-1]
            )

    def _history(self, connection: sa.Connection, row: Any, found: Any) -> History:
        width = len(ENTRY)
        runs_found = answers.read(connection, self._ledger, [each[width:] for each in found])
        return History(Conversation(*row), as_entries([each[:width] for each in found]), runs_found)

    def _has(self, connection: sa.Connection, conversation: Conversation, entry_id: str) -> bool:
        this = entries.c.conversation == conversation.id, entries.c.id == entry_id
        return connection.scalar(sa.select(entries.c.position).where(*this)) is not None

    def _page(
        self,
        chosen: list[Any],
        cursor: str | None,
        limit: int,
        order: sa.Column[float] = _c.active,
        *,
        oldest_first: bool = False,
    ) -> Page:
        query = self._listing(chosen, cursor, order, oldest_first).limit(limit + 1)
        with self._database.reading() as connection:
            found = [Conversation(*row) for row in connection.execute(query)]
        if len(found) <= limit:
            return found, None
        return found[:limit], f"{getattr(found[limit - 1], order.name)!r}_{found[limit - 1].id}"

    def _listing(
        self,
        chosen: list[Any],
        cursor: str | None,
        order: sa.Column[float],
        oldest_first: bool = False,
    ) -> sa.Select[*tuple[Any, ...]]:
        query = sa.select(*CONVERSATION).where(_c.agent == self._agent, *chosen)
        if cursor:
            moment, last = cursor.split("_")
            place, end = sa.tuple_(order, _c.id), (float(moment), last)
            query = query.where(place > end if oldest_first else place < end)
        return query.order_by(*(c if oldest_first else c.desc() for c in (order, _c.id)))


def waiting_runs(now: float) -> sa.Select[Any]:
    """Those with a call that can still be decided, oldest first."""
    waiting = sa.select(calls.c.run).where(
        IS_PENDING, calls.c.deadline.is_(None) | (calls.c.deadline > now)
    )
    chosen = runs.c.number.in_(waiting), runs.c.parent.is_(None)
    return runs.select().where(*chosen).order_by(runs.c.number)
