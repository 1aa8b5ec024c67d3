"""Limits, budgets and the other ways in which a run ends."""

import asyncio
import dataclasses
import pickle
from decimal import Decimal

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool

from callgate import Agent, Limits, ModelError, Price, UsageError, load_model, policy
from callgate.testing import ScriptedModel, call
from tests.core.sample import get_price, metered, order, outcomes
from tests.gauntlet.server import Reply, Server

PEN = call("get_price", product="pen")
PRICES = {"scripted": Price(input=1000, output=2000)}


def test_at_the_step_limit_the_model_explains(scripted, ran):
    agent = scripted(
        [get_price],
        [PEN, PEN, "I gave up."],
        limits=Limits(steps=2),
        on_stop=lambda run, caller: ran.append((run.reason, caller["user"])),
    )
    run = agent.run("Price?", context={"user": "ann"})
    assert (run.status, run.reason, run.output) == ("stopped", "steps", "I gave up.")
    assert outcomes(run) == ["ok", "ok"]
    assert [r.tool_choice == "none" for r in agent.model.requests] == [False, False, True]
    assert "No more tools" in agent.model.requests[-1].messages[-1].text
    assert agent.resume(run.id) == run
    assert ran == [("steps", "ann")]


def test_a_call_in_the_last_reply_is_answered_but_not_run(scripted):
    run = scripted([get_price], [PEN, PEN], limits=Limits(steps=1)).run("Price?")
    assert (run.status, run.output, outcomes(run)) == ("stopped", "", ["ok", "refused"])
    assert run.messages[-1].tool_call_id == run.calls[1].id


def test_only_failed_rounds_in_a_row_stop_a_run(scripted):
    bad = call("nope")
    replies = [bad, [bad, PEN], bad, bad, "I cannot."]
    run = scripted([get_price], replies, limits=Limits(failed_rounds=2)).run("Price?")
    assert (run.status, run.reason, run.output) == ("stopped", "failed_rounds", "I cannot.")


def test_a_cut_off_answer_is_not_done(scripted):
    cut = AIMessage("It costs 2", response_metadata={"finish_reason": "length"})
    run = scripted([], [cut]).run("Price?")
    assert (run.status, run.reason, run.output) == ("stopped", "length", "It costs 2")


def test_a_failing_stop_hook_loses_nothing(scripted, caplog):
    agent = scripted([get_price], [PEN, "No."], limits=Limits(steps=1), on_stop=lambda *_: 1 / 0)
    assert agent.run("Price?").status == "stopped"
    assert "ZeroDivisionError" in caplog.text


def test_a_failed_run_carries_its_work_and_resumes(scripted):
    agent = scripted([order], [call("order", product="pen"), ModelError("No credit."), "Ordered."])
    with pytest.raises(ModelError, match="No credit") as raised:
        agent.run("Order")
    failed = raised.value.run
    assert (failed.status, outcomes(failed)) == ("failed", ["ok"])
    run = agent.resume(failed.id)
    assert (run.status, run.output, run.calls) == ("done", "Ordered.", failed.calls)


def test_usage_is_summed_and_priced(scripted):
    run = scripted([get_price], [metered(PEN), metered("249.")], prices=PRICES).run("Price?")
    assert dataclasses.asdict(pickle.loads(pickle.dumps(run.usage))) == {
        "requests": 2,
        "input_tokens": 40,
        "output_tokens": 20,
        "total_tokens": 60,
        "cached_tokens": 0,
        "reasoning_tokens": 0,
        "cost": Decimal("0.08"),
    }


def test_missing_usage_and_an_unknown_price_are_not_zero(scripted):
    usage = scripted([get_price], [PEN, metered("249.")], prices=PRICES).run("Price?").usage
    assert (usage.requests, usage.total_tokens, usage.cost) == (2, None, None)
    usage = scripted([], [metered("Hello.")]).run("Hi").usage
    assert (usage.total_tokens, usage.cost) == (30, None)


def test_a_listed_model_has_its_listed_price(engine):
    with Server() as server:
        url = server.mount(lambda *_: Reply("Hello.")).base_url
        model = load_model("compatible:gpt-4o", base_url=url)
        run = Agent(model=model, engine=engine, limits=Limits(cost=1)).run("Hi")
    assert run.usage.cost == (20 * Decimal("2.5") + 10 * 10) / 10**6


@pytest.mark.parametrize(("reason", "most"), [("tokens", 50), ("cost", 0.05)])
@pytest.mark.parametrize(("reply", "requests"), [(metered(PEN), 2), (PEN, 1)])
def test_a_spent_or_unmeasurable_budget_stops_the_run(scripted, reason, most, reply, requests):
    agent = scripted([get_price], [reply] * 5, limits=Limits(**{reason: most}), prices=PRICES)
    run = agent.run("Price?")
    assert (run.status, run.reason, len(agent.model.requests)) == ("stopped", reason, requests)


def test_a_cost_limit_needs_a_price_for_the_fallback_too(scripted):
    other = ScriptedModel([], model_name="other")
    agent = scripted([], ["Hi."], limits=Limits(cost=1), prices=PRICES, fallback=other)
    with pytest.raises(UsageError, match="price for the model 'other'"):
        agent.run("Hi")
    assert agent.model.requests == []


def test_time_cuts_a_request_short(engine):
    with Server() as server:
        url = server.mount(lambda *_: Reply("Late.", latency=60)).base_url
        model = load_model("compatible:slow", base_url=url)
        run = Agent(model=model, engine=engine, limits=Limits(seconds=0.2)).run("Hi")
    assert (run.status, run.reason, run.output) == ("stopped", "seconds", "")


@pytest.mark.parametrize(("read_only", "first"), [(True, "timeout"), (False, "ok")])
def test_time_cuts_a_read_short_but_lets_a_write_finish(scripted, read_only, first):
    @policy(read_only=read_only, exclusive=True)
    @tool
    async def slow() -> None:
        """Take a while."""
        await asyncio.sleep(1.2)

    run = scripted([slow], [[call("slow"), call("slow")]], limits=Limits(seconds=1)).run("Go")
    assert (run.reason, outcomes(run)) == ("seconds", [first, "interrupted"])
