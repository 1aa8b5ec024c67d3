"""Scripts for the stock `AgentExecutor` print and send the same once they are ported."""

import json
import re
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path

import pytest

from callgate.testing import call
from tests.porting.server import serving

SCRIPTS = sorted(Path(__file__).with_name("scripts").glob("*.py"))
REPLIES = {
    "vowels": [call("count_vowels", word="sequoia"), "It has five."],
    "a tree": ["Yes, a redwood."],
    "I live in": ["Noted."],
    "Where do I live": ["I do not know."],
    "weather": [call("forecast", city="Gdańsk"), "Sleet, 4 degrees."],
    "jam": [[call("look", room="attic"), call("look", room="cellar")], "In the cellar."],
    "Tidy": [call("look", room="attic"), call("throw_away", room="attic"), "Emptied."],
    "A rhyme": [call("write_rhyme", topic="cats"), "Here it is."],
    "Rhyme on": ["Cats wear hats."],
    "leave?": [call("handbook", query="leave"), "26 dni."],
    "Book this": [call("book", shop="Żabka", total=12.5)],
    "Shout": [{"name": "Shout", "args": "hello"}, "HELLO"],
    "train": [
        call("timetable", station="Kraków"),
        [call("timetable", station="Kraków Główny"), call("fares", station="Tarnów")],
        "At 12:41. I could not get the fare.",
    ],
    "Square 3": [call("square", number=3), "Nine."],
    "Square 4": [call("square", number=4), "Sixteen."],
    "account": [call("balance", account="A1"), "It holds 12.50."],
    "big?": [call("research", question="Count."), call("second_opinion", input="Count."), "Yes."],
    "Count.": [call("population", city="Łódź"), "655,000 people."],
    "I am Anna": ["Hello, Anna."],
    "name day": [call("name_day", name="Anna"), "On 26 July."],
}


def ported(source, engine):
    """The edits that docs/porting.md teaches."""
    steps = re.search(r"max_iterations=(\d+)", source)
    names, limits = (
        ("Agent, Limits", f", limits=Limits(steps={steps[1]})") if steps else ("Agent", "")
    )
    ours = f"Agent(tools, model=llm, prompt=prompt, engine={engine!r}{limits}).as_runnable()"
    source = re.sub(r"from langchain_classic.agents .*", f"from callgate import {names}", source)
    source = re.sub(r" *agent = create_tool_calling_agent\(.*\n", "", source)
    return re.sub(r"AgentExecutor\(.*", ours, source)


def lines_changed(before, after):
    edits = SequenceMatcher(a=before.splitlines(), b=after.splitlines()).get_opcodes()
    return sum(max(i2 - i1, j2 - j1) for kind, i1, i2, j1, j2 in edits if kind != "equal")


def meaning(request):
    """What the model reads, apart from how JSON is spaced and how a failure is wrapped."""

    def said(message):
        content = message["content"] or ""
        if message["role"] == "tool":
            with suppress(ValueError):
                content = json.loads(content)
            content = content.get("error", content) if isinstance(content, dict) else content
        calls = [(c["id"], c["function"]["name"]) for c in message.get("tool_calls", ())]
        return message["role"], content, calls, message.get("tool_call_id")

    tools = [tool["function"] for tool in request.get("tools", ())]
    offered = [(tool["name"], tool["description"]) for tool in tools]
    settings = request["model"], request.get("temperature")
    return repr((settings, offered, [*map(said, request["messages"])]))


def outcome(source, monkeypatch, capsys, replies=REPLIES):
    with serving(replies, monkeypatch) as requests:
        exec(compile(source, "script", "exec"), {"__name__": "__main__"})
    return capsys.readouterr().out, sorted(map(meaning, requests))


@pytest.mark.filterwarnings("ignore:RunnableWithMessageHistory is deprecated")
@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.stem)
def test_a_script_moves_over_in_five_lines(path, monkeypatch, capsys, caplog):
    stock = path.read_text(encoding="utf-8")
    printed, sent = outcome(stock, monkeypatch, capsys)
    assert printed and sent
    for engine in ("executor", "loop", "graph"):
        ours = ported(stock, engine)
        assert "AgentExecutor" not in ours
        assert lines_changed(stock, ours) <= 5
        ours_printed, ours_sent = outcome(ours, monkeypatch, capsys)
        assert ours_printed == printed, engine
        assert ours_sent == sent, engine
    assert not caplog.records  # a callback's error is only logged
