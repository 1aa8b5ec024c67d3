"""What a run leaves out of its requests once the model has found one too long."""

from collections.abc import Iterable, Sequence

from langchain_core.messages import BaseMessage, ToolMessage

from callgate._core.results import shortened
from callgate._run.conversation import Turn

_SHORTEST_RESULT = 400


class Room:
    """Nobody says how much fits, so each `shrink` takes a good part, and few requests are lost."""

    def __init__(self, turns: list[Turn]) -> None:
        self._turns = [[m for m in turn if m.type != "system"] for turn in turns]
        self._past = {id(message) for turn in turns for message in turn}
        self._left_out: set[int] = set()
        self._result_chars: int | None = None

    def fit(self, messages: list[BaseMessage]) -> list[BaseMessage]:
        if not self._left_out and self._result_chars is None:
            return messages
        return [self._cut(message) for message in messages if id(message) not in self._left_out]

    def shrink(self, sent: Sequence[BaseMessage]) -> bool:
        """Leave more out, and say whether there was anything to leave."""
        present = set(map(id, sent))
        turns = [turn for turn in self._turns if turn and id(turn[0]) in present]
        results = [len(m.text) for m in sent if m.type == "tool" and id(m) not in self._past]
        total = sum(map(_size, turns))
        if max(results, default=0) > _SHORTEST_RESULT and sum(results) > total:
            self._result_chars = max(max(results) // 2, _SHORTEST_RESULT)
            return True
        dropped = _too_long(turns, total) or _oldest(turns, total)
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
        if _size(turn) * 2 > total or (len(turn) == 1 and _size(turn) * len(turns) > total)
    ]


def _oldest(turns: list[Turn], total: int) -> list[Turn]:
    count, left = 0, total
    while count < len(turns) and left * 3 >= total * 2:
        count, left = count + 1, left - _size(turns[count])
    return turns[:count]


def _size(messages: Iterable[BaseMessage]) -> int:
    return sum(len(str(m.content)) + len(str(getattr(m, "tool_calls", ""))) for m in messages)
