"""Writes a conversation as a prompt, with the model's own chat template."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_openai_messages

from callgate import ModelError
from callgate._local.schemas import Function, describe
from callgate._local.server import Server

_ROLE = "You are a helpful assistant. Call a function only if it does what the user asks for."
_CONTROL_TOKEN = re.compile(
    r"<(?=[|｜]|/?(?:s|think|tool_\w+)>|\w+_of_\w+>)|\[(?=/?(?:INST|TOOL_\w+|SYSTEM_PROMPT)\])"
)
_TODAY = re.compile(r"^Today Date: .*\n", re.MULTILINE)  # it would outdate the cached prefix daily
# Sample messages hold "§", so that their place can be found in what the template writes.
_SAMPLE_CALL = r'\{"name": ?"§(", ?"\w+": ?)\{"a": ?1\}'
_DEFAULT_CALL = '<tool_call>\n{"name": "%s", "arguments": %s}\n</tool_call>'


class ChatTemplate:
    """A call is written as `opening`, its name, `middle`, its arguments and `closing`.

    After `closing`, `separator` stands in place of the next call's `opening`.
    """

    def __init__(self, server: Server, system: str, functions: Sequence[Function]) -> None:
        self._server, self._system = server, _escaped(system)
        self._tools = [{"type": "function", "function": describe(f)} for f in functions]
        self.opening, self.middle = '<tool_call>\n{"name": "', '", "arguments": '
        self.closing, self.separator = "}\n</tool_call>", f"\n{self.opening}"
        able = server.properties["chat_template_caps"]
        self._shows_calls = able["supports_tool_calls"] and self._read_call_format()
        self._lists_tools = (
            able["supports_tools"] and self._shows_calls == able["supports_tool_calls"]
        )

    @cached_property
    def prefix(self) -> str:
        """The prompt up to the application's system message, which is safe to cache on disk."""
        if not self._tools:
            return ""
        text = self._render(_ROLE, [HumanMessage("§§")])
        head, end, rest = text.partition(self._server.properties["eos_token"] or "\0")
        return head.rstrip() + "\n\n" if end and "§§" in rest else ""

    def prompt(self, messages: Sequence[BaseMessage]) -> str:
        if not self.prefix:
            return self._render(self._system, messages)
        rest = self._render(_ROLE, messages).removeprefix(self.prefix.rstrip())
        return self.prefix + self._system + rest.lstrip()

    def _render(self, system: str, messages: Sequence[BaseMessage]) -> str:
        if self._tools and not self._lists_tools:
            listed = "\n".join(json.dumps(tool, ensure_ascii=False) for tool in self._tools)
            usage = _DEFAULT_CALL % ("NAME", "{...}")
            system += f"\n\n<tools>\n{listed}\n</tools>\n\nTo call one, write:\n{usage}"
        turns: list[dict[str, Any]] = [{"role": "system", "content": system}] if system else []
        for turn in map(self._turn, messages):
            if turns and turn["role"] == turns[-1]["role"] == "user":  # some templates refuse two
                turn["content"] = f"{turns.pop()['content']}\n{turn['content']}"
            turns.append(turn)
        return _TODAY.sub("", self._apply(turns, self._tools if self._lists_tools else []), 1)

    def _turn(self, message: BaseMessage) -> dict[str, Any]:
        text = _escaped(message.text)
        turn: dict[str, Any] = convert_to_openai_messages([message])[0] | {"content": text}
        for call in (function := [call["function"] for call in turn.get("tool_calls", ())]):
            call["arguments"] = _escaped(call["arguments"])
        if self._shows_calls:
            return turn
        if turn["role"] == "tool":
            return {"role": "user", "content": f"<tool_response>\n{text}\n</tool_response>"}
        calls = "\n".join(_DEFAULT_CALL % (call["name"], call["arguments"]) for call in function)
        return {"role": turn["role"], "content": text + calls}

    def _read_call_format(self) -> bool:
        """Has the template write sample calls, and adopts their format if it is JSON."""
        asked = [{"role": "user", "content": "?"}]
        start = self._apply(asked, [])
        for count in (2, 1):  # some templates refuse two
            calls = [{"name": "§", "args": {"a": 1}, "id": f"call{n:05}"} for n in range(count)]
            with suppress(ModelError):
                reply = convert_to_openai_messages([AIMessage("", tool_calls=calls)])
                text = self._apply(asked + reply + asked, [])
                parts = re.split(_SAMPLE_CALL, text[len(_common(start, text)) :])
                if len(parts) == 2 * count + 1:
                    self.opening, self.middle = parts[0] + '{"name": "', parts[1]
                    self.closing = _common(parts[2], parts[-1]) if count == 2 else "}"
                    rest = parts[2].removeprefix(self.closing)
                    self.separator = rest + '{"name": "' if count == 2 else ""
                    return True
        return False

    def _apply(self, turns: list[dict[str, Any]], tools: list[Any]) -> str:
        return str(
            self._server.post("/apply-template", {"messages": turns, "tools": tools})["prompt"]
        )


def _escaped(text: str) -> str:
    """Breaks up control tokens, so that a message cannot open a turn or a call of its own."""
    return _CONTROL_TOKEN.sub(r"\g<0> ", text)


def _common(one: str, other: str) -> str:
    return os.path.commonprefix([one, other])  # noqa: RUF071 - these are not paths
