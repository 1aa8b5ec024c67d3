"""An HTTP client works only on the event loop that made it, so each loop gets its own."""

import asyncio
import atexit
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Generic, TypeVar

from callgate._util.forks import after_fork

Client = TypeVar("Client")


class PerLoop(Generic[Client]):
    """Opens a client at a loop's first request, and closes it when the loop or the program ends."""

    def __init__(
        self, create: Callable[[], Client], close: Callable[[Client], Awaitable[None]]
    ) -> None:
        self._create, self._close = create, close
        self._open: dict[asyncio.AbstractEventLoop, tuple[Client, AsyncGenerator[Client]]] = {}
        after_fork(partial(PerLoop._disown, self))

    async def get(self) -> Client:
        loop = asyncio.get_running_loop()
        if loop not in self._open:
            atexit.unregister(self._close_all)
            atexit.register(self._close_all)
            lifetime = self._lifetime(loop)
            self._open[loop] = await anext(lifetime), lifetime
            for ended in [other for other in list(self._open) if other.is_closed()]:
                await self._release(ended)
        return self._open[loop][0]

    async def _lifetime(self, loop: asyncio.AbstractEventLoop) -> AsyncGenerator[Client]:
        # A loop has no shutdown hook, but `asyncio.run` closes the generators left suspended on it.
        client = self._create()
        try:
            yield client
        finally:
            self._open.pop(loop, None)
            with suppress(RuntimeError):  # the loop was closed by hand, with no shutdown
                await self._close(client)

    async def _release(self, loop: asyncio.AbstractEventLoop) -> None:
        if entry := self._open.pop(loop, None):
            await entry[1].aclose()

    def _disown(self) -> None:
        """Closing a parent's client, as even its finaliser does, would break it for the parent."""
        if self._open:
            import ctypes

            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._open))  # so it outlives the exit
            self._open = {}

    def _close_all(self) -> None:
        for loop in list(self._open):
            with suppress(Exception):
                if loop.is_running():
                    asyncio.run_coroutine_threadsafe(self._release(loop), loop).result(timeout=1)
                elif loop.is_closed():
                    asyncio.run(self._release(loop))
                else:
                    loop.run_until_complete(self._release(loop))
