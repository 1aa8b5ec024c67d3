"""`openapi_tools`: a tool for each operation, and the request that it sends."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from multidict import CIMultiDict
from pydantic import SecretStr
from yarl import URL

from callgate import ToolError, UsageError, context, idempotency_key
from callgate._sources.credentials import HeaderSource, Redactor, headers_for, plain_headers, reveal
from callgate._sources.keywords import as_text
from callgate._sources.names import TOOL_NAME, choose, named
from callgate._sources.openapi import encoding
from callgate._sources.openapi.document import ProtectedError, Source, address, load, web_url
from callgate._sources.openapi.http import SAFE_METHODS, Request, result, same_origin
from callgate._sources.openapi.operations import PLACEHOLDER, Operation, Plan, operations
from callgate._sources.schemas import Schemas, UnusableError
from callgate._sources.tool import remote_tool

_URL_CHARS = 16_000


def openapi_tools(
    source: Source,
    *,
    base_url: str | None = None,
    headers: HeaderSource | None = None,
    include: str | Iterable[str] | None = None,
    allow_slash: str | Iterable[str] = (),
) -> list[BaseTool]:
    """Return a tool for each operation of an OpenAPI 3.0 or 3.1 document.

    GET and HEAD are `read_only`, and the rest need approval; `policy` changes either. Operations
    that cannot be called, such as file uploads, are left out and named in one warning.

    Args:
        source: A JSON or YAML file, its URL, or the document as a dict.
        base_url: Where requests go. By default, the document's first server.
        headers: Credentials and other headers: a mapping, or a function (sync or async) that gets
            the caller's context and returns one. The model sees none of them.
        include: Names, operation ids, or patterns such as `"get_*"` and `"GET /orders*"`.
        allow_slash: The path parameters whose values may hold a slash, as in `FV/2024/1`, besides
            those of which the document says so.

    Raises:
        UsageError: The document cannot be read, or `include` names what cannot be had.
    """
    base = None if base_url is None else _base(str(base_url), "base_url")
    origin = address(source)
    fixed = {} if headers is None or callable(headers) else plain_headers(headers)
    document = _document(source, base, fixed)

    found = list(operations(document))
    by_name = named([(operation.wanted_name, operation) for operation in found], TOOL_NAME)
    aliases = {name: (op.wanted_name, str(op), op.path) for name, op in by_name.items()}
    slashed = _path_parameters(allow_slash, found)
    schemas = Schemas(document)
    tools: list[BaseTool] = []
    problems = []
    for name, named_outright in choose(include, aliases).items():
        operation = by_name[name]
        try:
            plan = _plan(schemas, operation)
            server = base or _server([operation.spec, operation.path_item, document], origin)
        except UnusableError as error:
            if named_outright:
                raise UsageError(f"{name} ({operation}) cannot be a tool: {error}.") from None
            problems.append(f"{name} ({operation}) is left out: {error}")
            continue
        problems += [f"{name} ({operation}): {gap}" for gap in set(plan.gaps)]
        endpoint = _Endpoint(plan, server, headers or {}, found, slashed)
        safe = operation.method in SAFE_METHODS
        tools.append(remote_tool(name, plan.description, plan.schema, endpoint.send, safe))
    if not tools and (problems or not found):
        reason = problems[0] if problems else "It has no paths"
        raise UsageError(f"No operation of the document can be a tool. {reason}.")
    if problems:
        warnings.warn(f"openapi_tools: {'; '.join(problems)}.", stacklevel=2)
    return tools


def _document(source: Source, base: URL | None, headers: Mapping[str, str]) -> Mapping[str, Any]:
    """`headers` are for the API, and its document may be on another host, such as a code forge."""
    if not headers or (origin := address(source)) is None:
        return load(source, {})
    if base is not None:
        return load(source, headers if same_origin(origin, base) else {})
    try:
        public = load(source, {})
    except ProtectedError:
        return load(source, headers)
    except UsageError as error:
        raise UsageError(f"{error} If it needs your headers, pass `base_url`.") from None
    for owners in [[op.spec, op.path_item] for op in operations(public)] or [[]]:
        with suppress(UnusableError):
            if same_origin(origin, _server([*owners, public], origin)):
                return load(source, headers)  # some APIs list more for a known caller
    return public


def _path_parameters(wanted: str | Iterable[str], found: list[Operation]) -> list[Any]:
    names = [*wanted] if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    known = sorted({name for operation in found for name in PLACEHOLDER.findall(operation.path)})
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"allow_slash: no path has {unknown}. The parameters are {known[:50]}.")
    return names


def _plan(schemas: Schemas, operation: Operation) -> Plan:
    try:
        return Plan(schemas, operation)
    except (AttributeError, LookupError, TypeError, ValueError) as error:  # a part of another shape
        raise UnusableError("its definition is not valid OpenAPI") from error


def _base(text: str, what: str) -> URL:
    url = web_url(text, what)
    if url.query_string or url.fragment:
        raise UsageError(f"{what} cannot have a query or a fragment. A key goes in `headers`.")
    return url


def _server(owners: Iterable[Mapping[str, Any]], origin: URL | None) -> URL:
    """The first server of the first of these parts of a document that names any."""
    try:
        server: Any = next((o["servers"][0] for o in owners if o.get("servers")), {"url": "/"})
        text = PLACEHOLDER.sub(
            lambda m: as_text(server["variables"][m[1]]["default"]), server["url"]
        )
        return _base(str(origin.join(URL(text))) if origin else text, "The server")
    except (LookupError, TypeError, ValueError):
        raise UnusableError("the document gives no full address, so pass `base_url`") from None


@dataclass(frozen=True, repr=False)
class _Endpoint:
    plan: Plan
    server: URL
    headers: HeaderSource
    neighbours: Sequence[Operation]
    allow_slash: Sequence[str]

    async def send(self, arguments: dict[str, Any], config: RunnableConfig) -> Any:
        given, keys = await headers_for(self.headers, context(config)), CIMultiDict(self.plan.keys)
        supplied = {k: SecretStr(reveal(v)) if v and k in keys else v for k, v in given.items()}
        headers = CIMultiDict(self.plan.constant_headers)
        if self.plan.idempotency_header and (key := idempotency_key(config)):
            headers[self.plan.idempotency_header] = key
        headers.update(plain_headers(supplied))
        try:
            request = self._request(arguments, headers)
        except ValueError:
            raise ToolError("An argument is not valid Unicode text or a finite number.") from None
        return await result(request, Redactor(supplied))

    def _request(self, arguments: dict[str, Any], headers: CIMultiDict[str]) -> Request:
        path, query = encoding.path_and_query(
            self.plan, arguments, self.neighbours, self.allow_slash
        )
        for name, place in self.plan.keys.items():
            if place == "query" and name in headers:
                lead = f"{encoding.escape(name)}="
                # An object argument could otherwise supply a key of its own.
                query = [pair for pair in query if not pair.startswith(lead)]
                query.append(lead + encoding.escape(headers.pop(name)))
            elif place == "cookie" and name in headers:
                cookies = [*headers.popall("Cookie", []), f"{name}={headers.pop(name)}"]
                headers["Cookie"] = "; ".join(cookies)
        target = str(self.server).rstrip("/") + path + ("?" + "&".join(query) if query else "")
        if len(target) > _URL_CHARS:
            raise ToolError(f"The arguments make a URL of more than {_URL_CHARS} characters.")
        content = None
        if body := encoding.body(self.plan, arguments):
            headers["Content-Type"], content = body
        return Request(self.plan.operation.method, URL(target, encoded=True), headers, content)
