"""`evaluate` from Python. test_eval.py has the file's form and the command."""

import json
import sys
from datetime import date
from decimal import Decimal

import pytest
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from pydantic import BaseModel, SecretStr

from callgate import Agent, Limits, ModelError, RunNotFoundError, UsageError, compare, evaluate
from callgate.testing import ScriptedModel, call

MOUSE = call("price", product="mouse")


def column(rows, key):
    return [row[key] for row in rows]


def test_a_list_scores_as_the_same_file_does(desk, tmp_path):
    (file := tmp_path / "cases.yaml").write_text(
        "- Hello\n"
        "- {ask: Price, calls: [price], contains: [249, 2027-01-08, 12.50]}\n"
        "- {ask: Refund, calls: [{tool: refund, arguments: {amount: 5}}]}\n"
        "- turns: [One, {ask: Two, omits: 7}]\n"
    )
    listed = [
        "Hello",
        {"ask": "Price", "calls": ["price"], "contains": (249, date(2027, 1, 8), Decimal("12.5"))},
        {"ask": "Refund", "calls": [{"tool": "refund", "arguments": {"amount": 5}}]},
        {"turns": ["One", {"ask": "Two", "omits": 7}]},
    ]
    replies = ["Hi.", MOUSE, "249 on 2027-01-08, then 12,50.", call("refund", amount=5), "6", "7"]
    for cases in (file, str(file), listed, iter(listed), {"conversations": listed}):
        result = evaluate(Agent(desk.tools), cases, models=[ScriptedModel(replies)])
        assert column(result.rows, "problems") == [[], [], [], ["turn 2: the answer has '7'"]]
        assert column(result.summary, "pass_rate") == [0.75]


def test_models_of_one_name_each_get_a_row_and_labels_can_be_given():
    cases = [{"ask": "Hi", "contains": "yes"}]
    models = [ScriptedModel(["yes"] * 4), ScriptedModel(["no"] * 4).with_retry()]
    listed = evaluate(Agent(), cases, models=models, repeat=2).summary
    assert (column(listed, "passed"), column(listed, "total")) == ([2, 0], [2, 2])
    named = evaluate(Agent(), cases, models=dict(zip("ab", models, strict=True)))
    assert [line.split()[:3] for line in repr(named).splitlines()[1:3]] == [
        ["a", "1/1", "100%"],
        ["b", "0/1", "0%"],
    ]


def test_no_fallback_answers_for_the_model_on_trial():
    agent = Agent(model=[ScriptedModel([ModelError("Down.")]), ScriptedModel(["Hi."])])
    [row] = evaluate(agent, ["Hi"], scorer=lambda case, run: 1).rows
    assert (row["passed"], row["score"]) == (False, 0)


def ratio(case, run):
    return None if case["expected"] is None else int(run.output) / case["expected"]


async def awaited_ratio(case, run):
    return ratio(case, run)


@pytest.mark.parametrize("scorer", [ratio, awaited_ratio])
def test_a_scorer_scores_passes_and_fails(scorer):
    cases = [*[{"ask": "Guess", "expected": 4}] * 4, "Hello"]
    agent = Agent(model=ScriptedModel(["4", "2", "0", "Four.", "Hi."]))
    result = evaluate(agent, cases, scorer=scorer)
    assert column(result.rows, "score") == [1, 0.5, 0, 0, None]
    assert column(result.rows, "passed") == [True, True, False, False, True]
    assert "ValueError" in result.rows[3]["problems"][0]
    assert column(result.summary, "score") == [0.375]


def test_context_and_variables_go_from_the_widest_to_the_narrowest(desk):
    messages = [("human", "{a}{b} {input}"), ("placeholder", "{agent_scratchpad}")]
    model = ScriptedModel([call("whoami"), "OK"])
    agent = Agent(desk.tools, prompt=ChatPromptTemplate(messages), model=model)
    cases = {
        "context": {"user": "file", "shop": "file", "till": "file"},
        "variables": {"a": 1, "b": 1},
        "conversations": [{"ask": "Hi", "context": {"till": 3}, "variables": {"b": 2}}],
    }
    [row] = evaluate(agent, cases, context={"shop": "given", "till": "given"}).rows
    assert json.loads(row["runs"][0].calls[0].result) == {
        "user": "file",
        "shop": "given",
        "till": 3,
    }
    assert model.requests[0].messages[0].text == "12 Hi"


def test_a_typed_answer_is_no_call_of_a_tool_and_reaches_the_scorer():
    class Total(BaseModel):
        amount: int

    agent = Agent(output_type=Total, model=ScriptedModel([call("final_answer", amount=7)] * 2))
    typed = {"tool": "final_answer", "arguments": {"amount": 7}}
    cases = [{"ask": "Sum", "calls": [], "contains": 7}, {"ask": "Sum", "calls": [typed]}]
    result = evaluate(agent, cases, scorer=lambda case, run: run.value == Total(amount=7))
    assert column(result.rows, "problems") == [[], []]


