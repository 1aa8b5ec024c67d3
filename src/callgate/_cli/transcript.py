"""A run as the terminal shows it: calls, results, the answer, and how it ended."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any, NoReturn

import typer

from callgate import Call, CallFinished, CallStarted, Event, ReplyDiscarded, Run, Status, TextDelta
from callgate._cli.common import print_json, program, say

EXIT_CODES: dict[Status, int] = {"done": 0, "failed": 1, "paused": 3, "running": 3, "stopped": 4}
_RESULT_CHARS = 2_000


def call_line(call: Call) -> str:
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False, default=str)}"


def question_line(call: Call) -> str:
    """What a person is asked about: the tool's own sentence, if it has one, and the call."""
    return " ".join(filter(None, [*(call.description or "").splitlines(), call_line(call)]))


def run_json(run: Run) -> dict[str, Any]:
    from langchain_core.messages import convert_to_openai_messages

    return {
        "id": run.id,
        "status": run.status,
        "reason": run.reason,
        "output": run.output,
        "messages": convert_to_openai_messages(run.messages),
        "calls": [asdict(call) for call in run.calls],
        "pending": [asdict(call) for call in run.pending],
        "usage": asdict(run.usage),
        "model": run.model,
    }


class Transcript:
    """Prints one run as it goes, and each part of it once."""

    def __init__(self) -> None:
        self._started: set[str] = set()
        self._finished: set[str] = set()
        self._text = self._said = ""

    def event(self, event: Event) -> None:
        match event:
            case TextDelta(text):
                self._text += text
                say(text, end="")
            case ReplyDiscarded(reason):
                if self._text or self._started - self._finished:
                    self.end_text()
                    say(f"Ignore that reply: {reason}", style="yellow")
                self._started, self._said = set(self._finished), ""
            case CallStarted(call):
                self._start(call)
            case CallFinished(call):
                self._finish(call)

    def catch_up(self, run: Run) -> None:
        """Print what no event has shown."""
        self.end_text()
        for call in run.calls:
            if call.result is not None:
                self._finish(call)
        if run.status != "paused" and run.output.strip() not in ("", self._said):
            say(run.output.strip())

    def end_text(self) -> None:
        """Close the line of streamed text."""
        if self._text:
            say(end="" if self._text.endswith("\n") else "\n")
            self._text, self._said = "", self._text.strip()

    def _start(self, call: Call) -> None:
        if call.id not in self._started:
            self.end_text()
            say(f"→ {call_line(call)}", style="cyan")
            self._started.add(call.id)

    def _finish(self, call: Call) -> None:
        if call.id in self._finished:
            return
        self._start(call)
        self.end_text()
        self._finished.add(call.id)
        result = " ".join((call.result or "").splitlines())
        if len(result) > _RESULT_CHARS:
            result = f"{result[:_RESULT_CHARS]}… ({len(result):,} characters)"
        say(f"← {call.name} {result}", style="dim" if call.outcome == "ok" else "yellow")


def explain_ending(run: Run) -> None:
    """Say on stderr why a run is not done, and what to do next."""
    if run.status == "paused":
        for call in run.pending:
            say(f"Waiting for approval: {question_line(call)}", style="yellow", err=True)
        say(f"  {program()} approve {run.id}\n  {program()} decline {run.id}", err=True)
    elif run.status == "stopped":
        say(f"The run stopped before it was done ({run.reason}).", style="yellow", err=True)
    elif run.status == "running":
        say(f"Another process is working on run {run.id}.", style="yellow", err=True)


def finish(run: Run, *, as_json: bool = False) -> NoReturn:
    """Print a run, and exit with its status."""
    if as_json:
        print_json(run_json(run))
    else:
        Transcript().catch_up(run)
    explain_ending(run)
    raise typer.Exit(EXIT_CODES[run.status])
