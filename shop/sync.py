"""Connecting a live shop, and copying its catalogue and pages into our index."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from hashlib import sha256
from itertools import islice
from uuid import uuid4

import sqlalchemy as sa

from shop import demo, settings
from shop.backend import LiveBackend, UnreachableError
from shop.database import ShopError, reading, writing
from shop.inbox import cancellations_of
from shop.pages import library
from shop.platforms import live
from shop.schema import Product, orders, products, sections, state
from shop.text import order_key

_BATCH = 1_000
# Stock is only ever read live. Left out, a sale in the shop does not make every process reindex.
_KEPT = [each.name for each in fields(Product) if each.name not in ("available", "quantity")]


def connect(platform: str, url: str) -> str:
    """Check the shop, and from then on answer from it. Returns the report."""
    shop = live(platform, url)
    with _for_the_owner():
        facts = shop.inspect()
    with writing() as db:
        demo.remove(db)
        if (settings.get(db, "connection") or {}).get("url") != shop.url:
            _drop_copy(db)
        settings.put(db, "connection", {"platform": platform, "url": shop.url, "facts": facts})
    tax = " before tax, and customers are told so" if facts.get("before_tax") else ""
    return f"Connected to {shop.url}. Prices are in {facts['currency']}{tax}. Now run `sync`."


def disconnect() -> None:
    with writing() as db:
        if not settings.get(db, "connection"):
            raise ShopError("No shop is connected.")
        _drop_copy(db)
        settings.put(db, "connection", None)


def is_connected() -> bool:
    with reading() as db:
        return bool(settings.get(db, "connection"))


def sync(progress: Callable[[str], None] = lambda step: None) -> list[str]:
    """Read everything, then write it in one transaction. Returns the lines of the report."""
    with reading() as db:
        connection = settings.get(db, "connection")
    if not connection:
        raise ShopError("No shop is connected. Run `connect woocommerce URL` first.")
    shop = live(**connection)
    digest, batches, shown, variants, hidden = sha256(), 0, 0, 0, 0
    with _for_the_owner(" Nothing was changed."), tempfile.TemporaryFile() as spool:
        facts = shop.inspect()
        found = (p for each in shop.catalogue(progress) for p in (each.product, *each.variants))
        while batch := list(islice(found, _BATCH)):
            rows = [{name: getattr(product, name) for name in _KEPT} for product in batch]
            digest.update(repr(rows).encode())
            pickle.dump(rows, spool)
            batches += 1
            hidden += sum(p.hidden for p in batch)
            shown += sum(not p.hidden and not p.parent_key for p in batch)
            variants += sum(not p.hidden and bool(p.parent_key) for p in batch)
        progress("Reading the pages")
        pages = shop.pages()
        carried_out = list(_carried_out(shop))
        spool.seek(0)
        with writing() as db:
            if (settings.get(db, "connection") or {}).get("url") != connection["url"]:
                raise ShopError("Another shop was connected meanwhile. Nothing was changed.")
            settings.put(db, "connection", connection | {"facts": facts})
            if settings.get(db, "synced") != digest.hexdigest():
                db.execute(products.delete())
                for _ in range(batches):
                    db.execute(products.insert(), pickle.load(spool))
                db.execute(state.update().values(edition=uuid4().hex))
                settings.put(db, "synced", digest.hexdigest())
            db.execute(
                orders.update().where(orders.c.key.in_(carried_out)).values(status="cancelled")
            )
            if pages is not None:
                library.replace(db, sections.c.synced, pages, synced=True)
    report = [
        f"Products: {shown:,}, with {variants:,} variants. Not shown to customers: {hidden:,}."
    ]
    if pages is None:
        return [*report, "Pages: the site does not give them out. Use `import-policies`."]
    return [*report, f"Pages: {len({s.source for s in pages})}, in {len(pages)} sections."]


def keep_fresh() -> None:
    """A job for the service."""
    if is_connected():
        sync()


def _carried_out(shop: LiveBackend) -> Iterator[str]:
    """Of the cancellations left in the inbox from the time of imports, those now done."""
    with reading() as db:
        waiting = cancellations_of(db)
    for row in waiting:
        order = shop.order(row["customer"], key := order_key(row["order_id"]))
        if order and order.status in ("cancelled", "refunded"):
            yield key


def _drop_copy(db: sa.Connection) -> None:
    """What a sync brought. Imported products stay until the first sync replaces them."""
    if not settings.get(db, "synced"):
        return
    db.execute(products.delete())
    db.execute(state.update().values(edition=uuid4().hex))
    library.replace(db, sections.c.synced, [], synced=True)
    settings.put(db, "synced", None)


@contextmanager
def _for_the_owner(outcome: str = "") -> Iterator[None]:
    try:
        yield
    except UnreachableError as error:
        raise ShopError(error.cause + outcome) from None
