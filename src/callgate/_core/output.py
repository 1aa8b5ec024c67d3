"""The type of a run's answer, in a form that outlives its process."""

from __future__ import annotations

import json
import sys
import typing
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from functools import lru_cache, reduce
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import typing_extensions
from pydantic import BaseModel, PydanticUserError, RootModel, TypeAdapter, create_model

from callgate._core.arguments import InvalidArgumentsError, converted
from callgate._core.defaults import completed, pinned
from callgate._core.patterns import model_validator
from callgate._core.schema import ClosedObjects, Json, offered_schema
from callgate._errors import UsageError

FINAL_ANSWER = "final_answer"

_unnamed: dict[str, Any] = {}  # types such as list[Item], by how they print


@dataclass
class OutputType:
    module: str
    name: str
    parameters: Json
    """The schema that the model is offered."""
    kind: Any = None

    @classmethod
    def of(cls, kind: Any) -> OutputType:
        try:
            parameters = parser(kind).parameters
        except (PydanticUserError, TypeError, NameError):
            raise UsageError(
                "output_type must be a Pydantic model, a dataclass, a TypedDict, or a list or "
                f"union of such types, not {kind!r}."
            ) from None
        if isinstance(kind, type):
            return cls(kind.__module__, kind.__qualname__, parameters, kind)
        _unnamed[repr(kind)] = kind
        return cls("", repr(kind), parameters, kind)

    def find(self) -> Any:
        """The type, if this process has defined it. A store never names code to import."""
        if self.kind is None:
            homes = filter(None, map(sys.modules.get, (self.module, "__main__")))
            others = [*(vars(home).get(self.name) for home in homes), *reversed(_unnamed.values())]
            models = filter(self._has_its_name, _subclasses(BaseModel))
            self.kind = next(filter(self._fits, [*models, *others]), None)
        return self.kind

    def read(self, arguments: Json, shown: Json | None) -> Any:
        """An instance or, where the type is unknown or has since changed, the plain data."""
        if kind := self.find():
            with suppress(InvalidArgumentsError, ValueError):
                reader = parser(kind)
                now = completed(arguments, reader.validate(arguments))
                return reader.value(pinned(arguments, shown or now, now))
        plain = json.loads(json.dumps(shown or arguments))
        return plain["value"] if self.parameters.get("description") == _WRAPPED else plain

    def _has_its_name(self, model: type[BaseModel]) -> bool:
        modules = {model.__module__, self.module}
        # A script's classes are in __main__ when it is run, and under its name when imported.
        alike = len(modules) == 1 or ("__main__" in modules and not _is_our_copy(model))
        return alike and model.__qualname__ == self.name

    def _fits(self, kind: Any) -> bool:
        try:
            now = parser(kind).parameters if kind else {}
        except (PydanticUserError, TypeError, NameError):
            return False
        if self.module and isinstance(kind, type):
            return bool(now["properties"].keys() == self.parameters["properties"].keys())
        return now == self.parameters


_WRAPPED = "The answer goes under value."


class Parser:
    """A call's arguments are an object, so a type that is none gets the one argument `value`."""

    def __init__(self, kind: Any) -> None:
        is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
        is_object = is_model or is_dataclass(kind) or typing_extensions.is_typeddict(kind)
        self._wrapped = not is_object or (is_model and issubclass(kind, RootModel))
        if isinstance(kind, str | dict | list) or kind is None:
            raise TypeError
        kind = _portable(kind)
        if self._wrapped:
            kind = create_model("Answer", __doc__=_WRAPPED, value=(kind, ...))
        adapter: TypeAdapter[Any] = TypeAdapter(kind)
        self._convert = model_validator(kind) if is_model else adapter.validate_python
        schema = adapter.json_schema(schema_generator=ClosedObjects)
        self.about = "" if self._wrapped else schema.pop("description", "")
        self.parameters = offered_schema(schema)

    def validate(self, arguments: Json) -> Any:
        return converted(self._convert, arguments)

    def value(self, arguments: Json) -> Any:
        return self.validate(arguments).value if self._wrapped else self.validate(arguments)


parser = lru_cache(maxsize=64)(Parser)


def _portable(kind: Any, within: tuple[Any, ...] = ()) -> Any:
    """Before Python 3.12, Pydantic takes only the `TypedDict` of typing_extensions."""
    if sys.version_info >= (3, 12) or kind in within:
        return kind
    if typing.is_typeddict(kind):
        hints = get_type_hints(kind, include_extras=True).items()
        fields = {name: _portable(hint, (*within, kind)) for name, hint in hints}
        copy = typing_extensions.TypedDict(kind.__name__, fields, total=kind.__total__)  # type: ignore[misc]
        copy.__doc__ = kind.__doc__
        return copy
    origin, parts = get_origin(kind), tuple(_portable(part, within) for part in get_args(kind))
    if parts == get_args(kind):
        return kind
    if origin is UnionType:
        return reduce(lambda first, second: first | second, parts)
    return origin[parts if parts[1:] else parts[0]]


def _is_our_copy(model: type[BaseModel]) -> bool:
    """Building a tool's schema makes a class of the same name, without its validators."""
    return model.__module__.startswith(("callgate.", "langchain_core.", "pydantic."))


def _subclasses(kind: type[BaseModel]) -> Iterator[type[BaseModel]]:
    for subclass in reversed(kind.__subclasses__()):  # a notebook's latest definition first
        yield subclass
        yield from _subclasses(subclass)
