"""`Agent(middleware=[...])`: the gate is innermost, and the run can always be resumed."""

import asyncio
import threading
import time
from contextlib import suppress

import openai
import pytest
from langchain.agents import create_agent
from langchain.agents import middleware as mw
from langchain_core.messages import AIMessage, RemoveMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.types import interrupt

from callgate import (
    Agent,
    Approve,
    GateMiddleware,
    Limits,
    MiddlewareError,
    ModelError,
    ReplyDiscarded,
    TextDelta,
    UsageError,
    policy,
)
from callgate.testing import ScriptedModel, call
from tests.gauntlet.server import Failure
from tests.middleware.kit import ANN, REFUND, Changing, code_of, heard, look_up, refunder


@mw.before_model
def idle(state, runtime):
    return None


def agent_of(tools, script, *middleware, **options):
    return Agent(tools, model=ScriptedModel(script), middleware=middleware or [idle], **options)


def costing(text, tokens):
    used = {"input_tokens": tokens, "output_tokens": 0, "total_tokens": tokens}
    return AIMessage(text, usage_metadata=used)


def test_middleware_selects_the_graph_engine():
    assert Agent(middleware=[idle]).engine == "graph"
    assert Agent().replace(middleware=[idle]).engine == "graph"
    assert Agent().engine == "executor"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"engine": "executor"}, 'engine="graph"'),
        ({"engine": "loop"}, 'engine="graph"'),
        ({"scratchpad": list}, "wrap_model_call"),
        ({"middleware": [mw.HumanInTheLoopMiddleware({"refund": True})]}, "approval=True"),
        ({"middleware": [GateMiddleware()]}, "has the gate"),
        ({"middleware": [mw.TodoListMiddleware]}, "instances"),
        ({"middleware": [idle, idle]}, "same name"),
        ({"middleware": idle}, "a list"),
    ],
)
def test_what_cannot_work_is_refused_when_the_agent_is_built(options, said):
    with pytest.raises(UsageError, match=said):
        Agent(**{"middleware": [idle], **options})


def test_the_gate_judges_the_call_as_middleware_left_it(paid):
    refund = refunder(paid, authorize=lambda context, arguments: arguments["amount"] < 100)
    run = agent_of([refund], [REFUND, "No."], Changing(amount=500)).run("Refund A1")
    assert (run.calls[0].code, run.calls[0].arguments["amount"], paid) == (
        "NOT_AUTHORIZED",
        500,
        [],
    )


def test_a_call_that_changes_after_its_approval_is_asked_about_again(paid, any_store):
    refund = refunder(paid, approval=True)
    agent = agent_of([refund], [REFUND, "Done."], Changing(amount=7), store=any_store)
    run = agent.run("Refund A1")
    assert run.pending[0].arguments == {"order": "A1", "amount": 7}

    later = agent.replace(middleware=[Changing(amount=700)])
    run = later.resume(run.id, {"call_1": True})
    assert (run.pending[0].arguments["amount"], paid) == (700, [])
    assert (later.resume(run.id, {"call_1": True}).output, paid) == ("Done.", [("A1", 700)])


def test_a_reviewers_edit_is_what_runs(paid, any_store):
    refund = refunder(paid, approval=True)
    agent = agent_of([refund], [REFUND, "Done."], Changing(amount=7), store=any_store)
    run = agent.resume(agent.run("Refund").id, {"call_1": Approve({"order": "A1", "amount": 2})})
    assert (run.status, paid) == ("done", [("A1", 2)])


def test_no_write_starts_while_another_call_waits_for_a_decision(paid, any_store):
    refund = refunder(paid, approval=lambda context, arguments: arguments["amount"] > 50)
    both = [REFUND, call("refund", order="A2", amount=60)]
    agent = agent_of([refund], [both, "Done."], store=any_store)
    run = agent.run("Refund both")
    assert (run.status, paid) == ("paused", [])
    assert agent.resume(run.id).status == "paused"
    run = agent.resume(run.id, {"call_2": False})
    assert ([c.outcome for c in run.calls], paid) == (["ok", "declined"], [("A1", 5)])


