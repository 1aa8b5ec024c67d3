"""Telling the log, a stream's reader and a verbose terminal what a run does."""

import json
from collections.abc import Callable

from langchain_core.messages import AIMessage

from callgate._core.events import CallFinished, CallStarted, Event
from callgate._core.ledger import SavedCall, SavedRun
from callgate._core.monitoring import log_call
from callgate._run.view import call_view

_SHOWN_CHARS = 500


class Observer:
    def __init__(self, run: SavedRun, emit: Callable[[Event], None] | None, verbose: bool) -> None:
        self.streaming = emit is not None
        self.emit = emit or (lambda event: None)
        self._run = run
        self._verbose = verbose

    def replied(self, step: int, reply: AIMessage) -> None:
        if self._verbose:
            _show(f"step {step}: {reply.text}")
            for call in reply.tool_calls:
                _show(f"  call {call['name']} {json.dumps(call['args'], ensure_ascii=False)}")

    def started(self, call: SavedCall) -> None:
        if self.streaming:
            self.emit(CallStarted(call_view(call, outcome="running")))

    def finished(self, call: SavedCall) -> None:
        log_call(self._run.id, call)
        if self.streaming:
            self.emit(CallFinished(call_view(call)))
        if self._verbose:
            _show(f"  {call.name}: {call.outcome} in {call.seconds:.2f} s: {call.result}")

    def ended(self) -> None:
        if self._verbose:
            _show(
                f"{self._run.status}: {self._run.reason}" if self._run.reason else self._run.status
            )


def _show(line: str) -> None:
    """Models and tools wrote this, so control characters are spelled out."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line[:_SHOWN_CHARS])
    print(shown + "…" * (len(line) > _SHOWN_CHARS))
