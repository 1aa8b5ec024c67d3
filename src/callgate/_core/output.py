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
    name: str
    parameters: dict[str, Any]
    """The schema that the model is offered."""
    model: type[BaseModel] | None = None

    def find(self) -> type[BaseModel] | None:
        """The class, if this process has defined it. A store never names code to import."""
        if self.model is None:
            named = (c for c in _subclasses(BaseModel) if c.__qualname__ == self.name)
            fields = self.parameters["properties"].keys()
            self.model = next((c for c in named if _fields(c) == fields), None)
        return self.model

    def read(self, arguments: dict[str, Any]) -> Any:
        """An instance or, where the class is unknown or has since changed, the plain data."""
        plain = json.loads(json.dumps(arguments))
        if model := self.find():
            with suppress(ValueError):
                return model.model_validate(plain)
        return plain


def _fields(model: type[BaseModel]) -> set[str]:
    return {str(field.validation_alias or name) for name, field in model.model_fields.items()}


def _subclasses(kind: type[BaseModel]) -> Iterator[type[BaseModel]]:
    for subclass in reversed(kind.__subclasses__()):  # a notebook's latest definition first
        yield subclass
        yield from _subclasses(subclass)
