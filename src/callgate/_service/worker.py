"""What one process does apart from any request: its runs, others' abandoned ones, and jobs."""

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
_JOB_LOOK_SECONDS = 30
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
        self._chores: list[asyncio.Task[None]] = []

    def start(self) -> None:
        """Called for each request too, as an application that is mounted gets no lifespan."""
        if self._chores and not self._chores[0].done():
            return
        sweep = partial(self._conversations.consult, self._conversations.desk.sweep)
        chores = [_repeat(sweep, _SWEEP_SECONDS), _attempt(self._agent.awarm)]
        if self._agent.store is not None:
            chores.append(_repeat(self._recover, RECOVER_SECONDS))
        for place, (job, seconds) in enumerate(self._site.jobs.items()):
            look = partial(self._run_if_due, f"job {place} {_name(job)}", job, seconds)
            chores.append(_repeat(look, min(seconds, _JOB_LOOK_SECONDS)))
        self._chores = list(map(_detached, chores))

    async def stop(self) -> None:
        """Hand the runs over to whoever shares the store. With no store, let them finish."""
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)
        waits = list(self._runs)
        if self._agent.store is not None:
            waits += [asyncio.create_task(_attempt(run.asuspend)) for run in self._runs.values()]
        if waits:
            await asyncio.wait(waits, timeout=HAND_OVER_SECONDS)

    async def begin(
        self, start: Callable[[], Awaitable["Handle"]], before: Run | None = None
    ) -> tuple["Handle", asyncio.Task[None]]:
        """Start or resume a run, if there is room. The task ends once the run is paid for."""
        if self._room() <= 0:
            raise RefusedError(503, "busy", wait=5)
        self._starting += 1
        try:
            handle = await start()
        finally:
            self._starting -= 1
        return handle, self._attend(handle, before)

    def _room(self) -> int:
        return self._limiter.quotas.runs_at_once - len(self._runs) - self._starting

    def _attend(self, handle: "Handle", before: Run | None) -> asyncio.Task[None]:
        async def attend() -> None:
            try:
                run: Run | None = await handle.aresult()
            except Exception as error:
                as_refusal(error)
                run = getattr(error, "run", None)
            if run and run.status != "running":  # else whoever goes on with it pays
                await self._limiter.charge(run, before)

        task = asyncio.create_task(_attempt(attend))
        self._runs[task] = handle
        task.add_done_callback(self._runs.pop)
        return task

    async def _recover(self) -> None:
        if (room := min(self._room(), _MOST_RECOVERED)) > 0:
            for handle in await self._agent.arecover(limit=room):
                self._attend(handle, None)

    async def _run_if_due(self, name: str, job: Callable[[], object], seconds: float) -> None:
        if not await self._limiter.wait_for((name, 1, seconds)):
            await call_hook(job)


def _name(job: object) -> str:
    return getattr(job, "__qualname__", "")


def _detached(chore: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """A task that carries nothing of the request that happened to start it."""
    return asyncio.create_task(chore, context=contextvars.Context())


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
