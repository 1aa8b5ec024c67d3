"""Transactions on the shop's database. A new database is migrated and given the demo shop."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import sqlalchemy as sa

from callgate import CallgateError, ToolError, data_folder
from shop import demo
from shop.schema import REVISION, VERSION_TABLE

LOCK_SECONDS = 20  # below a tool's timeout, so that a busy database is a clean failure
_ADVISORY_LOCK = int.from_bytes(b"cg-shop")
_SNAPSHOT = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
_DEADLINE = "SET LOCAL statement_timeout = "  # waiting for a lock counts
# Without these, a network that drops packets holds a query for a quarter of an hour or more.
_NETWORK = {
    "connect_timeout": "5",
    "tcp_user_timeout": f"{LOCK_SECONDS}000",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "2",
}

log = logging.getLogger("callgate.shop")


class ShopError(ToolError, CallgateError):
    """A failure in words that are fit for the model and for the command line."""


def utc_now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


@contextmanager
def reading() -> Iterator[sa.Connection]:
    """One consistent view of the shop."""
    with _connect() as db:
        _begin_read(db)
        if _revision(db) != REVISION:
            db.rollback()
            _begin_write(db)
            db.commit()
            _begin_read(db)
        yield db


@contextmanager
def writing() -> Iterator[sa.Connection]:
    """One transaction, with no other writer in any process."""
    with _connect() as db:
        _begin_write(db)
        yield db
        db.commit()


def _begin_read(db: sa.Connection) -> None:
    sqlite = db.dialect.name == "sqlite"
    db.exec_driver_sql("BEGIN" if sqlite else f"{_SNAPSHOT}; {_DEADLINE}'{LOCK_SECONDS}s'")


def _begin_write(db: sa.Connection) -> None:
    if db.dialect.name == "sqlite":
        db.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        db.exec_driver_sql(f"{_DEADLINE}'{LOCK_SECONDS}s'")
        db.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
    if (found := _revision(db)) != REVISION:
        _migrate(db, found)
        if found is None:
            demo.fill(db)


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
def _connect() -> Iterator[sa.Connection]:
    try:
        engine = _engine(
            os.environ.get("SHOP_DATABASE_URL")
            or sa.URL.create("sqlite", database=str(data_folder(__file__) / "shop.db"))
        )
        if engine.dialect.name == "sqlite":
            Path(str(engine.url.database)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with engine.connect() as db:
            yield db
    except (sa.exc.DBAPIError, sa.exc.TimeoutError, OSError) as error:
        # The driver names hosts and users, which are not for the model.
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        log.warning("The shop's database failed: %s", cause)
        raise ShopError(
            "The shop's database (SHOP_DATABASE_URL) is busy or cannot be opened.",
            retryable=True,  # the transaction was undone, and each write is keyed by its call
        ) from error


@lru_cache(maxsize=8)
def _engine(address: str | sa.URL) -> sa.Engine:
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return sa.create_engine(
            url.set(drivername="postgresql+psycopg", query={**_NETWORK, **url.query}),
            pool_pre_ping=True,
            pool_timeout=LOCK_SECONDS,
            hide_parameters=True,
        )
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return sa.create_engine(
            url.set(drivername="sqlite"),
            poolclass=sa.NullPool,  # holds no file open, so a throwaway shop can be deleted
            connect_args={"timeout": LOCK_SECONDS, "isolation_level": None},
            hide_parameters=True,
        )
    raise ShopError(
        "SHOP_DATABASE_URL must look like sqlite:///shop.db or postgresql://user@host/database."
    )


# Workers that shared their parent's socket would read each other's answers. psycopg closes a
# connection only in the process that opened it, so dropping the pool leaves the parent's alone.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_engine.cache_clear)
