"""Who counts as staff or as an owner, and the link that signs a new member in."""

import re
import secrets
import time
from collections.abc import Mapping
from typing import Any

import jwt

from callgate._seams import Member
from callgate._service.tokens import LONGEST_USER, Tokens
from callgate._service.words import words

LINK_DAYS = 7
LINK_AUDIENCE = "staff/link"
OWNERS_URL = "owners_url"
"""The setting that holds the address at which an owner last opened the console."""
# One mailbox, in ASCII: nothing that a mail server could read as a list, a route or a header.
_EMAIL = re.compile(r"[A-Za-z0-9._+'&=-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+")


def is_address(text: str) -> bool:
    return len(text) <= LONGEST_USER and bool(_EMAIL.fullmatch(text))


def folded(name: str | None) -> str:
    """An e-mail address is the same in any letter case. Other names may not be."""
    name = (name or "").strip()
    return name.lower() if "@" in name else name


def role_of(
    members: Mapping[str, Member], names: set[str], claims: Mapping[str, Any] | None
) -> str | None:
    """What a caller who is said to be staff may do. `None` if they have been removed.

    Until there is an owner, staff with no account act as one, so that someone can add the first.
    """
    if not (accounts := [members[name] for name in sorted(names) if name in members]):
        return "staff" if any(each.role == "owner" for each in members.values()) else "owner"
    issued = time.time() if claims is None else claims.get("iat")
    for account in accounts:
        is_newer = isinstance(issued, int | float) and issued > (account.removed or 0)
        if account.role is None or (account.removed and not is_newer):
            return None
    return accounts[0].role


def link(tokens: Tokens, service_url: str, email: str) -> str:
    """Its secret is in the fragment, which a browser sends to no server."""
    now = time.time()
    claims = {"sub": email, "aud": LINK_AUDIENCE, "jti": secrets.token_hex(16), "iat": now}
    secret = jwt.encode(claims | {"exp": int(now + LINK_DAYS * 86400)}, tokens.secret)
    return f"{service_url}/console#link={secret}"


def invitation(site_name: str, language: str, address: str) -> tuple[str, str]:
    """The subject and text of the mail that carries a link."""
    said = words("console", language)
    subject = " ".join(said["invitation_subject"].format(name=site_name).split())
    return subject, said["invitation_body"].format(link=address, days=LINK_DAYS)
