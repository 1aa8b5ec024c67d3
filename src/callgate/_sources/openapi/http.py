"""Sends one request, and tells the gate truly whether it may have taken effect."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import aiohttp
from yarl import URL

from callgate import OutcomeUnknownError, ToolError
from callgate._sources.credentials import Redactor
from callgate._sources.tool import http_failure
from callgate._util.proxies import certificates, proxy_for

SAFE_METHODS = ("GET", "HEAD")
_RESPONSE_BYTES = 5_000_000
_REDIRECTS = 5
_CONNECT_SECONDS = 10
_TELLING_HEADERS = ("Content-Type", "Content-Length", "Last-Modified", "ETag", "Location")


@dataclass(frozen=True)
class Request:
    method: str
    url: URL = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    body: bytes | None = None


async def exchange(
    request: Request, *, limit: int = _RESPONSE_BYTES, seconds: float | None = None
) -> tuple[aiohttp.ClientResponse, bytes | None]:
    """The response and its body, unless over the limit. A redirect must keep origin and method."""

    async def once(
        sent: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Left alone, aiohttp sends a PUT or a DELETE again when the connection drops."""
        try:
            return await handler(sent)
        except (aiohttp.ClientError, OSError) as error:
            raise _failure(request, error) from None

    url = request.url
    if (proxy := proxy_for(url)) and not proxy.lower().startswith("http"):
        raise ToolError("Only an HTTP proxy can be used. Set https_proxy, http_proxy or no_proxy.")
    timeout = aiohttp.ClientTimeout(total=seconds, connect=_CONNECT_SECONDS)
    try:
        # A session for each call is tied to no event loop, and shares no cookie between callers.
        async with aiohttp.ClientSession(middlewares=[once], timeout=timeout, proxy=proxy) as http:
            for redirects_left in range(_REDIRECTS, -1, -1):
                async with http.request(
                    request.method,
                    url,
                    headers=request.headers,
                    data=request.body,
                    allow_redirects=False,
                    ssl=certificates() if url.scheme == "https" else True,
                    skip_auto_headers=["Content-Type"],
                ) as reply:
                    target = _redirect(request, reply) if redirects_left else None
                    if target is None:
                        return reply, await _read(reply, limit)
                    url = target
    except (aiohttp.ClientError, OSError) as error:
        raise _failure(request, error) from None
    raise AssertionError("the last pass follows no redirect")


async def result(request: Request, redactor: Redactor) -> Any:
    """What the model reads of a response. A failure is raised as the kind that the gate needs."""
    response, body = await exchange(request)
    status, safe = response.status, request.method in SAFE_METHODS
    content = _content(body or b"", response.charset, redactor)
    # 303 is how a server says that a write is done, and where to see it.
    if status < 300 or (status == 303 and not safe):
        if body is None:
            too_large = f"The response is larger than {_RESPONSE_BYTES // 1_000_000} MB."
            if safe:
                raise ToolError(f"{too_large} Ask for less.")
            return {"status": status, "note": f"The request succeeded. {too_large}"}
        if content is not None and status != 303:
            return content
        named = _TELLING_HEADERS if safe or body else ("Location",)
        facts = {name.lower(): response.headers[name] for name in named if name in response.headers}
        return {"status": status, **redactor.data(facts)}
    if status < 400:
        message = f"HTTP {status}: the API's redirect was not followed. Check `base_url`."
        raise ToolError(message) if safe or status in (307, 308) else OutcomeUnknownError(message)
    text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
    wait = redactor.text(response.headers.get("Retry-After", ""))
    error = http_failure(status, "" if content is None else text, wait)
    raise ToolError(str(error), retryable=True) if safe and type(error) is not ToolError else error


def _redirect(request: Request, reply: aiohttp.ClientResponse) -> URL | None:
    followed = (301, 302, 303, 307, 308) if request.method in SAFE_METHODS else (307, 308)
    if reply.status not in followed or "Location" not in reply.headers:
        return None
    try:
        target = reply.url.join(URL(reply.headers["Location"]))
        return target if same_origin(target, request.url) and not target.user else None
    except ValueError:
        return None


def same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.host, one.port) == (other.scheme, other.host, other.port)


async def _read(reply: aiohttp.ClientResponse, limit: int) -> bytes | None:
    content = bytearray()
    async for chunk in reply.content.iter_chunked(65_536):  # counted after decompression
        content += chunk
        if len(content) > limit:
            return None
    return bytes(content)


def _failure(request: Request, error: Exception) -> ToolError:
    """The library's own words stay out of the message: they can quote the URL and the headers."""
    if isinstance(error, aiohttp.ClientSSLError):
        return ToolError("No secure connection to the API: its certificate or TLS was refused.")
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return ToolError(f"The proxy answered HTTP {error.status}, so nothing was sent.")
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        return ToolError("The API cannot be reached.", retryable=True)
    message = "The connection ended before the API had answered."
    if request.method in SAFE_METHODS:
        return ToolError(message, retryable=True)
    return OutcomeUnknownError(message)


def _content(body: bytes, charset: str | None, redactor: Redactor) -> Any:
    """The body as JSON data or as text. `None` if it is empty or binary."""
    try:
        text = body.decode(charset or "utf-8-sig")
    except (UnicodeError, LookupError):
        return None
    try:
        return redactor.data(json.loads(text, parse_constant=str))
    except (ValueError, RecursionError):
        return redactor.text(text) if text.strip() and "\0" not in text else None
