"""What scripts that were written for LangChain put into their tools and prompts."""

import time
from dataclasses import dataclass
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.types import Command
from pydantic import BaseModel, field_validator

from callgate import Agent, Limits, ReasoningDelta, SubAgentDelta, UsageError, policy
from callgate.testing import ScriptedModel, call

PROMPT = ChatPromptTemplate([("human", "{input}"), ("placeholder", "{agent_scratchpad}")])


@pytest.mark.parametrize(
    "rule",
    [
        {"approval": True},
        {"once": "user"},
        {"authorize": lambda *_: False},
        {"check": lambda *_: None},
    ],
)
def test_a_tool_with_rules_refuses_an_agent_that_has_no_gate(rule, ran):
    refund = policy(**rule)(tool("refund", description="Refund.")(lambda order: ran.append(order)))
    script = [call("refund", order="A1"), "Done."]
    graph = create_agent(ScriptedModel(script), [refund])
    planner = create_tool_calling_agent(ScriptedModel(script), [refund], PROMPT)
    with pytest.raises(UsageError, match="GateMiddleware"):
        graph.invoke({"messages": [("user", "Refund")]})
    with pytest.raises(UsageError, match="GateMiddleware"):
        AgentExecutor(agent=planner, tools=[refund]).invoke({"input": "Refund"})
    assert ran == []
    refund.invoke({"order": "A2"})
    assert ran == ["A2"]


@pytest.mark.parametrize(("status", "outcome"), [("success", "ok"), ("error", "error")])
def test_the_model_reads_only_a_commands_message(scripted, status, outcome):
    @tool
    def sign_in(call_id: Annotated[str, InjectedToolCallId]) -> Command:
        """Sign in."""
        said = ToolMessage("That is all.", tool_call_id=call_id, status=status)
        return Command(update={"session": "private-state", "messages": [said]})

    agent = scripted([sign_in], [call("sign_in"), "Done."])
    assert agent.run("Go").calls[0].outcome == outcome
    sent = agent.model.requests[1].messages[-1].text
    assert "That is all." in sent and "private-state" not in sent


def test_a_tool_gets_its_runtime(scripted):
    @tool
    def whoami(runtime: ToolRuntime) -> list:
        """Say who asks."""
        return [runtime.context.user, runtime.tool_call_id, runtime.state["messages"][0].text]

    agent = scripted([whoami], [call("whoami"), call("whoami", runtime={}), "Done."])
    good, forged = agent.run("Who?", context={"user": "ann"}).calls
    assert (good.value, forged.code) == (["ann", "call_1", "Who?"], "INVALID_ARGUMENTS")


def test_a_call_id_that_only_the_signature_asks_for_is_given(scripted):
    class Arguments(BaseModel):
        text: str

    @tool(args_schema=Arguments)
    def echo(text: str, call_id: Annotated[str, InjectedToolCallId]) -> str:
        """Echo."""
        return f"{text} {call_id}"

    assert scripted([echo], [call("echo", text="a"), "Ok."]).run("Go").calls[0].result == "a call_1"


def test_a_validator_that_hangs_is_bounded_by_the_timeout(scripted, ran):
    class Arguments(BaseModel):
        text: str

        @field_validator("text")
        @classmethod
        def slow(cls, text):
            time.sleep(3)
            return text

    slow = policy(timeout=0.1)(
        tool("slow", args_schema=Arguments, description="Slow.")(lambda text: ran.append(text))
    )
    assert (scripted([slow], []).call("slow", {"text": "a"}).outcome, ran) == ("refused", [])


def test_earlier_turns_pass_through_the_scratchpad(scripted):
    def card() -> str:
        """Give the card's number."""
        return "4111-1111"

    def redacted(steps):
        return [m.model_copy(update={"content": "***"}) if m.type == "tool" else m for m in steps]

    agent = scripted([card], [call("card"), "Found.", "Yes."], scratchpad=redacted)
    agent.run("Find my card", conversation="c")
    agent.run("Sure?", conversation="c")
    assert "4111" not in str(agent.model.requests)


def test_a_string_prompt_is_filled_and_its_other_braces_stay(scripted):
    agent = scripted([], ["Ok."], prompt='Today is {today}. Answer as {"day": 1}.')
    agent.run("Hi", variables={"today": "Monday"})
    assert agent.model.requests[0].messages[0].text == 'Today is Monday. Answer as {"day": 1}.'
    with pytest.raises(UsageError, match="ChatPromptTemplate"):
        scripted([], [], prompt="It costs {price:.2f}.").run("Hi", variables={"price": 1})


