"""The values that a caller passes to a run and gets back from it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from callgate._core.errors import UsageError

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage

Status: TypeAlias = Literal["done", "paused", "stopped", "failed", "running"]
Reason: TypeAlias = Literal[
    "steps", "failed_rounds", "tokens", "cost", "seconds", "length", "refusal", "interrupted"
]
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
        for field in fields(self):
            value = getattr(self, field.name)
            if value is None and field.default is None:
                continue
            whole = str(field.type).startswith("int")
            if not _is_finite(value) or value <= 0 or (whole and value % 1):
                kind = "a whole number" if whole else "a number"
                raise UsageError(f"Limits.{field.name} must be {kind} above 0, not {value!r}.")
            if field.name != "cost":  # 1e6 serves as a count, and a Decimal as seconds
                object.__setattr__(self, field.name, int(value) if whole else float(value))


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
    cost: _Cost = _Cost()
    """US dollars as a `Decimal`, or `None`."""


@dataclass(frozen=True, kw_only=True)
class Call:
    """One tool call that the model asked for."""

    id: str
    name: str
    arguments: dict[str, Any]
    """As the model sent them, or as a reviewer edited them. Empty where they were unreadable."""
    outcome: Outcome
    result: str | None = None
    """The text that the model reads. `None` until the call is over."""
    seconds: float = 0.0
    attempts: int = 0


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

    @property
    def pending(self) -> list[Call]:
        """The calls that wait for a decision."""
        return [call for call in self.calls if call.outcome == "pending"]

    def _repr_html_(self) -> str:
        from callgate._core.html import run_html

        return run_html(self)


@dataclass(frozen=True)
class Approve:
    """Run the call, with these arguments in place of the model's if any are given."""

    arguments: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Decline:
    """Do not run the call. The model reads the reason."""

    reason: str = ""


Decision: TypeAlias = bool | Approve | Decline
