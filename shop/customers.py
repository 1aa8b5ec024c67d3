"""Who is asking."""

from collections.abc import Mapping
from typing import Any

from shop.text import one_line

Caller = Mapping[str, Any]


def customer(user: object) -> str | None:
    """An e-mail address as it is stored and compared."""
    if not isinstance(user, str):
        return None
    # `lower` would turn the Kelvin sign into "k", and so one address into another.
    return "\u212a".join(part.lower() for part in one_line(user).split("\u212a")) or None


def email_of(caller: Caller) -> str | None:
    """A guest has an identity, but no address."""
    user = customer(caller.get("user"))
    return user if user and "@" in user else None
