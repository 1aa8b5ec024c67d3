"""`GateMiddleware` in a stock `create_agent`, sync and async."""

import asyncio
import time
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents import middleware as mw
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, RetryPolicy, interrupt
from pydantic import BaseModel, ValidationError

from callgate import GateMiddleware, ToolError, UsageError, policy
from callgate.testing import ScriptedModel, call
from tests.gauntlet.scenarios import plays
from tests.gauntlet.server import Reply
from tests.middleware.kit import ANN, REFUND, Changing, code_of, look_up, refunder

ASK = {"messages": [("user", "Refund A1")]}
THREAD = {"configurable": {"thread_id": "1"}}
APPROVE = {"type": "approve"}


@pytest.fixture(params=["sync", "async"])
def invoke(request):
    def run(graph, given, config=THREAD, **options):
        if request.param == "sync":
            return graph.invoke(given, config, **options)
        return asyncio.run(graph.ainvoke(given, config, **options))

    return run


def graph_of(tools, script, *middleware, **options):
    options.setdefault("checkpointer", InMemorySaver())
    middleware = middleware or [GateMiddleware()]
    return create_agent(ScriptedModel(script), tools, middleware=middleware, **options)


def deciding(*decisions):
    return Command(resume={"decisions": list(decisions)})


def results(state):
    return [message for message in state["messages"] if message.type == "tool"]


def actions(state):
    (waiting,) = state["__interrupt__"]
    return waiting.value["action_requests"]


def test_each_rule_refuses_its_call(invoke, paid):
    def in_time(context, arguments):
        if arguments["order"] == "old":
            raise ToolError("Too late.")

    @dataclass
    class Caller:
        user: str

    refund = refunder(
        paid, authorize=lambda c, a: a["order"] != f"not {c['user']}'s", check=in_time
    )
    calls = [call("refund", order=order) for order in (7, "not ann's", "old", "A1")]
    graph = graph_of([refund], [calls, "Done."], context_schema=Caller)
    state = invoke(graph, ASK, context=Caller("ann"))
    codes = ["INVALID_ARGUMENTS", "NOT_AUTHORIZED", "TOOL_ERROR"]
    assert (list(map(code_of, results(state)[:3])), paid) == (codes, [("A1", 10)])
    assert state.keys() == {"messages"}


def test_approval_has_the_request_and_decisions_of_the_stock_middleware(invoke, paid, any_store):
    refund = refunder(paid, approval=True, describe=lambda c, a: f"Refund {a['order']}?")
    calls = [call("look_up", order="A1"), *(call("refund", order=o) for o in ("A1", "A2", "A3"))]
    saver = InMemorySaver()
    graph = graph_of([look_up, refund], [calls], GateMiddleware(any_store), checkpointer=saver)
    (waiting,) = invoke(graph, ASK, context=ANN)["__interrupt__"]
    shown = {"name": "refund", "args": {"order": "A1", "amount": 10}, "description": "Refund A1?"}
    assert waiting.value["action_requests"][0] == shown
    assert waiting.value["review_configs"][2]["allowed_decisions"] == ["approve", "edit", "reject"]

    edit = {
        "type": "edit",
        "edited_action": {"name": "refund", "args": {"order": "A2", "amount": 3}},
    }
    later = graph_of([look_up, refund], ["Done."], GateMiddleware(any_store), checkpointer=saver)
    state = invoke(
        later, deciding(APPROVE, edit, {"type": "reject", "message": "Used."}), context=ANN
    )
    assert sorted(paid) == [("A1", 10), ("A2", 3)]
    assert code_of(declined := results(state)[3]) == "DECLINED" and "Used." in declined.text


def test_a_bad_decision_or_another_users_context_is_an_error_that_can_be_mended(invoke, paid):
    graph = graph_of([refunder(paid, approval=True)], [REFUND, "Done."])
    invoke(graph, ASK, context=ANN)
    for wrong in (deciding(), deciding({"type": "maybe"}), Command(resume=True)):
        with pytest.raises(ValidationError):
            invoke(graph, wrong, context=ANN)
    with pytest.raises(UsageError, match="context of the user who asked"):
        invoke(graph, deciding(APPROVE), context={"user": "bob"})
    assert paid == []
    invoke(graph, deciding(APPROVE), context=ANN)
    assert paid == [("A1", 5)]


def test_an_edit_is_checked_too(invoke, paid):
    refund = refunder(paid, approval=True, authorize=lambda c, a: a["amount"] < 100)
    graph = graph_of([refund], [REFUND, "No."])
    invoke(graph, ASK)
    edit = {
        "type": "edit",
        "edited_action": {"name": "refund", "args": {"order": "A1", "amount": 500}},
    }
    assert (results(invoke(graph, deciding(edit)))[0].status, paid) == ("error", [])


