"""Bringing the stored products in line with the files."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Set
from dataclasses import fields, replace
from hashlib import sha256
from operator import attrgetter
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from shop.importing import inventory
from shop.importing.families import named_with_options
from shop.importing.formats import COMBINATIONS, SHOPIFY, SPREE, WIX, WOOCOMMERCE
from shop.importing.rows import Entry, sku_key
from shop.importing.spool import Spool
from shop.importing.tables import Table
from shop.schema import Product, products, state

_BATCH = 2_000
_COLUMNS = [field.name for field in fields(Product)]
_cells = attrgetter(*_COLUMNS)
_PRICING = ("price", "surcharge", "sale_price", "sale_percent", "sale_starts", "sale_ends")
_pricing = attrgetter(*_PRICING, "currency", "before_tax")
_LARGE = {"sku", "name", "category", "description", "long_description", "attributes", "tags"}
_LARGE |= {"url", "image", "price", "currency", "parent_categories"}
_SHOWING = {"visible", "hidden", "status", "visibility", "sold_out", "shown_until"}


def save_products(
    db: sa.Connection,
    entries: list[Entry],
    stock: list[Table],
    spool: Spool,
    *,
    retire: bool,
    replaced: Set[str],
) -> Counter[str]:
    """Write what differs, and count it. Entries that cannot go in get their `problem`.

    Products with `replaced` keys are retired unless the entries list them. With `retire`, all are.
    """
    stored = _load(db, entries, spool)
    _recognise(entries, stored)
    _settle(entries, stored)
    wanted = dict(stored)
    good = {entry.product.key: entry.product for entry in entries if not entry.problem}
    for entry in entries:
        key = entry.product.key
        # A price list that has no word on drafts must not publish them.
        if (
            key in stored
            and stored[key].hidden
            and not entry.table.layout.columns.keys() & _SHOWING
        ):
            entry.product.hidden = True
        if entry.problem and key not in good and (old := stored.get(key)):
            # The file no longer vouches for the old price, so it must not be quoted.
            changes: dict[str, Any] = dict.fromkeys(_PRICING)
            wanted[key] = replace(old, hidden=old.hidden or entry.product.hidden, **changes)
            if _pricing(wanted[key]) != _pricing(old):
                entry.table.remark("Price withdrawn", "the row is skipped", entry.number)
    wanted |= good
    for key in list(_gone(entries, stored, good, stored.keys() if retire else replaced)):
        del wanted[key]
    _follow_parents(stored, wanted)

    counts: Counter[str] = Counter()
    for counted in inventory.counted(stock, wanted):
        wanted[counted.key] = counted
        if counted.key not in good:
            counts["unchanged" if counted == stored[counted.key] else "changed"] += 1
    for entry in entries:
        if not entry.problem:
            entry.product = wanted.get(entry.product.key, entry.product)
            old = stored.get(entry.product.key)
            outcome = "added" if not old else "unchanged" if old == entry.product else "changed"
            counts[outcome] += 1
            if outcome == "changed":
                entry.table.remark("Changed", _difference(old, entry.product), entry.number)
            if entry.product.hidden:
                entry.table.remark("Hidden", "customers are not told of it", entry.number)
    counts["retired"] = len(stored.keys() - wanted.keys())
    if entries:
        counts["missing"] = len(wanted.keys() - {entry.product.key for entry in entries})
    _write(db, stored, wanted, spool)
    return counts


def _load(db: sa.Connection, entries: list[Entry], spool: Spool) -> dict[str, Product]:
    """The stored products. They share what is unchanged with the entries, to save memory."""
    alike = {e.product.sku or e.product.source_id or e.product.name: e.product for e in entries}
    stored = {}
    for row in db.execute(products.select().execution_options(yield_per=_BATCH)).mappings():
        product = stored[row["key"]] = Product(**row)
        product.long_description = spool.put(product.long_description)
        if new := alike.get(product.sku or product.source_id or product.name):
            for name in _LARGE:
                if (value := getattr(new, name)) == getattr(product, name):
                    setattr(product, name, value)
    return stored


def _recognise(entries: list[Entry], stored: dict[str, Product]) -> None:
    """A list of bare names updates the products that have those names, and adds no twins."""
    bare = [
        e for e in entries if not e.parent and not e.table.layout.columns.keys() & {"sku", "id"}
    ]
    named = defaultdict(list)
    for product in stored.values() if bare else ():
        if not product.parent_key:
            named[product.name.lower()].append(product)
    for entry in bare:
        if len(same := named[entry.product.name.lower()]) == 1 and not entry.product.source_id:
            entry.product.sku, entry.product.source_id = same[0].sku, same[0].source_id


def _settle(entries: list[Entry], stored: dict[str, Product]) -> None:
    """Give each entry its key and its parent, parents first."""
    singles = [entry for entry in entries if not entry.parent]
    variants = [entry for entry in entries if entry.parent]
    for entry in singles:
        if not entry.product.name:
            entry.problem = entry.problem or "it has no name"
    _assign_keys(singles, taken=set())
    known = {
        reference: product for product in stored.values() for reference in _references(product)
    }
    refused = {entry.product.key for entry in singles if entry.problem}
    refused -= {entry.product.key for entry in singles if not entry.problem}
    known |= {reference: e.product for e in singles for reference in _references(e.product)}
    gross = {entry.product.key for entry in singles if entry.gross}
    unpriced = {entry.product.key for entry in singles if entry.unpriced}
    for entry in variants:
        parent = (
            entry.parent.product
            if isinstance(entry.parent, Entry)
            else known.get(entry.parent or "")
        )
        if parent is None or parent.parent_key or not parent.key:
            entry.problem = entry.problem or "its parent is neither in these files nor in the shop"
            continue
        if parent.key in refused:
            entry.problem = entry.problem or "its parent is skipped"
        product = entry.product
        product.parent_key, product.category = parent.key, product.category or parent.category
        product.brand = product.brand or parent.brand
        product.parent_categories = product.parent_categories or parent.parent_categories
        product.name = named_with_options(product.name or parent.name, product.options)
        if product.long_description == parent.long_description:
            product.long_description = ""
        if product.surcharge and parent.key in gross:
            entry.problem = (
                entry.problem or "its surcharge is before tax, and its parent's price is not"
            )
        if product.price is not None and not entry.problem:
            # Customers are told of the tax once, for the whole product.
            if parent.key in unpriced:
                unpriced.remove(parent.key)
                parent.before_tax = product.before_tax
            elif parent.before_tax != product.before_tax:
                entry.problem = "it is priced before tax and its product is not, or the reverse"
        if product.surcharge is not None:
            product.currency, product.before_tax = None, False  # they are the parent's
            if parent.available is False and parent.quantity:  # in stock, but not for sale
                product.available = False
    _assign_keys(
        variants, taken={e.product.parent_key for e in variants} | {e.product.key for e in singles}
    )

    for entry in variants:
        entry.problem = entry.problem or entry.unpriced
    parents = {entry.product.parent_key for entry in variants if not entry.problem}
    for entry in singles:
        if entry.product.key not in parents:
            entry.problem = entry.problem or entry.unpriced
    for entry in entries:  # a draft may be unfinished, and must still hide what it replaces
        if entry.product.hidden and entry.problem == entry.unpriced:
            entry.problem = None


def _references(product: Product) -> list[str]:
    if product.parent_key:
        return []
    return [each for each in (product.source_id, product.sku and sku_key(product.sku)) if each]


def _assign_keys(entries: list[Entry], taken: set[str | None]) -> None:
    by_key: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        product = entry.product
        # Combinations often share one reference.
        if product.sku and entry.table.format is not COMBINATIONS:
            key = sku_key(product.sku)
        elif product.source_id:
            key = f"id:{product.source_id}"
        else:
            key = f"name:{product.parent_key or ''}/{product.options if entry.parent else ''}"
            key += "" if entry.parent and product.options else product.name
        by_key[_bounded(key.lower())].append(entry)
    for key, group in by_key.items():
        if len(group) == 1 and key not in taken:
            group[0].product.key = key
            continue
        by_name: dict[str, list[Entry]] = defaultdict(list)
        for entry in group:
            by_name[entry.product.name.lower()].append(entry)
        for name, same in by_name.items():
            shared = len(by_name) > 1 or key in taken
            for entry in same:
                entry.product.key = _bounded(f"{key}/{name}") if shared else key
                if shared and not entry.problem:
                    entry.table.remark("Warning", "different products share a SKU", entry.number)
            _keep_one([entry for entry in same if not entry.problem])


def _bounded(key: str) -> str:
    """PostgreSQL cannot index a long key."""
    return key if len(key) <= 400 else sha256(key.encode()).hexdigest()


def _keep_one(same: list[Entry]) -> None:
    """Of rows for one product keep the first, or none where they disagree on the price."""
    live = [entry for entry in same if not entry.product.hidden and not entry.unpriced] or same
    disagree = len({_pricing(entry.product) for entry in live}) > 1
    for entry in same:
        if disagree:
            entry.problem = "the same product is given different prices"
        elif entry is not live[0]:
            entry.problem = "the same product is given more than once"


def _gone(
    entries: list[Entry], stored: dict[str, Product], good: dict[str, Product], retired: Set[str]
) -> Iterator[str]:
    """The stored products to delete: those that came back under a new key, and retired ones."""
    absent = stored.keys() - {entry.product.key for entry in entries}
    if not absent:
        return
    combinations = any(entry.table.format is COMBINATIONS for entry in entries)
    again = {(p.name, mark) for p in good.values() for mark in (p.sku, p.source_id, None)}
    # On these platforms, a product with a price of its own has no variants any more.
    simple = {
        entry.product.key
        for entry in entries
        if entry.table.format in (WOOCOMMERCE, SHOPIFY, SPREE, WIX)
        and entry.product.price is not None
    } - {entry.product.parent_key for entry in entries}
    for key in absent:
        old = stored[key]
        marks = {old.sku, old.source_id} - {None} or {None}
        if old.surcharge is not None and not combinations:
            continue  # these files could not have listed it
        if (
            key in retired
            or old.parent_key in simple
            or any((old.name, mark) in again for mark in marks)
        ):
            yield key


def _follow_parents(stored: dict[str, Product], wanted: dict[str, Product]) -> None:
    """A variant follows its parent to a new key, or out of the shop."""
    orphans = [p for p in wanted.values() if p.parent_key and p.parent_key not in wanted]
    moved = {p.source_id: p.key for p in wanted.values() if p.source_id} if orphans else {}
    for orphan in orphans:
        old = stored.get(orphan.parent_key or "")
        if old and old.source_id in moved:
            wanted[orphan.key] = replace(orphan, parent_key=moved[old.source_id])
        else:
            del wanted[orphan.key]


def _beyond_stock(old: Product | None, new: Product) -> bool:
    """Whether the search index is out of date, which holds no stock."""
    return not old or replace(old, available=new.available, quantity=new.quantity) != new


def _difference(old: Product | None, new: Product) -> str:
    names = [name for name in _COLUMNS if getattr(old, name) != getattr(new, name)]
    return ", ".join(names).replace("_", " ")


def _write(
    db: sa.Connection, stored: dict[str, Product], wanted: dict[str, Product], spool: Spool
) -> None:
    stale = [key for key, product in stored.items() if wanted.get(key) != product]
    fresh = [product for key, product in wanted.items() if stored.get(key) != product]
    for start in range(0, len(stale), _BATCH):
        db.execute(products.delete().where(products.c.key.in_(stale[start : start + _BATCH])))
    for start in range(0, len(fresh), _BATCH):
        batch = [dict(zip(_COLUMNS, _cells(p), strict=True)) for p in fresh[start : start + _BATCH]]
        for row in batch:
            row["long_description"] = spool.get(row["long_description"])
        db.execute(products.insert(), batch)
    if len(stale) != len(fresh) or any(_beyond_stock(stored.get(p.key), p) for p in fresh):
        db.execute(state.update().values(edition=uuid4().hex))
