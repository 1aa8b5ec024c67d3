"""Requests to a WooCommerce site, and what each of its failures means."""

import json
import logging
import os
import re
import secrets
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from typing import Any
from urllib.parse import urlsplit

import httpx2

from callgate import OutcomeUnknownError, is_loopback
from shop.backend import NotPermittedError, UnreachableError
from shop.database import ShopError
from shop.text import one_line, shorten
from shop.web import Reply, exchange

ANSWER_SECONDS = 12
"""For all the requests of one look-up, while a customer waits."""
SYNC_SECONDS = 60
"""For one request of a sync."""
WRITE_SECONDS = 15
PAGE_SIZE = 100
STOREFRONT = "wc/store/v1/products"
CLOSED = (401, 403, 404)
"""How a public route answers once a security plugin has closed it."""
_SYNC_WAITS = (1, 4)
_BUSY = (429, 500, 502, 503, 504)
_UNSENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)

Record = dict[str, Any]

log = logging.getLogger("callgate.shop")


class _MissingError(UnreachableError):
    """WooCommerce itself says that there is no such record."""


def site_address(typed: str) -> str:
    """The site's root. No refusal quotes the address, which may hold a key."""
    try:
        url = urlsplit(typed.strip() if "://" in typed else f"https://{typed.strip()}")
        usable = url.scheme in ("http", "https") and url.port != 0 and httpx2.URL(url.geturl()).host
    except (ValueError, httpx2.InvalidURL):
        usable = False
    if not usable or re.search(r"\s", typed.strip()):
        raise ShopError("The shop's address must look like https://shop.example.")
    if "@" in url.netloc or url.query:
        raise ShopError(
            "Give the shop's address alone. Keys go in WOOCOMMERCE_KEY and WOOCOMMERCE_SECRET."
        )
    if url.scheme == "http" and not is_loopback(url.hostname or ""):
        raise ShopError("Use https://. Over plain HTTP anyone on the way could read the keys.")
    path = re.sub(r"/(?:wp-json|wp-admin)(?:/.*)?$", "", url.path)
    return f"{url.scheme}://{url.netloc}{path.rstrip('/')}"


@contextmanager
def look_up(site: str) -> Iterator["Api"]:
    """A session for a customer, who is not told why it failed. The log says."""
    try:
        with session(site) as api:
            yield api
    except UnreachableError as error:
        log.warning("The shop failed: %s", error.cause)
        raise


def keys() -> tuple[str, str]:
    key, secret = (os.environ.get(f"WOOCOMMERCE_{n}", "").strip() for n in ("KEY", "SECRET"))
    if not key or not secret:
        raise UnreachableError(
            "Set WOOCOMMERCE_KEY and WOOCOMMERCE_SECRET. WooCommerce makes them under Settings,"
            " Advanced, REST API."
        )
    return key, secret


@contextmanager
def session(site: str, *, syncing: bool = False) -> Iterator["Api"]:
    """Connections last for one look-up or sync, so that none goes stale or crosses a fork."""
    with httpx2.Client(headers={"User-Agent": "callgate", "Cache-Control": "no-cache"}) as client:
        try:
            yield Api(client, site, keys(), syncing)
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            raise UnreachableError(
                f"{site} answers with data that is not WooCommerce's."
            ) from error


