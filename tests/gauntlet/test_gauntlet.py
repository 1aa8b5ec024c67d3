"""Every scenario, on each engine, plain and streamed."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ModelCallLimitMiddleware
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from callgate import Agent, GateMiddleware, Limits, load_model, policy
from tests.gauntlet import scenarios
from tests.gauntlet.scenarios import MAX_STEPS, PRICE, PROMPT, SCENARIOS, Outcome, Trace
from tests.gauntlet.server import Call, Server, find_violation

every_scenario = pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda each: each.name)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])


@pytest.fixture(scope="module")
def server():
    scenarios.test_is_over.clear()
    with Server() as running:
        yield running
    scenarios.test_is_over.set()


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("callgate._models.faults.FIRST_WAIT", 0.001)


def play(server, scenario, *, engine, stream, provider="compatible", config=None, middleware=()):
    """The bodies of the requests, once the scenario's own checks have passed."""
    scenarios.executions.clear()
    endpoint = server.mount(scenario.script)
    agent = Agent(
        [policy(timeout=scenario.tool_timeout or 30)(tool(each)) for each in scenario.tools],
        model=load_model(f"{provider}:{scenario.model}", base_url=endpoint.base_url, api_key="k"),
        engine=engine,
        middleware=middleware,
        limits=Limits(steps=MAX_STEPS),
    )
    if stream or scenario.stream:
        *_, run = agent.stream(PROMPT, config=config)
    else:
        run = agent.run(PROMPT, config=config)
    outcome = Outcome(run.output, None, PRICE in repr(run.calls), list(scenarios.executions))
    assert scenario.verdict(Trace(endpoint.requests, outcome)) is None
    if scenario.tool_timeout:
        assert "OUTCOME_UNKNOWN" in endpoint.requests[-1].messages[-1]["content"]
    return [request.body for request in endpoint.requests]


@both_ways
@every_scenario
def test_all_engines_pass_with_identical_requests(server, scenario, stream):
    by_loop = play(server, scenario, engine="loop", stream=stream)
    assert play(server, scenario, engine="executor", stream=stream) == by_loop
    assert play(server, scenario, engine="graph", stream=stream) == by_loop


@both_ways
@every_scenario
def test_callbacks_change_no_request(server, scenario, stream):
    watched = {"callbacks": [BaseCallbackHandler()]}
    alone = play(server, scenario, engine="loop", stream=stream)
    for engine in ("loop", "executor", "graph"):
        assert play(server, scenario, engine=engine, stream=stream, config=watched) == alone


@pytest.mark.filterwarnings("ignore:Pydantic serializer")  # the SDK, on parsed arguments
@both_ways
@pytest.mark.parametrize(
    "scenario", [each for each in SCENARIOS if each.model == "gpt-4o"], ids=lambda each: each.name
)
def test_openai_passes_all_but_other_vendors_scenarios(server, scenario, stream):
    assert play(server, scenario, engine="loop", stream=stream, provider="openai")


@both_ways
@every_scenario
def test_middleware_that_changes_nothing_changes_no_request(server, scenario, stream):
    alone = play(server, scenario, engine="loop", stream=stream)
    idle = [AgentMiddleware()]
    assert play(server, scenario, engine="graph", stream=stream, middleware=idle) == alone


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
@both_ways
@pytest.mark.parametrize(
    "scenario", [each for each in SCENARIOS if each.model == "gpt-4o"], ids=lambda each: each.name
)
def test_a_stock_graph_with_the_gate_passes_all_but_other_vendors_scenarios(
    server, scenario, stream
):
    scenarios.executions.clear()
    endpoint = server.mount(scenario.script)
    graph = create_agent(
        ChatOpenAI(model=scenario.model, base_url=endpoint.base_url, api_key="k"),
        [policy(timeout=scenario.tool_timeout or 30)(tool(each)) for each in scenario.tools],
        middleware=[ModelCallLimitMiddleware(run_limit=MAX_STEPS), GateMiddleware()],
    )
    modes = ["values", "messages"] if stream or scenario.stream else ["values"]
    parts = graph.stream({"messages": [("user", PROMPT)]}, stream_mode=modes)
    messages = [part for mode, part in parts if mode == "values"][-1]["messages"]
    outcome = Outcome(messages[-1].text, None, PRICE in repr(messages), list(scenarios.executions))
    assert scenario.verdict(Trace(endpoint.requests, outcome)) is None


def asks(*ids, arguments="{}"):
    return {"role": "assistant", "tool_calls": [Call("f", arguments, i).wire() for i in ids]}


def answers(call_id):
    return {"role": "tool", "tool_call_id": call_id, "content": "ok"}


@pytest.mark.parametrize(
    "history",
    [
        [asks("a", "b"), answers("a")],
        [asks("a"), answers("a"), answers("a")],
        [asks("a", "a"), answers("a")],
        [asks(""), answers("")],
        [asks("a", arguments='{"x'), answers("a")],
        [{"role": "assistant", "content": None}],
    ],
)
def test_the_server_refuses_a_broken_history(history):
    assert find_violation({"messages": [{"role": "user", "content": "Hi"}, *history]})
