"""Running an admitted call: its timeout, its retries, and what becomes of an exception."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from langchain_core.tools import ToolException

from callgate._core.ledger import SavedCall
from callgate._core.policy import context
from callgate._core.results import Result, failure, tool_error, unknown
from callgate._errors import OutcomeUnknownError, ToolError
from callgate._gate.invoke import Invocation
from callgate._gate.tools import GatedTool
from callgate._gate.values import UnshowableError
from callgate._util.logs import log_exception

_THREAD_ADVICE = (
    ". Each call of a sync tool has a thread of its own: open a connection inside the tool, or"
    " share one by sqlite3.connect(..., check_same_thread=False)"
)


def backoff(attempts: int) -> float:
    """Seconds to wait after that many attempts: about 0.2, doubling up to 5."""
    return min(0.2 * 2.0 ** min(attempts - 1, 5), 5) * random.uniform(0.75, 1)


async def execute(
    gated: GatedTool,
    call: SavedCall,
    asked: Invocation,
    *,
    claim: Callable[[], Awaitable[None]],
    deadline: float,
) -> Result:
    """Run the call, awaiting `claim` before each attempt.

    After `deadline`, on the monotonic clock, nothing is retried and a read is cut short.
    """
    policy = gated.policy
    while True:
        call.attempts += 1
        await claim()
        left = deadline - time.monotonic()
        timeout = min(policy.timeout, left) if policy.read_only else policy.timeout
        result, retryable = await _attempt(gated, call, asked, timeout)
        if not retryable or call.attempts > policy.retries:
            return result
        pause = backoff(call.attempts)
        if time.monotonic() + pause >= deadline:
            return result
        await asyncio.sleep(pause)


async def _attempt(
    gated: GatedTool, call: SavedCall, asked: Invocation, timeout: float
) -> tuple[Result, bool]:
    """The result, and whether it is safe and useful to try again."""
    read_only = gated.policy.read_only
    running = gated.invoker.start(asked)
    try:
        # Unlike wait_for, this does not wait for a tool that ignores its cancellation.
        await asyncio.wait([running], timeout=timeout)
    finally:
        if late := not running.done():
            running.cancel()
            running.add_done_callback(lambda over: over.cancelled() or over.exception())
    if late:
        cause = f"The tool timed out after {timeout:.3g} s."
        return failure("timeout", "TIMEOUT", cause) if read_only else unknown(cause), read_only
    try:
        return running.result(), False
    except OutcomeUnknownError as error:
        cause = str(error)
        return failure("error", "TOOL_ERROR", cause) if read_only else unknown(cause), read_only
    except (ToolError, ToolException) as error:
        return replace(tool_error("error", error), error=error), getattr(error, "retryable", False)
    except KeyboardInterrupt:
        raise
    except asked.signals:
        raise
    except BaseException as error:  # the tool's own: nothing is awaited here
        advice = _THREAD_ADVICE if "thread" in repr(error.args).lower() else ""
        log_exception(f"The tool {call.name} failed{advice}", error, context(asked.config))
        if isinstance(error, UnshowableError):
            message = (
                "The tool ran to its end, but its result cannot be shown. Do not try it again."
            )
        elif read_only:
            message = "The tool failed with an internal error."
        else:
            message = (
                "The tool failed with an internal error, maybe after taking effect. "
                "Do not try it again."
            )
        failed = failure("error", "INTERNAL_ERROR", message, in_doubt=not read_only)
        return replace(failed, error=error), False
