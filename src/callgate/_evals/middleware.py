"""The sandbox's part for agents with middleware, which can supply a tool at run time."""

from collections.abc import Callable, Iterable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, TodoListMiddleware, ToolSearchMiddleware
from langchain_core.tools import BaseTool

_STATE_ONLY = (TodoListMiddleware, ToolSearchMiddleware)
"""Their own tools declare no policy, and change nothing but the run's state."""


class ChangeTools(AgentMiddleware[Any, Any]):
    """Goes after the `others`, and applies `change` to whichever tool a call arrives with."""

    def __init__(self, change: Callable[[BaseTool], BaseTool], others: Iterable[Any]) -> None:
        self._change = change
        self._kept = [t for each in others if isinstance(each, _STATE_ONLY) for t in each.tools]

    async def awrap_tool_call(self, request: Any, handler: Any) -> Any:
        tool = request.tool
        if tool is not None and not any(tool is kept for kept in self._kept):
            request = request.override(tool=self._change(tool))
        return await handler(request)
