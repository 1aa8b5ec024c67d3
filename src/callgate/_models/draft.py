"""A reply while it arrives: its pieces are gathered here, and announced to a listener."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Literal

from langchain_core.messages import ToolCall, UsageMetadata

from callgate._core.json_arguments import UnreadableError, parse_arguments
from callgate._errors import ModelError
from callgate._models.calls import Fragment, Joiner, RawCall
from callgate._models.faults import TransientError
from callgate._models.reasoning import Split, Splitter, split
from callgate._models.request import Listener
from callgate._models.written_calls import CallFilter

MAX_REPLY_CHARS = 2_000_000

# Finish reasons, as the providers spell them. Any other means that the reply failed.
COMPLETE = {"", "stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete", "completed"}
COMPLETE |= {"tool_calls", "tool_call", "tool_use", "function_call"}
_LENGTH = {"length", "max_tokens", "model_length", "model_context_window_exceeded", "token_limit"}
_LENGTH |= {"incomplete", "pause_turn", "compaction", "max_output_tokens", "repetition"}
_FILTERED = {"content_filter", "content_filtered", "sensitive", "safety", "image_safety"}
_FILTERED |= {"recitation", "prohibited_content", "blocklist", "spii"}
_REFUSAL = {"refusal", "guardrail_intervened", *_FILTERED}
_BAD_CALL = {"function_call_filter", "malformed_function_call", "malformed_tool_use"}
_BAD_CALL |= {"unexpected_tool_call", "too_many_tool_calls"}
_KNOWN = COMPLETE | _LENGTH | _REFUSAL | _BAD_CALL
_CUT = "The reply was cut off at its length limit, so this call did not run. Send it again."
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(slots=True)
class Piece:
    """One event of a stream, or a whole reply."""

    text: str = ""
    refusal: str = ""
    fragments: Sequence[Fragment] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)
    """The vendor's own, such as its reasoning."""
    finish: str = ""
    usage: UsageMetadata | None = None
    """Of the whole reply so far."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    reasoning: str = ""
    """For a listener. What is sent back is in `fields` or `metadata`."""


class Draft:
    def __init__(
        self, taken_ids: Set[str], listener: Listener | None = None, closer: str = ""
    ) -> None:
        """`closer` is the tag that is expected to end reasoning at the start of the text."""
        self.joiner = Joiner(taken_ids)
        self.finish = ""
        self.usage: UsageMetadata | None = None
        self.metadata: dict[str, Any] = {}
        self._text: list[str] = []
        self._refusal: list[str] = []
        self._fields: dict[str, list[Any]] = {}
        self._size = 0
        self._listener = listener
        self._heard = getattr(listener, "heard", None)
        self._splitter, self._call_filter = Splitter(closer), CallFilter()
        self._half_pairs = {"reasoning": "", "text": ""}
        self._reasoning_shown = False
        self._shown: list[str] = []
        self._announced: list[ToolCall] = []
        self._unreadable_seen = False

    def add(self, piece: Piece) -> None:
        before = self._size
        self._size += len(piece.text) + len(piece.refusal)
        for name, value in piece.fields.items():
            self._size += len(str(value))
            self._fields.setdefault(name, []).append(value)
        self._size += sum(len(part.name) + len(part.arguments) for part in piece.fragments)
        if self._size > MAX_REPLY_CHARS:
            raise ModelError(f"the reply is too large: over {MAX_REPLY_CHARS:,} characters.")
        if self._heard:
            self._heard(max(self._size - before, len(piece.reasoning)))
        # Gemini adds its own reason, as in "content_filter: PROHIBITED_CONTENT".
        self.finish = piece.finish.partition(":")[0].strip().lower() or self.finish
        self.usage = piece.usage or self.usage
        self.metadata.update(piece.metadata)
        if piece.refusal:
            self._refusal.append(piece.refusal)
        if piece.text:
            self._text.append(piece.text)
        for fragment in piece.fragments:
            self.joiner.add(fragment)
        if self._listener and (piece.text or piece.reasoning):
            reasoning, answer, _ = self._splitter.feed(piece.text)
            self._show_reasoning(piece.reasoning + reasoning)
            if delta := self._call_filter.let_through(self._whole("text", answer)):
                self._shown.append(delta)
                self._listener.text(delta)
        if self._listener and piece.fragments and self.finish in COMPLETE and not self._refusal:
            self._announce(self._listener)

    def check_finish(self) -> None:
        """Raises unless the server ended the reply for a reason that is known."""
        if self.finish not in _KNOWN:
            raise TransientError(f"the server gave up on the reply ({self.finish[:50]!a}).")

    @property
    def parts(self) -> Split:
        return split(whole_characters("".join(self._text))) if self._text else Split("", "")

    @property
    def refusal(self) -> str:
        return whole_characters("".join(self._refusal))

    @property
    def ending(self) -> Literal["stop", "length", "refusal"]:
        if self._refusal or self.finish in _REFUSAL:
            return "refusal"
        return "length" if self.finish in _LENGTH else "stop"

    @property
    def filtered(self) -> bool:
        return self.finish in _FILTERED

    @property
    def has_rejected_call(self) -> bool:
        return self.finish in _BAD_CALL

    @property
    def fields(self) -> dict[str, Any]:
        """The vendor's own fields. Those of calls are under "call_fields", by position."""
        fields = {name: _joined(values) for name, values in self._fields.items()}
        if any(call.fields for call in self.joiner.calls):
            fields["call_fields"] = [call.fields for call in self.joiner.calls]
        return fields

    def read_calls(self) -> tuple[list[ToolCall], dict[str, str]]:
        """Every call, and by id what is wrong with those that are unreadable."""
        calls, unreadable = [], {}
        for raw in self.joiner.calls:
            try:
                # Even if it parses: some servers close the brackets of a call that they cut.
                if self.ending != "stop" and (raw is self.joiner.calls[-1] or not raw.closed):
                    raise UnreadableError(_CUT)
                calls.append(_tool_call(raw, _arguments(raw)))
            except UnreadableError as error:
                calls.append(_tool_call(raw, {}))
                unreadable[raw.id] = str(error)
        return calls, unreadable

    def settle(self, text: str, calls: list[ToolCall], unreadable: Mapping[str, str]) -> None:
        """Bring the listener in line with the finished reply."""
        if not self._listener:
            return
        good = calls[: next((n for n, c in enumerate(calls) if c["id"] in unreadable), None)]
        if self._announced != good[: len(self._announced)] or not text.startswith(
            "".join(self._shown)
        ):
            self.withdraw("the end of the reply changed what came before it")
            self._show_reasoning(self.parts.reasoning if self.ending != "refusal" else "")
        if rest := text[sum(map(len, self._shown)) :]:
            self._listener.text(rest)
        for call in good[len(self._announced) :]:
            self._listener.call(call)

    def withdraw(self, reason: str) -> None:
        if self._listener and (self._shown or self._announced or self._reasoning_shown):
            self._shown, self._announced, self._reasoning_shown = [], [], False
            self._listener.discard(reason)

    def _show_reasoning(self, delta: str) -> None:
        show = getattr(self._listener, "reasoning", None)
        if show and (delta := self._whole("reasoning", delta)):
            self._reasoning_shown = True
            show(delta)

    def _whole(self, kind: str, delta: str) -> str:
        """Servers that count in UTF-16 can split an emoji between two pieces."""
        delta, self._half_pairs[kind] = self._half_pairs[kind] + delta, ""
        if "\ud800" <= delta[-1:] <= "\udbff":
            delta, self._half_pairs[kind] = delta[:-1], delta[-1]
        return whole_characters(delta)

    def _announce(self, listener: Listener) -> None:
        for raw in self.joiner.calls[len(self._announced) :]:
            if self._unreadable_seen or not raw.closed:
                return
            try:
                call = _tool_call(raw, _arguments(raw))
            except UnreadableError:
                self._unreadable_seen = True
                return
            self._announced.append(call)
            listener.call(call)


