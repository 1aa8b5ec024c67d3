"""Checks the headers that a user supplies, and keeps their secrets out of what comes back."""

import base64
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias
from urllib.parse import quote, quote_plus

from pydantic import SecretStr

from callgate import ToolError, UsageError
from callgate._util.background import call_hook
from callgate._util.logs import log_exception

Headers: TypeAlias = Mapping[str, str | SecretStr | None]
HeaderSource: TypeAlias = Headers | Callable[[Mapping[str, Any]], Headers | Awaitable[Headers]]

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_SECRET = re.compile(r"auth|key|token|secret|pass|cookie|session|signature|credential", re.I)
_PUBLIC = re.compile(r"accept|content-|version|lang|locale|currency|user|mail|tenant", re.I)


def reveal(value: object) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)


def plain_headers(headers: Headers) -> dict[str, str]:
    """The headers as text that is safe to send. An error never quotes a value."""
    if not isinstance(headers, Mapping):
        raise UsageError("headers must map names to values, as in {'X-API-Key': key}.")
    plain = {}
    for name, value in headers.items():
        if not isinstance(name, str) or not _HEADER_NAME.fullmatch(name):
            raise UsageError("A header's name must be one word, such as 'Authorization'.")
        if value is None:
            continue
        plain[name] = reveal(value).strip()
        if _CONTROL.search(plain[name]):
            raise UsageError(f"The header {name} holds a line break or a control character.")
        if str(SecretStr("any")) in plain[name]:
            raise UsageError(f"The header {name} holds a masked SecretStr: use get_secret_value().")
    return plain


async def headers_for(source: HeaderSource, context: Mapping[str, Any]) -> Headers:
    """The headers of one caller, checked."""
    try:
        headers: Headers = await call_hook(source, context) if callable(source) else source
        plain_headers(headers)
    except ToolError:
        raise
    except Exception as error:  # the gate could not tell that nothing had been sent
        log_exception("The function given as `headers` failed", error, context)
        raise ToolError("The caller has no credentials. Nothing was sent.") from None
    return headers


def secret_variables(env: Mapping[str, str | SecretStr]) -> Headers:
    """The environment variables that hold credentials, as opposed to paths and settings."""
    return {k: v for k, v in env.items() if isinstance(v, SecretStr) or _SECRET.search(k)}


class Redactor:
    """Replaces credentials in a server's words: error pages often quote the request."""

    def __init__(self, headers: Headers) -> None:
        self._secrets = sorted(
            {
                spelling
                for name, value in headers.items()
                for secret in _secrets(name, value)
                for spelling in _spellings(secret)
            },
            key=len,
            reverse=True,
        )

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return text

    def data(self, value: Any) -> Any:
        """Redact parsed JSON, in which no escape can disguise a secret."""
        if not self._secrets:
            return value
        if isinstance(value, dict):
            return {self.text(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item) for item in value]
        if isinstance(value, str):
            return self.text(value)
        return "[redacted]" if type(value) is int and str(value) in self._secrets else value


def _secrets(name: str, value: str | SecretStr | None) -> list[str]:
    """The value and its parts, but nothing so short that ordinary data would contain it."""
    certain = isinstance(value, SecretStr) or _SECRET.search(name)
    if value is None or (not certain and _PUBLIC.search(name)):
        return []
    whole = reveal(value).strip()
    scheme, _, token = whole.partition(" ")
    parts = re.findall(r'=\s*"?([^;,"\s]{8,})', whole)  # cookies, and `Token key="..."`
    if scheme.lower() == "basic":
        with suppress(ValueError):
            login = base64.b64decode(token).decode()
            user, _, password = login.partition(":")
            parts += [login, password or user]
    return [part for part in (whole, token.strip(), *parts) if len(part) >= (4 if certain else 8)]


def _spellings(secret: str) -> set[str]:
    escaped = json.dumps(secret)[1:-1]
    return {secret, escaped, escaped.replace("/", r"\/"), quote(secret), quote_plus(secret)}
