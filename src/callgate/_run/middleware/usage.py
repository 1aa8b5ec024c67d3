"""Notices the model calls that middleware makes by itself, such as for a summary."""

from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler, Callbacks
from langchain_core.messages import AIMessage
from langchain_core.outputs import LLMResult


class OtherModels(BaseCallbackHandler):
    run_inline = True

    def __init__(self) -> None:
        self.replies: list[AIMessage] = []
        """Those that are still to be counted."""
        self._asked: dict[UUID, dict[str, Any]] = {}

    def added_to(self, callbacks: Callbacks) -> Callbacks:
        if callbacks is None or isinstance(callbacks, list):
            return [*(callbacks or ()), self]
        (manager := callbacks.copy()).add_handler(self)
        return manager

    def removed_from(self, callbacks: Any) -> Callbacks:
        """For the run's own requests, which it counts itself, and for its tools."""
        if callbacks is None or isinstance(callbacks, list):
            return [handler for handler in callbacks or () if handler is not self]
        (manager := callbacks.copy()).remove_handler(self)
        return manager  # type: ignore[no-any-return]

    def on_chat_model_start(self, *_: Any, run_id: UUID, metadata: Any = None, **__: Any) -> None:
        self._asked[run_id] = metadata or {}

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        asked = self._asked.pop(run_id, {})
        if isinstance(reply := getattr(response.generations[0][0], "message", None), AIMessage):
            provider = asked.get("callgate_provider") or asked.get("ls_provider", "")
            remarks = {"provider": provider, "model": asked.get("ls_model_name", "")}
            metadata = {**reply.response_metadata, "callgate": remarks}
            self.replies.append(reply.model_copy(update={"response_metadata": metadata}))