def whole_characters(text: str) -> str:
    """Half a surrogate pair can be neither stored nor sent."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _arguments(raw: RawCall) -> dict[str, Any]:
    if not raw.name.strip():
        raise UnreadableError("The call names no tool.")
    return parse_arguments(raw.arguments)


def _tool_call(raw: RawCall, arguments: dict[str, Any]) -> ToolCall:
    name = raw.name.strip()[:200] or "unnamed"
    if not name.isprintable():
        name = ascii(name)
    return {"name": name, "args": arguments, "id": raw.id, "type": "tool_call"}


def _joined(values: list[Any]) -> Any:
    if all(isinstance(value, str) for value in values):
        return whole_characters("".join(values))
    if all(isinstance(value, list) for value in values) and len(values) > 1:
        return _joined_details([item for value in values for item in value])
    return values[-1]


def _joined_details(items: list[Any]) -> list[Any]:
    """OpenRouter streams a block of reasoning as many, and its signature fits only the whole."""
    runs: list[list[Any]] = []
    previous = None
    for item in items:
        kind = isinstance(item, dict) and (item.get("type"), item.get("index"))
        if kind and kind == previous and kind[0] in ("reasoning.text", "reasoning.summary"):
            runs[-1].append(item)
        else:
            runs.append([item])
        previous = kind
    blocks = [run[0] for run in runs]
    for block, run in zip(blocks, runs, strict=True):
        if len(run) > 1:
            key = block["type"].removeprefix("reasoning.")
            words = "".join(str(item.get(key) or "") for item in run)
            block.update({k: v for item in run for k, v in item.items() if v}, **{key: words})
    return blocks
