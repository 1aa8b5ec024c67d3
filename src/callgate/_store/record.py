"""A conversation's record as plain values. Importing them does not import SQLAlchemy."""

import re
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from callgate._core.ledger import SavedRun
from callgate._core.output import FINAL_ANSWER
from callgate._core.records import Call, Reason, Run, Status
from callgate._core.view import run_view

State: TypeAlias = Literal["assistant", "waiting", "staff", "closed"]
Kind: TypeAlias = Literal[
    "customer", "staff", "note", "decision", "person", "taken", "returned", "closed"
]
"""A message from either side; staff's internal note; a decision on calls; or a change of state."""

_SERVED_RUN = re.compile(r"served-[0-9a-f]{24}")


class Conversation(NamedTuple):
    id: str
    """Stays the same when a sign-in changes the owner."""
    user: str | None
    name: str
    """What its owner calls it: `Run.conversation`."""
    title: str
    state: State
    assignee: str | None
    contact: str | None
    rating: int | None
    position: int
    """Grows with every change."""
    created: float
    active: float
    since: float
    """When it came into this state."""
    customer_unread: int | None
    """The position of the newest message that the customer has not seen."""
    staff_unread: int | None

    @property
    def is_with_staff(self) -> bool:
        return self.state in ("waiting", "staff")


class Entry(NamedTuple):
    position: int
    id: str
    kind: Kind
    author: str | None
    text: str
    created: float
    run: str | None
    """The run that answers a message, if the assistant gets it, or that a decision is for."""
    is_open: bool
    """Whether it waits for its turn, or is having it."""
    problem: str | None
    """Why its turn came to nothing."""
    cause: str | None
    """The error behind that problem. It is for staff alone."""


class Member(NamedTuple):
    """One of the staff."""

    name: str
    role: Literal["owner", "staff"] | None
    """`None` once they are removed."""
    removed: float | None
    """When that last happened. No token from before it counts, even if they are added again."""


class Reply(NamedTuple):
    text: str
    call_ids: Sequence[str]


@dataclass(slots=True, kw_only=True)
class Answer:
    """What a transcript shows of a run. It is many times cheaper to read than a `Run`."""

    id: str
    status: Status = "running"
    reason: Reason | None = None
    abandoned: bool = False
    replies: list[Reply] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)

    @classmethod
    def of(cls, run: Run) -> Self:
        replies = [
            Reply(str(each.text), [call["id"] for call in getattr(each, "tool_calls", ())])
            for each in run.messages
            if each.type == "ai"
        ]
        ending: dict[str, Any] = {"status": run.status, "reason": run.reason}
        return cls(id=run.id, abandoned=run.abandoned, replies=replies, calls=run.calls, **ending)

    @property
    def pending(self) -> list[Call]:
        return [call for call in self.calls if call.outcome == "pending"]

    @property
    def output(self) -> str:
        """As `Run.output`."""
        if not self.replies:
            return ""
        if self.status == "done" and (calls := self.calls_of(self.replies[-1])):
            return next((c for c in calls if c.name == FINAL_ANSWER), calls[0]).result or ""
        return self.replies[-1].text

    def calls_of(self, reply: Reply) -> list[Call]:
        """Its own, and those that wait inside a sub-agent that it called."""
        if not (asked := reply.call_ids):
            return []
        inside = tuple(f"{call_id}/" for call_id in asked)
        return [call for call in self.calls if call.id in asked or call.id.startswith(inside)]


class History(NamedTuple):
    """Some of a conversation's entries, oldest first, as they were at one moment."""

    conversation: Conversation | None
    entries: list[Entry]
    answers: dict[str, Answer]
    """By run."""

    @property
    def latest(self) -> Answer | None:
        runs = (entry.run for entry in reversed(self.entries) if entry.kind == "customer")
        return next((self.answers[run] for run in runs if run in self.answers), None)


class Job(NamedTuple):
    """An entry whose turn it is, for the worker that has the conversation's lease."""

    lease: str
    conversation: Conversation
    entry: Entry
    context: dict[str, Any] | None
    """The sender's, as far as it could be stored. `None` for a decision made by someone else."""
    details: dict[str, Any]
    """What was posted with it, and under `unstored` the keys that `context` lacks."""
    status: Status | None
    """That of its run, if there is one already."""
    unfinished: str | None
    """An earlier run that has to end before a new one starts."""
    missed: list[Entry]
    """What staff and the customer have written since the assistant's last turn."""


class Unseen(NamedTuple):
    """A conversation whose customer has neither seen a reply nor been mailed about it."""

    id: str
    since: float
    """When the oldest such reply was written."""
    position: int
    """That of the newest."""
    reach: dict[str, Any] | None
    """Their verified `email`, if any, their `language`, and the `url` where they chat."""
    contact: str | None


class Allowance(NamedTuple):
    """At most so many uses in the seconds that follow the first."""

    key: str
    most: int
    seconds: float


def served_run_id() -> str:
    """The id of a run that answers a stored message, and must not outlive it."""
    return f"served-{secrets.token_hex(12)}"


def is_served(run_id: str) -> bool:
    return bool(_SERVED_RUN.fullmatch(run_id))


def as_of_now(run: SavedRun) -> Run:
    """A stored call expires only when its run is next resumed, but reads so from its deadline."""
    for call in run.calls.values():
        for each in call.to_decide:
            each.outcome = "expired" if each.has_expired(time.time()) else each.outcome
    return run_view(run)


def adopted(context: Mapping[str, Any], user: str | None) -> dict[str, Any]:
    """A guest's context as the user's. A run that has ended keeps none."""
    kept = {key: value for key, value in context.items() if key not in ("guest", "origin")}
    return kept and kept | {"user": user}
