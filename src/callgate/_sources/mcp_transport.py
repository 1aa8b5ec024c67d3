"""The MCP SDK's two transports, with a limit on what a server may send."""

import codecs
import logging
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from callgate._sources.credentials import Redactor
from callgate._util.proxies import certificates, proxy_for

MOST_BYTES = 20_000_000  # room for a photograph
_CODEC = "callgate_bounded_utf_8"


@dataclass
class Exchange:
    """What the SDK does not tell its caller about a request."""

    redactor: Redactor
    response: httpx2.Response | None = None
    """To the latest POST."""
    had_session: bool = False
    too_large: bool = False


EXCHANGE: ContextVar[Exchange] = ContextVar("mcp_exchange")
"""The SDK sends a POST in its caller's context, and reads a pipe in its session's."""


def transport(
    server: str | StdioServerParameters, headers: Mapping[str, str]
) -> AbstractAsyncContextManager[Any]:
    _set_up()
    if isinstance(server, str):
        return _http(server, headers)
    # In Jupyter and under test runners, sys.stderr is no real file.
    errors = sys.__stderr__ or sys.stderr
    return stdio_client(server.model_copy(update={"encoding": _CODEC}), errlog=errors)


@asynccontextmanager
async def _http(url: str, headers: Mapping[str, str]) -> AsyncIterator[Any]:
    async with (
        httpx2.AsyncClient(
            headers=headers,
            timeout=httpx2.Timeout(None, connect=10),  # the gate times each call
            transport=_BoundedTransport(proxy=proxy_for(url), verify=certificates()),
            trust_env=False,
        ) as http,
        streamable_http_client(
            url, http_client=http, max_sse_event_size=MOST_BYTES, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


class _BoundedTransport(httpx2.AsyncHTTPTransport):
    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        response = await super().handle_async_request(request)
        exchange = EXCHANGE.get()
        if request.method == "POST":
            exchange.response, exchange.had_session = response, "Mcp-Session-Id" in request.headers
        elif response.headers.get("Content-Type", "").startswith("text/event-stream"):
            return response  # it lasts as long as the session, and the SDK limits each event
        headers = response.headers.copy()
        headers.pop("Content-Encoding", None)  # the body is counted once it is decompressed
        body = _BoundedBody(response, exchange)
        return httpx2.Response(
            response.status_code, headers=headers, stream=body, extensions=response.extensions
        )


class _BoundedBody(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, exchange: Exchange) -> None:
        self._response, self._exchange = response, exchange

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async with aclosing(self._response.aiter_bytes()) as chunks:
            async for chunk in chunks:
                if (size := size + len(chunk)) > MOST_BYTES:
                    self._exchange.too_large = True
                    raise httpx2.ReadError("The answer is too large.")
                yield chunk

    async def aclose(self) -> None:
        await self._response.aclose()


class _BoundedLines(codecs.getincrementaldecoder("utf-8")):  # type: ignore[misc]
    """The SDK buffers a line of any length from a pipe. Only its decoder sees the bytes first."""

    _line_bytes = 0

    def decode(self, data: bytes, final: bool = False) -> str:
        first, *others = data.split(b"\n")
        if self._line_bytes + len(first) > MOST_BYTES:
            EXCHANGE.get().too_large = True
            raise ValueError("The answer is too large.")
        self._line_bytes = len(others[-1]) if others else self._line_bytes + len(first)
        return str(super().decode(data, final))


def _without_secrets(record: logging.LogRecord) -> bool:
    """The SDK logs what a server sent. Its tracebacks quote pieces, which no redactor knows."""
    if exchange := EXCHANGE.get(None):
        record.msg = exchange.redactor.text(record.getMessage())
        record.args = record.exc_info = None
    return True


@cache
def _set_up() -> None:
    utf8 = codecs.lookup("utf-8")
    codec = codecs.CodecInfo(
        utf8.encode, utf8.decode, incrementaldecoder=_BoundedLines, name=_CODEC
    )
    codecs.register({_CODEC: codec}.get)
    for name in ("client", "mcp.client.stdio", "mcp.client.streamable_http"):
        logging.getLogger(name).addFilter(_without_secrets)
