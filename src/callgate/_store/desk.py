"""What a service keeps beside the runs: the talk between staff and a customer, and counters."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from callgate._core.ledger import Ledger, SavedRun
from callgate._core.records import Run
from callgate._core.view import run_view


@dataclass(frozen=True, kw_only=True)
class Note:
    """Something said past the assistant. It follows a run, and is deleted with that run."""

    run: str
    id: str
    kind: Literal["user", "staff", "taken", "returned"]
    """Who wrote it; or that staff took the conversation over, or handed it back."""
    author: str | None = None
    """The member of staff."""
    text: str = ""
    created: float


class Allowance(NamedTuple):
    """At most so many uses in the seconds that follow the first."""

    key: str
    most: int
    seconds: float


class Desk(Protocol):
    """Every method is atomic, and blocks if the ledger's do."""

    @property
    def ledger(self) -> Ledger: ...

    def notes(self, run_ids: Sequence[str]) -> list[Note]:
        """Those that follow these runs, oldest first."""

    def add_note(self, note: Note) -> None:
        """Does nothing if its run is gone, or already has a note of this id."""

    def use(self, allowances: Sequence[Allowance]) -> float:
        """Count a use of each in turn. Return 0, or stop at one that is spent and give the wait."""

    def add(self, amounts: Mapping[str, float], seconds: float) -> None:
        """Add to counters, which last this long if they are new."""

    def totals(self, keys: Sequence[str]) -> list[float]: ...

    def sweep(self) -> None:
        """Delete what has expired."""

    def adopt(self, agent: str, guest: str, user: str) -> None:
        """Make a guest's runs, and so their conversations, the user's."""

    def waiting(self, agent: str, limit: int) -> list[SavedRun]:
        """The runs with a pending call, oldest first."""

    def search(
        self, agent: str, text: str, before: str | None, limit: int
    ) -> tuple[list[SavedRun], str | None]:
        """The newest runs that mention `text`, and the `before` that would find older ones."""


def as_of_now(run: SavedRun) -> Run:
    """A stored call expires only when its run is next resumed, but reads so from its deadline."""
    for call in run.calls.values():
        for each in call.to_decide:
            each.outcome = "expired" if each.has_expired(time.time()) else each.outcome
    return run_view(run)


def adopted(context: Mapping[str, Any], user: str) -> dict[str, Any]:
    """A guest's context as the user's. A run that has ended keeps none."""
    kept = {key: value for key, value in context.items() if key != "guest"}
    return kept and kept | {"user": user}


def mentions(text: str, notes: Sequence[Note]) -> Callable[[SavedRun], bool]:
    """Whether a run's user, messages or notes hold the text, in any letter case."""
    wanted = text.lower()
    noted = {note.run for note in notes if wanted in note.text.lower()}

    def test(run: SavedRun) -> bool:
        places = [run.user or "", *(message.text for message in run.messages)]
        return run.id in noted or any(wanted in place.lower() for place in places)

    return test
