"""Refusing a request to forget that would take more than was meant."""

import math
from collections.abc import Sized
from datetime import date, datetime

from callgate._errors import UsageError


def cut_off(conversation: str | None, user: str | None, before: date | None) -> float:
    """The Unix time before which matching runs go."""
    if conversation is None and user is None and before is None:
        raise UsageError("Say what to forget: a conversation, a user, or all before a date.")
    if conversation is None and user == "":
        raise UsageError("The user to forget is empty.")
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


def require_one_owner(conversation: str | None, owners: Sized) -> None:
    if conversation is not None and len(owners) > 1:
        raise UsageError(
            f"Several users have a conversation {conversation!r}. Name the user as well."
        )
