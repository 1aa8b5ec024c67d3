"""What a run is given holds on each engine, streamed or not, and across a pause and a restart."""

from datetime import date
from decimal import Decimal
from uuid import UUID

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from pydantic import BaseModel, Field, create_model, field_validator

from callgate import Agent, Store, UsageError, policy
from callgate.testing import ScriptedModel, call
from tests.store.bank import ANN, approve_all, outcomes

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
ENDING = [("placeholder", "{chat_history}"), ("human", "Q: {input}")]
ENDING += [("placeholder", "{agent_scratchpad}")]
REFUND = call("refund", amount=5)


class Invoice(BaseModel):
    """What was paid."""

    total: Decimal = Field(gt=0)
    due: date = Field(alias="dueOn")

    @field_validator("total")
    @classmethod
    def with_tax(cls, total):
        return total * 2


GOOD = call("final_answer", total="6", dueOn="2031-05-17")
VALUE = Invoice(total=6, dueOn=date(2031, 5, 17))


@pytest.fixture(params=["plain", "streamed"])
def restarted(request, bank, engine, tmp_path):
    """Pauses a run, resumes it on a new agent, and gives the run and both agents' requests."""

    def play(text, *replies, prompt=None, **options):
        url = f"sqlite:///{tmp_path / 'store.db'}"
        with Store(url) as store:
            first = bank.agent(REFUND, store=store, engine=engine, prompt=prompt)
            if request.param == "plain":
                run = first.run(text, **options)
            else:
                *_, run = first.stream(text, **options)
        assert (run.status, run.value) == ("paused", None)
        with Store(url) as store:
            second = bank.agent(*replies, store=store, engine=engine, prompt=prompt)
            run = second.resume(run.id, approve_all(run))
            assert second.load(run.id) == run
        return run, first.model.requests[0], second.model.requests

    return play


def contents(request):
    return [message.content for message in request.messages]


def test_images_history_and_variables_survive_a_pause(restarted, bank):
    system = ("system", "{shop} on {day:%d.%m}, {fee:.1f}, {tags}, {user_id}")
    prompt = ChatPromptTemplate([system, ("placeholder", "{examples}"), *ENDING])
    old_call = AIMessage("", tool_calls=[{**call("send_mail", text="x"), "id": "old"}])
    history = [{"role": "user", "content": "Hi"}, old_call, ToolMessage("Sent", tool_call_id="old")]
    variables = {"shop": "{Żabka}", "day": date(2031, 5, 17), "fee": Decimal("1.50")}
    variables |= {"tags": ("a", 1), "user_id": UUID(int=1), "examples": [("human", "E")]}

    run, before, (after,) = restarted(
        HumanMessage(["What is this?", IMAGE]),
        "A cat.",
        prompt=prompt,
        history=history,
        variables=variables,
    )

    question = [{"type": "text", "text": "Q: "}, {"type": "text", "text": "What is this?"}, IMAGE]
    filled = f"{{Żabka}} on 17.05, 1.5, ('a', 1), {UUID(int=1)}"
    assert contents(before) == [filled, "E", "Hi", "", "Sent", question]
    assert contents(after)[:6] == contents(before)
    assert (run.question, bank.effects) == ("What is this?", ["refund 5"])


def test_an_output_type_survives_a_pause_and_ends_the_run_with_no_further_request(restarted):
    wrong = call("final_answer", total=-1, dueOn="soon")

    run, before, after = restarted("Refund", wrong, "It is 6.", GOOD, output_type=Invoice)

    assert (run.status, run.value, outcomes(run)) == ("done", VALUE, ["ok", "refused", "ok"])
    assert (before.tool_choice, len(after), run.usage.requests) == ("required", 3, 4)
    assert run.value.total == 12  # its validator ran once
    assert "dueOn" in after[1].messages[-1].text
    assert "What was paid." in before.tools[-1]["function"]["description"]


def test_a_model_that_only_talks_gives_no_value(make):
    run = make("Six.", "Six!", "SIX.").run("Total?", output_type=Invoice)
    assert (run.status, run.reason, run.value) == ("stopped", "failed_rounds", None)


