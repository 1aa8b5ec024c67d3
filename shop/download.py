"""Fetching a file from an address that the owner gave."""

import re
import time
from typing import IO, NamedTuple
from urllib.parse import urlsplit

from shop.database import ShopError

SECONDS = 300
_SILENT_SECONDS = 60  # a shop may build its feed only when it is asked for


class Kind(NamedTuple):
    """What the server says that it sent."""

    media_type: str
    charset: str | None


def is_address(source: str) -> bool:
    return bool(re.match("(?i)https?://", source))


def host_of(url: str) -> str:
    """All that messages name, since the rest of a feed's address is often its secret."""
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if not parts.hostname or parts.username:
        raise ShopError("An address must look like https://example.com/page, with no user name.")
    return parts.hostname


def download(url: str, file: IO[bytes], most_bytes: int) -> Kind:
    import httpx2

    host, deadline, size = host_of(url), time.monotonic() + SECONDS, 0
    try:
        with httpx2.stream("GET", url, timeout=_SILENT_SECONDS, follow_redirects=True) as reply:
            if reply.status_code != 200:
                raise ShopError(f"{host} answered with HTTP {reply.status_code}.")
            for chunk in reply.iter_bytes():
                if (size := size + len(chunk)) > most_bytes:
                    raise ShopError(f"{host} sent over {most_bytes // 10**6} MB, the limit.")
                if time.monotonic() > deadline:
                    raise ShopError(f"{host} took over {SECONDS} seconds, the limit.")
                file.write(chunk)
            media_type = reply.headers.get("content-type", "").partition(";")[0]
            return Kind(media_type.strip().lower(), reply.charset_encoding)
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise ShopError(f"{host} could not be read ({type(error).__name__}).") from None
