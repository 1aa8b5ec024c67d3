"""The desk in a database."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import sqlalchemy as sa

from callgate._core.ledger import SavedRun
from callgate._store import claims
from callgate._store.database import Database
from callgate._store.desk import Allowance, Note, adopted, mentions
from callgate._store.rows import conversation_key
from callgate._store.sql_ledger import SqlLedger
from callgate._store.tables import IS_PENDING, calls, counters, messages, notes, runs

_NOTES_OF_RUNS = (
    sa.select(*(notes.c[field.name] for field in fields(Note)))
    .where(notes.c.run.in_(sa.bindparam("runs", expanding=True)))
    .order_by(notes.c.number)
)


class SqlDesk:
    def __init__(self, database: Database, ledger: SqlLedger) -> None:
        self.ledger = ledger
        self._database = database
        self._insert = database.insert
        first = self._insert(counters).values(expires=database.now + sa.bindparam("seconds"))
        lapsed = counters.c.expires <= database.now
        self._count = first.on_conflict_do_update(
            index_elements=[counters.c.key],
            set_={
                "total": first.excluded.total + sa.case((lapsed, 0), else_=counters.c.total),
                "expires": sa.case((lapsed, first.excluded.expires), else_=counters.c.expires),
            },
        ).returning(counters.c.total, counters.c.expires - database.now)

    def notes(self, run_ids: Sequence[str]) -> list[Note]:
        if not run_ids:
            return []
        with self._database.reading() as connection:
            found = connection.execute(_NOTES_OF_RUNS, {"runs": run_ids})
            return [Note(**row) for row in found.mappings()]

    def add_note(self, note: Note) -> None:
        its_run = sa.select(runs.c.number).where(runs.c.id == note.run)
        with self._database.writing() as connection:
            if connection.scalar(its_run.with_for_update(read=True, key_share=True)):
                connection.execute(self._insert(notes).on_conflict_do_nothing(), asdict(note))

    def use(self, allowances: Sequence[Allowance]) -> float:
        with self._database.writing() as connection:
            for key, most, seconds in allowances:
                one = {"key": key, "total": 1, "seconds": seconds}
                total, left = connection.execute(self._count, one).one()
                if total > most:
                    return max(float(left), 0.001)
        return 0

    def add(self, amounts: Mapping[str, float], seconds: float) -> None:
        with self._database.writing() as connection:
            for key, amount in sorted(amounts.items()):  # in one order, so none can deadlock
                connection.execute(self._count, {"key": key, "total": amount, "seconds": seconds})

    def totals(self, keys: Sequence[str]) -> list[float]:
        query = counters.select().where(
            counters.c.key.in_(keys), counters.c.expires > self._database.now
        )
        with self._database.reading() as connection:
            found = {row.key: row.total for row in connection.execute(query)}
        return [found.get(key, 0) for key in keys]

    def sweep(self) -> None:
        lapsed = sa.select(counters.c.key).where(counters.c.expires <= self._database.now)
        unused = counters.c.key.in_(lapsed.with_for_update(skip_locked=True))
        with self._database.writing() as connection:
            connection.execute(counters.delete().where(unused))

    def adopt(self, agent: str, guest: str, user: str) -> None:
        # A sub-agent's runs are under its own name, and follow their parent's.
        within = (runs.c.agent == agent) | runs.c.parent.is_not(None)
        theirs = sa.select(runs.c.number, runs.c.agent, runs.c.conversation, runs.c.context)
        with self._database.writing() as connection:
            found = connection.execute(
                theirs.where(within, runs.c.user_id == guest).with_for_update()
            ).all()
            claims.move(self._database, connection, guest, user)
            for run in found:
                connection.execute(
                    runs.update().where(runs.c.number == run.number),
                    {
                        "user_id": user,
                        "conversation_key": conversation_key(run.agent, user, run.conversation),
                        "context": adopted(run.context, user),
                    },
                )

    def waiting(self, agent: str, limit: int) -> list[SavedRun]:
        query = waiting_runs(time.time()).where(runs.c.agent == agent).limit(limit)
        return list(self.ledger.select(query).values())

    def search(
        self, agent: str, text: str, before: str | None, limit: int
    ) -> tuple[list[SavedRun], str | None]:
        query = runs.select().where(runs.c.agent == agent, runs.c.parent.is_(None))
        if before:
            last = sa.select(runs.c.number).where(runs.c.id == before).correlate(None)
            query = query.where(runs.c.number < last.scalar_subquery())
        if text:
            query = query.where(
                _holds(runs.c.user_id, text)
                | sa.exists().where(messages.c.run == runs.c.number, _holds(messages.c.body, text))
                | sa.exists().where(notes.c.run == runs.c.id, _holds(notes.c.text, text))
            )
        page = list(self.ledger.select(query.order_by(runs.c.number.desc()).limit(limit)).values())
        # A message's JSON also holds its keys and metadata, so the query finds too much.
        found = filter(mentions(text, self.notes([run.id for run in page])), page)
        return list(found), page[-1].id if len(page) == limit else None


def waiting_runs(now: float) -> sa.Select[Any]:
    """Those with a call that can still be decided, oldest first."""
    waiting = sa.select(calls.c.run).where(
        IS_PENDING, calls.c.deadline.is_(None) | (calls.c.deadline > now)
    )
    chosen = runs.c.number.in_(waiting), runs.c.parent.is_(None)
    return runs.select().where(*chosen).order_by(runs.c.number)


def _holds(column: sa.ColumnElement[Any], text: str) -> sa.ColumnElement[bool]:
    """Each letter is spelt in both cases, as a database may know the case of ASCII alone."""
    stored = json.dumps(text, ensure_ascii=False)[1:-1]
    pattern = "".join(
        f"[{each}{each.swapcase()}]" if each.isalpha() else re.escape(each) for each in stored
    )
    return sa.type_coerce(column, sa.Text).regexp_match(pattern)
