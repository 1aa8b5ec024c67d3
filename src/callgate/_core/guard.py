"""Keeps a tool that has rules from running in an agent that has no gate to apply them."""

from functools import cache
from typing import Any

from langchain_core.tools import BaseTool

from callgate._errors import UsageError


class _Guard:
    name: str

    def run(self, tool_input: Any, *args: Any, **options: Any) -> Any:
        self._refuse_an_agent(options)
        return super().run(tool_input, *args, **options)  # type: ignore[misc]

    async def arun(self, tool_input: Any, *args: Any, **options: Any) -> Any:
        self._refuse_an_agent(options)
        return await super().arun(tool_input, *args, **options)  # type: ignore[misc]

    def _refuse_an_agent(self, options: dict[str, Any]) -> None:
        """`create_agent` passes the call's id. `AgentExecutor` and chains pass their own run."""
        in_a_chain = getattr(options.get("callbacks"), "parent_run_id", None)
        # A tool that passed the gate may use another, as it may any function.
        in_a_tool = "callgate_run" in ((options.get("config") or {}).get("configurable") or {})
        if options.get("tool_call_id") is not None or (in_a_chain and not in_a_tool):
            raise UsageError(
                f"The tool {self.name!r} has rules (approval, authorize, check, once), and nothing "
                "here applies them, so it did not run. Give it to callgate.Agent, or add "
                "callgate.GateMiddleware() to create_agent's middleware. "
                "A test can call tool.invoke(arguments)."
            )

    def __reduce_ex__(self, protocol: Any) -> Any:
        return guarded, (unguarded(self),)  # type: ignore[arg-type]


def guarded(tool: BaseTool) -> BaseTool:
    return tool if isinstance(tool, _Guard) else _as(_guarded_class(type(tool)), tool)


def unguarded(tool: BaseTool) -> BaseTool:
    return _as(type(tool).__bases__[1], tool) if isinstance(tool, _Guard) else tool


@cache
def _guarded_class(kind: type[BaseTool]) -> type[BaseTool]:
    return type(kind.__name__, (_Guard, kind), {"__module__": __name__})


def _as(kind: type[BaseTool], tool: BaseTool) -> BaseTool:
    copy = tool.model_copy()
    object.__setattr__(copy, "__class__", kind)
    return copy
