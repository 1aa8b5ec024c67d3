"""What the operator sets, in the environment."""

import math
import os
import re
from dataclasses import dataclass, fields, replace
from typing import Any

from yarl import URL

from callgate import UsageError
from callgate._service.site import Site


@dataclass(frozen=True)
class Quotas:
    """Each is set by `CALLGATE_` and its name in capitals. A rate is messages in a minute."""

    message_chars: int = 4000
    visitor_rate: int = 20
    guest_rate: int = 60
    """For all the guests at one address, since a new identity costs them nothing."""
    address_rate: int = 1200
    read_rate: int = 60
    """One user's requests that load or change a conversation, in each worker."""
    runs_at_once: int = 1000
    """In each worker."""
    daily_cost: float = 10.0
    """US dollars in a UTC day."""
    daily_tokens: int = 20_000_000
    """Bounds a model whose price is not known."""
    visitor_share: float = 0.1
    """The part of the day's limits that one user may spend."""
    address_share: float = 0.25
    """The same for the guests at one address, and again for those signed in there."""
    guests_share: float = 0.6
    wait_minutes: float = 5.0
    """How long a customer waits before staff get a mail."""
    silence_seconds: float = 30.0
    """How long the model may say nothing. 0 is for ever."""
    unseen_seconds: float = 120.0
    """How long a reply from staff may stay unseen before the customer gets a mail."""


def quotas() -> Quotas:
    chosen: dict[str, Any] = {}
    for field in fields(Quotas):
        name = f"CALLGATE_{field.name.upper()}"
        if text := os.environ.get(name, "").strip():
            try:
                value = int(text) if field.type is int else float(text)
            except ValueError:
                value = -1
            if not 0 <= value < math.inf:
                kind = "a whole number" if field.type is int else "a number such as 2.50"
                raise UsageError(f"{name} must be {kind}, 0 or more, not {text!r}.")
            chosen[field.name] = value
    return Quotas(**chosen)


def origins() -> list[str]:
    """The other sites that may embed the chat and call the routes, as browsers spell them."""
    return [_origin(entry) for entry in os.getenv("CALLGATE_ORIGINS", "").replace(",", " ").split()]


def public_url() -> str:
    """Where people reach the service, for links in mail. It has no slash at its end."""
    text = os.environ.get("CALLGATE_URL", "").strip().rstrip("/")
    if text and not re.fullmatch(r"https?://[^\s/?#]+(/[^\s?#]*)?", text):
        raise UsageError(f"CALLGATE_URL is written like https://chat.shop.example, not {text!r}.")
    return text


def branded(site: Site) -> Site:
    chosen: dict[str, Any] = {
        name: value
        for name in ("name", "colour", "language")
        if (value := os.environ.get(f"CALLGATE_SITE_{name.upper()}", "").strip())
    }
    return replace(site, **chosen)


def _origin(entry: str) -> str:
    try:
        url = URL(entry)
        if url.scheme in ("http", "https") and url.host and "*" not in entry:
            return f"{url.scheme}://{url.host_port_subcomponent}"
    except ValueError:
        pass
    raise UsageError(
        f"CALLGATE_ORIGINS lists whole addresses, such as https://shop.example, not {entry!r}."
    )
