"""The values that a caller passes to a run and gets back from it."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from callgate._core.results import Code, Outcome
from callgate._errors import UsageError
from callgate._util.html import html_box

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage

Status: TypeAlias = Literal["done", "paused", "stopped", "failed", "running"]
Reason: TypeAlias = Literal[
    "steps", "failed_rounds", "tokens", "cost", "seconds", "length", "refusal", "interrupted"
]
Approver: TypeAlias = Literal["staff", "user"]
EngineName: TypeAlias = Literal["executor", "loop", "graph"]


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Bounds on one run. `None` turns an optional one off."""

    steps: int = 10
    """Replies that may call tools. One more request then lets the model explain."""
    failed_rounds: int = 3
    """Replies in a row in which no call succeeded. Ends like `steps`."""
    result_chars: int = 20_000
    """Characters of one result. The results of one reply share four times as many."""
    tokens: int | None = None
    """Input and output tokens, checked before each request."""
    cost: float | Decimal | None = None
    """US dollars, checked before each request."""
    seconds: float | None = None
    """Working time, without pauses. Cuts requests and reads short; a started write may finish."""
    history_tokens: int | None = None
    """Estimated tokens of a conversation's earlier turns. The oldest whole turns are left out."""
    approval_seconds: float | None = None
    """How long a call may wait for a decision."""

    def __post_init__(self) -> None:
        for limit in fields(self):
            value = getattr(self, limit.name)
            if value is None and limit.default is None:
                continue
            whole = str(limit.type).startswith("int")
            if not _is_finite(value) or value <= 0 or (whole and value % 1):
                kind = "a whole number" if whole else "a number"
                raise UsageError(f"Limits.{limit.name} must be {kind} above 0, not {value!r}.")
            if limit.name != "cost":  # 1e6 serves as a count, and a Decimal as seconds
                object.__setattr__(self, limit.name, int(value) if whole else float(value))


@dataclass(frozen=True, kw_only=True)
class Price:
    """US dollars for a million tokens. Cached input costs as much as other input by default."""

    input: float | Decimal
    output: float | Decimal
    cached_input: float | Decimal | None = None

    def __post_init__(self) -> None:
        for rate in (self.input, self.output, self.cached_input or 0):
            if not _is_finite(rate) or rate < 0:
                raise UsageError(f"A price must be a number, 0 or more, not {rate!r}.")


def _is_finite(value: object) -> bool:
    is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
    return is_number and math.isfinite(value)  # type: ignore[arg-type]


class _Cost:
    """A field that can be worked out when first read, as the price list takes 0.4 s to load."""

    def __get__(self, usage: Usage | None, owner: type) -> Decimal | None:
        if usage is None:
            return Decimal(0)  # dataclasses ask the class for the default
        if callable(vars(usage)["cost"]):
            vars(usage)["cost"] = vars(usage)["cost"]()
        cost: Decimal | None = vars(usage)["cost"]
        return cost

    def __set__(self, usage: Usage, cost: Decimal | Callable[[], Decimal | None] | None) -> None:
        vars(usage)["cost"] = cost


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Totals over a run's replies. A figure that any reply lacked is `None`, never zero."""

    requests: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    total_tokens: int | None = 0
    cached_tokens: int | None = field(default=0, compare=False)
    """Those of `input_tokens` that the provider says it read from its cache."""
    reasoning_tokens: int | None = field(default=0, compare=False)
    """Those of `output_tokens` that the provider says were reasoning."""
    cost: _Cost = _Cost()
    """US dollars as a `Decimal`, or `None`."""


@dataclass(frozen=True, kw_only=True)
class Call:
    """One tool call that the model asked for."""

    id: str
    name: str
    arguments: dict[str, Any]
    """As the model sent them. Once put to a person: as they will run, defaults included."""
    outcome: Outcome
    result: str | None = None
    """The text that the model reads. `None` until the call is over."""
    seconds: float = 0.0
    attempts: int = 0
    code: Code | None = None
    """Why it failed, if it did."""
    description: str | None = None
    """The sentence for a person to confirm, from `policy(describe=...)`."""
    approver: Approver | None = None
    """Who may decide it over HTTP. `None` unless it was put to a person."""
    approved: bool = False
    edited: bool = False
    decided_by: str | None = None

    # Not fields, so that `asdict` gives plain data whatever a tool returns.
    @property
    def value(self) -> Any:
        """What the tool returned. Outside the process that ran it, its JSON form or `None`."""
        return getattr(vars(self).get("_result"), "value", None)

    @property
    def artifact(self) -> Any:
        """What a `content_and_artifact` tool returned beside its value. The model never sees it."""
        return getattr(vars(self).get("_result"), "artifact", None)


@dataclass(frozen=True, kw_only=True)
class Run:
    """One question and all that followed from it."""

    id: str
    status: Status
    reason: Reason | None
    """Why the run is `stopped`; otherwise `None`."""
    output: str
    """The model's last words. They are a finished answer only when `status` is `done`."""
    messages: list[BaseMessage]
    """The question, replies and results of this run, without the prompt or earlier turns."""
    calls: list[Call]
    usage: Usage
    value: Any = None
    """The answer as its `output_type`. `None` unless the run is `done`."""
    model: str | None = None
    """The model that gave the last reply."""
    agent: str = ""
    user: str | None = None
    conversation: str | None = None
    parent: str | None = None
    """The run that called this one as a tool."""
    created: datetime | None = None
    seconds: float = field(default=0.0, compare=False)
    """Working time, without pauses."""
    abandoned: bool = field(default=False, compare=False)
    """It is `running`, but its worker has died or let go of it."""

    @property
    def question(self) -> str:
        return str(self.messages[0].text) if self.messages else ""

    @property
    def pending(self) -> list[Call]:
        """The calls that wait for a decision."""
        return [call for call in self.calls if call.outcome == "pending"]

    def _repr_html_(self) -> str:
        calls, usage = {call.id: call for call in self.calls}, self.usage
        lines: list[tuple[str, str]] = []
        for message in self.messages:
            if message.type != "tool" and message.text:
                lines.append(("user" if message.type == "human" else "assistant", message.text))
            for call in (calls[asked["id"]] for asked in getattr(message, "tool_calls", ())):
                arguments = json.dumps(call.arguments, ensure_ascii=False, default=str)
                lines += [("call", f"{call.name} {arguments}"), (call.outcome, call.result or "")]
        facts = [
            f"{self.status} ({self.reason})" if self.reason else self.status,
            f"{usage.requests} request{'s' * (usage.requests != 1)}",
            "tokens unknown" if usage.total_tokens is None else f"{usage.total_tokens:,} tokens",
            *([f"${usage.cost:.4f}"] if usage.cost else []),
        ]
        return html_box([*lines, ("run", " · ".join(facts))])


@dataclass(frozen=True)
class Approve:
    """Run the call, with these arguments in place of the model's if any are given."""

    arguments: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Decline:
    """Do not run the call. The model reads the reason."""

    reason: str = ""


class Forgotten(int):
    """The number of runs that `forget` deleted."""

    kept: int = 0
    """Runs that were old enough to go, but belong to work that is still open."""
    notes: tuple[str, ...] = ()
    """What else there is to tell, such as the sentence that `on_forget` returned."""


Decision: TypeAlias = bool | Approve | Decline
