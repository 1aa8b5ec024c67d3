"""What became of a call: a record for decisions to rest on, and its text for the model."""

import json
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Literal, TypeAlias

from callgate._errors import ToolError

Outcome: TypeAlias = Literal[
    "pending",  # waits for a person's decision
    "queued",  # admitted, and waits for its turn or for a decision on another call
    "running",
    "ok",
    "error",  # the tool ran and failed
    "timeout",  # a read-only tool took too long
    "unknown",  # the tool started, and may or may not have taken effect
    "refused",  # the gate did not admit it
    "declined",
    "expired",  # nobody decided in time
    "interrupted",  # the run ended first, and the call had no effect
]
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


@dataclass(frozen=True, eq=False)
class Result:
    outcome: Outcome
    body: str
    """The tool's data as text, or the failure as JSON."""
    code: Code | None = None
    message: str = ""
    """A failure's own words."""
    reason: str | None = None
    """The tool's own code for the failure."""
    in_doubt: bool = False
    """It failed, but may have taken effect."""
    notes: tuple[str, ...] = ()
    """Words from the gate."""
    value_json: str | None = None
    """`None` where the value is the string in `body`."""
    artifact_json: str = "null"
    returned: tuple[Any, Any] | None = None
    """The value and the artifact themselves, in the process that ran the tool."""
    error: BaseException | None = None
    """What the tool raised, in that process."""
    commands: tuple[Any, ...] = ()
    """The LangGraph `Command`s that it returned, in that process. The model never sees them."""
    command: str | None = None
    """The same, serialised."""
    text: str = field(init=False)
    """What the model reads."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", reduce(with_note, self.notes, self.body))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"returned": None, "error": None, "commands": ()}  # unfit to copy

    @property
    def value(self) -> Any:
        if self.returned:
            return self.returned[0]
        if self.outcome != "ok":
            return None
        return self.body if self.value_json is None else json.loads(self.value_json)

    @property
    def artifact(self) -> Any:
        return self.returned[1] if self.returned else json.loads(self.artifact_json)

    def noted(self, note: str) -> "Result":
        return replace(self, notes=(*self.notes, note))

    def cut(self, most: int) -> "Result":
        """At most that many characters. A failure stays JSON, and the gate's own stay whole."""
        if len(self.body) <= most:
            return self
        if self.code is None:
            whole = self.value_json or kept_json(json.dumps(self.body))
            return replace(self, body=shortened(self.body, most), value_json=whole)
        body, most = self.body, max(most, _SHORTEST_FAILURE)
        room = most - _ENVELOPE_CHARS
        while len(body) > most and room:  # escapes make a message longer
            body, room = _envelope(shortened(self.message, room), self.code, self.reason), room // 2
        return replace(self, body=body)


def kept_json(text: str) -> str:
    """A run keeps no value or artifact of over 256,000 characters."""
    return text if len(text) <= 256_000 else "null"


def failure(outcome: Outcome, code: Code, message: str, *, in_doubt: bool = False) -> Result:
    return Result(outcome, _envelope(message, code), code, message, in_doubt=in_doubt)


def tool_error(outcome: Outcome, error: Exception) -> Result:
    """A failure in the words of the tool, or of its `check`."""
    reason = getattr(error, "code", None) if isinstance(error, ToolError) else None
    body = _envelope(str(error), "TOOL_ERROR", reason := reason and str(reason)[:100])
    return Result(outcome, body, "TOOL_ERROR", str(error), reason)


def refusal(code: Code, message: str) -> Result:
    return failure("refused", code, message)


def unknown(cause: str) -> Result:
    message = (
        f"{cause} The outcome is unknown: it may have taken effect. "
        "Do not try it again, and tell the user that it must be checked."
    )
    return failure("unknown", "OUTCOME_UNKNOWN", message, in_doubt=True)


def encodable(text: str) -> str:
    """Half of a surrogate pair can be neither sent nor printed."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def shortened(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    mark = f"\n[truncated: the whole result has {len(text)} characters; ask for less]"
    return (text[: max(most - len(mark), 0)] + mark)[:most]


def with_note(text: str, note: str) -> str:
    """Add a word from the gate, so that a JSON object stays one."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        return encodable(f"{text}\n[{note}]")
    value["_note"] = f"{value.get('_note', '')} {note}".lstrip()
    return encodable(json.dumps(value, ensure_ascii=False))


def _envelope(message: str, code: Code, reason: str | None = None) -> str:
    fields = {"error": message, "code": code, **({"reason": reason} if reason else {})}
    return encodable(json.dumps(fields, ensure_ascii=False))


INTERRUPTED = failure("interrupted", "INTERRUPTED", "The run ended first. This call had no effect.")
LOST = unknown("The call was interrupted.")
