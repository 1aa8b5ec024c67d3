"""A tool's schema in two forms: short for the prompt, and as a grammar for the sampler."""

import json
import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from jsonschema import Draft202012Validator
from referencing import Registry
from referencing.exceptions import Unresolvable

Schema = dict[str, Any]
Function = dict[str, Any]
"""A tool's `name`, `description` and `parameters`."""

_MOST_CHARS = 12_000
_DEPTH_SHOWN = 3
_DESCRIPTION_CHARS = 400
_CHOICES_SHOWN = 30
_SPACING = {"item_separator": ", ", "key_separator": ": ", "whitespace_flexible": False}


def describe(function: Function) -> Function:
    """The function as the prompt shows it: shortened, since every token costs time."""
    root = function.get("parameters") or {}
    return {
        "name": function["name"],
        "description": _short(function.get("description") or ""),
        "parameters": _outline(root, root, 0),
    }


def grammar(functions: Sequence[Function], middle: str, end: str) -> str:
    """A valid call from its name on, in llguidance's Lark, spaced as models learn to write it."""
    rules = ["%llguidance {}", f"start: {' | '.join(f'call_{n}' for n in range(len(functions)))}"]
    for number, function in enumerate(functions):
        schema = _closed({"type": "object", "properties": {}} | (function.get("parameters") or {}))
        schema["x-guidance"] = _SPACING | {"lenient": True, "coerce_one_of": True}
        name, arguments = json.dumps(function["name"] + middle), json.dumps(schema)
        rules.append(f"call_{number}: {name} %json {arguments} {json.dumps(end)}")
    return "\n".join(rules)


def shortlist(functions: Sequence[Function], request: str) -> Sequence[Function]:
    """All the functions or, if they are too long to read, those that best match the request."""
    texts = [json.dumps(describe(function)).lower() for function in functions]
    if sum(map(len, texts)) <= _MOST_CHARS:
        return functions
    words = set(re.findall(r"[^\W_]{3,5}", request.lower())[-200:])
    holders = [[n for n, text in enumerate(texts) if word in text] for word in words]
    ranked = sorted(range(len(texts)), key=lambda n: -sum(1 / len(h) for h in holders if n in h))
    sizes = accumulate(len(texts[n]) for n in ranked)
    kept = [n for n, size in zip(ranked, sizes, strict=True) if size <= _MOST_CHARS / 3]
    return [functions[n] for n in kept or ranked[:1]]


def accepts(function: Function, arguments: dict[str, Any]) -> bool:
    """Checks what a grammar cannot, such as that a list has no item twice."""
    schema = _closed(function.get("parameters") or {})
    try:  # an empty registry, so that no reference is fetched from the network
        return Draft202012Validator(schema, registry=Registry()).is_valid(arguments)
    except (Unresolvable, re.error):
        return False


def resolved(schema: Any, root: Schema) -> Schema:
    """Looks through a reference, and through a choice between one thing and null."""
    for _ in range(10):  # references may form a circle
        if not isinstance(schema, dict):
            return {}
        options = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or []
        options = [option for option in options if option != {"type": "null"}]
        if isinstance(reference := schema.get("$ref"), str):
            inner: Any = root
            for key in reference.split("/")[1:]:
                inner = inner.get(key, {}) if isinstance(inner, dict) else {}
        elif len(options) == 1:
            inner = options[0]
        else:
            return schema
        own = {k: v for k, v in schema.items() if k not in ("$ref", "anyOf", "oneOf", "allOf")}
        schema = inner | own if isinstance(inner, dict) else own
    return {}


def _outline(schema: Any, root: Schema, depth: int) -> Schema:
    schema = resolved(schema, root)
    shown = {key: schema[key] for key in ("type", "format") if key in schema}
    if depth and schema.get("description"):
        shown["description"] = _short(schema["description"])
    if schema.get("enum"):
        shown["enum"] = schema["enum"][:_CHOICES_SHOWN]
    if schema.get("default") is not None:
        shown["default"] = schema["default"]
    if depth < _DEPTH_SHOWN:
        if "items" in schema:
            shown["items"] = _outline(schema["items"], root, depth + 1)
        if "properties" in schema:
            properties = _required_first(schema).items()
            shown["properties"] = {k: _outline(v, root, depth + 1) for k, v in properties}
        if schema.get("required"):
            shown["required"] = schema["required"]
    return shown


def _closed(node: Any) -> Any:
    """A copy in which objects take no unlisted key, and list the required ones first."""
    if isinstance(node, list):
        return [_closed(item) for item in node]
    if not isinstance(node, dict):
        return node
    closed = dict(node)
    for key in ("items", "prefixItems", "anyOf", "oneOf", "additionalProperties"):
        if key in node:
            closed[key] = _closed(node[key])
    for key in ("$defs", "definitions", "properties"):
        if key in node:
            members = _required_first(node) if key == "properties" else node[key]
            closed[key] = {name: _closed(member) for name, member in members.items()}
    if "properties" in node and not node.keys() & {"allOf", "anyOf", "oneOf"}:
        closed.setdefault("additionalProperties", False)
    return closed


def _required_first(schema: Schema) -> Schema:
    required = schema.get("required") or []
    return dict(sorted(schema["properties"].items(), key=lambda item: item[0] not in required))


def _short(text: str) -> str:
    return " ".join(text.split())[:_DESCRIPTION_CHARS]
