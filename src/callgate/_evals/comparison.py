"""What `compare` returns, and its rows as a terminal or a notebook shows them."""

import json
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from callgate import Run
from callgate._util.html import Line, html_columns

_SHOWN_CHARS = 600

Fault: TypeAlias = Literal["cut-off", "invalid-json", "unknown-tool", "bad-argument", "tool-error"]


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Several ways of answering one question. Each field goes by the label of the side."""

    requests: dict[str, list[dict[str, Any]]]
    """What the model was asked, in OpenAI's Chat Completions form."""
    endings: dict[str, str]
    """How each side ended, in words for a person."""
    runs: dict[str, Run]
    """A textbook agent has none, and neither has a model that could not be set up."""
    seconds: dict[str, float]
    """Wall time. A replayed or scripted side has none."""
    note: str = ""
    """What a reader should know about how the sides were run."""

    @property
    def identical(self) -> bool:
        """Whether all sides sent the same requests, the spelling of call ids aside."""
        return all(_same(step) for step in _steps(self))

    def __repr__(self) -> str:
        return f"Comparison(sides={list(self.requests)}, identical={self.identical})"

    def _repr_html_(self) -> str:
        return html_columns(self.note, list(self.requests), rows(self))


def ending(run: Run) -> str:
    if run.pending:
        return f"paused for approval of {', '.join(call.name for call in run.pending)}"
    return f"{run.status} ({run.reason})" if run.reason else run.status


def rows(comparison: Comparison) -> list[tuple[str, list[list[Line]]]]:
    """A heading and a cell for each side: one row a request, and then the endings."""
    found = []
    steps = _steps(comparison)
    for index, step in enumerate(steps):
        before = steps[index - 1] if index else [None] * len(step)
        heading = f"Request {index + 1}: {'identical' if _same(step) else 'different'}"
        found.append((heading, [_news(*pair) for pair in zip(step, before, strict=True)]))
    return [*found, ("Ending", [_ending(comparison, label) for label in comparison.requests])]


def _steps(comparison: Comparison) -> list[list[Any]]:
    sides = comparison.requests.values()
    count = max(map(len, sides))
    return [[side[i] if i < len(side) else None for side in sides] for i in range(count)]


def _same(step: list[Any]) -> bool:
    first, *others = (_numbered(request, {}) for request in step)
    return all(other == first for other in others)


def _numbered(value: Any, ids: dict[str, int]) -> Any:
    """A request with its call ids replaced by their order, since a model makes them up."""
    if isinstance(value, list):
        return [_numbered(item, ids) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: ids.setdefault(item, len(ids))
        if key in ("id", "tool_call_id") and isinstance(item, str)
        else _numbered(item, ids)
        for key, item in value.items()
    }


def _news(request: Any, before: Any) -> list[Line]:
    """What a request adds to the one before it, or changes in it."""
    if request is None:
        return [("", "(not sent)")]
    lines: list[Line] = []
    if before is None or request["tools"] != before["tools"]:
        names = ", ".join(tool["function"]["name"] for tool in request["tools"])
        lines.append(("tools", f"{names} ({len(json.dumps(request['tools'])):,} characters)"))
    if request["tool_choice"] != "auto":
        lines.append(("tool_choice", request["tool_choice"]))
    old = before["messages"] if before else []
    new = [m for i, m in enumerate(request["messages"]) if i >= len(old) or m != old[i]]
    if kept := len(request["messages"]) - len(new):
        lines.append(("", f"({kept} earlier message{'s' * (kept > 1)} unchanged)"))
    for message in new:
        if message["content"] or not message.get("tool_calls"):
            lines.append((message["role"], _short(str(message["content"]))))
        for call in message.get("tool_calls", ()):
            lines.append(("call", _short("{name} {arguments}".format_map(call["function"]))))
    return lines


def _ending(comparison: Comparison, label: str) -> list[Line]:
    lines = [("ending", comparison.endings[label])]
    run = comparison.runs.get(label)
    if run and run.output:
        lines.append(("answer", run.output))
    if run and label in comparison.seconds:
        lines.append(("took", f"{comparison.seconds[label]:.1f} s"))
        if run.usage.total_tokens:
            lines.append(("tokens", f"{run.usage.total_tokens:,}"))
        if run.usage.cost:
            lines.append(("cost", f"${run.usage.cost:.4f}"))
    return lines


def _short(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARS else f"{text[:_SHOWN_CHARS]}… ({len(text):,} in all)"
