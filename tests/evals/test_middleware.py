"""`evaluate` and `compare` on an agent with LangChain's middleware."""

import json

import pytest
from langchain.agents.middleware import (
    AgentMiddleware,
    ModelFallbackMiddleware,
    PIIMiddleware,
    TodoListMiddleware,
    ToolSearchMiddleware,
    wrap_tool_call,
)

from callgate import Agent, compare, evaluate
from callgate.testing import ScriptedModel, call


def adding(tools):
    class Adding(AgentMiddleware):
        def __init__(self):
            self.tools = tools

    return Adding()


def last_result(model):
    return model.requests[-1].messages[-1].text


def test_middleware_runs_and_the_tools_that_it_adds_are_sandboxed(desk):
    replies = [call("price", product="mouse"), call("refund", amount=1), "Paid."]
    model = ScriptedModel(replies)
    agent = Agent(model=model, middleware=[PIIMiddleware("email"), adding(desk.tools)])
    [row] = evaluate(agent, [{"ask": "I am ann@example.com", "approve": "refund"}]).rows
    assert (row["problems"], desk.ran) == ([], [("price", "mouse")])
    assert json.loads(last_result(model))["simulated"]
    assert "ann@example.com" not in model.requests[0].messages[-1].text
    assert len(agent.middleware) == 2


@pytest.mark.filterwarnings("ignore:The middleware `ToolSearchMiddleware` is in beta")
def test_a_search_runs_and_a_write_that_is_supplied_at_run_time_does_not(desk):
    @wrap_tool_call
    def supply(request, handler):
        found = {each.name: each for each in desk.tools}.get(request.tool_call["name"])
        return handler(request.override(tool=found or request.tool))

    search = ToolSearchMiddleware(searchable_tools=lambda *_: desk.tools)
    copying = PIIMiddleware("email", apply_to_tool_results=True)  # it passes copies of tools on
    looking = call(search.search_tool_name, query="note")
    model = ScriptedModel([looking, call("note", text="a"), "Noted."])
    case = {"ask": "Take a note.", "calls": ["note"]}
    [row] = evaluate(Agent(model=model, middleware=[search, supply, copying]), [case]).rows
    assert [(each["name"], each["outcome"]) for each in row["calls"]] == [
        (search.search_tool_name, "ok"),
        ("note", "ok"),
    ]
    assert (json.loads(last_result(model))["simulated"], desk.ran) == (True, [])


def test_a_to_do_list_is_really_kept():
    todos = [{"content": "Water the plants", "status": "pending"}]
    model = ScriptedModel([call("write_todos", todos=todos), "OK"])
    evaluate(Agent(model=model, middleware=[TodoListMiddleware()]), ["Plan."])
    assert "Water the plants" in last_result(model)


@pytest.mark.parametrize("added", [False, True])
def test_a_sub_agent_stays_sandboxed(desk, added):
    inner = Agent(
        desk.tools, name="clerk", model=ScriptedModel([call("refund", amount=1), "Paid."])
    )
    clerk = [inner.as_tool(description="A clerk.")]
    model = ScriptedModel([call("clerk", input="Refund."), "OK"])
    outer = Agent([] if added else clerk, model=model, middleware=[adding(clerk if added else [])])
    [row] = evaluate(outer, [{"ask": "Hi", "approve": "refund"}]).rows
    assert (row["problems"], row["answers"], desk.ran) == ([], ["OK"], [])


def test_compare_shows_the_one_engine_that_takes_middleware(desk):
    model = ScriptedModel([call("price", product="mouse"), "OK"])
    agent = Agent(desk.tools, model=model, middleware=[PIIMiddleware("email")])
    comparison = compare(agent, "I am ann@example.com")
    assert {label: len(sent) for label, sent in comparison.requests.items()} == {"graph": 2}
    assert "ann@example.com" not in json.dumps(comparison.requests)
    assert "middleware" in comparison.note
    assert len(compare(agent, "mouse", fault="cut-off").runs) == 3


def test_a_model_gets_no_credit_for_its_fallbacks_answer():
    fallback = ModelFallbackMiddleware(spare := ScriptedModel(["Hello."]))
    agent = Agent(model=ScriptedModel([ValueError("down")]), middleware=[fallback])
    [row] = evaluate(agent, [{"ask": "Hi", "calls": []}]).rows
    assert row["problems"] and not spare.requests
