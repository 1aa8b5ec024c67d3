"""The desk of an agent with no store."""

import threading
import time
from collections.abc import Mapping, Sequence
from itertools import dropwhile, islice

from callgate._core.ledger import SavedRun
from callgate._store.desk import Allowance, Note, mentions
from callgate._store.memory import MemoryLedger


class MemoryDesk:
    def __init__(self, memory: MemoryLedger) -> None:
        self.ledger = memory
        self._lock = threading.Lock()
        self._notes: dict[str, dict[str, Note]] = {}
        self._counters: dict[str, tuple[float, float]] = {}

    def notes(self, run_ids: Sequence[str]) -> list[Note]:
        with self._lock:
            found = [note for run in run_ids for note in self._notes.get(run, {}).values()]
        return sorted(found, key=lambda note: note.created)

    def add_note(self, note: Note) -> None:
        with self._lock:
            self._notes.setdefault(note.run, {}).setdefault(note.id, note)

    def use(self, allowances: Sequence[Allowance]) -> float:
        for key, most, seconds in allowances:
            total, expires = self._add(key, 1, seconds)
            if total > most:
                return max(expires - time.time(), 0.001)
        return 0

    def add(self, amounts: Mapping[str, float], seconds: float) -> None:
        for key, amount in amounts.items():
            self._add(key, amount, seconds)

    def totals(self, keys: Sequence[str]) -> list[float]:
        return [self._add(key, 0, 0)[0] for key in keys]

    def sweep(self) -> None:
        now = time.time()
        with self._lock:
            self._counters = {key: kept for key, kept in self._counters.items() if kept[1] > now}
            self._notes = {run: kept for run, kept in self._notes.items() if self.ledger.load(run)}

    def adopt(self, agent: str, guest: str, user: str) -> None:
        self.ledger.adopt(guest, user)

    def waiting(self, agent: str, limit: int) -> list[SavedRun]:
        return [run for run in self.ledger.outermost(agent) if run.status == "paused"][:limit]

    def search(
        self, agent: str, text: str, before: str | None, limit: int
    ) -> tuple[list[SavedRun], str | None]:
        runs = self.ledger.outermost(agent)[::-1]
        if before:
            runs = list(dropwhile(lambda run: run.id != before, runs))[1:]
        notes = self.notes([run.id for run in runs])
        found = list(islice(filter(mentions(text, notes), runs), limit))
        return found, found[-1].id if len(found) == limit else None

    def _add(self, key: str, amount: float, seconds: float) -> tuple[float, float]:
        now = time.time()
        with self._lock:
            total, expires = self._counters.get(key, (0, 0))
            if expires <= now:
                total, expires = 0, now + seconds
            self._counters[key] = counted = total + amount, expires
        return counted
