"""An agent as another's tool."""

import asyncio
import json
import subprocess
import sys
import time

import pytest
from pydantic import BaseModel
from typer.testing import CliRunner

from callgate import Agent, Approve, Limits, ModelError, UsageError, cli, policy
from callgate.testing import ScriptedModel, call
from tests.core.sample import metered
from tests.store.bank import ANN, approve_all, outcomes

ASK, REFUND = call("bank", input="Refund 5"), call("refund", amount=5)


def desk(child, *replies, tools=(), **options):
    helper = child.as_tool(name="bank", description="Handles money.")
    return Agent([helper, *tools], model=ScriptedModel(list(replies)), name="desk", **options)


def test_a_pause_shows_in_the_parent_and_deciding_it_there_finishes_both(bank, any_store, engine):
    child = bank.agent(call("send_mail", text="hi"), REFUND, "Refunded.", engine=engine)
    agent = desk(child, ASK, "All done.", store=any_store, engine=engine)

    *_, paused = agent.stream("Help", context=ANN)
    assert (paused.status, [c.name for c in paused.pending]) == ("paused", ["refund"])
    assert agent.resume(paused.id).pending == paused.pending
    run = agent.resume(paused.id, approve_all(paused))

    assert (run.output, run.calls[0].result, run.usage.requests) == ("All done.", "Refunded.", 5)
    assert json.loads(child.model.requests[-1].messages[-1].text)["to"] == "ann"
    assert agent.resume(paused.id, approve_all(paused)).status == "done"
    assert bank.effects == ["mail", "refund 5"]


def test_another_process_decides_and_the_log_shows_the_tree(bank, store, url):
    desk(bank.agent(REFUND), ASK, store=store).run("Help", context=ANN)
    program = """
import sys, pathlib
from callgate import Store
from tests.store.bank import Bank, approve_all
from tests.store.test_sub_agents import desk
store, bank = Store(sys.argv[1]), Bank(pathlib.Path(sys.argv[2]))
(paused,) = store.pending()
agent = desk(bank.agent("Refunded."), "All done.", store=store, engine="loop")
agent.resume(paused.id, approve_all(paused), by="eve")
"""
    subprocess.run([sys.executable, "-c", program, url, bank.path], check=True, timeout=120)

    (run,) = store.runs()
    (child,) = store.runs(parent=run.id)
    assert (run.status, child.status, child.calls[0].decided_by) == ("done", "done", "eve")
    assert bank.effects == ["refund 5"]
    shown = CliRunner().invoke(cli(desk(bank.agent(), store=store)), ["log"]).stdout
    assert shown.index("→ bank") < shown.index("    ↳ bank") < shown.index("approved by eve")
    assert store.forget(user="ann", agent="desk") == 1
    assert store.runs(parent=run.id) == []


def test_a_grandchilds_call_can_be_edited_from_the_top(bank, any_store):
    middle = desk(bank.agent(REFUND, "Refunded."), ASK, "Passed on.")
    agent = desk(middle, ASK, "All done.", store=any_store)
    run = agent.run("Help", context=ANN)
    (pending,) = run.pending

    with pytest.raises(UsageError, match="not allowed"):
        agent.resume(run.id, {pending.id: Approve({"amount": 5000})})
    assert agent.load(run.id).pending == [pending]

    assert agent.resume(run.id, {pending.id: Approve({"amount": 3})}).status == "done"
    assert bank.effects == ["refund 3"]


def test_a_call_behind_a_paused_sub_agent_waits_for_it(bank, engine):
    mail = bank.agent().tools[1]
    agent = desk(
        bank.agent(REFUND, "Refunded."),
        [ASK, call("send_mail", text="Refunded")],
        "All done.",
        tools=[mail],
        engine=engine,
        parallel_tool_calls=False,
    )
    run = agent.run("Help", context=ANN)
    assert bank.effects == []
    agent.resume(run.id, approve_all(run))
    assert bank.effects == ["refund 5", "mail"]


def test_a_sub_agent_that_needs_approval_itself_asks_twice(bank):
    helper = policy(approval=True)(bank.agent(REFUND, "Refunded.").as_tool(description="Money."))
    agent = Agent([helper], model=ScriptedModel([ASK, "All done."]))
    run, asked = agent.run("Help"), []
    while run.pending:
        asked.append(run.pending[0].name)
        run = agent.resume(run.id, approve_all(run))
    assert (asked, bank.effects) == (["bank", "refund"], ["refund 5"])


def test_a_sub_agents_usage_counts_against_its_parents_limit(bank, engine):
    child = bank.agent(*[metered(call("find_ticket"))] * 9)
    run = desk(child, metered(ASK), limits=Limits(tokens=100), engine=engine).run("Help")
    assert (run.reason, run.usage.total_tokens, len(child.model.requests)) == ("tokens", 120, 3)


def test_a_failed_sub_agent_is_resumed_where_it_was(bank, any_store, engine):
    child = bank.agent(call("send_mail", text="hi"), ModelError("Away."), "Sent.")
    agent = desk(child, ASK, "All done.", store=any_store, engine=engine)
    with pytest.raises(ModelError) as failure:
        agent.run("Help")

    assert agent.resume(failure.value.run.id).output == "All done."
    assert bank.effects == ["mail"]


def test_a_new_message_closes_the_sub_agent_too(bank, store):
    agent = desk(bank.agent(REFUND), ASK, "Hello.", store=store)
    paused = agent.run("Help", conversation="c")

    agent.run("Never mind", conversation="c")

    assert agent.resume(paused.id, approve_all(paused)).reason == "interrupted"
    assert outcomes(store.runs(parent=paused.id)[0]) == ["interrupted"]
    assert (store.pending(), bank.effects) == ([], [])


def test_a_sub_agents_call_expires(bank, store):
    child = bank.agent(REFUND, "Too late.", limits=Limits(approval_seconds=0.01))
    agent = desk(child, ASK, "Sorry.", store=store)
    run = agent.run("Help")
    time.sleep(0.02)
    assert store.pending() == []
    assert (agent.resume(run.id, approve_all(run)).status, bank.effects) == ("done", [])


def test_depth_has_a_limit():
    agent = Agent(model=ScriptedModel([call("agent", input="Go")] * 6 + ["Done."] * 6))
    agent.tools = [agent.as_tool(description="Yourself.")]
    assert agent.run("Go").status == "done"
    assert "at most 5 deep" in agent.model.requests[6].messages[-1].text


def test_a_sub_agents_typed_answer_is_the_calls_value():
    class Sum(BaseModel):
        total: int

    child = Agent(model=ScriptedModel([call("final_answer", total=3)]), output_type=Sum)
    assert desk(child, ASK, "Three.").run("Add").calls[0].value == Sum(total=3)


def test_with_no_run_to_pause_a_pause_is_no_answer(bank):
    assert desk(bank.agent(REFUND)).call("bank", {"input": "x"}).code == "APPROVAL_REQUIRED"
    with pytest.raises(Exception, match="paused"):
        bank.agent(REFUND).as_tool(description="Money.").invoke({"input": "x"})


def test_a_sub_agents_failing_model_lets_the_write_beside_it_finish(bank, engine):
    async def pay() -> str:
        await asyncio.sleep(0.3)
        return "paid"

    agent = desk(bank.agent(ModelError("Away.")), [ASK, call("pay")], tools=[pay], engine=engine)
    with pytest.raises(ModelError) as failure:
        agent.run("Help")
    assert outcomes(failure.value.run) == ["queued", "ok"]
