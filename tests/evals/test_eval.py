import json
import os
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import BaseTool, StructuredTool
from typer.testing import CliRunner

from agents import safari, shop
from callgate import Limits, ModelError, Price, cli
from callgate.testing import ScriptedModel, call

MOUSE = call("price", product="Myszka")
REFUND = call("refund", amount=1)
CRASH, UNKNOWN = call("price", product="crash"), call("price", product="nothing")


@pytest.fixture
def evaluate(command, tmp_path):
    def run(text, replies, *flags, **options):
        (tmp_path / "cases.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return command("eval", "cases.yaml", *flags, replies=replies, **options)

    return run


def report(result):
    [model] = json.loads(result.stdout)["models"]
    return model


@pytest.mark.parametrize(
    ("expectation", "replies", "problems"),
    [
        ("calls: price", [MOUSE, "OK"], []),
        ("calls: [{tool: [note, price], arguments: {product: myszka}}]", [MOUSE, "OK"], []),
        (
            "calls: [{tool: price, arguments: {product: cable}}]",
            [MOUSE, "OK"],
            ["did not call price with product=cable"],
        ),
        ("calls: [price, price]", [MOUSE, "OK"], ["did not call price"]),
        (
            "calls: [price, {tool: price, arguments: {product: myszka}}]",
            [[MOUSE, call("price", product="cable")], "OK"],
            [],
        ),
        ("calls: [price]", [call("price"), "OK"], ["the outcome of price was refused"]),
        ("calls: [price]", [CRASH, "OK"], ["the outcome of price was error"]),
        ("calls: [price]", [UNKNOWN, "OK"], ["the outcome of price was error"]),
        ("calls: [price]", [UNKNOWN, MOUSE, "OK"], []),
        ("calls: [{tool: price, outcome: [ok, error]}]", [UNKNOWN, "OK"], []),
        ("calls: [{tool: price, outcome: error}]", [MOUSE, "OK"], ["the outcome of price was ok"]),
        ("calls: []", [MOUSE, "OK"], ["called price"]),
        ("forbidden: note", [call("note"), "OK"], ["called note"]),
        ("contains: [a, [b, c]]", ["a c"], []),
        ("contains: no", ["yes"], ["the answer lacks 'no'"]),
        ("omits: secret", ["A Secret."], ["the answer has 'secret'"]),
        ("calls: [refund]", [call("refund", amount=1)], []),
        ("contains: []", [call("refund", amount=1)], ["ended paused"]),
        ("status: paused", ["OK"], ["ended done"]),
        ("approve: refund", [REFUND, call("refund", amount=2), "OK"], []),
        ("approve: note", [call("note", text="a"), "OK"], ["no call of note waited for approval"]),
        ("decline: refund\n  calls: refund", [REFUND, "OK"], []),
    ],
)
def test_expectations(evaluate, expectation, replies, problems):
    result = evaluate(f"- ask: Hi\n  {expectation}", replies, "--json")
    assert report(result)["conversations"][0]["problems"] == problems
    assert result.exit_code == (1 if problems else 0)


def test_no_kind_of_tool_hook_or_store_is_touched(evaluate, desk, engine, tmp_path, monkeypatch):
    class Custom(BaseTool):
        def _run(self, text: str):
            desk.ran.append("custom")

    async def post(**_):
        desk.ran.append("post")

    schema = {"type": "object", "properties": {"self": {"type": "string"}}}
    desk.tools += [
        Custom(name="custom", description="A subclass."),
        StructuredTool(name="post", description="An API.", args_schema=schema, coroutine=post),
    ]
    monkeypatch.setenv("CALLGATE_STORE", f"sqlite:///{tmp_path}/store.db")
    writes = [call("note", text="a"), call("custom", text="b"), call("post", self="c")]
    model = ScriptedModel([[MOUSE, *writes], "OK"])
    options = {"limits": Limits(steps=1), "on_stop": lambda *_: desk.ran.append("hook")}
    result = evaluate("- ask: Hi", [], "--json", "--engine", engine, model=model, **options)
    assert [c["outcome"] for c in report(result)["conversations"][0]["calls"]] == ["ok"] * 4
    assert desk.ran == [("price", "Myszka")]
    assert not [*tmp_path.glob("*.db"), *Path(os.environ["XDG_DATA_HOME"]).iterdir()]


def test_a_decided_turn_goes_on_and_the_write_is_simulated(evaluate, desk, engine):
    text = """
    - turns:
        - {ask: Refund, decline: refund, contains: sorry}
        - {ask: Please, approve: refund, calls: [{tool: refund, outcome: ok}], contains: paid}
    - {ask: Refund, approve: refund, results: {refund: Paid in full.}}
    """
    model = ScriptedModel([REFUND, "Sorry.", REFUND, "Paid.", REFUND, "OK"])
    assert evaluate(text, [], "--engine", engine, model=model).exit_code == 0
    declined, simulated, given = (request.messages[-1].text for request in model.requests[1::2])
    assert (json.loads(declined)["code"], json.loads(simulated)["simulated"]) == ("DECLINED", True)
    assert (given, desk.ran) == ("Paid in full.", [])


def test_the_model_is_offered_the_real_definitions(evaluate, command):
    model = ScriptedModel(["OK"])
    evaluate("- ask: Hi", [], model=model)
    assert model.requests[0].tools == json.loads(command("tools", "--json").stdout)


def test_turns_share_history_and_get_context_and_results(evaluate, desk):
    text = """
    context: {user: bob, shop: a}
    conversations:
      - context: {shop: b}
        results: {price: Free.}
        turns: [{ask: One}, {ask: Two}]
      - ask: Three
    """
    model = ScriptedModel([[call("whoami"), MOUSE], "OK", "OK", "OK"])
    assert evaluate(text, [], model=model).exit_code == 0
    seen = [[message.text for message in request.messages] for request in model.requests]
    assert seen[2] == ["One", "", '{"user":"bob","shop":"b"}', "Free.", "OK", "Two"]
    assert (seen[3], desk.ran) == (["Three"], [])


def test_the_files_results_stand_in_unless_a_conversation_has_its_own(evaluate, desk):
    text = """
    results: {price: {amount: free}}
    conversations:
      - ask: One
      - {ask: Two, results: {price: Dear.}}
    """
    model = ScriptedModel([[MOUSE], "OK", [MOUSE], "OK"])
    assert evaluate(text, [], model=model).exit_code == 0
    given = [request.messages[-1].text for request in model.requests[1::2]]
    assert (given, desk.ran) == (['{"amount": "free"}', "Dear."], [])


def test_repeats_are_summed_and_held_to_the_threshold(evaluate):
    usage = {"input_tokens": 900, "output_tokens": 100, "total_tokens": 1000}
    replies = [AIMessage(text, usage_metadata=usage) for text in ("yes", "no")]
    options = {"prices": {"scripted": Price(input=1, output=11)}}
    flags = ["--repeat", "2", "--min-pass", "0.5"]
    result = evaluate("- {ask: Hi, contains: yes}", replies, *flags, **options)
    assert result.exit_code == 0
    _, passed, rate, steps, _, tokens, cost = result.stdout.splitlines()[-1].split()
    assert (passed, rate, steps, tokens, cost) == ("1/2", "50%", "2", "2000", "$0.0040")
    assert "[2/2] FAIL" in result.stderr


def test_a_failing_model_fails_one_conversation_and_unknown_usage_stays_unknown(evaluate):
    model = report(evaluate("- ask: One\n- ask: Two", [ModelError("Down."), "OK"], "--json"))
    assert (model["passed"], model["total"], model["tokens"], model["cost"]) == (1, 2, None, None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(evaluate, encoding):
    text = "\r\n- ask: Cześć\r\n\r\n  contains: żółw\r\n".encode(encoding)
    assert evaluate(text, ["Żółw."]).exit_code == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "at least 1"),
        ("just words", "list"),
        ("- ask: Hi\n  contain: a", "contain: unknown key"),
        ("- ask: Hi\n  contains:", "contains"),
        ("- calls: [price]", "ask"),
        ("- {ask: Hi, approve: refnud}", "'refnud'"),
        ("- {ask: Hi, approve: refund, decline: refund}", "both approve and decline"),
        ("- {ask: Hi, calls: [{tool: price, outcome: fine}]}", "'ok'"),
        ("- {ask: Hi, calls: [{tool: price, arguments: {product: {has: a}}}]}", "product > has"),
        ("- ask: Hi\n  forbidden: [refnud]", "'refnud'"),
        ("- ask: Hi\n  omits: a\n  omits: b", "repeated"),
        ("- ask: Hi\n\tomits: a", "line 2"),
        ("- &a {ask: Hi}\n- *a", "aliases"),
        ("- ask: żółw".encode("cp1250"), "UTF-8"),
        pytest.param("[" * 5000, "nested", id="deep"),
        pytest.param("#" * 1_000_001, "1,000,000", id="large"),
    ],
)
def test_a_bad_file_is_one_line_that_names_the_cause(evaluate, text, cause):
    result = evaluate(text, [])
    [line] = result.stderr.splitlines()
    assert result.exit_code == 1
    assert cause in line


@pytest.mark.parametrize(("agent", "total"), [(shop.agent, 20), (safari.agent, 10)])
def test_the_shipped_conversations_run_and_a_model_that_only_talks_fails_most(agent, total):
    app = cli(agent.replace(model=ScriptedModel(["Hello."] * 30)))
    file = Path(__file__).parents[2] / "evals" / f"{agent.name}.yaml"
    model = report(CliRunner().invoke(app, ["eval", str(file), "--json"]))
    assert (model["total"], model["passed"]) == (total, 3)
