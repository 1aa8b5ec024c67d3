"""Copies of an agent that share nothing with it, and that cannot change anything."""

import json
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from typing import Any

from langchain_core.tools import BaseTool

from callgate import Agent
from callgate._seams import policy_of, sub_agent

SIMULATED = json.dumps({"status": "done", "simulated": True})

Answer = Callable[[dict[str, Any]], object]
"""Gets a call's arguments."""


class StandIn(BaseTool):
    """Has another tool's name, schema and policy, and never runs its code."""

    original: BaseTool
    answer: Answer

    @classmethod
    def of(cls, tool: BaseTool, answer: Answer) -> "StandIn":
        kept = ("name", "description", "args_schema", "metadata", "return_direct", "extras")
        return cls(original=tool, answer=answer, **{key: getattr(tool, key) for key in kept})

    @property
    def tool_call_schema(self) -> Any:
        return self.original.tool_call_schema

    def get_input_schema(self, config: Any = None) -> Any:
        return self.original.get_input_schema(config)

    def _run(self, /, *_: Any, **arguments: Any) -> object:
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
            if policy_of(tool).read_only or sub_agent(tool):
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


def detached(agent: Agent, change: Callable[[BaseTool], BaseTool]) -> Agent:
    """The agent and its sub-agents with `change` applied to each tool, and with no store, no hook
    and no fallback model."""
    copies: dict[Agent, Agent] = {}  # an agent may be among its own tools

    def agent_copy(original: Agent) -> Agent:
        if original not in copies:
            model = first_model(original.model)
            made = copies[original] = original.replace(
                model=model, store=None, fallback=None, on_stop=None, verbose=False
            )
            made.tools = [tool_copy(tool) for tool in original.tools]
            if middleware := middleware_of(original):
                setattr(made, "middleware", [*map(middleware_copy, middleware)])  # noqa: B010
        return copies[original]

    def middleware_copy(original: Any) -> Any:
        made = copy(original)
        made.tools = [tool_copy(tool) for tool in getattr(original, "tools", ())]
        return made

    def tool_copy(original: BaseTool) -> BaseTool:
        if (inner := sub_agent(tool := change(original))) is None:
            return tool
        made = agent_copy(inner).as_tool(name=tool.name, description=tool.description)
        return made.model_copy(update={k: getattr(tool, k) for k in ("metadata", "return_direct")})

    return agent_copy(agent)


def middleware_of(agent: Agent) -> list[Any]:
    return list(getattr(agent, "middleware", None) or ())


def first_model(model: Any) -> Any:
    return model[0] if model and isinstance(model, list | tuple) else model


def tool_names(agent: Agent, seen: tuple[Agent, ...] = ()) -> Iterator[str]:
    """Those of its middleware and its sub-agents too."""
    added = (tool for each in middleware_of(agent) for tool in getattr(each, "tools", ()))
    for tool in () if agent in seen else (*agent.tools, *added):
        yield tool.name
        if inner := sub_agent(tool):
            yield from tool_names(inner, (*seen, agent))
