"""The ledger in a database."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import sqlalchemy as sa
from langchain_core.messages import BaseMessage, message_to_dict, messages_from_dict

from callgate._core.ledger import LeaseLostError, RunExistsError, SavedCall, SavedRun
from callgate._errors import StoreError
from callgate._store import claims, entries, leases, rows, tables
from callgate._store.database import Database
from callgate._store.late import LateResults
from callgate._store.tables import IS_RUNNING, runs, states

_TURNS_PER_READ = 20

_INSERT_MESSAGE, _INSERT_CALL = tables.messages.insert(), tables.calls.insert()
_UPDATE_CALL = tables.calls.update().where(
    tables.calls.c.run == sa.bindparam("of_run"),
    tables.calls.c.id == sa.bindparam("of_id"),
    # A result that came late is not replaced by the doubt of a worker who has not seen it.
    sa.text("(:is_known OR outcome NOT IN ('ok', 'error'))"),
)


class SqlLedger:
    blocking = True

    def __init__(self, database: Database) -> None:
        self._database = database
        self.leases = leases.Leases(database)
        self._opener = entries.Opener(database)
        self._late = LateResults(database)
        self.save_late = self._late.save
        self._lease_end = database.now + leases.LEASE_SECONDS
        self.lapsed = (runs.c.held_until < database.now).label("lapsed")
        if_new = database.insert(runs).on_conflict_do_nothing(index_elements=["id"])
        self._insert_queued = if_new.returning(runs.c.number)
        self._insert_leased = self._insert_queued.values(held_until=self._lease_end)
        self._update_run = (
            runs.update()
            .where(runs.c.id == sa.bindparam("of_id"), runs.c.hold == sa.bindparam("of_hold"))
            .values(held_until=self._lease_end)
            .returning(runs.c.number)
        )
        self._unsure: set[str] = set()
        """The leases whose last write failed, perhaps after its commit."""

    def create(self, run: SavedRun, *, leased: bool = True) -> None:
        insert = self._insert_leased if leased else self._insert_queued
        with self._new_lease(run.id) as token, self._database.writing() as connection:
            self._opener.record_start(connection, run)
            number = connection.scalar(
                insert, {**rows.run_row(run), "hold": token if leased else None}
            )
            if number is None:
                raise RunExistsError(run.id)
            _append(connection, number, run.messages, list(run.calls.values()))
        if leased:
            run.lease = token
        else:
            self.leases.drop(token)

    def load(self, run_id: str) -> SavedRun | None:
        return next(iter(self.select(runs.select().where(runs.c.id == run_id)).values()), None)

    def select(self, query: sa.Select[Any]) -> dict[int, SavedRun]:
        """The runs that a query on their table selects, whole, by row number."""
        with self._database.reading() as connection:
            return self.read(connection, query)

    def acquire(self, run_id: str) -> SavedRun | None:
        self._late.flush()
        this_run = runs.c.id == run_id
        with self._new_lease(run_id) as token, self._database.writing() as connection:
            holder = sa.select(runs.c.hold, self.lapsed).where(this_run).with_for_update()
            row = connection.execute(holder).mappings().first()
            if row is None or self.is_attended(row):
                self.leases.drop(token)
                return None
            takeovers = runs.c.takeovers + int(row["hold"] is not None)
            connection.execute(
                runs.update()
                .where(this_run)
                .values(hold=token, held_until=self._lease_end, takeovers=takeovers)
            )
            (run,) = self.read(connection, runs.select().where(this_run)).values()
        run.lease = token
        return run

    def save(
        self,
        run: SavedRun,
        *,
        reply: BaseMessage | None = None,
        calls: Sequence[SavedCall] = (),
        state: bytes | None = None,
        release: bool = False,
    ) -> None:
        token = run.lease
        if token is None:
            raise LeaseLostError(run.id)
        row = {"of_id": run.id, "of_hold": token, "hold": None if release else token}
        again = token in self._unsure
        self._unsure.add(token)
        with self._database.writing() as connection:
            if release:
                entries.record_progress(connection, run)
            number = connection.scalar(self._update_run, row | rows.progress_row(run))
            if number is None:
                self.let_go(run)
                raise LeaseLostError(run.id)
            for call in calls:
                if call.once_key and call.result is None:
                    claims.claim(self._database, connection, number, call)
            if reply is None and calls:
                connection.execute(_UPDATE_CALL, [_change(number, call) for call in calls])
            elif reply and not (again and _message_count(connection, number) == len(run.messages)):
                _append(connection, number, [reply], calls)
            if state is not None:
                self._keep_state(connection, number, run, state)
        self._unsure.discard(token)
        if release:
            self.let_go(run)
            run.lease = None

    def claimant(self, once_key: str) -> SavedCall | None:
        with self._database.reading() as connection:
            return claims.claimant(connection, once_key)

    def state(self, run_id: str) -> bytes | None:
        with self._database.reading() as connection:
            query = sa.select(states.c.body).join(runs).where(runs.c.id == run_id)
            body: bytes | None = connection.scalar(query)
            return body

    def _keep_state(
        self, connection: sa.Connection, number: int, run: SavedRun, body: bytes
    ) -> None:
        key = rows.conversation_key(run.agent, run.user, run.conversation)
        replaced = states.c.run == number
        if key and run.status == "done":  # the next turn goes on from this one
            replaced = (states.c.conversation_key == key) & (states.c.run <= number) | replaced
        connection.execute(states.delete().where(replaced))
        if key or not run.has_ended:
            connection.execute(
                states.insert(), {"run": number, "conversation_key": key, "body": body}
            )

    def let_go(self, run: SavedRun) -> None:
        if run.lease:
            self._unsure.discard(run.lease)
            self.leases.drop(run.lease)

    def abandoned(self, agent: str, limit: int) -> list[str]:
        begun = sa.select(runs.c.id, runs.c.hold, self.lapsed).where(
            IS_RUNNING,
            runs.c.agent == agent,
            runs.c.held_until.is_not(None),
            runs.c.parent.is_(None),
            runs.c.unstored.is_(None),
            runs.c.unstored_config.is_(None),
        )
        with self._database.reading() as connection:
            found = connection.execute(begun.order_by(runs.c.number)).mappings().all()
        return list(islice((row["id"] for row in found if not self.is_attended(row)), limit))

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

    def is_attended(self, row: Any) -> bool:
        return bool(row["hold"]) and not row["lapsed"] and not self.leases.is_abandoned(row["hold"])

    def read(self, connection: sa.Connection, query: sa.Select[Any]) -> dict[int, SavedRun]:
        found: dict[int, SavedRun] = {}

        def rows_of(table: sa.Table) -> Sequence[sa.RowMapping]:
            # Written into the statement, since a database limits the number of parameters.
            numbers = sa.bindparam("numbers", list(found), sa.BigInteger, literal_execute=True)
            own = table.select().where(table.c.run.in_(numbers))
            in_order = own.order_by(table.c.run, table.c.number)
            return connection.execute(in_order).mappings().all() if found else []

        try:
            for row in connection.execute(query.add_columns(self.lapsed)).mappings():
                run = found[row["number"]] = rows.saved_run(row)
                begun = run.status == "running" and row["held_until"] is not None
                run.abandoned = begun and not self.is_attended(row)
            for message in rows_of(tables.messages):
                found[message["run"]].messages += messages_from_dict([message["body"]])
            for call in rows_of(tables.calls):
                found[call["run"]].calls[call["id"]] = rows.saved_call(call)
        except (ValueError, TypeError, KeyError, ArithmeticError):
            raise StoreError("A run in the store is damaged, and cannot be read.") from None
        return found

    @contextmanager
    def _new_lease(self, run_id: str) -> Iterator[str]:
        token = self.leases.add(run_id)
        try:
            yield token
        except BaseException:
            self.leases.drop(token)
            raise


def _change(run: int, call: SavedCall) -> dict[str, Any]:
    is_known = call.outcome not in ("unknown", "running")
    return {"of_run": run, "of_id": call.id, "is_known": is_known, **rows.call_row(call)}


def _message_count(connection: sa.Connection, run: int) -> int | None:
    return connection.scalar(sa.select(sa.func.count()).where(tables.messages.c.run == run))


def _append(
    connection: sa.Connection, run: int, messages: Sequence[BaseMessage], calls: Sequence[SavedCall]
) -> None:
    bodies = [{"run": run, "body": message_to_dict(message)} for message in messages]
    connection.execute(_INSERT_MESSAGE, bodies)
    if calls:
        connection.execute(_INSERT_CALL, [{"run": run, **rows.call_row(call)} for call in calls])
