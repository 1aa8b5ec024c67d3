"""Runs and comparisons as a notebook shows them. All text passes through `_line` or `escape`."""

from __future__ import annotations

import json
from html import escape
from typing import TYPE_CHECKING

from callgate._core.records import Run

if TYPE_CHECKING:
    from callgate._surfaces.trials.comparison import Comparison

# Inline styles and translucent colours suit light and dark themes. The classes keep MathJax from
# reading "$5 and $6" as a formula.
_BOX = '<div class="tex2jax_ignore mathjax_ignore" style="font-size:13px;line-height:1.45">{}</div>'
_LINE = (
    '<div style="border-left:3px solid {colour};background:{colour}14;margin:3px 0;padding:3px 8px;'
    'white-space:pre-wrap;overflow-wrap:anywhere;font-family:{font}">{label}{text}</div>'
)
_CELL = "text-align:left;vertical-align:top;padding:4px 6px;max-width:none"
_COLOURS = {
    "user": "#3b82f6",
    "call": "#a855f7",
    "tool": "#14b8a6",
    "ok": "#14b8a6",
    "assistant": "#22c55e",
    "answer": "#22c55e",
}
_GREY, _AMBER = "#888888", "#f59e0b"


def run_html(run: Run) -> str:
    calls = {call.id: call for call in run.calls}
    lines = []
    for message in run.messages:
        if message.type != "tool" and message.text:
            lines.append(_line("user" if message.type == "human" else "assistant", message.text))
        for asked in getattr(message, "tool_calls", ()):
            call = calls[asked["id"]]
            arguments = json.dumps(call.arguments, ensure_ascii=False, default=str)
            lines.append(_line("call", f"{call.name} {arguments}"))
            lines.append(_line(call.outcome, call.result or "", _AMBER))
    usage = run.usage
    facts = [
        f"{run.status} ({run.reason})" if run.reason else run.status,
        f"{usage.requests} request{'s' * (usage.requests != 1)}",
        "tokens unknown" if usage.total_tokens is None else f"{usage.total_tokens:,} tokens",
        *([f"${usage.cost:.4f}"] if usage.cost else []),
    ]
    return _BOX.format("".join(lines) + _line("run", " · ".join(facts)))


def comparison_html(comparison: Comparison) -> str:
    from callgate._surfaces.trials.comparison import rows

    labels = "".join(
        f'<th style="{_CELL}">{escape(str(side))}</th>' for side in comparison.requests
    )
    body = [f"<tr>{labels}</tr>"]
    for heading, cells in rows(comparison):
        body.append(
            f'<tr style="background:{_GREY}22"><th colspan="{len(cells)}" style="{_CELL}">'
            f'{escape(heading)}</th></tr><tr style="background:none">'
        )
        for lines in cells:
            body.append(f'<td style="{_CELL}">{"".join(_line(*line) for line in lines)}</td>')
        body.append("</tr>")
    table = (
        f'<table style="width:100%;table-layout:fixed;font-size:inherit">{"".join(body)}</table>'
    )
    return _BOX.format(f"<p>{escape(comparison.note)}</p>{table}")


def _line(who: str, text: str, otherwise: str = _GREY) -> str:
    return _LINE.format(
        colour=_COLOURS.get(who, otherwise),
        font="monospace" if who in ("call", "tool") or text.startswith("{") else "inherit",
        label=who and f"<b>{escape(who)}</b> ",
        text=escape(text),
    )
