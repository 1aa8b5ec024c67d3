"""The sessions with one MCP server. Everything here runs on the background loop."""

import asyncio
import contextvars
import math
import re
import time
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import anyio
import httpx2
from anyio.streams.memory import MemoryObjectReceiveStream
from mcp import (
    Client,
    ConnectionClosedError,
    MCPError,
    SessionNotFoundError,
    StdioServerParameters,
    types,
)
from pydantic import ValidationError

from callgate import OutcomeUnknownError, ToolError
from callgate._sources.credentials import Redactor
from callgate._sources.mcp_transport import EXCHANGE, MOST_BYTES, Exchange, transport
from callgate._sources.tool import AnswerTooLargeError, http_failure
from callgate._util.background import background_loop
from callgate._util.forks import after_fork

T = TypeVar("T")
Server: TypeAlias = str | StdioServerParameters

_MOST_SESSIONS = 32
_MOST_PAGES = 100
_MOST_TOOLS = 5_000
_CONNECT_SECONDS = 60  # npx and uvx may have to download the server first
_CLOSE_SECONDS = 15
_TURN_SECONDS = 10
_TOO_LARGE = f"larger than {MOST_BYTES // 1_000_000} MB"
_UNREACHABLE = "it cannot be reached"
_NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
_REFUSALS = (types.INVALID_PARAMS, types.INVALID_REQUEST, types.METHOD_NOT_FOUND)
# A parent's sessions. Collected in a forked child, they would take the parent's pipes off its loop.
_inherited: list[object] = []


async def in_background(coroutine: Coroutine[Any, Any, T]) -> T:
    """Await, from any loop, a coroutine that runs on the connection's. Cancelling reaches it."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, background_loop()))


@dataclass(frozen=True, repr=False)
class Credentials:
    """Calls share a session only if these are equal."""

    user: str | None
    headers: Mapping[str, str]
    redactor: Redactor = field(compare=False)


class Connection:
    """Connects when first needed, and again after the server has gone or a fork."""

    def __init__(self, server: Server) -> None:
        self._server = server
        # A command's new process waits for the old one, which may hold a port or a file.
        self._most = _MOST_SESSIONS if isinstance(server, str) else 1
        self._sessions: list[_Session] = []  # the least recently used is first
        self._closed = False
        after_fork(self._start_afresh)

    def _start_afresh(self) -> None:
        _inherited.append(self._sessions)
        self._sessions = []

    async def tools(self, credentials: Credentials, *, keep_session: bool) -> list[types.Tool]:
        async with self._using(credentials) as session:
            session.is_retired = not keep_session
            return session.tools

    async def call(
        self, credentials: Credentials, name: str, arguments: dict[str, Any]
    ) -> types.CallToolResult:
        for _ in range(2):  # a server that has restarted refuses the first, unread
            async with self._using(credentials) as session:
                if (answer := await session.call(name, arguments)) is not None:
                    return answer
        raise ToolError("The MCP server keeps forgetting the session, so the call did not run.")

    async def close(self) -> None:
        self._closed = True
        if ending := [session.end() for session in self._sessions]:
            await asyncio.wait(ending, timeout=_CLOSE_SECONDS)

    @asynccontextmanager
    async def _using(self, credentials: Credentials) -> AsyncIterator["_Session"]:
        session = await self._session_for(credentials)
        session.calls += 1
        try:
            await session.connected()
            yield session
        finally:
            session.calls -= 1
            if session.is_retired and not session.calls:
                session.end()

    async def _session_for(self, credentials: Credentials) -> "_Session":
        give_up = time.monotonic() + _TURN_SECONDS
        while not self._closed:
            sessions = self._sessions = [each for each in self._sessions if not each.task.done()]
            usable = [each for each in sessions if not each.is_retired]
            if own := next((each for each in usable if each.credentials == credentials), None):
                sessions.remove(own)
            if own or len(sessions) < self._most:
                sessions.append(own or _Session(self._server, credentials))
                return sessions[-1]
            if (left := give_up - time.monotonic()) <= 0:
                raise ToolError("The MCP server is busy, so the call was not sent.", retryable=True)
            if idle := next((each for each in usable if not each.calls), None):
                await asyncio.wait([idle.end()], timeout=left)
            else:
                await asyncio.sleep(0.05)
        raise ToolError("The connection to the MCP server has been closed.")


class _Session:
    """The SDK's client must be entered and left by one task, so it gets a task of its own."""

    def __init__(self, server: Server, credentials: Credentials) -> None:
        self.credentials = credentials
        self.tools: list[types.Tool] = []
        self.calls = 0
        self.is_retired = False
        """It takes no new call, and ends once those under way are over."""
        self._server = server
        self._client: asyncio.Future[Client] = asyncio.Future()
        self._exchange = Exchange(credentials.redactor)
        self._failure = "the connection was closed"
        self._incoming: object = None
        self._scope = anyio.CancelScope()
        # An empty context, since the session outlives the call that opened it.
        self.task = asyncio.create_task(self._serve(), context=contextvars.Context())

    def end(self) -> asyncio.Task[None]:
        self.is_retired = True
        self._scope.cancel()
        return self.task

    async def connected(self) -> None:
        either: list[asyncio.Future[Any]] = [self._client, self.task]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not self._client.done():
            message = f"Cannot connect to the MCP server: {self._failure}."
            raise ToolError(message, retryable=self._failure == _UNREACHABLE)

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult | None:
        """`None` if the server no longer knows the session, and so did not run the call."""
        pipe = self._incoming
        if isinstance(pipe, MemoryObjectReceiveStream) and not pipe.statistics().open_send_streams:
            self.end()
            raise ToolError("The MCP server has stopped, so the call was not sent.")
        is_http = isinstance(self._server, str)
        EXCHANGE.set(exchange := Exchange(self.credentials.redactor) if is_http else self._exchange)
        try:
            return await self._client.result().call_tool(name, arguments)
        except MCPError as error:
            if isinstance(error, SessionNotFoundError) or await self._is_forgotten(exchange):
                self.is_retired = True
                return None
            if isinstance(error, ConnectionClosedError) and not is_http:
                self.end()
            raise _failure(error, exchange) from None
        except (ValueError, RuntimeError):
            raise OutcomeUnknownError("The MCP server's answer was not valid.") from None

    async def _is_forgotten(self, failed: Exchange) -> bool:
        """The protocol says 404 for a session that is gone, but its reference server says 400.

        A ping tells that from a 400 about the call itself.
        """
        if _status(failed) != 400 or not failed.had_session:
            return False
        EXCHANGE.set(ping := Exchange(failed.redactor))
        try:
            await self._client.result().session.send_ping()
        except MCPError:
            return _status(ping) in (400, 404)
        return False

    async def _serve(self) -> None:
        # anyio's cancellation, unlike asyncio's, lets the SDK finish stopping the process.
        self._scope.deadline = anyio.current_time() + _CONNECT_SECONDS
        EXCHANGE.set(self._exchange)
        try:
            with self._scope:
                async with Client(self._transport(), validate_tool_results=False) as client:
                    self.tools = await _list_tools(client)
                    self._scope.deadline = math.inf
                    self._client.set_result(client)
                    await anyio.sleep_forever()
            if not self.is_retired:
                self._failure = f"it did not answer in {_CONNECT_SECONDS} seconds"
        except Exception as error:
            self._failure = _reason(error, self._exchange)

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        async with transport(self._server, self.credentials.headers) as streams:
            self._incoming = streams[0]
            yield streams


