"""A copy of an agent that cannot change anything."""

import json
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

from langchain_core.tools import BaseTool

from callgate._agent import Agent
from callgate._core.policy import policy_of

SIMULATED = json.dumps({"status": "done", "simulated": True})

Answer = Callable[[dict[str, Any]], object]
"""Gets a call's arguments as they were sent."""


class StandIn(BaseTool):
    """Has another tool's name, schema and policy, and never runs its code."""

    original: BaseTool
    answer: Answer

    @classmethod
    def of(cls, tool: BaseTool, answer: Answer) -> "StandIn":
        kept = ("name", "description", "args_schema", "metadata")
        return cls(original=tool, answer=answer, **{key: getattr(tool, key) for key in kept})

    @property
    def tool_call_schema(self) -> Any:
        return self.original.tool_call_schema

    def get_input_schema(self, config: Any = None) -> Any:
        return self.original.get_input_schema(config)

    def _to_args_and_kwargs(self, tool_input: Any, tool_call_id: str | None) -> Any:
        self._parse_input(deepcopy(tool_input), tool_call_id)  # fails where the real tool would
        return (tool_input,), {}

    def _run(self, arguments: dict[str, Any]) -> object:
        return self.answer(arguments)


def detached(agent: Agent, **changes: Any) -> Agent:
    """The agent with no store, no hook, and no fallback to answer in its model's place."""
    return agent._apart(on_stop=None, fallback=None, verbose=False, **changes)


def sandboxed(agent: Agent, results: Mapping[str, str] | None = None) -> Agent:
    """Only `read_only` tools really run, and not even those that have a result in `results`."""
    results = results or {}

    def harmless(tool: BaseTool) -> BaseTool:
        if policy_of(tool).read_only and tool.name not in results:
            return tool
        return StandIn.of(tool, lambda _: results.get(tool.name, SIMULATED))

    return detached(agent, tools=[harmless(tool) for tool in agent.tools])
