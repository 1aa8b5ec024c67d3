"""Runs kept in this process, for an agent with no store."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace

from langchain_core.messages import BaseMessage

from callgate._core.ledger import HoldLostError, SavedCall, SavedRun

MOST_RUNS = 1000
"""Kept of each kind, ended and resumable. The one that was least recently used goes first."""


def _copied(run: SavedRun) -> SavedRun:
    calls = {call.id: copy(call) for call in run.calls.values()}
    return replace(run, messages=list(run.messages), calls=calls)


class MemoryLedger:
    blocking = False

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._runs: dict[str, SavedRun] = {}
        self._conversations: dict[tuple[str, str | None, str | None], list[str]] = {}
        # Apart, so that a stream of ordinary questions cannot push out a run that waits.
        self._ended: OrderedDict[str, None] = OrderedDict()
        self._resumable: OrderedDict[str, None] = OrderedDict()

    def create(self, run: SavedRun) -> None:
        run.hold = "held"
        with self._lock:
            self._runs[run.id] = _copied(run)
            if run.conversation is not None:
                key = run.agent, run.user, run.conversation
                self._conversations.setdefault(key, []).append(run.id)

    def load(self, run_id: str) -> SavedRun | None:
        with self._lock:
            run = self._runs.get(run_id)
            return run and _copied(replace(run, hold=None))

    def acquire(self, run_id: str) -> SavedRun | None:
        with self._lock:
            run = self._runs.get(run_id)
            if run is None or run.hold:
                return None
            run.hold = "held"
            self._ended.pop(run_id, None)
            self._resumable.pop(run_id, None)
            return _copied(run)

    def save(
        self,
        run: SavedRun,
        *,
        reply: BaseMessage | None = None,
        calls: Sequence[SavedCall] = (),
        release: bool = False,
    ) -> None:
        with self._lock:
            kept = self._runs.get(run.id)
            if kept is None or not run.hold:
                raise HoldLostError
            kept.status, kept.reason, kept.seconds = run.status, run.reason, run.seconds
            kept.usage, kept.context = run.usage, run.context
            kept.calls.update((call.id, copy(call)) for call in calls)
            if reply is not None:
                kept.messages.append(reply)
            if release:
                kept.hold = run.hold = None
                queue = self._ended if run.status in ("done", "stopped") else self._resumable
                queue[run.id] = None
                if len(queue) > MOST_RUNS:
                    self._drop(queue.popitem(last=False)[0])

    def turns(self, agent: str, user: str | None, conversation: str) -> Iterator[SavedRun]:
        with self._lock:
            run_ids = list(self._conversations.get((agent, user, conversation), ()))
            for run_id in filter(self._ended.__contains__, run_ids):
                self._ended.move_to_end(run_id)
        return filter(None, map(self.load, reversed(run_ids)))

    def _drop(self, run_id: str) -> None:
        run = self._runs.pop(run_id)
        key = run.agent, run.user, run.conversation
        if key in self._conversations:
            self._conversations[key].remove(run_id)
            if not self._conversations[key]:
                del self._conversations[key]
