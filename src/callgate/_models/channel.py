"""One attempt at a request, through any LangChain chat model."""

import inspect
from contextlib import aclosing
from typing import Any

from langchain_core.callbacks import CallbackManager
from langchain_core.globals import get_llm_cache
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.runnables import Runnable, RunnableBinding, RunnableConfig, ensure_config
from pydantic import SecretStr

from callgate._core.errors import ModelError
from callgate._models.draft import Draft, Piece
from callgate._models.faults import RETRIES, Diagnosis
from callgate._models.history import digest, fitted
from callgate._models.messages import content_of, finish_of
from callgate._models.request import Request

_CALL_COPIES = ("tool_calls", "function_call", "refusal", "parsed")
_ROUTE = ("use_responses_api", "openai_api_base", "azure_endpoint", "anthropic_api_url")


class Channel:
    def __init__(self, model: BaseChatModel) -> None:
        self.model = model
        inner: Any = model
        while not isinstance(inner, BaseChatModel):  # as made by `bind` or `with_fallbacks`
            inner = getattr(inner, "bound", None) or getattr(inner, "runnable", None)
            if inner is None:
                raise ModelError(
                    "model= takes a LangChain chat model or a name such as 'openai:gpt-4o', "
                    f"not {type(model).__name__}."
                )
        settings, described = inner.metadata or {}, inner._get_ls_params()
        self.provider: str = settings.get("callgate_provider") or described.get("ls_provider", "")
        if inner._llm_type == "local":
            self.provider = "local"
        self.name = described.get("ls_model_name") or inner._llm_type
        self.retries: int = settings.get("callgate_retries", RETRIES)
        # An OpenAI client that is given no number retries twice.
        self.retries_itself = getattr(inner, "max_retries", 0) != 0
        self._thin = type(inner).__module__ == "callgate._models.compatible"  # without aiohttp
        special = inner.rate_limiter or inner.cache or inner.disable_streaming
        self._direct = self._thin and inner is model and not special
        self._inner = inner
        self._from_package = any(
            kind.__module__.startswith("langchain_") and "langchain_core" not in kind.__module__
            for kind in type(inner).__mro__
        )
        self._bind_parameters = inspect.signature(inner.bind_tools).parameters
        self.origin: str
        self.diagnosis: Diagnosis
        if self._thin:
            thin: Any = inner
            self.origin, self.diagnosis = thin.origin, thin.diagnosis
        else:
            route = [getattr(inner, name, None) for name in _ROUTE]
            self.origin = digest(self.provider, self.name, *route)
            keys = (v.get_secret_value() for v in vars(inner).values() if isinstance(v, SecretStr))
            key_name = settings.get("callgate_key_name", "the API key")
            self.diagnosis = Diagnosis(key_name, tuple(filter(None, keys)))

    async def fill(
        self, draft: Draft, request: Request, config: RunnableConfig, *, stream: bool
    ) -> None:
        """Send `request` and add the reply to `draft`."""
        inner, callbacks = self._inner, ensure_config(config).get("callbacks")
        watchers: Any = CallbackManager.configure(callbacks, inner.callbacks, inner.verbose)
        # LangChain's machinery costs more than the request, so it runs only where it has work.
        if self._direct and not watchers.handlers and get_llm_cache() is None:
            await self._fill_directly(draft, request, stream)
            return
        model = self._bound(request)
        messages = list(request.messages) if self._thin else fitted(request.messages, self.origin)
        # Where `ainvoke` would stream, as under `astream_events`, it completes cut-off arguments.
        if (
            stream
            or inner._should_stream(async_api=True, run_manager=watchers)
            or inner._should_use_protocol_streaming(async_api=True, run_manager=watchers)
        ):
            reply = await _streamed(model, messages, config, draft)
        else:
            reply = await model.ainvoke(messages, config)
            draft.add(content_of(reply))
        draft.add(_ending_of(reply))

    async def _fill_directly(self, draft: Draft, request: Request, stream: bool) -> None:
        thin: Any = self.model
        pieces = thin.pieces(
            request.messages,
            stream=stream,
            tools=request.tools,
            tool_choice=request.tool_choice,
            parallel_tool_calls=request.parallel_tool_calls,
        )
        async with aclosing(pieces):
            async for piece in pieces:
                draft.add(piece)

    def _bound(self, request: Request) -> Runnable[Any, AIMessage]:
        if not request.tools:
            return self.model
        named, choice = self._bind_parameters, request.tool_choice
        takes_any = any(p.kind is p.VAR_KEYWORD for p in named.values())
        options: dict[str, Any] = {}
        if choice and (takes_any or "tool_choice" in named):
            options["tool_choice"] = choice
            if choice == "required" and self._from_package:
                options["tool_choice"] = "any"  # the word that all of LangChain's packages know
            elif choice == "none" and "anthropic" in self.provider:
                options["tool_choice"] = {"type": "none"}  # it reads "none" as a tool's name
        # A provider's package passes what it does not know on to an API that refuses it.
        takes_parallel = "parallel_tool_calls" in named or (takes_any and not self._from_package)
        clashes = isinstance(options.get("tool_choice"), dict)
        if not request.parallel_tool_calls and takes_parallel and not clashes:
            options["parallel_tool_calls"] = False
        try:
            bound = self.model.bind_tools(request.tools, **options)
        except NotImplementedError:
            raise ModelError("this chat model cannot call tools: it has no bind_tools.") from None
        if isinstance(self.model, RunnableBinding):  # `bind_tools` forgets what `bind` was given
            return bound.bind(**{k: v for k, v in self.model.kwargs.items() if "tool" not in k})
        return bound


async def _streamed(
    model: Runnable[Any, AIMessage],
    messages: list[BaseMessage],
    config: RunnableConfig,
    draft: Draft,
) -> AIMessage:
    chunks: list[Any] = []
    stream: Any = model.astream(messages, config)
    async with aclosing(stream):
        async for chunk in stream:
            draft.add(content_of(chunk))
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


def _ending_of(reply: AIMessage) -> Piece:
    metadata = dict(reply.response_metadata)
    metadata.pop("output_version", None)  # it describes content blocks, and our content is text
    if isinstance(reply.content, list):
        metadata["blocks"] = reply.content
    usage = reply.usage_metadata
    return Piece(
        fields={k: v for k, v in reply.additional_kwargs.items() if k not in _CALL_COPIES},
        finish=finish_of(reply),
        usage=usage if usage and usage["total_tokens"] else None,
        metadata=metadata,
    )
