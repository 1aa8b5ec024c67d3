"""Recording a run's requests, and playing the run again with no model and no tool."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_openai_messages

from callgate import Agent, Run
from callgate._evals.sandbox import detached
from callgate._seams import Caller, Context, Request, SavedCall, SavedRun, Watcher, new_run
from callgate._util.background import wait

Json = dict[str, Any]


def request_json(messages: Sequence[BaseMessage], tools: Sequence[Json], **options: Any) -> Json:
    return {"messages": convert_to_openai_messages(messages), "tools": list(tools), **options}


class Recorder(Watcher):
    def __init__(self) -> None:
        self.requests: list[Json] = []

    def began(self, run: SavedRun) -> None:
        self._run = run

    def step(self, request: Request, calls: Sequence[SavedCall]) -> None:
        self.requests.append(
            request_json(
                request.messages,
                request.tools,
                tool_choice=request.tool_choice or "auto",
                parallel_tool_calls=request.parallel_tool_calls,
            )
        )

    def run(self, agent: Agent, text: str, context: Context | None) -> Run:
        runner = detached(agent)._runner()
        asked = new_run(runner.settings, runner.prompt, text, {"context": context})
        run = wait(runner.start(asked, Caller(context=context, watcher=self)))
        return self._trimmed(run)

    def replay(self, agent: Agent, context: Context | None) -> tuple[Run, list[Json]]:
        """Give `agent` the recorded replies and results: a resume does just that."""
        runner, again = detached(agent)._runner(), Recorder()
        caller = Caller(context=context, watcher=again)
        caller.hand_over.request()  # so that it asks no model and starts no tool
        recorded = replace(self._run, status="running", reason=None)
        calls = {call.id: replace(call) for call in recorded.calls.values()}
        run = wait(runner.start(replace(recorded, calls=calls), caller))
        if run.status == "running" and self._run.reason in ("tokens", "cost", "seconds"):
            run = replace(run, status="stopped", reason=self._run.reason)
        return again._trimmed(run), again.requests

    def _trimmed(self, run: Run) -> Run:
        """A step that a limit forestalled sent nothing."""
        del self.requests[len(self._run.messages) - 1 :]
        return run
