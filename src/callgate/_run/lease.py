"""A worker's lease on a run. Its writes are in order, off the event loop, and time-limited."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from langchain_core.messages import BaseMessage

from callgate._core.ledger import LeaseLostError, Ledger, SavedCall, SavedRun
from callgate._errors import StoreAwayError, StoreError
from callgate._util.background import in_thread

if TYPE_CHECKING:
    from callgate._run.middleware.checkpoints import GraphState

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


async def acquire(ledger: Ledger, run_id: str) -> SavedRun | None:
    """Lease a run, unless another worker has it."""
    work = partial(ledger.acquire, run_id)
    return await consult(ledger, work, unwanted=lambda run: ledger.let_go(run) if run else None)


class Lease:
    def __init__(self, ledger: Ledger, saved: SavedRun) -> None:
        self.ledger = ledger
        self.saved = saved
        self.began = time.monotonic() - saved.seconds
        """When the run would have begun, had it never paused."""
        self.deadline = math.inf
        """When its time runs out, on the same clock."""
        self.state: GraphState | None = None
        """What middleware keeps. It is stored with the first write after it is sealed."""
        self._lock = asyncio.Lock()
        self.unsaved: dict[str, SavedCall] = {}

    async def create(self) -> None:
        await self.consult(partial(self.ledger.create, self.saved), self.ledger.let_go)

    async def consult(
        self, work: Callable[[], T], undo: Callable[[SavedRun], None] | None = None
    ) -> T:
        def unwanted(_: object) -> None:
            if undo:
                undo(self.saved)

        return await consult(self.ledger, work, seconds=self._patience(), unwanted=unwanted)

    async def save(self, *calls: SavedCall) -> None:
        await self._write(None, calls)

    async def append(self, reply: BaseMessage, calls: Sequence[SavedCall]) -> None:
        await self._write(reply, calls)

    @asynccontextmanager
    async def leased(self) -> AsyncIterator[None]:
        """Save the run and end the lease, however the block ends."""
        run = self.saved
        try:
            yield
        except BaseException as error:
            if run.status == "running" and isinstance(error, Exception):
                run.set_status("failed")
            elif run.status == "running":  # cancelled
                run.interrupt()
            if isinstance(error, StoreError) or not isinstance(error, Exception):
                self.deadline = 0
            with suppress(LeaseLostError, StoreError):  # the first error says more
                # Every call, as the write that failed or was cancelled may have been a result's.
                await self._write(None, list(run.calls.values()), release=True)
            raise
        else:
            await self._write(None, (), release=True)
        finally:
            self.ledger.let_go(run)
            # Only this worker knows what became of these, whoever has the run by now.
            if late := [call for call in self.unsaved.values() if call.outcome in ("ok", "error")]:
                with suppress(StoreError):
                    await self.consult(partial(self.ledger.save_late, run.id, late))

    def _patience(self) -> float:
        left = self.deadline + _OVERTIME_SECONDS - time.monotonic()
        return min(PATIENCE_SECONDS, max(left, _GRACE_SECONDS))

    async def _write(
        self, reply: BaseMessage | None, calls: Sequence[SavedCall], *, release: bool = False
    ) -> None:
        """A result is known only here until it is saved, so a short outage is waited out."""
        run = self.saved
        self.unsaved.update((call.id, call) for call in calls if call.result and call.attempts)
        async with self._lock:
            if reply is not None:
                run.messages.append(reply)
                run.calls.update((call.id, call) for call in calls)
            run.seconds = time.monotonic() - self.began
            if self.ledger.blocking:  # the loop changes them while the thread reads
                calls = [copy(call) for call in calls]
            state = self.state.unsaved() if self.state else None
            await self._patiently(
                partial(
                    self.ledger.save, run, reply=reply, calls=calls, state=state, release=release
                )
            )
            if self.state and state:
                self.state.was_saved(state)
            for call in calls:
                if call.result:
                    self.unsaved.pop(call.id, None)

    async def _patiently(self, save: Callable[[], None]) -> None:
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
