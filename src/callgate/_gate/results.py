"""The text that the model reads about a call."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeAlias

from langchain_core.messages import ToolMessage
from pydantic_core import to_json

from callgate._core.records import Outcome

Code: TypeAlias = Literal[
    "UNKNOWN_TOOL",
    "NOT_ALLOWED",
    "INVALID_JSON",
    "INVALID_ARGUMENTS",
    "NOT_AUTHORIZED",
    "APPROVAL_REQUIRED",
    "DECLINED",
    "EXPIRED",
    "TOOL_ERROR",
    "INTERNAL_ERROR",
    "TIMEOUT",
    "OUTCOME_UNKNOWN",
    "INTERRUPTED",
]

_SHORTEST_FAILURE = 200
_ENVELOPE_CHARS = 45  # the keys and the code


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    text: str


def failure(outcome: Outcome, code: Code, message: str) -> Result:
    return Result(outcome, json.dumps({"error": message, "code": code}, ensure_ascii=False))


def refusal(code: Code, message: str) -> Result:
    return failure("refused", code, message)


def declined(reason: str) -> Result:
    why = f" Reason: {reason}" if reason else ""
    message = f"A person declined this call, so it did not run. Do not try it again.{why}"
    return failure("declined", "DECLINED", message)


def unknown(cause: str) -> Result:
    message = (
        f"{cause} The outcome is unknown: it may have taken effect. "
        "Do not try it again, and tell the user that it must be checked."
    )
    return failure("unknown", "OUTCOME_UNKNOWN", message)


EXPIRED = failure("expired", "EXPIRED", "Nobody approved this call in time, so it did not run.")
INTERRUPTED = failure("interrupted", "INTERRUPTED", "The run ended first. This call had no effect.")
BROKEN_READ = failure("error", "INTERNAL_ERROR", "The tool failed with an internal error.")
BROKEN_WRITE = failure(
    "error",
    "INTERNAL_ERROR",
    "The tool failed with an internal error, maybe after taking effect. Do not try it again.",
)
LOST = unknown("The call was interrupted.")


def success(value: object) -> Result:
    if isinstance(value, ToolMessage):
        if value.status == "error" and value.text.startswith('{"error": '):  # a gate's own
            return Result("error", value.text)
        if value.status == "error":
            return failure("error", "TOOL_ERROR", value.text)
        value = value.content
    if isinstance(value, str):
        return Result("ok", value)
    try:
        text = to_json(value, bytes_mode="base64", inf_nan_mode="strings", fallback=str).decode()
    except ValueError:  # a cycle or a lone surrogate; an error would invite a second call
        text = ascii(value)
    return Result("ok", text)


def capped(result: Result, most: int) -> str:
    """The text, cut to size. A failure stays JSON with its code, and the gate's own stay whole."""
    if result.outcome == "ok":
        return _cut(result.text, most)
    text, most = result.text, max(most, _SHORTEST_FAILURE)
    with suppress(ValueError):
        fields, room = json.loads(text), most - _ENVELOPE_CHARS
        while len(text) > most and room:  # escapes make a message longer
            message = _cut(str(fields["error"]), room)
            text, room = json.dumps(fields | {"error": message}, ensure_ascii=False), room // 2
    return _cut(text, most)


def _cut(text: str, most: int) -> str:
    """At most that many characters, all of which can be encoded, with any cut marked."""
    if len(text) > most:
        mark = f"\n[truncated: the whole result has {len(text)} characters; ask for less]"
        text = (text[: max(most - len(mark), 0)] + mark)[:most]
    return text.encode(errors="replace").decode()


def noted(text: str, note: str) -> str:
    """Add a word from the gate, so that a JSON object stays one."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        return f"{text}\n[{note}]"
    value["_note"] = f"{value.get('_note', '')} {note}".lstrip()
    return json.dumps(value, ensure_ascii=False)
