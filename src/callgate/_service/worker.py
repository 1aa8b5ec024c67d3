"""A process's background work: its runs, recovering abandoned ones, and the site's jobs."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import TYPE_CHECKING, Any

from callgate import CallgateError, Run
from callgate._service.conversations import Conversations
from callgate._service.limits import Limiter
from callgate._service.refusals import RefusedError, as_refusal
from callgate._service.site import Site
from callgate._util.background import call_hook
from callgate._util.forks import after_fork
from callgate._util.logs import log_exception, logger

if TYPE_CHECKING:
    from callgate import Agent, Handle

RECOVER_SECONDS = 2
HAND_OVER_SECONDS = 35  # a call that has started gets 30 by default
_SWEEP_SECONDS = 60
_JOB_POLL_SECONDS = 30
_MOST_RECOVERED = 100


class Worker:
    def __init__(
        self, agent: "Agent", site: Site, conversations: Conversations, limiter: Limiter
    ) -> None:
        self._agent = agent
        self._site = site
        self._conversations = conversations
        self._limiter = limiter
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._runs: dict[asyncio.Task[None], Handle] = {}
        self._starting = 0
        self._tasks: list[asyncio.Task[None]] = []

    def start(self) -> None:
        """Called for each request too, as an application that is mounted gets no lifespan."""
        if self._tasks and not self._tasks[0].done():
            return
        sweep = partial(self._conversations.consult, self._conversations.desk.sweep)
        tasks = [_repeat(sweep, _SWEEP_SECONDS), _attempt(self._agent.awarm)]
        if self._agent.store is not None:
            tasks.append(_repeat(self._recover, RECOVER_SECONDS))
        for place, (job, seconds) in enumerate(self._site.jobs.items()):
            poll = partial(self._run_if_due, f"job {place} {_name(job)}", job, seconds)
            tasks.append(_repeat(poll, min(seconds, _JOB_POLL_SECONDS)))
        self._tasks = list(map(_detached, tasks))

    async def stop(self) -> None:
        """Hand the runs over to whoever shares the store. With no store, let them finish."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        waits = list(self._runs)
        if self._agent.store is not None:
            waits += [asyncio.create_task(_attempt(run.asuspend)) for run in self._runs.values()]
        if waits:
            await asyncio.wait(waits, timeout=HAND_OVER_SECONDS)

    async def begin(
        self, start: Callable[[], Awaitable["Handle"]], before: Run | None = None
    ) -> tuple["Handle", asyncio.Task[None]]:
        """Start or resume a run, if under the limit. The task ends once its usage is counted."""
        if self._free_slots() <= 0:
            raise RefusedError(503, "busy", wait=5)
        self._starting += 1
        try:
            handle = await start()
        finally:
            self._starting -= 1
        return handle, self._track(handle, before)

    def _free_slots(self) -> int:
        return self._limiter.quotas.runs_at_once - len(self._runs) - self._starting

    def _track(self, handle: "Handle", before: Run | None) -> asyncio.Task[None]:
        async def charge_at_end() -> None:
            try:
                run: Run | None = await handle.aresult()
            except Exception as error:
                as_refusal(error)
                run = getattr(error, "run", None)
            if run and run.status != "running":  # else the worker that takes it over counts it
                await self._limiter.charge(run, before)

        task = asyncio.create_task(_attempt(charge_at_end))
        self._runs[task] = handle
        task.add_done_callback(self._runs.pop)
        return task

    async def _recover(self) -> None:
        if (free := min(self._free_slots(), _MOST_RECOVERED)) > 0:
            for handle in await self._agent.arecover(limit=free):
                self._track(handle, None)

    async def _run_if_due(self, name: str, job: Callable[[], object], seconds: float) -> None:
        if not await self._limiter.wait_for((name, 1, seconds)):
            await call_hook(job)


def _name(job: object) -> str:
    return getattr(job, "__qualname__", "")


def _detached(task: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """A task without the context variables of the request that happened to start it."""
    return asyncio.create_task(task, context=contextvars.Context())


async def _attempt(work: Callable[[], Awaitable[object]]) -> None:
    try:
        await work()
    except CallgateError as error:
        logger.warning("%s", error)
    except Exception as error:
        log_exception(f"Unexpected {type(error).__name__} in the service's background", error, {})


async def _repeat(work: Callable[[], Awaitable[object]], seconds: float) -> None:
    while True:
        await _attempt(work)
        await asyncio.sleep(seconds)
