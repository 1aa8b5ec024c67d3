"""The backend of a WooCommerce shop.

The API ignores filters that it does not know, and its search matches parts of words. So a filter
only narrows what is fetched, and whose order it is gets decided here.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from callgate import ToolError
from shop.backend import Family, NotPermittedError, Order, UnreachableError
from shop.customers import customer
from shop.pages.sections import PAGE_BYTES, Section, of_html
from shop.text import one_line, order_key
from shop.woocommerce import records
from shop.woocommerce.api import Api, Record, look_up, session, site_address
from shop.woocommerce.records import PRODUCT_FIELDS

_AT_ONCE = 4  # requests; a small host has few PHP workers
_NOTE_SECONDS = 5
_NO_ORDERS = ("trash", "auto-draft", "checkout-draft")
_UNSENT = ("pending", "failed", "on-hold", "cancelled")
# What WordPress and WooCommerce create by themselves.
_NO_POLICIES = {"sample-page", "shop", "cart", "checkout", "my-account"}
_NO_POLICIES |= {"przykladowa-strona", "sklep", "koszyk", "zamowienie", "moje-konto"}


class Shop:
    def __init__(self, url: str, facts: dict[str, Any]) -> None:
        self.url, self._facts = site_address(url), facts

    def inspect(self) -> dict[str, Any]:
        with session(self.url) as api:
            for path in ("products", "orders"):
                next(api.pages(path, per_page=1, _fields="id"))
        with session(self.url) as api:
            currency = one_line(api.get("data/currencies/current")["code"])
            taxed = api.get("settings/general/woocommerce_calc_taxes")["value"] == "yes"
            net = taxed and api.get("settings/tax/woocommerce_prices_include_tax")["value"] == "no"
        self._facts = {"currency": currency, "before_tax": net}
        return self._facts

    def catalogue(self, progress: Callable[[str], None]) -> Iterator[Family]:
        done = 0
        with session(self.url, syncing=True) as api:
            for page, total in api.pages(
                "products", orderby="id", order="asc", _fields=PRODUCT_FIELDS
            ):
                yield from self._families(api, page)
                done += len(page)
                progress(f"Read {done:,} of {max(done, total):,} products")

    def pages(self) -> list[Section] | None:
        found: list[Section] = []
        with session(self.url, syncing=True) as api:
            fields = "id,slug,status,link,title,content"
            try:
                pages = api.every("wp/v2/pages", orderby="id", order="asc", _fields=fields)
            except UnreachableError as error:
                if error.status in (401, 403, 404):  # security plugins close this route
                    return None
                raise
            for page in pages:
                closed = page.get("status", "publish") != "publish" or page["content"].get(
                    "protected"
                )
                if not closed and page.get("slug") not in _NO_POLICIES:
                    markup, title = page["content"]["rendered"], page["title"]["rendered"]
                    found += of_html(markup[:PAGE_BYTES], one_line(page["link"]), title)
        return found

    def current(self, families: list[Family]) -> list[Family]:
        ids = [int(family.product.source_id or 0) for family in families]
        if not ids:
            return []
        with look_up(self.url) as api:
            listed = {}
            if len(ids) > 1:
                among = ",".join(map(str, ids))
                page = api.get("products", include=among, per_page=100, _fields=PRODUCT_FIELDS)
                listed = {record["id"]: record for record in page}
            found = (
                listed.get(n) or api.find(f"products/{n}", _fields=PRODUCT_FIELDS) for n in ids
            )
            return self._families(api, [record for record in found if record is not None])

    def _families(self, api: Api, page: list[Record]) -> list[Family]:
        def read(record: Record) -> Family:
            variations = []
            if records.has_variants(record):
                path = f"products/{int(record['id'])}/variations"
                variations = api.every(path, orderby="id", order="asc", _fields=PRODUCT_FIELDS)
            return records.family(record, variations, self._facts)

        with ThreadPoolExecutor(_AT_ONCE) as pool:
            return list(pool.map(read, page))

    def order(self, email: str, number: str) -> Order | None:
        with look_up(self.url) as api:
            is_id = number.isascii() and number.isdecimal() and len(number) < 19
            direct = api.find(f"orders/{int(number)}") if is_id else None
            own = [direct] if direct and _is_own(direct, email) else []
            # Plugins number orders their own way, and an account may bill another address.
            found = _numbered(own, number) or _numbered(_own_orders(api, email), number)
            return found and _with_parcel(api, found)

    def orders(self, email: str) -> list[Order]:
        with look_up(self.url) as api:
            found = list(map(records.order, _own_orders(api, email)))
            return [_with_parcel(api, each) for each in found[:_AT_ONCE]] + found[_AT_ONCE:]

    def cancel(self, order: Order, reason: str, call_key: str | None) -> bool:
        with look_up(self.url) as api:
            path = f"orders/{order.key}"
            if api.write("PUT", path, {"status": "cancelled"}).get("status") != "cancelled":
                raise NotPermittedError("The shop kept the order's status.")
            with suppress(ToolError):  # it is cancelled, with or without the note
                note = {"note": f"Cancelled by the customer, in the assistant ({reason})."}
                api.write("POST", f"{path}/notes", note, _NOTE_SECONDS)
        return True

    def cancelled_by(self, order: Order) -> str | None:
        return None


def _is_own(record: Record, email: str, accounts: tuple[int, ...] = ()) -> bool:
    billed = customer((record.get("billing") or {}).get("email"))
    own = billed == email or record.get("customer_id") in accounts
    return own and record["status"] not in _NO_ORDERS


def _own_orders(api: Api, email: str) -> list[Record]:
    """Those billed to the address, and those of its account, newest first."""
    users = api.optional("customers", email=email, role="all")
    accounts = tuple(
        user["id"] for user in users if user["id"] and customer(user["email"]) == email
    )
    found = api.every("orders", search=email)
    for account in accounts:
        found += api.every("orders", customer=account)
    own = {record["id"]: record for record in found if _is_own(record, email, accounts)}
    return sorted(own.values(), key=lambda r: (r.get("date_created") or "", r["id"]), reverse=True)


def _numbered(own: list[Record], number: str) -> Order | None:
    return next((o for o in map(records.order, own) if order_key(o.number) == number), None)


def _with_parcel(api: Api, order: Order) -> Order:
    if not order.tracking_number and order.status not in _UNSENT:
        records.add_fulfilments(order, api.optional(f"orders/{order.key}/fulfillments"))
    return order
