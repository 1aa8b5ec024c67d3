"""A call's arguments as its tool will get them: validated, and with every default filled in."""

import dataclasses
from collections.abc import Mapping
from decimal import MAX_PREC, Context, Decimal
from typing import Any

from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo
from pydantic_core import PydanticSerializationError, to_jsonable_python

from callgate._core.schema import Json

_ABSENT: Any = object()


class _Number(str):
    """A `Decimal`, which JSON has as a string."""


def completed(given: Any, value: Any, fields: Mapping[str, FieldInfo] | None = None) -> Any:
    """The validated `value` as JSON data, under the keys that a call uses.

    Where a validator made an object that is not data, what was `given` stands for it.
    """
    if isinstance(value, BaseModel) and not value.__pydantic_root_model__:
        value, fields = dict(value), type(value).model_fields
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        sent = given if isinstance(given, dict) else {}
        named = {_key(str(name), (fields or {}).get(name), sent): v for name, v in value.items()}
        return {key: completed(sent.get(key, _ABSENT), item) for key, item in named.items()}
    if isinstance(value, list | tuple):
        alike = isinstance(given, list) and len(given) == len(value)
        return list(map(completed, given if alike else [_ABSENT] * len(value), value))
    if isinstance(value, set | frozenset):
        return sorted((completed(_ABSENT, item) for item in value), key=repr)
    if isinstance(value, SecretStr):  # a default stays masked
        return str(value) if given is _ABSENT else given
    if isinstance(value, Decimal):
        as_sent = type(given) in (int, float) and Decimal(str(given)) == value
        return given if as_sent else _Number(value)
    try:
        return to_jsonable_python(value, bytes_mode="base64", inf_nan_mode="strings")
    except (PydanticSerializationError, ValueError):
        return f"<{type(value).__name__}>" if given is _ABSENT else given


def _key(name: str, field: FieldInfo | None, sent: Json) -> str:
    alias = field and field.validation_alias
    choices = [each for each in getattr(alias, "choices", [alias]) if isinstance(each, str)]
    return next((key for key in (*choices, name) if key in sent), choices[0] if choices else name)


def with_schema_defaults(given: Any, schema: Any) -> Any:
    """The defaults of a JSON Schema, which the server behind the tool applies."""
    if not isinstance(schema, dict):
        return given
    if isinstance(given, list):
        return [with_schema_defaults(item, schema.get("items")) for item in given]
    if not isinstance(given, dict):
        return given
    fields = {
        name: field
        for branch in (schema, *schema.get("anyOf", ()), *schema.get("allOf", ()))
        for name, field in branch.get("properties", {}).items()
    }
    unsent = {n: f["default"] for n, f in fields.items() if n not in given and "default" in f}
    return {key: with_schema_defaults(v, fields.get(key)) for key, v in given.items()} | unsent


def pinned(given: Any, shown: Any, now: Any) -> Any:
    """`given`, with each default as it was `shown` wherever it would `now` be another."""
    if shown == now:
        return given
    if isinstance(given, dict) and isinstance(shown, dict) and isinstance(now, dict):
        moved = {key: shown[key] for key in now if key in shown and shown[key] != now[key]}
        return given | {
            key: pinned(given[key], value, now[key]) if key in given else value
            for key, value in moved.items()
        }
    lists = all(isinstance(each, list) for each in (given, shown, now))
    if lists and len(given) == len(shown) == len(now):
        return list(map(pinned, given, shown, now))
    return given


def identity(given: Any, first: Any, second: Any) -> Any:
    """What two validations agree on, with one spelling for each number.

    So a default that is new each time, such as a random id, does not make a call another one.
    """
    if isinstance(first, dict) and isinstance(second, dict):
        sent = given if isinstance(given, dict) else {}
        return {key: identity(sent.get(key), first[key], second.get(key)) for key in sorted(first)}
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        alike = isinstance(given, list) and len(given) == len(first)
        return list(map(identity, given if alike else [None] * len(first), first, second))
    agreed = first if first == second else given
    if type(agreed) in (int, float, _Number):
        return ["number", str(Decimal(str(agreed)).normalize(Context(prec=MAX_PREC)))]
    return agreed
