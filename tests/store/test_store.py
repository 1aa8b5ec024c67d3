"""Opening a store, what it can hold, and deleting from it."""

import socket
import sqlite3
import stat
import subprocess
import sys
import traceback
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random

import pytest
import sqlalchemy as sa
from langchain_core.messages import AIMessage

from callgate import Limits, Price, RunNotFoundError, Store, StoreError, UsageError
from callgate.testing import call
from tests.store.bank import ANN, BOB, approve_all

ODD = "zażółć 🦒 \x00 \ud800 \\u0041 \\ \" ' %s :x ? \r\n'); DROP TABLE callgate_runs; --"


def test_any_text_survives(store, bank):
    whole = ODD.replace("\ud800", "")  # half a character is refused in arguments
    asked = [call("send_mail", text=whole), call("refund", amount=5), call(ODD)]
    agent = bank.agent(asked, AIMessage(ODD), "Hello.", store=store, engine="loop")
    long_name = ODD + Random(0).randbytes(5000).hex()
    caller = {"user": long_name, ODD: ODD}
    run = agent.run(ODD, context=caller, conversation=long_name)
    assert agent.load(run.id, context=caller) == run
    (listed,) = store.pending(user=long_name)
    assert (listed.question, listed.conversation) == (run.messages[0].text, long_name)

    done = agent.resume(run.id, approve_all(run))

    assert agent.load(run.id) == done
    assert (done.calls[0].arguments, done.calls[0].result) == ({"text": whole}, f"Sent: {whole}")
    with pytest.raises(RunNotFoundError):
        agent.load(ODD)
    assert store.forget(user=long_name, conversation=long_name) == 1


def test_vendor_fields_and_exact_costs_survive(store, bank):
    reply = AIMessage(
        [{"type": "reasoning", "encrypted_content": "abc"}, {"type": "text", "text": "Hello."}],
        additional_kwargs={"reasoning_content": "Hm."},
        usage_metadata={"input_tokens": 3, "output_tokens": 1, "total_tokens": 4},
    )
    prices = {"scripted": Price(input=Decimal("0.1"), output=Decimal("0.7"))}
    agent = bank.agent(reply, store=store, prices=prices)

    live = agent.run("Hi")
    run = agent.load(live.id)

    assert run == live
    assert "encrypted_content" in repr(run.messages[1])
    assert run.messages[1].additional_kwargs["reasoning_content"] == "Hm."
    assert run.usage.cost == Decimal("0.000001")


def test_pending_lists_what_can_still_be_decided_oldest_first(store, bank):
    agent = bank.agent(*[call("refund", amount=5)] * 4, "Done.", store=store, engine="loop")
    first = agent.run("First", context=ANN, conversation="c")
    second = agent.replace(limits=Limits(approval_seconds=3600)).run("Second", context=BOB)
    agent.replace(limits=Limits(approval_seconds=1e-6)).run("Expired")
    decided = agent.run("Decided")
    agent.resume(decided.id, approve_all(decided))

    a, b = store.pending()

    assert (a.id, a.agent, a.user, a.conversation) == (first.id, "bank", "ann", "c")
    assert (a.question, a.pending, a.expires) == ("First", first.pending, None)
    assert (b.id, b.expires > b.created) == (second.id, True)
    assert store.pending(user="bob") == [b]
    assert store.pending(agent="another") == []


@pytest.fixture
def remaining(store, bank):
    """Makes five runs, and returns a function that names those still there."""
    agent = bank.agent(*[call("find_ticket"), "Hello."] * 5, store=store, engine="loop")
    made = {
        name: (asker, asker.run("Hi", context=caller, conversation=conversation).id)
        for name, asker, caller, conversation in [
            ("ann-a", agent, ANN, "a"),
            ("ann-b", agent, ANN, "b"),
            ("bob-a", agent, BOB, "a"),
            ("nobody-a", agent, None, "a"),
            ("elsewhere", agent.replace(name="another"), ANN, None),
        ]
    }

    def exists(asker, run_id):
        try:
            return asker.load(run_id)
        except RunNotFoundError:
            return None

    return lambda: {name for name, run in made.items() if exists(*run)}


def test_forget_deletes_what_matches_and_no_more(store, remaining):
    assert store.forget(before=date.today() - timedelta(days=1)) == 0
    for chosen, gone in [
        ({"conversation": "b"}, "ann-b"),
        ({"conversation": "a", "user": ""}, "nobody-a"),
        ({"user": "ann", "agent": "bank"}, "ann-a"),
        ({"user": "ann"}, "elsewhere"),
        ({"before": datetime.now(UTC)}, "bob-a"),
    ]:
        before = remaining()
        assert store.forget(**chosen) == 1
        assert before - remaining() == {gone}
    with store._database.reading() as connection:
        for table in ("callgate_messages", "callgate_calls"):
            assert connection.scalar(sa.text(f"SELECT count(*) FROM {table}")) == 0


