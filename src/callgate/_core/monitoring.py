"""Log records and OpenTelemetry spans. Neither holds questions, arguments or results."""

import logging
import os
import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from opentelemetry import trace
from pydantic import SecretStr

from callgate._core.ledger import SavedCall

logger = logging.getLogger("callgate")

_tracer = trace.get_tracer("callgate")
_SECRET_NAME = re.compile(r"key|token|secret|password|credential|authorization", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)[^/\s]+@")
_SHORTEST_SECRET = 8  # shorter values, such as "true", would blank out ordinary words


def log_call(run_id: str, call: SavedCall) -> None:
    if logger.isEnabledFor(logging.INFO):
        fields = {
            "run_id": run_id,
            "call_id": call.id,
            "tool": call.name[:100],
            "outcome": call.outcome,
            "attempts": call.attempts,
            "seconds": round(call.seconds, 4),
            "result_chars": len(call.result.text) if call.result else 0,
        }
        # repr, because a model chose the id and the name.
        logger.info("call %s", " ".join(f"{k}={v!r}" for k, v in fields.items()), extra=fields)


def log_exception(what: str, error: BaseException, context: Mapping[str, Any]) -> None:
    """Log a traceback, less the secrets of the environment and the context."""
    text = "".join(traceback.format_exception(error))
    cleaned = _URL_PASSWORD.sub(r"\1***@", text)
    # Longest first, as one secret may hold another.
    for secret in sorted(_secrets([os.environ, context]), key=len, reverse=True):
        cleaned = cleaned.replace(secret, "***")
    if cleaned == text:
        logger.error("%s", what, exc_info=error)
    else:
        logger.error("%s\n%s", what, cleaned)


def _secrets(value: object, *, named: bool = False, depth: int = 6) -> Iterator[str]:
    """Each `SecretStr`, and each string under a key that is named like a secret."""
    if isinstance(value, SecretStr):
        value, named = value.get_secret_value(), True
    if isinstance(value, str) and named:
        # The token of "Bearer token" may be quoted alone.
        yield from (s for s in (value, value.partition(" ")[2]) if len(s) >= _SHORTEST_SECRET)
    elif depth and isinstance(value, Mapping):
        for key, item in value.items():
            secret = named or bool(_SECRET_NAME.search(str(key)))
            yield from _secrets(item, named=secret, depth=depth - 1)
    elif depth and isinstance(value, list | tuple):
        for item in value:
            yield from _secrets(item, named=named, depth=depth - 1)


@contextmanager
def span(operation: str, subject: str, attributes: Mapping[str, Any]) -> Iterator[trace.Span]:
    """A span by the GenAI conventions. An exception leaves only its type, never its text."""
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        yield trace.INVALID_SPAN  # nobody traces, and even a span that is dropped is dear
        return
    known = {f"gen_ai.{key}": value for key, value in attributes.items() if value is not None}
    with _tracer.start_as_current_span(
        f"{operation} {subject}",
        kind=trace.SpanKind.CLIENT if operation == "chat" else trace.SpanKind.INTERNAL,
        attributes={"gen_ai.operation.name": operation, **known},
        record_exception=False,
        set_status_on_exception=False,
    ) as current:
        try:
            yield current
        except Exception as error:
            mark_failed(current, type(error).__name__)
            raise


def mark_failed(failed: trace.Span, kind: str) -> None:
    failed.set_attribute("error.type", kind)
    failed.set_status(trace.StatusCode.ERROR)
