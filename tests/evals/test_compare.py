import json
import threading
from itertools import count

import pytest
from langchain_core.messages import AIMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from pydantic import BaseModel

from callgate import Agent, Limits, ModelError, Price, RunNotFoundError, Store, compare, policy
from callgate.testing import ScriptedModel, call
from prompts.scratchpad import full, shorten_old

CUT_OFF = AIMessage("", invalid_tool_calls=[{"id": "x", "name": "price", "args": '{"product": "a'}])
SCRIPTS = {
    "a chain": [call("price", product="a"), call("note", text="b"), "Done."],
    "twins": [
        [call("price", product="a")] * 2,
        call("note", text="b"),
        call("note", text="b"),
        ".",
    ],
    "circles": [*[call("price", product="a")] * 4, "Done."],
    "failing in circles": [*[call("price", product="nothing")] * 3, "Sorry."],
    "faults": [CUT_OFF, [call("lost"), call("price"), call("price", product="crash")], "Sorry."],
    "a pause": [call("price", product="a"), call("refund", amount=1)],
    "the step limit": [*(call("price", product=str(n)) for n in range(10)), "Out of steps."],
}


def assert_alike(comparison):
    assert comparison.identical
    for by_engine in (comparison.requests, comparison.endings):
        assert by_engine["executor"] == by_engine["loop"] == by_engine["graph"]


@pytest.mark.parametrize("replies", SCRIPTS.values(), ids=SCRIPTS)
def test_the_engines_match_and_nothing_runs_twice(desk, engine, replies):
    Agent(desk.tools, model=ScriptedModel(replies)).run("Hi")
    once = desk.ran.copy()
    desk.ran.clear()
    model = ScriptedModel(replies)
    comparison = compare(Agent(desk.tools, model=model, engine=engine), "Hi")
    assert_alike(comparison)
    assert len(comparison.requests["loop"]) == len(model.requests) == len(replies)
    assert sorted(desk.ran) == sorted(once)


def spending(*calls):
    usage = {"input_tokens": 900, "output_tokens": 100, "total_tokens": 1000}
    return AIMessage("", tool_calls=[{**c, "id": c["name"]} for c in calls], usage_metadata=usage)


class Total(BaseModel):
    amount: int


PRICE, ANSWER = call("price", product="a"), call("final_answer", amount=7)
PRICES = {"scripted": Price(input=1000, output=1000)}
ENDINGS = {
    "tokens": ({"limits": Limits(tokens=10)}, [spending(PRICE)], "stopped (tokens)"),
    "cost": ({"limits": Limits(cost=0.5), "prices": PRICES}, [spending(PRICE)], "stopped (cost)"),
    "no time at all": ({"limits": Limits(seconds=1e-9)}, [], "stopped (seconds)"),
    "a value": ({"output_type": Total}, [PRICE, call("final_answer"), ANSWER], "done"),
    "words for a value": ({"output_type": Total}, ["Seven."] * 3, "stopped (failed_rounds)"),
    "words, then a value": ({"output_type": Total}, ["Seven.", ANSWER], "done"),
    "a pause beside a read": (
        {},
        [[PRICE, call("refund", amount=1)]],
        "paused for approval of refund",
    ),
}


@pytest.mark.parametrize(("options", "replies", "ending"), ENDINGS.values(), ids=ENDINGS)
def test_the_engines_end_alike(desk, options, replies, ending):
    comparison = compare(Agent(desk.tools, model=ScriptedModel(replies), **options), "Hi")
    assert_alike(comparison)
    assert comparison.endings["graph"] == ending
    assert comparison.runs["graph"].value == (Total(amount=7) if ending == "done" else None)


@pytest.mark.parametrize(
    ("last", "ending"),
    [("249.", "done"), (call("refund", amount=1), "paused for approval of refund")],
)
def test_a_sub_agent_runs_once_for_all_engines(desk, engine, last, ending):
    model = ScriptedModel([PRICE, last])
    clerk = Agent(desk.tools, name="clerk", model=model).as_tool(description="A clerk.")
    replies = [call("clerk", input="Price?"), "Done."]
    comparison = compare(Agent([clerk], model=ScriptedModel(replies), engine=engine), "Hi")
    assert_alike(comparison)
    assert comparison.endings[engine] == ending
    assert (len(model.requests), desk.ran) == (2, [("price", "a")])


def test_variables_fill_the_prompt_in_each_kind_of_comparison(desk):
    messages = [("human", "{shop}: {input}"), ("placeholder", "{agent_scratchpad}")]
    model = ScriptedModel([ANSWER] * 2)
    agent = Agent(desk.tools, prompt=ChatPromptTemplate(messages), model=model, output_type=Total)
    for agents, fault in [(agent, None), ({"a": agent}, None), (agent, "tool-error")]:
        sides = compare(agents, "Hi", variables={"shop": "Lamps"}, fault=fault).requests.values()
        assert {side[0]["messages"][0]["content"] for side in sides} == {"Lamps: Hi"}


