"""The exceptions that tools raise and callers catch."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from callgate._core.records import Run


class ToolError(Exception):
    """A tool's failure, in words that the model may read.

    `retryable=True` promises that nothing took effect, so the gate may try the call again.
    `code` names the cause for programs, and reaches the model as `reason`.
    """

    def __init__(self, message: str, *, retryable: bool = False, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.retryable = retryable


class OutcomeUnknownError(ToolError):
    """A tool cannot tell whether it took effect, as when a connection drops after a request.

    The gate treats it like a timeout: unless the tool is `read_only`, it never runs again.
    """


class CallgateError(Exception):
    """Base of the errors that a caller can act on. The message is fit to show as it is."""


class _RunError(CallgateError):
    def __init__(self, message: str = "", *, run: Run | None = None) -> None:
        super().__init__(message)
        self.run = run


class ModelError(_RunError):
    """The backend failed for good. `run` holds the work so far, and can be resumed.

    `run` is `None` where the model could not even be set up.
    """

    original: Exception | None = None
    """As the model raised it. Its text may hold a secret."""


class TooLongError(ModelError):
    """The request does not fit the model's context. The run leaves something out and asks again."""


class MiddlewareError(ModelError):
    """Middleware raised what is now `__cause__`. `run` can be resumed."""


class UsageError(CallgateError, ValueError):
    """The program asked for something that cannot work, such as forcing an unknown tool."""


class RunNotFoundError(CallgateError, LookupError):
    """There is no such run, or it is another user's: the two read alike."""


class StoreError(_RunError):
    """The store cannot be opened, read or written.

    Where that ended a run, `run` holds the work so far, results that could not be saved included.
    """


class StoreAwayError(StoreError):
    """The database is unreachable or busy, which may pass."""
