"""HTTP clients for OpenAI's and Anthropic's SDKs. Their own fail on a second loop or in a fork."""

import os
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager
from functools import cache, partial
from typing import Any

import aiohttp
import httpx2
from yarl import URL

from callgate._models.faults import MAX_BODY_BYTES, MAX_STREAM_BYTES, too_large
from callgate._models.per_loop import PerLoop
from callgate._models.transport import sessions
from callgate._util.proxies import certificates, proxy_for


class _Body(httpx2.AsyncByteStream):
    """A response's bytes, up to a limit."""

    def __init__(
        self, chunks: AsyncIterable[bytes], close: Callable[[], Awaitable[Any]], content_type: str
    ) -> None:
        self._chunks, self._close = chunks, close
        self._limit = MAX_STREAM_BYTES if "event-stream" in content_type else MAX_BODY_BYTES

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        with _as_httpx_errors():
            async for chunk in self._chunks:
                if (size := size + len(chunk)) > self._limit:
                    raise too_large(self._limit)
                yield chunk

    async def aclose(self) -> None:
        await self._close()


@contextmanager
def _as_httpx_errors() -> Iterator[None]:
    """The SDKs know no others."""
    try:
        yield
    except TimeoutError as error:
        raise httpx2.ReadTimeout(str(error)) from None
    except (aiohttp.ClientError, OSError) as error:  # its text can quote a proxy's password
        raise httpx2.NetworkError(type(error).__name__) from None


async def _bound_size(response: httpx2.Response) -> None:
    stream: Any = response.stream
    response.stream = _Body(stream, stream.aclose, response.headers.get("Content-Type", ""))


async def _by_aiohttp(request: httpx2.Request, proxy: str | None) -> httpx2.Response:
    """It takes half the CPU that httpx does."""
    seconds, session = request.extensions.get("timeout", {}), await sessions.get()
    with _as_httpx_errors():
        sent = await session.request(
            request.method,
            URL(str(request.url), encoded=True),
            headers=request.headers.multi_items(),
            data=await request.aread() or None,
            timeout=aiohttp.ClientTimeout(
                sock_connect=seconds.get("connect"), sock_read=seconds.get("read")
            ),
            allow_redirects=False,
            auto_decompress=False,
            proxy=proxy,
            ssl=certificates() if request.url.scheme == "https" else True,
        )
    close = partial(sent.__aexit__, None, None, None)
    body = _Body(sent.content.iter_any(), close, sent.headers.get("Content-Type", ""))
    return httpx2.Response(sent.status, headers=sent.raw_headers, stream=body, request=request)


def _settings(proxy: str | None) -> dict[str, Any]:
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=100)
    return {"limits": limits, "proxy": proxy, "trust_env": False, "verify": certificates()}


def _origin(url: httpx2.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


@cache
def _clients(proxy: str | None) -> PerLoop[httpx2.AsyncClient]:
    def create() -> httpx2.AsyncClient:
        return httpx2.AsyncClient(event_hooks={"response": [_bound_size]}, **_settings(proxy))

    return PerLoop(create, httpx2.AsyncClient.aclose)


@cache
def _blocking_client(proxy: str | None, process: int) -> httpx2.Client:
    return httpx2.Client(**_settings(proxy))


class SharedClient(httpx2.AsyncClient):
    """Builds requests, and leaves the sending to a client of the running loop."""

    def __init__(self, proxy: str | None = None) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        self._proxy_for = cache(lambda origin: proxy or proxy_for(origin))

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        proxy = self._proxy_for(_origin(request.url))
        # aiohttp has no SOCKS, and does not run httpx's ways to sign in.
        if (proxy or "").lower().startswith("socks") or options.get("auth") or request.url.userinfo:
            options["follow_redirects"] = False
            return await (await _clients(proxy).get()).send(request, **options)
        response = await _by_aiohttp(request, proxy)
        if not options.get("stream"):
            async with aclosing(response):
                await response.aread()
        return response


def on_shared_client(model: Any) -> Any:
    """A copy of a `ChatOpenAI` or `ChatAnthropic` that sends by a `SharedClient`."""
    proxy = getattr(model, "openai_proxy", None) or getattr(model, "anthropic_proxy", None)
    client = SharedClient(proxy)
    changes: dict[str, Any] = {"http_async_client": client}
    if root := getattr(model, "root_async_client", None):
        root = root.with_options(http_client=client)
        changes |= {"root_async_client": root, "async_client": root.chat.completions}
    copy = model.model_copy(update=changes)
    for cached in vars(copy).keys() - type(copy).model_fields.keys():
        del vars(copy)[cached]
    return copy


class SharedBlockingClient(httpx2.Client):
    """The same for `invoke` outside an agent, with a client of this process."""

    def __init__(self, proxy: str | None) -> None:
        super().__init__(transport=httpx2.BaseTransport(), trust_env=False)
        self._proxy_for = cache(lambda origin: proxy or proxy_for(origin))

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        options["follow_redirects"] = False
        client = _blocking_client(self._proxy_for(_origin(request.url)), os.getpid())
        return client.send(request, **options)
