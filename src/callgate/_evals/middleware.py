"""The sandbox's part for agents with middleware, which can supply a tool at run time."""

from collections.abc import Callable, Iterable
from typing import Any

from langchain.agents.middleware import (
    AgentMiddleware,
    ModelFallbackMiddleware,
    TodoListMiddleware,
    ToolSearchMiddleware,
)
from langchain_core.tools import BaseTool

_STATE_ONLY = (TodoListMiddleware, ToolSearchMiddleware)
"""Their own tools declare no policy, and change nothing but the run's state."""


class ChangeTools(AgentMiddleware[Any, Any]):
    """Goes after the `others`, and applies `change` to whichever tool a call arrives with."""

    def __init__(self, change: Callable[[BaseTool], BaseTool], others: Iterable[Any]) -> None:
        self._change = change
        own = (t for each in others if isinstance(each, _STATE_ONLY) for t in each.tools)
        self._kept = [getattr(tool, "func", None) or tool for tool in own]

    async def awrap_tool_call(self, request: Any, handler: Any) -> Any:
        tool = request.tool
        # By its function, as other middleware may pass a copy on.
        if tool is not None and getattr(tool, "func", tool) not in self._kept:
            request = request.override(tool=self._change(tool))
        return await handler(request)


def without_fallback(middleware: Iterable[Any]) -> list[Any]:
    """A score must be the named model's own."""
    return [each for each in middleware if not isinstance(each, ModelFallbackMiddleware)]
