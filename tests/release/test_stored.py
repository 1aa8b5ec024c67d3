"""What a release stored opens whole. The files here were written by that release."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from typer.testing import CliRunner

from agents.shop import agent as shop_agent
from agents.shop import app
from callgate import Store, asgi, cli
from callgate.testing import ScriptedModel, call
from shop.site import SITE
from tests.service.clients import SECRET, Person, answer, serving
from tests.store.bank import Bank, approve_all, outcomes

HERE = Path(__file__).parent


@pytest.fixture(params=["sqlite", "postgresql"])
def restore(request, tmp_path):
    def restored(name, release="99629b2"):
        stored = HERE / f"{release}-stored" / f"{name}.{request.param}"
        if stored.exists():
            return f"sqlite:///{shutil.copy(stored, tmp_path)}"
        script = Path(f"{stored}.sql").read_text(encoding="utf-8")
        if request.param == "sqlite":
            with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
                connection.executescript(script)
            return f"sqlite:///{tmp_path / 'old.db'}"
        with psycopg.connect(url := request.getfixturevalue("postgres_url")) as connection:
            connection.execute(script)
        return url

    return restored


def as_read_then(release, name, request):
    path = HERE / f"{release}-stored" / f"{name}.{request.node.callspec.params['restore']}.txt"
    return json.loads(path.read_text(encoding="utf-8"))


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
        assert within(as_read_then("99629b2", "log", request), log)

        (paused,) = store.pending()
        run = agent.resume(paused.id, approve_all(paused))

    # The write that broke before the upgrade is still not repeated.
    assert (run.status, outcomes(run)) == ("done", ["error", "ok", "refused"])
    assert bank.effects == ["refund 5"]
    assert "Znajdź moje zgłoszenie" in {m.text for m in agent.model.requests[0].messages}


def test_a_shop_keeps_its_products_orders_cancellations_and_tickets(restore, monkeypatch):
    monkeypatch.setenv("SHOP_DATABASE_URL", restore("shop"))

    def value(name, **arguments):
        return shop_agent.call(name, arguments, context={"user": "ann@example.com"}).value

    assert str(value("get_price", product="czajnik")["price"]) == "99.50"
    assert value("check_stock", product="K-1")["quantity"] == 4
    statuses = [value("get_order_status", order_id=n)["status"] for n in ("1001", "1002")]
    assert statuses == ["cancelled", "shipped"]
    inbox = CliRunner().invoke(app, ["inbox"]).stdout
    assert "Paczka jest uszkodzona" in inbox
    assert "1001" in inbox


def test_a_served_shop_keeps_its_conversations_notes_pauses_and_inbox(
    restore, monkeypatch, request
):
    """`record.py` made these. On PostgreSQL, the store and the shop share one database."""
    then = as_read_then("0291743", "read", request)
    monkeypatch.setenv("SHOP_DATABASE_URL", restore("shop", "0291743"))
    monkeypatch.setenv("CALLGATE_SECRET", SECRET)

    def printed(commands, *arguments):
        return CliRunner().invoke(commands, arguments, catch_exceptions=False).stdout

    with Store(restore("store", "0291743")) as store:
        agent = shop_agent.replace(store=store, model=ScriptedModel(["Anulowane."]))
        assert within(then["log"], json.loads(printed(cli(agent), "log", "--json")))
        assert within(then["inbox"], json.loads(printed(app, "inbox", "--json")))
        assert "not sent yet: 3" in printed(app, "inbox")
        assert "12,99" in agent.call("search_policies", {"query": "dostawa"}).result
        assert agent.call("check_stock", {"product": "K-1"}).value["quantity"] == 4

        with serving(asgi(agent, site=SITE)) as url:
            people = {user: Person(url, user, email_verified=True) for user in then["texts"]}
            assert {user: each.reload().texts for user, each in people.items()} == then["texts"]
            ann, bob = people.values()
            assert bob.say("Halo?").texts[-1] == "Halo?"  # staff still have this one
            assert ann.decide(answer(*ann.reload().interrupts)).texts == ["Anulowane."]

    cancelled = json.loads(printed(app, "inbox", "--json"))["cancellations"]
    assert [each["order_id"] for each in cancelled] == ["1003", "1001"]
    assert "Wyślemy nową" in str(agent.model.requests[0].messages)
