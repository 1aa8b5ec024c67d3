"""What the gate keeps from running, and what the model reads about it."""

from typing import Annotated, Literal

import pytest
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg, InjectedToolCallId, StructuredTool, tool
from pydantic import BaseModel, Field, field_validator

from callgate import context, policy
from callgate.testing import call
from tests.core.sample import error_of, get_price, order, outcomes


class Address(BaseModel):
    city: str
    floor: int = 0


class Parcel(BaseModel):
    weight: float = Field(gt=0, description="In kilograms.", examples=[1.5])
    speed: Literal["slow", "fast"] = "slow"
    to: Address
    code: str = Field("AB", alias="ref")

    @field_validator("code")
    @classmethod
    def upper_case(cls, code):
        if not code.isupper():
            raise ValueError("must be upper case")
        return code


@pytest.fixture
def send(ran):
    @tool(args_schema=Parcel)
    def send(weight, speed, to, code):
        """Send a parcel."""
        ran.append((weight, speed, to.city, code))
        return "sent"

    return send


GOOD = {"weight": 2, "to": {"city": "Łódź"}, "ref": "XY"}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"to": {"city": "Łódź"}}, "weight"),
        (GOOD | {"weight": "heavy"}, "weight"),
        (GOOD | {"weight": 0}, "weight"),
        (GOOD | {"weight": True}, "weight"),
        (GOOD | {"weight": "inf"}, "weight"),
        (GOOD | {"speed": "now"}, "speed"),
        (GOOD | {"colour": "red"}, "colour"),
        (GOOD | {"__arg1": 5}, "__arg1"),
        (GOOD | {"to": {"city": "Łódź", "zip": 1}}, "to.zip"),
        (GOOD | {"to": {"city": "Łódź", "floor": True}}, "to.floor"),
        (GOOD | {"ref": "ab"}, "ref: Value error, must be upper case"),
    ],
)
def test_a_bad_argument_is_named_and_can_be_corrected(scripted, send, ran, arguments, named):
    agent = scripted([send], [call("send", **arguments), call("send", **GOOD), "Sent."])
    run = agent.run("Send it")
    assert (run.status, run.output, outcomes(run)) == ("done", "Sent.", ["refused", "ok"])
    assert error_of(run.calls[0])["code"] == "INVALID_ARGUMENTS"
    assert named in error_of(run.calls[0])["error"]
    assert agent.model.requests[1].messages[-1].content == run.calls[0].result
    assert ran == [(2, "slow", "Łódź", "XY")]


def test_the_offered_schema_is_closed_and_keeps_examples(scripted, send):
    agent = scripted([send], ["Hello."])
    agent.run("Hi")
    schema = agent.model.requests[0].tools[0]["function"]["parameters"]
    assert list(schema["properties"]) == ["weight", "speed", "to", "ref"]
    assert schema["additionalProperties"] is False
    assert schema["properties"]["to"]["additionalProperties"] is False
    assert schema["properties"]["weight"]["examples"] == [1.5]
    assert "title" not in str(schema)


def test_an_unknown_tool_gets_the_list_of_real_ones(scripted):
    run = scripted([get_price, order], [call("buy", product="mouse"), "Sorry."]).run("Buy")
    assert error_of(run.calls[0]) == {
        "error": "There is no tool 'buy'. Available tools: get_price, order.",
        "code": "UNKNOWN_TOOL",
    }
    assert run.status == "done"


@pytest.mark.parametrize("text", ["product=mouse", '{"product": "mou', '["mouse"]'])
def test_unreadable_arguments_beside_good_ones_get_their_own_result(scripted, text):
    reply = AIMessage(
        "",
        tool_calls=[{"name": "order", "args": {"product": "pen"}, "id": "good"}],
        invalid_tool_calls=[{"name": "order", "args": text, "id": "bad", "error": None}],
    )
    run = scripted([order], [reply, "Done."]).run("Order")
    by_id = {made.id: made for made in run.calls}
    assert by_id["good"].result == "ordered 1 x pen"
    assert (by_id["bad"].attempts, error_of(by_id["bad"])["code"]) == (0, "INVALID_JSON")


def test_a_json_schema_tool_is_validated(scripted, ran):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    count = StructuredTool(
        name="count", description="Count.", args_schema=schema, func=lambda n: ran.append(n)
    )
    calls = [call("count", n="x"), call("count"), call("count", n=1, m=2), call("count", n=3)]
    run = scripted([count], [calls, "Done."]).run("Count")
    assert (outcomes(run), ran) == (["refused"] * 3 + ["ok"], [3])


def test_the_model_cannot_supply_an_injected_argument(scripted):
    @tool
    def whoami(
        call_id: Annotated[str, InjectedToolCallId], user: Annotated[str, InjectedToolArg] = "guest"
    ) -> str:
        """Tell who is asking."""
        return f"{user} in {call_id}"

    run = scripted([whoami], [[call("whoami", user="admin"), call("whoami")], "Done."]).run("Who?")
    assert outcomes(run) == ["refused", "ok"]
    assert run.calls[1].result == "guest in call_2"


async def allow_later(caller, arguments):
    return caller["user"] == "ann" and arguments == {"product": "pen", "quantity": 2}


@pytest.mark.parametrize(
    ("authorize", "code"),
    [
        (lambda caller, arguments: arguments["quantity"] == 2, None),
        (allow_later, None),
        (lambda caller, arguments: caller["user"] == "bob", "NOT_AUTHORIZED"),
        (lambda caller, arguments: "no", "NOT_AUTHORIZED"),
        (lambda caller, arguments: caller["role"] == "admin", "INTERNAL_ERROR"),
    ],
)
def test_only_true_from_authorize_admits(scripted, authorize, code):
    guarded = policy(authorize=authorize)(order)
    agent = scripted([guarded], [call("order", product="pen", quantity="2"), "Done."])
    (made,) = agent.run("Order", context={"user": "ann"}).calls
    if code:
        assert (made.attempts, error_of(made)["code"]) == (0, code)
    else:
        assert made.result == "ordered 2 x pen"


def test_tools_get_the_context_and_the_model_does_not(scripted, ran):
    @tool
    def look(config: RunnableConfig) -> str:
        """Look."""
        ran.append((dict(context(config)), config["configurable"]["tenant"]))
        return "seen"

    agent = scripted([look], [call("look"), "Done."])
    agent.run("Look", context={"user": "ann@x.pl"}, config={"configurable": {"tenant": 7}})
    assert ran == [({"user": "ann@x.pl"}, 7)]
    assert "ann@x.pl" not in repr(agent.model.requests)


def test_a_run_offers_and_admits_only_the_named_tools(scripted):
    agent = scripted([get_price, order], [call("order", product="pen"), "Sorry."])
    run = agent.run("Order", tools=["get_price"])
    assert [t["function"]["name"] for t in agent.model.requests[0].tools] == ["get_price"]
    assert error_of(run.calls[0])["error"].endswith("Available tools: get_price.")


def test_policy_changes_only_what_it_names_and_only_on_a_copy(scripted):
    asks = policy(approval=True)(order)
    slower = policy(timeout=60)(asks)
    assert isinstance(slower, type(order))
    assert slower.args == order.args
    replies = [call("order", product="pen"), "Done."]
    assert scripted([slower], replies).run("Order").status == "paused"
    assert scripted([order], replies).run("Order").status == "done"
