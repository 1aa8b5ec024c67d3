"""Copies of an agent that share nothing with it, and that cannot change anything."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from langchain_core.tools import BaseTool

from callgate import Agent
from callgate._seams import all_tools, policy_of, sub_agent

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
            copies[made] = made
            made.tools = [tool_copy(tool) for tool in original.tools]
            if middleware := original.middleware:
                # LangGraph is slow to import.
                from callgate._evals.middleware import ChangeTools, without_fallback

                made.middleware = [
                    *without_fallback(middleware),
                    ChangeTools(tool_copy, middleware),
                ]
        return copies[original]

    def tool_copy(original: BaseTool) -> BaseTool:
        tool = original if isinstance(original, StandIn) else change(original)
        if (inner := sub_agent(tool)) is None or copies.get(inner) is inner:
            return tool
        made = agent_copy(inner).as_tool(name=tool.name, description=tool.description)
        return made.model_copy(update={k: getattr(tool, k) for k in ("metadata", "return_direct")})

    return agent_copy(agent)


def first_model(model: Any) -> Any:
    return model[0] if model and isinstance(model, list | tuple) else model


def tool_names(agent: Agent, seen: tuple[Agent, ...] = ()) -> Iterator[str]:
    """Those of its middleware and its sub-agents too."""
    for tool in () if agent in seen else all_tools(agent):
        yield tool.name
        if inner := sub_agent(tool):
            yield from tool_names(inner, (*seen, agent))
