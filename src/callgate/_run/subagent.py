"""An agent as another's tool."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from langchain_core.callbacks import AsyncCallbackManager
from langchain_core.runnables import RunnableConfig
from pydantic import BaseModel, Field

from callgate._core.events import Event, SubAgentDelta, TextDelta
from callgate._core.ledger import SavedCall
from callgate._core.policy import context, policy_of
from callgate._core.records import Run
from callgate._core.results import Result, failure, refusal
from callgate._errors import ToolError, UsageError
from callgate._gate.decisions import Decisions
from callgate._gate.values import result_of
from callgate._run.active import ActiveRun
from callgate._run.caller import Caller, Watcher
from callgate._run.question import new_run
from callgate._run.rounds import Delegate
from callgate._run.runner import Runner
from callgate._util.background import wait

MOST_DEPTH = 5


class _Task(BaseModel):
    input: str = Field(description="The whole task, with all that is needed to do it.")


class _Relay(Watcher):
    """Puts a sub-agent's text into its parent's stream."""

    def __init__(self, parent: ActiveRun, call: SavedCall, child: Runner) -> None:
        self.streaming, self._emit = parent.watcher.streaming, parent.watcher.event
        self._call_id, self._agent = call.id, child.settings.name
        self._parent = parent.watcher

    def heard(self) -> None:
        self._parent.heard()

    def dropped(self, cost: float, tokens: int) -> None:
        self._parent.dropped(cost, tokens)

    def event(self, event: Event) -> None:
        self.heard()
        if isinstance(event, TextDelta):
            self._emit(SubAgentDelta(event.text, self._agent, self._call_id, run_id=event.run_id))
        elif isinstance(event, SubAgentDelta):
            self._emit(replace(event, call_id=f"{self._call_id}/{event.call_id}"))


class SubAgent(Delegate):
    args_schema: type[BaseModel] = _Task
    runner: Callable[[], Runner] = Field(exclude=True, repr=False)

    async def work(self, run: ActiveRun, call: SavedCall, config: RunnableConfig) -> Result | None:
        if len(list(run.lineage())) > MOST_DEPTH:
            return refusal("NOT_ALLOWED", f"Agents nest at most {MOST_DEPTH} deep. Do it yourself.")
        runner, caller = self.runner(), self._caller(run)
        try:
            child = new_run(
                runner.settings, runner.prompt, call.arguments["input"], {"context": run.context}
            )
        except UsageError as error:
            return refusal("INVALID_ARGUMENTS", str(error))
        # Its id is the call's key, so after a pause or a crash this finds the same run.
        child.id, child.parent, child.context = run.key_of(call), run.saved.id, {}
        child.writes_in_turn = run.saved.writes_in_turn
        if call.child is None:
            call.child, call.attempts = child.id, 1
            await run.save(call)
            run.report_started(call)

        manager = AsyncCallbackManager.configure(config.get("callbacks"), self.callbacks)
        about = {"name": self.name, "description": self.description}
        traced = await manager.on_tool_start(
            about, str(call.arguments), name=self.name, inputs=call.arguments
        )
        try:
            config["callbacks"] = traced.get_child()
            ended = await runner.start(
                child, replace(caller, config=config, watcher=_Relay(run, call, runner))
            )
        except BaseException as error:
            await traced.on_tool_error(error)
            raise
        await traced.on_tool_end(ended.output if ended.status == "done" else None, name=self.name)

        if ended.status == "paused":
            waiting = (await runner.find(child.id, caller)).calls.values()
            inner = [replace(c, id=f"{call.id}/{c.id}") for each in waiting for c in each.to_decide]
            deadlines = [each.deadline for each in inner]
            call.outcome, call.inner = "pending", inner
            call.deadline = max(filter(None, deadlines)) if all(deadlines) else None
        return None if ended.status in ("paused", "running") else self._result(ended)

    async def pass_on(
        self, run: ActiveRun, call: SavedCall, decisions: Decisions, by: str | None
    ) -> None:
        ids = {each.id for each in call.inner}
        own = {key.removeprefix(f"{call.id}/"): d for key, d in decisions.items() if key in ids}
        runner = self.runner()
        if own and isinstance(
            child := await runner.take(str(call.child), own, self._caller(run)), ActiveRun
        ):
            async with child.leased():
                await runner.apply(child, own, by)

    def _caller(self, run: ActiveRun) -> Caller:
        return Caller(
            context=run.context,
            parent=run,
            config=run.config_under(None),
            hand_over=run.hand_over,
            deadline=min(run.deadline, time.monotonic() + policy_of(self).timeout),
        )

    def _result(self, run: Run) -> Result:
        if run.status == "done":
            return result_of(run.output if run.value is None else run.value)
        gate = self.runner().gate.tools
        wrote = any(
            c.attempts and c.name in gate and not gate[c.name].policy.read_only for c in run.calls
        )
        message = f"The agent stopped before it was done ({run.reason}). {run.output}".strip()
        return failure("error", "TOOL_ERROR", message, in_doubt=wrote)

    def _run(self, input: str, config: RunnableConfig) -> Any:
        return wait(self._arun(input, config))

    async def _arun(self, input: str, config: RunnableConfig) -> Any:
        """Outside callgate there is no parent to pause, so only an answer is returned."""
        runner, caller = self.runner(), Caller(context=context(config))
        asked = new_run(runner.settings, runner.prompt, input, {"context": caller.context})
        run = await runner.start(asked, caller)
        if run.status != "done":
            raise ToolError(f"The agent has no answer: its run {run.id} is {run.status}.")
        return run.output if run.value is None else run.value
