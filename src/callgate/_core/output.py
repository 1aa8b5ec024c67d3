"""The type of a run's answer, in a form that outlives its process."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

FINAL_ANSWER = "final_answer"


@dataclass
class OutputType:
    module: str
    name: str
    parameters: dict[str, Any]
    """The schema that the model is offered."""
    model: type[BaseModel] | None = None

    def find(self) -> type[BaseModel] | None:
        """The class, if this process has defined it. A store never names code to import."""
        if self.model is None:
            self.model = next(filter(self._is_the_class, _subclasses(BaseModel)), None)
        return self.model

    def read(self, arguments: dict[str, Any]) -> Any:
        """An instance or, where the class is unknown or has since changed, the plain data."""
        plain = json.loads(json.dumps(arguments))
        if model := self.find():
            with suppress(ValueError):
                return model.model_validate(plain)
        return plain

    def _is_the_class(self, model: type[BaseModel]) -> bool:
        modules = {model.__module__, self.module}
        # A script's classes are in __main__ when it is run, and under its name when imported.
        alike = len(modules) == 1 or ("__main__" in modules and not _is_our_copy(model))
        fields = self.parameters["properties"].keys()
        return alike and model.__qualname__ == self.name and _fields(model) == fields


def _is_our_copy(model: type[BaseModel]) -> bool:
    """Building a tool's schema makes a class of the same name, without its validators."""
    return model.__module__.startswith(("callgate.", "langchain_core.", "pydantic."))


def _fields(model: type[BaseModel]) -> set[str]:
    return {str(field.validation_alias or name) for name, field in model.model_fields.items()}


def _subclasses(kind: type[BaseModel]) -> Iterator[type[BaseModel]]:
    for subclass in reversed(kind.__subclasses__()):  # a notebook's latest definition first
        yield subclass
        yield from _subclasses(subclass)
