"""`GET /healthz`: whether the store can be written."""

import asyncio
import secrets
import time

from starlette.requests import Request

from callgate import StoreError
from callgate._service.service import Service

_WAIT_SECONDS = 5
_PAUSE_SECONDS = 0.2


class Health:
    """Anyone may ask, so requests that come together share one write, with a pause after it."""

    def __init__(self) -> None:
        self._write: asyncio.Task[None] | None = None
        self._next = 0.0

    async def check(self, service: Service, _: Request) -> dict[str, str]:
        if self._write is None or self._write.done():
            self._write = asyncio.create_task(self._try(service))
            # Its error is read here, in case every request has given up by then.
            self._write.add_done_callback(lambda task: task.cancelled() or task.exception())
        if not (await asyncio.wait([write := self._write], timeout=_WAIT_SECONDS))[0]:
            raise StoreError(f"The store did not answer in {_WAIT_SECONDS} s.")
        write.result()
        return {"status": "ok"}

    async def _try(self, service: Service) -> None:
        await asyncio.sleep(self._next - time.monotonic())
        # New rows of about a run's size, as a full disk may still allow a small change in place.
        # They expire at once, and are swept with the other counters.
        rows = {secrets.token_hex(500): 0 for _ in range(8)}
        try:
            await service.conversations.consult(service.conversations.desk.add, rows, 0)
        finally:
            self._next = time.monotonic() + _PAUSE_SECONDS