class Api:
    def __init__(self, client: httpx2.Client, site: str, keys: tuple[str, str], syncing: bool):
        self._client, self._site, self._keys, self._syncing = client, site, keys, syncing
        self._deadline = time.monotonic() + ANSWER_SECONDS

    def get(self, path: str, **query: Any) -> Any:
        return self._json(self._read(path, query))

    def find(self, path: str, **query: Any) -> Any:
        """As `get`, but None for a record that does not exist."""
        try:
            return self.get(path, **query)
        except _MissingError:
            return None

    def optional(self, path: str, **query: Any) -> list[Record]:
        """A list that older shops lack, or that these keys may not read."""
        reply = self._read(path, query)
        return [] if reply.status in (400, 401, 403, 404) else _records(self._json(reply))

    def pages(self, path: str, **query: Any) -> Iterator[tuple[list[Record], int]]:
        """Each page's records that no earlier page had, and the stated total."""
        seen: set[object] = set()
        for page in count(1):
            reply = self._read(path, {"per_page": PAGE_SIZE, "page": page} | query)
            records = _records(self._json(reply))
            fresh = [record for record in records if record["id"] not in seen]
            if len(records) > 1 and not fresh:
                raise UnreachableError(
                    f"{self._site} repeats a page. Exempt /wp-json from caching."
                )
            seen.update(record["id"] for record in fresh)
            yield fresh, int(reply.headers.get("x-wp-total", 0))
            last = reply.headers.get("x-wp-totalpages")
            if page >= int(last) if last else len(records) < PAGE_SIZE:
                return

    def every(self, path: str, **query: Any) -> list[Record]:
        return [record for records, _ in self.pages(path, **query) for record in records]

    def among(self, path: str, ids: Collection[int], **query: Any) -> list[Record]:
        """Those of these records that exist."""
        wanted, found = sorted(ids), list[Record]()
        for start in range(0, len(wanted), PAGE_SIZE):
            batch = wanted[start : start + PAGE_SIZE]
            page = self.get(path, include=",".join(map(str, batch)), per_page=PAGE_SIZE, **query)
            found += [record for record in _records(page) if record["id"] in batch]
        return found

    def write(self, method: str, path: str, body: Record, seconds: float | None = None) -> Record:
        """Sent once. Whatever leaves it open whether the shop acted is an unknown outcome."""
        try:
            reply = self._send(method, path, seconds or WRITE_SECONDS, json=body)
            if reply.status in (401, 403, 405):  # a read-only key, or a firewall against writes
                raise NotPermittedError("The shop does not let the assistant change orders.")
            result = self._json(reply)
        except httpx2.HTTPError as error:
            if isinstance(error, _UNSENT):
                raise self._failed(error) from None
            result = None
        except UnreachableError:
            if 300 <= reply.status < 500 and reply.status != 408:
                raise
            result = None
        if not isinstance(result, dict):
            raise OutcomeUnknownError("The shop did not confirm it. The staff will check.")
        return result

    def _read(self, path: str, query: Mapping[str, Any]) -> Reply:
        waits = iter(_SYNC_WAITS if self._syncing else ())
        while True:
            seconds = (
                SYNC_SECONDS if self._syncing else max(self._deadline - time.monotonic(), 0.01)
            )
            wait = next(waits, None)
            try:
                reply = self._send("GET", path, seconds, params=query)
            except httpx2.HTTPError as error:
                if wait is None or isinstance(error, httpx2.TimeoutException):
                    raise self._failed(error) from None
            else:
                if wait is None or reply.status not in _BUSY:
                    return reply
                if (asked := reply.headers.get("retry-after", "")).isdecimal():
                    wait = min(int(asked), SYNC_SECONDS)
            time.sleep(wait)

    def _send(self, method: str, path: str, seconds: float, **more: Any) -> Reply:
        # WordPress's own routes would take the keys for a user's password, and the Store API would
        # give the prices of the keys' owner, and not a visitor's.
        public = path.startswith(("wp/", STOREFRONT))
        if public:  # hosts cache what is asked for with no keys, whatever the request's headers say
            more["params"] = {**more["params"], "_": secrets.token_hex(4)}
        url = f"{self._site}/wp-json/{path if public else f'wc/v3/{path}'}"
        auth = None if public else self._keys
        return exchange(self._client, method, url, seconds, auth=auth, **more)

    def _failed(self, error: httpx2.HTTPError) -> UnreachableError:
        if isinstance(error, httpx2.TimeoutException):
            return UnreachableError(f"{self._site} did not answer in time.")
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return UnreachableError(
                f"The certificate of {self._site} is not trusted or has expired."
            )
        if isinstance(error, httpx2.ConnectError):
            return UnreachableError(f"Cannot connect to {self._site}: {one_line(str(error))}")
        return UnreachableError(f"The connection to {self._site} broke ({type(error).__name__}).")

    def _json(self, reply: Reply) -> Any:
        """The shop's own words are never passed on: they may quote the request, keys and all."""
        site, status = self._site, reply.status
        if 300 <= status < 400:
            to = urlsplit(reply.headers.get("location", ""))
            target = (
                f"{to.scheme}://{to.netloc.rpartition('@')[2]}" if to.netloc else "another page"
            )
            raise UnreachableError(
                f"{site} redirects to {shorten(one_line(target), 100)}. Use the final address."
            )
        try:
            data = json.loads(reply.body)
        except (ValueError, RecursionError):
            why = "A firewall, a maintenance page or a failing plugin may be in the way."
            if status in (200, 404):
                why = "Check the address, and that Settings, Permalinks is not Plain."
            raise UnreachableError(
                f"{site} answers with HTML or other text (HTTP {status}), not with WooCommerce's"
                f" REST API. {why}",
                status,
            ) from None
        if status < 300:
            return data
        code = data.get("code") if isinstance(data, dict) else None
        if code == "woocommerce_rest_authentication_error":
            cause = "The shop rejects WOOCOMMERCE_SECRET for this key, or the key may not read."
        elif status in (401, 403):
            cause = (
                "The shop does not accept WOOCOMMERCE_KEY. Check the key, that its user may manage"
                " the shop, and that WordPress sees HTTPS and gets the Authorization header."
            )
        elif code == "rest_no_route":
            cause = f"{site} is a WordPress site, but WooCommerce is not active on it."
        elif status == 404 and code:
            raise _MissingError(f"{site} has no record that it had listed.", status)
        else:
            cause = f"{site} answers with an error (HTTP {status})."
        raise UnreachableError(cause, status)


def _records(data: object) -> list[Record]:
    if not isinstance(data, list):
        raise TypeError("A list was expected.")
    return data
