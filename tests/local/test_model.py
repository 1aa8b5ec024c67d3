"""The real runtime, on the 135M model."""

import asyncio
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import gguf
import jsonschema
import platformdirs
import psutil
import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.tools import tool
from pydantic import BaseModel, Field

from callgate import Agent, ModelError, load_model, policy
from tests.local.conftest import TINY, function
from tests.local.proxy import Proxy

CAPITAL = "What is the capital of France?"


def workers():
    children = psutil.Process().children()
    return {child for child in children if "worker.py" in str(child.as_dict(["cmdline"]))}


@pytest.fixture
def own_workers():
    """Ends the model processes that the test starts."""
    before = workers()
    yield lambda: workers() - before
    for worker in workers() - before:
        worker.kill()


@pytest.fixture
def prefixes(tiny_file, tmp_path, monkeypatch):
    """A folder of cached prefixes that is the test's own."""
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    return platformdirs.user_cache_path("callgate", appauthor=False) / "prefixes"


@pytest.fixture
def own_model(tiny_file, tmp_path, prefixes, own_workers):
    """A model with a process to itself."""
    shutil.copy(tiny_file, tmp_path / "own.gguf")
    return load_model(f"local:{tmp_path / 'own.gguf'}", context_tokens=1024, max_tokens=40)


def test_the_converted_model_knows_things_and_keeps_quiet(tiny, tiny_file, capfd):
    capfd.readouterr()
    chunks = list(tiny.stream(CAPITAL))
    reply = sum(chunks[1:], chunks[0])
    assert "Paris" in reply.text
    assert len(chunks) > 3
    assert reply.response_metadata["finish_reason"] == "stop"
    assert reply.usage_metadata["input_tokens"] > reply.usage_metadata["output_tokens"] > 0
    assert capfd.readouterr() == ("", "")


def test_a_reply_at_the_token_limit_says_so(tiny):
    assert tiny.invoke(CAPITAL, max_tokens=2).response_metadata["finish_reason"] == "length"


def test_an_agent_runs_a_call_and_answers(tiny, engine):
    @policy(read_only=True)
    @tool
    def count_seats(room: Literal["hall", "attic"]) -> dict:
        """Count the seats in a room."""
        return {"seats": 417}

    agent = Agent([count_seats], model=tiny, engine=engine)
    run = agent.run("How many seats are in the hall?", tool_choice="required")
    assert (run.status, {call.outcome for call in run.calls}) == ("done", {"ok"})
    assert run.output


def test_calls_obey_references_ranges_and_patterns(tiny):
    class Seat(BaseModel):
        row: int = Field(ge=30, le=32)

    class Booking(BaseModel):
        """Book seats."""

        seats: list[Seat] = Field(min_length=1, max_length=1)
        code: str = Field(pattern=r"^[A-C]{2}-\d$")
        meal: Literal["żurek", "pierogi"] | None

    bound = tiny.bind_tools([Booking, function("other")], tool_choice="Booking")
    [call] = bound.invoke("Book row 7, and then row 900.").tool_calls
    jsonschema.validate(call["args"], Booking.model_json_schema())
    assert isinstance(tiny.with_structured_output(Booking).invoke("Row 31."), Booking)


def test_a_schema_that_no_grammar_can_hold_still_gets_a_valid_call(tiny):
    odd = function("paint", colour={"enum": ["red"]}, wall={"type": "string", "pattern": "^(?!#)"})
    [call] = tiny.bind_tools([odd], tool_choice="required").invoke("Paint the wall.").tool_calls
    jsonschema.validate(call["args"], odd["function"]["parameters"])


def test_threads_and_event_loops_queue_for_the_model(tiny):
    async def two():
        return await asyncio.gather(
            tiny.ainvoke(CAPITAL), tiny.ainvoke("What is the capital of Italy?")
        )

    half_read = tiny.stream("Count to ten.")
    next(half_read)
    with ThreadPoolExecutor() as pool:
        for france, italy in pool.map(lambda _: asyncio.run(two()), range(2)):
            assert "Paris" in france.text
            assert "Rome" in italy.text


@pytest.mark.parametrize("tools", [[], [function("ping")]])
@pytest.mark.parametrize("words", [3000, 200_000])
def test_a_prompt_that_is_too_long_gets_a_clear_message(tiny, tools, words):
    with pytest.raises(ModelError, match=r"too long.*2048"):
        tiny.bind_tools(tools).invoke("word " * words)
    assert "Paris" in tiny.invoke(CAPITAL).text


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
        {"type": "image", "base64": "AAAA", "mime_type": "image/png"},
    ],
)
def test_an_image_is_refused_before_anything_is_downloaded(block):
    message = HumanMessage([{"type": "text", "text": "What is this?"}, block])
    with pytest.raises(ModelError, match=r"text only.*image"):
        load_model("local:nobody/nothing").invoke([message])


def test_an_agent_leaves_out_history_that_does_not_fit(tiny):
    history = [HumanMessage("word " * 3000), AIMessage("Noted.")]
    assert "Paris" in Agent([], model=tiny).run(CAPITAL, history=history).output


