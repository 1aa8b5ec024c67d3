"""A chat model that plays given replies, for testing agents with no backend."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeAlias

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCall
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import PrivateAttr

from callgate._errors import ModelError

__all__ = ["ScriptedModel", "ScriptedRequest", "call"]

_Reply: TypeAlias = str | AIMessage | ToolCall | Sequence[ToolCall] | Exception


def call(name: str, /, **arguments: Any) -> ToolCall:
    """A call for a script. The model gives it an id."""
    return ToolCall(name=name, args=arguments, id=None, type="tool_call")


@dataclass(frozen=True, kw_only=True)
class ScriptedRequest:
    messages: list[BaseMessage]
    tools: list[dict[str, Any]]
    """In OpenAI's Chat Completions form."""
    tool_choice: str | None
    parallel_tool_calls: bool | None


class ScriptedModel(BaseChatModel):
    """Gives its replies in order, and records each request.

    A reply is a text, a `call(...)`, a list of calls, an `AIMessage`, or an exception to raise.
    """

    model_name: str = "scripted"
    _replies: Iterator[_Reply] = PrivateAttr()
    _requests: list[ScriptedRequest] = PrivateAttr(default_factory=list)
    _ids: Iterator[int] = PrivateAttr(default_factory=lambda: count(1))

    def __init__(self, replies: Sequence[_Reply], **fields: Any) -> None:
        super().__init__(**fields)
        self._replies = iter([replies] if isinstance(replies, str) else replies)

    @property
    def requests(self) -> list[ScriptedRequest]:
        return self._requests

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Runnable[Any, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], **options)

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._play(messages, options))])

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> Iterator[ChatGenerationChunk]:
        reply = self._play(messages, options)
        calls = [(c["id"], c["name"], json.dumps(c["args"])) for c in reply.tool_calls]
        calls += [(c["id"], c["name"] or "", c["args"] or "") for c in reply.invalid_tool_calls]
        chunk = AIMessageChunk(
            content=reply.content,
            tool_call_chunks=[
                tool_call_chunk(id=call_id, name=name, args=arguments, index=index)
                for index, (call_id, name, arguments) in enumerate(calls)
            ],
            additional_kwargs=reply.additional_kwargs,
            response_metadata=reply.response_metadata,
            usage_metadata=reply.usage_metadata,
        )
        yield ChatGenerationChunk(message=chunk)

    def _play(self, messages: list[BaseMessage], options: dict[str, Any]) -> AIMessage:
        request = ScriptedRequest(
            messages=list(messages),
            tools=options.get("tools", []),
            tool_choice=options.get("tool_choice"),
            parallel_tool_calls=options.get("parallel_tool_calls"),
        )
        self._requests.append(request)
        reply = next(self._replies, None)
        if reply is None:
            raise ModelError(f"The script has no reply for request {len(self._requests)}.")
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, AIMessage):
            return reply.model_copy(deep=True)
        if isinstance(reply, str):
            return AIMessage(reply)
        calls = [reply] if isinstance(reply, dict) else reply
        numbered = [{**c, "id": c.get("id") or f"call_{next(self._ids)}"} for c in calls]
        return AIMessage("", tool_calls=numbered)
