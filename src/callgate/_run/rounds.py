"""The calls of one reply: admitted together, then each claimed, run and saved in its turn."""

import asyncio
import json
import time
from abc import abstractmethod
from collections.abc import Mapping
from copy import copy
from functools import partial
from itertools import takewhile

from langchain_core.callbacks import Callbacks
from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool

from callgate._core.json_arguments import copied
from callgate._core.ledger import SavedCall
from callgate._core.monitoring import mark_failed, span
from callgate._core.output import FINAL_ANSWER
from callgate._core.records import Status
from callgate._core.results import INTERRUPTED, LOST, Result
from callgate._gate.decisions import Decisions
from callgate._gate.execute import execute
from callgate._run.scope import Scope

_RESULTS_PER_ROUND = 4  # one reply's results share this many times `Limits.result_chars`
_TWIN = "This is the result of an earlier call with the same arguments. It was not run again."


class Delegate(BaseTool):
    """A tool whose work is a run of its own, which can pause and be resumed."""

    @abstractmethod
    async def work(self, scope: Scope, call: SavedCall, callbacks: Callbacks) -> Result | None:
        """Start or resume that run. `None` while it has to wait."""

    @abstractmethod
    async def pass_on(
        self, scope: Scope, call: SavedCall, decisions: Decisions, by: str | None
    ) -> None:
        """Save decisions on that run's calls."""


