"""Where the service keeps the runs and conversations of an agent that has no store."""

from datetime import UTC, datetime

import sqlalchemy as sa

from callgate._store.sql_ledger import SqlLedger
from callgate._store.store import Store
from callgate._store.tables import runs

MOST_RUNS = 10_000


class TemporaryStore(Store):
    """SQLite in this process's memory."""

    def __init__(self) -> None:
        super().__init__("sqlite://")
        self._ledger = TemporaryLedger(self)

    def prune(self) -> None:
        """Forget what is older than the latest runs, unless it is open work."""
        oldest_kept = sa.select(runs.c.created).order_by(runs.c.number.desc()).offset(MOST_RUNS)
        with self._database.reading() as connection:
            moment = connection.scalar(oldest_kept.limit(1))
        if moment:
            self.forget(before=datetime.fromtimestamp(moment, UTC))


class TemporaryLedger(SqlLedger):
    """Stands in for an agent's `MemoryLedger`, so that the agent sees what the service does."""

    blocking = False

    def __init__(self, store: TemporaryStore) -> None:
        super().__init__(store._database)
        self.store, self.forget = store, store.forget
