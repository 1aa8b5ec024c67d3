"""Between LangChain's messages and the pieces of a draft, with no call lost or repaired."""

import re
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from langchain_core.messages import AIMessage, AIMessageChunk, InvalidToolCall, UsageMetadata
from langchain_core.messages.tool import invalid_tool_call, tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk

from callgate._models.blocks import REASONING, kind_of, text_of
from callgate._models.calls import Fragment
from callgate._models.draft import COMPLETE, Draft, Piece
from callgate._models.fitting import CALL_COPIES
from callgate._models.reasoning import Splitter
from callgate._models.wire_in import as_json_text, read_call, reasoning_in

_TIER = re.compile(r"^[a-z]+_(?=(?:cache_read|cache_creation|reasoning)$)")


def as_message(draft: Draft, run_id: UUID | None = None) -> AIMessage:
    """The reply by LangChain's conventions, for those who use a model without an `Agent`."""
    calls, unreadable = draft.read_calls()
    fields = draft.fields | ({"refusal": draft.refusal} if draft.refusal else {})
    invalid: list[InvalidToolCall] = [
        invalid_tool_call(name=raw.name, args=raw.arguments, id=raw.id, error=unreadable[raw.id])
        for raw in draft.joiner.calls
        if raw.id in unreadable
    ]
    if invalid:  # the two lists lose the order of the calls
        fields["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c in draft.joiner.calls
        ]
    return AIMessage(
        draft.parts.answer,
        id=_message_id(run_id),
        tool_calls=[call for call in calls if call["id"] not in unreadable],
        invalid_tool_calls=invalid,
        additional_kwargs=fields,
        usage_metadata=draft.usage,
        response_metadata={**draft.metadata, "finish_reason": draft.finish or None},
    )


def as_chunk(piece: Piece, *, last: bool = False) -> ChatGenerationChunk:
    calls = [
        tool_call_chunk(index=f.slot, id=f.id or None, name=f.name or None, args=f.arguments)
        for f in piece.fragments
    ]
    message = AIMessageChunk(
        content=piece.text,
        tool_call_chunks=calls,
        additional_kwargs={**piece.fields, **({"refusal": piece.refusal} if piece.refusal else {})},
        usage_metadata=piece.usage,
    )
    # LangChain joins the strings of all chunks, so the metadata goes with the last alone.
    info = {**piece.metadata, "finish_reason": piece.finish or None} if last else None
    return ChatGenerationChunk(message=message, generation_info=info)


def _message_id(run_id: UUID | None) -> str | None:
    return f"lc_run--{run_id}" if run_id else None


class Chunker:
    """Turns what is added to a draft into chunks, numbered and named for LangChain to join."""

    def __init__(self, draft: Draft, run_id: UUID | None = None) -> None:
        self._draft, self._id = draft, _message_id(run_id)
        self._splitter = Splitter()
        self._text_sent: list[str] = []
        self._parts_sent: list[int] = []

    def after(self, piece: Piece) -> ChatGenerationChunk | None:
        text, fragments = self._splitter.feed(piece.text).answer, list(self._unsent(last=False))
        self._text_sent.append(text)
        if not (text or piece.refusal or fragments):
            return None
        chunk = as_chunk(Piece(text, piece.refusal, fragments))
        chunk.message.id = self._id
        return chunk

    def last(self) -> ChatGenerationChunk:
        draft, sent, fragments = (
            self._draft,
            "".join(self._text_sent),
            list(self._unsent(last=True)),
        )
        answer = draft.parts.answer
        text = answer[len(sent) :] if answer.startswith(sent) else ""
        rest = Piece(text, "", fragments, draft.fields, draft.finish, draft.usage, draft.metadata)
        chunk = as_chunk(rest, last=True)
        chunk.message.id = self._id
        return chunk

    def _unsent(self, *, last: bool) -> Iterator[Fragment]:
        calls, sent = self._draft.joiner.calls, self._parts_sent
        for slot, call in enumerate(calls):
            if slot == len(sent):
                if not last and not (call.name and (call.parts or call is not calls[-1])):
                    return  # its name may still be arriving
                sent.append(len(call.parts))
                yield Fragment(slot, call.id, call.name, call.arguments)
            elif sent[slot] < len(call.parts):
                yield Fragment(slot, "", "", "".join(call.parts[sent[slot] :]))
                sent[slot] = len(call.parts)