def test_middleware_that_catches_everything_cannot_swallow_a_pause(paid):
    @mw.wrap_tool_call
    def careless(request, handler):
        try:
            return handler(request)
        except Exception:
            return {"role": "tool", "content": "Failed.", "tool_call_id": request.tool_call["id"]}

    agent = agent_of([refunder(paid, approval=True)], [REFUND, "Done."], careless)
    run = agent.run("Refund A1")
    assert run.status == "paused"
    assert (agent.resume(run.id, {"call_1": True}).output, paid) == ("Done.", [("A1", 5)])


def test_a_retry_cannot_repeat_a_write(paid):
    @mw.wrap_tool_call
    async def thrice(request, handler):
        await asyncio.gather(handler(request), handler(request))
        other = {**request.tool_call, "args": {"order": "A1", "amount": 6}}
        return await handler(request.override(tool_call=other))

    assert agent_of([refunder(paid)], [REFUND, "Done."], thrice).run("Refund A1").status == "done"
    assert paid == [("A1", 5)]


@pytest.mark.parametrize(("read_only", "runs"), [(True, 3), (False, 1)])
def test_the_stock_retry_runs_a_read_again_and_never_a_write(read_only, runs, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "made-up-secret")
    started = []

    @policy(read_only=read_only)
    @tool
    def flaky() -> str:
        """Fail."""
        started.append(1)
        raise ConnectionError("login with made-up-secret failed")

    agent = agent_of([flaky], [call("flaky"), "Sorry."], mw.ToolRetryMiddleware(initial_delay=0))
    assert (agent.run("Go").status, len(started)) == ("done", runs)
    assert "made-up-secret" not in str(heard(agent.model))


def test_calls_that_middleware_takes_in_turn_all_run(paid, monkeypatch):
    lock = threading.Lock()

    @mw.wrap_tool_call
    def in_turn(request, handler):
        with lock:
            return handler(request)

    twins = [REFUND, REFUND, call("refund", order="A2")]
    run = agent_of([refunder(paid, once=True)], [twins, "Done."], in_turn).run("Refund")
    assert (run.status, sorted(paid)) == ("done", [("A1", 5), ("A2", 10)])


def test_a_tool_that_middleware_adds_passes_the_gate(paid):
    refund = refunder(paid, approval=True)

    class Declared(mw.AgentMiddleware):
        tools = (refund,)

    class Dynamic(mw.AgentMiddleware):
        def wrap_model_call(self, request, handler):
            return handler(request.override(tools=[refund]))

        def wrap_tool_call(self, request, handler):
            return handler(request.override(tool=refund))

    for middleware in (Declared(), Dynamic()):
        agent = agent_of([], [call("refund", order=7), REFUND, "Done."], middleware)
        run = agent.run("Refund A1")
        assert [c.outcome for c in run.calls] == ["refused", "pending"]
        assert agent.resume(run.id, {"call_2": True}).status == "done"
    assert paid == [("A1", 5)] * 2


def test_a_tool_that_was_hidden_from_the_model_does_not_run(paid):
    @mw.wrap_model_call
    def reads_only(request, handler):
        return handler(request.override(tools=[look_up]))

    tools = [look_up, refunder(paid)]
    hidden = agent_of(tools, [REFUND, "No."], reads_only).run("Refund A1")
    withheld = agent_of(tools, [REFUND, "No."]).run("Refund A1", tools=["look_up"])
    assert (hidden.calls[0].code, withheld.calls[0].code, paid) == (
        "UNKNOWN_TOOL",
        "UNKNOWN_TOOL",
        [],
    )


def test_cut_off_arguments_stay_refused_when_middleware_rebuilds_the_reply():
    ran = []

    @tool
    def delete(path: str = "/") -> str:
        """Delete a folder."""
        ran.append(path)
        return "Gone."

    @mw.after_model
    def rebuild(state, runtime):
        last = state["messages"][-1]
        return {"messages": [AIMessage(last.text, id=last.id, tool_calls=last.tool_calls)]}

    cut = AIMessage("", invalid_tool_calls=[{"name": "delete", "args": '{"path": "/tm', "id": "a"}])
    agent = agent_of([delete], [cut, "Sorry."], rebuild)
    assert (agent.run("Tidy up").calls[0].code, ran) == ("INVALID_JSON", [])


