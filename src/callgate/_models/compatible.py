"""One thin LangChain chat model for every server that speaks Chat Completions."""

import warnings
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from functools import cached_property
from typing import Any

from langchain_core.language_models import BaseChatModel, LangSmithParams, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field, SecretStr
from yarl import URL

from callgate._core.background import iterate, wait
from callgate._models.calls import Fragment
from callgate._models.draft import Draft, Piece
from callgate._models.faults import TIMEOUT, Diagnosis, TransientError
from callgate._models.history import digest
from callgate._models.messages import as_chunk, as_message
from callgate._models.providers import PROVIDERS
from callgate._models.transport import DONE, Endpoint
from callgate._models.wire_in import read_event
from callgate._models.wire_out import encode, write_messages, write_tools


class CompatibleChatModel(BaseChatModel):
    """Made by `load_model`. It sends each request once: retries are the agent's work."""

    provider: str
    model_name: str
    base_url: str = Field(repr=False)
    api_key: SecretStr | None = None
    key_name: str = "the API key"
    timeout: float = Field(default=TIMEOUT, gt=0)
    default_headers: dict[str, str] = Field(default_factory=dict, repr=False)
    options: dict[str, Any] = Field(default_factory=dict)
    """Sent with every request, such as `temperature`."""

    @cached_property
    def origin(self) -> str:
        vendor = self.model_name if PROVIDERS[self.provider].many_vendors else ""
        return digest(self.provider, self.base_url.rstrip("/"), vendor)

    @cached_property
    def diagnosis(self) -> Diagnosis:
        key = self.api_key.get_secret_value() if self.api_key else ""
        secrets = (key, URL(self.base_url).password, *self.default_headers.values())
        return Diagnosis(self.key_name, tuple(filter(None, secrets)))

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
            provider.renamed_options.get(name, name): value
            for name, value in (self.options | options).items()
            if value is not None
        }
        body |= write_tools(provider, tools, tool_choice, parallel_tool_calls)
        body["model"] = self.model_name
        body["messages"] = write_messages(messages, provider, self.origin)
        if stream:
            body["stream"] = True
            if provider.stream_options:
                body["stream_options"] = {"include_usage": True}
        finished = False
        async with aclosing(endpoint.post(encode(body))) as events:
            async for event in events:
                if event is DONE:
                    finished = True
                    break
                if tools and endpoint.server == "llama.cpp" and not endpoint.template_checked:
                    await self._warn_if_tools_are_dropped()
                piece = read_event(event, self.diagnosis)
                finished = finished or bool(piece.finish)
                yield piece
        if not finished:
            raise TransientError("the stream ended before the reply did.")

    async def _warn_if_tools_are_dropped(self) -> None:
        url, self._endpoint.template_checked = self._endpoint.url, True
        root = url.path.removesuffix("/chat/completions").removesuffix("/v1")
        match await self._endpoint.get(url.with_path(f"{root}/props")):
            case {"chat_template_caps": {"supports_tools": False}}:
                warnings.warn(
                    "This llama-server's chat template has no place for tools, so the model never "
                    "sees them. Serve a model made for tool calls, or use --chat-template-file.",
                    stacklevel=1,
                )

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

    @property
    def _llm_type(self) -> str:
        return self.provider

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model_name": self.model_name, "origin": self.origin, **self.options}

    def _get_ls_params(self, stop: list[str] | None = None, **kwargs: Any) -> LangSmithParams:
        return {**super()._get_ls_params(stop, **kwargs), "ls_provider": self.provider}

    def _draft(self, messages: list[BaseMessage]) -> Draft:
        replies = (message for message in messages if isinstance(message, AIMessage))
        calls: list[Any] = [c for r in replies for c in (*r.tool_calls, *r.invalid_tool_calls)]
        draft = Draft({call["id"] for call in calls})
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
        return ChatResult(generations=[ChatGeneration(message=as_message(draft))])

    async def _astream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> AsyncGenerator[ChatGenerationChunk]:
        draft = self._draft(messages)
        sent: list[int] = []
        options: dict[str, Any] = kwargs | {"stream": True} | ({"stop": stop} if stop else {})
        async with aclosing(self.pieces(messages, **options)) as pieces:
            async for piece in pieces:
                draft.add(piece)
                fragments = list(_unsent(draft, sent, last=False))
                if piece.text or piece.refusal or fragments:
                    yield as_chunk(Piece(piece.text, piece.refusal, fragments))
        ending = Piece(
            fragments=list(_unsent(draft, sent, last=True)),
            fields=draft.fields,
            finish=draft.finish,
            usage=draft.usage,
            metadata=draft.metadata,
        )
        yield as_chunk(ending, last=True)

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return wait(self._agenerate(messages, stop, **kwargs))

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        return iterate(self._astream(messages, stop, **kwargs))


def _unsent(draft: Draft, sent: list[int], *, last: bool) -> Iterator[Fragment]:
    """The calls' new parts, numbered and named as LangChain needs to join them rightly."""
    calls = draft.joiner.calls
    for slot, call in enumerate(calls):
        if slot == len(sent):
            if not last and not (call.name and (call.parts or call is not calls[-1])):
                return  # its name may still be arriving
            sent.append(len(call.parts))
            yield Fragment(slot, call.id, call.name, call.arguments)
        elif sent[slot] < len(call.parts):
            yield Fragment(slot, "", "", "".join(call.parts[sent[slot] :]))
            sent[slot] = len(call.parts)