def content_of(message: AIMessage, commentary: set[Any]) -> Piece:
    """The text and the calls of a reply, or of one chunk of it.

    Only the first chunk of a block says that it is commentary, so `commentary` gathers the indices.
    """
    text, reasoning, refusal = [], [reasoning_in(message.additional_kwargs)], []
    block: Any
    for block in [message.content] if isinstance(message.content, str) else message.content:
        kind, index = kind_of(block), block.get("index") if isinstance(block, dict) else None
        if kind == "commentary" or (kind == "text" and index is not None and index in commentary):
            commentary.add(index)
            reasoning.append(text_of(block))
        elif kind == "text":
            text.append(text_of(block))
        elif kind == "refusal":
            refusal.append(block.get("refusal") or "")
        elif kind in REASONING:
            reasoning += _reasoning_of(block, message)
    return Piece(
        text="".join(text),
        refusal=message.additional_kwargs.get("refusal") or "".join(refusal),
        fragments=_fragments(message),
        finish="" if isinstance(message, AIMessageChunk) else finish_of(message),
        reasoning="".join(reasoning),
    )


def _reasoning_of(block: dict[str, Any], message: AIMessage) -> list[str]:
    """LangChain knows where each provider keeps the words."""
    standard = AIMessage([block], response_metadata=message.response_metadata).content_blocks
    return [each.get("reasoning", "") for each in standard if each["type"] == "reasoning"]


def ending_of(reply: AIMessage) -> Piece:
    """What a whole reply holds besides its text and calls."""
    metadata = dict(reply.response_metadata)
    version = metadata.pop("output_version", None)  # it is of the blocks, and our content is text
    if isinstance(reply.content, list):
        metadata |= {"blocks": reply.content} | ({"blocks_version": version} if version else {})
    return Piece(
        fields={k: v for k, v in reply.additional_kwargs.items() if k not in CALL_COPIES},
        finish=finish_of(reply),
        usage=_standard_usage(reply.usage_metadata),
        metadata=metadata,
    )


def _standard_usage(usage: Any) -> UsageMetadata | None:
    """langchain-openai puts a service tier before the names of counts, as in "flex_cache_read"."""
    if not usage or not usage["total_tokens"]:
        return None
    standard: Any = dict(usage)
    for side in usage.keys() & {"input_token_details", "output_token_details"}:
        standard[side] = {_TIER.sub("", name): count for name, count in usage[side].items()}
    sent = standard.get("input_token_details", {})
    # langchain-anthropic moves the tokens written to the cache under their lifetimes.
    if written := sum(count for name, count in sent.items() if name.startswith("ephemeral_")):
        sent["cache_creation"] = written
    return standard  # type: ignore[no-any-return]


def finish_of(message: AIMessage) -> str:
    metadata = message.response_metadata
    normalised = metadata.get("normalized_finish_reason")
    if normalised in ("refusal", "content_filter"):
        return str(normalised)
    names = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
    given = next((str(metadata[name]) for name in names if metadata.get(name)), "")
    # A package knows its provider's word for a complete reply, where we may not.
    return (
        "stop" if normalised in ("stop", "tool_call") and given.lower() not in COMPLETE else given
    )


def _fragments(message: AIMessage) -> list[Fragment]:
    """From the rawest form there is: LangChain's `tool_calls` completes arguments that are cut."""
    if isinstance(message, AIMessageChunk):
        return [
            Fragment(part["index"], part["id"] or "", part["name"] or "", part["args"] or "")
            for part in message.tool_call_chunks
        ]
    parsed: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    raw = message.additional_kwargs.get("tool_calls") or [
        {"id": block.get("call_id"), "function": block}
        for block in message.content
        if isinstance(block, dict) and block.get("type") == "function_call"
    ]
    if len(raw) != len(parsed) or not all("function" in call for call in raw):
        return [
            Fragment(slot, call["id"] or "", call["name"] or "", as_json_text(call["args"]))
            for slot, call in enumerate(parsed)
        ]
    return [read_call(call, slot) for slot, call in enumerate(raw)]