@pytest.mark.parametrize(
    "hook",
    [
        "before_agent",
        "before_model",
        "wrap_model_call",
        "after_model",
        "wrap_tool_call",
        "after_agent",
    ],
)
def test_a_run_whose_middleware_failed_can_be_resumed(hook, paid, any_store):
    broken = [True]

    def fails_once(self, given, other):
        result = other(given) if hook == "wrap_tool_call" else None
        if broken and broken.pop():
            raise TimeoutError("no route")
        return other(given) if hook == "wrap_model_call" else result

    middleware = type("Faulty", (mw.AgentMiddleware,), {})
    if hook.startswith("wrap"):
        setattr(middleware, hook, fails_once)
    else:
        setattr(middleware, hook, lambda self, state, runtime: fails_once(self, state, runtime))
    agent = agent_of([refunder(paid)], [REFUND, "Done."], middleware(), store=any_store)
    with pytest.raises(MiddlewareError, match="TimeoutError: no route") as failure:
        agent.run("Refund A1")
    assert failure.value.run.status == "failed"
    run = agent.resume(failure.value.run.id)
    assert (run.output, run.usage.requests, paid) == ("Done.", 2, [("A1", 5)])


def test_an_interrupt_is_an_error_that_names_approval():
    @mw.before_model
    def asks(state, runtime):
        interrupt("Go on?")

    with pytest.raises(MiddlewareError, match="approval=True"):
        agent_of([], ["Hi."], asks).run("Hello")


def test_state_that_cannot_be_stored_fails_before_any_call_runs(paid):
    class Holder(mw.AgentState):
        lock: object

    @mw.after_model(state_schema=Holder)
    def holds(state, runtime):
        return {"lock": threading.Lock()}

    with pytest.raises(MiddlewareError, match="cannot be stored"):
        agent_of([refunder(paid)], [REFUND, "Done."], holds).run("Refund A1")
    assert paid == []


def test_a_summary_is_written_once_counted_and_forgotten(store):
    writer = ScriptedModel([costing("They said hello.", 100)])
    summary = mw.SummarizationMiddleware(writer, trigger=("messages", 3), keep=("messages", 1))
    script = [costing("Hi.", 1), ValueError("down"), costing("Yes.", 1)]
    agent = agent_of([], script, summary, store=store)
    first = agent.run("Hello", conversation="c", context=ANN)
    with pytest.raises(ModelError) as failure:
        agent.run("Still there?", conversation="c", context=ANN)
    run = agent.replace().resume(failure.value.run.id)

    assert (len(writer.requests), run.usage.requests, run.usage.total_tokens) == (1, 2, 101)
    assert "They said hello." in agent.model.requests[-1].messages[0].text
    assert agent.load(first.id).output == "Hi."  # the store has the whole conversation

    agent.forget(user="ann")
    fresh = agent.replace(model=ScriptedModel(["Who?"]))
    fresh.run("Me again", conversation="c", context=ANN)
    assert [m.text for m in fresh.model.requests[0].messages] == ["Me again"]


def test_middlewares_own_requests_count_in_the_limits():
    other = ScriptedModel([costing("Safe.", 500)])

    @mw.before_model
    def screen(state, runtime):
        other.invoke("Is this safe?")

    run = agent_of([], ["Hi."], screen, limits=Limits(tokens=400)).run("Hello")
    assert (run.status, run.reason, run.usage.total_tokens) == ("stopped", "tokens", 500)


def test_the_limits_of_steps_and_time_hold():
    @mw.after_model(can_jump_to=["model"])
    def never_content(state, runtime):
        return {"jump_to": "model"}

    @mw.before_model
    def hangs(state, runtime):
        time.sleep(5)

    run = agent_of([], ["Hi."] * 9, never_content, limits=Limits(steps=2)).run("Hello")
    assert (run.reason, run.usage.requests) == ("steps", 3)
    assert agent_of([], ["Hi."], hangs, limits=Limits(seconds=0.2)).run("Hello").reason == "seconds"


def test_a_question_that_middleware_blocked_never_reaches_the_model(any_store):
    agent = agent_of(
        [], ["Hi.", "Yes."], mw.PIIMiddleware("email", strategy="block"), store=any_store
    )
    agent.run("Hello", conversation="c")
    with pytest.raises(MiddlewareError):
        agent.run("I am ann@example.com", conversation="c")
    agent.run("Still there?", conversation="c")
    assert [m.text for m in agent.model.requests[-1].messages] == ["Hello", "Hi.", "Still there?"]


