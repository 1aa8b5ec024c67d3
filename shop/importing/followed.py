"""What the database remembers of the feed that the shop follows."""

from dataclasses import asdict, dataclass, replace
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from shop import settings
from shop.database import ShopError
from shop.schema import products, state

_BATCH = 2_000


@dataclass(frozen=True)
class Feed:
    addresses: list[str]
    options: dict[str, Any]
    """Those of its import."""
    id: str
    """New with each `import`, so that a slow reading cannot undo a later command."""
    digest: str = ""
    """Of its files at the last good reading. Empty where they must be imported in any case."""
    read_at: float = 0


def check(db: sa.Connection, feed: Feed) -> None:
    """Call it before writing what a reading found."""
    found = current(db)
    if settings.get(db, "connection") or (feed.id and (not found or found.id != feed.id)):
        raise ShopError("The shop's source was changed meanwhile. Nothing was imported.")


def keys(db: sa.Connection) -> set[str]:
    """Of the products that the followed feed brought."""
    return set(settings.get(db, "feed_keys") or ())


def record(db: sa.Connection, feed: Feed, brought: set[str]) -> None:
    settings.put(db, "feed", asdict(replace(feed, id=feed.id or uuid4().hex)))
    settings.put(db, "feed_keys", sorted(brought))


def stop(db: sa.Connection) -> bool:
    """Its products stay, like those of a file. Returns whether a feed was followed."""
    found = current(db)
    settings.put(db, "feed", None)
    settings.put(db, "feed_keys", None)
    return found is not None


def current(db: sa.Connection) -> Feed | None:
    found = settings.get(db, "feed")
    return Feed(**found) if found else None


def withdraw(db: sa.Connection, feed: Feed) -> None:
    """Stop quoting its prices and stock."""
    if not feed.digest:
        return  # done at an earlier failure
    brought = sorted(keys(db))
    unknown = dict.fromkeys(("price", "sale_price", "sale_percent", "available", "quantity"))
    for first in range(0, len(brought), _BATCH):
        batch = products.c.key.in_(brought[first : first + _BATCH])
        db.execute(products.update().where(batch).values(unknown))
    db.execute(state.update().values(edition=uuid4().hex))
    settings.put(db, "feed", asdict(replace(feed, digest="")))
