"""Who is asking."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa

from shop import demo
from shop.database import reading
from shop.schema import state
from shop.text import one_line

Caller = Mapping[str, Any]

_UNVERIFIED = "unverified:"
_LONGEST_ADDRESS = 254


def identify(claims: Mapping[str, Any]) -> dict[str, str]:
    """The user for a token. Only a verified address becomes one, since it opens its orders."""
    account, email = claims["sub"], claims.get("email")
    # Conversations are stored under `sub` as it is spelt, so that spelling is preferred.
    address = account if email is None or customer(email) == customer(account) else email
    if claims.get("email_verified") is True and _is_address(address):
        return {"user": address}
    if "@" in account or account.lower().startswith(_UNVERIFIED):
        return {"user": unverified(account)}
    return {"user": account}


def unverified(address: str) -> str:
    """The user for an account that only claims an address. It has no @, and so no orders."""
    return _UNVERIFIED + quote(customer(address) or "", safe="").lower()


def demo_sign_in() -> dict[str, str]:
    """The command line's default context: a customer in the demo shop, nobody in a real one."""
    with reading() as db:
        return {"user": demo.CUSTOMER} if db.scalar(sa.select(state.c.demo)) else {}


def _is_address(text: object) -> bool:
    fits = isinstance(text, str) and len(text) <= _LONGEST_ADDRESS and text.isprintable()
    return fits and "@" in str(text)


def customer(user: object) -> str | None:
    """An e-mail address as it is stored and compared."""
    if not isinstance(user, str):
        return None
    # `lower` would turn the Kelvin sign into "k", and so one address into another.
    return "\u212a".join(part.lower() for part in one_line(user).split("\u212a")) or None


def account_id(user: object) -> int | None:
    """The WooCommerce account of a user whom the WordPress plugin signed in."""
    found = re.fullmatch(r"wc-([1-9][0-9]{0,17})", str(user))
    return int(found[1]) if found else None


def email_of(caller: Caller) -> str | None:
    """A guest has an identity, but no address."""
    user = customer(caller.get("user"))
    return user if user and "@" in user else None
