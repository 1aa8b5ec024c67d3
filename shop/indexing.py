"""The search index in the database. Whoever changes products builds it, and workers load it."""

import json
from array import array
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from shop import overview
from shop.browse import Shelves
from shop.cache import cached
from shop.database import reading, writing
from shop.postings import Stored
from shop.schema import products, search_index, state
from shop.search import Index

REFRESH_SECONDS = 30
SMALL = 2_000
"""So few products are indexed in a moment, so a worker does that rather than use an old index."""
# A change to one of these files may change what an index holds.
_CODE = "browse indexing meaning offers overview postings prices search text vocabulary"

T = TypeVar("T")


def index_of(db: sa.Connection) -> Index:
    return _loaded(db, "names", _edition_to_use(db), Index)


def shelves_of(db: sa.Connection) -> Shelves:
    edition = _edition_to_use(db)
    index = _loaded(db, "names", edition, Index)
    return _loaded(db, "shelves", edition, lambda stored: Shelves(stored, index))


def overview_of(db: sa.Connection) -> Stored:
    return _loaded(db, "overview", _edition_to_use(db), dict)


def refresh() -> None:
    """Call it after changing products, outside the transaction. It is a job for the service too."""
    with reading() as db:
        if (edition := _current(db)) == _stored(db):
            return
        parts = {name: _packed(part) for name, part in _build(db).items()}
    with writing() as db:
        # If the products changed again meanwhile, this is still better than an older one.
        if _stored(db) != _current(db):
            db.execute(search_index.delete())
            for name, data in parts.items():
                db.execute(search_index.insert().values(part=name, edition=edition, data=data))


def _build(db: sa.Connection) -> dict[str, Stored]:
    names = Index.build(db)
    shelves = Shelves.build(db, Index(names))
    return {"names": names, "shelves": shelves, "overview": overview.build(db)}


def _edition_to_use(db: sa.Connection) -> str:
    """An old index finds only keys. Prices, and what is hidden, are always read anew."""
    current, stored = _current(db), _stored(db)
    if stored == current or not stored or not stored.startswith(_code_version()):
        return current
    large = db.scalar(sa.select(products.c.key).offset(SMALL).limit(1)) is not None
    return stored if large else current


def _loaded(db: sa.Connection, name: str, edition: str, make: Callable[[Stored], T]) -> T:
    def load() -> T:
        c = search_index.c
        data = db.scalar(sa.select(c.data).where(c.part == name, c.edition == edition))
        return make(_unpacked(data) if data else cached("built", edition, lambda: _build(db))[name])

    return cached(name, edition, load)


def _current(db: sa.Connection) -> str:
    return f"{_code_version()} {db.execute(sa.select(state.c.edition)).scalar_one()}"


def _stored(db: sa.Connection) -> str | None:
    edition: str | None = db.scalar(sa.select(search_index.c.edition).limit(1))
    return edition


@cache
def _code_version() -> str:
    files = (Path(__file__).with_name(f"{name}.py") for name in _CODE.split())
    return sha256("".join(f.read_text(encoding="utf-8") for f in files).encode()).hexdigest()[:16]


def _packed(stored: Stored) -> bytes:
    """The JSON's length, the JSON, and the arrays, to which it points."""
    numbers = array("i")

    def place(each: "array[int]") -> dict[str, list[int]]:
        numbers.extend(each)
        return {"array": [len(numbers) - len(each), len(numbers)]}

    text = json.dumps(stored, default=place, ensure_ascii=False).encode()
    return b"".join((len(text).to_bytes(8), text, numbers))


def _unpacked(data: bytes) -> Stored:
    end = 8 + int.from_bytes(data[:8])
    numbers = array("i")
    numbers.frombytes(memoryview(data)[end:])

    def placed(found: dict[str, Any]) -> object:
        return memoryview(numbers)[slice(*found["array"])] if "array" in found else found

    stored: Stored = json.loads(data[8:end], object_hook=placed)
    return stored
