import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations

from agents.shop import agent
from callgate import Store
from shop import schema
from shop.migrations.versions import shop_0001, shop_0002

ROOT = Path(__file__).parents[2]
WAIT_THEN_ASK = """
from tools.shop import hand_off, get_price
print(flush=True); input()
price = get_price.invoke({"product": "keyboard"})["price"]
print(price, hand_off.invoke({"summary": "Hi"})["ticket"])
"""
OLD_ROWS = """
CREATE TABLE shop_alembic_version (version_num TEXT);
INSERT INTO shop_alembic_version VALUES ('{revision}');
INSERT INTO shop_state VALUES ('old-{revision}', false);
INSERT INTO shop_products (key, name, alias, options, category, description, hidden, price,
    before_tax) VALUES ('sku:c', 'Cup', '', '', '', '', false, '5.00', false);
INSERT INTO shop_orders (key, number, email, status, items)
    VALUES ('7', '7', 'ola@example.com', 'pending', '[]');
INSERT INTO shop_cancellations VALUES ('7', 'other', 'a', '2026-01-02 03:04:05');
INSERT INTO shop_tickets VALUES (4, 'b', 'ola@example.com', 'Broken', '2026-01-02 03:04:05')
"""


def test_processes_may_open_a_new_database_at_once(any_shop):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
    children = [subprocess.Popen([sys.executable, "-c", WAIT_THEN_ASK], **pipes) for _ in range(3)]
    for child in children:
        child.stdout.readline()
    for child in children:
        print(file=child.stdin, flush=True)
    answers = sorted(child.communicate()[0].strip() for child in children)
    assert answers == ["249.00 1", "249.00 2", "249.00 3"]


def test_of_many_cancellations_at_once_one_takes_effect(any_shop):
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(any_shop.cancel, ["ORD-123456"] * 6, ["demo@example.com"] * 6))
    assert any(result.get("status") == "cancelled" for result in results)
    assert len(any_shop.inbox()["cancellations"]) == 1


def test_the_migrations_build_the_schema_beside_the_run_store(any_shop):
    url = os.environ["SHOP_DATABASE_URL"]
    call = agent.replace(store=Store(url)).call("get_price", {"product": "mysz"})
    assert call.outcome == "ok"
    ours = {"include_name": lambda name, kind, _: kind != "table" or name in schema.metadata.tables}
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as db:
        assert compare_metadata(MigrationContext.configure(db, opts=ours), schema.metadata) == []


def test_a_database_from_a_newer_release_is_refused_untouched(shop):
    path = shop.folder / "shop.db"
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            "CREATE TABLE shop_alembic_version (version_num TEXT);"
            "INSERT INTO shop_alembic_version VALUES ('shop_9999');"
        )
    before = path.read_bytes()
    assert "newer release" in shop.product("mysz")["error"]
    assert "newer release" in shop.refusal("name,price\nCap,5")
    assert path.read_bytes() == before


def test_the_default_database_is_made_on_first_use_in_the_data_folder(shop, monkeypatch):
    monkeypatch.delenv("SHOP_DATABASE_URL")
    monkeypatch.setenv("HOME", str(shop.folder))
    monkeypatch.setenv("XDG_DATA_HOME", str(shop.folder))
    assert shop.command("--help").exit_code == 0
    assert not list(shop.folder.rglob("shop.db"))
    assert shop.price("mysz") == "129.00"
    assert list(shop.folder.rglob("shop.db"))


@pytest.mark.parametrize("url", ["shop.db", "sqlite://", "mysql://me:secret@/shop"])
def test_a_bad_url_names_the_setting_and_no_secret(shop, monkeypatch, url):
    monkeypatch.setenv("SHOP_DATABASE_URL", url)
    error = shop.product("mysz")["error"]
    assert "SHOP_DATABASE_URL" in error and "secret" not in error


def test_a_file_that_is_no_database_is_left_alone(shop):
    path = shop.file("my notes " * 100, "shop.db")
    assert "cannot be opened" in shop.refusal("name,price\nCap,5")
    assert path.read_text() == "my notes " * 100


@pytest.mark.parametrize("revisions", [[shop_0001], [shop_0001, shop_0002]])
def test_an_older_database_is_migrated_with_its_data(any_shop, revisions):
    with sa.create_engine(os.environ["SHOP_DATABASE_URL"], poolclass=sa.NullPool).begin() as db:
        for revision in revisions:
            revision.upgrade(Operations(MigrationContext.configure(db)))
        for statement in OLD_ROWS.format(revision=revisions[-1].revision).split(";"):
            db.exec_driver_sql(statement)
    assert any_shop.price("cup") == "5.00"
    assert any_shop.order("7", "ola@example.com")["status"] == "cancelled"
    inbox = any_shop.inbox()
    assert [(t["id"], t["summary"]) for t in inbox["tickets"]] == [(4, "Broken")]
    assert [each["order_id"] for each in inbox["cancellations"]] == ["7"]
