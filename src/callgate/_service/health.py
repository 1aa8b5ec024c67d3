"""`GET /healthz`: whether a message could be taken now."""

import asyncio
import time

from starlette.requests import Request

from callgate import StoreError
from callgate._service.refusals import RefusedError
from callgate._service.service import Service

_WAIT_SECONDS = 5
_PAUSE_SECONDS = 0.2


class Health:
    """Anyone may ask, so requests that come together share one write, with a pause after it."""

    def __init__(self) -> None:
        self._write: asyncio.Task[None] | None = None
        self._next = 0.0

    async def check(self, service: Service, _: Request) -> dict[str, str]:
        if service.answering.free_slots <= 0:
            raise RefusedError(503, "busy", wait=5)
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
        try:
            await service.record.ask(service.record.turns.probe)
        finally:
            self._next = time.monotonic() + _PAUSE_SECONDS
