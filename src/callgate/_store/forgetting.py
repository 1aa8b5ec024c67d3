"""Which runs a request to forget takes, and refusing one that would take more than was meant."""

import math
from collections.abc import Hashable, Iterable
from datetime import date, datetime
from typing import Any, NamedTuple, TypeAlias

from callgate._core.records import Forgotten
from callgate._errors import UsageError

Kept: TypeAlias = Iterable[tuple[str | None, str]]
"""Conversations that are open work elsewhere, each as its user and its id."""


class Candidate(NamedTuple):
    """A run, or a conversation's record, of the agent and the conversation that were named."""

    run: Any
    user: str | None
    conversation: Hashable
    """Runs that share this go or stay together."""
    last_active: float
    is_open: bool
    is_run: bool = True


class Selection:
    """What to forget. Raises `UsageError` unless that is clear."""

    def __init__(self, conversation: str | None, user: str | None, before: date | None) -> None:
        if conversation is None and user is None and before is None:
            raise UsageError("Say what to forget: a conversation, a user, or all before a date.")
        if conversation is None and user == "":
            raise UsageError("The user to forget is empty.")
        self._conversation = conversation
        self._user = None if user is None else _folded(str(user))
        self.moment = _unix_time(before)

    def has_user(self, user: str | None) -> bool:
        return self._user in (None, _folded(user or ""))

    def choose(self, candidates: Iterable[Candidate]) -> tuple[list[Any], Forgotten]:
        """The runs to delete. Age is a conversation's last activity, and spares open work."""
        found = [each for each in candidates if self.has_user(each.user)]
        if self._conversation is not None and len({_folded(each.user or "") for each in found}) > 1:
            raise UsageError(
                f"Several users have a conversation {self._conversation!r}. Name the user as well."
            )
        recent = {each.conversation for each in found if each.last_active >= self.moment}
        old = [each for each in found if each.conversation not in recent]
        in_use = {each.conversation for each in old if each.is_open and self.moment < math.inf}
        chosen = [each for each in old if each.conversation not in in_use]
        report = Forgotten(sum(each.is_run for each in chosen))
        report.kept = sum(each.is_run for each in old) - report
        return [each.run for each in chosen], report


def _folded(user: str) -> str:
    """An e-mail address is the same in any letter case. Other ids may not be."""
    return user.strip().lower() if "@" in user else user


def _unix_time(before: date | None) -> float:
    if before is None:
        return math.inf
    if not isinstance(before, date):
        raise UsageError(f"`before` must be a date or a datetime, not {before!r}.")
    if not isinstance(before, datetime):
        before = datetime(before.year, before.month, before.day)
    try:
        return before.timestamp()
    except (ValueError, OverflowError, OSError):
        raise UsageError(f"The date {before.date()} is out of range.") from None
