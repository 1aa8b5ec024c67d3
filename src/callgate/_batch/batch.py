"""Taking a file's records through their runs, a few at once, and giving the results in order."""

import asyncio
from collections.abc import AsyncGenerator, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic_core import to_jsonable_python

from callgate import (
    Agent,
    CallgateError,
    ModelError,
    Run,
    RunNotFoundError,
    StoreError,
    Usage,
    UsageError,
)
from callgate._batch.budget import Budget
from callgate._batch.pace import Pace
from callgate._batch.plan import Job
from callgate._batch.records import BadLine
from callgate._errors import TooLongError
from callgate._seams import LONGEST_WAIT, TransientError, run_until
from callgate._util.logs import log_exception

MOST_FAILURES = 50
"""New runs that the model may fail in a row, before the fault is taken to be the model's."""
_RESULTS_AHEAD = 2000  # of a slow run, which they wait for
_TRIES_AT_RATE_LIMIT = 10
_POLL_SECONDS = 0.5
ENDED = ("done", "stopped")


@dataclass(frozen=True, kw_only=True)
class Result:
    """A line of the output."""

    id: str | int
    line: int
    run_id: str | None = None
    status: str
    reason: str | None = None
    output: str = ""
    value: Any = None
    error: str | None = None


class Runner(Protocol):
    async def work(self, job: Job, suspend: asyncio.Event) -> Run:
        """Start or resume a run. It comes back `running` where it has to wait for another."""


class LocalRunner:
    def __init__(self, agent: Agent) -> None:
        self._agent, self._pace = agent, Pace(LONGEST_WAIT)

    async def work(self, job: Job, suspend: asyncio.Event) -> Run:
        tries_left = _TRIES_AT_RATE_LIMIT
        while True:
            try:
                return await run_until(
                    suspend, self._agent, job.question, job.options, pacer=self._pace
                )
            except TransientError as error:
                tries_left -= 1
                if not tries_left or error.status != 429 or (error.wait or 0) > LONGEST_WAIT:
                    raise


class Batch:
    def __init__(self, agent: Agent, runner: Runner, budget: Budget, concurrency: int) -> None:
        self.reused = 0
        """How many of its runs had ended in an earlier attempt."""
        self._agent, self._runner, self._budget = agent, runner, budget
        self._slots = asyncio.Semaphore(concurrency)
        self._ahead = concurrency + _RESULTS_AHEAD
        self._suspend = asyncio.Event()
        self._failures = 0
        self._model_fault: str | None = None

    def suspend(self) -> None:
        """Start nothing more, and leave the runs under way to a later attempt."""
        self._suspend.set()

    async def results(
        self, jobs: Iterable[Job | BadLine]
    ) -> AsyncGenerator[Result | BadLine, None]:
        """However this ends, no run is cancelled: that would interrupt it for good."""
        queue: asyncio.Queue[asyncio.Task[Result | BadLine] | BadLine | None]
        queue = asyncio.Queue(self._ahead)
        feeding = asyncio.create_task(self._feed(jobs, queue))
        try:
            while (item := await queue.get()) is not None:
                yield item if isinstance(item, BadLine) else await asyncio.shield(item)
        finally:
            self.suspend()
            while item is not None:
                if isinstance(item := await queue.get(), asyncio.Task):
                    await asyncio.gather(item, return_exceptions=True)
        await feeding

    async def _feed(self, jobs: Iterable[Job | BadLine], queue: asyncio.Queue[Any]) -> None:
        try:
            for job in jobs:
                if isinstance(job, Job):
                    await self._slots.acquire()
                if self._suspend.is_set():
                    self._slots.release()  # a run may be waiting to get its own back
                    break
                item = asyncio.create_task(self._result(job)) if isinstance(job, Job) else job
                await queue.put(item)
        finally:
            await queue.put(None)

    async def _result(self, job: Job) -> Result | BadLine:
        try:
            return await self._settle(job)
        except StoreError:
            self.suspend()
            raise
        finally:
            self._slots.release()

    async def _settle(self, job: Job) -> Result | BadLine:
        saved = await stored(self._agent, job)
        if saved and saved.status in ENDED:
            self.reused += 1
            return _result(job, saved)
        if halt := self._budget.problem or self._model_fault:
            if saved and saved.status == "paused":
                return _result(job, saved)
            run_id = saved.id if saved else None
            return Result(id=job.id, line=job.line, run_id=run_id, status="skipped", error=halt)
        problem = None
        try:
            run: Run | None = await self._work(job)
            self._failures = 0
        except StoreError:
            raise
        except Exception as error:
            if isinstance(error, UsageError) and not await stored(self._agent, job):
                return BadLine(job.line, str(error))  # the agent did not take the question
            run, problem = getattr(error, "run", None), explained(error, job.context)
            # Runs that failed before don't count, so that each attempt gets further.
            self._failures += isinstance(error, ModelError) and not (
                saved or isinstance(error, TooLongError)
            )
            if self._failures >= MOST_FAILURES:
                self._model_fault = f"The model failed {MOST_FAILURES} runs in a row."
        if run is None:
            return Result(
                id=job.id, line=job.line, run_id=job.run_id, status="failed", error=problem
            )
        self._budget.add(run.usage, saved.usage if saved else Usage())
        return _result(job, run, problem)

    async def _work(self, job: Job) -> Run:
        """Wait where another process has the run, or a dead one's call has yet to time out."""
        while True:
            run = await self._runner.work(job, self._suspend)
            if run.status != "running" or self._suspend.is_set():
                return run
            self._slots.release()
            await asyncio.sleep(_POLL_SECONDS)
            await self._slots.acquire()


async def stored(agent: Agent, job: Job) -> Run | None:
    try:
        return await agent.aload(job.run_id)
    except RunNotFoundError:
        return None


def explained(error: Exception, context: Mapping[str, Any]) -> str:
    """Words that are fit to show. Any other error's may hold a secret, and go to the log."""
    if isinstance(error, CallgateError):
        return str(error)
    log_exception(what := f"Unexpected {type(error).__name__}", error, context)
    return f"{what}."


def _result(job: Job, run: Run, error: str | None = None) -> Result:
    return Result(
        id=job.id,
        line=job.line,
        run_id=run.id,
        status="failed" if error else run.status,
        reason=run.reason,
        output=run.output,
        value=to_jsonable_python(run.value, fallback=str, inf_nan_mode="null"),
        error=error,
    )