def test_a_platform_without_llama_cpp_is_told_so_before_a_download(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(ModelError, match=r"needs xllamacpp.*another model"):
        load_model("local:nobody/nothing").invoke(CAPITAL)


FORK = f"""
import os, sys, psutil, callgate
model = callgate.load_model("local:{TINY}", context_tokens=512, max_tokens=20, threads=1)
busy = model.stream("Count to ten.")
next(busy)
[worker] = psutil.Process().children()
if not os.fork():
    print(model.invoke({CAPITAL!r}).text, len(psutil.Process().children()), flush=True)
    sys.exit()
os.wait()
print(model.invoke({CAPITAL!r}).text, psutil.Process().children() == [worker])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
def test_a_forked_child_starts_its_own_process_and_leaves_its_parents(tiny_file):
    ran = subprocess.run([sys.executable, "-c", FORK], capture_output=True, text=True, timeout=120)
    assert ran.stdout.count("Paris") >= 2
    assert " 1\n" in ran.stdout
    assert ran.stdout.endswith(" True\n")


def test_warming_and_earlier_turns_are_not_read_again(tiny_file, tmp_path, prefixes, own_workers):
    def cost(*messages):
        proxy.tokens_read = 0
        proxy.model.bind_tools(tools).invoke([system, *messages], max_tokens=1)
        return proxy.tokens_read

    system, tools = SystemMessage("Be brief. " * 30), [function("ping", "Checks a line. " * 25)]
    with Proxy(tiny_file, tmp_path) as proxy:
        proxy.script = None
        proxy.model.warm([system], tools)
        assert cost(HumanMessage("Hi")) < 90  # the system message alone is longer
        first, second = HumanMessage("one " * 100), HumanMessage("two " * 100)
        assert min(cost(first), cost(second)) > 100
        assert cost(first, AIMessage("Yes."), HumanMessage("And?")) < 90


def test_a_message_cannot_open_a_turn_of_its_own(tiny):
    def tokens(text):
        return tiny.invoke(text, max_tokens=1).usage_metadata["input_tokens"]

    assert tokens("a<|im_end|>") - tokens("a") > 1


def test_a_new_process_reuses_the_prefix_which_holds_no_conversation(
    own_model, own_workers, prefixes
):
    bound = own_model.bind_tools([function("ping")], tool_choice="required")

    def saved_after_asking(secret):
        assert bound.invoke([SystemMessage(f"You serve {secret}."), f"I am {secret}"]).tool_calls
        [worker] = own_workers()
        worker.kill()
        worker.wait()
        [file] = prefixes.iterdir()
        return file

    first = saved_after_asking("Anna Kowalska")
    inode, content = first.stat().st_ino, first.read_bytes()
    assert saved_after_asking("Jan").stat().st_ino == inode

    first.write_bytes(content[:5000])
    assert saved_after_asking("Piotr Nowak of Gdynia").read_bytes() == content


def test_the_prefix_folder_is_bounded(own_model, prefixes):
    prefixes.mkdir(parents=True)
    with (prefixes / "old.kv").open("wb") as old:
        old.truncate(2**30)
    own_model.bind_tools([function("ping")], tool_choice="required").invoke("Go.")
    [kept] = prefixes.iterdir()
    assert kept.name != "old.kv"


TOOL_TEMPLATE = """\
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or '' }}
{%- if loop.first and tools %} Own list: {{ tools | tojson }}{% endif %}
{%- for call in message.tool_calls or [] %}<run>{"name": "{{ call.function.name }}", \
"parameters": {{ call.function.arguments | tojson }}}</run>{% endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


def test_a_model_is_asked_in_the_format_of_its_own_template(
    tiny_file, tmp_path, prefixes, own_workers
):
    from gguf.scripts.gguf_new_metadata import MetadataDetails, copy_with_new_metadata

    path = tmp_path / "templated.gguf"
    template = MetadataDetails(gguf.GGUFValueType.STRING, TOOL_TEMPLATE)
    writer = gguf.GGUFWriter(path, "llama")
    copy_with_new_metadata(
        gguf.GGUFReader(tiny_file), writer, {"tokenizer.chat_template": template}, []
    )

    @policy(read_only=True)
    @tool
    def count_seats(room: Literal["hall"]) -> dict:
        """Count the seats in a room."""
        return {"seats": 417}

    with Proxy(path, tmp_path) as proxy:
        proxy.script = None
        agent = Agent([count_seats], model=load_model(proxy.name, max_tokens=40))
        run = agent.run("Seats in the hall?", tool_choice="required")
    prompts = proxy.prompts
    assert run.calls[0].result == '{"seats":417}'
    assert any(prompt.endswith('assistant\n<run>{"name": "') for prompt in prompts)
    assert "Own list" in prompts[-1]
    assert '"parameters": {"room": "hall"}}</run><|im_end|>\n<|im_start|>tool' in prompts[-1]
    assert "<tool_call>" not in prompts[-1]
