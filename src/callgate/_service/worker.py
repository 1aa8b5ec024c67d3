"""A process's background work: taking over what others left, warnings, and the site's jobs."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import TYPE_CHECKING, Any

from callgate import CallgateError
from callgate._seams import Record, is_embedded
from callgate._service.answering import Answering
from callgate._service.limits import Limiter
from callgate._service.site import Site
from callgate._util.background import call_hook
from callgate._util.forks import after_fork
from callgate._util.logs import log_exception, logger

if TYPE_CHECKING:
    from callgate import Agent

RECOVER_SECONDS = 1
_SWEEP_SECONDS = 60
_JOB_POLL_SECONDS = 30
_EMBEDDED_PATIENCE = 10  # its replies wait for each other, on a CPU of unknown speed


class Worker:
    def __init__(
        self, agent: "Agent", site: Site, record: Record, limiter: Limiter, answering: Answering
    ) -> None:
        self._agent, self._site, self._record = agent, site, record
        self._limiter, self._answering = limiter, answering
        self.chores: dict[Callable[[], Awaitable[object]], float] = {}
        """More work for every worker, and the seconds between its rounds."""
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._tasks: list[asyncio.Task[None]] = []

    def start(self) -> None:
        """Called for each request too, as an application that is mounted gets no lifespan."""
        if self._tasks and not self._tasks[0].done():
            return
        self._answering.is_stopping = False
        tasks = [
            _repeat(partial(self._record.ask, self._record.sweep), _SWEEP_SECONDS),
            _repeat(self._answering.take_over, RECOVER_SECONDS),
            _repeat(self._warn_owner, 1),
            self._watch_for_silence(),
            *(_repeat(chore, seconds) for chore, seconds in self.chores.items()),
        ]
        for place, (job, seconds) in enumerate(self._site.jobs.items()):
            poll = partial(self._run_if_due, f"job {place} {_name(job)}", job, seconds)
            tasks.append(_repeat(poll, min(seconds, _JOB_POLL_SECONDS)))
        self._tasks = list(map(_detached, tasks))

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._answering.hand_over()

    async def _watch_for_silence(self) -> None:
        seconds = self._limiter.quotas.silence_seconds

        async def warm() -> None:
            nonlocal seconds
            await self._agent.awarm()
            seconds *= _EMBEDDED_PATIENCE if is_embedded(self._agent) else 1

        await _attempt(warm)
        while seconds:
            await asyncio.sleep(min(1, seconds))
            self._answering.check_silence(seconds)

    async def _warn_owner(self) -> None:
        limiter = self._limiter
        if not limiter.has_charged:
            return
        limiter.has_charged = False
        for once, text in await limiter.warnings():
            if not await limiter.has_used(once[0]) and not await limiter.wait_for(once):
                logger.warning("%s", text)
                try:
                    if self._site.alert:
                        await call_hook(self._site.alert, text)
                except Exception:  # the next charge tries again
                    await limiter.give_back(once)
                    raise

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
