"""One attempt at a request: through any LangChain chat model, or through the thin client."""

import inspect
import os
import re
import weakref
from collections.abc import Callable, Mapping
from contextlib import aclosing
from copy import deepcopy
from dataclasses import replace
from typing import Any

from langchain_core.callbacks import AsyncCallbackManager
from langchain_core.globals import get_llm_cache
from langchain_core.language_models import BaseChatModel
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from pydantic import SecretStr

from callgate._errors import ModelError
from callgate._models.defaults import openai_defaults
from callgate._models.draft import Draft
from callgate._models.faults import LONGEST_ATTEMPT, RETRIES, BadRequestError, Diagnosis
from callgate._models.fitting import digest, fitted
from callgate._models.messages import Chunker, as_message, content_of, ending_of, finish_of
from callgate._models.providers import PROVIDERS, row_of
from callgate._models.request import Request
from callgate._models.wrappers import Wrapping

_ROUTE = ("use_responses_api", "openai_api_base", "azure_endpoint", "anthropic_api_url")
_TIMEOUTS = ("timeout", "request_timeout", "default_request_timeout")
_FIRST_PROCESS = os.getpid()


def adapter_for(model: BaseChatModel, when_gone: Callable[[Any], object]) -> "Adapter":
    made_for = (model.metadata or {}).get("callgate_provider")
    return (ThinAdapter if made_for in PROVIDERS else Adapter)(model, when_gone)


class Adapter:
    """What must be known of a chat model, and how it is asked.

    It does not keep the model alive, as middleware may make one for each request.
    """

    def __init__(self, model: BaseChatModel, when_gone: Callable[[Any], object]) -> None:
        self._model = weakref.ref(model, when_gone)
        self._after_fork: Any = None
        settings, described = model.metadata or {}, model._get_ls_params()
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
        model = self._bound(request, {**wrapping.options, **self._defaults(request, wrapping)})
        messages = fitted(request.messages, self._row, self.origin)
        # Where `ainvoke` would stream, as under `astream_events`, it completes cut-off arguments.
        if stream or self._would_stream(self._watchers(wrapping.config)):
            reply = await _streamed(model, messages, wrapping.config, draft)
        else:
            reply = await model.ainvoke(messages, wrapping.config)
            draft.add(content_of(reply, set()))
        draft.add(ending_of(reply))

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
        return {name: value for name, value in added.items() if name not in self._refused}

    def _watchers(self, config: RunnableConfig) -> AsyncCallbackManager:
        callbacks = ensure_config(config).get("callbacks")
        return AsyncCallbackManager.configure(callbacks, self.model.callbacks, self.model.verbose)

    def _would_stream(self, watchers: AsyncCallbackManager) -> bool:
        rules = self.model._should_stream, self.model._should_use_protocol_streaming
        return any(rule(async_api=True, run_manager=watchers) for rule in rules)

    def _bound(self, request: Request, bound: Mapping[str, Any]) -> Runnable[Any, AIMessage]:
        model = self._unshared()
        if not request.tools:
            return model.bind(**{**bound, **request.settings})  # type: ignore[no-any-return]
        strict = request.settings.get("strict") is not None
        tools = [_as_tool(tool) if strict or "extras" in tool else tool for tool in request.tools]
        try:
            model = model.bind_tools(tools, **{**self._tool_options(request), **request.settings})
        except NotImplementedError:
            raise ModelError("this model cannot call tools: it has no bind_tools.") from None
        bound = {k: v for k, v in bound.items() if "tool" not in k and k not in request.settings}
        return model.bind(**bound) if bound else model  # type: ignore[no-any-return]

    def _unshared(self) -> Any:
        """In a forked worker, a user's own `ChatOpenAI` would write to its parent's connection."""
        model = self._after_fork or self.model
        if os.getpid() != _FIRST_PROCESS and getattr(model, "http_async_client", "") is None:
            from callgate._models.sdk_client import on_shared_client

            model = self._after_fork = on_shared_client(model)
        return model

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


