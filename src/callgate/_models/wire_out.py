"""Writes a Chat Completions request in the form that a provider accepts."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ToolMessage,
    convert_to_openai_messages,
)
from pydantic_core import to_json

from callgate._models.draft import whole_characters
from callgate._models.fitting import NO_TEXT, Ids, calls_of, in_order, sendable_name
from callgate._models.providers import Provider
from callgate._models.request import name_of
from callgate._models.wire_in import REPLY_FIELDS

Json = dict[str, Any]
_ROLES = {"human": "user", "system": "system"}


def encode(body: object) -> bytes:
    try:
        return to_json(body)
    except ValueError:  # half a surrogate pair, as in a mis-decoded command line
        return whole_characters(json.dumps(body, ensure_ascii=False)).encode()


def write_messages(messages: Sequence[BaseMessage], provider: Provider, origin: str) -> list[Json]:
    ids = Ids(provider.call_id)
    written: list[Json] = []
    for message in in_order(messages, provider):
        content = message.content
        if isinstance(message, ToolMessage):
            text = content if isinstance(content, str) else message.text
            written.append({"role": "tool", "tool_call_id": ids.of_next_result(), "content": text})
        elif isinstance(message, AIMessage):
            written.append(_reply(message, ids, provider, origin))
        elif message.type in _ROLES and _goes_as_it_is(content, provider):
            written.append({"role": _ROLES[message.type], "content": content})
        else:
            written += convert_to_openai_messages([message])
    return list(_taking_turns(written)) if provider.strict_turns else written


def _goes_as_it_is(content: Any, provider: Provider) -> bool:
    """A gateway passes `cache_control` on to Claude, and LangChain's conversion would drop it."""
    if isinstance(content, str):
        return True
    is_text = all(isinstance(block, dict) and block.get("type") == "text" for block in content)
    return is_text and provider.many_vendors and any("cache_control" in b for b in content)


def _taking_turns(messages: list[Json]) -> Iterator[Json]:
    last = "system"
    for message in messages:
        if message["role"] == "user" and last in ("tool", "user"):
            yield {"role": "assistant", "content": NO_TEXT}
        elif message["role"] == "assistant" and last in ("system", "assistant"):
            yield {"role": "user", "content": NO_TEXT}
        last = message["role"]
        yield message


def _reply(reply: AIMessage, ids: Ids, provider: Provider, origin: str) -> Json:
    text = reply.content if isinstance(reply.content, str) else reply.text
    written: Json = {"role": "assistant", "content": text or None, **provider.reply_defaults}
    calls = [_call(call, ids) for call in calls_of(reply)]
    if calls:
        calls[0].update(provider.first_call_defaults)
        written["tool_calls"] = calls
    elif not text:
        written["content"] = NO_TEXT
    if (own := reply.additional_kwargs) and reply.response_metadata.get("origin") == origin:
        written.update({name: own[name] for name in REPLY_FIELDS if name in own})
        for call, fields in zip(calls, own.get("call_fields", ()), strict=False):
            call.update(fields)
    return written


def _call(call: Mapping[str, Any], ids: Ids) -> Json:
    function = {"name": sendable_name(call["name"]), "arguments": encode(call["args"]).decode()}
    return {"id": ids.of_call(call["id"]), "type": "function", "function": function}


def write_tools(
    provider: Provider, tools: Sequence[Json], choice: str | None, parallel: bool | None
) -> Json:
    """Where a server cannot be told which tool to call, it is offered that one alone."""
    if not tools or (choice == "none" and provider.tool_choices == "ignored"):
        return {}
    # A tool's extras are fields of Anthropic's and OpenAI's own APIs.
    tools = [{k: v for k, v in tool.items() if k != "extras"} for tool in tools]
    written: Json = {"tools": tools}
    if parallel is False:
        written["parallel_tool_calls"] = False
    if choice in (None, "auto"):
        return written
    if choice != "none":
        written.update(provider.when_forced)
    if choice in ("none", "required"):
        written["tool_choice"] = choice
    elif provider.tool_choices == "all":
        written["tool_choice"] = {"type": "function", "function": {"name": choice}}
    else:
        written["tools"] = [tool for tool in tools if name_of(tool) == choice]
        written["tool_choice"] = "required"
    return written
