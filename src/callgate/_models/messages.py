"""Between LangChain's messages and the pieces of a draft, with no call lost or repaired."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from langchain_core.messages import AIMessage, AIMessageChunk, InvalidToolCall
from langchain_core.messages.tool import invalid_tool_call, tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk

from callgate._models.calls import Fragment
from callgate._models.draft import Draft, Piece
from callgate._models.fitting import CALL_COPIES
from callgate._models.reasoning import AnswerFilter
from callgate._models.wire_in import as_json_text, read_call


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
        draft.text,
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
    """Tells a draft's growth as chunks, numbered and named as LangChain needs to join them."""

    def __init__(self, draft: Draft, run_id: UUID | None = None) -> None:
        self._draft, self._id = draft, _message_id(run_id)
        self._answer = AnswerFilter()
        self._parts_sent: list[int] = []

    def after(self, piece: Piece) -> ChatGenerationChunk | None:
        text, fragments = self._answer.let_through(piece.text), list(self._unsent(last=False))
        if not (text or piece.refusal or fragments):
            return None
        chunk = as_chunk(Piece(text, piece.refusal, fragments))
        chunk.message.id = self._id
        return chunk

    def last(self) -> ChatGenerationChunk:
        draft, text, fragments = self._draft, self._answer.rest, list(self._unsent(last=True))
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


def content_of(message: AIMessage) -> Piece:
    """The text and the calls of a reply, or of one chunk of it."""
    refusals = [block.get("refusal") or "" for block in _blocks(message, "refusal")]
    return Piece(
        text=str(message.text),
        refusal=message.additional_kwargs.get("refusal") or "".join(refusals),
        fragments=_fragments(message),
        finish="" if isinstance(message, AIMessageChunk) else finish_of(message),
    )


def ending_of(reply: AIMessage) -> Piece:
    """What a whole reply holds besides its text and calls."""
    metadata = dict(reply.response_metadata)
    metadata.pop("output_version", None)  # it describes content blocks, and our content is text
    if isinstance(reply.content, list):
        metadata["blocks"] = reply.content
    usage = reply.usage_metadata
    return Piece(
        fields={k: v for k, v in reply.additional_kwargs.items() if k not in CALL_COPIES},
        finish=finish_of(reply),
        usage=usage if usage and usage["total_tokens"] else None,
        metadata=metadata,
    )


def finish_of(message: AIMessage) -> str:
    metadata = message.response_metadata
    if (normalised := metadata.get("normalized_finish_reason")) in ("refusal", "content_filter"):
        return str(normalised)
    names = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
    return next((str(metadata[name]) for name in names if metadata.get(name)), "")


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
        for block in _blocks(message, "function_call")
    ]
    if len(raw) != len(parsed) or not all("function" in call for call in raw):
        return [
            Fragment(slot, call["id"] or "", call["name"] or "", as_json_text(call["args"]))
            for slot, call in enumerate(parsed)
        ]
    return [read_call(call, slot) for slot, call in enumerate(raw)]


def _blocks(message: AIMessage, kind: str) -> list[dict[str, Any]]:
    if isinstance(message.content, str):
        return []
    return [b for b in message.content if isinstance(b, dict) and b.get("type") == kind]
