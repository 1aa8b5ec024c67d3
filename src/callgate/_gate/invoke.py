"""Starting a LangChain tool, sync or async, without blocking the event loop."""

import asyncio
import contextvars
import inspect
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, get_type_hints

from langchain_core.callbacks import CallbackManager
from langchain_core.runnables.config import RunnableConfig, var_child_runnable_config
from langchain_core.tools import BaseTool, StructuredTool

from callgate._core.arguments import Validator, call_id_fields
from callgate._core.background import in_thread
from callgate._core.schema import Json, input_model


class Invoker:
    def __init__(self, tool: BaseTool, validate: Validator) -> None:
        self._tool = tool
        self._validate = validate
        # Given an id, LangChain turns the result into text itself, and less faithfully. Without
        # one, an error that the tool's own handler put into words would pass for a success.
        handles_errors = tool.handle_tool_error or tool.handle_validation_error
        self._wants_call_id = bool(handles_errors or call_id_fields(tool))
        self._plain = None if self._wants_call_id else _plain_function(tool)
        # With no schema LangChain converts nothing: `authorize` would see 2, and the tool "2".
        self._unconverted = (
            tool.args_schema is None and type(tool).get_input_schema is BaseTool.get_input_schema
        )
        if hasattr(tool, "coroutine"):
            self._is_async = tool.coroutine is not None
        else:
            self._is_async = type(tool)._arun is not BaseTool._arun

    def start(self, call_id: str, arguments: Json, config: RunnableConfig) -> asyncio.Future[Any]:
        tool, variables = self._tool, contextvars.copy_context()
        work: Callable[[], Any]
        if self._plain and not _watched(tool, config):
            # LangChain's wrapping is a quarter of a step's CPU, and here it has nobody to tell.
            function, config_names = self._plain
            variables.run(var_child_runnable_config.set, config)

            def work() -> Any:
                return function(**self._validate(arguments), **dict.fromkeys(config_names, config))
        else:
            work = partial(
                tool.arun if self._is_async else tool.run,
                self._converted(arguments) if self._unconverted else deepcopy(arguments),
                callbacks=config.get("callbacks"),
                tags=config.get("tags"),
                metadata=config.get("metadata"),
                config=config,
                tool_call_id=call_id if self._wants_call_id else None,
            )
        return asyncio.create_task(_awaited(work, self._is_async), context=variables)

    def _converted(self, arguments: Json) -> Json:
        return {key: value for key, value in self._validate(arguments).items() if key in arguments}


async def _awaited(work: Callable[[], Any], is_async: bool) -> Any:
    try:
        # LangChain would use the loop's shared pool, which tools that hang could starve.
        result = await (work() if is_async else in_thread(work))
        # A decorator can make an async function look like a sync one.
        return await result if inspect.iscoroutine(result) else result
    except SystemExit as error:  # it would stop the caller's loop
        raise RuntimeError("The tool tried to exit.") from error


def _watched(tool: BaseTool, config: RunnableConfig) -> bool:
    """Whether any handler listens, be it the run's, the tool's or a global tracer."""
    manager = CallbackManager.configure(config.get("callbacks"), tool.callbacks, tool.verbose)
    return bool(manager.handlers)


def _plain_function(tool: BaseTool) -> tuple[Callable[..., Any], list[str]] | None:
    """The function and its config parameter, for a tool that uses no other LangChain feature."""
    if type(tool) is not StructuredTool or isinstance(tool.args_schema, dict):
        return None
    function = tool.coroutine or tool.func
    if tool.response_format != "content" or not inspect.isfunction(function):
        return None
    try:
        hints = get_type_hints(function)
    except NameError:
        return None
    config_names = [name for name, hint in hints.items() if hint is RunnableConfig]
    expected = {*input_model(tool).model_fields, *config_names}
    if inspect.signature(function).parameters.keys() != expected or expected & {"args", "kwargs"}:
        return None
    return function, config_names
