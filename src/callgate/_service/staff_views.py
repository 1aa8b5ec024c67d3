"""Conversations, runs and calls as the console gets them."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from callgate import Call, Run
from callgate._seams import Answer, Conversation, Entry, History
from callgate._service import markdown
from callgate._service.transcript import approver

_SPEAKERS = {"customer": "user", "person": "user", "staff": "staff", "note": "note"}
_EVENTS = ("taken", "returned", "closed")


def conversation(found: Conversation) -> dict[str, Any]:
    named = ("user", "title", "state", "assignee", "contact", "rating", "position")
    return {
        "conversation_id": found.id,
        "conversation": found.name,
        **{name: getattr(found, name) for name in named},
        **{name: _moment(getattr(found, name)) for name in ("created", "active", "since")},
        "unread": found.staff_unread is not None,
        "customer_unread": found.customer_unread is not None,
        "taken_by": found.assignee if found.state == "staff" else None,
    }


def listed(found: Conversation, latest_run: dict[str, Any]) -> dict[str, Any]:
    run = {"id": None, "status": None, "reason": None} | latest_run
    return conversation(found) | run | {"question": found.title, "taken": found.state == "staff"}


def waiting(run: Run) -> dict[str, Any]:
    named = ("id", "user", "conversation", "created", "status", "reason")
    about = {name: getattr(run, name) for name in named}
    return about | {"question": _typed(run)[:300], "calls": list(map(_call, run.pending))}


def entries(history: History, origins: Sequence[str]) -> list[dict[str, Any]]:
    found = [_entry(each, history) for each in history.entries if each.kind in _SPEAKERS]
    links = markdown.Links(origins, (c for each in history.answers.values() for c in each.calls))
    for step in (step for entry in found for step in entry["steps"]):
        if step["kind"] == "assistant" and (nodes := markdown.tree(step["text"], links)):
            step["markdown"] = nodes
    return found


def events(history: History) -> list[dict[str, Any]]:
    return [
        {"position": each.position, "kind": each.kind, "by": each.author}
        for each in history.entries
        if each.kind in _EVENTS
    ]


def lone_run(run: Run) -> dict[str, Any]:
    steps = [{"kind": "user", "text": run.question}, *_steps(Answer.of(run))]
    return waiting(run) | {"steps": steps}


def _entry(entry: Entry, history: History) -> dict[str, Any]:
    said = {"kind": _SPEAKERS[entry.kind], "text": entry.text, "by": entry.author}
    about = {"id": entry.id, "position": entry.position, "created": _moment(entry.created)}
    about["cause"] = entry.cause
    if not (answer := history.answers.get(entry.run or "")):
        failure = {"status": "failed", "reason": entry.problem} if entry.problem == "failed" else {}
        return about | failure | {"steps": [said]}
    decisions = (each for each in reversed(history.entries) if each.run == entry.run)
    about["cause"] = next((e.cause for e in decisions if e.problem == "failed"), entry.cause)
    run = {"id": answer.id, "status": answer.status, "reason": answer.reason or entry.problem}
    return about | run | {"question": entry.text[:300], "steps": [said, *_steps(answer)]}


def _steps(answer: Answer) -> list[dict[str, Any]]:
    steps: list[dict[str, Any]] = []
    for reply in answer.replies:
        if reply.text.strip():
            steps.append({"kind": "assistant", "text": reply.text.strip()})
        steps += map(_call, answer.calls_of(reply))
    return steps


def _call(call: Call) -> dict[str, Any]:
    return asdict(call) | {"kind": "call", "approver": approver(call)}


def _typed(run: Run) -> str:
    """A run's question, without what the service put before it."""
    first = run.messages[0]
    texts = [block["text"] for block in first.content_blocks if block["type"] == "text"]
    return texts[-1] if first.id and texts else run.question


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
