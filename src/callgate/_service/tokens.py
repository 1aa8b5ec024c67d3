"""Tokens, and the secret that signs them."""

import os
import secrets
import time
from typing import Any

import jwt
from filelock import FileLock

from callgate import UsageError
from callgate._util.projects import Project, user_folder

SHORTEST_SECRET = 32  # any visitor gets a token, against which a short one can be guessed offline
LONGEST_USER = 254
_GUEST_SECONDS = 30 * 86400
_CLOCK_SECONDS = 60  # how far the clock of a site that signs tokens may be ahead of ours


class Tokens:
    def __init__(self, project: Project) -> None:
        self.secret = (os.environ.get("CALLGATE_SECRET") or _own_secret(project)).encode()
        if len(self.secret) < SHORTEST_SECRET:
            raise UsageError(
                f"CALLGATE_SECRET needs {SHORTEST_SECRET} characters or more. "
                "`openssl rand -hex 32` makes one."
            )

    def issue(self, user: str, seconds: float, **claims: object) -> str:
        """A token for someone whose identity is known. An address as `user` counts as verified."""
        if not _is_user(user):
            raise UsageError(f"A user's name has 1 to {LONGEST_USER} printable characters.")
        if "@" in user:
            claims |= {"email": user, "email_verified": True}
        if claims.get("role") == "staff":  # tells it from a token of before their removal
            claims["iat"] = time.time()
        return jwt.encode({"sub": user, "exp": int(time.time() + seconds), **claims}, self.secret)

    def guest(self) -> str:
        return self.issue(f"guest-{secrets.token_hex(16)}", _GUEST_SECONDS, guest=True)

    def claims(self, token: str) -> dict[str, Any] | None:
        """What the token says, or `None` if it is not valid."""
        checks: Any = {"require": ["sub", "exp"], "verify_iat": False}
        try:
            claims = jwt.decode(token, self.secret, ["HS256"], checks, leeway=_CLOCK_SECONDS)
        except jwt.InvalidTokenError:
            return None
        expired = int(claims["exp"]) <= time.time()  # the leeway is for `nbf` alone
        return claims if _is_user(claims["sub"]) and not expired else None

    def notice(self, token: str, audience: str) -> dict[str, Any] | None:
        """As `claims`, for a notice. Its `aud` keeps either kind from passing for the other."""
        checks: Any = {"require": ["aud", "exp"], "verify_iat": False}
        try:
            return jwt.decode(token, self.secret, ["HS256"], checks, audience=audience)
        except jwt.InvalidTokenError:
            return None


def _is_user(user: str) -> bool:
    return bool(user.strip()) and len(user) <= LONGEST_USER and user.isprintable()


def _own_secret(project: Project) -> str:
    """A random secret for this project, made at first need."""
    try:
        shared, own = user_folder() / "secret", project.own_file("secret")
        # Guests reach their conversations only by the tokens that the shared one signed.
        left_there = os.path.lexists(shared) and not own.exists()
        path = shared if project.claim("secret", if_free=left_there) else own
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock"), timeout=30):
            path.touch(mode=0o600)
            if not path.stat().st_size:
                path.write_text(secrets.token_hex(32), encoding="ascii")
            return path.read_text(encoding="utf-8").strip()
    except (OSError, ValueError) as error:
        raise UsageError(f"Set CALLGATE_SECRET, as there is no place for one: {error}") from None
