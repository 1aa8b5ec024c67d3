"""Copies of an agent that share nothing with it, and that cannot change anything."""

import json
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from functools import cache
from typing import Any, cast

from langchain_core.tools import BaseTool

from callgate import Agent
from callgate._seams import SubAgent, policy_of

SIMULATED = json.dumps({"status": "done", "simulated": True})

Answer = Callable[[dict[str, Any]], object]
"""Gets a call's arguments as they were sent."""


class StandIn(BaseTool):
    """Has another tool's name, schema and policy, and never runs its code."""

    original: BaseTool
    answer: Answer

    @classmethod
    def of(cls, tool: BaseTool, answer: Answer) -> "StandIn":
        kept = ("name", "description", "args_schema", "metadata", "return_direct")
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


class Sandbox:
    """Makes agents of which only `read_only` tools really run, and notes what that kept back."""

    def __init__(self) -> None:
        self._undeclared: set[str] = set()

    def of(self, agent: Agent, results: Mapping[str, str] | None = None) -> Agent:
        """A tool that has a result in `results` gives that, whatever its policy."""

        def harmless(tool: BaseTool) -> BaseTool:
            if results and tool.name in results:
                return StandIn.of(tool, lambda _: results[tool.name])
            if policy_of(tool).read_only or isinstance(tool, SubAgent):
                return tool
            return StandIn.of(tool, lambda _: self._simulate(tool))

        return detached(agent, harmless)

    @property
    def note(self) -> str:
        note = "Only read-only tools really ran."
        if names := ", ".join(sorted(self._undeclared)):
            note += (
                f" Simulated, so the model got no real result: {names}."
                " Put @policy(read_only=True) above each tool that changes nothing."
            )
        return note

    def _simulate(self, tool: BaseTool) -> str:
        if policy_of(tool).approval is None:  # else its author has said that it writes
            self._undeclared.add(tool.name)
        return SIMULATED


def detached(agent: Agent, change: Callable[[BaseTool], BaseTool] = lambda tool: tool) -> Agent:
    """The agent and its sub-agents with no store, no hook, and no fallback for their models."""

    def apart(tool: BaseTool) -> BaseTool:
        if not isinstance(tool, SubAgent):
            return tool
        # Made at first need, since an agent may be among its own tools.
        runner = cache(lambda: detached(_agent_of(tool), change)._runner())
        return tool.model_copy(update={"runner": runner})

    tools = [apart(change(tool)) for tool in agent.tools]
    model = first_model(agent.model)
    return agent._apart(tools=tools, model=model, fallback=None, on_stop=None, verbose=False)


def first_model(model: Any) -> Any:
    return model[0] if model and isinstance(model, list | tuple) else model


def tool_names(agent: Agent, seen: tuple[Agent, ...] = ()) -> Iterator[str]:
    """Those of its sub-agents too."""
    for tool in () if agent in seen else agent.tools:
        yield tool.name
        if isinstance(tool, SubAgent):
            yield from tool_names(_agent_of(tool), (*seen, agent))


def _agent_of(tool: SubAgent) -> Agent:
    return cast(Agent, tool.runner().settings)
