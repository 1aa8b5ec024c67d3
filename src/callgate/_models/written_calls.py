"""Calls that a model wrote as text, because the server did not recognise them."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from callgate._core.json_arguments import STRICT_JSON
from callgate._models.calls import Fragment
from callgate._models.faults import MistakeError

_OPENERS = ("<tool_call>", "<function=", "[TOOL_REQUEST]", "[TOOL_CALLS]", "<|python_tag|>")
_CLOSERS = ("</tool_call>", "</function>", "[END_TOOL_REQUEST]", "<|eom_id|>")
_OPENER = re.compile("|".join(map(re.escape, _OPENERS)))
_TAGS = "|".join(re.escape(tag) for tag in _OPENERS + _CLOSERS if tag != "<function=")
_FILLER = re.compile(rf"(?:[\s;,]|{_TAGS}|```(?:json|xml|tool_call)?)*+")
_CALL_KEYS = ("name", "arguments", "parameters", "type", "id", "function", "tool_calls")
_BARE_START = re.compile(rf'[\s\[]*+\{{\s*+"(?:{"|".join(_CALL_KEYS)})"')
_FUNCTION = re.compile(r"<function=([^>\s]+)>\s*|([\w-]+)\[ARGS\]")
_PARAMETER = re.compile(
    r"<parameter=([^>\s]+)>\n?(.*?)\n?(?:</parameter>\s*|(?=<parameter=|</function>)|\Z)", re.DOTALL
)
_UNDECIDED = re.compile(r'\s*+(?:`{1,3}\w{0,9})?[\s\[]*+(?:\{\s*+(?:"\w{0,10})?)?')


def _starts_like_call(text: str) -> bool:
    body = re.sub(r"^\s*```(?:json|xml|tool_call)?", "", text, count=1).lstrip()
    return body.startswith(_OPENERS) or bool(_BARE_START.match(body))


class Curtain:
    """Lets streamed text through, up to where it may turn out to be a call."""

    def __init__(self) -> None:
        self._held = ""
        self._started = False
        self._shut = False

    def let_through(self, delta: str) -> str:
        if self._shut:
            return ""
        text = self._held + delta
        end = len(text)
        if opener := _OPENER.search(text):
            self._shut, end = True, opener.start()
        elif (last := max(text.rfind("<"), text.rfind("["))) >= 0 and any(
            tag.startswith(text[last:]) for tag in _OPENERS
        ):
            end = last
        if not self._started:
            self._shut = self._shut or _starts_like_call(text)
            if _starts_like_call(text) or _UNDECIDED.fullmatch(text, 0, end):
                self._shut, end = self._shut or len(text) > 1000, 0
            self._started = end > 0
        self._held = text[end:]
        return text[:end]


def calls_in(text: str, offered: Mapping[str, Any], *, recover: bool) -> list[Fragment]:
    """The calls that make up the whole of `text`, or none if it is an answer.

    Raises `MistakeError` for a call that may not be recovered. Beside prose, none may.
    """
    opener = _OPENER.search(text)
    whole = _starts_like_call(text)
    if not whole and not opener:
        return []
    calls = _read(text, offered) if whole else []
    if calls and recover and all(call.name in offered for call in calls):
        return calls
    if calls or _is_broken_call(text, offered) or (opener and _ends_in_call(text, opener, offered)):
        raise MistakeError(
            "the model kept writing tool calls as text. Check the server's tool-call parser and "
            "chat template" + ("." if recover else ", or pass recover_calls=True."),
            feedback="You wrote a tool call as text, so it did not run. Call an available tool "
            "through the tool-calling interface, or answer in words. Put examples in backticks.",
            said=text,
        )
    return []


def _is_broken_call(text: str, offered: Mapping[str, Any]) -> bool:
    start = re.match(r'[\s\[]*+\{\s*"name":\s*"([^"]+)",\s*"(?:arguments|parameters)"', text)
    return bool(start and start[1] in offered) or text.lstrip().startswith(_OPENERS)


def _ends_in_call(text: str, opener: re.Match[str], offered: Mapping[str, Any]) -> bool:
    quoted = text.count("`", 0, opener.start()) % 2 == 1
    return not quoted and bool(_read(text[opener.start() :], offered))


def _read(text: str, offered: Mapping[str, Any]) -> list[Fragment]:
    """Nothing, unless calls and their tags are all that `text` holds."""
    found: list[tuple[str, Any]] = []
    at = 0
    with suppress(ValueError, RecursionError):
        while filler := _FILLER.match(text, at):
            at = filler.end()
            if at == len(text):
                return [Fragment(n, "", name, _as_text(a)) for n, (name, a) in enumerate(found)]
            if function := _FUNCTION.match(text, at):
                name = function[1] or function[2]
                arguments, at = _tagged_arguments(text, function.end(), offered.get(name, {}))
                found.append((name, arguments))
            else:
                value, at = STRICT_JSON.raw_decode(text, at)
                value = value.get("tool_calls", [value]) if isinstance(value, dict) else value
                if not isinstance(value, list):
                    break
                found += [_json_call(item, offered) for item in value]
    return []


def _as_text(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _json_call(value: Any, offered: Mapping[str, Any]) -> tuple[str, Any]:
    if isinstance(value, dict):
        value = value.get("function", value)
    if isinstance(value, dict) and value.keys() <= set(_CALL_KEYS):
        name = value.get("name")
        if isinstance(name, str) and "arguments" in value:
            return name, value["arguments"]
        if isinstance(name, str) and "parameters" in value and name in offered:
            return name, value["parameters"]
    raise ValueError("not a call")


def _tagged_arguments(text: str, at: int, tool: Mapping[str, Any]) -> tuple[Any, int]:
    if text.startswith("{", at):
        return STRICT_JSON.raw_decode(text, at)
    properties = tool.get("parameters", {}).get("properties", {})
    arguments: dict[str, Any] = {}
    while parameter := _PARAMETER.match(text, at):
        (name, value), at = parameter.groups(), parameter.end()
        if name in arguments:
            raise ValueError("a repeated parameter")
        arguments[name] = value
        schema = properties.get(name, {})
        # This form has no quotes, so only the schema tells the number 7 from the text "7".
        if all("string" not in kind.get("type", "") for kind in schema.get("anyOf", [schema])):
            with suppress(ValueError):
                arguments[name] = STRICT_JSON.decode(value)
    return arguments, at