def test_the_sync_runnable_makes_writes_in_turn(scripted):
    balance = [100]

    def withdraw(amount: int) -> int:
        """Withdraw."""
        before = balance[0]
        time.sleep(0.05)
        balance[0] = before - amount
        return balance[0]

    both = [call("withdraw", amount=10), call("withdraw", amount=20)]
    scripted([withdraw], [both, "Done."]).as_runnable().invoke({"input": "Withdraw"})
    assert balance == [70]


def test_the_runnables_messages_end_with_the_answer(scripted):
    result = scripted([], ["Hello."]).as_runnable().invoke({"messages": [("user", "Hi")]})
    assert [message.text for message in result["messages"]] == ["Hi", "Hello."]


class Cat(BaseModel):
    lives: int


@dataclass
class Dog:
    tricks: list[str]


class Bird(TypedDict):
    song: str


@pytest.mark.parametrize(
    ("kind", "arguments", "value"),
    [
        (list[Cat], {"value": [{"lives": "9"}]}, [Cat(lives=9)]),
        (Cat | Dog, {"value": {"tricks": ["sit"]}}, Dog(["sit"])),
        (Dog, {"tricks": []}, Dog([])),
        (Bird, {"song": "la"}, {"song": "la"}),
    ],
)
def test_an_output_type_is_a_list_a_union_a_dataclass_or_a_typed_dict(
    scripted, kind, arguments, value
):
    agent = scripted([], [call("final_answer", wrong=1), call("final_answer", **arguments)])
    run = agent.run("Which?", output_type=kind)
    assert (run.calls[0].code, run.value, agent.load(run.id).value) == (
        "INVALID_ARGUMENTS",
        value,
        value,
    )


def test_of_two_answers_that_differ_neither_is_taken(scripted):
    two = [call("final_answer", lives=1), call("final_answer", lives=2)]
    run = scripted([], [two, call("final_answer", lives=3)]).run("How many?", output_type=Cat)
    assert ([c.outcome for c in run.calls], run.value) == (
        ["refused", "refused", "ok"],
        Cat(lives=3),
    )


def test_a_refused_turn_is_left_out_of_later_ones(scripted):
    refusal = AIMessage("", response_metadata={"stop_reason": "refusal"})
    agent = scripted([], [refusal, "Hello."])
    assert agent.run("Something forbidden", conversation="c").reason == "refusal"
    agent.run("Hi", conversation="c")
    assert [message.text for message in agent.model.requests[1].messages] == ["Hi"]


def test_reasoning_and_a_sub_agents_text_are_events(scripted):
    thought = AIMessage(
        [{"type": "reasoning", "reasoning": "Hm."}, {"type": "text", "text": "Done."}]
    )
    clerk = Agent(model=ScriptedModel(["Found it."]), name="clerk").as_tool(description="Finds.")
    events = list(scripted([clerk], [call("clerk", input="Find"), thought]).stream("Go"))
    assert [(e.agent, e.text) for e in events if isinstance(e, SubAgentDelta)] == [
        ("clerk", "Found it.")
    ]
    assert [e.text for e in events if isinstance(e, ReasoningDelta)] == ["Hm."]


def test_a_bounded_history_seldom_changes_its_beginning():
    agent = Agent(
        model=ScriptedModel(["Word. " * 60] * 100),
        limits=Limits(history_tokens=4000),
        engine="loop",
    )
    for n in range(100):
        agent.run(f"Question {n}", conversation="c")
    assert 1 < len({request.messages[0].text for request in agent.model.requests}) <= 10


def test_other_metadata_leaves_a_tools_rules_in_place(scripted, ran):
    pay = policy(authorize=lambda *_: False)(tool("pay", description="Pay.")(lambda: ran.append(1)))
    copy = pay.model_copy(update={"metadata": {"team": "billing"}})
    pay.metadata = {}
    assert [scripted([each], []).call("pay", {}).code for each in (pay, copy)] == [
        "NOT_AUTHORIZED"
    ] * 2


def test_a_default_that_the_schema_leaves_out_is_shown_unless_it_is_a_secret(scripted):
    class Arguments(BaseModel):
        host: str

    @policy(approval=True)
    @tool(args_schema=Arguments)
    def restart(host: str, force: bool = True, api_key: str = "made-up") -> bool:
        """Restart a host."""
        return force

    agent = scripted([restart], [call("restart", host="db1"), "Done."])
    run = agent.run("Restart")
    assert run.pending[0].arguments == {"host": "db1", "force": True}
    assert agent.resume(run.id, {"call_1": True}).calls[0].value is True


def test_a_command_inside_other_data_is_not_shown(scripted):
    nested = tool("nested", description="Nest.")(
        lambda: {"next": [Command(update={"k": "private"})]}
    )
    made = scripted([nested], []).call("nested", {})
    assert made.code == "INTERNAL_ERROR" and "private" not in made.result
