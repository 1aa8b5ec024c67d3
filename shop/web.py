"""One HTTP exchange that ends in time, however slowly or endlessly the other side answers."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import httpx2

REPLY_BYTES = 30_000_000


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


def exchange(client: httpx2.Client, method: str, url: str, seconds: float, **more: Any) -> Reply:
    """Raises `httpx2.HTTPError`. Its timeouts are for each read, so a thread bounds the whole."""
    import httpx2

    result: Future[Reply] = Future()
    abandoned = threading.Event()

    def send() -> None:
        # Connecting gives up first: only that failure proves that nothing was sent.
        timeout = httpx2.Timeout(seconds, connect=seconds / 2)
        try:
            with client.stream(method, url, timeout=timeout, **more) as response:
                body = bytearray()
                for chunk in response.iter_bytes():
                    body += chunk
                    if abandoned.is_set() or len(body) > REPLY_BYTES:
                        raise httpx2.ReadError("The reply is too long.")
                result.set_result(Reply(response.status_code, response.headers, bytes(body)))
        except Exception as error:
            if not result.done():
                result.set_exception(error)

    threading.Thread(target=send, daemon=True).start()
    try:
        return result.result(seconds)
    except TimeoutError:
        raise httpx2.ReadTimeout("The reply took too long.") from None
    finally:
        abandoned.set()
