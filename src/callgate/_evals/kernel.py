"""All that `compare` and `evaluate` need of the kernel beyond its public names."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, cast, get_args

from langchain_core.messages import BaseMessage, convert_to_openai_messages
from langchain_core.tools import BaseTool

from callgate import Agent, Run
from callgate._seams import (
    FINAL_ANSWER,
    Backend,
    Caller,
    EngineName,
    Request,
    SavedCall,
    SavedRun,
    SubAgent,
    Watcher,
    as_template,
    definition,
    new_run,
    policy_of,
)
from callgate._util.background import wait

__all__ = ["FINAL_ANSWER", "as_template", "definition", "policy_of"]

Json: TypeAlias = dict[str, Any]

ENGINES: tuple[EngineName, ...] = get_args(EngineName)


def sub_agent(tool: BaseTool) -> Agent | None:
    """The agent behind a tool that `Agent.as_tool` made."""
    return cast(Agent, tool.runner().settings) if isinstance(tool, SubAgent) else None


def model_name(model: Any) -> str:
    """A chat model's `provider:name`."""
    return ":".join(Backend(model).identities[0])


def request_json(messages: Sequence[BaseMessage], tools: Sequence[Json], **options: Any) -> Json:
    return {"messages": convert_to_openai_messages(messages), "tools": list(tools), **options}


@dataclass(frozen=True)
class Recording:
    run: Run
    replay: Callable[[Agent, list[Json]], Run]
    """Gives another agent this run's replies and results, and adds its requests to the list. It
    asks no model, and starts no tool."""


def record(
    agent: Agent, text: str, context: Mapping[str, Any] | None, requests: list[Json]
) -> Recording:
    """Run the agent apart from any store, and add each request to `requests` as it is made."""

    def play(player: Agent, saved: SavedRun, into: list[Json], *, again: bool = False) -> Run:
        caller = Caller(context=context, watcher=_Recorder(into))
        if again:
            caller.hand_over.request()
        run = wait(player._apart()._runner().start(saved, caller))
        del into[len(first.messages) - 1 :]  # a step that a limit stopped was never sent
        return run

    def replay(other: Agent, into: list[Json]) -> Run:
        calls = {call.id: replace(call) for call in first.calls.values()}
        stored = replace(first, status="running", reason=None, calls=calls)
        run = play(other, stored, into, again=True)  # a resume goes over all that is stored
        if run.status == "running" and first.reason in ("tokens", "cost", "seconds"):
            return replace(run, status="stopped", reason=first.reason)
        return run

    first = new_run(agent, agent._runner().prompt, text, {"context": context})
    return Recording(play(agent, first, requests), replay)


class _Recorder(Watcher):
    def __init__(self, requests: list[Json]) -> None:
        self._requests = requests

    def step(self, request: Request, calls: Sequence[SavedCall]) -> None:
        self._requests.append(
            request_json(
                request.messages,
                request.tools,
                tool_choice=request.tool_choice or "auto",
                parallel_tool_calls=request.parallel_tool_calls,
            )
        )
