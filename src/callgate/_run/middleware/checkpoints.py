"""The state of a run's graph. Only its latest checkpoint is kept, and the ledger stores that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from callgate._core.records import Reason
from callgate._errors import MiddlewareError

_SERIALISER = JsonPlusSerializer()


@dataclass
class Notes:
    """What the run must know of its model's replies. Middleware may rebuild those without it."""

    recorded: list[str] = field(default_factory=list)
    """The ids of the graph's messages that need no recording."""
    asked: bool = False
    """Whether the question has got past the middleware."""
    steps: int = 0
    closing: Reason | None = None
    """The limit that made the latest step the last."""
    tool_choice: str | None = None
    reply_id: str | None = None
    reply: BaseMessage | None = None
    """That reply as it last stood in the state, until it is recorded."""
    remarks: dict[str, Any] | None = None
    unreadable: dict[str, str] = field(default_factory=dict)
    not_offered: dict[str, list[str]] = field(default_factory=dict)
    """By the id of a call whose tool was not in its request, the tools that were."""


class GraphState:
    def __init__(self, stored: bytes | None = None) -> None:
        kept = _SERIALISER.loads_typed(("msgpack", stored)) if stored else {}
        self.checkpoint: Any = kept.get("checkpoint")
        self.metadata: Any = kept.get("metadata")
        self.writes: dict[str, list[Any]] = kept.get("writes", {})
        """By task, what those that are over have added since the checkpoint."""
        self.notes = Notes(**kept.get("notes", {}))
        self._unsaved: bytes | None = None

    @property
    def messages(self) -> list[BaseMessage]:
        return list(
            self.checkpoint["channel_values"].get("messages", ()) if self.checkpoint else ()
        )

    @property
    def added_messages(self) -> list[Any]:
        """Those of the tasks that are over, in a step that is not."""
        values = (value for own in self.writes.values() for to, value in own if to == "messages")
        return [
            each for value in values for each in (value if isinstance(value, list) else [value])
        ]

    def seal(self) -> None:
        """Have the run's next write store the state as it is now."""
        parts = {"checkpoint": self.checkpoint, "metadata": self.metadata, "writes": self.writes}
        try:
            self._unsaved = _SERIALISER.dumps_typed({**parts, "notes": vars(self.notes)})[1]
        except TypeError as error:
            raise MiddlewareError(
                f"The middleware's state cannot be stored: {error}. Keep data in it, or mark "
                "that field as LangGraph's UntrackedValue."
            ) from error

    def unsaved(self) -> bytes | None:
        return self._unsaved

    def was_saved(self, state: bytes) -> None:
        if state is self._unsaved:
            self._unsaved = None


def is_storable(value: object) -> bool:
    try:
        _SERIALISER.dumps_typed(value)
    except TypeError:
        return False
    return True


class Checkpointer(BaseCheckpointSaver[int]):
    """A graph that a tool runs inherits this, and gets nothing kept: a tool is one step."""

    def __init__(self, current: Callable[[], GraphState]) -> None:
        super().__init__()
        self._current = current

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        if not (state := self._state(config)) or state.checkpoint is None:
            return None
        writes = [(task, to, value) for task, own in state.writes.items() for to, value in own]
        named = _naming(config, state.checkpoint)
        return CheckpointTuple(named, state.checkpoint, state.metadata, None, writes)

    def put(self, config: RunnableConfig, checkpoint: Any, metadata: Any, _: Any) -> RunnableConfig:
        if state := self._state(config):
            state.checkpoint, state.metadata, state.writes = checkpoint, metadata, {}
            if (notes := state.notes).reply_id and notes.reply_id not in notes.recorded:
                found = (m for m in reversed(state.messages) if m.id == notes.reply_id)
                notes.reply = next(found, notes.reply)
        return _naming(config, checkpoint)

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[Any], task_id: str, task_path: str = ""
    ) -> None:
        state = self._state(config)
        failed = any(channel in ("__error__", "__interrupt__") for channel, _ in writes)
        current = state and state.checkpoint and state.checkpoint["id"]
        if state and not failed and config["configurable"].get("checkpoint_id") == current:
            state.writes[task_id] = list(writes)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self.get_tuple(config)

    async def aput(self, *args: Any) -> RunnableConfig:
        return self.put(*args)

    async def aput_writes(self, *args: Any, **kwargs: Any) -> None:
        self.put_writes(*args, **kwargs)

    def _state(self, config: RunnableConfig) -> GraphState | None:
        return None if config["configurable"].get("checkpoint_ns") else self._current()


def _naming(config: RunnableConfig, checkpoint: Any) -> RunnableConfig:
    given = config["configurable"]
    kept = {key: given.get(key, "") for key in ("thread_id", "checkpoint_ns")}
    return {"configurable": {**kept, "checkpoint_id": checkpoint["id"]}}
