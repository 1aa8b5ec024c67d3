"""The parameters of a tool that its caller fills, and the model never sees."""

import inspect
import sys
from collections.abc import Callable, Container
from operator import attrgetter
from typing import Any, TypeAlias, get_args, get_origin, get_type_hints

from langchain_core.tools import BaseTool, InjectedToolCallId

from callgate._core.schema import input_model
from callgate._util.logs import SECRET_NAME

Source: TypeAlias = Callable[[Any], Any]
"""Gives a parameter's value, from LangGraph's `ToolRuntime`."""

CALL_ID: Source = attrgetter("tool_call_id")


def in_schema(tool: BaseTool) -> dict[str, Source]:
    if isinstance(tool.args_schema, dict):
        return {}
    fields = input_model(tool).model_fields.items()
    found = {name: _source(field.annotation, field.metadata) for name, field in fields}
    return {name: source for name, source in found.items() if source}


def in_signature_alone(tool: BaseTool) -> dict[str, Source]:
    """A tool with an `args_schema` of its own may declare them only on its function."""
    function = _function_of(tool)
    try:
        hints = get_type_hints(function, include_extras=True)
        names = inspect.signature(function).parameters.keys() - in_schema(tool).keys()
    except (NameError, TypeError, ValueError):  # a built-in has no signature
        return {}
    found = {name: _source(hints.get(name), get_args(hints.get(name))[1:]) for name in names}
    return {name: source for name, source in found.items() if source}


def _function_of(tool: BaseTool) -> Callable[..., Any]:
    return getattr(tool, "coroutine", None) or getattr(tool, "func", None) or tool._run


def _source(annotation: Any, marks: Any) -> Source | None:
    def marked(kind: type) -> Any:
        return next((m for m in marks if m is kind or isinstance(m, kind)), None)

    if marked(InjectedToolCallId):
        return CALL_ID
    if "langgraph.prebuilt" not in sys.modules:  # no tool can use it, and it is slow to import
        return None
    from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime

    if (get_origin(annotation) or annotation) is ToolRuntime:
        return lambda runtime: runtime
    if state := marked(InjectedState):
        key = getattr(state, "field", None)
        return lambda runtime: runtime.state[key] if key else runtime.state
    return attrgetter("store") if marked(InjectedStore) else None


def constants(tool: BaseTool, offered: Container[str]) -> dict[str, Any]:
    """The plain defaults of those parameters that the tool's schema leaves out, less secrets."""
    function = _function_of(tool)
    parameters = inspect.signature(function).parameters if hasattr(function, "__code__") else {}
    return {
        name: parameter.default
        for name, parameter in parameters.items()
        if type(parameter.default) in (bool, int, float, str)
        and name not in offered
        and not (name.startswith("_") or SECRET_NAME.search(name))
    }
