"""Log records and OpenTelemetry spans. Neither holds questions, arguments or results."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from opentelemetry import trace

from callgate._core.ledger import SavedCall
from callgate._util.logs import logger

FLAGGED_ABOVE = 0.05
"""The error rate past which the statistics flag a tool."""
_tracer = trace.get_tracer("callgate")
_run_id = ContextVar("run_id", default="")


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


@contextmanager
def span(
    operation: str, subject: str, attributes: Mapping[str, Any], run_id: str | None = None
) -> Iterator[trace.Span]:
    """A span by the GenAI conventions. An exception leaves only its type, never its text."""
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        yield trace.INVALID_SPAN  # nobody traces, and even a span that is dropped is dear
        return
    known = {f"gen_ai.{key}": value for key, value in attributes.items() if value is not None}
    token = _run_id.set(run_id := run_id or _run_id.get())
    with _tracer.start_as_current_span(
        f"{operation} {subject}",
        kind=trace.SpanKind.CLIENT if operation == "chat" else trace.SpanKind.INTERNAL,
        attributes={"gen_ai.operation.name": operation, "callgate.run.id": run_id, **known},
        record_exception=False,
        set_status_on_exception=False,
    ) as current:
        try:
            yield current
        except Exception as error:
            mark_failed(current, type(error).__name__)
            raise
        finally:
            _run_id.reset(token)


def mark_failed(failed: trace.Span, kind: str) -> None:
    failed.set_attribute("error.type", kind)
    failed.set_status(trace.StatusCode.ERROR)