class Round:
    """One reply's calls. `tool_choice` is what the reply was asked under."""

    def __init__(self, scope: Scope, tool_choice: str | None = None) -> None:
        self.calls: list[SavedCall] = []
        self._scope, self._gate = scope, scope.gate
        self._tool_choice = tool_choice
        self._early: dict[str, tuple[SavedCall, asyncio.Task[Result | None]]] = {}
        self._early_over = False
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def start_early(self, asked: ToolCall) -> None:
        """Start a read while the rest of its reply is arriving, if only reads came before it."""
        call = _new_call(asked)
        self._early_over = self._early_over or not self._is_free_read(call)
        if not self._early_over:
            self._early[call.id] = call, asyncio.create_task(self._admit_and_execute(call))
            self._early_over = not self._scope.settings.parallel_tool_calls

    def forget_early(self) -> None:
        for _, task in self._early.values():
            task.cancel()
        self._early, self._early_over = {}, False

    async def admit(self, asked: list[ToolCall], unreadable: Mapping[str, str]) -> None:
        """Take the calls of a complete reply. Each ends up refused, pending or queued."""
        for call in map(_new_call, asked):
            early, task = self._early.get(call.id, (None, None))
            if early and call.id not in unreadable and call.arguments == early.arguments:
                call = early
            elif task:  # what followed its arguments spoilt them
                del self._early[call.id]
                task.cancel()
            self.calls.append(call)
        case = self._scope.case(*self.calls, tool_choice=self._tool_choice, unreadable=unreadable)
        for call in self.calls:
            if call.id not in self._early:
                await self._gate.admit(call, case)

    async def take_over(self, calls: list[SavedCall]) -> None:
        """Take the calls of a stored reply, and admit again those that are still to run."""
        self.calls = calls
        before = [call.outcome for call in calls]
        for call in calls:
            if call.outcome == "running" and (call.deadline or 0) <= time.time():
                call.end(LOST)
            elif call.outcome == "queued" and not call.child:
                await self._gate.admit(call, self._scope.case(tool_choice=self._tool_choice))
        changed = [call for call, was in zip(calls, before, strict=True) if call.outcome != was]
        await self._scope.save_and_report(changed)

    async def hold_up(self) -> Status | None:
        """What keeps the calls from starting, if anything does."""
        outcomes = {call.outcome for call in self.calls}
        if "running" in outcomes:  # claimed by a worker that is gone, and not yet timed out
            return "running"
        if "pending" not in outcomes:
            return None
        # A streamed run has started these already, and a plain one must end the same.
        await asyncio.gather(*map(self.finish, takewhile(self._is_free_read, self.calls)))
        return "paused"

    def left_waiting(self) -> Status | None:
        """After their turn, what keeps some calls from ending: a sub-agent, or a hand-over."""
        outcomes = {call.outcome for call in self.calls if call.result is None}
        return "paused" if "pending" in outcomes else "running" if outcomes else None

    async def finish(self, call: SavedCall, callbacks: Callbacks = None) -> None:
        """Return once the call has had its turn."""
        if call.result is None:
            if call.id not in self._tasks:
                self._tasks[call.id] = asyncio.create_task(self._run(call, callbacks))
            await asyncio.shield(self._tasks[call.id])  # only `abandon` cuts a call short

    async def settle(self) -> None:
        """Wait for the calls that have started, whatever becomes of them."""
        if self._tasks:
            await asyncio.wait(self._tasks.values())

    async def abandon(self) -> None:
        """Stop waiting for the calls that are not over."""
        self.forget_early()
        if cancelled := [task for task in self._tasks.values() if task.cancel()]:
            await asyncio.gather(*cancelled, return_exceptions=True)

    def _is_free_read(self, call: SavedCall) -> bool:
        policy = self._gate.policy(call)
        waits = policy.approval or policy.exclusive or policy.once
        return policy.read_only and not waits and not self._delegate(call)

    def _delegate(self, call: SavedCall) -> Delegate | None:
        gated = self._gate.tools.get(call.name)
        return gated.tool if gated and isinstance(gated.tool, Delegate) else None

    async def _admit_and_execute(self, call: SavedCall) -> Result | None:
        trial = copy(call)  # the call itself ends only once its reply is stored
        await self._gate.admit(trial, self._scope.case(tool_choice=self._tool_choice))
        return trial.result or await self._execute(call, None)

    async def _run(self, call: SavedCall, callbacks: Callbacks) -> None:
        early = self._early.get(call.id)
        if result := await (early[1] if early else self._in_turn(call, callbacks)):
            call.end(self._as_shown(call, result))
        await self._scope.save_and_report([call])

    async def _in_turn(self, call: SavedCall, callbacks: Callbacks) -> Result | None:
        scope, policy = self._scope, self._gate.policy(call)
        if (policy.once or call.twin_of) and self._gate.find_twin(call, scope.case()):
            await self.finish(first := scope.run.calls[str(call.twin_of)], callbacks)
            return first.result
        if blockers := self._blockers(call):
            await asyncio.gather(*(self.finish(other, callbacks) for other in blockers))
        if scope.caller.hand_over.wanted or any(other.result is None for other in blockers):
            return None
        if (blockers or policy.check) and not call.child:
            await self._gate.look_again(call, scope.case())
        return call.result or await self._execute(call, callbacks)

    def _blockers(self, call: SavedCall) -> list[SavedCall]:
        """The calls that must be over before this one starts."""
        before = self.calls[: self.calls.index(call)]
        if not self._scope.settings.parallel_tool_calls or self._gate.policy(call).exclusive:
            return before
        return [other for other in before if self._gate.policy(other).exclusive]

    async def _execute(self, call: SavedCall, callbacks: Callbacks) -> Result | None:
        scope, began = self._scope, time.monotonic()
        if began >= scope.held.deadline and not call.child:
            return INTERRUPTED
        attributes = {"tool.name": call.name, "tool.call.id": call.id, "tool.type": "function"}
        with span("execute_tool", call.name, attributes) as current:
            if delegate := self._delegate(call):
                result = await delegate.work(scope, call, callbacks)
            else:
                result = await execute(
                    self._gate.tools[call.name],
                    call,
                    scope.tool_config(call, callbacks),
                    claim=partial(self._claim, call),
                    deadline=scope.held.deadline,
                )
            if result and result.outcome != "ok":
                mark_failed(current, result.outcome)
        call.seconds += time.monotonic() - began
        return result

    async def _claim(self, call: SavedCall) -> None:
        policy = self._gate.policy(call)
        if not policy.read_only:  # a read needs no claim: after a crash it simply runs again
            call.outcome, call.deadline = "running", time.time() + policy.timeout
            await self._scope.held.save(call)
        if call.attempts == 1:
            self._scope.observer.started(call)

    def _as_shown(self, call: SavedCall, result: Result) -> Result:
        """Cut to size, and with a word on what the model could not know or has overlooked."""
        run, most = self._scope.run, self._scope.limits.result_chars
        if call.twin_of:
            return result.noted(_TWIN)
        if call.name == FINAL_ANSWER and run.output_type:
            return result
        result = result.cut(min(most, most * _RESULTS_PER_ROUND // len(self.calls)))
        if call.edited:
            edit = json.dumps(call.arguments, ensure_ascii=False)
            return result.noted(f"A person changed the arguments to {edit}. Do not redo the call.")
        for earlier in takewhile(lambda other: other is not self.calls[0], run.calls.values()):
            alike = earlier.arguments == call.arguments and earlier.name == call.name
            if alike and earlier.result and earlier.result.text == result.text:
                return result.noted("This call has been made before, with this same result.")
        return result


def _new_call(asked: ToolCall) -> SavedCall:
    return SavedCall(id=str(asked["id"]), name=asked["name"], arguments=copied(asked["args"]))
