"""Transactions on the shop's database. A new database is migrated and given the demo shop."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import sqlalchemy as sa

from callgate import CallgateError, Database, StoreError, ToolError, data_folder
from shop import demo
from shop.schema import REVISION, VERSION_TABLE

LOCK_SECONDS = 20  # below a tool's timeout, so that a busy database is a clean failure
_ADVISORY_LOCK = int.from_bytes(b"cg-shop")
# Without these, a network that drops packets holds a query for a quarter of an hour or more.
_NETWORK = {"tcp_user_timeout": f"{LOCK_SECONDS}000", "keepalives_idle": "10"}

log = logging.getLogger("callgate.shop")


class ShopError(ToolError, CallgateError):
    """A failure in words that are fit for the model and for the command line."""


def utc_now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


@contextmanager
def reading() -> Iterator[sa.Connection]:
    """One consistent view of the shop."""
    with _database() as database:
        with database.reading(slow=True) as db:
            _limit_each_query(db)
            if _revision(db) == REVISION:
                yield db
                return
        with writing():  # migrates
            pass
        with reading() as db:
            yield db


@contextmanager
def writing() -> Iterator[sa.Connection]:
    """One transaction, with no other writer in any process."""
    with _database() as database, database.writing(slow=True) as db:
        _limit_each_query(db)
        if not database.is_sqlite:
            db.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
        if (found := _revision(db)) != REVISION:
            _migrate(db, found)
            if found is None:
                demo.fill(db)
        yield db


def erase_deleted() -> str | None:
    """Rid a SQLite file of what was deleted. Returns a sentence if some of it may be left."""
    with _database() as database:
        return database.erase_deleted()


def _limit_each_query(db: sa.Connection) -> None:
    """An import, or building the index, may take minutes and work between its queries."""
    if db.dialect.name == "postgresql":
        db.exec_driver_sql(
            f"SET LOCAL statement_timeout = '{LOCK_SECONDS}s';"  # waiting for a lock counts
            "SET LOCAL idle_in_transaction_session_timeout = '10min'"
        )


def _revision(db: sa.Connection) -> str | None:
    if not sa.inspect(db).has_table(VERSION_TABLE):
        return None
    return db.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()


def _migrate(db: sa.Connection, found: str | None) -> None:
    from alembic.migration import MigrationContext
    from alembic.operations import Operations
    from alembic.script import ScriptDirectory

    scripts = ScriptDirectory(Path(__file__).with_name("migrations"))
    if found and found not in {script.revision for script in scripts.walk_revisions()}:
        raise ShopError("The shop's database is from a newer release. Upgrade callgate to open it.")
    # Each migration is handed `op`. Alembic's global one would clash with another thread's.
    migration = MigrationContext.configure(db, opts={"version_table": VERSION_TABLE})
    for script in reversed(list(scripts.iterate_revisions(REVISION, found))):
        script.module.upgrade(Operations(migration))
    migration.stamp(scripts, REVISION)


@contextmanager
def _database() -> Iterator[Database]:
    try:
        yield _open(
            os.environ.get("SHOP_DATABASE_URL")
            or sa.URL.create("sqlite", database=str(data_folder(__file__) / "shop.db"))
        )
    except StoreError as error:
        log.warning("The shop's database failed. %s", error)  # its host is not for the model
        raise ShopError(
            "The shop's database (SHOP_DATABASE_URL) is busy or cannot be opened.",
            retryable=True,  # the transaction was undone, and each write is keyed by its call
        ) from error


@lru_cache(maxsize=8)
def _open(address: str | sa.URL) -> Database:
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    if url.get_backend_name() in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql", query={**_NETWORK, **url.query})
    elif url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise ShopError(
            "SHOP_DATABASE_URL must look like sqlite:///shop.db or postgresql://user@host/database."
        )
    return Database(url, wait_seconds=LOCK_SECONDS)
