"""A run's reads and writes, kept off the event loop and in order."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from copy import copy
from functools import partial
from typing import TypeVar

from langchain_core.messages import BaseMessage

from callgate._core.background import in_thread
from callgate._core.errors import StoreError
from callgate._core.ledger import HoldLostError, Ledger, SavedCall, SavedRun
from callgate._run.endings import interrupt, set_status

T = TypeVar("T")


async def consult(ledger: Ledger, work: Callable[[], T]) -> T:
    """Do some work with the ledger. Cancellation waits for it, so no write lands late."""
    if not ledger.blocking:
        return work()
    working = in_thread(work)
    try:
        return await asyncio.shield(working)
    except asyncio.CancelledError:
        await asyncio.gather(asyncio.shield(working), return_exceptions=True)
        raise


class Journal:
    """A run that this worker holds."""

    def __init__(self, ledger: Ledger, run: SavedRun) -> None:
        self.ledger = ledger
        self.run = run
        self.began = time.monotonic() - run.seconds
        """When the run would have begun, had it never paused."""
        self._lock = asyncio.Lock()

    async def save(self, *calls: SavedCall, release: bool = False) -> None:
        async with self._lock:
            await consult(self.ledger, self._write(None, calls, release))

    async def append(self, reply: BaseMessage, calls: Sequence[SavedCall]) -> None:
        async with self._lock:
            self.run.messages.append(reply)
            self.run.calls.update((call.id, call) for call in calls)
            await consult(self.ledger, self._write(reply, calls, False))

    def _write(
        self, reply: BaseMessage | None, calls: Sequence[SavedCall], release: bool
    ) -> Callable[[], None]:
        self.run.seconds = time.monotonic() - self.began
        if self.ledger.blocking:  # the loop goes on changing calls while the thread reads them
            calls = [copy(call) for call in calls]
        return partial(self.ledger.save, self.run, reply=reply, calls=calls, release=release)


@asynccontextmanager
async def holding(journal: Journal) -> AsyncIterator[None]:
    """Save the run and let go of it, however the block ends."""
    run = journal.run
    try:
        yield
    except BaseException as error:
        if run.status == "running" and isinstance(error, Exception):
            set_status(run, "failed")
        elif run.status == "running":  # cancelled
            interrupt(run)
        with suppress(HoldLostError, StoreError):  # the first error says more
            # Every call, as the write that failed or was cancelled may have been a result's.
            await journal.save(*run.calls.values(), release=True)
        raise
    await journal.save(release=True)


async def acquire(ledger: Ledger, run_id: str) -> Journal | None:
    """Hold a run, unless another worker does."""
    held: list[SavedRun | None] = []
    try:
        await consult(ledger, lambda: held.append(ledger.acquire(run_id)))
    except asyncio.CancelledError:
        for run in filter(None, held):
            await Journal(ledger, run).save(release=True)
        raise
    return Journal(ledger, held[0]) if held[0] else None