@pytest.mark.parametrize("gate_first", [False, True])
def test_a_call_that_middleware_changes_needs_its_approval_anew(invoke, paid, gate_first):
    middleware = [Changing(amount=700), GateMiddleware()][:: -1 if gate_first else 1]
    graph = graph_of([refunder(paid, approval=True)], [REFUND, "Done."], *middleware)
    assert actions(invoke(graph, ASK))[0]["args"]["amount"] == 5
    assert (actions(invoke(graph, deciding(APPROVE)))[0]["args"]["amount"], paid) == (700, [])
    assert invoke(graph, deciding(APPROVE))["messages"][-1].text == "Done."
    assert paid == [("A1", 700)]


@pytest.mark.parametrize("once", [True, "user"])
def test_twins_are_asked_about_once_and_paid_once(invoke, paid, once, any_store):
    script = [[REFUND, REFUND, call("refund", amount=5.0, order="A1")], REFUND, "Done."]
    graph = graph_of([refunder(paid, approval=True, once=once)], script, GateMiddleware(any_store))
    assert len(actions(invoke(graph, ASK, context=ANN))) == 1
    state = invoke(graph, deciding(APPROVE), context=ANN)
    assert ([m.status for m in results(state)], paid) == (["success"] * 4, [("A1", 5)])


@pytest.mark.parametrize(("once", "times"), [(True, 3), ("user", 2)])
def test_once_is_for_a_turn_or_for_a_user(invoke, paid, once, times, any_store):
    graph = graph_of([refunder(paid, once=once)], [REFUND, "Done."] * 3, GateMiddleware(any_store))
    for thread, user in enumerate(["ann", "ann", "bob"]):
        invoke(graph, ASK, {"configurable": {"thread_id": str(thread)}}, context={"user": user})
    assert len(paid) == times


def test_like_calls_without_once_all_run_also_with_no_checkpointer(invoke, paid):
    script = [[REFUND, REFUND], REFUND, "Done."] * 2
    graph = graph_of([refunder(paid)], script, checkpointer=None)
    invoke(graph, ASK, None), invoke(graph, ASK, None)
    assert len(paid) == 6


def test_a_write_that_timed_out_or_was_declined_does_not_come_back(invoke):
    started = []

    @policy(timeout=0.05, approval=lambda c, a: a["key"] == "ask")
    @tool
    def slow(key: str) -> None:
        """Take long."""
        started.append(key)
        time.sleep(1)

    calls = [call("slow", key="go"), call("slow", key="ask")]
    graph = graph_of([slow], [calls, calls, "Sorry."])
    invoke(graph, ASK)
    state = invoke(graph, deciding({"type": "reject"}))
    assert list(map(code_of, results(state))) == ["OUTCOME_UNKNOWN", "DECLINED"] * 2
    assert started == ["go"]


def test_a_retry_and_a_replay_from_any_checkpoint_repeat_no_write(invoke, paid, any_store):
    @mw.wrap_tool_call
    def twice(request, handler):
        handler(request)
        return handler(request)

    type(twice).awrap_tool_call = lambda self, request, handler: handler(request)

    class Refunds(ScriptedModel):
        def _play(self, messages, options):
            asks = messages[-1].type == "human"
            return ScriptedModel([REFUND if asks else "Done."])._play(messages, options)

    middleware = [twice, GateMiddleware(any_store)]
    graph = create_agent(
        Refunds([]), [refunder(paid)], middleware=middleware, checkpointer=InMemorySaver()
    )
    invoke(graph, ASK)
    for earlier in list(graph.get_state_history(THREAD))[:-1]:
        assert results(invoke(graph, None, earlier.config))[0].text == "Refunded 5."
    assert paid == [("A1", 5)]


def test_exclusive_calls_run_one_by_one(invoke):
    inside, most = [], []

    @policy(exclusive=True)
    @tool
    def alone(key: int) -> None:
        """Run alone."""
        inside.append(key)
        time.sleep(0.02)
        most.append(len(inside))
        inside.pop()

    invoke(graph_of([alone], [[call("alone", key=n) for n in range(4)], "Done."]), ASK)
    assert most == [1] * 4


def test_a_tool_gets_its_runtime_and_may_interrupt(invoke):
    @tool
    def ask_user(question: str, runtime: ToolRuntime) -> str:
        """Ask the user."""
        runtime.stream_writer("asking")
        return f"{runtime.context['user']} says {interrupt(question)} to {runtime.tool_call_id}"

    graph = graph_of([ask_user], [call("ask_user", question="Sure?"), "Done."])
    assert invoke(graph, ASK, context=ANN)["__interrupt__"][0].value == "Sure?"
    state = invoke(graph, Command(resume="yes"), context=ANN)
    assert results(state)[0].text == "ann says yes to call_1"


class Receipt(BaseModel):
    amount: int


@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
def test_a_response_format_is_kept(invoke, paid, strategy):
    answer = call("Receipt", amount=5) if strategy is ToolStrategy else '{"amount": 5}'
    graph = graph_of(
        [refunder(paid, approval=True)], [REFUND, answer], response_format=strategy(Receipt)
    )
    invoke(graph, ASK)
    assert invoke(graph, deciding(APPROVE))["structured_response"] == Receipt(amount=5)


