"""Thinking that is bound to what came before it, and the prompt cache."""

import hashlib
import json

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.tools import tool

from callgate import Limits, ModelError
from callgate._seams import definition
from tests.models.conftest import KEY, ask, model_at
from tests.models.wire import (
    chat,
    claude,
    failure,
    function_call,
    output_text,
    responses,
    tool_use,
)

CACHED = {"type": "ephemeral"}
MARKED = [{"type": "text", "text": "The rules.", "cache_control": CACHED}]
BOUND = "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a "
BOUND += "different conversation. Remove the block."


def binding(body):
    """Signs its thinking with all that came before, and checks that, as Claude does."""

    def signature(count):
        before = [body.get("system"), body.get("tools"), body["messages"][:count]]
        return hashlib.sha256(json.dumps(before, sort_keys=True).encode()).hexdigest()

    for number, message in enumerate(body["messages"]):
        first = message["content"][0]
        if "signature" in first and first["signature"] != signature(number):
            return failure(400, BOUND, type="invalid_request_error")
    count = len(body["messages"])
    thinking = {"type": "thinking", "thinking": "Hmm.", "signature": signature(count)}
    if "tool_result" in str(body["messages"][-1]):
        return claude(thinking, "Done.")(body)
    return claude(thinking, tool_use("pay", f"t{count}", amount=count), stop="tool_use")(body)


def test_a_conversation_goes_on_after_its_prompt_has_changed(serve, desk):
    server = serve(binding)
    agent = desk.agent(model_at(server, "anthropic:claude"), prompt="It is Monday.")
    desk.run(agent, conversation="c")
    agent = agent.replace(prompt="It is Tuesday.")
    assert [desk.run(agent, conversation="c").output for _ in range(2)] == ["Done."] * 2
    # One request was refused. The thinking that came after it is valid, and is sent.
    assert (len(server.seen), str(server.history).count("Hmm.")) == (7, 3)


def test_a_conversation_goes_on_after_a_note_that_it_does_not_keep(serve, desk):
    model = model_at(serve(binding), "anthropic:claude", thinking={"type": "adaptive"})
    agent = desk.agent(model, limits=Limits(steps=1))
    runs = [desk.run(agent, conversation="c", tool_choice="required") for _ in range(2)]
    assert ([run.output for run in runs], len(desk.ran)) == (["Done."] * 2, 2)


def test_a_refusal_of_thinking_that_lasts_is_an_error(serve):
    server = serve(failure(400, BOUND))
    with pytest.raises(ModelError, match="different conversation"):
        ask(model_at(server, "anthropic:claude"))
    assert len(server.seen) == 2


def test_openais_reasoning_is_left_out_when_it_cannot_be_read(serve, desk):
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAA"}
    stale = failure(400, "It could not be verified.", code="invalid_encrypted_content")
    calling = responses(reasoning, function_call("list_shops", "{}"))
    server = serve(calling, stale, responses(output_text("Done.")))
    assert desk.run(model_at(server, "openai:gpt-6-luna")).output == "Done."
    assert [item for item in server.seen[2].body["input"] if "id" in item] == []


@pytest.mark.parametrize("version", [None, "v1"])
def test_an_edit_of_a_replys_text_is_what_goes_back(serve, version):
    thinking = {"type": "thinking", "thinking": "Hmm.", "signature": "s"}
    server = serve(claude(thinking, "Write to anna@example.com."))
    model = model_at(server, "anthropic:claude", output_version=version)
    redacted = ask(model).model_copy(update={"content": "Write to [EMAIL]."})
    ask(model, HumanMessage("Hello"), redacted, HumanMessage("Thanks"))
    assert server.history[1]["content"] == [thinking, {"type": "text", "text": "Write to [EMAIL]."}]


@pytest.mark.parametrize("name", ["claude", "claude-sonnet-5-6"])
def test_system_messages_are_sent_as_langchain_sends_them(serve, name):
    server = serve(claude("Done."))
    messages = [SystemMessage(MARKED), SystemMessage("It is Monday."), HumanMessage("Hello")]
    if name != "claude":  # it takes them in the middle too
        messages += [SystemMessage("Be brief."), AIMessage("Hi."), HumanMessage("Bye")]
    ask(model_at(server, f"anthropic:{name}"), *messages)
    ChatAnthropic(model=name, base_url=server.root, api_key=KEY, timeout=9).invoke(messages)
    assert server.seen[0].body == server.seen[1].body
    assert server.seen[0].body["system"][0]["cache_control"] == CACHED


def test_a_gateway_gets_a_system_messages_cache_control(serve):
    server = serve(chat("Done."))
    ask(model_at(server, "openrouter:a/b"), SystemMessage(MARKED), HumanMessage("Hello"))
    assert server.history[0]["content"] == MARKED


def looking_up(name="look_up", **extras):
    return definition(tool(name, description="Look up.", extras=extras or None)(lambda: ""))


@pytest.mark.parametrize("prompt", ["The rules.", [{"type": "text", "text": "The rules."}]])
def test_the_tools_the_prompt_and_the_conversation_are_cached_by_default(serve, prompt):
    server, system = serve(claude("Done.")), SystemMessage(prompt)
    tools = [looking_up("a"), looking_up("b"), looking_up("c", defer_loading=True)]
    ask(model_at(server, "anthropic:claude"), system, HumanMessage("Hello"), tools=tools)
    body = server.seen[0].body
    assert (body["cache_control"], body["system"]) == (CACHED, MARKED)
    assert [each.get("cache_control") for each in body["tools"]] == [None, CACHED, None]
    assert "cache_control" not in str([system, tools])


@pytest.mark.parametrize(
    ("options", "fields", "question"),
    [
        ({"model_kwargs": {"cache_control": CACHED}}, {}, "Hello"),
        ({}, {"settings": {"cache_control": CACHED | {"ttl": "1h"}}}, "Hello"),
        ({}, {"tools": [looking_up(cache_control=CACHED)]}, "Hello"),
        ({}, {}, MARKED),
    ],
)
def test_nothing_is_added_to_the_users_own_caching(serve, options, fields, question):
    server = serve(claude("Done."))
    model = model_at(server, "anthropic:claude", **options)
    ask(model, SystemMessage("Be brief."), HumanMessage(question), **fields)
    assert str(server.seen[0].body).count("cache_control") == 1


def test_the_cache_can_be_turned_off(serve, desk):
    server = serve(claude("Done."))
    desk.run(model_at(server, "anthropic:claude", model_kwargs={"cache_control": None}))
    assert "cache_control" not in str(server.seen[0].body)


def test_a_gateway_that_refuses_the_cache_is_asked_without_it(serve, desk):
    server = serve(failure(400, "cache_control: Extra inputs are not permitted"), claude("Done."))
    assert desk.run(model_at(server, "anthropic:claude")).output == "Done."
    assert "cache_control" not in str(server.seen[1].body)
