"""A run that this worker holds: its writes are in order, off the event loop, and time-limited."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from copy import copy
from functools import partial
from typing import TypeVar

from langchain_core.messages import BaseMessage

from callgate._core.ledger import HoldLostError, Ledger, SavedCall, SavedRun
from callgate._errors import StoreAwayError, StoreError
from callgate._util.background import in_thread

T = TypeVar("T")

PATIENCE_SECONDS = 35.0
"""How long a run waits for a store that is away. Longer than a write waits for a lock."""
_OVERTIME_SECONDS = 5.0
"""The same, past `Limits.seconds`."""
_GRACE_SECONDS = 2.0
"""The same, for a run that is cancelled or has given up already."""


async def consult(
    ledger: Ledger,
    work: Callable[[], T],
    *,
    seconds: float | None = None,
    unwanted: Callable[[T], object] = lambda _: None,
) -> T:
    """Do some work with the ledger. `unwanted` gets its result if nobody waited for that."""
    if not ledger.blocking:
        return work()
    working = in_thread(work)
    try:
        if not (await asyncio.wait([working], timeout=seconds or PATIENCE_SECONDS))[0]:
            raise StoreError("The store did not answer in time.")
    except BaseException as error:
        working.add_done_callback(lambda late: late.exception() or unwanted(late.result()))
        if isinstance(error, asyncio.CancelledError):  # so that writes keep their order
            await asyncio.wait([working], timeout=_GRACE_SECONDS)
        raise
    return working.result()


class HeldRun:
    def __init__(self, ledger: Ledger, run: SavedRun) -> None:
        self.ledger = ledger
        self.run = run
        self.began = time.monotonic() - run.seconds
        """When the run would have begun, had it never paused."""
        self.deadline = math.inf
        """When its time runs out, on the same clock."""
        self._lock = asyncio.Lock()

    @classmethod
    async def acquire(cls, ledger: Ledger, run_id: str) -> "HeldRun | None":
        """Hold a run, unless another worker does."""
        run = await consult(
            ledger,
            partial(ledger.acquire, run_id),
            unwanted=lambda r: ledger.let_go(r) if r else None,
        )
        return cls(ledger, run) if run else None

    async def create(self) -> None:
        await self.consult(partial(self.ledger.create, self.run), self.ledger.let_go)

    async def consult(
        self, work: Callable[[], T], undo: Callable[[SavedRun], None] | None = None
    ) -> T:
        return await consult(
            self.ledger, work, seconds=self._patience(), unwanted=lambda _: undo and undo(self.run)
        )

    async def save(self, *calls: SavedCall) -> None:
        await self._write(None, calls)

    async def append(self, reply: BaseMessage, calls: Sequence[SavedCall]) -> None:
        await self._write(reply, calls)

    @asynccontextmanager
    async def holding(self) -> AsyncIterator[None]:
        """Save the run and let go of it, however the block ends."""
        run = self.run
        try:
            yield
        except BaseException as error:
            if run.status == "running" and isinstance(error, Exception):
                run.set_status("failed")
            elif run.status == "running":  # cancelled
                run.interrupt()
            if isinstance(error, StoreError) or not isinstance(error, Exception):
                self.deadline = 0
            with suppress(HoldLostError, StoreError):  # the first error says more
                # Every call, as the write that failed or was cancelled may have been a result's.
                await self._write(None, list(run.calls.values()), release=True)
            raise
        else:
            await self._write(None, (), release=True)
        finally:
            self.ledger.let_go(run)

    def _patience(self) -> float:
        left = self.deadline + _OVERTIME_SECONDS - time.monotonic()
        return min(PATIENCE_SECONDS, max(left, _GRACE_SECONDS))

    async def _write(
        self, reply: BaseMessage | None, calls: Sequence[SavedCall], *, release: bool = False
    ) -> None:
        """A result is known only here until it is saved, so a short outage is waited out."""
        async with self._lock:
            if reply is not None:
                self.run.messages.append(reply)
                self.run.calls.update((call.id, call) for call in calls)
            self.run.seconds = time.monotonic() - self.began
            if not self.ledger.blocking:
                return self.ledger.save(self.run, reply=reply, calls=calls, release=release)
            calls = [copy(call) for call in calls]  # the loop changes them while the thread reads
            save = partial(self.ledger.save, self.run, reply=reply, calls=calls, release=release)
            give_up, pause = time.monotonic() + self._patience(), 0.1
            while True:
                try:
                    left = max(give_up - time.monotonic(), _GRACE_SECONDS)
                    return await consult(self.ledger, save, seconds=left)
                except StoreAwayError:
                    if time.monotonic() + pause > give_up:
                        raise
                await asyncio.sleep(pause)
                pause = min(pause * 2, 1)
