"""The embedded model as a LangChain chat model."""

import asyncio
import queue
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from langchain_core.language_models import BaseChatModel, LangSmithParams, LanguageModelInput
from langchain_core.language_models.chat_models import agenerate_from_stream, generate_from_stream
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import ConfigDict, Field

from callgate import ModelError, UsageError
from callgate._local import server
from callgate._local.completion import Completer
from callgate._local.hints import Hints
from callgate._local.reply import Reply

_MOST_CHARS_A_TOKEN = 10

_Config = RunnableConfig | None
_Item = ChatGenerationChunk | Exception | None
"""What the model's thread hands over. `None` ends the reply."""


class EmbeddedChatModel(BaseChatModel):
    model_config = ConfigDict(extra="forbid")

    model: str
    temperature: float = Field(default=0, ge=0)
    max_tokens: int = Field(default=1024, ge=1)
    context_tokens: int = Field(default=8192, ge=512)
    threads: int | None = Field(default=None, ge=1)

    @property
    def _llm_type(self) -> str:
        return "local"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model": self.model, "temperature": self.temperature, "max_tokens": self.max_tokens}

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> LangSmithParams:
        return LangSmithParams(ls_provider="local", ls_model_name=self.model, ls_model_type="chat")

    def bind_tools(
        self,
        tools: Sequence[Any],
        *,
        tool_choice: str | bool | dict[str, Any] | None = None,
        parallel_tool_calls: bool | None = None,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, AIMessage]:
        offered = [convert_to_openai_tool(tool) for tool in tools]
        if isinstance(tool_choice, dict):
            tool_choice = tool_choice.get("function", tool_choice).get("name", "")
        if tool_choice is None or isinstance(tool_choice, bool) or tool_choice == "any":
            tool_choice = "required" if tool_choice else "auto"
        if tool_choice not in ("auto", "none", "required"):
            offered = [tool for tool in offered if tool["function"]["name"] == tool_choice]
            if not offered:
                raise UsageError(
                    f"tool_choice names {tool_choice!r}, which is not among the tools."
                )
            tool_choice, parallel_tool_calls = "required", False
        parallel = parallel_tool_calls is not False
        return self.bind(
            tools=offered, tool_choice=tool_choice, parallel_tool_calls=parallel, **kwargs
        )

    def warm(
        self,
        messages: Sequence[BaseMessage],
        tools: Sequence[Any] = (),
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        """Gets the model, starts it, and has it read the system message and the tools."""
        system = [message for message in messages if message.type == "system"]
        config = RunnableConfig(metadata=dict(metadata or {}))
        self.bind_tools(tools).invoke([*system, HumanMessage("")], config, warm=True)

    # LangChain gives `_stream` no `run_manager`, and so no metadata. These four pass it on.

    def invoke(self, input: LanguageModelInput, config: _Config = None, **kwargs: Any) -> AIMessage:
        return super().invoke(input, config, **self._with_hints(config, kwargs))

    async def ainvoke(
        self, input: LanguageModelInput, config: _Config = None, **kwargs: Any
    ) -> AIMessage:
        return await super().ainvoke(input, config, **self._with_hints(config, kwargs))

    def stream(
        self, input: LanguageModelInput, config: _Config = None, **kwargs: Any
    ) -> Iterator[AIMessageChunk]:
        return super().stream(input, config, **self._with_hints(config, kwargs))

    def astream(
        self, input: LanguageModelInput, config: _Config = None, **kwargs: Any
    ) -> AsyncIterator[AIMessageChunk]:
        return super().astream(input, config, **self._with_hints(config, kwargs))

    def _with_hints(self, config: _Config, options: dict[str, Any]) -> dict[str, Any]:
        metadata = ensure_config(config).get("metadata", {}) | (self.metadata or {})
        return options | {"hints": Hints.from_metadata(metadata)}

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, stop, **kwargs))

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return await agenerate_from_stream(self._astream(messages, stop, **kwargs))

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        items: queue.SimpleQueue[_Item] = queue.SimpleQueue()
        cancelled = self._start(messages, kwargs | {"stop": stop}, items.put)
        try:
            while (item := items.get()) is not None:
                if isinstance(item, Exception):
                    raise item
                yield item
        finally:
            cancelled.set()

    async def _astream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        items: asyncio.Queue[_Item] = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def deliver(item: _Item) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(items.put_nowait, item)

        cancelled = self._start(messages, kwargs | {"stop": stop}, deliver)
        try:
            while (item := await items.get()) is not None:
                if isinstance(item, Exception):
                    raise item
                yield item
        finally:
            cancelled.set()

    def _start(
        self, messages: list[BaseMessage], options: dict[str, Any], deliver: Callable[[_Item], None]
    ) -> threading.Event:
        """Replies in a thread, which gives up once the returned event is set.

        It is a daemon thread, so that it does not delay the program's exit. It never waits for
        its reader, so that a half-read stream does not block other requests.
        """
        blocks = (block for m in messages if m.type != "ai" for block in m.content_blocks)
        if kind := next((block["type"] for block in blocks if block["type"] != "text"), None):
            raise ModelError(f"The embedded model reads text only, and got a block of {kind}.")
        said = next((m.text for m in reversed(messages) if m.type == "human"), "")
        if len(said) > _MOST_CHARS_A_TOKEN * self.context_tokens:  # too long for any tokenizer
            raise server.too_long(f"{len(said)} characters", self.context_tokens)
        cancelled = threading.Event()
        shared = server.shared(self.model, self.context_tokens, self.threads)
        settings = {
            "n_predict": options.get("max_tokens", self.max_tokens),
            "temperature": options.get("temperature", self.temperature),
            "stop": options["stop"] or [],
        }

        def work() -> None:
            try:
                with shared.lock():
                    if not cancelled.is_set():
                        completer = Completer(shared, cancelled, settings)
                        for chunk in self._reply(completer, messages, options):
                            deliver(ChatGenerationChunk(message=chunk))
                deliver(None)
            except Exception as error:
                deliver(error)

        threading.Thread(target=work, name="callgate-local", daemon=True).start()
        return cancelled

    def _reply(
        self, completer: Completer, messages: list[BaseMessage], options: dict[str, Any]
    ) -> Iterator[AIMessageChunk]:
        reply, calls = Reply(completer, messages, options), []
        if options.get("warm"):
            completer.probabilities(reply.prompt())
        for part in () if options.get("warm") else reply.parts():
            if isinstance(part, str):
                yield AIMessageChunk(content=part)
            else:
                calls.append(part)
        reason = "tool_calls" if calls else "length" if completer.cut_off else "stop"
        about = {"finish_reason": reason, "model_name": self.model}
        read, written = completer.input_tokens, completer.output_tokens
        usage = UsageMetadata(input_tokens=read, output_tokens=written, total_tokens=read + written)
        yield AIMessageChunk(
            content="",
            tool_calls=calls,
            response_metadata=about,
            usage_metadata=usage,
            chunk_position="last",
        )