def test_a_sub_agent_is_sandboxed_and_its_calls_are_judged(desk):
    inner = Agent(
        desk.tools,
        name="clerk",
        model=ScriptedModel([[MOUSE, call("note", text="a")], "Noted.", call("refund", amount=1)]),
        limits=Limits(steps=1),
        on_stop=lambda *_: desk.ran.append("hook"),
    )
    ask = call("clerk", input="Do it.")
    outer = Agent([inner.as_tool(description="A clerk.")], model=ScriptedModel([ask, "OK", ask]))
    outer.tools.append(outer.as_tool(name="itself", description="The same agent."))
    cases = [{"ask": "Hi", "calls": "price", "forbidden": "note"}, {"ask": "Hi", "calls": "refund"}]
    assert column(evaluate(outer, cases).rows, "problems") == [["called note"], []]
    assert desk.ran == [("price", "mouse")]


def test_a_sub_agent_s_call_can_be_approved_for_a_caller_with_a_secret(desk):
    inner = Agent(
        desk.tools, name="clerk", model=ScriptedModel([call("refund", amount=1), "Paid."])
    )
    model = ScriptedModel([call("clerk", input="Refund."), "OK"])
    outer = Agent([inner.as_tool(description="A clerk.")], model=model)
    context = {"user": "ann", "token": SecretStr("sesame")}
    [row] = evaluate(outer, [{"ask": "Hi", "approve": "refund"}], context=context).rows
    assert [(each["name"], each["outcome"]) for each in row["calls"]] == [
        ("clerk", "ok"),
        ("refund", "ok"),
    ]
    assert (row["passed"], row["answers"], desk.ran) == (True, ["OK"], [])


def test_a_paused_trial_cannot_be_resumed_on_the_original_agent(desk):
    agent = Agent(desk.tools, model=ScriptedModel([call("refund", amount=1)] * 3))
    runs = [
        *compare(agent, "Refund").runs.values(),
        *compare({"one": agent}, "Refund").runs.values(),
        *evaluate(agent, ["Refund"]).rows[0]["runs"],
    ]
    assert [run.status for run in runs] == ["paused"] * 5
    for run in runs:
        with pytest.raises(RunNotFoundError):
            agent.resume(run.id, {run.pending[0].id: True})
    assert desk.ran == []


@tool
def stock(product: str) -> int:
    """Count a product."""
    return 7


def test_a_bare_tool_that_was_simulated_is_named_with_its_remedy(desk, command, tmp_path):
    def agent(*calls):
        return Agent(desk.tools, model=ScriptedModel([*calls, "Some."]))

    desk.tools.append(stock)
    count = call("stock", product="mouse")
    (tmp_path / "cases.yaml").write_text("- {ask: Count, contains: 7}")
    result = evaluate(agent(count), "cases.yaml")
    for shown in (
        repr(result),
        result._repr_html_(),
        compare({"a": agent(count)}, "Count").note,
        command("eval", "cases.yaml", replies=[count, "Some."]).stderr,
    ):
        assert "stock. Put @policy(read_only=True)" in shown
    assert "policy" not in evaluate(agent(MOUSE), ["Count"]).note
    assert "policy" not in evaluate(agent(count), [{"ask": "Count", "results": {"stock": 7}}]).note


def test_the_plot_has_each_model_and_only_the_plot_needs_matplotlib(monkeypatch, tmp_path):
    models = {r"$\cheap$": ScriptedModel(["no", "yes"]), "dear": ScriptedModel(["yes", "yes"])}
    result = evaluate(Agent(), ["A", "B"], models=models, scorer=lambda _, run: run.output == "yes")
    figure = result.plot()
    figure.savefig(tmp_path / "plot.png")
    passed, _, seconds = figure.axes
    assert [bar.get_width() for bar in passed.patches] == [0.5, 1]
    assert [label.get_text() for label in passed.get_yticklabels()] == list(models)
    assert [len(line.get_xdata()) for line in seconds.lines] == [2, 2]
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "50%" in result._repr_html_()
    with pytest.raises(UsageError, match="matplotlib"):
        result.plot()


@pytest.mark.parametrize(
    ("cases", "options", "cause"),
    [
        ([], {}, "at least 1"),
        (None, {}, "list"),
        ("lost.yaml", {}, "No such file"),
        ([{"question": "Hi"}], {}, "question: unknown key"),
        ([{"ask": "Hi", "calls": ["lost"]}], {}, "'lost'"),
        (["Hi"], {"repeat": 0}, "repeat"),
        (["Hi"], {"context": "ann"}, "mapping"),
        (["Hi"], {"scorer": "exact"}, "function"),
        (["Hi"], {"scorer": lambda case, run: "good"}, "'good'"),
    ],
)
def test_a_mistake_is_named(cases, options, cause):
    with pytest.raises(UsageError, match=cause):
        evaluate(Agent(model=ScriptedModel(["Hi."])), cases, **options)
