"""The ledger in a database."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import sqlalchemy as sa
from langchain_core.messages import BaseMessage, message_to_dict, messages_from_dict

from callgate._core.ledger import HoldLostError, RunExistsError, SavedCall, SavedRun
from callgate._errors import StoreError
from callgate._store import holds, rows, tables
from callgate._store.database import Database
from callgate._store.tables import IS_RUNNING, runs

_TURNS_PER_READ = 20

_INSERT_MESSAGE, _INSERT_CALL = tables.messages.insert(), tables.calls.insert()
_UPDATE_CALL = tables.calls.update().where(
    tables.calls.c.run == sa.bindparam("of_run"), tables.calls.c.id == sa.bindparam("of_id")
)


class SqlLedger:
    blocking = True

    def __init__(self, database: Database) -> None:
        self._database = database
        self.holds = holds.Holds(database)
        self._lease_end = database.now + holds.LEASE_SECONDS
        self._lapsed = (runs.c.held_until < database.now).label("lapsed")
        self._insert_queued = database.insert_if_new(runs, "id").returning(runs.c.number)
        self._insert_held = self._insert_queued.values(held_until=self._lease_end)
        self._update_run = (
            runs.update()
            .where(runs.c.id == sa.bindparam("of_id"), runs.c.hold == sa.bindparam("of_hold"))
            .values(held_until=self._lease_end)
            .returning(runs.c.number)
        )
        self._unsure: set[str] = set()
        """The holds whose last write failed, perhaps after its commit."""

    def create(self, run: SavedRun, *, hold: bool = True) -> None:
        insert = self._insert_held if hold else self._insert_queued
        with self._new_hold(run.id) as token, self._database.writing() as connection:
            number = connection.scalar(
                insert, {**rows.run_row(run), "hold": token if hold else None}
            )
            if number is None:
                raise RunExistsError(run.id)
            _append(connection, number, run.messages, list(run.calls.values()))
        if hold:
            run.hold = token
        else:
            self.holds.drop(token)

    def load(self, run_id: str) -> SavedRun | None:
        return next(iter(self.select(runs.select().where(runs.c.id == run_id)).values()), None)

    def select(self, query: sa.Select[Any]) -> dict[int, SavedRun]:
        """The runs that a query on their table selects, whole, by row number."""
        with self._database.reading() as connection:
            return self._read(connection, query)

    def acquire(self, run_id: str) -> SavedRun | None:
        this_run = runs.c.id == run_id
        with self._new_hold(run_id) as token, self._database.writing() as connection:
            holder = sa.select(runs.c.hold, self._lapsed).where(this_run).with_for_update()
            row = connection.execute(holder).first()
            if row is None or self._is_attended(row):
                self.holds.drop(token)
                return None
            takeovers = runs.c.takeovers + int(row.hold is not None)
            connection.execute(
                runs.update()
                .where(this_run)
                .values(hold=token, held_until=self._lease_end, takeovers=takeovers)
            )
            (run,) = self._read(connection, runs.select().where(this_run)).values()
        run.hold = token
        return run

    def save(
        self,
        run: SavedRun,
        *,
        reply: BaseMessage | None = None,
        calls: Sequence[SavedCall] = (),
        release: bool = False,
    ) -> None:
        token = run.hold
        if token is None:
            raise HoldLostError(run.id)
        row = {"of_id": run.id, "of_hold": token, "hold": None if release else token}
        again = token in self._unsure
        self._unsure.add(token)
        with self._database.writing() as connection:
            number = connection.scalar(self._update_run, row | rows.progress_row(run))
            if number is None:
                self.let_go(run)
                raise HoldLostError(run.id)
            if reply is None and calls:
                changes = [{"of_run": number, "of_id": c.id, **rows.call_row(c)} for c in calls]
                connection.execute(_UPDATE_CALL, changes)
            elif reply and not (again and _message_count(connection, number) == len(run.messages)):
                _append(connection, number, [reply], calls)
        self._unsure.discard(token)
        if release:
            self.let_go(run)
            run.hold = None

    def let_go(self, run: SavedRun) -> None:
        if run.hold:
            self._unsure.discard(run.hold)
            self.holds.drop(run.hold)

    def abandoned(self, agent: str, limit: int) -> list[str]:
        begun = sa.select(runs.c.id, runs.c.hold, self._lapsed).where(
            IS_RUNNING,
            runs.c.agent == agent,
            runs.c.held_until.is_not(None),
            runs.c.parent.is_(None),
            runs.c.unstored.is_(None),
        )
        with self._database.reading() as connection:
            found = connection.execute(begun.order_by(runs.c.number)).all()
        return list(islice((row.id for row in found if not self._is_attended(row)), limit))

    def turns(self, agent: str, user: str | None, conversation: str) -> Iterator[SavedRun]:
        newest = (
            runs.select()
            .where(runs.c.conversation_key == rows.conversation_key(agent, user, conversation))
            .order_by(runs.c.number.desc())
            .limit(_TURNS_PER_READ)
        )
        query = newest
        while True:
            page = self.select(query)  # no connection stays open while the caller has the iterator
            yield from page.values()
            if len(page) < _TURNS_PER_READ:
                return
            query = newest.where(runs.c.number < min(page))

    def _is_attended(self, row: Any) -> bool:
        return bool(row.hold) and not row.lapsed and not self.holds.is_abandoned(row.hold)

    def _read(self, connection: sa.Connection, query: sa.Select[Any]) -> dict[int, SavedRun]:
        found: dict[int, SavedRun] = {}

        def rows_of(table: sa.Table) -> Sequence[sa.RowMapping]:
            # Written into the statement, since a database limits the number of parameters.
            numbers = sa.bindparam("numbers", list(found), sa.BigInteger, literal_execute=True)
            own = table.select().where(table.c.run.in_(numbers))
            in_order = own.order_by(table.c.run, table.c.number)
            return connection.execute(in_order).mappings().all() if found else []

        try:
            for row in connection.execute(query.add_columns(self._lapsed)):
                run = found[row.number] = rows.saved_run(row._mapping)
                begun = run.status == "running" and row.held_until is not None
                run.abandoned = begun and not self._is_attended(row)
            for message in rows_of(tables.messages):
                found[message["run"]].messages += messages_from_dict([message["body"]])
            for call in rows_of(tables.calls):
                found[call["run"]].calls[call["id"]] = rows.saved_call(call)
        except (ValueError, TypeError, KeyError, ArithmeticError):
            raise StoreError("A run in the store is damaged, and cannot be read.") from None
        return found

    @contextmanager
    def _new_hold(self, run_id: str) -> Iterator[str]:
        token = self.holds.add(run_id)
        try:
            yield token
        except BaseException:
            self.holds.drop(token)
            raise


def _message_count(connection: sa.Connection, run: int) -> int | None:
    return connection.scalar(sa.select(sa.func.count()).where(tables.messages.c.run == run))


def _append(
    connection: sa.Connection, run: int, messages: Sequence[BaseMessage], calls: Sequence[SavedCall]
) -> None:
    bodies = [{"run": run, "body": message_to_dict(message)} for message in messages]
    connection.execute(_INSERT_MESSAGE, bodies)
    if calls:
        connection.execute(_INSERT_CALL, [{"run": run, **rows.call_row(call)} for call in calls])
