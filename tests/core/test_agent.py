"""Building an agent, its prompts, direct calls, and what it keeps with no store."""

from decimal import Decimal

import pytest
from langchain_core.prompts import ChatPromptTemplate
from pydantic import SecretStr

from callgate import Agent, Approve, Decline, Limits, Price, RunNotFoundError, UsageError, policy
from callgate.testing import ScriptedModel, call
from prompts.scratchpad import full, shorten_old
from tests.core.sample import error_of, get_price, order

SCRATCHPAD = ("placeholder", "{agent_scratchpad}")
NO_HISTORY = ChatPromptTemplate([("human", "{input}"), SCRATCHPAD])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Agent(["order"]), "@tool"),
        (lambda: Agent([order, order]), "same name"),
        (lambda: Agent(engine="chain"), "'executor' or 'loop'"),
        (lambda: Agent(store="sqlite://"), r"Store\(url\)"),
        (lambda: Agent(prompt=ChatPromptTemplate(["{input}"])), "agent_scratchpad"),
        (lambda: Agent(prompt=ChatPromptTemplate(["{input} {day}", SCRATCHPAD])).run("Hi"), "day"),
        (lambda: Agent(prompt=ChatPromptTemplate(["{input} {agent_scratchpad}"])), "placeholder"),
        (lambda: Agent().replace(modle="local"), "modle"),
        (lambda: Agent().run(" "), "empty"),
        (lambda: Agent().run("x" * 1_000_001), "limit is 1,000,000"),
        (lambda: Agent().run("Hi", context="ann"), "mapping"),
        (lambda: Agent([order]).run("Hi", tools=["buy"]), "buy"),
        (lambda: Agent([order]).run("Hi", tools=[], tool_choice="order"), "tool_choice"),
        (lambda: Agent(prompt=NO_HISTORY).run("Hi", conversation="c"), "chat_history"),
        (lambda: Agent([order.model_copy(update={"name": "zamów"})]).run("Hi"), "Rename"),
        (lambda: policy()(lambda: None), "named function"),
        (lambda: policy(timeout=0)(order), "timeout"),
        (lambda: policy(approval="no")(order), "approval"),
        (lambda: Limits(steps=0), "steps"),
        (lambda: Limits(steps=None), "steps"),
        (lambda: Limits(result_chars=1.5), "whole number"),
        (lambda: Limits(approval_seconds=float("inf")), "approval_seconds"),
        (lambda: Price(input="free", output=1), "price"),
        (lambda: Agent(order), "a list"),
        (lambda: Agent(None), "a list"),
        (lambda: Agent(name=None), "name"),
        (lambda: Agent(limits={"steps": 1}), "Limits"),
        (lambda: Agent(prices={"model": 2}), "Price"),
        (lambda: Agent(scratchpad="full"), "scratchpad"),
        (lambda: Agent(on_stop="inbox"), "on_stop"),
        (lambda: Agent().run("Hi", config="verbose"), "config"),
        (lambda: Agent().load(None), "its id"),
        (lambda: Agent([order]).call(order, {}), "its name"),
        # As text, every SecretStr is the same, so all such users would be one.
        (
            lambda: Agent(model=ScriptedModel([])).run("Hi", context={"user": SecretStr("a")}),
            "UUID",
        ),
    ],
)
def test_a_developers_mistake_raises_and_says_what_is_wrong(mistake, message):
    with pytest.raises(UsageError, match=message):
        mistake()


def test_a_limit_may_be_any_kind_of_number(scripted):
    limits = Limits(result_chars=1e2, seconds=Decimal(60))
    run = scripted([order], [call("order", product="a" * 200), "Done."], limits=limits).run("Order")
    assert len(run.calls[0].result) == 100


def test_tools_may_be_added_later_or_come_from_a_generator(scripted):
    agent = scripted([], [[call("order", product="a"), call("get_price", product="a")], "Done."])
    agent = agent.replace(tools=iter([order]))
    agent.tools.append(get_price)
    assert [made.outcome for made in agent.run("Order").calls] == ["ok", "ok"]


@pytest.mark.parametrize(("scratchpad", "whole"), [(full, 4), (shorten_old, 2)])
def test_the_scratchpad_formatter_is_swappable(scripted, scratchpad, whole):
    replies = [*(call("order", product=letter * 500) for letter in "abcd"), "Done."]
    agent = scripted([order], replies, scratchpad=scratchpad)
    run = agent.run("Order")
    shown = [m.text for m in agent.model.requests[-1].messages if m.type == "tool"]
    assert [len(text) > 500 for text in shown] == [False] * (4 - whole) + [True] * whole
    assert all(len(made.result) > 500 for made in run.calls)


def test_a_timeout_in_a_formatter_is_not_mistaken_for_an_ending(scripted):
    def times_out(steps):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        scripted([], ["Hello."], scratchpad=times_out).run("Hi")


def test_a_changed_agent_goes_on_with_the_conversation(scripted):
    agent = scripted([], ["One."])
    agent.run("1", conversation="c")
    agent.replace(model=ScriptedModel(["Two."]), engine="loop").run("2", conversation="c")
    agent.model = ScriptedModel(["Three."])
    agent.run("3", conversation="c")
    assert [m.text for m in agent.model.requests[0].messages] == ["1", "One.", "2", "Two.", "3"]


def test_memory_is_bounded_and_spares_a_paused_run(scripted):
    agent = scripted([get_price, policy(approval=True)(order)], ["Hi.", call("order", product="a")])
    oldest, paused = agent.run("Hi"), agent.run("Order")
    for _ in range(1000):
        agent.call("nope", {})
    assert agent.load(paused.id) == paused
    with pytest.raises(RunNotFoundError):
        agent.load(oldest.id)


def test_changing_a_returned_call_does_not_change_what_is_approved(scripted):
    agent = scripted([policy(approval=True)(order)], [call("order", product="pen"), "Done."])
    paused = agent.run("Order")
    paused.pending[0].arguments["quantity"] = 99
    paused.messages[1].tool_calls[0]["args"]["quantity"] = 99
    assert agent.resume(paused.id, {"call_1": True}).calls[0].result == "ordered 1 x pen"


@pytest.mark.parametrize(
    ("arguments", "approve", "result"),
    [
        ('{"product": "pen"}', lambda made: True, "ordered 1 x pen"),
        ({"product": "pen"}, lambda made: Approve({"product": "ink"}), "ordered 1 x ink"),
        ({"product": "pen"}, lambda made: Decline("Too dear."), "Too dear."),
        ({"product": "pen"}, None, "APPROVAL_REQUIRED"),
        ('{"product": ', None, "INVALID_JSON"),
        ("[" * 100_000, None, "INVALID_JSON"),
        ("[]", None, "INVALID_JSON"),
    ],
    ids=range(7),
)
def test_a_direct_call_passes_the_gate(arguments, approve, result):
    agent = Agent([policy(approval=True)(order)])
    assert result in agent.call("order", arguments, approve=approve).result


def test_nobody_is_asked_about_a_direct_call_that_is_not_authorised(ran):
    agent = Agent([policy(approval=True, authorize=lambda *_: False)(order)])
    made = agent.call("order", {"product": "pen"}, approve=ran.append)
    assert (error_of(made)["code"], ran) == ("NOT_AUTHORIZED", [])
