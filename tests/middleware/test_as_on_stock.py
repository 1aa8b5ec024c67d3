"""With each middleware, the model gets the conversation that stock `create_agent` gives it."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents import middleware as mw
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import StructuredTool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from callgate import Agent
from callgate.testing import ScriptedModel, call
from tests.middleware.kit import heard, look_up

PROMPT = "You help with orders."
QUESTIONS = ["I am bob@example.com. Where is A1?", "And A2?", "And A3 and A4?"]
USUAL = [
    *(call("look_up", order="A1"), "On its way, ann@example.com."),
    *(call("look_up", order="A2"), "Also on its way."),
    *([call("look_up", order="A3"), call("look_up", order="A4")], "Both."),
]


def numbered(name):
    return StructuredTool.from_function(lambda: f"{name} ran", name=name, description=f"Do {name}.")


class Selector(ScriptedModel):
    def with_structured_output(self, *args, **kwargs):
        return RunnableLambda(lambda _: {"tools": ["look_up"]})


class Count(mw.AgentState):
    seen: int


class SyncHooks(mw.AgentMiddleware):
    state_schema = Count

    def before_agent(self, state, runtime):
        return {"seen": state.get("seen", 0) + 1}

    def before_model(self, state, runtime):
        if state["messages"][-1].type == "human":
            return {"messages": [HumanMessage(f"(turn {state['seen']})")]}
        return None

    def wrap_model_call(self, request, handler):
        return handler(
            request.override(messages=[m for m in request.messages if m.text != "(turn 1)"])
        )

    def wrap_tool_call(self, request, handler):
        asked = request.tool_call
        lower = {**asked, "args": {"order": asked["args"]["order"].lower()}}
        result = handler(request.override(tool_call=lower))
        return result.model_copy(
            update={"content": f"{request.runtime.context['user']}: {result.text}"}
        )

    def after_agent(self, state, runtime):
        last = state["messages"][-1]
        return {"messages": [AIMessage(f"{last.text} Bye!", id=last.id)]}


@mw.wrap_tool_call
async def cached(request, handler):
    if request.tool_call["args"]["order"] == "A3":
        return ToolMessage("From the cache.", tool_call_id=request.tool_call["id"], name="look_up")
    return await handler(request)


@mw.after_model(can_jump_to=["model"])
async def once_more(state, runtime):
    if state["messages"][-1].text == "Also on its way.":
        return {"messages": [HumanMessage("Say more.")], "jump_to": "model"}
    return None


@mw.before_agent(can_jump_to=["end"])
def guardrail(state, runtime):
    if "A2" in state["messages"][-1].text:
        return {"messages": [AIMessage("Not that one.")], "jump_to": "end"}
    return None


@mw.dynamic_prompt
def for_the_user(request):
    return f"{request.system_prompt} You speak to {request.runtime.context['user']}."


@tool
def remember(fact: str, runtime: ToolRuntime) -> Command:
    """Keep a fact."""
    said = ToolMessage(
        f"Kept {runtime.state.get('seen', 0)}.", tool_call_id=runtime.tool_call_id, name="remember"
    )
    return Command(update={"seen": len(fact), "messages": [said]})


class WithState(mw.AgentMiddleware):
    state_schema = Count
    tools = (remember,)


TODO = call("write_todos", todos=[{"content": "Look A1 up", "status": "in_progress"}])
CASES = {
    "summary": (
        lambda: [
            mw.SummarizationMiddleware(
                ScriptedModel([f"Summary {n}." for n in range(9)]),
                trigger=("messages", 5),
                keep=("messages", 2),
            )
        ],
        USUAL,
    ),
    "pii": (
        lambda: [mw.PIIMiddleware("email", apply_to_tool_results=True, apply_to_output=True)],
        USUAL,
    ),
    "tool search": (
        lambda: [mw.ToolSearchMiddleware(searchable_tools=["alpha", "beta"])],
        [
            call("tool_search", query="alpha"),
            call("alpha"),
            "Done.",
            call("alpha"),
            "Again.",
            "Ok.",
        ],
    ),
    "tool selector": (lambda: [mw.LLMToolSelectorMiddleware(model=Selector([]))], USUAL),
    "context editing": (
        lambda: [mw.ContextEditingMiddleware(edits=[mw.ClearToolUsesEdit(trigger=100, keep=1)])],
        USUAL,
    ),
    "to-do list": (lambda: [mw.TodoListMiddleware()], [TODO, *USUAL]),
    "fallback": (
        lambda: [mw.ModelFallbackMiddleware(ScriptedModel(["From the fallback."]))],
        [ValueError("The model is down."), *USUAL[2:]],
    ),
    "model call limit": (lambda: [mw.ModelCallLimitMiddleware(thread_limit=3)], USUAL),
    "tool call limit": (lambda: [mw.ToolCallLimitMiddleware(thread_limit=2)], USUAL),
    "tool call limit that ends": (
        lambda: [mw.ToolCallLimitMiddleware(thread_limit=1, exit_behavior="end")],
        [*USUAL[:3], "Both."],
    ),
    "dynamic prompt": (lambda: [for_the_user], USUAL),
    "sync hooks": (lambda: [SyncHooks()], USUAL),
    "async hooks": (lambda: [cached, once_more], [*USUAL[:4], "It left today.", *USUAL[4:]]),
    "guardrail": (lambda: [guardrail], [*USUAL[:2], *USUAL[4:]]),
    "a tool that changes the state": (
        lambda: [WithState()],
        [call("remember", fact="abc"), "Yes.", call("remember", fact="de"), "Yes.", "No."],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_model_gets_the_same_conversation_and_the_user_the_same_answers(case, any_store):
    middleware, script = CASES[case]
    tools, context = [look_up, numbered("alpha"), numbered("beta")], {"user": "bob"}
    stock_model, our_model = ScriptedModel(script), ScriptedModel(script)
    stock = create_agent(
        stock_model,
        tools,
        system_prompt=PROMPT,
        middleware=middleware(),
        checkpointer=InMemorySaver(),
    )
    ours = Agent(tools, prompt=PROMPT, model=our_model, middleware=middleware(), store=any_store)

    for question in QUESTIONS:
        asked = {"messages": [("user", question)]}, {"configurable": {"thread_id": "1"}}
        if case == "async hooks":
            state = asyncio.run(stock.ainvoke(*asked, context=context))
        else:
            state = stock.invoke(*asked, context=context)
        agent = ours.replace() if any_store else ours  # with a store, nothing is kept in memory
        run = agent.run(question, conversation="1", context=context)
        assert (run.status, run.output) == ("done", state["messages"][-1].text)

    assert heard(our_model) == heard(stock_model)
