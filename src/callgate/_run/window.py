"""The context window: which of a conversation's earlier turns the model is shown.

A provider caches a request's beginning, and leaving out the oldest turn changes that. So the
window grows until it is full, and then loses half or more at once.
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.messages.utils import count_tokens_approximately

from callgate._core.results import shortened

Turn: TypeAlias = list[BaseMessage]

MIDDLEWARE = "middleware"
"""Begins the `basis` of a window that a graph with middleware has kept."""
_SHORTEST_RESULT = 400
_SMALLEST_STEP = 1024  # tokens: providers cache no shorter beginning
_TURNS_BETWEEN_CUTS = 11
_MARGIN = 0.9  # of a size that was refused, as the model's limit is somewhat below it


def size(messages: Iterable[BaseMessage]) -> int:
    """In estimated tokens."""
    return count_tokens_approximately(messages)


def room_for_history(most: int | None, refused: int | None) -> int | None:
    """The tokens that earlier turns may take. A refused size leaves a quarter for the new turn."""
    return min(filter(None, (most, refused and refused * 3 // 4)), default=None)


def within(newest_first: Iterable[Turn], most: int | None) -> list[Turn]:
    """The newest turns that fit, oldest first. One that is too long by itself is left empty."""
    if most is None:
        return list(newest_first)[::-1]
    kept: list[Turn] = []
    totals = [0]
    for turn in newest_first:
        tokens = size(turn)
        if tokens <= most < totals[-1] + tokens:
            if most >= 2 * _SMALLEST_STEP:
                left = _after_a_cut(most, totals[-1] / len(kept))
                kept = kept[: max(sum(total <= left for total in totals) - 1, 1)]
            break
        kept.append(turn if tokens <= most else [])  # a long paste must not hide all before it
        totals.append(totals[-1] + tokens * (tokens <= most))
    return kept[::-1]


def as_if_grown(oldest_first: Sequence[Turn], most: int | None) -> list[Turn]:
    """For a history that the caller keeps: the window that its turns would have led to."""
    if most is None or most < 2 * _SMALLEST_STEP:
        return within(reversed(oldest_first), most)
    turns = [(turn, tokens) for turn in oldest_first if (tokens := size(turn)) <= most]
    start = total = 0
    for end, (_, tokens) in enumerate(turns):
        if (total := total + tokens) > most:
            left = _after_a_cut(most, total / (end + 1 - start))
            while total > left and start < end:
                start, total = start + 1, total - turns[start][1]
    return [turn for turn, _ in turns[start:]]


def _after_a_cut(most: int, turn: float) -> float:
    """The tokens that stay: from a quarter to half, so that the next cut is some turns away."""
    return min(max(most - _TURNS_BETWEEN_CUTS * turn, most / 4), most / 2)


class ContextWindow:
    """Leaves things out of one run's requests. `refused` is the smallest known to be too long."""

    def __init__(self, turns: list[Turn], refused: int | None) -> None:
        self.refused = refused
        self._turns = [[m for m in turn if m.type != "system"] for turn in turns]
        self._past = {id(message) for turn in turns for message in turn}
        self._left_out: set[int] = set()
        self._result_chars: int | None = None

    def fit(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        fitted = self._without(messages)
        while self.refused and size(fitted) > self.refused * _MARGIN and self._shrink(fitted):
            fitted = self._without(messages)
        return fitted

    def shrink(self, sent: Sequence[BaseMessage]) -> bool:
        """The model found these too long. Returns whether there was anything to leave out."""
        before = len(self._left_out)
        shrunk = self._shrink(sent)
        # An image's size cannot be estimated, so that request says nothing of others.
        if len(self._left_out) > before and not any(map(_has_media, sent)):
            self.refused = min(size(sent), self.refused or size(sent))
        return shrunk

    def dropped(self, sent: Sequence[BaseMessage]) -> int:
        """How many of the oldest turns are gone for good, and not just for one long question."""
        if not self._left_out or not self.refused:
            return 0
        if size(m for m in sent if id(m) not in self._past) > self.refused / 2:
            return 0
        shown = (n for n, turn in enumerate(self._turns) if turn and not self._is_out(turn))
        return next(shown, len(self._turns))

    def _is_out(self, turn: Turn) -> bool:
        return id(turn[0]) in self._left_out

    def _without(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        if not self._left_out and self._result_chars is None:
            return list(messages)
        return [self._cut(message) for message in messages if id(message) not in self._left_out]

    def _shrink(self, sent: Sequence[BaseMessage]) -> bool:
        present = set(map(id, sent))
        turns = [turn for turn in self._turns if turn and id(turn[0]) in present]
        results = [len(m.text) for m in sent if m.type == "tool" and id(m) not in self._past]
        total = sum(map(_chars, turns))
        if max(results, default=0) > _SHORTEST_RESULT and sum(results) > total:
            self._result_chars = max(max(results) // 2, _SHORTEST_RESULT)
            return True
        dropped = _too_long(turns, total) or _older_half(turns, total)
        self._left_out.update(id(message) for turn in dropped for message in turn)
        return bool(dropped)

    def _cut(self, message: BaseMessage) -> BaseMessage:
        most = self._result_chars
        own = isinstance(message, ToolMessage) and id(message) not in self._past
        if most is None or not own or len(message.text) <= most:
            return message
        return message.model_copy(update={"content": shortened(message.text, most)})


def _too_long(turns: list[Turn], total: int) -> list[Turn]:
    """A turn that outweighs all the others, and any long question that never got a reply."""
    return [
        turn
        for turn in turns
        if _chars(turn) * 2 > total or (len(turn) == 1 and _chars(turn) * len(turns) > total)
    ]


def _older_half(turns: list[Turn], total: int) -> list[Turn]:
    count, left = 0, total
    while count < len(turns) and left * 2 > total:
        count, left = count + 1, left - _chars(turns[count])
    return turns[:count]


def _chars(messages: Iterable[BaseMessage]) -> int:
    return sum(len(str(m.content)) + len(str(getattr(m, "tool_calls", ""))) for m in messages)


def _has_media(message: BaseMessage) -> bool:
    blocks: Any = message.content if message.type == "human" else ""
    return not isinstance(blocks, str) and any(block["type"] != "text" for block in blocks)
