"""Calls that a model wrote as text, because the server did not recognise them."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from callgate._core.json_arguments import STRICT_JSON
from callgate._models.calls import Fragment
from callgate._models.faults import MistakeError
from callgate._models.tags import LONGEST_TAG, first_unquoted, undecided_from

# Each family has its own: <tool_call>, <minimax:tool_call> and <|tool_calls_section_begin|>.
_TAG = (
    rf"(?i:<(?=[^\s<>]{{1,{LONGEST_TAG}}}>)[^\s<>]*?"
    r"(?:tool.?call|function.?call|tools_prefix|python_tag|start_action|action_start)[^\s<>]*>)"
)
_MARKERS = ("<function=", "<function name=", "<invoke name=", "[TOOL_REQUEST]", "[TOOL_CALLS]")
_BARE_HARMONY = ("commentary to=functions.", "to=functions.")
_OPENER = re.compile("|".join([_TAG, *map(re.escape, _MARKERS + _BARE_HARMONY)]))
_SPECIAL_TOKEN = re.compile(r"<[|｜]|[|｜]>|to=functions\.")
_FILLER = re.compile(
    rf"(?:[\s;,]|{_TAG}|</function>|<\|eom_id\|>|\[(?:(?:END_)?TOOL_REQUEST|TOOL_CALLS)\]"
    r"|```(?:json|xml|tool_call)?)*+"
)
_PYTHONIC = re.compile(r"\s*\[(\w+)\((?:\w+=|\))")
_CALL_KEYS = ("name", "arguments", "parameters", "type", "id", "function", "tool_calls")
_BARE_START = re.compile(rf'[\s\[]*+\{{\s*+"(?:{"|".join(_CALL_KEYS)})"')
_FUNCTION = re.compile(r"<function=([^>\s]+)>\s*|([\w-]+)\[ARGS\]")
_PARAMETER = re.compile(
    r"<parameter=([^>\s]+)>\n?(.*?)\n?(?:</parameter>\s*|(?=<parameter=|</function>)|\Z)", re.DOTALL
)
_UNDECIDED = re.compile(r'\s*+(?:`{1,3}\w{0,9})?[\s\[]*+(?:\{\s*+(?:"\w{0,10})?)?')


def _starts_like_call(text: str) -> bool:
    body = re.sub(r"^\s*```(?:json|xml|tool_call)?", "", text, count=1).lstrip()
    return bool(_OPENER.match(body) or _BARE_START.match(body) or _PYTHONIC.match(body))


class CallFilter:
    """Lets streamed text through, up to where it may turn out to be a call or other markup."""

    def __init__(self) -> None:
        self._held = ""
        self._started = False
        self._stopped = False

    def let_through(self, delta: str) -> str:
        if self._stopped:
            return ""
        text = self._held + delta
        end = undecided_from(text, _MARKERS if self._started else _MARKERS + _BARE_HARMONY)
        if found := [m.start() for m in (_OPENER.search(text), _SPECIAL_TOKEN.search(text)) if m]:
            self._stopped, end = True, min(found)
        if not self._started:
            self._stopped = self._stopped or _starts_like_call(text)
            if _starts_like_call(text) or _UNDECIDED.fullmatch(text, 0, end):
                self._stopped, end = self._stopped or len(text) > 1000, 0
            self._started = end > 0
        self._held = text[end:]
        return text[:end]


def calls_in(text: str, offered: Mapping[str, Any], *, recover: bool) -> list[Fragment]:
    """The calls that make up the whole of `text`, or none if it is an answer.

    Raises `MistakeError` for a call that may not be recovered. Beside prose, none may.
    """
    if (before := before_calls(text, offered)) == text:
        return []
    calls = [] if before else _read(text, offered)
    if calls and recover and all(call.name in offered for call in calls):
        return calls
    raise MistakeError(
        "the model kept writing tool calls as text. Check the server's tool-call parser and "
        "chat template" + ("." if recover else ", or pass recover_calls=True."),
        feedback="You wrote a tool call as text, so it did not run. Call an available tool "
        "through the tool-calling interface, or answer in words. Put examples in backticks.",
        said=_SPECIAL_TOKEN.sub(" ", text),  # a server may read them as the structure of a prompt
    )


def before_calls(text: str, offered: Mapping[str, Any]) -> str:
    """`text` up to the first call that it makes. One that it only quotes or explains stays."""
    if _starts_like_call(text) and _is_call(text, offered):
        return ""
    if opener := first_unquoted(_OPENER, text):
        rest = text[opener.start() :].rstrip()
        in_tags = rest.endswith((">", "}")) and any(name in rest for name in offered)
        if in_tags or _SPECIAL_TOKEN.search(opener[0]) or _read(rest, offered):
            return text[: opener.start()]
    return text


def _is_call(text: str, offered: Mapping[str, Any]) -> bool:
    """Of a text that starts like one. With no tools on offer, JSON is an answer."""
    named = re.match(r'[\s\[]*+\{\s*"name":\s*"([^"]+)",\s*"(?:arguments|parameters)"', text)
    if (start := named or _PYTHONIC.match(text)) and start[1] in offered:
        return True
    return bool(_OPENER.match(text.lstrip()) or (offered and _read(text, offered)))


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
