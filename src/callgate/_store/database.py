"""Connections and transactions, and all that differs between SQLite and PostgreSQL."""

import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from callgate._errors import StoreAwayError, StoreError
from callgate._store.postgresql import deadline
from callgate._util.forks import after_fork, around_fork

IDLE_SECONDS = 10
"""After which PostgreSQL ends the transaction of a frozen worker, and frees its rows."""
_SLOW_SECONDS = 3600
_PING_SECONDS = 5
_FORK_SECONDS = 10
_READER_SECONDS = 5
_REWRITTEN_BYTES = 128_000_000  # about three seconds' work
_TOO_LARGE = (
    "The deleted rows are overwritten. The file is too large to rewrite while others use it, so "
    "its free space may keep a few fragments until you run VACUUM on it."
)

_EXAMPLES = "such as sqlite:///store.db or postgresql://user:password@host/database"
_creating = threading.Lock()  # closing a file drops the locks that another thread has taken on it
after_fork(lambda: globals().update(_creating=threading.Lock()))


class Database:
    """SQLAlchemy transactions on SQLite or PostgreSQL, safe across threads and forks.

    A failure is a `StoreError`, with no password or stored value in it. `wait_seconds` is how long
    a write waits for another.
    """

    def __init__(self, url: str | sa.URL, *, wait_seconds: float = 30) -> None:
        self._wait = wait_seconds
        self._url = _parse(url)
        self.is_sqlite = self._url.get_backend_name() == "sqlite"
        self._in_memory = self.is_sqlite and self._url.database in (None, "", ":memory:")
        self.name = self._url.set(query={}).render_as_string(hide_password=True)
        with self._plain_errors(ValueError, ImportError):  # a bad option, a missing driver
            self._engine = self._sqlite_engine() if self.is_sqlite else self._postgresql_engine()
        weakref.finalize(self, self._engine.dispose)
        self._in_use, self._forking, self._spoilt = 0, False, False
        self._start_afresh()
        after_fork(self._start_afresh)
        if self.is_sqlite:
            around_fork(self._close_for_fork, self._reopen)

    @property
    def now(self) -> sa.ColumnElement[float]:
        """Unix time by the database's clock, on which workers on several hosts can agree."""
        if self.is_sqlite:
            return sa.literal_column("((julianday('now') - 2440587.5) * 86400)", sa.Double)
        return sa.literal_column("date_part('epoch', clock_timestamp())", sa.Double)

    def insert(self, table: sa.Table) -> Any:
        """This database's own `INSERT`, which has `on_conflict_do_nothing` and `_update`."""
        return import_module(f"sqlalchemy.dialects.{self._engine.dialect.name}").insert(table)

    @contextmanager
    def reading(self, *, slow: bool = False) -> Iterator[sa.Connection]:
        """A transaction that sees one moment's state, and holds no writer up."""
        begin = "BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ"
        with self._transaction(begin, slow) as connection:
            yield connection

    @contextmanager
    def writing(self, *, slow: bool = False) -> Iterator[sa.Connection]:
        """A transaction that is on disk when the block ends. A `slow` one gets an hour."""
        # On SQLite, a plain BEGIN that later writes fails at once if another writer came between.
        begin = "BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN ISOLATION LEVEL READ COMMITTED"
        with self._turn_to_write(), self._transaction(begin, slow) as connection:
            yield connection

    def use_write_ahead_log(self) -> None:
        """Let SQLite's readers and its writer work at the same time. The file remembers this."""
        if not self.is_sqlite:
            return
        deadline = time.monotonic() + self._wait
        with self._connection() as connection:
            while True:
                try:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
                    return
                except sa.exc.OperationalError as error:
                    # This statement does not wait for a lock by itself.
                    busy = getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_BUSY")
                    if not busy or time.monotonic() > deadline:
                        raise
                    time.sleep(0.02)

    def erase_deleted(self) -> str | None:
        """Rid a SQLite file and its log of what was deleted. Returns what may be left, if any.

        A deleted row is overwritten at once, but a page that it was moved from can keep a part of
        it. Only rewriting the file ends that, and writers wait meanwhile.
        """
        if not self.is_sqlite:
            return None
        with self._connection() as connection:
            size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            small = connection.exec_driver_sql(size).scalar_one() <= _REWRITTEN_BYTES
        if small:
            with self._turn_to_write(), self._connection() as connection:
                connection.exec_driver_sql("VACUUM")
        give_up = time.monotonic() + _READER_SECONDS
        while not self._empty_the_log():
            if time.monotonic() > give_up:
                raise StoreError(f"Another program is reading {self.name}.")
            time.sleep(0.2)
        return None if small else _TOO_LARGE

    def disconnect(self) -> None:
        self._engine.dispose()

    def _empty_the_log(self) -> bool:
        """Waiting for a reader would keep every writer waiting too, so this does not wait."""
        with self._turn_to_write(), self._connection() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 50").close()
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {self._wait * 1000:.0f}").close()

    @contextmanager
    def _transaction(self, begin: str, slow: bool) -> Iterator[sa.Connection]:
        with self._connection() as connection:
            if self.is_sqlite:  # straight to the driver, as these are half of all statements
                driver: Any = connection.connection.dbapi_connection
                driver.execute(begin)
                try:
                    yield connection
                    driver.execute("COMMIT")
                except BaseException:
                    with suppress(sqlite3.Error):  # it has ended, or is closed
                        driver.execute("ROLLBACK")
                    raise
                return
            try:  # this also shows whether the pool's connection still works
                with self._deadline(connection, _PING_SECONDS):
                    connection.exec_driver_sql(begin)
            except (sa.exc.DBAPIError, TimeoutError):
                if not connection.invalidated:
                    raise
                connection.rollback()
                with self._deadline(connection, _PING_SECONDS):
                    connection.exec_driver_sql(begin)
            with self._deadline(connection, _SLOW_SECONDS if slow else self._wait + 2):
                try:
                    yield connection
                    connection.exec_driver_sql("COMMIT")
                except BaseException:
                    with suppress(sa.exc.SQLAlchemyError):  # it has ended, or is lost
                        connection.exec_driver_sql("ROLLBACK")
                    raise

    def _deadline(self, connection: sa.Connection, seconds: float) -> AbstractContextManager[None]:
        driver: Any = connection.connection.dbapi_connection
        return deadline(driver.fileno(), seconds)

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        with self._use:
            if self._spoilt:
                raise StoreError(f"This process was forked while {self.name} was in use.")
            self._use.wait_for(lambda: not self._forking, self._wait)
            self._in_use += 1
        try:
            with self._plain_errors(), self._engine.connect() as connection:
                yield connection
        finally:
            with self._use:
                self._in_use -= 1
                self._use.notify_all()

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        """Threads queue here, because SQLite makes waiting writers poll, and some then starve."""
        lock = self._write_lock
        if self.is_sqlite and not lock.acquire(timeout=self._wait):
            raise StoreAwayError(f"Cannot use the store {self.name}: it is busy.")
        try:
            yield
        finally:
            if self.is_sqlite:
                lock.release()

    def _close_for_fork(self) -> None:
        """SQLite keeps its locks in memory, so a child would wait for ones that nobody holds."""
        with self._use:
            self._forking = True
            self._use.wait_for(lambda: not self._in_use, _FORK_SECONDS)
            if not self._in_memory:
                self._engine.dispose()

    def _reopen(self) -> None:
        with self._use:
            self._forking = False
            self._use.notify_all()

    def _start_afresh(self) -> None:
        self._spoilt = self._spoilt or (self.is_sqlite and self._in_use > 0)
        self._in_use, self._forking = 0, False
        self._use, self._write_lock = threading.Condition(), threading.Lock()
        if not self._in_memory:
            self._engine.dispose(close=False)  # after a fork, its sockets are the parent's

    def _sqlite_engine(self) -> sa.Engine:
        url = self._url
        if not self._in_memory and "uri" not in url.query:
            path = Path(url.database or "").expanduser().resolve()
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with _creating, suppress(FileExistsError):
                path.touch(mode=0o600, exist_ok=False)
            url = url.set(database=str(path))
        engine = sa.create_engine(
            url,
            connect_args={
                "timeout": self._wait,
                "isolation_level": None,
                "check_same_thread": False,
            },
            poolclass=sa.QueuePool,
            # Each connection to ":memory:" would be a database of its own.
            pool_size=1 if self._in_memory else 5,
            max_overflow=0 if self._in_memory else -1,
            hide_parameters=True,
        )

        @sa.event.listens_for(engine, "connect")
        def configure(connection: sqlite3.Connection, _: object) -> None:
            for setting in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
                connection.execute(f"PRAGMA {setting}")

        return engine

    def _postgresql_engine(self) -> sa.Engine:
        defaults = {"connect_timeout": "10", "client_encoding": "utf8"}
        engine = sa.create_engine(
            self._url.update_query_dict({**defaults, **self._url.query}),
            isolation_level="AUTOCOMMIT",  # `_transaction` begins and ends each one
            pool_size=10,
            max_overflow=0,
            pool_timeout=self._wait,
            hide_parameters=True,
        )

        @sa.event.listens_for(engine, "connect")
        def configure(connection: Any, _: object) -> None:
            with deadline(connection.fileno(), _PING_SECONDS):
                cursor = connection.cursor()
                cursor.execute(f"SET lock_timeout = '{self._wait}s'")
                cursor.execute(f"SET idle_in_transaction_session_timeout = '{IDLE_SECONDS}s'")
                connection.commit()

        return engine

    @contextmanager
    def _plain_errors(self, *others: type[Exception]) -> Iterator[None]:
        failures: tuple[type[Exception], ...] = (
            sa.exc.SQLAlchemyError,
            sqlite3.Error,
            OSError,
            *others,
        )
        try:
            yield
        except failures as error:
            original = getattr(error, "orig", None) or error
            if self.is_sqlite:
                may_pass = getattr(original, "sqlite_errorname", "").startswith("SQLITE_BUSY")
            else:
                dropped = getattr(error, "connection_invalidated", False)
                may_pass = dropped or isinstance(
                    error, sa.exc.OperationalError | sa.exc.TimeoutError | TimeoutError
                )
            kind = StoreAwayError if may_pass else StoreError
            # The original stays out of tracebacks, since it may quote a row.
            raise kind(f"Cannot use the store {self.name}: {_describe(original)}") from None


def _parse(url: str | sa.URL) -> sa.URL:
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        raise StoreError(f"The store needs a database URL, {_EXAMPLES}.") from None
    if "@" in f"{parsed.host}" or (parsed.password and "@" in f"{parsed.database}"):
        raise StoreError("In the store's URL, write an @ in the password as %40.")
    if parsed.drivername in ("postgres", "postgresql"):
        return parsed.set(drivername="postgresql+psycopg")
    if parsed.drivername in ("postgresql+psycopg", "postgresql+psycopg2"):
        return parsed
    if parsed.drivername in ("sqlite", "sqlite+pysqlite") and not parsed.host:
        return parsed
    raise StoreError(f"The store needs a SQLite or PostgreSQL URL, {_EXAMPLES}.")


def _describe(error: BaseException) -> str:
    """The cause, in words that hold no stored value."""
    if isinstance(error, sqlite3.Error):
        safe = hasattr(error, "sqlite_errorname")  # SQLite's own words, not the driver's
    else:
        # PostgreSQL quotes values in its classes 22 (data) and 23 (constraints).
        state = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or ""
        safe = not state.startswith(("22", "23"))
    return (str(error).partition("\n")[0] if safe else "") or type(error).__name__
