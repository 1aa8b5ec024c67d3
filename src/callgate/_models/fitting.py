"""Fits a conversation to the backend that is asked next, whoever wrote its earlier replies.

Each reply records its `origin`. Only a backend of the same origin gets its private fields back.
"""

import hashlib
import re
from collections import deque
from collections.abc import Sequence
from itertools import islice
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    SystemMessage,
    ToolCall,
    ToolMessage,
    convert_to_messages,
)

from callgate._models.blocks import REASONING, kind_of, with_calls, with_text, without_reasoning
from callgate._models.draft import whole_characters
from callgate._models.images import has_images, spelled_out
from callgate._models.providers import Provider

NO_TEXT = "(no reply)"
"""Stands in for an empty reply, which several providers refuse in a history."""

CALL_COPIES = frozenset({"tool_calls", "function_call", "refusal", "parsed"})
"""Keys of `additional_kwargs` that repeat what a reply says elsewhere."""

RESTARTED = "reasoning_restarted"
"""In a reply's metadata: the origin that was asked for it without the earlier reasoning."""

_NO_RESULT = ToolMessage("No result of this call is known.", tool_call_id="")
_NOT_IN_NAME = re.compile(r"[^a-zA-Z0-9_-]")


def digest(*parts: object) -> str:
    """An origin is stored, so it is a digest: an address can hold a password."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def sendable_name(name: str | None) -> str:
    """A name that a model made up can break the pattern that providers check in a history."""
    return _NOT_IN_NAME.sub("_", name or "")[:64] or "unnamed"


def calls_of(reply: AIMessage) -> list[Any]:
    """Strict servers refuse arguments that are not JSON, so unreadable calls get none."""
    if not reply.invalid_tool_calls:
        return reply.tool_calls
    return [*reply.tool_calls, *({**call, "args": {}} for call in reply.invalid_tool_calls)]


def in_order(messages: Sequence[BaseMessage], provider: Provider) -> list[BaseMessage]:
    """Each reply is followed by one result for each of its calls, whatever a caller's history held.

    A result that answers no call is left out: as any other message, it would speak for the user.
    """
    ordered: list[BaseMessage] = []
    unanswered: dict[str | None, list[int]] = {}
    for message in messages:
        if type(message) is ChatMessage:
            [message] = convert_to_messages([{"role": message.role, "content": message.content}])
        if isinstance(message, ToolMessage):
            if places := unanswered.get(message.tool_call_id):
                ordered[places.pop(0)] = message
        elif isinstance(message, AIMessage):
            ordered.append(message)
            own: dict[str | None, list[int]] = {}
            for call in calls_of(message):
                own.setdefault(call["id"] or "", []).append(len(ordered))
                ordered.append(_NO_RESULT)
            unanswered |= own
        elif message.type != "function":  # a result in OpenAI's retired form
            ordered.append(spelled_out(message) if has_images(message) else message)
    return ordered if provider.system_messages == "anywhere" else _system_first(ordered, provider)


def _system_first(messages: list[BaseMessage], provider: Provider) -> list[BaseMessage]:
    system: list[BaseMessage] = []
    rest: list[BaseMessage] = []
    for place, message in enumerate(messages):
        if message.type != "system":
            rest.append(message)
            continue
        following = next(
            (m.type for m in islice(messages, place, None) if m.type != "system"), "ai"
        )
        before_reply = rest and rest[-1].type != "ai" and following == "ai"
        stays = before_reply and provider.system_messages == "before_replies"
        (rest if stays else system).append(message)
    has_blocks = any(isinstance(message.content, list) for message in system)
    if system[1:] and (provider.system_messages == "one" or not has_blocks):
        system = [SystemMessage("\n\n".join(message.text for message in system))]
    return system + rest


def without_stale_reasoning(
    messages: Sequence[BaseMessage], origin: str, *, all_stale: bool = False
) -> Sequence[BaseMessage]:
    """Once a request has gone without the earlier reasoning, its reply's own is bound to that."""
    end = len(messages)
    while end and not all_stale and messages[end - 1].response_metadata.get(RESTARTED) != origin:
        end -= 1
    if not end:
        return messages
    end -= not all_stale
    return [*map(_without_reasoning, messages[:end]), *messages[end:]]


def _without_reasoning(message: BaseMessage) -> BaseMessage:
    if "origin" not in (metadata := message.response_metadata):
        return message
    blocks = metadata.get("blocks") or ([] if isinstance(message.content, str) else message.content)
    metadata = metadata | {"blocks": without_reasoning(blocks)}
    return message.model_copy(update={"response_metadata": metadata, "additional_kwargs": {}})


class Ids:
    """Maps the call ids of a history that is `in_order` to distinct ones that match `accepted`."""

    def __init__(self, accepted: re.Pattern[str]) -> None:
        self._accepts = accepted.fullmatch
        self._used: set[str] = set()
        self._unanswered: deque[str] = deque()

    def of_call(self, given: str | None) -> str:
        sent = given or ""
        while sent in self._used or not self._accepts(sent):
            sent = digest(sent, len(self._used))[:9]
        self._used.add(sent)
        self._unanswered.append(sent)
        return sent

    def of_next_result(self) -> str:
        return self._unanswered.popleft()


def fitted(messages: Sequence[BaseMessage], provider: Provider, origin: str) -> list[BaseMessage]:
    """The history for a LangChain chat model. Messages that need no change are not copied."""
    ids = Ids(provider.call_id)
    history = []
    for message in in_order(messages, provider):
        changes: dict[str, Any] = {}
        if isinstance(message, AIMessage):
            changes = _reply_changes(message, ids, origin)
        elif isinstance(message, ToolMessage):
            changes["tool_call_id"] = ids.of_next_result()
        if isinstance(message.content, str):
            changes.setdefault("content", whole_characters(message.content))
        same = all(getattr(message, name) == value for name, value in changes.items())
        history.append(message if same else message.model_copy(update=changes))
    return history


def _reply_changes(reply: AIMessage, ids: Ids, origin: str) -> dict[str, Any]:
    calls = [
        ToolCall(
            name=sendable_name(c["name"]), args=c["args"], id=ids.of_call(c["id"]), type="tool_call"
        )
        for c in calls_of(reply)
    ]
    changes: dict[str, Any] = {"tool_calls": calls, "invalid_tool_calls": []}
    made_by = reply.response_metadata.get("origin")
    if made_by != origin and not _is_typed_in(reply):
        text = str(reply.text)
        changes |= {"content": text, "additional_kwargs": {}, "response_metadata": {}, "id": None}
    elif stored := reply.response_metadata.get("blocks"):
        blocks = with_calls(with_text(stored, reply.text), calls) or []
        # Blocks of reasoning alone are refused as an empty reply is.
        empty = set(map(kind_of, blocks)) <= {"text", *REASONING} and not reply.text.strip()
        if blocks and (calls or not empty):
            if version := reply.response_metadata.get("blocks_version"):
                changes["response_metadata"] = reply.response_metadata | {"output_version": version}
            return changes | {"content": blocks}
    if not calls and not reply.text.strip():
        changes["content"] = NO_TEXT
    return changes


def _is_typed_in(reply: AIMessage) -> bool:
    """An example in a prompt, say, and so sure to hold nothing of another vendor's."""
    if reply.response_metadata or reply.additional_kwargs.keys() & CALL_COPIES:
        return False
    blocks = [] if isinstance(reply.content, str) else reply.content
    return all(isinstance(block, str) or block.get("type") == "text" for block in blocks)
