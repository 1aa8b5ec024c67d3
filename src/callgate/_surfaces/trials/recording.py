"""Recording a run's requests, and playing the run again with no model and no tool."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_openai_messages

from callgate._agent import Agent
from callgate._core.policy import Context
from callgate._core.records import Call, Run
from callgate._gate.results import noted
from callgate._models.request import Request
from callgate._surfaces.trials.sandbox import StandIn, detached

Json = dict[str, Any]


def request_json(messages: Sequence[BaseMessage], tools: Sequence[Json], **options: Any) -> Json:
    return {"messages": convert_to_openai_messages(messages), "tools": list(tools), **options}


@dataclass
class Recorder:
    """Stands between a run and its backend. Given `replies`, it answers in the backend's place."""

    requests: list[Json] = field(default_factory=list)
    replies: list[AIMessage] | None = None

    def run(self, agent: Agent, text: str, context: Context | None) -> Run:
        agent = detached(agent)  # a copy, so the caller's agent keeps its backend
        runner = agent._runner()
        self._backend, runner._backend = runner._backend, self  # type: ignore[assignment]
        return agent.run(text, context=context)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)

    async def ask(self, request: Request, **options: Any) -> AIMessage:
        self.requests.append(
            request_json(
                request.messages,
                request.tools,
                tool_choice=request.tool_choice or "auto",
                parallel_tool_calls=request.parallel_tool_calls,
            )
        )
        if self.replies is None:
            return await self._backend.ask(request, **options)
        if len(self.requests) > len(self.replies):
            raise TimeoutError  # only `Limits.seconds` leaves a request with no reply
        return self.replies[len(self.requests) - 1]


def replay(agent: Agent, recorded: Run, context: Context | None) -> tuple[Run, list[Json]]:
    """Give `agent` the recorded replies and results, and return its run and its requests."""
    unplayed = list(recorded.calls)

    def answer(name: str, arguments: Json) -> ToolMessage:
        call = next(c for c in unplayed if (c.name, c.arguments) == (name, arguments))
        unplayed.remove(call)
        result = _before_its_note(call, recorded.calls)
        status = "success" if call.outcome == "ok" else "error"
        return ToolMessage(result, tool_call_id=call.id, status=status)

    tools = [StandIn.of(tool, partial(answer, tool.name)) for tool in agent.tools]
    recorder = Recorder(replies=[m for m in recorded.messages if isinstance(m, AIMessage)])
    run = recorder.run(agent.replace(tools=tools), recorded.messages[0].text, context)
    return replace(run, calls=recorded.calls), recorder.requests


def _before_its_note(call: Call, calls: list[Call]) -> str:
    """The gate adds a note to a repeated result, and in the replay it will do so again."""
    result = call.result or ""
    for earlier in calls[: calls.index(call)]:
        if (earlier.name, earlier.arguments) == (call.name, call.arguments):
            opening = noted(earlier.result or "", "NOTE").rpartition("NOTE")[0]
            if result.startswith(opening):
                return earlier.result or ""
    return result
