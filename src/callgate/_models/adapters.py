"""One attempt at a request through any LangChain chat model."""

import inspect
import os
import re
import weakref
from collections.abc import Callable, Mapping
from contextlib import aclosing
from copy import deepcopy
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.runnables import RunnableBinding, RunnableConfig, ensure_config
from pydantic import SecretStr

from callgate._errors import ModelError
from callgate._models.defaults import (
    anthropic_defaults,
    openai_defaults,
    with_cached_prompt,
    with_cached_tools,
)
from callgate._models.draft import Draft
from callgate._models.faults import LONGEST_ATTEMPT, RETRIES, BadRequestError, Diagnosis
from callgate._models.fitting import digest, fitted
from callgate._models.messages import content_of, ending_of, finish_of
from callgate._models.providers import row_of
from callgate._models.reader import READER, Reader
from callgate._models.request import Request
from callgate._models.wrappers import Wrapping

_ROUTE = ("use_responses_api", "openai_api_base", "azure_endpoint", "anthropic_api_url")
_TIMEOUTS = ("timeout", "request_timeout", "default_request_timeout")
_FIRST_PROCESS = os.getpid()


class Adapter:
    """What must be known of a chat model, and how it is asked.

    It does not keep the model alive, as middleware may make one for each request.
    """

    def __init__(self, model: BaseChatModel, when_gone: Callable[[Any], object]) -> None:
        self._model = weakref.ref(model, when_gone)
        self._copy: Any = None
        self._copied_from: Any = None
        # Despite its underscore, this is the hook by which each provider's package names itself.
        self._described = described = model._get_ls_params()
        settings = model.metadata or {}
        self.provider: str = settings.get("callgate_provider") or described.get("ls_provider", "")
        self.name: str = described.get("ls_model_name") or model.asdict()["_type"]
        self.origin = digest(self.provider, self.name, *(getattr(model, n, None) for n in _ROUTE))
        keys = (v.get_secret_value() for v in vars(model).values() if isinstance(v, SecretStr))
        key_name = settings.get("callgate_key_name", "the API key")
        self.diagnosis = Diagnosis(key_name, tuple(filter(None, keys)))
        self.retries: int = settings.get("callgate_retries", RETRIES)
        # An OpenAI client that is given no number retries twice.
        self.retries_itself = getattr(model, "max_retries", 0) != 0
        timeouts = (getattr(model, name, None) for name in _TIMEOUTS)
        longest = max([LONGEST_ATTEMPT, *(t for t in timeouts if isinstance(t, int | float))])
        self.seconds: float | None = longest
        row, profile = row_of(self.provider), model.profile or {}
        if row.system_messages == "first" and profile.get("mid_conversation_system_messages"):
            row = replace(row, system_messages="before_replies")
        self._row = row
        self.sees_images = row.sees_images and profile.get("image_inputs", True)
        self.closer = ""
        """The tag that ended the last reply's reasoning, if the chat template had opened it."""
        # langchain-anthropic drops a forced choice while the model thinks.
        thinking = getattr(model, "thinking", None)
        thinks = isinstance(thinking, dict) and thinking.get("type") != "disabled"
        self.can_force = row.tool_choices != "ignored" and not thinks
        self.can_force &= profile.get("tool_choice") is not False
        self._is_openai = self.provider in ("openai", "azure") and hasattr(model, "store")
        self._is_chat_openai = type(model).__module__.startswith("langchain_openai.")
        self._refused: set[str] = set()
        self._bind_parameters = inspect.signature(model.bind_tools).parameters
        packages = {
            kind.get_lc_namespace()[0]
            for kind in type(model).__mro__
            if issubclass(kind, BaseChatModel)
        }
        self._from_package = any(p.startswith("langchain") for p in packages - {"langchain_core"})

    @property
    def model(self) -> Any:
        return self._model()

    async def fill(self, draft: Draft, request: Request, wrapping: Wrapping, stream: bool) -> None:
        """Send `request` and add the reply to `draft`."""
        defaults = self._defaults(request, wrapping)
        messages = fitted(request.messages, self._row, self.origin)
        if "cache_control" in defaults:
            messages = with_cached_prompt(messages)
            request = replace(request, tools=with_cached_tools(request.tools))
        model, options = self._bound(request, {**wrapping.options, **defaults})
        reader = Reader(draft, self.diagnosis)
        token = READER.set(reader)
        try:
            # Where `ainvoke` would stream, it completes arguments that were cut off.
            if stream or self._would_stream(wrapping.config):
                reply = await _streamed(model.astream(messages, wrapping.config, **options), reader)
            else:
                reply = await model.ainvoke(messages, wrapping.config, **options)
                if not reader.used:
                    draft.add(content_of(reply, set()))
        finally:
            READER.reset(token)
        ending = ending_of(reply)
        if reader.used:
            ending.finish, ending.usage = draft.finish or ending.finish, None
        draft.add(ending)

    def asked_for(self, option: str, request: Request, wrapping: Wrapping) -> Any:
        """The value of an option in this request, wherever the user set it."""
        model = self.model
        own = getattr(model, "model_kwargs", None) or getattr(model, "options", None) or {}
        given = {option: getattr(model, option, None), **own, **wrapping.options}
        return request.settings.get(option, given[option])

    def drop_refused_default(self, fault: ModelError, request: Request, wrapping: Wrapping) -> bool:
        """Stop adding an option that the server's error names, and say whether there was one."""
        added = self._defaults(request, wrapping) if isinstance(fault, BadRequestError) else {}
        named = {name for name in added if re.search(rf"\b{name}\b", str(fault))}
        self._refused |= named
        return bool(named)

    def _defaults(self, request: Request, wrapping: Wrapping) -> dict[str, Any]:
        options = {**wrapping.options, **request.settings}
        options |= {"tools": request.tools} if request.tools else {}
        added = openai_defaults(self.model, options) if self._is_openai else {}
        if self.provider == "anthropic":
            added = anthropic_defaults(self.model, options, request.messages)
        return {name: value for name, value in added.items() if name not in self._refused}

    def _would_stream(self, config: RunnableConfig) -> bool:
        """LangChain's rule: the model is set to, or a handler is there to pass the tokens on."""
        given: Any = ensure_config(config).get("callbacks"), self.model.callbacks
        handlers = (h for each in given for h in getattr(each, "handlers", each) or ())
        streams = any(hasattr(handler, "tap_output_aiter") for handler in handlers)
        return streams or getattr(self.model, "streaming", None) is True

    def _bound(self, request: Request, options: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
        """The model with the request's tools, and the other options to call it with."""
        model = self._prepared()
        if not request.tools:
            return model, {**options, **request.settings}
        strict = request.settings.get("strict") is not None
        tools = [_as_tool(tool) if strict or "extras" in tool else tool for tool in request.tools]
        try:
            bound = model.bind_tools(tools, **{**self._tool_options(request), **request.settings})
        except NotImplementedError:
            raise ModelError("this model cannot call tools: it has no bind_tools.") from None
        rest = {k: v for k, v in options.items() if "tool" not in k and k not in request.settings}
        is_plain = isinstance(bound, RunnableBinding) and bound.bound is model
        if is_plain and not (bound.config or bound.config_factories):
            return model, {**bound.kwargs, **rest}
        return bound, rest

    def _prepared(self) -> Any:
        """The model, or a copy with other clients, which is made again when the model changes."""
        model = self.model
        # In a forked worker, an SDK's own client would write to the parent's connection.
        forked = os.getpid() != _FIRST_PROCESS and getattr(model, "http_async_client", "") is None
        if not (forked or self._is_chat_openai):
            return model
        if self._copied_from != (source := (forked, dict(vars(model)))):
            if forked:
                from callgate._models.sdk_client import on_shared_client

                model = on_shared_client(model)
            if self._is_chat_openai:
                from callgate._models.openai_client import with_own_clients

                model = with_own_clients(model)
            self._copy, self._copied_from = model, source
        return self._copy

    def _tool_options(self, request: Request) -> dict[str, Any]:
        named, choice = self._bind_parameters, request.tool_choice
        takes_any = any(p.kind is p.VAR_KEYWORD for p in named.values())
        options: dict[str, Any] = {}
        if choice and (takes_any or "tool_choice" in named):
            options["tool_choice"] = choice
            if choice == "required" and self._from_package:
                options["tool_choice"] = "any"  # the word that all of LangChain's packages know
            elif choice == "none" and "anthropic" in self.provider:
                return {"tool_choice": {"type": "none"}}  # it reads "none" as a tool's name
        # A provider's package passes what it does not know on to an API that refuses it.
        takes_parallel = "parallel_tool_calls" in named or (takes_any and not self._from_package)
        if not request.parallel_tool_calls and takes_parallel:
            options["parallel_tool_calls"] = False
        return options


def _as_tool(definition: dict[str, Any]) -> Any:
    """LangChain's packages apply `extras` and `strict` to tool objects, and not to dicts."""
    if "function" not in definition:
        return definition
    from langchain_core.tools import StructuredTool

    function = definition["function"]
    return StructuredTool(
        name=function["name"],
        description=function.get("description", ""),
        args_schema=deepcopy(function["parameters"]),
        extras=definition.get("extras"),
    )


async def _streamed(stream: Any, reader: Reader) -> AIMessage:
    chunks: list[Any] = []
    commentary: set[Any] = set()
    async with aclosing(stream):
        async for chunk in stream:
            if not reader.used:
                reader.draft.add(content_of(chunk, commentary))
            chunks.append(chunk)
    if not isinstance(chunks[0], AIMessageChunk):  # a model that cannot stream yields its reply
        whole: AIMessage = chunks[0]
        return whole
    reply = add_ai_message_chunks(*chunks)
    for chunk in chunks:  # adding chunks up joins a name or a reason that came twice
        reply.response_metadata.update(
            (k, v) for k, v in chunk.response_metadata.items() if v and isinstance(v, str)
        )
    calls = reader.draft.joiner.calls
    from_server = "model_provider" in reply.response_metadata
    if from_server and not finish_of(reply) and calls and not calls[-1].closed:
        reply.response_metadata["finish_reason"] = "length"
    return reply
