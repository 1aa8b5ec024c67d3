"""The ledger in a database."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from langchain_core.messages import BaseMessage, message_to_dict, messages_from_dict

from callgate._core.errors import StoreError
from callgate._core.ledger import HoldLostError, SavedCall, SavedRun
from callgate._core.records import Usage
from callgate._store import holds, tables
from callgate._store.contexts import split_context
from callgate._store.database import Database
from callgate._store.tables import runs

_CALL_FIELDS = [field.name for field in fields(SavedCall)]
_TURNS_PER_READ = 20

_UPDATE_CALL = tables.calls.update().where(
    tables.calls.c.run == sa.bindparam("of_run"), tables.calls.c.id == sa.bindparam("of_id")
)


class SqlLedger:
    blocking = True

    def __init__(self, database: Database) -> None:
        self._database = database
        self.holds = holds.Holds(database)
        self._lease_end = database.now + holds.LEASE_SECONDS
        self._insert_run = runs.insert().values(held_until=self._lease_end).returning(runs.c.number)
        self._update_run = (
            runs.update()
            .where(runs.c.id == sa.bindparam("of_id"), runs.c.hold == sa.bindparam("of_hold"))
            .values(
                held_until=self._lease_end, call_count=runs.c.call_count + sa.bindparam("added")
            )
            .returning(runs.c.number)
        )

    def create(self, run: SavedRun) -> None:
        row = {
            "id": run.id,
            "agent": run.agent,
            "user_id": run.user,
            "conversation": run.conversation,
            "conversation_key": _conversation_key(run.agent, run.user, run.conversation),
            "created": run.created,
            "offered": run.offered,
            "tool_choice": run.tool_choice,
            "call_count": len(run.calls),
            **_progress(run),
        }
        with self._new_hold(run.id) as token, self._database.writing() as connection:
            number = connection.execute(self._insert_run, {**row, "hold": token}).scalar_one()
            _append(connection, number, run.messages, list(run.calls.values()))
        run.hold = token

    def load(self, run_id: str) -> SavedRun | None:
        with self._database.reading() as connection:
            found = read_runs(connection, runs.select().where(runs.c.id == run_id))
        return next(iter(found.values()), None)

    def acquire(self, run_id: str) -> SavedRun | None:
        this_run = runs.c.id == run_id
        lapsed = runs.c.held_until < self._database.now
        with self._new_hold(run_id) as token, self._database.writing() as connection:
            row = connection.execute(
                sa.select(runs.c.hold, lapsed.label("lapsed")).where(this_run).with_for_update()
            ).first()
            if row is None or not (not row.hold or row.lapsed or self.holds.is_abandoned(row.hold)):
                self.holds.drop(token)
                return None
            connection.execute(
                runs.update().where(this_run).values(hold=token, held_until=self._lease_end)
            )
            (run,) = read_runs(connection, runs.select().where(this_run)).values()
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
        try:
            row = {
                "of_id": run.id,
                "of_hold": token,
                "hold": None if release else token,
                "added": 0 if reply is None else len(calls),
                **_progress(run),
            }
            with self._database.writing() as connection:
                number = connection.scalar(self._update_run, row)
                if number is None:
                    self.holds.drop(token)
                    raise HoldLostError(run.id)
                if reply is not None:
                    _append(connection, number, [reply], calls)
                elif calls:
                    rows = [{"of_run": number, "of_id": c.id, **_call_row(c)} for c in calls]
                    connection.execute(_UPDATE_CALL, rows)
        finally:
            if release:
                self.holds.drop(token)
                run.hold = None

    def turns(self, agent: str, user: str | None, conversation: str) -> Iterator[SavedRun]:
        newest = (
            runs.select()
            .where(runs.c.conversation_key == _conversation_key(agent, user, conversation))
            .order_by(runs.c.number.desc())
            .limit(_TURNS_PER_READ)
        )
        query = newest
        while True:
            # No connection stays open while the caller has the iterator.
            with self._database.reading() as connection:
                page = read_runs(connection, query)
            yield from page.values()
            if len(page) < _TURNS_PER_READ:
                return
            query = newest.where(runs.c.number < min(page))

    @contextmanager
    def _new_hold(self, run_id: str) -> Iterator[str]:
        token = self.holds.add(run_id)
        try:
            yield token
        except BaseException:
            self.holds.drop(token)
            raise


def read_runs(connection: sa.Connection, query: sa.Select[Any]) -> dict[int, SavedRun]:
    """The runs that a query selects, with their messages and calls, by row number."""
    try:
        return _read_runs(connection, query)
    except (ValueError, TypeError, KeyError, ArithmeticError):
        raise StoreError("A run in the store is damaged, and cannot be read.") from None


def _read_runs(connection: sa.Connection, query: sa.Select[Any]) -> dict[int, SavedRun]:
    found = {row.number: _saved_run(row) for row in connection.execute(query)}
    if not found:
        return found
    # Written into the statement, since a database limits the number of parameters.
    numbers = sa.bindparam("numbers", list(found), sa.BigInteger, literal_execute=True)

    def rows_of(table: sa.Table) -> sa.CursorResult[Any]:
        return connection.execute(
            table.select().where(table.c.run.in_(numbers)).order_by(table.c.run, table.c.number)
        )

    for row in rows_of(tables.messages):
        found[row.run].messages += messages_from_dict([row.body])
    for row in rows_of(tables.calls):
        call = SavedCall(**{name: getattr(row, name) for name in _CALL_FIELDS})
        found[row.run].calls[call.id] = call
    return found


def _saved_run(row: sa.Row[Any]) -> SavedRun:
    return SavedRun(
        id=row.id,
        agent=row.agent,
        user=row.user_id,
        conversation=row.conversation,
        context=row.context,
        unstored=row.unstored or [],
        offered=row.offered,
        tool_choice=row.tool_choice,
        created=row.created,
        status=row.status,
        reason=row.reason,
        seconds=row.seconds,
        usage=Usage(
            requests=row.requests,
            input_tokens=row.input_tokens,
            output_tokens=row.output_tokens,
            total_tokens=row.total_tokens,
            cost=None if row.cost is None else Decimal(row.cost),
        ),
    )


def _progress(run: SavedRun) -> dict[str, Any]:
    usage = run.usage
    context, unstored = split_context(run)
    return {
        "status": run.status,
        "reason": run.reason,
        "seconds": run.seconds,
        "context": context,
        "unstored": unstored or None,
        "requests": usage.requests,
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
        "cost": None if usage.cost is None else str(usage.cost),
    }


def _call_row(call: SavedCall) -> dict[str, Any]:
    return {name: getattr(call, name) for name in _CALL_FIELDS}


def _append(
    connection: sa.Connection,
    run: int,
    messages: Sequence[BaseMessage],
    calls: Sequence[SavedCall],
) -> None:
    if messages:
        rows = [{"run": run, "body": message_to_dict(message)} for message in messages]
        connection.execute(tables.messages.insert(), rows)
    if calls:
        connection.execute(tables.calls.insert(), [{"run": run, **_call_row(c)} for c in calls])


def _conversation_key(agent: str, user: str | None, conversation: str | None) -> str | None:
    if conversation is None:
        return None
    return hashlib.sha256(json.dumps([agent, user, conversation]).encode()).hexdigest()[:32]
