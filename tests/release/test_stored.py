"""What a release stored opens whole. The dumps here were written by that release."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from typer.testing import CliRunner

from callgate import Store, cli
from callgate.testing import call
from tests.store.bank import Bank, approve_all, outcomes

STORED = Path(__file__).parent / "99629b2-stored"


@pytest.fixture(params=["sqlite", "postgresql"])
def restore(request, tmp_path):
    def restored(name):
        script = (STORED / f"{name}.{request.param}.sql").read_text(encoding="utf-8")
        if request.param == "sqlite":
            with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
                connection.executescript(script)
            return f"sqlite:///{tmp_path / 'old.db'}"
        with psycopg.connect(url := request.getfixturevalue("postgres_url")) as connection:
            connection.execute(script)
        return url

    return restored


def within(then, now):
    if isinstance(then, dict):
        return all(key in now and within(value, now[key]) for key, value in then.items())
    if isinstance(then, list):
        return len(then) == len(now) and all(map(within, then, now))
    return then == now


def test_a_store_reads_as_it_did_and_its_paused_run_goes_on(restore, tmp_path, request):
    bank = Bank(tmp_path / "effects")
    with Store(restore("store")) as store:
        again = call("send_mail", text="breaks")
        agent = bank.agent(again, "Done.", store=store)
        log = json.loads(CliRunner().invoke(cli(agent), ["log", "--json"]).stdout)
        kind = request.node.callspec.params["restore"]
        assert within(json.loads((STORED / f"log.{kind}.txt").read_text(encoding="utf-8")), log)

        (paused,) = store.pending()
        run = agent.resume(paused.id, approve_all(paused))

    # The write that broke before the upgrade is still not repeated.
    assert (run.status, outcomes(run)) == ("done", ["error", "ok", "refused"])
    assert bank.effects == ["refund 5"]
    assert "Znajdź moje zgłoszenie" in {m.text for m in agent.model.requests[0].messages}


def test_a_shop_keeps_its_products_orders_cancellations_and_tickets(restore, monkeypatch):
    from agents.shop import agent, app

    monkeypatch.setenv("SHOP_DATABASE_URL", restore("shop"))

    def value(name, **arguments):
        return agent.call(name, arguments, context={"user": "ann@example.com"}).value

    assert str(value("get_price", product="czajnik")["price"]) == "99.50"
    assert value("check_stock", product="K-1")["quantity"] == 4
    statuses = [value("get_order_status", order_id=n)["status"] for n in ("1001", "1002")]
    assert statuses == ["cancelled", "shipped"]
    inbox = CliRunner().invoke(app, ["inbox"]).stdout
    assert "Paczka jest uszkodzona" in inbox
    assert "1001" in inbox