async def _list_tools(client: Client) -> list[types.Tool]:
    tools: dict[str, types.Tool] = {}
    cursor, size = None, 0
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        if len(tools) > _MOST_TOOLS:
            raise ValueError(f"it lists more than {_MOST_TOOLS:,} tools")
        if (size := size + len(page.model_dump_json(exclude_unset=True).encode())) > MOST_BYTES:
            raise ValueError(f"its list of tools is {_TOO_LARGE}")
        if not (cursor := page.next_cursor):
            return list(tools.values())
    raise ValueError(f"its list of tools has more than {_MOST_PAGES} pages")


def _status(exchange: Exchange) -> int:
    return exchange.response.status_code if exchange.response else 0


def _failure(error: MCPError, exchange: Exchange) -> ToolError:
    """The kind of error that tells the gate whether the call may have taken effect."""
    words = _words(error, exchange)
    headers = exchange.response.headers if exchange.response else None
    if headers is not None and _status(exchange) >= 307:
        wait = exchange.redactor.text(headers.get("Retry-After", ""))
        return http_failure(_status(exchange), words, wait)
    if exchange.too_large:
        return AnswerTooLargeError(f"The MCP server's answer is {_TOO_LARGE}.")
    if isinstance(error, ConnectionClosedError):
        if isinstance(error.__cause__, _NOT_SENT):
            return ToolError("The MCP server cannot be reached.", retryable=True)
        return OutcomeUnknownError("The MCP server stopped before it had answered.")
    # The SDK also calls it an invalid request where a server takes a call and sends no message.
    sent_a_message = headers is None or (
        _status(exchange) != 202 and re.search("json|event-stream", headers.get("Content-Type", ""))
    )
    kind = ToolError if sent_a_message and error.code in _REFUSALS else OutcomeUnknownError
    return kind(f"The MCP server answered: {words}")


def _reason(error: BaseException, exchange: Exchange) -> str:
    """Why a session could not be opened."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if _status(exchange) >= 300:
        return f"it answered HTTP {_status(exchange)}"
    if exchange.too_large:
        return f"its answer is {_TOO_LARGE}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror}: {error.filename}"
    if isinstance(error, ConnectionClosedError):
        is_http = isinstance(error.__cause__, httpx2.HTTPError)
        return _UNREACHABLE if is_http else "it stopped before it had answered"
    return " ".join(_words(error, exchange).split())[:300].rstrip(".") or type(error).__name__


def _words(error: BaseException, exchange: Exchange) -> str:
    # Pydantic quotes pieces of what it could not read, and a piece of a secret escapes redaction.
    if isinstance(error, ValidationError) or getattr(error, "code", None) == types.PARSE_ERROR:
        return "a message was not valid"
    return exchange.redactor.text(str(error))
