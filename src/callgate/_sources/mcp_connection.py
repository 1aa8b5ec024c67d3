"""One connection to an MCP server. Everything here runs on the background loop."""

import asyncio
import math
import sys
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import anyio
import httpx2
from anyio.streams.memory import MemoryObjectReceiveStream
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from callgate._core.background import _loop
from callgate._core.errors import OutcomeUnknownError, ToolError

T = TypeVar("T")

_CONNECT_SECONDS = 60  # npx and uvx may have to download the server first
_PAGES = 100
_REFUSALS = (types.INVALID_PARAMS, types.INVALID_REQUEST, types.METHOD_NOT_FOUND)


async def in_background(coroutine: Coroutine[Any, Any, T]) -> T:
    """Await, from any loop, a coroutine that runs on the connection's. Cancelling reaches it."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, _loop()))


@dataclass(frozen=True, repr=False)
class HttpServer:
    url: str
    headers: Mapping[str, str]


class Connection:
    """Connects when first needed, and again after the server has gone."""

    def __init__(self, server: HttpServer | StdioServerParameters) -> None:
        self._server = server
        self._session: _Session | None = None
        self._lock = asyncio.Lock()
        self._closed = False

    async def tools(self) -> list[types.Tool]:
        tools = (await self._connected()).tools
        return list({tool.name: tool for tool in tools}.values())

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        session = await self._connected()
        if session.has_ended:
            session.end()
            raise ToolError("The MCP server has stopped, so the call was not sent.")
        try:
            return await (await session.client).call_tool(name, arguments)
        except SessionNotFoundError:
            session.end()
            raise ToolError("The MCP server has forgotten the session.", retryable=True) from None
        except ConnectionClosedError as error:
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                raise ToolError("The MCP server cannot be reached.", retryable=True) from None
            if not isinstance(self._server, HttpServer):
                session.end()
            raise OutcomeUnknownError("The MCP server stopped before it had answered.") from None
        except MCPError as error:
            kind = ToolError if error.code in _REFUSALS else OutcomeUnknownError
            raise kind(f"The MCP server answered: {error.message}") from None
        except (ValueError, RuntimeError):
            raise OutcomeUnknownError("The MCP server's answer was not valid.") from None

    async def close(self) -> None:
        self._closed = True
        if self._session:
            self._session.end()
            await asyncio.wait([self._session.task])

    async def _connected(self) -> "_Session":
        async with self._lock:
            if self._session and self._session.is_ending:
                await asyncio.wait([self._session.task])
                self._session = None
            if self._closed:
                raise ToolError("The connection to the MCP server has been closed.")
            session = self._session = self._session or _Session(self._server)
        either: list[asyncio.Future[Any]] = [session.client, session.task]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not session.client.done():
            session.end()
            raise ToolError(f"Cannot connect to the MCP server: {session.failure}.")
        return session


class _Session:
    """The SDK's client must be entered and left by one task, so it gets a task of its own."""

    def __init__(self, server: HttpServer | StdioServerParameters) -> None:
        self.client: asyncio.Future[Client] = asyncio.Future()
        self.tools: list[types.Tool] = []
        self.failure = "the connection was closed"
        self.is_ending = False
        self._incoming: object = None
        self._scope = anyio.CancelScope()
        self._http_status = 0
        self.task = asyncio.create_task(self._hold(server))

    @property
    def has_ended(self) -> bool:
        """Whether the server went while nothing was asked of it."""
        pipe = self._incoming
        at_eof = (
            isinstance(pipe, MemoryObjectReceiveStream) and not pipe.statistics().open_send_streams
        )
        return at_eof or self.task.done()

    def end(self) -> None:
        self.is_ending = True
        self._scope.cancel()

    async def _hold(self, server: HttpServer | StdioServerParameters) -> None:
        # anyio's cancellation, unlike asyncio's, lets the SDK finish stopping the process.
        self._scope.deadline = anyio.current_time() + _CONNECT_SECONDS
        try:
            with self._scope:
                async with Client(self._transport(server), validate_tool_results=False) as client:
                    self.tools = await _list_tools(client)
                    self._scope.deadline = math.inf
                    self.client.set_result(client)
                    await anyio.sleep_forever()
            if not self.is_ending:
                self.failure = f"it did not answer in {_CONNECT_SECONDS} seconds"
        except Exception as error:
            refused = self._http_status >= 300
            self.failure = f"it answered HTTP {self._http_status}" if refused else _reason(error)

    @asynccontextmanager
    async def _transport(self, server: HttpServer | StdioServerParameters) -> AsyncIterator[Any]:
        if isinstance(server, StdioServerParameters):
            # In Jupyter and under test runners, sys.stderr is no real file.
            async with stdio_client(server, errlog=sys.__stderr__ or sys.stderr) as streams:
                self._incoming = streams[0]
                yield streams
            return
        async with (
            httpx2.AsyncClient(
                headers=server.headers,
                timeout=httpx2.Timeout(None, connect=10),  # the gate times each call
                event_hooks={"response": [self._note_status]},
            ) as http,
            streamable_http_client(
                server.url, http_client=http, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK reports a wrong key and a wrong URL alike, as an error response."""
        if response.request.method == "POST":
            self._http_status = response.status_code


async def _list_tools(client: Client) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursor = None
    for _ in range(_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            return tools
    raise ValueError(f"its list of tools has more than {_PAGES} pages")


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror}: {error.filename}"
    if isinstance(error, ConnectionClosedError):
        is_http = isinstance(error.__cause__, httpx2.HTTPError)
        return "it cannot be reached" if is_http else "it stopped before it had answered"
    return " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
