"""Images, and histories that a caller kept."""

import json

import pytest
from langchain_core.messages import AIMessage, ChatMessage, HumanMessage, SystemMessage, ToolMessage

from callgate import ModelError
from callgate.testing import ScriptedModel
from tests.gauntlet.server import find_violation
from tests.models.conftest import ask, model_at
from tests.models.wire import chat, claude, failure, output_text, responses

DATA = "iVBORw0KGgo="
URL = f"data:image/png;base64,{DATA}"
IMAGES = [
    {"type": "image_url", "image_url": {"url": URL}},
    {"type": "image_url", "image_url": URL},
    {"type": "image", "base64": DATA, "mime_type": "image/png"},
    {"type": "image", "source_type": "base64", "data": DATA, "mime_type": "image/png"},
    {"type": "image", "url": URL},
]
OPENAIS = {"type": "image_url", "image_url": {"url": URL}}
CLAUDES = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": DATA}}


def showing(image=OPENAIS):
    return HumanMessage([{"type": "text", "text": "What is it?"}, image])


@pytest.mark.parametrize("image", IMAGES)
@pytest.mark.parametrize(
    ("spec", "reply", "sent"),
    [
        ("gemini:m", chat("A cat."), OPENAIS),
        ("openai:gpt-4o", chat("A cat."), OPENAIS),
        ("anthropic:claude", claude("A cat."), CLAUDES),
    ],
)
def test_an_image_reaches_the_model_in_its_own_form(serve, spec, reply, sent, image):
    server = serve(reply)
    assert ask(model_at(server, spec), showing(image)).text == "A cat."
    assert server.history[0]["content"] == [{"type": "text", "text": "What is it?"}, sent]


BLIND = {
    "OpenAI": failure(400, "Invalid content type. image_url is only supported by certain models."),
    "DeepSeek": failure(400, "messages[1]: unknown variant `image_url`, expected `text`"),
    "vLLM": failure(400, "m is not a multimodal model"),
    "Ollama": failure(400, "image URLs are not currently supported, please use base64"),
    "OpenRouter": failure(404, "No endpoints found that support image input"),
    "llama.cpp": failure(500, "image input is not supported - hint: provide the mmproj"),
}


@pytest.mark.parametrize("refusal", BLIND.values(), ids=BLIND)
def test_a_model_that_cannot_see_says_so_and_the_conversation_goes_on(serve, refusal):
    server = serve(lambda body: refusal if DATA in str(body) else chat("Hello.")(body))
    with pytest.raises(ModelError, match="cannot see the image"):
        ask(model_at(server), showing())
    assert len(server.seen) == 1
    assert ask(model_at(server), showing(), HumanMessage("Hello?")).text == "Hello."
    assert "image is left out" in server.history[0]["content"]


def test_a_model_known_not_to_see_is_not_asked():
    with pytest.raises(ModelError, match="cannot see images"):
        ask("local", showing())
    blind = ScriptedModel(["Blind."], profile={"image_inputs": False})
    assert ask([blind, ScriptedModel(["A cat."])], showing()).text == "A cat."


def calling(*ids, content="", **fields):
    calls = [{"name": "old.tool", "args": {"n": n}, "id": each} for n, each in enumerate(ids)]
    return AIMessage(content, tool_calls=calls, **fields)


THINKING = {"type": "thinking", "thinking": "PRIVATE", "signature": "PRIVATE"}
BROKEN = {"name": "pay", "args": "{", "id": "x", "error": None}
MESSY = [
    SystemMessage("Be brief."),
    ToolMessage("ORPHAN", tool_call_id="trimmed"),
    AIMessage("Welcome."),
    AIMessage("How can I help?"),
    ChatMessage("Look it up.", role="user"),
    calling("a", "b", "b", None, content=[THINKING, {"type": "text", "text": "Looking."}]),
    ToolMessage("second", tool_call_id="b"),
    HumanMessage("Hurry."),
    ToolMessage("third", tool_call_id="b"),
    ToolMessage("ORPHAN", tool_call_id="b"),
    SystemMessage("Summary: an order."),
    calling("a", invalid_tool_calls=[BROKEN]),
    ToolMessage("fifth", tool_call_id="a"),
    HumanMessage("Well?"),
]


@pytest.mark.parametrize("spec", ["compatible:m", "mistral:m", "openai:gpt-4o"])
def test_every_call_gets_one_result_in_its_place(serve, spec):
    server = serve(chat("Done."))
    ask(model_at(server, spec), *MESSY)
    assert find_violation(server.seen[0].body) is None
    results = [m["content"][:6] for m in server.history if m["role"] == "tool"]
    assert results == ["No res", "second", "third", "No res", "fifth", "No res"]
    assert "PRIVATE" not in str(server.history) and "Looking." in str(server.history)


def test_a_strict_template_gets_one_system_message_and_then_turns(serve):
    server = serve(chat("Done."))
    ask(model_at(server, "vllm:m"), *MESSY)
    assert server.history[0]["content"] == "Be brief.\n\nSummary: an order."
    assert "".join(message["role"][0] for message in server.history) == "suauauattttauattau"


def test_claude_gets_its_own_form(serve):
    server = serve(claude("Done."))
    ask(model_at(server, "anthropic:claude"), *MESSY)
    blocks = [b for m in server.history if isinstance(m["content"], list) for b in m["content"]]
    called = [block["id"] for block in blocks if block["type"] == "tool_use"]
    assert [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"] == called
    assert (len(set(called)), "PRIVATE" in str(blocks)) == (6, False)
    assert server.seen[0].body["system"][0]["text"] == "Be brief.\n\nSummary: an order."


def test_responses_gets_its_own_form(serve):
    server = serve(responses(output_text("Done.")))
    ask(model_at(server, "openai:gpt-6"), *MESSY)
    items = server.seen[0].body["input"]
    called = [item["call_id"] for item in items if item.get("type") == "function_call"]
    assert [i["call_id"] for i in items if i.get("type") == "function_call_output"] == called
    assert (len(set(called)), "PRIVATE" in json.dumps(items)) == (6, False)
