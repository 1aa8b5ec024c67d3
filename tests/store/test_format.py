"""The stored format: migrations, a newer release's store, and an older release's.

Each file in formats/ is a dump of a store as one release wrote it. Never edit or remove one.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from callgate import Store, StoreError
from callgate._store import schema, tables
from tests.store.bank import ANN, approve_all, assert_paired, outcomes

FORMATS = Path(__file__).parent / "formats"


def comparable(item, name, kind, *_):
    """SQLAlchemy cannot read back the ON DELETE of a column that SQLite added to a table."""
    return kind != "foreign_key_constraint" or item.column_keys != ["parent"]


def test_the_migrations_build_exactly_the_tables_that_the_code_uses(store):
    with store._database.reading() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": schema.VERSION_TABLE, "include_object": comparable}
        )

        assert compare_metadata(context, tables.metadata) == []


def test_every_migration_is_listed_and_has_a_dump():
    config = Config()
    config.set_main_option("script_location", "callgate._store:migrations")
    scripts = ScriptDirectory.from_config(config).walk_revisions()

    assert [script.revision for script in scripts][::-1] == list(schema.REVISIONS)
    assert sorted(path.stem for path in FORMATS.glob("*.sql")) == list(schema.REVISIONS)


@pytest.mark.parametrize("revision", schema.REVISIONS)
def test_a_run_that_an_earlier_release_paused_can_be_resumed(revision, bank, engine, tmp_path):
    path = tmp_path / "old.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((FORMATS / f"{revision}.sql").read_text(encoding="utf-8"))

    with Store(f"sqlite:///{path}") as store:
        (paused,) = store.pending(user="ann")
        agent = bank.agent("Done.", store=store, engine=engine)
        done = agent.resume(paused.id, approve_all(paused), context=ANN)

    assert (done.status, outcomes(done)) == ("done", ["ok", "ok"])
    assert sorted(bank.effects) == ["mail", "refund 5"]
    sent = agent.model.requests[0].messages
    assert_paired(sent)
    assert {"Znajdź moje zgłoszenie", "T-7"} <= {message.text for message in sent}


def test_a_newer_store_is_refused(url, store):
    with store._database.writing() as connection:
        connection.execute(sa.text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'"))

    with pytest.raises(StoreError, match="newer release"):
        Store(url)


@pytest.mark.parametrize("journal_mode", ["WAL", "DELETE"])
def test_a_newer_store_is_left_byte_for_byte(journal_mode, tmp_path):
    path = tmp_path / "data" / "store.db"
    Store(f"sqlite:///{path}").close()
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(f"PRAGMA journal_mode = {journal_mode}")
        connection.execute(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'")
    before = path.read_bytes()

    with pytest.raises(StoreError, match="newer release"):
        Store(f"sqlite:///{path}")

    assert {file: file.read_bytes() for file in path.parent.iterdir()} == {path: before}


def test_another_programs_tables_and_migrations_are_left_alone(url, bank):
    theirs = sa.create_engine(sa.make_url(url.replace("postgresql:", "postgresql+psycopg:")))
    with theirs.begin() as connection:
        for table in ("alembic_version", "runs"):
            connection.execute(sa.text(f"CREATE TABLE {table} AS SELECT 'abc' AS version_num"))

    with Store(url) as store:
        bank.agent("Hello.", store=store).run("Hi", context=ANN)
        assert store.forget(user="ann") == 1

    with theirs.connect() as connection:
        for table in ("alembic_version", "runs"):
            assert connection.scalars(sa.text(f"SELECT * FROM {table}")).all() == ["abc"]
    theirs.dispose()
