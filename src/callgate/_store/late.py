"""Results that their worker could not store in time: its lease had lapsed, or the database gone."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

import sqlalchemy as sa

from callgate._core.ledger import SavedCall
from callgate._errors import StoreError
from callgate._store import rows
from callgate._store.database import Database
from callgate._store.tables import calls, runs
from callgate._util.forks import after_fork

_PAUSE_SECONDS = 1


class LateResults:
    """Keeps each until it is stored, for as long as the process lives."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[tuple[str, str], SavedCall] = {}
        after_fork(self._forget)

    def save(self, run_id: str, results: Sequence[SavedCall]) -> None:
        self._waiting.update(((run_id, call.id), call) for call in results)
        threading.Thread(target=self._keep_trying, name="callgate-late", daemon=True).start()
        self.flush()

    def flush(self) -> None:
        for (run_id, call_id), call in self._waiting.copy().items():
            its_run = sa.select(runs.c.number).where(runs.c.id == run_id).scalar_subquery()
            in_doubt = calls.c.outcome.in_(["running", "unknown"])
            update = calls.update().where(calls.c.run == its_run, calls.c.id == call_id, in_doubt)
            with self._database.writing() as connection:
                connection.execute(update, rows.call_row(call))
            self._waiting.pop((run_id, call_id), None)

    def _keep_trying(self) -> None:
        while self._waiting:
            time.sleep(_PAUSE_SECONDS)
            with suppress(StoreError):
                self.flush()

    def _forget(self) -> None:
        self._waiting = {}