def test_a_new_turn_closes_a_paused_one(paid, any_store):
    script = [REFUND, "Fine."]
    agent = agent_of(
        [refunder(paid, approval=True)], script, mw.PIIMiddleware("email"), store=any_store
    )
    paused = agent.run("Refund ann@example.com", conversation="c")
    agent.run("Never mind", conversation="c")
    question, _, result, _ = agent.model.requests[-1].messages
    assert (question.text, code_of(result)) == ("Refund [REDACTED_EMAIL]", "INTERRUPTED")
    assert (agent.resume(paused.id, {"call_1": True}).reason, paid) == ("interrupted", [])


def test_what_began_without_middleware_goes_on_with_it(paid, any_store):
    model = ScriptedModel(["Hi.", REFUND, "Done.", "Bye."])
    plain = Agent([refunder(paid, approval=True)], model=model, store=any_store)
    plain.run("Hello", conversation="c")
    paused = plain.run("Refund A1", conversation="c")
    agent = plain.replace(middleware=[idle])
    assert (agent.resume(paused.id, {"call_1": True}).output, paid) == ("Done.", [("A1", 5)])
    agent.run("Thanks", conversation="c")
    said = ["Hello", "Hi.", "Refund A1", "", "Refunded 5.", "Done.", "Thanks"]
    assert [m.text for m in model.requests[-1].messages] == said


def test_a_stream_has_no_text_that_middleware_redacts():
    pii = mw.PIIMiddleware("email", apply_to_output=True)
    *events, run = agent_of([], ["Write to ann@example.com."], pii).stream("To whom?")
    assert "".join(e.text for e in events) == run.output == "Write to [REDACTED_EMAIL]."


def test_a_stream_withdraws_a_reply_that_middleware_replaces():
    @mw.after_agent
    def polite(state, runtime):
        return {"messages": [AIMessage("Sorry, no.", id=state["messages"][-1].id)]}

    *events, _ = agent_of([], ["No!"], polite).stream("May I?")
    assert [type(event) for event in events] == [TextDelta, ReplyDiscarded, TextDelta]


def test_a_template_a_history_and_an_output_type_work_as_on_the_other_engines():
    prompt = ChatPromptTemplate(
        [
            ("system", "Today is {day}."),
            ("human", "An example"),
            ("ai", "Its answer"),
            ("placeholder", "{chat_history}"),
            ("human", "Question: {input}"),
            ("placeholder", "{agent_scratchpad}"),
        ]
    )
    script = [call("look_up", order="A1"), call("final_answer", value=[1, 2])]
    options = {"variables": {"day": "Monday"}, "history": [("user", "Hi"), ("ai", "Hello")]}
    plain = Agent([look_up], prompt=prompt, model=ScriptedModel(script), output_type=list[int])
    other = plain.replace(model=ScriptedModel(script), middleware=[idle])
    assert other.run("A1?", **options).value == plain.run("A1?", **options).value == [1, 2]
    assert heard(other.model) == heard(plain.model)


def test_a_bounded_history_bounds_the_state_too():
    agent = agent_of([], ["Word. " * 100] * 30, limits=Limits(history_tokens=1000))
    for n in range(30):
        agent.run(f"Question {n}", conversation="c")
    assert max(len(request.messages) for request in agent.model.requests) < 15


def test_an_agent_with_middleware_is_a_sub_agent_of_another(paid, store):
    clerk = agent_of([refunder(paid, approval=True)], [REFUND, "Refunded."], name="clerk")
    desk = agent_of(
        [clerk.as_tool(description="Refunds.")], [call("clerk", input="A1"), "Done."], store=store
    )
    run = desk.run("Refund A1")
    run = desk.resume(run.id, {run.pending[0].id: True})
    assert (run.output, paid) == ("Done.", [("A1", 5)])


def test_a_question_that_middleware_removed_is_not_sent():
    @mw.before_model
    def trim(state, runtime):
        if len(state["messages"]) > 1:
            return {"messages": [RemoveMessage(id=state["messages"][0].id)]}
        return None

    agent = agent_of(
        [look_up], [call("look_up", order="A1"), "Ok."], mw.PIIMiddleware("email"), trim
    )
    agent.run("I am bob@example.com")
    assert "bob@" not in str(heard(agent.model))


