"""One connection to an MCP server. Everything here runs on the background loop."""

import asyncio
import math
import re
import sys
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import anyio
import httpx2
from anyio.streams.memory import MemoryObjectReceiveStream
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from callgate import OutcomeUnknownError, ToolError
from callgate._sources.tool import http_failure
from callgate._util.background import _loop
from callgate._util.forks import after_fork
from callgate._util.proxies import certificates, proxy_for

T = TypeVar("T")

_CONNECT_SECONDS = 60  # npx and uvx may have to download the server first
_CLOSE_SECONDS = 15
_EVENT_BYTES = 20_000_000  # the SDK's 1 MB is less than a photograph
_PAGES = 100
_NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_REFUSALS = (types.INVALID_PARAMS, types.INVALID_REQUEST, types.METHOD_NOT_FOUND)
# The SDK hides a POST's status, but sends it in its caller's context.
_posts: ContextVar[list[httpx2.Response]] = ContextVar("posts")
# A parent's sessions. Collected in a forked child, they would take the parent's pipes off its loop.
_inherited: list[object] = []


async def in_background(coroutine: Coroutine[Any, Any, T]) -> T:
    """Await, from any loop, a coroutine that runs on the connection's. Cancelling reaches it."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, _loop()))


@dataclass(frozen=True, repr=False)
class HttpServer:
    url: str
    headers: Mapping[str, str]


Server: TypeAlias = HttpServer | StdioServerParameters


class Connection:
    """Connects when first needed, and again after the server has gone or a fork."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._session: _Session | None = None
        self._closed = False
        after_fork(self._start_afresh)

    def _start_afresh(self) -> None:
        _inherited.append(self._session)
        self._session = None

    async def tools(self) -> list[types.Tool]:
        return (await self._connected()).tools

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        session = await self._connected()
        if session.has_ended:
            session.end()
            raise ToolError("The MCP server has stopped, so the call was not sent.")
        _posts.set(posts := list[httpx2.Response]())
        try:
            return await (await session.client).call_tool(name, arguments)
        except SessionNotFoundError:
            session.end()
            raise ToolError("The MCP server has forgotten the session.", retryable=True) from None
        except ConnectionClosedError as error:
            if isinstance(error.__cause__, _NOT_SENT):
                raise ToolError("The MCP server cannot be reached.", retryable=True) from None
            if not isinstance(self._server, HttpServer):
                session.end()
            raise OutcomeUnknownError("The MCP server stopped before it had answered.") from None
        except MCPError as error:
            raise _failure(error, posts[-1] if posts else None) from None
        except (ValueError, RuntimeError):
            raise OutcomeUnknownError("The MCP server's answer was not valid.") from None

    async def close(self) -> None:
        self._closed = True
        if self._session:
            self._session.end()
            await asyncio.wait([self._session.task], timeout=_CLOSE_SECONDS)

    async def _connected(self) -> "_Session":
        if self._closed:
            raise ToolError("The connection to the MCP server has been closed.")
        if (session := self._session) is None or session.is_ending:
            session = self._session = _Session(self._server, session.task if session else None)
        either: list[asyncio.Future[Any]] = [session.client, session.task]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not session.client.done():
            session.end()
            raise ToolError(f"Cannot connect to the MCP server: {session.failure}.")
        return session


class _Session:
    """The SDK's client must be entered and left by one task, so it gets a task of its own."""

    def __init__(self, server: Server, after: asyncio.Task[None] | None) -> None:
        self.client: asyncio.Future[Client] = asyncio.Future()
        self.tools: list[types.Tool] = []
        self.failure = "the connection was closed"
        self.is_ending = False
        self._incoming: Any = None
        self._scope = anyio.CancelScope()
        self.task = asyncio.create_task(self._hold(server, after))

    @property
    def has_ended(self) -> bool:
        """Whether the server went while nothing was asked of it."""
        pipe = self._incoming
        is_pipe = isinstance(pipe, MemoryObjectReceiveStream)
        return self.task.done() or (is_pipe and not pipe.statistics().open_send_streams)

    def end(self) -> None:
        self.is_ending = True
        self._scope.cancel()

    async def _hold(self, server: Server, after: asyncio.Task[None] | None) -> None:
        if after:  # the old server may hold a port or a file
            await asyncio.wait([after], timeout=_CLOSE_SECONDS)
        # anyio's cancellation, unlike asyncio's, lets the SDK finish stopping the process.
        self._scope.deadline = anyio.current_time() + _CONNECT_SECONDS
        _posts.set(posts := list[httpx2.Response]())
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
            status = posts[-1].status_code if posts else 0
            self.failure = f"it answered HTTP {status}" if status >= 300 else _reason(error)

    @asynccontextmanager
    async def _transport(self, server: Server) -> AsyncIterator[Any]:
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
                event_hooks={"response": [_note_post]},
                proxy=proxy_for(server.url),
                verify=certificates(),
                trust_env=False,
            ) as http,
            streamable_http_client(
                server.url,
                http_client=http,
                max_sse_event_size=_EVENT_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams


async def _note_post(response: httpx2.Response) -> None:
    if response.request.method == "POST":
        _posts.get([])[:] = [response]


def _failure(error: MCPError, post: httpx2.Response | None) -> ToolError:
    if post is not None and post.status_code >= 307:
        return http_failure(post.status_code, error.message, post.headers.get("Retry-After", ""))
    # The SDK also calls it an invalid request where a server takes a call and sends no message.
    form = "json" if post is None else post.status_code != 202 and post.headers.get("Content-Type")
    said = re.search("json|event-stream", str(form))
    kind = ToolError if said and error.code in _REFUSALS else OutcomeUnknownError
    return kind(f"The MCP server answered: {error.message}")


async def _list_tools(client: Client) -> list[types.Tool]:
    tools: dict[str, types.Tool] = {}
    cursor = None
    for _ in range(_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        if not (cursor := page.next_cursor):
            return list(tools.values())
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
