"""Telling the log, a verbose terminal and a run's watcher what the run does."""

import json
from collections.abc import Sequence

from langchain_core.messages import AIMessage

from callgate._core.events import CallFinished, CallStarted, Event
from callgate._core.ledger import SavedCall, SavedRun
from callgate._core.monitoring import log_call
from callgate._core.view import call_view
from callgate._models.request import Request

_SHOWN_CHARS = 500


class Watcher:
    """Follows one run, on its event loop. No method may block it."""

    streaming = False
    """Whether the model is to stream, and `event` to be called."""

    def began(self, run: SavedRun) -> None:
        """The run is stored, with any decisions that it was given."""

    def step(self, request: Request, calls: Sequence[SavedCall]) -> None:
        """`request` is about to be sent, or answered from the store. `calls` led to it."""

    def replied(self, reply: AIMessage) -> None: ...

    async def acting(self, reply: AIMessage) -> None:
        """The reply's calls start once this returns."""

    def event(self, event: Event) -> None: ...


class Observer:
    def __init__(self, run: SavedRun, watcher: Watcher | None, verbose: bool) -> None:
        self.watcher = watcher or Watcher()
        self._run = run
        self._verbose = verbose

    def replied(self, step: int, reply: AIMessage) -> None:
        self.watcher.replied(reply)
        if self._verbose:
            _show(f"step {step}: {reply.text}")
            for call in reply.tool_calls:
                _show(f"  call {call['name']} {json.dumps(call['args'], ensure_ascii=False)}")

    def started(self, call: SavedCall) -> None:
        if self.watcher.streaming:
            self.watcher.event(CallStarted(call_view(call, outcome="running"), run_id=self._run.id))

    def finished(self, calls: Sequence[SavedCall]) -> None:
        """Report those of the calls that have their result."""
        for call in calls:
            if call.result is None:
                continue
            log_call(self._run.id, call)
            if self.watcher.streaming:
                self.watcher.event(CallFinished(call_view(call), run_id=self._run.id))
            if self._verbose:
                _show(f"  {call.name}: {call.outcome} in {call.seconds:.2f} s: {call.result.text}")

    def ended(self) -> None:
        if self._verbose:
            _show(": ".join(filter(None, (self._run.status, self._run.reason))))


def _show(line: str) -> None:
    """Models and tools wrote this, so control characters are spelled out."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line[:_SHOWN_CHARS])
    print(shown + "…" * (len(line) > _SHOWN_CHARS))
