"""`mcp_tools`: an MCP server's tools, as LangChain tools."""

import atexit
import os
import shlex
import warnings
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self, TypeAlias

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from mcp import StdioServerParameters, types
from pydantic import SecretStr

from callgate import ToolError, UsageError, context
from callgate._seams import flattened
from callgate._sources.credentials import (
    Headers,
    HeaderSource,
    Redactor,
    headers_for,
    plain_headers,
    reveal,
    secret_variables,
)
from callgate._sources.keywords import Schema, shorten
from callgate._sources.mcp_connection import Connection, Credentials, Server, in_background
from callgate._sources.mcp_results import result
from callgate._sources.names import ARGUMENT_NAME, TOOL_NAME, choose, named
from callgate._sources.schemas import Converter, Schemas, UnusableError
from callgate._sources.tool import remote_tool
from callgate._util.background import call_hook, wait

_Path: TypeAlias = str | os.PathLike[str]
_Variables: TypeAlias = Mapping[str, str | SecretStr]
_Call: TypeAlias = Callable[[str, dict[str, Any], RunnableConfig], Awaitable[Any]]


class MCPTools(list[BaseTool]):
    """A list of tools that owns their connection. Use `with`, `async with` or `close()`.

    One that is still open when the program exits is closed then.
    """

    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self._connection = connection
        atexit.register(self.close)

    def close(self) -> None:
        """Disconnect, and stop the server if it was started here. Later calls are tool errors."""
        atexit.unregister(self.close)
        wait(self._connection.close())

    async def aclose(self) -> None:
        atexit.unregister(self.close)
        await in_background(self._connection.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


def mcp_tools(
    server: str | Sequence[str | os.PathLike[str]],
    *,
    include: str | Iterable[str] | None = None,
    prefix: str = "",
    trust_hints: bool = False,
    headers: HeaderSource | None = None,
    list_as: Mapping[str, Any] | None = None,
    env: Mapping[str, str | SecretStr] | None = None,
    cwd: str | os.PathLike[str] | None = None,
) -> MCPTools:
    """Connect to an MCP server and return its tools. Blocks until the server has listed them.

    Args:
        server: A streamable HTTP URL, or the command that starts a stdio server. No shell is used.
        include: Names, or patterns such as `"read_*"`.
        prefix: Goes before each name, so that servers do not clash: "wiki" gives `wiki_search`.
        trust_hints: Make a tool `read_only` if the server says so. All others need approval.
        headers: For a URL: credentials and other headers. A mapping, or a function (sync or async)
            that gets the caller's context and returns one. Each caller then has their own session.
        list_as: The context that the function gets for listing the tools. By default it gets an
            empty one, and if it then raises, the tools are listed with no headers.
        env: For a command: variables to add to the few it inherits, such as `PATH` and `HOME`.
        cwd: For a command: its working directory.

    Raises:
        UsageError: The server cannot be started or reached, or `include` matches nothing.
    """
    if not isinstance(prefix, str) or (prefix and not TOOL_NAME.fullmatch(prefix * 2)):
        raise UsageError("prefix takes up to 32 of a-z, A-Z, 0-9, _ and -.")
    if list_as is not None and not callable(headers):
        raise UsageError("list_as is a context for the function that is given as headers.")
    source, env = headers or {}, env or {}
    connection = Connection(_server(server, source, env, cwd))
    listing = _listing_headers(source, list_as)
    shared = Credentials(
        None, plain_headers(listing), Redactor({**listing, **secret_variables(env)})
    )

    async def call(name: str, arguments: dict[str, Any], config: RunnableConfig) -> Any:
        credentials = await _own_credentials(source, config) if callable(source) else shared
        answer = await in_background(connection.call(credentials, name, arguments))
        return result(answer, credentials.redactor)

    tools = MCPTools(connection)
    try:
        listed = wait(connection.tools(shared, keep_session=not callable(source)))
        for name, remote in _chosen(listed, include, prefix).items():
            try:
                tools.append(_tool(name, remote, call, shared.redactor, trust_hints))
            except UnusableError as error:
                warnings.warn(f"mcp_tools: {name} is left out: {error}.", stacklevel=2)
    except BaseException as error:
        tools.close()
        if isinstance(error, ToolError):
            anonymous = callable(source) and list_as is None and "HTTP 40" in str(error)
            advice = " Give list_as, a context whose headers may list the tools." * anonymous
            raise UsageError(f"{error}{advice}") from None
        raise
    return tools


def _listing_headers(source: HeaderSource, list_as: Mapping[str, Any] | None) -> Headers:
    if not callable(source):
        return source
    headers: Headers = {}
    with suppress(*[Exception] if list_as is None else []):  # there is no caller yet
        headers = wait(call_hook(source, list_as or {}))
    return headers


async def _own_credentials(source: HeaderSource, config: RunnableConfig) -> Credentials:
    caller = context(config)
    headers, user = await headers_for(source, caller), caller.get("user")
    return Credentials(
        None if user is None else str(user), plain_headers(headers), Redactor(headers)
    )


def _chosen(
    listed: Iterable[types.Tool], include: str | Iterable[str] | None, prefix: str
) -> dict[str, types.Tool]:
    """By the name that the model is offered. `include` may use that, or the server's own."""
    prefix += "_" * prefix[-1:].isalnum()
    plain = named([(remote.name, remote) for remote in listed], TOOL_NAME)
    offered = named([(prefix + name, name) for name in plain], TOOL_NAME)
    aliases = {ours: [name, plain[name].name] for ours, name in offered.items()}
    return {ours: plain[offered[ours]] for ours in choose(include, aliases)}


def _server(
    server: str | Sequence[_Path], headers: HeaderSource, env: _Variables, cwd: _Path | None
) -> Server:
    if isinstance(server, str) and server.lower().startswith(("http://", "https://")):
        if env or cwd:
            raise UsageError("env and cwd are for a command. A URL takes headers.")
        return server
    if headers:
        raise UsageError("headers are for a URL. A command takes its credentials in env.")
    try:
        words = _split(server) if isinstance(server, str) else server
        command, *arguments = [os.fspath(word) for word in words]
    except (TypeError, ValueError):
        raise UsageError("mcp_tools takes a URL, or a command: ['python', 'server.py'].") from None
    revealed = {name: reveal(value) for name, value in env.items()}
    folder = os.fspath(cwd) if cwd else None
    return StdioServerParameters(command=command, args=arguments, env=revealed, cwd=folder)


def _split(command: str) -> list[str]:
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if os.name == "nt":  # a backslash or an apostrophe there is part of a path
        words.escape, words.quotes = "", '"'
    return list(words)


def _tool(
    name: str, remote: types.Tool, call: _Call, redactor: Redactor, trust_hints: bool
) -> BaseTool:
    if remote.execution and remote.execution.task_support == "required":
        raise UnusableError("it runs only as an MCP task, which is not supported")
    description = shorten(redactor.text(remote.description or remote.title or ""))
    declared = redactor.data(remote.input_schema)
    remote_names: dict[str, str] = {}

    def build(converter: Converter) -> Schema:
        schema = flattened(converter.convert(declared))
        if declared.get("properties") and not schema["properties"]:
            raise UnusableError("its arguments do not fit in 30 kB")
        required = schema.get("required", [])
        fields: Schema = {field: {} for field in required} | schema["properties"]
        remote_names.update(named([(field, field) for field in fields], ARGUMENT_NAME))
        return {
            "type": "object",
            "properties": {ours: fields[theirs] for ours, theirs in remote_names.items()},
            "required": [ours for ours, theirs in remote_names.items() if theirs in required],
            "additionalProperties": schema.get("additionalProperties", False),
        }

    async def send(arguments: dict[str, Any], config: RunnableConfig) -> Any:
        renamed = {remote_names.get(key, key): value for key, value in arguments.items()}
        return await call(remote.name, renamed, config)

    schema = Schemas(declared).fit(description, build)
    read_only = trust_hints and remote.annotations and remote.annotations.read_only_hint
    return remote_tool(name, description, schema, send, bool(read_only))
