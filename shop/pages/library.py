"""The stored sections of the shop's pages."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from uuid import uuid4

import sqlalchemy as sa

from shop import demo, settings
from shop.cache import cached
from shop.pages.documents import read_file
from shop.pages.ranking import Ranking
from shop.pages.sections import Section
from shop.schema import sections, state


def ranking_of(db: sa.Connection) -> Ranking:
    """The demo shop has pages of its own, until the owner imports any."""
    if edition := settings.get(db, "pages_edition"):
        return cached("pages", edition, lambda: Ranking(_stored(db)))
    if not db.scalar(sa.select(state.c.demo)):
        return Ranking([])
    return cached("pages", "demo", lambda: Ranking(_demo()))


def add(db: sa.Connection, new: Iterable[Section], *, retire_missing: bool = False) -> None:
    """Store the owner's own pages. With `retire_missing`, they are all that the owner has."""
    replace(db, ~sections.c.synced if retire_missing else sa.false(), new, synced=False)


def replace(
    db: sa.Connection, old: sa.ColumnElement[bool], new: Iterable[Section], *, synced: bool
) -> None:
    """A new page also replaces the stored one of its source."""
    before = _stored(db)
    rows = [asdict(each) | {"position": i, "synced": synced} for i, each in enumerate(new)]
    db.execute(sections.delete().where(old | sections.c.source.in_({r["source"] for r in rows})))
    if rows:
        demo.remove(db)  # its made-up prices must not stand beside a real shop's terms
        db.execute(sections.insert(), rows)
    if _stored(db) != before:
        settings.put(db, "pages_edition", uuid4().hex)


def _stored(db: sa.Connection) -> list[Section]:
    s = sections.c
    query = sa.select(s.source, s.page, s.title, s.text).order_by(s.source, s.position)
    return [Section(*row) for row in db.execute(query)]


def _demo() -> list[Section]:
    paths = sorted(Path(__file__).with_name("demo").glob("*.md"))
    return [section for path in paths for section in read_file(path, path.name)]
