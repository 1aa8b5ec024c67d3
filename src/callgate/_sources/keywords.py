"""The keywords of one schema: which are kept, how two sets join, and how slips are mended."""

import json
import math
from dataclasses import dataclass
from typing import Any, TypeAlias

from callgate._seams import is_checkable, mended

Schema: TypeAlias = dict[str, Any]

_DESCRIPTION_CHARS = 1024  # Azure refuses a longer one
_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")


@dataclass(frozen=True, kw_only=True)
class Detail:
    """How much of a schema is kept."""

    depth: int
    description_chars: int
    enum_values: int


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str:
    """Empty for a list or a mapping, whose YAML aliases could spell out gigabytes."""
    return str(value) if isinstance(value, str | int | float) else ""


def shorten(text: object, chars: int = _DESCRIPTION_CHARS) -> str:
    if not isinstance(text, str) or not chars:
        return ""
    text = text.strip()
    return text if len(text) <= chars else text[: chars - 3].rstrip() + "..."


def own_keywords(node: Schema, detail: Detail) -> Schema:
    """The keywords that hold no other schema, where they are known and well formed."""
    schema: Schema = {}
    declared = as_list(node.get("type")) or [node.get("type")]
    if all(kind is None or kind in _TYPES for kind in declared) and declared != [None]:
        kinds = list(dict.fromkeys(kind or "null" for kind in declared))
        schema["type"] = kinds if len(kinds) > 1 else kinds[0]
    if description := shorten(node.get("description"), detail.description_chars):
        schema["description"] = description
    values = [node["const"]] if "const" in node else as_list(node.get("enum"))
    if 0 < len(values) <= detail.enum_values and all(map(_is_scalar, values)):
        schema["enum"] = values
    schema |= _bounds(node)
    if isinstance(node.get("pattern"), str) and is_checkable(node["pattern"]):
        schema["pattern"] = node["pattern"]
    if isinstance(node.get("format"), str):
        schema["format"] = node["format"]
    if node.get("contentMediaType") == "application/octet-stream" and "contentEncoding" not in node:
        schema["format"] = "binary"  # as OpenAPI 3.0 spells it
    schema |= {key: True for key in ("uniqueItems", "readOnly") if node.get(key) is True}
    if detail.description_chars:
        if _is_brief(node.get("default")):
            schema["default"] = node["default"]
        examples = (node.get("example"), *as_list(node.get("examples")))
        if brief := [example for example in examples if _is_brief(example)]:
            schema["examples"] = brief[:2]
    return schema


def _bounds(node: Schema) -> Schema:
    bounds = {
        key: value
        for key, value in node.items()
        if (key in _LOWER or key in _UPPER)
        and (_is_number(value) if key.endswith("imum") else type(value) is int and value >= 0)
    }
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if node.get(flag) is True and bound in bounds:  # OpenAPI 3.0
            bounds[flag] = bounds.pop(bound)
    # A fraction is left out: in binary floating point, 19.99 is no multiple of 0.01.
    if type(node.get("multipleOf")) is int and node["multipleOf"] > 0:
        bounds["multipleOf"] = node["multipleOf"]
    return bounds


def merge(first: Schema, second: Schema) -> Schema:
    """One schema for two that both apply. Where they cannot be joined, the second wins."""
    merged = first | second
    for key in first.keys() & second.keys():
        one, other = first[key], second[key]
        if key == "properties":
            merged[key] = one | {name: merge(one.get(name, {}), other[name]) for name in other}
        elif key == "items":
            merged[key] = merge(one, other)
        elif key == "required":
            merged[key] = list(dict.fromkeys(one + other))
        elif key == "enum":
            merged[key] = [value for value in other if value in one] or other
        elif key in _LOWER or key in _UPPER:
            merged[key] = max(one, other) if key in _LOWER else min(one, other)
    return merged


def repair(schema: Schema, *, nullable: bool) -> Schema:
    """Apply what OpenAPI adds to JSON Schema, and mend the slips that would refuse every value."""
    kinds = as_list(mended(schema).get("type")) or [schema.get("type")]
    if "enum" in schema:
        _repair_enum(schema)
    if "anyOf" in schema and schema.get("additionalProperties") is False:
        del schema["additionalProperties"]  # it cannot see the properties of the branches
    if nullable:
        if "type" in schema and "null" not in kinds:
            schema["type"] = [*kinds, "null"]
        if "enum" in schema and None not in schema["enum"]:
            schema["enum"] = [*schema["enum"], None]
        if "anyOf" in schema:
            schema["anyOf"] = [*schema["anyOf"], {"type": "null"}]
    return schema


def _repair_enum(schema: Schema) -> None:
    kind, values = schema.get("type"), schema["enum"]
    if kind == "array":  # meant for the items
        schema["items"] = {"enum": schema.pop("enum")} | schema["items"]
    elif kind == "string":  # left unquoted
        schema["enum"] = [v if isinstance(v, str | None) else json.dumps(v) for v in values]
    elif kind in ("integer", "number", "boolean") and all(isinstance(v, str) for v in values):
        schema["type"] = "string"


def writable(schema: Schema, inherited: frozenset[str] = frozenset()) -> Schema:
    """The schema without `readOnly` properties, which a request must not carry.

    It runs last, as one part of an `allOf` may require what another marks.
    """
    fields = schema.get("properties", {})
    hidden = inherited | {name for name, field in fields.items() if field.get("readOnly")}
    result = {key: value for key, value in schema.items() if key != "readOnly"}
    if fields:
        result["properties"] = {k: writable(v) for k, v in fields.items() if k not in hidden}
    if "required" in schema:
        result["required"] = [name for name in schema["required"] if name not in hidden]
    if "anyOf" in schema:
        result["anyOf"] = [writable(branch, hidden) for branch in schema["anyOf"]]
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            result[key] = writable(schema[key])
    return result


def _is_number(value: object) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is_scalar(value: object) -> bool:
    return value is None or isinstance(value, str | bool) or _is_number(value)


def _is_brief(value: object) -> bool:
    items = value if isinstance(value, list) else [value]
    return value is not None and all(map(_is_scalar, items)) and len(str(value)) <= 200
