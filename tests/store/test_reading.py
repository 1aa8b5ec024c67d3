"""What an application can read of a store, and the runs that it can take over."""

import multiprocessing
import os
import subprocess
import sys
from decimal import Decimal

import pytest
from langchain_core.tools import tool
from pydantic import SecretStr

from callgate import Agent, Limits, ModelError, RunNotFoundError, Store, UsageError, policy
from callgate.testing import ScriptedModel, call
from tests.core.sample import metered
from tests.store.bank import ANN, BOB, approve_all, outcomes


def test_runs_come_in_pages_newest_first(bank, store):
    agent = bank.agent(*"abcde", "x", store=store, engine="loop")
    for number in range(5):
        agent.run(f"Q{number}", context=ANN, conversation="c")
    agent.run("Mine", context=BOB, conversation="c")

    first = store.runs(agent="bank", user="ann", conversation="c", limit=3)
    second = store.runs(agent="bank", user="ann", conversation="c", before=first[-1].id)

    assert [(run.question, run.output) for run in first + second][::2] == [
        ("Q4", "e"),
        ("Q2", "c"),
        ("Q0", "a"),
    ]
    assert store.runs(agent="other") == []
    with pytest.raises(RunNotFoundError):
        store.runs(before="nope")
    with pytest.raises(UsageError):
        store.runs(limit=0)


def test_the_store_knows_who_decided_and_which_model_answered(bank, store):
    spare = ScriptedModel([metered(call("refund", amount=5)), metered("Done.")] * 2)
    spare.model_name = "spare"
    agent = bank.agent(*[ModelError("Away.")] * 4, store=store, fallback=spare)
    run = agent.run("Refund", context=ANN, conversation="a")
    agent.resume(run.id, approve_all(run), context=ANN)
    run = agent.run("Refund", context=ANN, conversation="b")
    agent.resume(run.id, {run.pending[0].id: False}, by="eve")

    assert [(r.model, r.calls[0].decided_by) for r in store.runs()] == [
        ("spare", "eve"),
        ("spare", "ann"),
    ]
    stats = store.stats(agent="bank", limit=1)
    assert [(m["name"], m["runs"], m["total_tokens"]) for m in stats.models] == [("spare", 2, 120)]
    assert stats.deciders == [
        {"name": "ann", "approved": 1, "declined": 0},
        {"name": "eve", "approved": 0, "declined": 1},
    ]
    older = store.stats(before=stats.conversations[-1]["last_run"])
    assert [row["conversation"] for row in stats.conversations + older.conversations] == ["b", "a"]


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        ({"price": Decimal("1.10")}, {"price": "1.10"}),
        ('{"text": "that looks like JSON"}', '{"text": "that looks like JSON"}'),
        ("x" * 500, "x" * 500),
        (list(range(500)), list(range(500))),
        (list(range(100_000)), None),
    ],
    ids=["data", "text", "cut text", "cut data", "too large"],
)
def test_elsewhere_a_value_and_an_artifact_have_their_json_form(any_store, value, stored):
    @tool(response_format="content_and_artifact")
    def work():
        """Work."""
        return value, {"page": 3}

    model = ScriptedModel([call("work"), call("work"), "Done."])
    agent = Agent([work], model=model, store=any_store, limits=Limits(result_chars=200))
    calls = agent.load(agent.run("Work").id).calls
    assert [(made.value, made.artifact) for made in calls] == [(stored, {"page": 3})] * 2


def test_forgetting_tells_the_application(bank, any_store):
    told = []
    agent = bank.agent("Hi.", "Hi.", store=any_store, on_forget=lambda **which: told.append(which))
    gone, kept = (agent.run("Hello", context=caller) for caller in (ANN, BOB))

    assert agent.forget(user="ann") == 1

    assert told == [{"user": "ann", "conversation": None, "before": None}]
    assert agent.load(kept.id).output == "Hi."
    with pytest.raises(RunNotFoundError):
        agent.load(gone.id)


def die_in(work):
    worker = multiprocessing.get_context("fork").Process(target=work)
    worker.start()
    worker.join(60)
    assert worker.exitcode == 9


def fragile(store, *replies, fatal):
    @policy(read_only=True)
    def look() -> str:
        return os._exit(9) if fatal else "seen"

    return Agent([look], model=ScriptedModel(list(replies)), store=store, engine="loop")


def test_a_dead_workers_run_is_found_and_finished_by_another(store):
    die_in(lambda: fragile(store, call("look"), fatal=True).run("Look"))
    assert [run.abandoned for run in store.runs()] == [True]
    agent = fragile(store, "Seen.", fatal=False)

    (handle,) = agent.recover()

    assert (handle.result().output, outcomes(handle.result())) == ("Seen.", ["ok"])
    assert (agent.recover(), store.runs()[0].abandoned) == ([], False)


def test_a_run_that_kills_each_worker_is_given_up(store):
    killer = fragile(store, call("look"), fatal=True)
    die_in(lambda: killer.run("Look"))
    for _ in range(2):
        die_in(lambda: killer.recover(attempts=2)[0].result())

    assert fragile(store, fatal=False).recover(attempts=2) == []
    assert store.runs()[0].reason == "interrupted"


def test_recovery_leaves_paused_runs_and_those_that_need_a_secret(store, bank):
    bank.agent(call("refund", amount=5), store=store).replace(name="agent").run("Refund")
    secret = {"token": SecretStr("hunter2")}
    die_in(lambda: fragile(store, call("look"), fatal=True).run("Look", context=secret))

    assert fragile(store, fatal=False).recover() == []
    assert [run.status for run in store.runs()] == ["running", "paused"]


@pytest.mark.parametrize("name", ["shop", "safari"])
def test_a_script_that_imports_a_bundled_agent_uses_callgate_store(name, tmp_path):
    url = f"sqlite:///{tmp_path / 'runs.db'}"
    program = f"""
from agents.{name} import agent
from callgate.testing import ScriptedModel
agent.replace(model=ScriptedModel(["Hello."]), engine="loop").run("Hi")
"""
    env = os.environ | {"CALLGATE_STORE": url}
    subprocess.run([sys.executable, "-c", program], env=env, check=True, timeout=120)
    with Store(url) as store:
        assert [run.output for run in store.runs(agent=name)] == ["Hello."]
