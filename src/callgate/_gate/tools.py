"""A tool, with all that the gate works out about it once."""

from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, RootModel

from callgate._core.arguments import Validator, validator
from callgate._core.output import FINAL_ANSWER, OutputType
from callgate._core.policy import Policy, policy_of
from callgate._core.schema import Json, definition
from callgate._errors import UsageError
from callgate._gate.invoke import Invoker


@dataclass(frozen=True)
class GatedTool:
    tool: BaseTool
    policy: Policy
    definition: Json
    validate: Validator
    invoker: Invoker

    @classmethod
    def of(cls, tool: BaseTool, policy: Policy | None = None) -> Self:
        offered = definition(tool)
        validate = validator(tool, offered["function"]["parameters"])
        return cls(tool, policy or policy_of(tool), offered, validate, Invoker(tool, validate))

    def same(self, first: Json, second: Json) -> bool:
        """Whether the tool would get the same values, however two calls spell them."""
        try:
            return first == second or self.validate(first) == self.validate(second)
        except Exception:
            return False


class _FinalAnswer(StructuredTool):
    """Hands on the arguments as they were sent, so that aliases and validators apply once."""

    async def arun(self, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(self.args_schema, type) and issubclass(self.args_schema, BaseModel):
            return self.args_schema.model_validate(tool_input)
        return tool_input


def final_answer(shape: OutputType) -> GatedTool:
    """The tool by which a model returns a run's `output_type`."""
    return _for_class(model) if (model := shape.find()) else _answer_tool(shape.parameters)


def _answer_tool(shape: type[BaseModel] | Json) -> GatedTool:
    about = "" if isinstance(shape, dict) else vars(shape).get("__doc__") or ""
    tool = _FinalAnswer(
        name=FINAL_ANSWER,
        description=f"Give the final answer. This ends the task. {about}".strip(),
        args_schema=deepcopy(shape),
        coroutine=_FinalAnswer.arun,
    )
    return GatedTool.of(tool, Policy(read_only=True))


_for_class = lru_cache(maxsize=64)(_answer_tool)


def output_type(model: object) -> OutputType:
    if not isinstance(model, type) or not issubclass(model, BaseModel):
        raise UsageError(f"output_type must be a Pydantic model, not {model!r}.")
    if issubclass(model, RootModel):
        raise UsageError("output_type needs fields: put the list or the value in one.")
    parameters = _for_class(model).definition["function"]["parameters"]
    return OutputType(model.__module__, model.__qualname__, parameters, model)
