"""`pending`, `approve`, `decline`, `log`, `stats` and `forget`, as an operator types them."""

import json

import pytest
from langchain_core.messages import AIMessage
from typer.testing import CliRunner

from callgate import Limits, ModelError, Price, cli
from callgate._store.tables import calls
from callgate.testing import call
from tests.store.bank import ANN, BOB


@pytest.fixture
def ask(bank, store):
    def asked(*replies, context=ANN, conversation=None, **options):
        agent = bank.agent(*replies, store=store, engine="loop", **options)
        return agent.run("Refund me", context=context, conversation=conversation)

    return asked


@pytest.fixture
def command(bank, store, tmp_path, monkeypatch):
    """Runs a command of a script whose default user is not the one who asked."""
    monkeypatch.chdir(tmp_path)

    def typed(*arguments, replies=("Done.",), exit_code=0):
        app = cli(bank.agent(*replies, store=store), default_context=lambda: BOB)
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return typed


def test_a_listed_call_is_approved_once(ask, command, bank):
    run = ask(call("refund", amount=5))
    assert all(part in command("pending") for part in (run.id, "ann", 'refund {"amount": 5}'))
    (listed,) = command("pending", "--json")
    assert (listed["id"], listed["pending"][0]["id"]) == (run.id, run.pending[0].id)
    assert command("pending", "--user", "bob", "--json") == []

    assert "Done." in command("approve", run.id, "--engine", "loop")

    assert command("approve", run.id, "--json")["status"] == "done"
    assert "nothing to decline" in command("decline", run.id, exit_code=1)
    assert "No calls" in command("pending")
    assert bank.effects == ["refund 5"]


def test_calls_can_be_decided_and_edited_one_by_one(ask, command, bank):
    run = ask([call("refund", amount=1), call("refund", amount=2)])
    a, b = (c.id for c in run.pending)
    edit = ("--arguments", '{"amount": 60}')
    assert f"--call {a}" in command("approve", run.id, *edit, exit_code=1)

    command("decline", run.id, "--call", a, "--reason", "paid before", exit_code=3)
    done = command("approve", run.id, *edit, "--json")

    assert [(c["id"], c["outcome"]) for c in done["calls"]] == [(a, "declined"), (b, "ok")]
    assert "paid before" in done["calls"][0]["result"]
    assert bank.effects == ["refund 60"]
    assert "approved, edited" in command("log")


def test_a_mistaken_command_leaves_the_call_waiting(ask, command, store):
    run = ask(call("refund", amount=5))

    for cause, *arguments in [
        ("no run", "approve", "misspelt"),
        ("no run", "approve", run.id, "--context", "user=bob"),
        ("no call", "approve", run.id, "--call", "misspelt"),
        ("no call", "decline", run.id, "--call", "misspelt"),
        ("valid JSON", "approve", run.id, "--arguments", "amount=60"),
        ("JSON object", "approve", run.id, "--arguments", "null"),
        ("amount", "approve", run.id, "--arguments", '{"amount": "lots"}'),
        ("no run", "log", "misspelt"),
    ]:
        assert cause in command(*arguments, exit_code=1)

    assert store.pending()[0].pending == run.pending


def test_approve_shows_what_ran_when_the_model_then_fails_and_can_be_repeated(ask, command, bank):
    run = ask(call("refund", amount=5))

    shown = command("approve", run.id, replies=[ModelError("HTTP 500")], exit_code=1)

    assert "HTTP 500" in shown
    assert "refunded" in shown
    assert "Done." in command("approve", run.id)
    assert bank.effects == ["refund 5"]


def test_log_shows_the_latest_runs_that_match(ask, command):
    first = ask(call("find_ticket"), "Found it.", conversation="c")
    second = ask(call("refund", amount=5), context=BOB, limits=Limits(approval_seconds=1e-6))

    def logged(*options):
        return [run["id"] for run in command("log", *options, "--json")]

    assert logged() == [second.id, first.id]
    assert logged("--limit", "1") == logged("--user", "bob") == [second.id]
    assert logged("--conversation", "c") == logged(first.id) == [first.id]
    assert "expired" in command("log")
    assert "T-7" in command("log", first.id)


def test_stats_gives_percentiles_and_flags_errors_but_not_declines(ask, command, store):
    ask([call("find_ticket")] * 19 + [call("find_ticket", bad=1)], "Done.")
    ask([call("send_mail", text="hi")] * 9 + [call("send_mail")], "Done.")
    command("decline", ask(call("refund", amount=5)).id)
    with store._database.writing() as connection:
        connection.execute(calls.update().values(seconds=calls.c.number))

    tools = command("stats", "--json")["tools"]

    assert [list(tool.values()) for tool in tools] == [
        ["find_ticket", 20, 10, 19, 1, 0.05, False],
        ["send_mail", 10, 25, 29, 1, 0.1, True],
        ["refund", 1, None, None, 0, 0, False],
    ]
    (flagged,) = (line for line in command("stats").splitlines() if "above 5%" in line)
    assert flagged.startswith("send_mail")


def test_stats_adds_up_each_conversation_and_keeps_the_unknown_unknown(ask, command):
    used = {"input_tokens": 100_000, "output_tokens": 10, "total_tokens": 100_010}
    counted = AIMessage("Hello.", usage_metadata=used)
    prices = {"scripted": Price(input=1, output=0)}
    for caller in (ANN, ANN, ANN, BOB):
        ask(counted, context=caller, conversation="c", prices=prices)
    ask(call("find_ticket"), "No usage here.", context=BOB, conversation="c")

    bob, ann = command("stats", "--json")["conversations"]

    assert (ann["user"], ann["runs"], ann["total_tokens"], ann["cost"]) == (
        "ann",
        3,
        300_030,
        "0.3",
    )
    assert (bob["conversation"], bob["calls"]) == ("c", 1)
    assert (bob["total_tokens"], bob["cost"]) == (None, None)
    assert "unknown" in command("stats")
    assert command("stats", "--limit", "1", "--json")["conversations"] == [bob]


def test_a_models_text_cannot_drive_the_terminal_or_forge_a_line(ask, command):
    name = "[/red]\x1b[2J\nforged"
    run = ask([call(name), call("refund", amount=5)], context={"user": name}, conversation=name)

    for arguments in (["stats"], ["log"], ["log", run.id], ["pending"]):
        shown = command(*arguments)
        assert "[/red]" in shown
        assert "\x1b" not in shown
        assert "\nforged" not in shown
    assert command("stats", "--json")["conversations"][0]["user"] == name


def test_the_commands_see_only_their_own_agent(bank, store, command):
    other = bank.agent(call("refund", amount=5), store=store).replace(name="another")
    other.run("Refund me", context=ANN)

    assert command("pending", "--json") == command("log", "--json") == []
    assert not any(command("stats", "--json").values())
    assert "Deleted 0 runs" in command("forget", "--user", "ann")


def test_forget_needs_to_be_told_exactly_what(ask, command):
    for caller in (ANN, BOB):
        ask("Hello.", context=caller, conversation="c")

    assert "Say what" in command("forget", "--yes", exit_code=1)
    assert "Several users" in command("forget", "--conversation", "c", exit_code=1)
    assert "year first" in command("forget", "--before", "01/02/2030", exit_code=1)
    assert "Deleted 0 runs" in command("forget", "--before", "2020-01-31")
    assert "Deleted 1 run " in command("forget", "--conversation", "c", "--user", "ann")
    assert [run["user"] for run in command("log", "--json")] == ["bob"]
