"""Brings a database to this release's format, or refuses it."""

import threading

import sqlalchemy as sa

from callgate._errors import StoreError
from callgate._store.database import Database
from callgate._util.forks import after_fork

# Listed here so that opening an up-to-date store need not import Alembic.
REVISIONS = ("0001", "0002", "0003", "0004", "0005", "0006")
VERSION_TABLE = "callgate_alembic_version"

_ADVISORY_LOCK = int.from_bytes(b"callgate")
_alembic_lock = threading.Lock()  # Alembic keeps the running migration in module globals
after_fork(lambda: globals().update(_alembic_lock=threading.Lock()))


def prepare(database: Database) -> None:
    with database.reading() as connection:
        current = _is_current(connection, database)
    database.use_write_ahead_log()  # changes the file, so it comes after the check
    if current:
        return
    from alembic import command, config

    settings = config.Config()
    settings.set_main_option("script_location", "callgate._store:migrations")
    with _alembic_lock, database.writing(slow=True) as connection:
        if not database.is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        if not _is_current(connection, database):  # another process may have been first
            settings.attributes.update(connection=connection, version_table=VERSION_TABLE)
            command.upgrade(settings, "head")


def _is_current(connection: sa.Connection, database: Database) -> bool:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return False
    versions = sa.table(VERSION_TABLE, sa.column("version_num", sa.Text))
    found: set[str] = set(connection.scalars(versions.select()))
    if not found.issubset(REVISIONS):
        raise StoreError(
            f"The store {database.name} was written by a newer release of callgate, and has been "
            "left untouched. Upgrade callgate, or use another store."
        )
    return REVISIONS[-1] in found