def test_a_sub_graph_pauses_its_parent(invoke, paid):
    inner = graph_of([refunder(paid, approval=True)], [REFUND, "Done."], checkpointer=None)
    parent = StateGraph(MessagesState).add_node("clerk", inner).add_edge(START, "clerk")
    graph = parent.compile(checkpointer=InMemorySaver())
    assert actions(invoke(graph, ASK, context=ANN))[0]["name"] == "refund"
    assert invoke(graph, deciding(APPROVE), context=ANN)["messages"][-1].text == "Done."
    assert paid == [("A1", 5)]


def test_the_answer_is_streamed_once_and_in_pieces(server):
    endpoint = server.mount(plays(Reply("A long answer, which comes in several pieces.")))
    model = ChatOpenAI(model="gpt-4o", base_url=endpoint.base_url, api_key="k")
    graph = create_agent(model, [look_up], middleware=[GateMiddleware()])
    chunks = [chunk for chunk, _ in graph.stream(ASK, stream_mode="messages")]
    assert (
        "".join(chunk.text for chunk in chunks) == "A long answer, which comes in several pieces."
    )
    assert len(chunks) > 1 and all(isinstance(chunk, AIMessageChunk) for chunk in chunks)


def test_the_store_lists_and_forgets_the_calls(invoke, paid, store):
    graph = graph_of(
        [look_up, refunder(paid)],
        [call("look_up", order="A1"), REFUND, "Done."],
        GateMiddleware(store),
    )
    invoke(graph, ASK, context=ANN)
    (run,) = store.runs()
    assert (run.user, run.conversation, run.calls[0].result) == ("ann", "1", "Refunded 5.")
    assert store.forget(user="ann") == 1


@pytest.mark.parametrize("changed", [False, True])
def test_a_rejection_counts_when_the_rule_would_no_longer_ask(invoke, paid, changed):
    risky = [True]
    refund = refunder(paid, approval=lambda c, a: bool(risky) and a["amount"] > 5 * changed)
    middleware = [Changing(amount=500)] * changed
    graph = graph_of([refund], [REFUND, "No."], *middleware, GateMiddleware())
    invoke(graph, ASK)
    risky.clear()
    assert (code_of(results(invoke(graph, deciding({"type": "reject"})))[0]), paid) == (
        "DECLINED",
        [],
    )


def test_a_resume_needs_the_context_that_the_rules_go_by(invoke, paid):
    graph = graph_of([refunder(paid, approval=lambda c, a: c.get("new", False))], [REFUND, "Done."])
    invoke(graph, ASK, context={"user": "ann", "new": True})
    with pytest.raises(UsageError, match="context"):
        invoke(graph, deciding(APPROVE))


def test_a_parent_that_retries_its_node_repeats_no_write_however_it_is_spelt(invoke, paid):
    again = call("refund", amount="5", order="A1")
    inner = graph_of(
        [refunder(paid)], [REFUND, ValueError("down"), again, "Done."], checkpointer=False
    )
    retry = RetryPolicy(initial_interval=0, jitter=False, retry_on=Exception)
    parent = StateGraph(MessagesState).add_node("clerk", inner, retry_policy=retry)
    state = invoke(parent.add_edge(START, "clerk").compile(), ASK, None)
    assert (state["messages"][-1].text, paid) == ("Done.", [("A1", 5)])


def test_a_tool_and_a_model_that_later_middleware_supplies_pass_the_gate(paid):
    refund = refunder(paid, once=True)
    cut = AIMessage("", invalid_tool_calls=[{"name": "refund", "args": '{"order": "A', "id": "a"}])
    routed = ScriptedModel([cut, REFUND, REFUND, "Done."])

    class Supplier(mw.AgentMiddleware):
        def wrap_model_call(self, request, handler):
            return handler(request.override(model=routed, tools=[refund]))

        def wrap_tool_call(self, request, handler):
            return handler(request.override(tool=refund))

    state = graph_of([], [], GateMiddleware(), Supplier()).invoke(ASK, THREAD)
    assert (code_of(results(state)[0]), paid) == ("INVALID_JSON", [("A1", 5)])


def test_callers_with_no_user_share_no_result(paid):
    graph = graph_of([refunder(paid, once="user")], [REFUND, "Done."] * 3)
    for thread in "112":
        graph.invoke(ASK, {"configurable": {"thread_id": thread}})
    assert len(paid) == 2


def test_a_redacted_reply_keeps_no_raw_copy():
    blocks = [
        {"type": "reasoning", "reasoning": "Hm."},
        {"type": "text", "text": "eve@example.com"},
    ]
    pii = mw.PIIMiddleware("email", apply_to_output=True)
    assert "eve@" not in repr(
        graph_of([], [AIMessage(blocks)], pii, GateMiddleware()).invoke(ASK, THREAD)
    )
