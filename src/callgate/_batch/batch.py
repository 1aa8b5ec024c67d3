"""Taking a file's records through their runs, a few at once, and giving the results in order."""

import asyncio
from collections.abc import AsyncGenerator, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from pydantic_core import to_jsonable_python

from callgate import CallgateError, ModelError, Run, StoreError, Usage
from callgate._batch.budget import Budget
from callgate._batch.pace import Pace
from callgate._batch.plan import Job
from callgate._batch.records import BadLine
from callgate._seams import (
    LONGEST_WAIT,
    PACER,
    Caller,
    HandOver,
    Runner,
    SavedRun,
    TooLongError,
    TransientError,
    consult,
    run_view,
)
from callgate._util.logs import log_exception

MOST_FAILURES = 50
"""New runs that the model may fail in a row, before the fault is taken to be the model's."""
_RESULTS_AHEAD = 2000  # of a slow run, which they wait for
_TRIES_AT_RATE_LIMIT = 10
_POLL_SECONDS = 0.5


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


class Place(Protocol):
    """Where runs are worked on."""

    async def work(self, run: SavedRun, hand_over: HandOver) -> Run:
        """Start or resume a run. It comes back `running` where it has to wait for another."""


class Here:
    def __init__(self, runner: Runner) -> None:
        runner.parts()  # a missing key is one error, not one a line
        self._runner, self._pace = runner, Pace()

    async def work(self, run: SavedRun, hand_over: HandOver) -> Run:
        PACER.set(self._pace)
        caller = Caller(context=run.context, hand_over=hand_over)
        attempt = partial(self._runner.start, run, caller)
        for _ in range(_TRIES_AT_RATE_LIMIT - 1):
            try:
                return await attempt()
            except TransientError as error:
                if error.status != 429 or (error.wait or 0) > LONGEST_WAIT:
                    raise
            attempt = partial(self._runner.resume, run.id, {}, caller)
        return await attempt()


class Batch:
    def __init__(self, runner: Runner, place: Place, budget: Budget, concurrency: int) -> None:
        self._ledger, self._place, self._budget = runner.ledger(), place, budget
        self._slots = asyncio.Semaphore(concurrency)
        self._ahead = concurrency + _RESULTS_AHEAD
        self._hand_over = HandOver()
        self._failures = 0
        self._model_fault: str | None = None

    def suspend(self) -> None:
        """Start nothing more, and leave the runs under way to a later attempt."""
        self._hand_over.request()

    async def results(
        self, jobs: Iterable[Job | BadLine]
    ) -> AsyncGenerator[Result | BadLine, None]:
        """However this ends, no run is cancelled: that would interrupt it for good."""
        queue: asyncio.Queue[asyncio.Task[Result] | BadLine | None] = asyncio.Queue(self._ahead)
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
                if self._hand_over.wanted:
                    self._slots.release()  # a run may be waiting to get its own back
                    break
                item = asyncio.create_task(self._result(job)) if isinstance(job, Job) else job
                await queue.put(item)
        finally:
            await queue.put(None)

    async def _result(self, job: Job) -> Result:
        try:
            return await self._settle(job)
        except StoreError:
            self.suspend()
            raise
        finally:
            self._slots.release()

    async def _settle(self, job: Job) -> Result:
        saved = await consult(self._ledger, partial(self._ledger.load, job.run.id))
        if saved and saved.has_ended:
            return _result(job, run_view(saved))
        if halt := self._budget.problem or self._model_fault:
            if saved and saved.status == "paused":
                return _result(job, run_view(saved))
            run_id = saved.id if saved else None
            return Result(id=job.id, line=job.line, run_id=run_id, status="skipped", error=halt)
        problem = None
        try:
            run: Run | None = await self._work(job.run)
            self._failures = 0
        except StoreError:
            raise
        except Exception as error:
            run, problem = getattr(error, "run", None), explained(error, job.run)
            # Runs that failed before don't count, so that each attempt gets further.
            self._failures += isinstance(error, ModelError) and not (
                saved or isinstance(error, TooLongError)
            )
            if self._failures >= MOST_FAILURES:
                self._model_fault = f"The model failed {MOST_FAILURES} runs in a row."
        if run is None:
            return Result(
                id=job.id, line=job.line, run_id=job.run.id, status="failed", error=problem
            )
        self._budget.add(run.usage, saved.usage if saved else Usage())
        return _result(job, run, problem)

    async def _work(self, saved: SavedRun) -> Run:
        """Wait where another process has the run, or a dead one's call has yet to time out."""
        while True:
            run = await self._place.work(saved, self._hand_over)
            if run.status != "running" or self._hand_over.wanted:
                return run
            self._slots.release()
            await asyncio.sleep(_POLL_SECONDS)
            await self._slots.acquire()


def explained(error: Exception, run: SavedRun | None = None) -> str:
    """Words that are fit to show. Any other error's may hold a secret, and go to the log."""
    if isinstance(error, CallgateError):
        return str(error)
    log_exception(what := f"Unexpected {type(error).__name__}", error, run.context if run else {})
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
