"""What a run needs from wherever it is kept.

One worker at a time holds a run, and only the holder's writes are accepted. So saving a call as
`running` is a claim on it that no other worker can make.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from callgate._core.records import Outcome, Reason, Status, Usage

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage


class HoldLostError(Exception):
    """Another worker has taken the run over, or it was deleted. Nothing was written."""


@dataclass(kw_only=True)
class SavedCall:
    id: str
    """Unique in its run."""
    name: str
    arguments: dict[str, Any]
    outcome: Outcome = "queued"
    result: str | None = None
    seconds: float = 0.0
    attempts: int = 0
    approved: bool = False
    edited: bool = False
    deadline: float | None = None
    """Unix time at which a `pending` call expires, or a `running` one counts as lost."""


@dataclass(kw_only=True)
class SavedRun:
    id: str
    agent: str
    user: str | None
    conversation: str | None
    context: dict[str, Any]
    unstored: list[str] = field(default_factory=list)
    """The keys that a ledger had to leave out of `context`, such as those of secrets."""
    offered: list[str] | None
    tool_choice: str | None
    created: float
    """Unix time."""
    status: Status = "running"
    reason: Reason | None = None
    seconds: float = 0.0
    """Working time so far."""
    usage: Usage = field(default_factory=Usage)
    messages: list[BaseMessage] = field(default_factory=list)
    """The question and the model's replies. Results are in `calls`."""
    calls: dict[str, SavedCall] = field(default_factory=dict)
    """By id, in the order asked."""
    hold: str | None = None
    """The token under which this copy may be saved. Set by `create` and `acquire`."""


class Ledger(Protocol):
    """Every method is atomic and may be called from any thread. Each read returns a fresh copy."""

    blocking: bool
    """Whether the methods wait for I/O, and so must be kept off the event loop."""

    def create(self, run: SavedRun) -> None:
        """Add a run with its messages and calls, held by the caller."""

    def load(self, run_id: str) -> SavedRun | None:
        """Read a run without holding it."""

    def acquire(self, run_id: str) -> SavedRun | None:
        """Hold a run and read it. `None` if it is missing or a living worker holds it."""

    def save(
        self,
        run: SavedRun,
        *,
        reply: BaseMessage | None = None,
        calls: Sequence[SavedCall] = (),
        release: bool = False,
    ) -> None:
        """Write the run's status, reason, seconds, usage and context, and these calls.

        `reply` is the run's new last message, and `calls` are then its new calls. `release` gives
        up the hold, even where the write fails. Raises `HoldLostError`.
        """

    def turns(self, agent: str, user: str | None, conversation: str) -> Iterator[SavedRun]:
        """A conversation's runs, newest first, read only as far as they are consumed."""
