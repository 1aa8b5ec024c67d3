"""A started run goes on by itself, whoever reads it."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk

from callgate import (
    Agent,
    CallFinished,
    CallStarted,
    ModelError,
    Run,
    RunNotFoundError,
    TextDelta,
    UsageError,
    policy,
)
from callgate.testing import ScriptedModel, call
from tests.core.sample import order, outcomes


@pytest.fixture
def slow(ran):
    def pay() -> str:
        pay.started.set()
        pay.go_on.wait(30)
        ran.append("paid")
        return "paid"

    pay.started, pay.go_on = threading.Event(), threading.Event()
    yield pay
    pay.go_on.set()


def test_a_run_outlives_its_reader_and_can_be_read_again_from_the_start(scripted, slow):
    agent = scripted([slow], [call("pay"), "Paid."])
    handle = agent.start("Pay")
    assert agent.load(handle.id).status == "running"
    reader = handle.events()
    next(reader)
    reader.close()
    slow.go_on.set()

    assert outcomes(handle.result()) == ["ok"]
    for *events, run in (handle.events(), handle.events()):
        assert [type(event) for event in events] == [CallStarted, CallFinished, TextDelta]
        assert {event.run_id for event in events} == {handle.id} == {run.id}


def test_readers_on_other_loops_and_threads_all_get_everything(scripted, slow):
    async def read(handle):
        return [type(event) async for event in handle.aevents()]

    async def main():
        handle = await scripted([slow], [call("pay"), "Paid."]).astart("Pay")
        with pytest.raises(UsageError, match="async twin"):
            handle.result()
        elsewhere = asyncio.to_thread(lambda: asyncio.run(read(handle)))
        return await asyncio.gather(read(handle), elsewhere, asyncio.to_thread(slow.go_on.set))

    here, there, _ = asyncio.run(main())
    assert here == there == [CallStarted, CallFinished, TextDelta, Run]


def test_text_that_nobody_reads_is_kept_in_few_events():
    class Talker(ScriptedModel):
        async def _astream(self, *arguments, **options):
            for _ in range(6000):
                yield ChatGenerationChunk(message=AIMessageChunk("a "))

    handle = Agent(model=Talker([]), engine="loop").start("Talk")
    handle.result()
    *events, run = handle.events()
    assert "".join(event.text for event in events) == run.output == "a " * 6000
    assert len(events) < 1100


def test_cancelling_interrupts_the_run(scripted, slow):
    agent = scripted([slow], [call("pay")])
    handle = agent.start("Pay")
    slow.started.wait(30)

    run = handle.cancel()

    assert (run.status, run.reason, outcomes(run)) == ("stopped", "interrupted", ["unknown"])
    assert handle.result() == agent.load(run.id) == run


def test_a_suspended_run_finishes_its_call_and_is_recovered(scripted, slow, ran):
    calls = [call("pay"), call("order", product="pen")]
    agent = scripted([slow, order], [calls, "Paid."], parallel_tool_calls=False)
    handle = agent.start("Pay")
    slow.started.wait(30)

    async def suspend():
        suspending = asyncio.create_task(handle.asuspend())
        await asyncio.sleep(0)
        await asyncio.to_thread(agent.load, handle.id)  # the run's loop has now seen the wish
        slow.go_on.set()
        return await suspending

    left = asyncio.run(suspend())
    assert (left.status, outcomes(left)) == ("running", ["ok", "queued"])
    (recovered,) = agent.recover()
    assert (recovered.result().output, ran, agent.recover()) == ("Paid.", ["paid"], [])


def test_suspending_does_not_wait_for_the_model(engine):
    asked = threading.Event()

    class Silent(ScriptedModel):
        async def _astream(self, *arguments, **options):
            asked.set()
            await asyncio.Event().wait()
            yield

    handle = Agent(model=Silent([]), engine=engine).start("Hi")
    asked.wait(30)
    assert handle.suspend().status == "running"


def test_a_resume_streams_only_what_is_new(scripted):
    agent = scripted([policy(approval=True)(order)], [call("order", product="pen"), "Ordered."])
    run = agent.run("Order")

    *events, run = agent.start_resume(run.id, {run.pending[0].id: True}).events()

    assert [type(event) for event in events] == [CallStarted, CallFinished, TextDelta]
    assert list(agent.start_resume(run.id).events()) == [run]


def test_a_bad_request_raises_at_the_start_and_a_failure_at_the_result(scripted):
    agent = scripted([], [ModelError("No credit.")])
    with pytest.raises(RunNotFoundError):
        agent.start_resume("nope")
    handle = agent.start("Hi")
    with pytest.raises(ModelError, match="No credit"):
        handle.result()


def test_a_run_id_makes_a_repeated_start_act_once(scripted, slow, ran):
    agent = scripted([slow], [call("pay"), "Paid."])
    slow.go_on.set()

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: agent.run("Pay", run_id="a", context={"user": "ann"}), range(4)))

    assert agent.run("Pay", run_id="a", context={"user": "ann"}).output == "Paid."
    assert ran == ["paid"]
    for other in ({"user": "bob"}, None):
        with pytest.raises(RunNotFoundError):
            agent.run("Pay", run_id="a", context=other)
