"""Running a LangChain tool, sync or async, to its end, without blocking the event loop."""

import asyncio
import contextvars
import inspect
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import wraps
from itertools import islice
from typing import Any, get_type_hints

from langchain_core.callbacks import CallbackManager
from langchain_core.messages import ToolMessage
from langchain_core.runnables.config import RunnableConfig, var_child_runnable_config
from langchain_core.tools import BaseTool, StructuredTool

from callgate._core.arguments import Validator
from callgate._core.injection import CALL_ID, Source, in_schema, in_signature_alone
from callgate._core.json_arguments import copied
from callgate._core.results import Result
from callgate._core.schema import Json, input_model
from callgate._gate.values import result_of
from callgate._util.background import in_thread

MOST_ITEMS = 100_000
"""That a generator may yield."""


@dataclass(frozen=True)
class Invocation:
    call_id: str
    arguments: Json
    config: RunnableConfig
    runtime: Callable[[], Any]
    """Makes LangGraph's `ToolRuntime`."""
    signals: tuple[type[BaseException], ...] = ()
    """Exceptions that steer a graph, and so are not the tool's failure."""

    def injected(self, sources: Mapping[str, Source]) -> Json:
        return {
            name: self.call_id if source is CALL_ID else source(self.runtime())
            for name, source in sources.items()
        }


class Invoker:
    def __init__(self, tool: BaseTool, validate: Validator) -> None:
        self._tool = tool
        self._validate = validate
        self._in_schema, self._in_signature = in_schema(tool), in_signature_alone(tool)
        self.injected = self._in_schema | self._in_signature
        # Without an id, an error that the tool's own handler put into words passes for a success.
        handles_errors = tool.handle_tool_error or tool.handle_validation_error
        self._wants_call_id = bool(handles_errors or self.injected)
        self._function = None if handles_errors else _bare_function(tool, self.injected)
        # With no schema LangChain converts nothing: `authorize` would see 2, and the tool "2".
        self._unconverted = (
            tool.args_schema is None and type(tool).get_input_schema is BaseTool.get_input_schema
        )
        if hasattr(tool, "coroutine"):
            self._is_async = tool.coroutine is not None
        else:
            self._is_async = type(tool)._arun is not BaseTool._arun

    def start(self, asked: Invocation) -> asyncio.Task[Result]:
        variables = contextvars.copy_context()
        variables.run(var_child_runnable_config.set, asked.config)
        return asyncio.create_task(self._call(asked), context=variables)

    async def _call(self, asked: Invocation) -> Result:
        raw: list[Any] = []

        def call() -> Any:
            # LangChain's wrapping is a quarter of a step's CPU, and may have nobody to tell.
            if self._function and not _watched(self._tool, asked.config):
                function, config_names = self._function
                filled = asked.injected(self.injected) | dict.fromkeys(config_names, asked.config)
                return function(**self._validate(asked.arguments) | filled)
            return self._through_langchain(asked, raw)

        def result(value: Any) -> Result:
            if not raw or (isinstance(value, ToolMessage) and value.status == "error"):
                return result_of(value)
            has_artifact = self._tool.response_format == "content_and_artifact"
            return result_of(*raw[0]) if has_artifact else result_of(raw[0])

        def call_to_the_end() -> Any:
            value = _drained(call())
            unfinished = raw[0] if raw else value
            return unfinished if _is_unfinished(unfinished) else result(value)

        try:
            # LangChain would use the loop's shared pool, which tools that hang could starve.
            value = await (call() if self._is_async else in_thread(call_to_the_end))
            if isinstance(value, Result):
                return value
            if raw and _is_unfinished(raw[0]):
                value = raw.pop()
            return result(await _finished(value))
        except SystemExit as error:  # it would stop the caller's loop
            raise RuntimeError("The tool tried to exit.") from error

    def _through_langchain(self, asked: Invocation, raw: list[Any]) -> Any:
        tool, arguments, config = self._tool, copied(asked.arguments), asked.config
        if self._wants_call_id or tool.response_format != "content":
            tool = _keeping(tool, raw, self._is_async, asked.injected(self._in_signature))
        if self._unconverted:
            arguments = {k: v for k, v in self._validate(arguments).items() if k in arguments}
        return (tool.arun if self._is_async else tool.run)(
            arguments | asked.injected(self._in_schema),
            callbacks=config.get("callbacks"),
            tags=config.get("tags"),
            metadata=config.get("metadata"),
            config=config,
            tool_call_id=asked.call_id if self._wants_call_id else None,
        )


def _keeping(tool: BaseTool, raw: list[Any], is_async: bool, injected: Json) -> BaseTool:
    """A copy that also gets `injected`, and puts what the tool returns in `raw`.

    Given a call's id, LangChain turns the value into text, by `repr` if need be. Given none, it
    drops the artifact.
    """

    @wraps(tool._run)
    def run(*args: Any, **kwargs: Any) -> Any:
        raw.append(_drained(tool._run(*args, **kwargs | injected)))
        return raw[0]

    @wraps(tool._arun)
    async def arun(*args: Any, **kwargs: Any) -> Any:
        raw.append(await _finished(await tool._arun(*args, **kwargs | injected)))
        return raw[0]

    copy = tool.model_copy()
    vars(copy).update({"_arun": arun} if is_async else {"_run": run})
    return copy


def _is_unfinished(value: object) -> bool:
    return inspect.isawaitable(value) or isinstance(value, AsyncIterator | Iterator | Future)


async def _finished(value: Any) -> Any:
    """A generator's body has not run yet, nor has an async function's behind a sync decorator."""
    while _is_unfinished(value):
        if inspect.isawaitable(value):
            value = await value
        elif isinstance(value, AsyncIterator):
            items, source = [], value
            async for item in source:
                items.append(item)
                _check_count(items)
            value = items
        else:
            value = await in_thread(lambda unfinished=value: _drained(unfinished))  # type: ignore[misc]
    return value


def _drained(value: Any) -> Any:
    if isinstance(value, Future):
        return _drained(value.result())
    if isinstance(value, Iterator) and not inspect.isawaitable(value):
        value = list(islice(value, MOST_ITEMS + 1))
        _check_count(value)
    return value


def _check_count(items: list[Any]) -> None:
    if len(items) > MOST_ITEMS:
        raise OverflowError(f"A tool may yield at most {MOST_ITEMS:,} items.")


def _watched(tool: BaseTool, config: RunnableConfig) -> bool:
    """Whether any handler listens, be it the run's, the tool's or a global tracer."""
    manager = CallbackManager.configure(config.get("callbacks"), tool.callbacks, tool.verbose)
    return bool(manager.handlers)


def _bare_function(
    tool: BaseTool, injected: Iterable[str]
) -> tuple[Callable[..., Any], list[str]] | None:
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
    expected = {*input_model(tool).model_fields, *config_names, *injected}
    if inspect.signature(function).parameters.keys() != expected or expected & {"args", "kwargs"}:
        return None
    return function, config_names
