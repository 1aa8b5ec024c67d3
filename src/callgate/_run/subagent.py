"""An agent as another's tool."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from langchain_core.callbacks import AsyncCallbackManager, Callbacks
from langchain_core.runnables import RunnableConfig
from pydantic import BaseModel, Field

from callgate._core.ledger import SavedCall
from callgate._core.policy import context, policy_of
from callgate._core.records import Run
from callgate._core.results import Result, failure, refusal
from callgate._errors import ToolError, UsageError
from callgate._gate.decisions import Decisions
from callgate._gate.values import result_of
from callgate._run.question import new_run
from callgate._run.rounds import Delegate
from callgate._run.runner import Runner
from callgate._run.scope import Caller, Scope
from callgate._util.background import wait

MOST_DEPTH = 5


class _Task(BaseModel):
    input: str = Field(description="The whole task, with all that is needed to do it.")


class SubAgent(Delegate):
    args_schema: type[BaseModel] = _Task
    runner: Callable[[], Runner] = Field(exclude=True, repr=False)

    async def work(self, scope: Scope, call: SavedCall, callbacks: Callbacks) -> Result | None:
        if len(list(scope.lineage())) > MOST_DEPTH:
            return refusal("NOT_ALLOWED", f"Agents nest at most {MOST_DEPTH} deep. Do it yourself.")
        runner, caller = self.runner(), self._caller(scope)
        try:
            child = new_run(
                runner.settings, runner.prompt, call.arguments["input"], {"context": scope.context}
            )
        except UsageError as error:
            return refusal("INVALID_ARGUMENTS", str(error))
        # Its id is the call's key, so after a pause or a crash this finds the same run.
        child.id, child.parent, child.context = scope.key_of(call), scope.run.id, {}
        if call.child is None:
            call.child, call.attempts = child.id, 1
            await scope.held.save(call)
            scope.observer.started(call)

        config = scope.config_under(callbacks)
        manager = AsyncCallbackManager.configure(config.get("callbacks"), self.callbacks)
        about = {"name": self.name, "description": self.description}
        traced = await manager.on_tool_start(
            about, str(call.arguments), name=self.name, inputs=call.arguments
        )
        try:
            config["callbacks"] = traced.get_child()
            run = await runner.start(child, replace(caller, config=config))
        except BaseException as error:
            await traced.on_tool_error(error)
            raise
        await traced.on_tool_end(run.output if run.status == "done" else None, name=self.name)

        if run.status == "paused":
            waiting = (await runner.find(child.id, caller)).calls.values()
            inner = [replace(c, id=f"{call.id}/{c.id}") for each in waiting for c in each.to_decide]
            deadlines = [each.deadline for each in inner]
            call.outcome, call.inner = "pending", inner
            call.deadline = max(filter(None, deadlines)) if all(deadlines) else None
        return None if run.status in ("paused", "running") else self._result(run)

    async def pass_on(
        self, scope: Scope, call: SavedCall, decisions: Decisions, by: str | None
    ) -> None:
        ids = {each.id for each in call.inner}
        own = {key.removeprefix(f"{call.id}/"): d for key, d in decisions.items() if key in ids}
        runner = self.runner()
        if own and isinstance(
            child := await runner.take(str(call.child), own, self._caller(scope)), Scope
        ):
            async with child.held.holding():
                await runner.apply(child, own, by)

    def _caller(self, scope: Scope) -> Caller:
        return Caller(
            context=scope.context,
            parent=scope,
            hand_over=scope.caller.hand_over,
            deadline=min(scope.held.deadline, time.monotonic() + policy_of(self).timeout),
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