def test_forget_refuses_to_guess(store, remaining):
    for vague in ({}, {"agent": "bank"}, {"user": ""}, {"conversation": "a"}, {"before": "2999"}):
        with pytest.raises(UsageError):
            store.forget(**vague)
    assert len(remaining()) == 5


def test_forgotten_text_is_gone_from_the_files_while_others_have_them_open(bank, tmp_path):
    folder = tmp_path / "data"
    url = f"sqlite:///{folder}/store.db"
    with Store(url) as store, Store(url) as other:
        for number in range(8):
            for user, text in [
                ("ann", "kept"),
                ("erased-user", "erased-text " * 9 ** (number % 4)),
            ]:
                agent = bank.agent(call("send_mail", text=text), text, store=other, engine="loop")
                agent.run(text, context={"user": user})

        assert store.forget(user="erased-user") == 8

        content = b"".join(path.read_bytes() for path in folder.iterdir())
    assert b"kept" in content
    assert b"erased" not in content


def test_a_new_file_is_readable_by_its_owner_alone(tmp_path, bank):
    with Store(f"sqlite:///{tmp_path}/data/store.db") as store:
        bank.agent("Hello.", store=store).run("Hi")
        files = list((tmp_path / "data").iterdir())
        assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}


def test_an_in_memory_database_serves_every_thread(bank):
    with Store("sqlite://") as store:
        agent = bank.agent(call("refund", amount=5), "Done.", store=store)
        run = agent.run("Refund me")

        assert agent.resume(run.id, approve_all(run)).status == "done"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("store.db", "needs a database URL"),
        ("", "needs a database URL"),
        ("sqlite://store.db", "sqlite:///"),
        ("mysql://ann:hunter2@127.0.0.1:{port}/db", "SQLite or PostgreSQL"),
        ("postgresql://ann:hunter2@127.0.0.1:port/db", "needs a database URL"),
        ("postgresql://ann:hunter2@127.0.0.1:{port}/db", "refused"),
        ("postgres://ann@127.0.0.1:{port}/db?password=hunter2", "refused"),
        ("postgresql://ann:x@hunter2@127.0.0.1:{port}/db", "%40"),
        ("sqlite:///{folder}", "unable to open"),
        ("sqlite:///{folder}/notes.txt", "not a database"),
        ("sqlite:///{folder}/notes.txt/store.db", "notes.txt"),
        ("sqlite:///{folder}/store.db?timeout=soon", "soon"),
    ],
)
def test_a_bad_url_names_its_cause_and_no_password(url, cause, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("My notes. " * 50)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(StoreError, match=cause) as failure:
            Store(url.format(folder=tmp_path, port=closed.getsockname()[1]))

    assert "hunter2" not in "".join(traceback.format_exception(failure.value))
    assert notes.read_text() == "My notes. " * 50


def test_a_failed_write_does_not_quote_the_row(store, bank):
    with store._database.writing() as connection:
        connection.execute(sa.text("CREATE UNIQUE INDEX once ON callgate_runs (user_id)"))
    agent = bank.agent("Hello.", store=store)
    caller = {"user": "private-name"}
    agent.run("Hi", context=caller)

    with pytest.raises(StoreError) as failure:
        agent.run("Hi", context=caller)

    assert "private-name" not in "".join(traceback.format_exception(failure.value))


def test_a_damaged_row_is_a_store_error(bank, tmp_path):
    path = tmp_path / "store.db"
    with Store(f"sqlite:///{path}") as store:
        agent = bank.agent("Hello.", store=store)
        run = agent.run("Hi")
        for body in ("{", '{"type": "unheard-of", "data": {}}'):
            with closing(sqlite3.connect(path)) as connection, connection:
                connection.execute("UPDATE callgate_messages SET body = ?", [body])

            with pytest.raises(StoreError, match="damaged"):
                agent.load(run.id)


def test_a_dropped_connection_is_replaced(postgres_url, bank):
    with Store(postgres_url) as store, Store(postgres_url) as other:
        agent = bank.agent("Hello.", store=store)
        run = agent.run("Hi")
        with other._database.writing() as connection:
            connection.exec_driver_sql(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )

        assert agent.load(run.id) == run


def test_opening_an_up_to_date_store_does_not_import_alembic(tmp_path):
    url = f"sqlite:///{tmp_path}/store.db"
    Store(url).close()
    code = "import sys, callgate; callgate.Store(sys.argv[1]); sys.exit('alembic' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code, url]).returncode == 0


def test_each_read_sees_one_moment_and_leaves_writes_as_they_were(postgres_url):
    with Store(postgres_url) as store:
        for _ in range(8):  # psycopg prepares a statement that it has seen five times
            for block, level in (("reading", "repeatable read"), ("writing", "read committed")):
                with getattr(store._database, block)() as connection:
                    shown = connection.exec_driver_sql("SHOW transaction_isolation")
                    assert shown.scalar() == level
