"""One call, a chain, parallel calls and a forced call."""

import asyncio
import json
import threading
import time

import pytest
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool

from callgate import context, policy
from callgate.testing import ScriptedModel, call
from examples import extract
from tests.core.sample import error_of, get_price, order, outcomes


@pytest.fixture
def traced(ran):
    @tool
    def step(name: str) -> str:
        """Take a step."""
        ran.append(f"{name}(")
        time.sleep(0.03)
        ran.append(f"){name}")
        return name

    return step


def test_a_chain_shows_the_model_each_result(scripted):
    replies = [call("get_price", product="pen"), call("order", product="pen"), "Ordered."]
    agent = scripted([get_price, order], replies, prompt="Sell {things}.")
    run = agent.run("Buy a {pen}")
    assert (run.status, run.reason, run.output) == ("done", None, "Ordered.")
    assert [(m.type, m.text) for m in agent.model.requests[-1].messages] == [
        ("system", "Sell {things}."),
        ("human", "Buy a {pen}"),
        ("ai", ""),
        ("tool", '{"product":"pen","price":249}'),
        ("ai", ""),
        ("tool", "ordered 1 x pen"),
    ]
    assert [m.type for m in run.messages] == ["human", "ai", "tool", "ai", "tool", "ai"]


def test_sync_and_async_calls_of_one_reply_run_at_once(scripted):
    meeting = threading.Barrier(41, timeout=20)  # more than any default pool has threads

    @tool
    def meet(number: int) -> int:
        """Meet."""
        meeting.wait()
        return number

    @tool
    async def ameet(number: int) -> int:
        """Meet."""
        await asyncio.to_thread(meeting.wait)
        return number

    calls = [call("ameet", number=0), *(call("meet", number=n) for n in range(1, 41))]
    run = scripted([meet, ameet], [calls, "Met."]).run("Meet")
    assert [made.result for made in run.calls] == [str(n) for n in range(41)]


def test_parallel_calls_can_be_switched_off(scripted, traced, ran):
    calls = [call("step", name=name) for name in "abc"]
    agent = scripted([traced], [calls, "Done."], parallel_tool_calls=False)
    agent.run("Walk")
    assert "".join(ran) == "a()ab()bc()c"
    assert agent.model.requests[0].parallel_tool_calls is False


def test_an_exclusive_call_runs_alone_and_in_its_place(scripted, traced, ran):
    alone = policy(exclusive=True)(traced).model_copy(update={"name": "alone"})
    calls = [call("alone" if name == "x" else "step", name=name) for name in "abxcd"]
    scripted([traced, alone], [calls, "Done."]).run("Walk")
    assert (ran[4:6], set(ran[:4])) == (["x(", ")x"], {"a(", "b(", ")a", ")b"})


@pytest.mark.parametrize("choice", ["required", "get_price"])
def test_a_call_is_forced_for_one_step_only(scripted, choice):
    agent = scripted([get_price, order], [call("get_price", product="pen"), "249."])
    assert agent.run("Price?", tool_choice=choice).output == "249."
    first, second = (request.tool_choice for request in agent.model.requests)
    assert first == choice
    assert second in (None, "auto")


@pytest.mark.parametrize("choice", ["none", "get_price"])
def test_tool_choice_holds_where_the_backend_ignores_it(scripted, choice):
    agent = scripted([get_price, order], [call("order", product="pen"), "Sorry."])
    run = agent.run("Order", tool_choice=choice)
    assert (outcomes(run), error_of(run.calls[0])["code"]) == (["refused"], "NOT_ALLOWED")


def test_concurrent_runs_keep_their_callers_apart(scripted):
    everyone = asyncio.Barrier(5)

    @tool
    async def whoami(config: RunnableConfig) -> str:
        """Tell who is asking."""
        await everyone.wait()
        return context(config)["user"]

    agent = scripted([whoami], [call("whoami")] * 5 + ["Done."] * 5)

    async def ask_all():
        return await asyncio.gather(*(agent.arun("Who?", context={"user": u}) for u in "abcde"))

    assert [run.calls[0].result for run in asyncio.run(ask_all())] == list("abcde")


def test_run_works_inside_a_running_loop_and_alternates_with_arun(scripted):
    agent = scripted([], ["one", "two", "three"])

    async def as_in_a_notebook():
        return [agent.run("1"), await agent.arun("2"), agent.run("3")]

    assert [run.output for run in asyncio.run(as_in_a_notebook())] == ["one", "two", "three"]


def test_the_extraction_example_returns_validated_data(monkeypatch, engine):
    fields = {"customer": "Ann", "product": "pen", "problem": "late"}
    wrong, right = (call("final_answer", quantity=n, **fields) for n in (0, "2"))
    model = ScriptedModel([wrong, right])
    monkeypatch.setattr(extract, "agent", extract.agent.replace(model=model, engine=engine))
    assert json.loads(extract.extract("My 2 pens are late")) == fields | {"quantity": 2}
    assert model.requests[0].tool_choice == "required"
