"""What a run needs from wherever it is kept.

One worker at a time holds a run, and only the holder's writes are accepted. So saving a call as
`running` is a claim on it that no other worker can make.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from callgate._core.output import OutputType
from callgate._core.records import Approver, Reason, Status, Usage
from callgate._core.results import INTERRUPTED, LOST, Outcome, Result

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage


class HoldLostError(Exception):
    """Another worker has taken the run over, or it was deleted. Nothing was written."""


class RunExistsError(Exception):
    """A run of this id was created before. Nothing was written."""


@dataclass(kw_only=True, eq=False)
class SavedCall:
    id: str
    """Unique in its run."""
    name: str
    arguments: dict[str, Any]
    outcome: Outcome = "queued"
    result: Result | None = None
    seconds: float = 0.0
    attempts: int = 0
    approved: bool = False
    edited: bool = False
    deadline: float | None = None
    """Unix time at which a `pending` call expires, or a `running` one counts as lost."""
    approver: Approver | None = None
    description: str | None = None
    decided_by: str | None = None
    twin_of: str | None = None
    """The call whose result this one gets, in place of running."""
    child: str | None = None
    """The run of the sub-agent that this call started."""
    inner: Sequence[SavedCall] = ()
    """The pending calls of that run, each with this call's id and a slash before its own."""

    def __copy__(self) -> SavedCall:
        twin = object.__new__(SavedCall)  # each save copies, and the general way is slow
        vars(twin).update(vars(self))
        return twin

    @property
    def to_decide(self) -> Sequence[SavedCall]:
        return self.inner or [self] if self.outcome == "pending" else []

    def end(self, result: Result) -> None:
        self.outcome, self.result, self.deadline, self.inner = result.outcome, result, None, ()

    def has_expired(self, now: float) -> bool:
        """The outcome changes only when the run is next resumed."""
        return self.outcome == "pending" and self.deadline is not None and self.deadline <= now


@dataclass(kw_only=True)
class SavedRun:
    id: str
    agent: str
    user: str | None
    created: float
    """Unix time."""
    conversation: str | None = None
    parent: str | None = None
    context: dict[str, Any] = field(default_factory=dict)
    unstored: list[str] = field(default_factory=list)
    """The keys that a ledger had to leave out of `context`, such as those of secrets."""
    variables: dict[str, Any] = field(default_factory=dict)
    """For the prompt. A history that the caller keeps is its `chat_history`."""
    offered: list[str] | None = None
    tool_choice: str | None = None
    output_type: OutputType | None = None
    return_direct: bool = False
    status: Status = "running"
    reason: Reason | None = None
    seconds: float = 0.0
    """Working time so far."""
    usage: Usage = field(default_factory=Usage)
    model: str | None = None
    messages: list[BaseMessage] = field(default_factory=list)
    """The question and the model's replies. Results are in `calls`."""
    calls: dict[str, SavedCall] = field(default_factory=dict)
    """By id, in the order asked."""
    hold: str | None = None
    """The token under which this copy may be saved. Set by `create` and `acquire`."""
    abandoned: bool = False
    takeovers: int = 0
    """How often it was taken from a worker that had died."""

    @property
    def has_ended(self) -> bool:
        return self.status in ("done", "stopped")

    def calls_of(self, message: BaseMessage) -> list[SavedCall]:
        return [self.calls[call["id"]] for call in getattr(message, "tool_calls", ())]

    def set_status(self, status: Status, reason: Reason | None = None) -> None:
        self.status, self.reason = status, reason
        if self.has_ended:  # they were kept only for a resume, and may hold a credential
            self.context, self.variables = {}, {}

    def interrupt(self) -> list[SavedCall]:
        """Stop the run for good, and return the calls that this closed."""
        open_calls = [call for call in self.calls.values() if call.result is None]
        for call in open_calls:
            call.end(LOST if call.outcome == "running" or call.child else INTERRUPTED)
        self.set_status("stopped", "interrupted")
        return open_calls


class Ledger(Protocol):
    """Every method is atomic and may be called from any thread. Each read returns a fresh copy."""

    blocking: bool
    """Whether the methods wait for I/O, and so must be kept off the event loop."""

    def create(self, run: SavedRun, *, hold: bool = True) -> None:
        """Add a run with its messages and calls. Raises `RunExistsError`.

        Without `hold` it waits for a worker who knows its id, and does not count as abandoned.
        """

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
        """Write the run's progress, and these calls. It is safe to repeat after a failure.

        `reply` is the run's new last message, and `calls` are then its new calls. `release` gives
        up the hold. Raises `HoldLostError`.
        """

    def let_go(self, run: SavedRun) -> None:
        """Let a hold that could not be released lapse. This never blocks."""

    def abandoned(self, agent: str, limit: int) -> list[str]:
        """The ids of `running` runs that no worker is on and any may resume, oldest first."""

    def turns(self, agent: str, user: str | None, conversation: str) -> Iterator[SavedRun]:
        """A conversation's runs, newest first, read only as far as they are consumed."""
