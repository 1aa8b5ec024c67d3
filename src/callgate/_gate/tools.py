"""A tool, with all that the gate works out about it once."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from langchain_core.tools import BaseTool, StructuredTool

from callgate._core.arguments import Validator, validator
from callgate._core.defaults import completed, identity, pinned, with_schema_defaults
from callgate._core.guard import unguarded
from callgate._core.injection import constants
from callgate._core.ledger import SavedCall
from callgate._core.output import FINAL_ANSWER, OutputType, parser
from callgate._core.patterns import runs_python
from callgate._core.policy import Policy, policy_of
from callgate._core.schema import Json, definition, injected_arguments, input_model
from callgate._gate.invoke import Invoker


@dataclass(frozen=True)
class GatedTool:
    tool: BaseTool
    policy: Policy
    definition: Json
    validate: Validator
    complete: Callable[[Json], Json]
    """Gives the arguments as the tool will get them, defaults included, as JSON data."""
    invoker: Invoker
    may_block: bool = False
    """Whether validating runs its author's code."""

    @classmethod
    def of(cls, tool: BaseTool, policy: Policy | None = None) -> Self:
        tool = unguarded(tool)
        offered = definition(tool)
        parameters = offered["function"]["parameters"]
        validate = validator(tool, parameters)
        model = None if isinstance(tool.args_schema, dict) else input_model(tool)
        hidden = injected_arguments(tool) if model else ()
        fixed = constants(tool, model.model_fields if model else parameters.get("properties", ()))

        def complete(arguments: Json) -> Any:
            values = {name: v for name, v in validate(arguments).items() if name not in hidden}
            if model is None:
                return fixed | with_schema_defaults(values, parameters)
            return completed(arguments, values, model.model_fields) | fixed

        invoker, may_block = Invoker(tool, validate), bool(model and runs_python(model))
        return cls(tool, policy or policy_of(tool), offered, validate, complete, invoker, may_block)

    def stands_for(self, tool: BaseTool) -> bool:
        """Whether `tool` is this one, or a copy that differs only in `return_direct`."""
        if tool is self.tool or not isinstance(tool, type(self.tool)):
            return tool is self.tool
        names = type(self.tool).model_fields.keys() - {"return_direct"}
        return all(getattr(tool, name) is getattr(self.tool, name) for name in names)

    def to_run(self, call: SavedCall) -> Json:
        """The call's arguments, with any default that has changed as it was when shown."""
        if call.shown is None:
            return call.arguments
        arguments: Json = pinned(call.arguments, call.shown, self.complete(call.arguments))
        return arguments

    def digest(self, arguments: Json, undone: int = 0) -> str:
        """The same for calls from which the tool gets the same values, however they are spelt."""
        agreed = identity(arguments, self.complete(arguments), self.complete(arguments))
        return hashlib.sha256(json.dumps([self.tool.name, agreed, undone]).encode()).hexdigest()[
            :32
        ]

    def same(self, first: Json, second: Json) -> bool:
        try:
            return first == second or self.digest(first) == self.digest(second)
        except Exception:
            return False


class _FinalAnswer(StructuredTool):
    """Gets the arguments as they were sent, so that aliases and validators apply once."""

    async def arun(self, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        return self.func(tool_input) if self.func else tool_input


def final_answer(shape: OutputType) -> GatedTool:
    """The tool by which a model returns a run's `output_type`."""
    if kind := shape.find():
        return _for_type(kind)
    tool = _answer_tool(shape.parameters, "", lambda arguments: shape.read(arguments, None))
    return GatedTool.of(tool, Policy(read_only=True))


@lru_cache(maxsize=64)
def _for_type(kind: Any) -> GatedTool:
    reader = parser(kind)

    def complete(arguments: Json) -> Any:
        return completed(arguments, reader.validate(arguments))

    tool = _answer_tool(reader.parameters, reader.about, reader.value)
    invoker, policy = Invoker(tool, complete), Policy(read_only=True)
    return GatedTool(tool, policy, definition(tool), complete, complete, invoker)


def _answer_tool(parameters: Json, about: str, read: Callable[[Json], Any]) -> BaseTool:
    return _FinalAnswer(
        name=FINAL_ANSWER,
        description=f"Give the final answer. This ends the task. {about}".strip(),
        args_schema=parameters,
        func=read,
        coroutine=_FinalAnswer.arun,
    )
