"""HTTP errors, with messages that are safe to show to a visitor."""

import math

from pydantic import ValidationError

from callgate import CallgateError, StoreError
from callgate._service.words import words
from callgate._util.logs import log_exception, logger


class RefusedError(Exception):
    """`code` names a sentence in words.json, which `details` fill."""

    def __init__(self, status: int, code: str, *, wait: float = 0, **details: object) -> None:
        self.status, self.code, self.details = status, code, details
        self.headers = {"Retry-After": str(math.ceil(wait))} if wait else {}
        if status == 401:
            self.headers["WWW-Authenticate"] = "Bearer"

    def message(self, language: str) -> str:
        return words("refusals", language)[self.code].format(**self.details)


def invalid(error: ValidationError) -> RefusedError:
    first = error.errors(include_input=False)[0]
    place = ".".join(map(str, first["loc"]))
    return RefusedError(400, "invalid", problem=f"{place or 'body'}: {first['msg']}"[:300])


def as_refusal(error: Exception) -> RefusedError:
    """An error's own message goes to the log, and never to a visitor."""
    if isinstance(error, RefusedError):
        return error
    if isinstance(error, CallgateError):
        logger.error("%s", error)
    else:
        log_exception(f"Unexpected {type(error).__name__} in the service", error, {})
    return RefusedError(503 if isinstance(error, StoreError) else 500, "failed")
