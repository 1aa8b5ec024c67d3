"""What a run needs from wherever it is kept.

One worker at a time has a lease on a run, and only its writes are accepted. So saving a call as
`running` is a claim on it that no other worker can make.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from callgate._core.records import Approver, Reason, Status, Usage
from callgate._core.results import INTERRUPTED, LOST, Outcome, Result

if TYPE_CHECKING:
    from langchain_core.messages import BaseMessage

    from callgate._core.output import OutputType

_USER_CHARS = 32


class LeaseLostError(Exception):
    """Another worker has taken the run over, or it was deleted. Nothing was written."""


class RunExistsError(Exception):
    """A run of this id was created before. Nothing was written."""


class AlreadyClaimedError(Exception):
    """Another call has this one's `once_key`. Nothing was written."""


@dataclass(kw_only=True, eq=False)
class SavedCall:
    id: str
    """Unique in its run."""
    name: str
    arguments: dict[str, Any]
    shown: dict[str, Any] | None = None
    """The validated arguments with their defaults, as a person saw them or an answer has them."""
    unedited: dict[str, Any] | None = None
    """The arguments before a reviewer's edit."""
    once_key: str | None = None
    """Under `once="user"`, stands for the user, the tool and the arguments. Saving claims it."""
    undone: int = 0
    """How many of its twins took effect and were undone. The gate counts them anew each time."""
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

    @property
    def may_have_acted(self) -> bool:
        if self.result is None:
            return self.outcome == "running" or self.child is not None
        return self.outcome == "ok" or self.result.in_doubt

    def holds(self, once_key: str, now: float) -> bool:
        """Whether a claim that it made still stands: it may have acted, or a person may let it."""
        waits = self.outcome == "pending" or (self.outcome == "queued" and self.approved)
        # Its arguments may have been changed since, and a guest's claim moved to a user.
        same = (self.once_key or "")[_USER_CHARS:] == once_key[_USER_CHARS:]
        return same and (self.may_have_acted or (waits and not self.has_expired(now)))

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
    configurable: dict[str, Any] = field(default_factory=dict)
    """The caller's own keys of LangChain's `config["configurable"]`."""
    unstored: list[str] = field(default_factory=list)
    """The keys that a ledger had to leave out of `context`, such as those of secrets."""
    unstored_config: list[str] = field(default_factory=list)
    """The same, of `configurable`."""
    variables: dict[str, Any] = field(default_factory=dict)
    """For the prompt. A history that the caller keeps is its `chat_history`."""
    offered: list[str] | None = None
    tool_choice: str | None = None
    output_type: OutputType | None = None
    return_direct: bool = False
    writes_in_turn: bool = False
    """Whether only the `read_only` calls of a reply run at the same time."""
    window: dict[str, Any] | None = None
    """How much of the conversation the model was shown, for the next turn to go on from."""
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
    lease: str | None = None
    """The token under which this copy may be saved. Set by `create` and `acquire`."""
    is_first_turn: bool = False
    """Set by a `create` that began the conversation, so that nobody looks for earlier turns."""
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
            self.context, self.configurable, self.variables = {}, {}, {}

    def interrupt(self) -> list[SavedCall]:
        """Stop the run for good, and return the calls that this closed."""
        open_calls = [call for call in self.calls.values() if call.result is None]
        for call in open_calls:
            call.end(LOST if call.outcome == "running" or call.child else INTERRUPTED)
        self.set_status("stopped", "interrupted")
        return open_calls


def once_prefix(user: str | None) -> str:
    """How this user's `once_key`s begin."""
    return hashlib.sha256(ascii(user).encode()).hexdigest()[:_USER_CHARS]


class Ledger(Protocol):
    """Every method is atomic and may be called from any thread. Each read returns a fresh copy."""

    blocking: bool
    """Whether the methods wait for I/O, and so must be kept off the event loop."""

    def create(self, run: SavedRun, *, leased: bool = True) -> None:
        """Add a run with its messages and calls. Raises `RunExistsError`.

        Unless `leased`, it waits for a worker who knows its id, and does not count as abandoned.
        """

    def load(self, run_id: str) -> SavedRun | None:
        """Read a run without a lease."""

    def acquire(self, run_id: str) -> SavedRun | None:
        """Lease a run and read it. `None` if it is missing or a living worker has it."""

    def save(
        self,
        run: SavedRun,
        *,
        reply: BaseMessage | None = None,
        calls: Sequence[SavedCall] = (),
        state: bytes | None = None,
        release: bool = False,
    ) -> None:
        """Write the run's progress, and these calls. It is safe to repeat after a failure.

        `reply` is the run's new last message, and `calls` are then its new calls. `state` is what
        middleware keeps. `release` ends the lease. Raises `LeaseLostError` or
        `AlreadyClaimedError`.
        """

    def save_late(self, run_id: str, calls: Sequence[SavedCall]) -> None:
        """Without a lease, store results in place of outcomes that are `running` or `unknown`.

        If the database is away, this returns, and they are stored when it is back.
        """

    def claimant(self, once_key: str) -> SavedCall | None:
        """The call that has this key, unless it came to nothing.

        One that only waits for a decision has it until another starts.
        """

    def state(self, run_id: str) -> bytes | None:
        """What middleware kept. A conversation's last finished run has it, and any after that."""

    def let_go(self, run: SavedRun) -> None:
        """Let a lease that could not be released lapse. This never blocks."""

    def abandoned(self, agent: str, limit: int) -> list[str]:
        """The ids of `running` runs that no worker is on and any may resume, oldest first."""

    def turns(self, agent: str, user: str | None, conversation: str) -> Iterator[SavedRun]:
        """A conversation's runs, newest first, read only as far as they are consumed."""