class ThinAdapter(Adapter):
    """Reads the thin client's pieces itself, as LangChain's machinery costs more than a request.

    Callbacks are told of the same reading. Only a cache needs the machinery.
    """

    def __init__(self, model: BaseChatModel, when_gone: Callable[[Any], object]) -> None:
        super().__init__(model, when_gone)
        self.origin, self.diagnosis = self.model.origin, self.model.diagnosis
        self.seconds = None  # its own timeout is for the whole request

    async def fill(self, draft: Draft, request: Request, wrapping: Wrapping, stream: bool) -> None:
        model, watchers = self.model, self._watchers(wrapping.config)
        if model.cache or (model.cache is None and get_llm_cache() is not None):
            await super().fill(draft, request, wrapping, stream)
            return
        options = dict(wrapping.options)
        if request.tools:
            options["tools"], options["tool_choice"] = request.tools, request.tool_choice
            options["parallel_tool_calls"] = request.parallel_tool_calls
        if request.settings:  # `bind_tools` knows which of them are about the tools
            options |= self._bound(request, {}).kwargs  # type: ignore[attr-defined]
        disabled = model.disable_streaming is True or (model.disable_streaming and request.tools)
        stream = stream or bool(watchers.handlers and self._would_stream(watchers))
        options["stream"] = stream and not disabled
        draft.metadata["model_name"] = self.name
        if model.rate_limiter:
            await model.rate_limiter.aacquire()
        watcher: Any = None
        if watchers.handlers:
            watcher = await self._announce(watchers, wrapping.config, request, options)
        chunker = Chunker(draft, watcher.run_id) if watcher and options["stream"] else None
        try:
            async with aclosing(model.pieces(request.messages, **options)) as pieces:
                async for piece in pieces:
                    draft.add(piece)
                    if chunker and (chunk := chunker.after(piece)):
                        await watcher.on_llm_new_token(chunk.text, chunk=chunk)
        except BaseException as error:
            if watcher:
                await watcher.on_llm_error(error)
            raise
        if chunker:
            chunk = chunker.last()
            await watcher.on_llm_new_token(chunk.text, chunk=chunk)
        if watcher:
            reply = ChatGeneration(message=as_message(draft, watcher.run_id))
            await watcher.on_llm_end(LLMResult(generations=[[reply]]))

    async def _announce(
        self, watchers: AsyncCallbackManager, config: RunnableConfig, request: Request, options: Any
    ) -> Any:
        config, model = ensure_config(config), self.model
        watchers.add_tags([*config.get("tags", ()), *(model.tags or ())])
        watchers.add_metadata(config.get("metadata", {}) | model.metadata | model._get_ls_params())
        [watcher] = await watchers.on_chat_model_start(
            dumpd(model),
            [list(request.messages)],
            invocation_params=model.asdict() | options,
            name=config.get("run_name"),
            batch_size=1,
        )
        return watcher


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


async def _streamed(
    model: Runnable[Any, AIMessage],
    messages: list[BaseMessage],
    config: RunnableConfig,
    draft: Draft,
) -> AIMessage:
    chunks: list[Any] = []
    commentary: set[Any] = set()
    stream: Any = model.astream(messages, config)
    async with aclosing(stream):
        async for chunk in stream:
            draft.add(content_of(chunk, commentary))
            chunks.append(chunk)
    if not isinstance(chunks[0], AIMessageChunk):  # a model that cannot stream yields its reply
        whole: AIMessage = chunks[0]
        return whole
    reply = add_ai_message_chunks(*chunks)
    for chunk in chunks:  # adding chunks up joins a name or a reason that came twice
        reply.response_metadata.update(
            (k, v) for k, v in chunk.response_metadata.items() if v and isinstance(v, str)
        )
    calls = draft.joiner.calls
    from_server = "model_provider" in reply.response_metadata
    if from_server and not finish_of(reply) and calls and not calls[-1].closed:
        reply.response_metadata["finish_reason"] = "length"
    return reply