def test_a_timeout_is_replayed_without_waiting():
    release, started = threading.Event(), []

    @policy(timeout=0.05)
    @tool
    def slow() -> str:
        """Hang."""
        started.append(1)
        release.wait(10)

    model = ScriptedModel([call("slow"), call("slow"), "Unknown."])
    comparison = compare(Agent([slow], model=model), "Hi")
    release.set()
    assert comparison.identical
    assert started == [1]


def test_a_real_difference_is_found(command):
    stamps = count()

    def stamping(steps):
        return [*steps, AIMessage(f"stamp {next(stamps)}")] if steps else steps

    replies = [call("price", product="a"), "Done."]
    result = command("compare", "Hi", replies=replies, scratchpad=stamping)
    assert result.exit_code == 1
    assert "Request 1: identical" in result.stdout
    assert "Request 2: different" in result.stdout


def test_among_several_agents_only_reads_run_and_nothing_is_kept(desk, tmp_path):
    stopped, file = [], tmp_path / "store.db"
    agent = Agent(
        desk.tools,
        store=Store(f"sqlite:///{file}"),
        on_stop=lambda *run: stopped.append(run),
        limits=Limits(steps=1),
    )
    replies = [[call("price", product="a"), call("note", text="b")], "Done."]
    models = {"a": replies, "b": replies, "down": [ModelError("No credit.")]}
    sides = {label: agent.replace(model=ScriptedModel(each)) for label, each in models.items()}
    comparison = compare(sides, "Hi")
    assert (desk.ran, stopped) == ([("price", "a")] * 2, [])
    with pytest.raises(RunNotFoundError):
        agent.load(comparison.runs["a"].id)
    assert comparison.endings["a"] == "stopped (steps)"
    assert "No credit." in comparison.endings["down"]


def test_scratchpads_differ_only_once_a_result_is_old(desk):
    replies = [*(call("price", product=letter * 500) for letter in "abc"), "Done."]
    sides = {
        formatter.__name__: Agent(desk.tools, model=ScriptedModel(replies), scratchpad=formatter)
        for formatter in (full, shorten_old)
    }
    pairs = zip(*compare(sides, "Hi").requests.values(), strict=True)
    assert [first == second for first, second in pairs] == [True, True, True, False]


def test_the_command_takes_prompts_as_files_text_or_names(command, tmp_path):
    (tmp_path / "short.txt").write_text("Mów {krótko}.\n", encoding="utf-8-sig")
    prompts = ["default", "short.txt", "Be long. " * 99, "prompts.safari:PROMPT"]
    flags = [f"--prompt={prompt}" for prompt in prompts]
    result = command("compare", "Hi", *flags, "--scratchpad=full", "--json", replies=["A."] * 4)
    sides = json.loads(result.stdout)["sides"]
    openings = [side["requests"][0]["messages"][0]["content"][:13] for side in sides]
    assert openings == ["Hi", "Mów {krótko}.", "Be long. Be l", "You help trav"]


@pytest.mark.parametrize("flag", ["--prompt=lost.txt", "--prompt=no:where", "--scratchpad=lost"])
def test_an_unknown_variant_is_one_line(command, flag):
    result = command("compare", "Hi", flag)
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert "Unexpected" not in result.stderr


@pytest.mark.parametrize(
    ("fault", "stock", "textbook", "code"),
    [
        ("cut-off", 'ran price {"product": "keyb"}', "empty answer", "INVALID_JSON"),
        ("invalid-json", "empty answer", "empty answer", "INVALID_JSON"),
        ("unknown-tool", "answered", "KeyError", "UNKNOWN_TOOL"),
        ("bad-argument", "ValidationError", "ValidationError", "INVALID_ARGUMENTS"),
        ("tool-error", "ToolError", "ToolError", "TOOL_ERROR"),
    ],
)
def test_what_each_agent_does_with_a_fault(desk, fault, stock, textbook, code):
    tools = [policy(authorize=lambda context, arguments: True)(each) for each in desk.tools]
    comparison = compare(Agent(tools, model="openai:never-loaded"), "keyboard", fault=fault)
    assert stock in comparison.endings["stock executor"]
    assert textbook in comparison.endings["textbook loop"]
    for run in comparison.runs.values():
        assert (run.status, json.loads(run.calls[0].result)["code"]) == ("done", code)
    assert (len(comparison.runs), desk.ran) == (3, [])
