"""Connecting a live shop, and copying its catalogue and pages into our index."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from hashlib import sha256
from itertools import islice
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from shop import changes, chosen_pages, demo, indexing, settings
from shop.backend import DELIVERY, Family, LiveBackend, UnreachableError
from shop.database import ShopError, reading, writing
from shop.inbox import cancellations_of
from shop.pages import library
from shop.platforms import live
from shop.schema import Product, orders, products, sections, state
from shop.text import order_key, shorten

_BATCH = 1_000
_PAGES = sections.c.synced & (sections.c.source != DELIVERY)
_DELIVERY = sections.c.synced & (sections.c.source == DELIVERY)
# Stock is only ever read live. Left out, a sale in the shop does not make every process reindex.
_KEPT = [each.name for each in fields(Product) if each.name not in ("available", "quantity")]


def connect(platform: str, url: str) -> str:
    """Check the shop, and from then on answer from it. Returns the report."""
    shop = live(platform, url)
    with for_the_owner():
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


def connected() -> LiveBackend:
    with reading() as db:
        connection = settings.get(db, "connection")
    if not connection:
        raise ShopError("No shop is connected. Run `connect woocommerce URL` first.")
    return live(**connection)


def check_keys() -> None:
    """Before serving: without its keys, a connected shop would fail at every question."""
    try:
        shop = connected()
    except ShopError:  # none is, or the database is not up yet
        return
    with for_the_owner():
        shop.check_keys()


def sync(progress: Callable[[str], None] = lambda step: None) -> list[str]:
    """Read everything, then write it in one transaction. Returns the lines of the report."""
    shop = connected()
    with reading() as db:
        last_change, choice = changes.load(db).last, chosen_pages.stored(db)
    digest, batches, shown, variants, hidden = sha256(), 0, 0, 0, 0
    with for_the_owner(" Nothing was changed."), tempfile.TemporaryFile() as spool:
        facts = shop.inspect()
        found = (p for each in shop.catalogue(progress) for p in (each.product, *each.variants))
        while batch := list(islice(found, _BATCH)):
            rows = list(map(_row, batch))
            digest.update(repr(rows).encode())
            pickle.dump(rows, spool)
            batches += 1
            hidden += sum(p.hidden for p in batch)
            shown += sum(not p.hidden and not p.parent_key for p in batch)
            variants += sum(not p.hidden and bool(p.parent_key) for p in batch)
        progress("Reading the pages")
        pages = chosen_pages.to_read(shop, choice)
        texts, delivery = shop.sections(pages or []), shop.delivery()
        carried_out = list(_carried_out(shop))
        spool.seek(0)
        with _writing_for(shop) as db:
            settings.put(db, "connection", settings.get(db, "connection") | {"facts": facts})
            if settings.get(db, "synced") != digest.hexdigest():
                db.execute(products.delete())
                for _ in range(batches):
                    db.execute(products.insert(), pickle.load(spool))
                db.execute(state.update().values(edition=uuid4().hex))
                settings.put(db, "synced", digest.hexdigest())
            db.execute(
                orders.update().where(orders.c.key.in_(carried_out)).values(status="cancelled")
            )
            if pages is not None and chosen_pages.stored(db) == choice:
                library.replace(db, _PAGES, texts, synced=True)
            library.replace(db, _DELIVERY, delivery, synced=True)
            changes.mark_synced(db, last_change)
    titles = shorten("; ".join(page.title for page in pages or ()), 300) or "none"
    return [
        f"Products: {shown:,}, with {variants:,} variants. Not shown to customers: {hidden:,}.",
        "Pages: the site does not give them out. Use `import-policies`."
        if pages is None
        else f"Pages: {titles}. `pages` chooses others.",
        f"Shipping zones: {len(delivery)}.",
    ]


def keep_fresh() -> None:
    """A job for the service. While the shop reports its changes, once a day is enough."""
    with reading() as db:
        due = settings.get(db, "connection") and changes.load(db).needs_whole_sync()
    if due:
        sync()
        indexing.refresh()


def catch_up() -> None:
    """A job for the service: read only what the shop has reported as changed."""
    with reading() as db:
        log, choice = changes.load(db), chosen_pages.stored(db)
        unread = log.unread() if settings.get(db, "synced") else set()
    if not unread:
        return
    if changes.EVERYTHING in unread:
        with writing() as db:  # so that no other worker starts one, and `keep_fresh` retries it
            changes.mark_read(db, log.last, whole_sync_owed=True)
        sync()
        return
    shop = connected()
    ids = [int(each.removeprefix("product:")) for each in unread if each.startswith("product:")]
    with for_the_owner():
        families = shop.products(ids)
        edited = any(each.startswith("page:") or choice.get(each) for each in unread)
        pages = chosen_pages.to_read(shop, choice) if edited else None
        texts = shop.sections(pages or [])
        delivery = shop.delivery() if "delivery" in unread else None
    with _writing_for(shop) as db:
        if changes.load(db).read != log.read:  # another sync ended meanwhile, and may be newer
            return
        _replace_families(db, families)
        if pages is not None and chosen_pages.stored(db) == choice:
            library.replace(db, _PAGES, texts, synced=True)
        if delivery is not None:
            library.replace(db, _DELIVERY, delivery, synced=True)
        changes.mark_read(db, log.last)


def choose_pages(choice: chosen_pages.Choice) -> None:
    """Keep the owner's choice, and answer from those pages at once."""
    shop = connected()
    with for_the_owner(" Nothing was changed."):
        texts = shop.sections(chosen_pages.to_read(shop, choice) or [])
    with _writing_for(shop) as db:
        chosen_pages.store(db, choice)
        library.replace(db, _PAGES, texts, synced=True)


def _row(product: Product) -> dict[str, Any]:
    return {name: getattr(product, name) for name in _KEPT}


def _replace_families(db: sa.Connection, families: dict[str, Family | None]) -> None:
    rows = [_row(p) for f in families.values() if f for p in (f.product, *f.variants)]
    p, new = products.c, {row["key"]: row for row in rows}
    old = p.key.in_([*families, *new]) | p.parent_key.in_(list(families))
    stored = db.execute(sa.select(*(p[name] for name in _KEPT)).where(old)).mappings()
    if {row["key"]: dict(row) for row in stored} != new:  # most changes are to the stock alone
        db.execute(products.delete().where(old))
        if rows:
            db.execute(products.insert(), rows)
        db.execute(state.update().values(edition=uuid4().hex))
        settings.put(db, "synced", uuid4().hex)


@contextmanager
def _writing_for(shop: LiveBackend) -> Iterator[sa.Connection]:
    with writing() as db:
        if (settings.get(db, "connection") or {}).get("url") != shop.url:
            raise ShopError("Another shop was connected meanwhile. Nothing was changed.")
        yield db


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
    changes.clear(db)
    chosen_pages.store(db, {})
    library.replace(db, sections.c.synced, [], synced=True)
    if not settings.get(db, "synced"):
        return
    db.execute(products.delete())
    db.execute(state.update().values(edition=uuid4().hex))
    settings.put(db, "synced", None)


@contextmanager
def for_the_owner(outcome: str = "") -> Iterator[None]:
    try:
        yield
    except UnreachableError as error:
        raise ShopError(error.cause + outcome) from None
