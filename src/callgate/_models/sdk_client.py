"""HTTP clients for OpenAI's and Anthropic's SDKs. Their own fail on a second loop or in a fork."""

import os
from collections.abc import AsyncIterator
from functools import cache
from typing import Any

import httpx2

from callgate._models.faults import MAX_BODY_BYTES, MAX_STREAM_BYTES, too_large
from callgate._models.per_loop import PerLoop
from callgate._util.proxies import certificates, proxy_for


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, limit: int) -> None:
        self._stream, self._limit = stream, limit

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > self._limit:
                raise too_large(self._limit)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _bound_size(response: httpx2.Response) -> None:
    streamed = "event-stream" in response.headers.get("Content-Type", "")
    response.stream = _Bounded(response.stream, MAX_STREAM_BYTES if streamed else MAX_BODY_BYTES)


def _settings(proxy: str | None) -> dict[str, Any]:
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=100)
    return {"limits": limits, "proxy": proxy, "trust_env": False, "verify": certificates()}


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
        self._proxy = proxy

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        options["follow_redirects"] = False
        client = await _clients(self._proxy or proxy_for(request.url)).get()
        return await client.send(request, **options)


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
        self._proxy = proxy

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        options["follow_redirects"] = False
        client = _blocking_client(self._proxy or proxy_for(request.url), os.getpid())
        return client.send(request, **options)
