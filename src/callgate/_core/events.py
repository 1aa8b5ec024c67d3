"""What a run's reader gets before the final `Run`."""

from dataclasses import dataclass, field
from typing import TypeAlias

from callgate._core.records import Call


@dataclass(frozen=True)
class _OfRun:
    run_id: str = field(default="", kw_only=True, compare=False)


@dataclass(frozen=True)
class TextDelta(_OfRun):
    """A piece of the model's text. Text can precede calls, so only the `Run` has the answer."""

    text: str


@dataclass(frozen=True)
class ReasoningDelta(_OfRun):
    """A piece of the reasoning that a model shows. It is never part of the answer."""

    text: str


@dataclass(frozen=True)
class SubAgentDelta(_OfRun):
    """A piece of a sub-agent's text. `run_id` is the sub-agent's run."""

    text: str
    agent: str
    call_id: str
    """The call of this run inside which it works."""


@dataclass(frozen=True)
class ReplyDiscarded(_OfRun):
    """The reply in progress was unusable and is asked for again: forget its text and its calls."""

    reason: str


@dataclass(frozen=True)
class CallStarted(_OfRun):
    """A call passed the gate and its tool is starting."""

    call: Call


@dataclass(frozen=True)
class CallFinished(_OfRun):
    """A call has its result. One that was refused or declined finishes without starting."""

    call: Call


Event: TypeAlias = (
    TextDelta | ReasoningDelta | SubAgentDelta | ReplyDiscarded | CallStarted | CallFinished
)
