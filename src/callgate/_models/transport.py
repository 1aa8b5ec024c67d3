"""Posts a request with aiohttp and yields the JSON that comes back, whole or as events."""

from collections.abc import AsyncGenerator, Mapping
from typing import Any

import aiohttp
from yarl import URL

from callgate._errors import ModelError
from callgate._models.faults import (
    MAX_BODY_BYTES,
    MAX_STREAM_BYTES,
    Diagnosis,
    TransientError,
    too_large,
)
from callgate._models.per_loop import PerLoop
from callgate._models.wire_in import parse_json
from callgate._util.proxies import certificates, proxy_for

DONE = object()
"""Yielded where the server marks the end of its reply."""


def _new_session() -> aiohttp.ClientSession:
    connector = aiohttp.TCPConnector(limit=0)
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())


sessions = PerLoop(_new_session, aiohttp.ClientSession.close)


class EventReader:
    """Finds the data of server-sent events in bytes, wherever those are cut."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._data: list[bytes] = []
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[bytes]:
        events = []
        lines = (chunk.removeprefix(b"\n") if self._after_cr else chunk).splitlines(keepends=True)
        self._after_cr = chunk.endswith(b"\r")
        for part in lines:
            self._line += part
            if not part.endswith((b"\n", b"\r")):
                break
            line = bytes(self._line).removeprefix(b"\xef\xbb\xbf").strip()
            self._line.clear()
            if line.startswith(b"data:"):
                self._data.append(line[5:].lstrip())
            elif line.startswith(b"error:"):  # older llama.cpp
                self._data.append(b'{"error":%b}' % line[6:])
            elif not line:
                if data := b"\n".join(self._data).strip():
                    events.append(data)
                self._data.clear()
        return events


class Endpoint:
    def __init__(
        self, url: URL, headers: Mapping[str, str], timeout: float, diagnosis: Diagnosis
    ) -> None:
        self.url = url
        self.server = ""
        """The `Server` header of the last reply."""
        self._described: dict[URL, Any] = {}
        self._diagnosis = diagnosis
        self._timeout = timeout
        if (proxy := proxy_for(url)) and not proxy.lower().startswith("http"):
            raise ModelError("only an HTTP proxy can be used. Set https_proxy, or no_proxy.")
        self._options: dict[str, Any] = {
            "headers": {"Content-Type": "application/json", **headers},
            "timeout": aiohttp.ClientTimeout(total=timeout, sock_connect=10),
            "allow_redirects": False,  # the conversation and the key go to this address alone
            "proxy": proxy,
            "ssl": certificates() if url.scheme == "https" else True,
        }

    async def post(self, body: bytes) -> AsyncGenerator[Any]:
        session = await sessions.get()
        try:
            async with session.post(self.url, data=body, **self._options) as response:
                self.server = response.headers.get("Server", "")
                if response.status >= 300:
                    raise await self._refusal(response)
                if "event-stream" not in response.headers.get("Content-Type", ""):
                    yield self._parse(await _read(response))
                    yield DONE
                    return
                reader, size, more = EventReader(), 0, True
                while more:
                    chunk = await response.content.readany()
                    if (size := size + len(chunk)) > MAX_STREAM_BYTES:
                        raise too_large(MAX_STREAM_BYTES)
                    more = bool(chunk)
                    for data in reader.feed(chunk or b"\n\n\n"):  # the last event may lack its end
                        yield DONE if data == b"[DONE]" else self._parse(data)
        except (aiohttp.ClientError, OSError) as error:
            raise self._broken(error) from None

    async def description(self, url: URL) -> Any:
        """The JSON at another path of the server, fetched once. `None` if there is none."""
        if url not in self._described:
            options: dict[str, Any] = self._options | {"timeout": aiohttp.ClientTimeout(total=2)}
            try:
                async with (await sessions.get()).get(url, **options) as response:
                    self._described[url] = self._parse(await _read(response))
            except (aiohttp.ClientError, OSError, ModelError):
                self._described[url] = None
        return self._described[url]

    def forget(self, url: URL) -> None:
        self._described.pop(url, None)

    def _parse(self, data: bytes) -> Any:
        return parse_json(data, self._diagnosis)

    async def _refusal(self, response: aiohttp.ClientResponse) -> ModelError:
        data = await _read(response)
        try:
            body = self._parse(data)
        except ModelError:
            body = data.decode(errors="replace")
        return self._diagnosis.of_response(response.status, body, response.headers)

    def _broken(self, error: Exception) -> ModelError:
        where = self.url.origin()
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            message = f"cannot connect to {where} ({self._diagnosis.quote(str(error))})."
            if isinstance(error, aiohttp.ClientSSLError):
                return ModelError(f"{message} Check the URL, or set SSL_CERT_FILE.")
            return TransientError(f"{message} Check that the server is running, and its URL.")
        if isinstance(error, TimeoutError):
            return TransientError(f"{where} gave no whole reply within {self._timeout:g} s.")
        return TransientError(f"the connection to {where} broke ({type(error).__name__}).")


async def _read(response: aiohttp.ClientResponse) -> bytes:
    data = bytearray()
    while chunk := await response.content.readany():
        data += chunk
        if len(data) > MAX_BODY_BYTES:
            raise too_large(MAX_BODY_BYTES)
    return bytes(data)
