"""The `callgate` logger, and tracebacks without secrets."""

import logging
import os
import re
import traceback
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import SecretStr

logger = logging.getLogger("callgate")

SECRET_NAME = re.compile(r"key|token|secret|password|credential|authorization", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)[^/\s]+@")
_SHORTEST_SECRET = 8  # shorter values, such as "true", would blank out ordinary words


def log_exception(what: str, error: BaseException, context: Mapping[str, Any]) -> None:
    """Log a traceback, less the secrets of the environment and the context."""
    text = "".join(traceback.format_exception(error))
    cleaned = without_secrets(text, context)
    if cleaned == text:
        logger.error("%s", what, exc_info=error)
    else:
        logger.error("%s\n%s", what, cleaned)


def without_secrets(text: str, context: Mapping[str, Any]) -> str:
    text = _URL_PASSWORD.sub(r"\1***@", text)
    # Longest first, as one secret may hold another.
    for secret in sorted(_secrets([os.environ, context]), key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


def _secrets(value: object, *, named: bool = False, depth: int = 6) -> Iterator[str]:
    """Each `SecretStr`, and each string under a key that is named like a secret."""
    if isinstance(value, SecretStr):
        value, named = value.get_secret_value(), True
    if isinstance(value, str) and named:
        # The token of "Bearer token" may be quoted alone.
        yield from (s for s in (value, value.partition(" ")[2]) if len(s) >= _SHORTEST_SECRET)
    elif depth and isinstance(value, Mapping):
        for key, item in value.items():
            secret = named or bool(SECRET_NAME.search(str(key)))
            yield from _secrets(item, named=secret, depth=depth - 1)
    elif depth and isinstance(value, list | tuple):
        for item in value:
            yield from _secrets(item, named=named, depth=depth - 1)
