"""One thin LangChain chat model for every server that speaks Chat Completions."""

from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from functools import cached_property
from typing import Any

from langchain_core.language_models import BaseChatModel, LangSmithParams, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, UsageMetadata
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field, SecretStr
from yarl import URL

from callgate._errors import ModelError
from callgate._models.draft import Draft, Piece
from callgate._models.faults import TIMEOUT, Diagnosis, TransientError
from callgate._models.fitting import calls_of, digest
from callgate._models.messages import Chunker, as_message
from callgate._models.providers import PROVIDERS
from callgate._models.structured import structured
from callgate._models.transport import DONE, Endpoint
from callgate._models.wire_in import read_event
from callgate._models.wire_out import encode, write_messages, write_tools
from callgate._util.background import iterate, wait


class CompatibleChatModel(BaseChatModel):
    """Made by `load_model`. It sends each request once: retries are the agent's work."""

    provider: str
    model_name: str
    base_url: str = Field(repr=False)
    api_key: SecretStr | None = None
    key_name: str = "the API key"
    timeout: float = Field(default=TIMEOUT, gt=0)
    default_headers: dict[str, str] = Field(default_factory=dict, repr=False)
    temperature: float | None = None
    max_tokens: int | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    """Sent with every request, like the two above, which are fields for `configurable_fields`."""

    @cached_property
    def origin(self) -> str:
        vendor = self.model_name if PROVIDERS[self.provider].many_vendors else ""
        return digest(self.provider, self.base_url.rstrip("/"), vendor)

    @cached_property
    def diagnosis(self) -> Diagnosis:
        key = self.api_key.get_secret_value() if self.api_key else ""
        secrets = (key, URL(self.base_url).password, *self.default_headers.values())
        return Diagnosis(self.key_name, tuple(filter(None, secrets)))

    @property
    def _options(self) -> dict[str, Any]:
        return {"temperature": self.temperature, "max_tokens": self.max_tokens, **self.options}

    @cached_property
    def _endpoint(self) -> Endpoint:
        base = URL(self.base_url)
        path = base.path.rstrip("/").removesuffix("/chat/completions")
        url = base.with_path(f"{path}/chat/completions").with_query(base.query)
        key = {"Authorization": f"Bearer {self.api_key.get_secret_value()}"} if self.api_key else {}
        return Endpoint(url, key | self.default_headers, self.timeout, self.diagnosis)

    async def pieces(
        self,
        messages: Sequence[BaseMessage],
        *,
        stream: bool,
        tools: Sequence[dict[str, Any]] = (),
        tool_choice: str | None = None,
        parallel_tool_calls: bool | None = None,
        **options: Any,
    ) -> AsyncGenerator[Piece]:
        """Send one request, and yield the reply as it arrives."""
        provider, endpoint = PROVIDERS[self.provider], self._endpoint
        body = {
            sent_as: value
            for name, value in (self._options | options).items()
            if value is not None and (sent_as := provider.renamed_options.get(name, name))
        }
        body |= write_tools(provider, tools, tool_choice, parallel_tool_calls)
        body["model"] = self.model_name
        body["messages"] = write_messages(messages, provider, self.origin)
        if stream:
            body["stream"] = True
            if provider.stream_options:
                body["stream_options"] = {"include_usage": True}
        finished = checked = False
        limit = body.get("max_completion_tokens") or body.get("max_tokens")
        async with aclosing(endpoint.post(encode(body))) as events:
            async for event in events:
                if event is DONE:
                    finished = True
                    break
                if tools and endpoint.server == "llama.cpp" and not checked:
                    await self._check_template()
                    checked = True
                piece = read_event(event, self.diagnosis)
                if provider.hides_length and await self._used_up(piece.usage, limit):
                    piece.finish = "length"
                finished = finished or bool(piece.finish)
                yield piece
        if not finished:
            raise TransientError("the stream ended before the reply did.")

    async def _check_template(self) -> None:
        url = self._endpoint.url
        root = url.path.removesuffix("/chat/completions").removesuffix("/v1")
        match await self._endpoint.description(props := url.with_path(f"{root}/props")):
            case {"chat_template_caps": {"supports_tools": False}}:
                self._endpoint.forget(props)  # the server may be restarted with another
                raise ModelError(
                    "this llama-server's chat template has no place for tools, so the model never "
                    "sees them. Serve a model made for tool calls, or use --chat-template-file."
                )

    async def _used_up(self, usage: UsageMetadata | None, limit: int | None) -> bool:
        """Whether a reply reached its limit on tokens, or the end of vLLM's context."""
        if not usage:
            return False
        if usage["output_tokens"] == limit:
            return True
        if self._endpoint.server != "uvicorn":
            return False
        match await self._endpoint.description(self._endpoint.url.parent.parent / "models"):
            case {"data": [*models]}:
                sizes = [each.get("max_model_len") for each in models if isinstance(each, dict)]
                return usage["total_tokens"] in sizes
        return False

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        strict = kwargs.pop("strict", None)
        definitions = [convert_to_openai_tool(tool, strict=strict) for tool in tools]
        if isinstance(tool_choice, dict):
            tool_choice = tool_choice["function"]["name"]
        elif tool_choice in ("any", True):
            tool_choice = "required"
        return self.bind(tools=definitions, tool_choice=tool_choice or None, **kwargs)

    def with_structured_output(  # type: ignore[override]
        self,
        schema: Any = None,
        *,
        method: str = "function_calling",
        include_raw: bool = False,
        strict: bool | None = None,
    ) -> Runnable[LanguageModelInput, Any]:
        return structured(self, schema, method, include_raw=include_raw, strict=strict)

    @property
    def _llm_type(self) -> str:
        return self.provider

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model_name": self.model_name, "origin": self.origin, **self._options}

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> LangSmithParams:
        return {**super()._get_ls_params(stop, **kwargs), "ls_provider": self.provider}

    def _draft(self, messages: list[BaseMessage]) -> Draft:
        replies = (message for message in messages if isinstance(message, AIMessage))
        draft = Draft({call["id"] for reply in replies for call in calls_of(reply)})
        draft.metadata.update(origin=self.origin, model_name=self.model_name)
        return draft

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        draft = self._draft(messages)
        options: dict[str, Any] = kwargs | {"stream": False} | ({"stop": stop} if stop else {})
        async with aclosing(self.pieces(messages, **options)) as pieces:
            async for piece in pieces:
                draft.add(piece)
        draft.check_finish()
        return ChatResult(generations=[ChatGeneration(message=as_message(draft))])

    async def _astream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> AsyncGenerator[ChatGenerationChunk]:
        draft = self._draft(messages)
        chunker = Chunker(draft)
        options: dict[str, Any] = kwargs | {"stream": True} | ({"stop": stop} if stop else {})
        async with aclosing(self.pieces(messages, **options)) as pieces:
            async for piece in pieces:
                draft.add(piece)
                if chunk := chunker.after(piece):
                    yield chunk
        draft.check_finish()
        yield chunker.last()

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return wait(self._agenerate(messages, stop, **kwargs))

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        return iterate(self._astream(messages, stop, **kwargs))
