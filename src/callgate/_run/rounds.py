"""The calls of one reply: admitted together, then each claimed, run and saved."""

import asyncio
import time
from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from itertools import takewhile

from langchain_core.callbacks import Callbacks
from langchain_core.messages import ToolCall

from callgate._core.ledger import SavedCall
from callgate._core.monitoring import mark_failed, span
from callgate._core.policy import Policy
from callgate._core.records import Status
from callgate._gate.execute import execute
from callgate._gate.results import INTERRUPTED, LOST, Result, capped, refusal
from callgate._run.endings import end_call
from callgate._run.repeats import ruled_out, with_note
from callgate._run.scope import Scope

_RESULTS_PER_ROUND = 4  # one reply's results share this many times `Limits.result_chars`


class Round:
    """One reply's calls. `tool_choice` is what the reply was asked under."""

    def __init__(self, scope: Scope, tool_choice: str | None = None) -> None:
        self.calls: list[SavedCall] = []
        self._scope = scope
        self._tool_choice = tool_choice
        self._early: dict[str, tuple[SavedCall, asyncio.Task[Result]]] = {}
        self._early_over = False
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def start_early(self, asked: ToolCall) -> None:
        """Start a read while the rest of its reply is arriving, if only reads came before it."""
        call = _new_call(asked)
        self._early_over = self._early_over or not self._leads(call)
        if not self._early_over:
            self._early[call.id] = call, asyncio.create_task(self._admit_and_execute(call))
            self._early_over = not self._scope.parallel

    def forget_early(self) -> None:
        for _, task in self._early.values():
            task.cancel()
        self._early, self._early_over = {}, False

    async def admit(self, asked: list[ToolCall], unreadable: Mapping[str, str]) -> None:
        """Take the calls of a complete reply. Each ends up refused, pending or queued."""
        for call in map(_new_call, asked):
            if call.id in self._early:
                early, task = self._early[call.id]
                if call.id not in unreadable and call.arguments == early.arguments:
                    self.calls.append(early)
                    continue
                del self._early[call.id]  # what followed its arguments spoilt them
                task.cancel()
            self.calls.append(call)
            if call.id in unreadable and call.name in self._scope.gate.tools:
                end_call(call, refusal("INVALID_JSON", unreadable[call.id]))
            else:
                await self.admit_one(call)

    async def take_over(self, calls: list[SavedCall]) -> None:
        """Take the calls of a stored reply, and admit again those that are still to run."""
        self.calls = calls
        changed = []
        for call in calls:
            before = call.outcome
            if before == "running" and (call.deadline or 0) <= time.time():
                end_call(call, LOST)
            elif before == "queued":
                await self.admit_one(call)
            if call.outcome != before:
                changed.append(call)
        await self._scope.save_and_report(changed)

    async def hold_up(self) -> Status | None:
        """What keeps the calls from running, if anything does."""
        outcomes = {call.outcome for call in self.calls}
        if "running" in outcomes:  # claimed by a worker that is gone, and not yet timed out
            return "running"
        if "pending" not in outcomes:
            return None
        # A streamed run has started these already, and a plain one must end the same.
        await asyncio.gather(*map(self.finish, takewhile(self._leads, self.calls)))
        return "paused"

    async def finish(self, call: SavedCall, callbacks: Callbacks = None) -> None:
        """Return once the call has its result."""
        if call.result is None:
            if call.id not in self._tasks:
                self._tasks[call.id] = asyncio.create_task(self._run(call, callbacks))
            await self._tasks[call.id]

    async def abandon(self) -> None:
        """Stop waiting for the calls that are not over."""
        self.forget_early()
        if cancelled := [task for task in self._tasks.values() if task.cancel()]:
            await asyncio.gather(*cancelled, return_exceptions=True)

    def _policy(self, call: SavedCall) -> Policy:
        gated = self._scope.gate.tools.get(call.name)
        return gated.policy if gated else Policy()

    def _leads(self, call: SavedCall) -> bool:
        policy = self._policy(call)
        return policy.read_only and not policy.approval and not policy.exclusive

    async def admit_one(self, call: SavedCall) -> None:
        if refused := await self._refusal(call):
            end_call(call, refused)
        elif self._policy(call).approval and not call.approved:
            expiry = self._scope.limits.approval_seconds
            call.outcome, call.deadline = "pending", expiry and time.time() + expiry

    async def _refusal(self, call: SavedCall) -> Result | None:
        if self._tool_choice == "none":
            return refusal("NOT_ALLOWED", "No tool may be called now. Answer in words.")
        if self._tool_choice not in (None, "required", call.name):
            return refusal("NOT_ALLOWED", f"This step must call {self._tool_choice}.")
        scope = self._scope
        refused = await scope.gate.refusal(call.name, call.arguments, scope.context)
        return refused or ruled_out(self._scope, call)

    async def _admit_and_execute(self, call: SavedCall) -> Result:
        return await self._refusal(call) or await self._execute(call, None)

    async def _run(self, call: SavedCall, callbacks: Callbacks) -> None:
        if call.id in self._early:
            result = await self._early[call.id][1]
        elif blockers := self._blockers(call):
            await asyncio.gather(*(self.finish(other, callbacks) for other in blockers))
            result = ruled_out(self._scope, call) or await self._execute(call, callbacks)
        else:
            result = await self._execute(call, callbacks)
        most = self._scope.limits.result_chars
        text = capped(result, min(most, most * _RESULTS_PER_ROUND // len(self.calls)))
        text = with_note(self._scope.run, call, self.calls[0], text)
        end_call(call, Result(result.outcome, text))
        await self._scope.save_and_report([call])

    def _blockers(self, call: SavedCall) -> list[SavedCall]:
        """The calls that must be over before this one starts."""
        before = self.calls[: self.calls.index(call)]
        if not self._scope.parallel or self._policy(call).exclusive:
            return before
        return [other for other in before if self._policy(other).exclusive]

    async def _execute(self, call: SavedCall, callbacks: Callbacks) -> Result:
        scope, began = self._scope, time.monotonic()
        if began >= scope.deadline:
            return INTERRUPTED
        attributes = {"tool.name": call.name, "tool.call.id": call.id, "tool.type": "function"}
        with span("execute_tool", call.name, attributes) as current:
            result = await execute(
                scope.gate.tools[call.name],
                call,
                scope.tool_config(call, callbacks),
                claim=partial(self._claim, call),
                deadline=scope.deadline,
            )
            if result.outcome != "ok":
                mark_failed(current, result.outcome)
        call.seconds = time.monotonic() - began
        return result

    async def _claim(self, call: SavedCall) -> None:
        policy = self._policy(call)
        if not policy.read_only:  # a read needs no claim: after a crash it simply runs again
            call.outcome, call.deadline = "running", time.time() + policy.timeout
            await self._scope.journal.save(call)
        if call.attempts == 1:
            self._scope.observer.started(call)


def _new_call(asked: ToolCall) -> SavedCall:
    return SavedCall(id=str(asked["id"]), name=asked["name"], arguments=deepcopy(asked["args"]))
