"""Counts that expire, shared by all workers: rate limits, and what each payer has spent today."""

import time
from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from callgate._store.database import Database
from callgate._store.record import Allowance
from callgate._store.tables import counters

_DAY = 86400


class Counters:
    def __init__(self, database: Database) -> None:
        self._database = database
        first = database.insert(counters).values(expires=database.now + sa.bindparam("seconds"))
        lapsed = counters.c.expires <= database.now
        self._add = first.on_conflict_do_update(
            index_elements=[counters.c.key],
            set_={
                "total": first.excluded.total + sa.case((lapsed, 0), else_=counters.c.total),
                "expires": sa.case((lapsed, first.excluded.expires), else_=counters.c.expires),
            },
        )
        self._count = self._add.returning(counters.c.total, counters.c.expires - database.now)
        self._totals = sa.select(counters.c.key, counters.c.total).where(
            counters.c.key.in_(sa.bindparam("keys", expanding=True)), ~lapsed
        )

    def use(
        self, allowances: Sequence[Allowance], payers: Sequence[str] = ()
    ) -> tuple[float, list[tuple[float, float]]]:
        """Count a use of each in turn, and stop at one that is spent.

        Returns the seconds to wait for that one, or else 0 and what the `payers` have spent.
        """
        with self._database.writing() as connection:
            for key, most, seconds in allowances:
                one = {"key": key, "total": 1, "seconds": seconds}
                total, left = connection.execute(self._count, one).one()
                if total > most:
                    return max(float(left), 0.001), []
            return 0, self._spent(connection, payers)

    def give_back(self, keys: Sequence[str]) -> None:
        """Undo a use that came to nothing."""
        for key in keys:  # one lock at a time, so this cannot deadlock with `use`
            used = counters.update().where(counters.c.key == key, counters.c.total > 0)
            with self._database.writing() as connection:
                connection.execute(used.values(total=counters.c.total - 1))

    def total(self, key: str) -> float:
        with self._database.reading() as connection:
            row = connection.execute(self._totals, {"keys": [key]}).first()
        return float(row.total) if row else 0

    def spent(self, payers: Sequence[str]) -> list[tuple[float, float]]:
        """Each one's dollars and tokens in this UTC day."""
        with self._database.reading() as connection:
            return self._spent(connection, payers)

    def charge(
        self, connection: sa.Connection, payers: Sequence[str], cost: float, tokens: int
    ) -> None:
        amounts = (zip(_keys_today(payer), (cost, tokens), strict=True) for payer in payers)
        self.add(connection, {key: n for pair in amounts for key, n in pair if n}, _DAY)

    def charge_now(self, payers: Sequence[str], cost: float, tokens: int) -> None:
        with self._database.writing() as connection:
            self.charge(connection, payers, cost, tokens)

    def add(self, connection: sa.Connection, amounts: Mapping[str, float], seconds: float) -> None:
        # In one order, so that none can deadlock.
        rows = [{"key": key, "total": amounts[key], "seconds": seconds} for key in sorted(amounts)]
        if rows:
            connection.execute(self._add, rows)

    def sweep(self) -> None:
        """Delete what has expired."""
        lapsed = sa.select(counters.c.key).where(counters.c.expires <= self._database.now)
        unused = counters.c.key.in_(lapsed.with_for_update(skip_locked=True))
        with self._database.writing() as connection:
            connection.execute(counters.delete().where(unused))

    def _spent(self, connection: sa.Connection, payers: Sequence[str]) -> list[tuple[float, float]]:
        if not (pairs := list(map(_keys_today, payers))):
            return []
        rows = connection.execute(self._totals, {"keys": [key for two in pairs for key in two]})
        found = {row.key: row.total for row in rows}
        return [(found.get(cost, 0), found.get(tokens, 0)) for cost, tokens in pairs]


def _keys_today(payer: str) -> tuple[str, str]:
    day = int(time.time() // _DAY)
    return f"{payer} cost {day}", f"{payer} tokens {day}"
