"""A response of server-sent events, whose writer need not care whether anyone still reads."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

_HEARTBEAT_SECONDS = 15  # proxies close a silent connection
_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-store, no-transform"),
    (b"x-accel-buffering", b"no"),
]


class EventStream(Response):
    """The request lasts as long as `writer`, so a server that waits for requests waits for it."""

    def __init__(self, writer: Callable[["EventStream"], Coroutine[None, None, None]]) -> None:
        self.has_reader = True
        self._writer = writer
        self._unsent: list[str] = []
        self._changed = asyncio.Event()

    def write(self, text: str) -> None:
        if self.has_reader:
            self._unsent.append(text)
            self._changed.set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        writing = asyncio.create_task(self._writer(self))
        writing.add_done_callback(lambda _: self._changed.set())
        watching = asyncio.create_task(self._watch(receive))
        try:
            with suppress(OSError):  # how some servers say that the reader has gone
                await send({"type": "http.response.start", "status": 200, "headers": [*_HEADERS]})
                more = True
                while more:
                    await self._changed.wait()
                    self._changed.clear()
                    body, more = "".join(self._unsent).encode(), not writing.done()
                    self._unsent.clear()
                    await send({"type": "http.response.body", "body": body, "more_body": more})
            self.has_reader = False
            await writing
        finally:
            writing.cancel()
            watching.cancel()

    async def _watch(self, receive: Receive) -> None:
        while self.has_reader:
            try:
                async with asyncio.timeout(_HEARTBEAT_SECONDS):
                    self.has_reader = (await receive())["type"] != "http.disconnect"
            except TimeoutError:
                self.write(":\n\n")