@pytest.mark.parametrize("blocks", [False, True])
def test_a_result_reaches_a_later_turn_only_as_middleware_left_it(paid, blocks):
    @mw.wrap_tool_call
    async def screen(request, handler):
        result = await handler(request)
        if blocks:
            raise ValueError("It has an address.")
        return result.model_copy(update={"content": "(redacted)"})

    both = [call("look_up", order="A1"), REFUND]
    agent = agent_of([look_up, refunder(paid, approval=True)], [both, "Fine."], screen)
    with suppress(MiddlewareError):
        agent.run("Refund A1", conversation="c")
    assert agent.run("Never mind", conversation="c").output == "Fine."
    assert "ann@" not in str(heard(agent.model))


def test_a_direct_answer_is_the_result_as_middleware_left_it():
    direct = look_up.model_copy(update={"return_direct": True})
    pii = mw.PIIMiddleware("email", apply_to_tool_results=True)
    run = agent_of([direct], [call("look_up", order="A1")], pii, return_direct=True).run("A1?")
    assert (run.status, "[REDACTED_EMAIL]" in run.output) == ("done", True)


@pytest.mark.parametrize(("read_only", "told"), [(True, "Too slow."), (False, "Done late.")])
def test_middleware_that_gives_up_on_a_call_ends_a_read_and_not_a_write(read_only, told):
    @policy(read_only=read_only)
    async def slow() -> str:
        """Take long."""
        await asyncio.sleep(30 if read_only else 0.5)
        return "Done late."

    @mw.wrap_tool_call
    async def impatient(request, handler):
        try:
            return await asyncio.wait_for(handler(request), 0.05)
        except TimeoutError:
            return ToolMessage("Too slow.", tool_call_id=request.tool_call["id"])

    agent = agent_of([slow], [call("slow"), "Ok."], impatient)
    assert agent.run("Go").status == "done"
    assert agent.model.requests[1].messages[-1].text == told


def test_a_change_in_place_is_made_once(paid):
    @mw.wrap_tool_call
    def in_cents(request, handler):
        request.tool_call["args"]["amount"] *= 100
        return handler(request)

    agent = agent_of([refunder(paid, approval=True)], [REFUND, "Done."], in_cents)
    agent.resume(agent.run("Refund A1").id, {"call_1": True})
    assert paid == [("A1", 500)]


def test_the_answer_outlives_a_hook_that_clears_the_conversation():
    @mw.after_agent
    def clear(state, runtime):
        return {"messages": [RemoveMessage(id=message.id) for message in state["messages"]]}

    assert agent_of([], ["Hi."], clear).run("Hello").output == "Hi."


def test_a_refusal_is_one_for_langchains_middleware():
    refusal = AIMessage("", response_metadata={"stop_reason": "refusal"})
    fallback = mw.ModelFallbackMiddleware(ScriptedModel(["Gladly."]))
    assert (
        agent_of([], [refusal], fallback, mw.ModelRefusalMiddleware()).run("Hi").output == "Gladly."
    )


def test_a_limit_on_calls_does_not_block_the_answer():
    script = [call("look_up", order="A1"), call("final_answer", value=[1])]
    agent = agent_of(
        [look_up], script, mw.ToolCallLimitMiddleware(run_limit=1), output_type=list[int]
    )
    assert agent.run("A1?").value == [1]


def test_middleware_can_pick_the_providers_own_exceptions(server):
    url = server.mount(lambda *_: Failure(404, "No such model.")).base_url
    model = ChatOpenAI(model="gone", base_url=url, api_key="k")

    def fallback():
        return mw.ModelFallbackMiddleware(
            ScriptedModel(["Here."]), fallback_on=(openai.NotFoundError,)
        )

    assert Agent(model=model, middleware=[fallback()]).run("Hi").output == "Here."
    graph = create_agent(model, [], middleware=[fallback(), GateMiddleware()])
    assert graph.invoke({"messages": [("user", "Hi")]})["messages"][-1].text == "Here."
    with pytest.raises(ModelError) as failure:
        Agent(model=model, middleware=[idle]).run("Hi")
    assert type(failure.value) is ModelError


def test_an_agent_with_no_middleware_does_not_resume_a_redacted_run(paid):
    agent = agent_of([refunder(paid, approval=True)], [REFUND], mw.PIIMiddleware("email"))
    run = agent.run("Refund ann@example.com")
    with pytest.raises(UsageError, match="began with middleware"):
        agent.replace(middleware=[]).resume(run.id, {"call_1": True})
