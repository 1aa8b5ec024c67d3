"""A run as a task of its own, which any number of readers may follow, or none."""

import asyncio
import threading
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from callgate._core.events import Event, TextDelta
from callgate._core.ledger import SavedRun
from callgate._core.records import Run
from callgate._core.view import run_view
from callgate._errors import UsageError
from callgate._run.caller import Caller, Watcher
from callgate._util.background import iterate, wait
from callgate._util.logs import logger

_EVENTS_KEPT_APART = 1000
_JOINED_CHARS = 4000

_tasks: set[asyncio.Task[Run]] = set()  # a loop keeps only weak references


class _Log(Watcher):
    """A run's events, kept once for all its readers."""

    streaming = True

    def __init__(self) -> None:
        self.run: SavedRun | None = None
        self.over = False
        self.last_heard = time.monotonic()
        self.unreported = 0.0, 0
        self._events: list[Event] = []
        self._read = 0
        self._lock = threading.Lock()
        self._waiters: set[asyncio.Future[None]] = set()

    def began(self, run: SavedRun) -> None:
        self.run = run
        self.wake()

    def heard(self) -> None:
        self.last_heard = time.monotonic()

    def dropped(self, cost: float, tokens: int) -> None:
        self.unreported = self.unreported[0] + cost, self.unreported[1] + tokens

    def event(self, event: Event) -> None:
        self.heard()
        with self._lock:
            unread = len(self._events) > max(self._read, _EVENTS_KEPT_APART)
            match self._events[-1:], event:
                case [TextDelta(text)], TextDelta(more) if unread and len(text) < _JOINED_CHARS:
                    self._events[-1] = replace(event, text=text + more)
                case _:
                    self._events.append(event)
        self.wake()

    def since(self, place: int) -> list[Event]:
        with self._lock:
            self._read = len(self._events)
            return self._events[place:]

    def wake(self) -> None:
        for waiter in self._waiters.copy():
            self._waiters.discard(waiter)
            _on_loop(waiter.get_loop(), lambda w=waiter: w.done() or w.set_result(None))  # type: ignore[misc]

    async def until(self, condition: Callable[[], object]) -> None:
        """Wait, on any loop, for the condition or the end."""
        while not (condition() or self.over):
            self._waiters.add(waiter := asyncio.get_running_loop().create_future())
            try:
                if not (condition() or self.over):  # another thread may have come between
                    await waiter
            finally:
                self._waiters.discard(waiter)

    def __len__(self) -> int:
        return len(self._events)

    def __bool__(self) -> bool:
        return True


class Handle:
    """A run that goes on by itself. Each method has an async twin, for any thread or loop."""

    id: str

    def __init__(
        self, run_id: str, work: Callable[[Caller], Awaitable[Run]], caller: Caller
    ) -> None:
        self.id = run_id
        self._log = _Log()
        self._caller = replace(caller, watcher=self._log)
        self._task = asyncio.ensure_future(work(self._caller))
        _tasks.add(self._task)
        self._task.add_done_callback(self._finish)

    def __repr__(self) -> str:
        return f"Handle(id={self.id!r})"

    def events(self) -> Iterator[Event | Run]:
        """All its events from the start, and then the `Run`. Leaving early changes nothing."""
        self._refuse_to_block()
        return iterate(self.aevents())

    async def aevents(self) -> AsyncGenerator[Event | Run, None]:
        log, place = self._log, 0
        while not log.over or place < len(log):
            await log.until(lambda: place < len(log))  # noqa: B023
            for event in log.since(place):
                place += 1
                yield event
        yield await self.aresult()

    def result(self) -> Run:
        """Wait until the run has ended or paused. Raises what `Agent.run` would."""
        self._refuse_to_block()
        return wait(self.aresult())

    async def aresult(self) -> Run:
        await self._log.until(lambda: False)
        if self._task.cancelled() and self._log.run:
            return run_view(self._log.run)
        return self._task.result()

    def cancel(self) -> Run:
        """Interrupt the run for good, unless it has ended or paused, and return it."""
        self._refuse_to_block()
        return wait(self.acancel())

    async def acancel(self) -> Run:
        _on_loop(self._task.get_loop(), lambda: self._task.cancelling() or self._task.cancel())
        return await self.aresult()

    def suspend(self) -> Run:
        """Let its started calls finish, and leave the run `running` for `Agent.recover` to find."""
        self._refuse_to_block()
        return wait(self.asuspend())

    async def asuspend(self) -> Run:
        _on_loop(self._task.get_loop(), self._caller.hand_over.request)
        return await self.aresult()

    def _finish(self, task: asyncio.Task[Run]) -> None:
        _tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and self._log.run:
            logger.info("Run %s failed with %s.", self.id, type(error).__name__)
        self._log.over = True
        self._log.wake()

    def _refuse_to_block(self) -> None:
        if not self._log.over and _running_loop() is self._task.get_loop():
            raise UsageError("This would block the run's own loop: use the method's async twin.")


async def started(run_id: str, work: Callable[[Caller], Awaitable[Run]], caller: Caller) -> Handle:
    """Return once the run is stored. What is wrong with the request is raised here."""
    handle = Handle(run_id, work, caller)
    try:
        await handle._log.until(lambda: handle._log.run)
    except asyncio.CancelledError:  # nobody would have the handle
        handle._task.cancel()
        raise
    if handle._log.run is None:
        await handle.aresult()
    return handle


def _running_loop() -> asyncio.AbstractEventLoop | None:
    with suppress(RuntimeError):
        return asyncio.get_running_loop()
    return None


def _on_loop(loop: asyncio.AbstractEventLoop, action: Callable[[], object]) -> None:
    if loop is _running_loop():
        action()
    else:
        with suppress(RuntimeError):  # that loop is closed
            loop.call_soon_threadsafe(action)
