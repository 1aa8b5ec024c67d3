"""What `as_runnable()` does where the stock executor has nothing to compare with."""

import asyncio
import uuid

import pytest
from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import ConfigurableField
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

from callgate import Agent, Limits, ModelError, UsageError
from callgate.testing import ScriptedModel, call
from tests.cli.desk import Desk
from tests.porting.server import serving

pytestmark = pytest.mark.filterwarnings("ignore:RunnableWithMessageHistory is deprecated")

PRICE, REFUND = call("price", product="mouse"), call("refund", amount=5)
WAYS = {
    "invoke": lambda chat, *given: chat.invoke(*given),
    "stream": lambda chat, *given: list(chat.stream(*given))[-1],
    "ainvoke": lambda chat, *given: asyncio.run(chat.ainvoke(*given)),
}


def remembered(agent, way="invoke"):
    history = InMemoryChatMessageHistory()
    chat = RunnableWithMessageHistory(
        agent.as_runnable(),
        lambda _: history,
        input_messages_key="input",
        history_messages_key="chat_history",
    )
    result = WAYS[way](chat, {"input": "Go"}, {"configurable": {"session_id": "one"}})
    return result, [(message.type, message.content) for message in history.messages]


@pytest.mark.parametrize("way", WAYS)
def test_a_history_keeps_a_paused_runs_question_and_no_answer(way, caplog):
    desk, asking = Desk(), AIMessage("Refunded!", tool_calls=[{**REFUND, "id": "r"}])
    agent = Agent(desk.tools, model=ScriptedModel([PRICE, asking, "Done."]))
    result, kept = remembered(agent, way)
    assert (result["output"], kept, caplog.records) == (None, [("human", "Go")], [])
    assert [action.tool for action, _ in result["intermediate_steps"]] == ["price"]
    assert agent.resume(result["run"].id, {"r": True}).output == "Done."
    assert [name for name, _ in desk.ran] == ["price", "refund"]


def test_a_history_keeps_a_typed_answer_as_text(caplog):
    class Total(BaseModel):
        amount: int

    agent = Agent(output_type=Total, model=ScriptedModel([call("final_answer", amount=7)]))
    result, kept = remembered(agent)
    assert result["output"] == Total(amount=7)
    assert (kept[1], caplog.records) == (("ai", '{"amount":7}'), [])


def test_a_run_that_stops_with_no_words_says_so():
    agent = Agent(Desk().tools, model=ScriptedModel([PRICE]), limits=Limits(tokens=1))
    result, kept = remembered(agent)
    assert result["output"] == kept[1][1] == "Agent stopped before it was done (tokens)."


class Listener(AsyncCallbackHandler):
    def __init__(self):
        self.heard = []

    async def on_agent_action(self, action, **_):
        self.heard.append(action.tool)

    async def on_agent_finish(self, finish, **_):
        self.heard.append("finish")


def test_a_pause_is_no_finish_in_callbacks_or_events(engine):
    async def last_end():
        events = agent.as_runnable().astream_events("Go", {"callbacks": [listener]})
        return [event async for event in events if event["event"] == "on_chain_end"][-1]

    agent = Agent(Desk().tools, model=ScriptedModel([PRICE, REFUND]), engine=engine)
    listener = Listener()
    ending = asyncio.run(last_end())["data"]["output"]
    assert (ending["output"], ending["run"].status) == (None, "paused")
    assert listener.heard == ["price"]


@pytest.mark.parametrize("way", WAYS)
def test_a_failure_is_raised_and_traced_under_the_given_name_and_id(way):
    runs, run_id = RunCollectorCallbackHandler(), uuid.uuid4()
    config = {"callbacks": [runs], "run_name": "Desk", "run_id": run_id}
    with pytest.raises(ModelError, match="Down"):
        WAYS[way](Agent(model=ScriptedModel([ModelError("Down.")])).as_runnable(), "Go", config)
    [traced] = runs.traced_runs
    assert (traced.name, traced.id, traced.inputs) == ("Desk", run_id, {"input": "Go"})
    assert "Down" in traced.error


def test_the_configs_caller_goes_before_the_runnables():
    agent = Agent(Desk().tools, model=ScriptedModel([call("whoami"), "OK"] * 2))
    runnable = agent.as_runnable(context={"user": "ann"})
    configs = [None, {"configurable": {"context": {"user": "bob"}}}]
    assert [runnable.invoke("Go", config)["run"].user for config in configs] == ["ann", "bob"]


def test_a_request_can_choose_the_model(monkeypatch, engine):
    with serving({"Go": ["Gone."]}, monkeypatch) as requests:
        llm = ChatOpenAI(model="small").configurable_fields(model_name=ConfigurableField("model"))
        runnable = Agent(Desk().tools, model=llm, engine=engine).as_runnable()
        runnable.with_config(configurable={"model": "large"}).invoke("Go")
        runnable.invoke("Go")
    assert [request["model"] for request in requests] == ["large", "small"]


def test_several_messages_as_the_input_are_history_and_a_question():
    model, messages = ScriptedModel(["D"]), [HumanMessage("A"), AIMessage("B"), HumanMessage("C")]
    Agent(model=model).as_runnable().invoke({"input": messages})
    assert model.requests[0].messages == messages
    assert len(messages) == 3


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"question": "Hi"}, "\"input\".*'question'"),
        ({"messages": []}, "user's"),
        ({"messages": [("human", "Hi"), ("ai", "Hello")]}, "user's"),
    ],
)
def test_an_input_with_no_question_is_named(given, cause):
    with pytest.raises(UsageError, match=cause):
        Agent(model=ScriptedModel([])).as_runnable().invoke(given)
