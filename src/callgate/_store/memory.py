"""Runs kept in this process, for an agent with no store."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from datetime import date

from langchain_core.messages import BaseMessage

from callgate._core.ledger import HoldLostError, RunExistsError, SavedCall, SavedRun
from callgate._store.desk import adopted
from callgate._store.forgetting import cut_off, require_one_owner
from callgate._util.forks import after_fork

MOST_RUNS = 1000
"""Kept of each kind, ended and resumable. The one that was least recently used goes first."""


def _copied(run: SavedRun) -> SavedRun:
    calls = {call.id: copy(call) for call in run.calls.values()}
    return replace(run, messages=list(run.messages), calls=calls)


class MemoryLedger:
    blocking = False

    def __init__(self) -> None:
        self._new_lock()
        after_fork(self._new_lock)
        self._runs: dict[str, SavedRun] = {}
        self._conversations: dict[tuple[str, str | None, str | None], list[str]] = {}
        # Apart, so that a stream of ordinary questions cannot push out a run that waits.
        self._ended: OrderedDict[str, None] = OrderedDict()
        self._resumable: OrderedDict[str, None] = OrderedDict()

    def _new_lock(self) -> None:
        self._lock = threading.Lock()

    def create(self, run: SavedRun, *, hold: bool = True) -> None:
        with self._lock:
            if run.id in self._runs:
                raise RunExistsError(run.id)
            run.hold = "held" if hold else None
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
            run.hold, run.abandoned = "held", False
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
            kept.usage, kept.model = run.usage, run.model
            kept.context, kept.variables = run.context, run.variables
            kept.calls.update((call.id, copy(call)) for call in calls)
            if reply is not None:
                kept.messages.append(reply)
            if release:
                kept.hold = run.hold = None
                kept.abandoned = run.status == "running"
                for call in kept.calls.values() if run.has_ended else ():
                    call.result = copy(
                        call.result
                    )  # without the tool's objects, which may be large
                queue = self._ended if run.has_ended else self._resumable
                queue[run.id] = None
                if len(queue) > MOST_RUNS:
                    self._drop(queue.popitem(last=False)[0])

    def let_go(self, run: SavedRun) -> None:
        """Here a release cannot fail."""

    def abandoned(self, agent: str, limit: int) -> list[str]:
        with self._lock:
            left = map(self._runs.__getitem__, self._resumable)
            return [r.id for r in left if r.abandoned and r.agent == agent and not r.parent][:limit]

    def forget(
        self, *, agent: str, conversation: str | None, user: str | None, before: date | None
    ) -> int:
        moment = cut_off(conversation, user, before)
        with self._lock:
            chosen = [
                run
                for run in self._runs.values()
                if (run.agent, run.parent) == (agent, None)
                and conversation in (None, run.conversation)
                and (user is None or str(user) == (run.user or ""))
            ]
            require_one_owner(conversation, {run.user for run in chosen})
            old = [run.id for run in chosen if run.created < moment]
            for run_id in old:
                self._drop(run_id)
        return len(old)

    def turns(self, agent: str, user: str | None, conversation: str) -> Iterator[SavedRun]:
        with self._lock:
            run_ids = list(self._conversations.get((agent, user, conversation), ()))
            for run_id in filter(self._ended.__contains__, run_ids):
                self._ended.move_to_end(run_id)
        return filter(None, map(self.load, reversed(run_ids)))

    def outermost(self, agent: str) -> list[SavedRun]:
        """The agent's runs, oldest first, without its sub-agents'."""
        with self._lock:
            return [_copied(r) for r in self._runs.values() if (r.agent, r.parent) == (agent, None)]

    def adopt(self, guest: str, user: str) -> None:
        with self._lock:
            for run in self._runs.values():
                if run.user == guest:
                    run.user, run.context = user, adopted(run.context, user)
            for agent, _, name in [key for key in self._conversations if key[1] == guest]:
                joined = self._conversations.setdefault((agent, user, name), [])
                joined += self._conversations.pop((agent, guest, name))
                joined.sort(key=lambda run_id: self._runs[run_id].created)

    def _drop(self, run_id: str) -> None:
        if (run := self._runs.pop(run_id, None)) is None:
            return
        self._ended.pop(run_id, None)
        self._resumable.pop(run_id, None)
        for call in run.calls.values():
            if call.child:
                self._drop(call.child)
        key = run.agent, run.user, run.conversation
        if key in self._conversations:
            self._conversations[key].remove(run_id)
            if not self._conversations[key]:
                del self._conversations[key]
