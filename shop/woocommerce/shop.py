"""The backend of a WooCommerce shop."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from typing import Any

from callgate import ToolError
from shop.backend import Family, NotPermittedError, Order, Page, UnreachableError
from shop.pages.sections import Section
from shop.woocommerce import delivery, facts, orders, pages
from shop.woocommerce.api import CLOSED, STOREFRONT, Api, keys, look_up, session, site_address
from shop.woocommerce.facts import Facts
from shop.woocommerce.products import Storefront, is_public, key_of
from shop.woocommerce.replies import Item, Listing

_AT_ONCE = 4  # requests; a small host has few PHP workers
_NOTE_SECONDS = 5
_PARCELS_READ = 4


class Shop:
    def __init__(self, url: str, facts: dict[str, Any]) -> None:
        self.url, self._stored = site_address(url), facts

    def check_keys(self) -> None:
        keys()

    def inspect(self) -> dict[str, Any]:
        with session(self.url) as api:
            for path in ("products", "orders"):
                next(api.pages(path, per_page=1, _fields="id"))
        with session(self.url, syncing=True) as api:
            self._stored = facts.read(api).model_dump(mode="json")
        return self._stored

    def _facts(self, api: Api) -> Facts:
        """Read anew where those kept are incomplete, as between an upgrade and its first sync."""
        complete = self._stored.keys() >= Facts.model_fields.keys()
        return Facts.model_validate(self._stored) if complete else facts.read(api)

    def catalogue(self, progress: Callable[[str], None]) -> Iterator[Family]:
        done = 0
        with session(self.url, syncing=True) as api:
            known = self._facts(api)
            for page, total in api.pages(
                "products", orderby="id", order="asc", _fields=Item.fields()
            ):
                yield from _families(api, known, list(map(Item.model_validate, page)))
                done += len(page)
                progress(f"Read {done:,} of {max(done, total):,} products")

    def products(self, ids: Collection[int]) -> dict[str, Family | None]:
        with session(self.url, syncing=True) as api:
            found = _families(api, self._facts(api), _items(api, ids))
        return dict.fromkeys(map(key_of, ids)) | {each.product.key: each for each in found}

    def current(self, families: list[Family]) -> list[Family]:
        if not families:
            return []
        with look_up(self.url) as api:
            items = _items(api, [int(each.product.source_id or 0) for each in families])
            return _families(api, self._facts(api), items, with_members=True)

    def pages(self, *, posts: bool = False) -> list[Page] | None:
        with session(self.url, syncing=True) as api:
            try:
                return pages.listed(api, "page") + (pages.listed(api, "post") if posts else [])
            except UnreachableError as error:
                if error.status in CLOSED:
                    return None
                raise

    def sections(self, chosen: list[Page]) -> list[Section]:
        with session(self.url, syncing=True) as api:
            return [
                section
                for kind in ("page", "post")
                for section in pages.sections(api, kind, [p.id for p in chosen if p.kind == kind])
            ]

    def delivery(self) -> list[Section]:
        with session(self.url, syncing=True) as api:
            return list(delivery.sections(api, self._facts(api)))

    def order(self, owner: str, number: str) -> Order | None:
        with look_up(self.url) as api:
            found = orders.numbered(api, owner, number)
            return found and orders.with_parcel(api, found)

    def orders(self, owner: str) -> list[Order]:
        with look_up(self.url) as api:
            found = orders.owned(api, owner)
            for order in found[:_PARCELS_READ]:
                orders.with_parcel(api, order)
        return found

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


def _items(api: Api, ids: Collection[int]) -> list[Item]:
    return list(map(Item.model_validate, api.among("products", ids, _fields=Item.fields())))


def _families(
    api: Api, known: Facts, items: list[Item], *, with_members: bool = False
) -> list[Family]:
    """The index keeps a grouped product without its members, which have their own entries."""
    public = list(filter(is_public, items))
    groups = [each for each in public if with_members and each.type == "grouped"]
    members = {
        each.id: each for each in _items(api, {n for g in groups for n in g.grouped_products})
    }
    shown = {each.id: each for each in public} | members

    def variations_of(item: Item) -> list[Item]:
        path = f"products/{item.id}/variations"
        found = api.every(path, orderby="id", order="asc", _fields=Item.fields())
        return list(map(Item.model_validate, found))

    def listings(ids: Collection[int], **query: str) -> dict[int, Listing]:
        found = api.among(STOREFRONT, ids if known.storefront else (), **query)
        return {each.id: each for each in map(Listing.model_validate, found)}

    variable = [each for each in shown.values() if each.type == "variable"]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        parents = pool.submit(listings, shown, _fields=Listing.fields())
        variations = dict(
            zip((v.id for v in variable), pool.map(variations_of, variable), strict=True)
        )
        ids = [each.id for each in chain(*variations.values())]
        children = listings(ids, type="variation", _fields=Listing.fields())
        front = Storefront(known, parents.result() | children)
    families = {item.id: front.family(item, variations.get(item.id, [])) for item in items}
    for group in groups:
        parts = (
            (members[n], variations.get(n, [])) for n in group.grouped_products if n in members
        )
        families[group.id] = front.with_members(families[group.id], parts)
    return list(families.values())
