"""A conversation keeps whole exchanges, and stays valid whatever cut a turn short."""

import asyncio

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.tools import tool

from callgate import Limits, policy
from callgate.testing import call
from tests.store.bank import ANN, BOB, approve_all, assert_paired, code, outcomes


def last_request(agent):
    return [m for m in agent.model.requests[-1].messages if m.type != "system"]


def test_a_later_turn_sees_earlier_calls_and_results(make):
    looking = AIMessage("Looking.", tool_calls=[{"name": "find_ticket", "args": {}, "id": "c1"}])
    agent = make(looking, "Found it.", "T-7.")
    agent.run("Find my ticket", conversation="c")

    agent.run("Which ticket?", conversation="c")

    sent = last_request(agent)
    assert [m.text for m in sent] == [
        "Find my ticket",
        "Looking.",
        "T-7",
        "Found it.",
        "Which ticket?",
    ]
    assert_paired(sent)


def test_a_conversation_belongs_to_one_user_of_one_agent(make):
    agent = make(*["Hello."] * 4)
    agent.run("My secret", context=ANN, conversation="c")

    for other, caller in [(agent, BOB), (agent, None), (agent.replace(name="another"), ANN)]:
        other.run("Hi", context=caller, conversation="c")
        assert [m.text for m in last_request(agent)] == ["Hi"]


def test_history_tokens_drops_whole_turns_oldest_first(make):
    agent = make(*[call("find_ticket"), "Found it."] * 2, *["Hello."] * 2)
    _, second = (agent.run(text, conversation="c") for text in ("First", "Second"))
    one_turn = count_tokens_approximately(second.messages)

    agent.replace(limits=Limits(history_tokens=2 * one_turn - 5)).run("Third", conversation="c")
    assert [m.text for m in last_request(agent)] == ["Second", "", "T-7", "Found it.", "Third"]
    assert_paired(last_request(agent))

    agent.replace(limits=Limits(history_tokens=one_turn - 1)).run("Fourth", conversation="c")
    assert [m.text for m in last_request(agent)] == ["Third", "Hello.", "Fourth"]


def test_a_long_conversation_is_read_whole_and_in_order(bank, any_store):
    questions = [f"Question {number}" for number in range(23)]
    agent = bank.agent(*["Yes."] * 23, store=any_store, engine="loop")
    for question in questions:
        agent.run(question, conversation="c")

    assert [m.text for m in last_request(agent) if isinstance(m, HumanMessage)] == questions


def test_a_new_message_closes_a_paused_turn(make, bank):
    agent = make(call("refund", amount=5), "Hello.")
    paused = agent.run("Refund me", conversation="c")

    agent.run("Never mind", conversation="c")

    assert_paired(last_request(agent))
    closed = agent.resume(paused.id, approve_all(paused))
    assert (closed.status, closed.reason) == ("stopped", "interrupted")
    assert bank.effects == []


@pytest.mark.parametrize("read_only", [True, False])
def test_cancelling_during_a_tool_keeps_finished_results_and_closes_the_rest(make, read_only):
    starts = []

    async def scenario():
        started = asyncio.Event()

        @policy(read_only=read_only)
        @tool
        async def wait() -> str:
            """Never finish."""
            starts.append(1)
            started.set()
            await asyncio.Event().wait()

        agent = make(call("find_ticket"), call("wait"), "Hello.")
        agent = agent.replace(tools=[*agent.tools, wait])
        task = asyncio.create_task(agent.arun("Wait", conversation="c"))
        await started.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return await agent.arun("hello", conversation="c"), last_request(agent)

    run, sent = asyncio.run(scenario())

    assert (run.status, starts) == ("done", [1])
    assert_paired(sent)
    finished, closed = (m.text for m in sent if m.type == "tool")
    assert finished == "T-7"
    assert ("INTERRUPTED" if read_only else "OUTCOME_UNKNOWN") in closed


def test_cancelling_at_any_moment_leaves_no_run_held_and_repeats_nothing(make, bank):
    async def scenario(delay):
        agent = make(call("refund", amount=5), "Done.", "Done.")
        run = await agent.arun("Refund me")
        task = asyncio.create_task(agent.aresume(run.id, approve_all(run)))
        await asyncio.sleep(delay)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        return await agent.aresume(run.id, approve_all(run))

    runs = [asyncio.run(scenario(delay / 1000)) for delay in (0, 0.5, 1, 2, 4, 7, 11, 16)]

    assert {run.status for run in runs} <= {"done", "stopped"}
    ends = [outcome for run in runs for outcome in outcomes(run)]
    assert ends.count("ok") <= len(bank.effects) <= ends.count("ok") + ends.count("unknown")
    for run in runs:
        assert_paired(run.messages)
        assert run.calls[0].outcome == "ok" or code(run.calls[0]) in (
            "OUTCOME_UNKNOWN",
            "INTERRUPTED",
        )


def test_runs_started_together_take_turns(make):
    async def scenario():
        @policy(read_only=True)
        @tool
        async def wait() -> str:
            """Take a moment."""
            await asyncio.sleep(0.1)
            return "over"

        agent = make(call("wait"), "First.", "Second.", "Third.")
        agent = agent.replace(tools=[*agent.tools, wait])
        handles = [await agent.astart(text, conversation="c") for text in "ABC"]
        return [(await handle.aresult()).output for handle in handles], last_request(agent)

    outputs, sent = asyncio.run(scenario())

    assert outputs == ["First.", "Second.", "Third."]
    assert [m.text for m in sent][-7:] == ["A", "", "over", "First.", "B", "Second.", "C"]


def test_a_message_sent_twice_leaves_one_call_to_approve(make, bank):
    async def scenario():
        started, go_on = asyncio.Event(), asyncio.Event()

        @policy(read_only=True)
        @tool
        async def wait() -> str:
            """Finish when told to."""
            started.set()
            await go_on.wait()
            return "over"

        agent = make(call("wait"), *[call("refund", amount=5)] * 2, "Done.", "Done.")
        agent = agent.replace(tools=[*agent.tools, wait])
        first = asyncio.create_task(agent.arun("Refund me", conversation="c"))
        await started.wait()
        waiting = await agent.astart("Refund me", conversation="c")
        go_on.set()
        second = await waiting.aresult()
        return [await agent.aresume(run.id, approve_all(run)) for run in (await first, second)]

    assert [run.status for run in asyncio.run(scenario())] == ["stopped", "done"]
    assert bank.effects == ["refund 5"]
