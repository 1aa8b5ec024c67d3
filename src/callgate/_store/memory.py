"""Runs kept in this process, for an agent with no store."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from datetime import date

from langchain_core.messages import BaseMessage

from callgate._core.ledger import (
    AlreadyClaimedError,
    LeaseLostError,
    RunExistsError,
    SavedCall,
    SavedRun,
)
from callgate._core.records import Forgotten
from callgate._store.forgetting import Candidate, Kept, Selection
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
        self._claims: dict[str, tuple[str, str]] = {}
        self._claiming: set[str] = set()
        """Runs that stay however old they are, or their calls could take effect again."""
        self._states: dict[str, bytes] = {}
        self._last_active: dict[str, float] = {}
        # Apart, so that a stream of ordinary questions cannot push out a run that waits.
        self._ended: OrderedDict[str, None] = OrderedDict()
        self._resumable: OrderedDict[str, None] = OrderedDict()

    def _new_lock(self) -> None:
        self._lock = threading.Lock()

    def create(self, run: SavedRun, *, leased: bool = True) -> None:
        with self._lock:
            if run.id in self._runs:
                raise RunExistsError(run.id)
            run.lease = "leased" if leased else None
            self._runs[run.id] = _copied(run)
            if run.conversation is not None:
                key = run.agent, run.user, run.conversation
                self._conversations.setdefault(key, []).append(run.id)

    def load(self, run_id: str) -> SavedRun | None:
        with self._lock:
            run = self._runs.get(run_id)
            return run and _copied(replace(run, lease=None))

    def acquire(self, run_id: str) -> SavedRun | None:
        with self._lock:
            run = self._runs.get(run_id)
            if run is None or run.lease:
                return None
            run.lease, run.abandoned = "leased", False
            self._ended.pop(run_id, None)
            self._resumable.pop(run_id, None)
            return _copied(run)

    def save(
        self,
        run: SavedRun,
        *,
        reply: BaseMessage | None = None,
        calls: Sequence[SavedCall] = (),
        state: bytes | None = None,
        release: bool = False,
    ) -> None:
        with self._lock:
            kept = self._runs.get(run.id)
            if kept is None or not run.lease:
                raise LeaseLostError
            for call in calls:
                if call.once_key and call.result is None:
                    self._claim(call.once_key, run, call)
            if state is not None:
                self._keep_state(run, state)
            self._last_active[run.id] = time.time()
            kept.configurable, kept.window = run.configurable, run.window
            kept.status, kept.reason, kept.seconds = run.status, run.reason, run.seconds
            kept.usage, kept.model = run.usage, run.model
            kept.context, kept.variables = run.context, run.variables
            kept.calls.update((call.id, copy(call)) for call in calls)
            if reply is not None:
                kept.messages.append(reply)
            if release:
                kept.lease = run.lease = None
                kept.abandoned = run.status == "running"
                for call in kept.calls.values() if run.has_ended else ():
                    call.result = copy(call.result)  # without the tool's own objects
                queue = self._ended if run.has_ended else self._resumable
                queue[run.id] = None
                if len(queue) > MOST_RUNS:
                    oldest = queue.popitem(last=False)[0]
                    if oldest not in self._claiming:
                        self._drop(oldest)

    def save_late(self, run_id: str, calls: Sequence[SavedCall]) -> None:
        """Here a lease is lost only when its run is deleted."""

    def claimant(self, once_key: str) -> SavedCall | None:
        run_id, call_id = self._claims.get(once_key, ("", ""))
        call = run.calls.get(call_id) if (run := self._runs.get(run_id)) else None
        return copy(call) if call and call.holds(once_key, time.time()) else None

    def state(self, run_id: str) -> bytes | None:
        return self._states.get(run_id)

    def _claim(self, key: str, run: SavedRun, call: SavedCall) -> None:
        first = self.claimant(key) if self._claims.get(key) != (run.id, call.id) else None
        if first and not call.may_have_acted:  # of two that wait, whichever starts will have it
            return
        if first and first.may_have_acted:
            raise AlreadyClaimedError(key)
        self._claims[key] = run.id, call.id
        each = run if call.may_have_acted else None
        while each:
            self._claiming.add(each.id)
            each = self._runs.get(each.parent or "")

    def _keep_state(self, run: SavedRun, state: bytes) -> None:
        if run.status == "done":  # the next turn goes on from this one
            for earlier in self._conversations.get((run.agent, run.user, run.conversation), ()):
                self._states.pop(earlier, None)
        self._states[run.id] = state
        if run.has_ended and run.conversation is None:
            del self._states[run.id]

    def let_go(self, run: SavedRun) -> None:
        """Here a release cannot fail."""

    def abandoned(self, agent: str, limit: int) -> list[str]:
        with self._lock:
            left = map(self._runs.__getitem__, self._resumable)
            return [r.id for r in left if r.abandoned and r.agent == agent and not r.parent][:limit]

    def forget(
        self,
        *,
        agent: str,
        conversation: str | None,
        user: str | None,
        before: date | None,
        keep: Kept = (),
    ) -> Forgotten:
        def candidate(run: SavedRun) -> Candidate:
            waiting = [c for call in run.calls.values() for c in call.to_decide]
            is_open = run.status == "running" or not all(c.has_expired(now) for c in waiting)
            group = run.id if run.conversation is None else (run.user, run.conversation)
            active = self._last_active.get(run.id, run.created)
            return Candidate(run.id, run.user, group, active, is_open or group in kept)

        selection, now = Selection(conversation, user, before), time.time()
        kept = {(owner, name) for owner, name in keep}
        with self._lock:
            chosen, report = selection.choose(
                candidate(run)
                for run in self._runs.values()
                if (run.agent, run.parent) == (agent, None)
                and conversation in (None, run.conversation)
            )
            for run_id in chosen:
                self._drop(run_id)
            self._claims = {k: call for k, call in self._claims.items() if call[0] in self._runs}
        return report

    def turns(self, agent: str, user: str | None, conversation: str) -> Iterator[SavedRun]:
        with self._lock:
            run_ids = list(self._conversations.get((agent, user, conversation), ()))
            for run_id in filter(self._ended.__contains__, run_ids):
                self._ended.move_to_end(run_id)
        return filter(None, map(self.load, reversed(run_ids)))

    def _drop(self, run_id: str) -> None:
        if (run := self._runs.pop(run_id, None)) is None:
            return
        for kept in (self._ended, self._resumable, self._states, self._last_active):
            kept.pop(run_id, None)
        self._claiming.discard(run_id)
        for call in run.calls.values():
            if self._claims.get(call.once_key or "") == (run_id, call.id):
                del self._claims[str(call.once_key)]
            if call.child:
                self._drop(call.child)
        key = run.agent, run.user, run.conversation
        if key in self._conversations:
            self._conversations[key].remove(run_id)
            if not self._conversations[key]:
                del self._conversations[key]