def test_an_answer_written_beside_a_call_that_failed_is_not_taken(make):
    agent = make([call("refund", amount=5000), GOOD], GOOD, output_type=Invoice)
    run = agent.run("Refund")
    assert (outcomes(run), run.value) == (["refused", "ok", "ok"], VALUE)


def test_a_process_without_the_class_checks_the_schema_and_gives_the_data(bank, store):
    shape = create_model("Gone", total=(int, ...))
    run = bank.agent(REFUND, store=store).run("Refund", output_type=shape)
    shape.__qualname__ = "Renamed"
    agent = bank.agent(call("final_answer", total="x"), call("final_answer", total=6), store=store)

    run = agent.resume(run.id, approve_all(run))

    assert (outcomes(run), run.value) == (["ok", "refused", "ok"], {"total": 6})


def test_a_history_that_is_part_of_the_prompt_is_sent(make):
    prompt = ChatPromptTemplate(ENDING).partial(chat_history=[("human", "I am Ann")])
    agent = make("Hi.", "Ann.", prompt=prompt)

    agent.run("Hello", conversation="c")
    agent.run("Who am I?", conversation="c")

    assert contents(agent.model.requests[0]) == ["I am Ann", "Q: Hello"]
    assert contents(agent.model.requests[1]) == ["I am Ann", "Hello", "Hi.", "Q: Who am I?"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Hi", {"history": [], "conversation": "c"}, "not both"),
        ("Hi", {"history": "earlier"}, "list of messages"),
        ("Hi", {"history": [("wizard", "x")]}, "list of messages"),
        ("Hi", {"variables": {"input": "x"}}, "variables"),
        ("Hi", {"output_type": type("Plain", (), {})}, "Pydantic"),
        ("Hi", {"run_id": ""}, "run_id"),
        ([], {}, "empty"),
        ([HumanMessage("a"), AIMessage("b")], {}, "history="),
        (AIMessage("b"), {}, "HumanMessage"),
    ],
)
def test_a_wrong_input_is_named(bank, text, options, message):
    with pytest.raises(UsageError, match=message):
        bank.agent().run(text, **options)


@pytest.mark.parametrize(("honoured", "output"), [(True, '{"n":1}'), (False, "One.")])
def test_return_direct_is_honoured_by_option(any_store, engine, honoured, output):
    @policy(approval=True)
    @tool(return_direct=True)
    def count() -> dict:
        """Count."""
        return {"n": 1}

    model = ScriptedModel([call("count"), "One.", "Bye."])
    agent = Agent([count], model=model, engine=engine, store=any_store, return_direct=honoured)
    run = agent.run("Count", conversation="c")

    run = agent.resume(run.id, approve_all(run))
    agent.run("Thanks", conversation="c")

    assert (run.status, run.output, agent.load(run.id).output) == ("done", output, output)
    assert contents(model.requests[-1])[-2:] == [output, "Thanks"]


def test_a_uuid_user_is_the_same_after_a_resume(any_store):
    owner = UUID(int=7)

    @policy(approval=True, authorize=lambda caller, _: caller["user"] == owner)
    def close_account() -> str:
        return "closed"

    model = ScriptedModel([call("close_account"), "Closed."])
    agent = Agent([close_account], model=model, store=any_store)
    run = agent.run("Close it", context={"user": owner})
    assert outcomes(agent.resume(run.id, approve_all(run))) == ["ok"]


def test_the_executor_announces_each_action_and_the_finish_once(bank):
    seen = []

    class Listener(BaseCallbackHandler):
        def on_agent_action(self, action, **_):
            seen.append(action.tool)

        def on_agent_finish(self, finish, **_):
            seen.append(finish.return_values["output"])

    agent, config = bank.agent(call("find_ticket"), REFUND, "Done."), {"callbacks": [Listener()]}
    run = agent.run("Refund", context=ANN, config=config)
    agent.resume(run.id, approve_all(run), config=config)

    assert seen == ["find_ticket", "refund", "Done."]
