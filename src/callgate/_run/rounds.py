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
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool

from callgate._core.json_arguments import copied
from callgate._core.ledger import AlreadyClaimedError, SavedCall
from callgate._core.monitoring import mark_failed, span
from callgate._core.output import FINAL_ANSWER
from callgate._core.records import Status
from callgate._core.results import INTERRUPTED, LOST, Result, refusal
from callgate._gate.decisions import Decisions
from callgate._gate.execute import execute
from callgate._gate.gate import CallContext, as_twin
from callgate._gate.invoke import Invocation
from callgate._run.active import ActiveRun

_RESULTS_PER_ROUND = 4  # one reply's results share this many times `Limits.result_chars`
_ONE_ANSWER = refusal("NOT_ALLOWED", f"These answers differ. Call {FINAL_ANSWER} once.")


class Delegate(BaseTool):
    """A tool whose work is a run of its own, which can pause and be resumed."""

    @abstractmethod
    async def work(self, run: ActiveRun, call: SavedCall, config: RunnableConfig) -> Result | None:
        """Start or resume that run. `None` while it has to wait."""

    @abstractmethod
    async def pass_on(
        self, run: ActiveRun, call: SavedCall, decisions: Decisions, by: str | None
    ) -> None:
        """Save decisions on that run's calls."""


class Round:
    """One reply's calls. `tool_choice` is what the reply was asked under."""

    def __init__(self, run: ActiveRun, tool_choice: str | None = None) -> None:
        self.calls: list[SavedCall] = []
        self.tool_choice = tool_choice
        self._run, self._gate = run, run.gate
        self._early: dict[str, tuple[SavedCall, asyncio.Task[Result | None]]] = {}
        self._early_over = False
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def start_early(self, asked: ToolCall) -> None:
        """Start a read while the rest of its reply is arriving, if only reads came before it."""
        if self.tool_choice == "none":  # `admit` must refuse it, or the run would not end here
            return
        call = new_call(asked)
        is_answer = call.name == FINAL_ANSWER  # a second one may follow
        self._early_over = self._early_over or is_answer or not self._is_free_read(call)
        if not self._early_over:
            self._early[call.id] = call, asyncio.create_task(self._admit_and_execute(call))
            self._early_over = not self._run.settings.parallel_tool_calls

    def forget_early(self) -> None:
        for _, task in self._early.values():
            task.cancel()
        self._early, self._early_over = {}, False

    async def admit(self, asked: list[ToolCall], unreadable: Mapping[str, str]) -> None:
        """Take the calls of a complete reply. Each ends up refused, pending or queued."""
        for call in map(new_call, asked):
            early, task = self._early.get(call.id, (None, None))
            if early and call.id not in unreadable and call.arguments == early.arguments:
                call = early
            elif task:  # what followed its arguments spoilt them
                del self._early[call.id]
                task.cancel()
            self.calls.append(call)
        facts = self._facts(unreadable)
        for call in self.calls:
            if call.id not in self._early:
                await self._gate.admit(call, facts)
        self._keep_one_answer()

    async def take_over(self, calls: list[SavedCall], unreadable: Mapping[str, str] = {}) -> None:
        """Take the calls of a stored reply, and admit again those that are still to run."""
        self.calls = calls
        before = [call.outcome for call in calls]
        for call in calls:
            await self._admit_stored(call, unreadable)
        self._keep_one_answer()
        changed = [call for call, was in zip(calls, before, strict=True) if call.outcome != was]
        await self._run.save_and_report(changed)

    async def must_wait(self) -> Status | None:
        """What keeps the calls from starting, if anything does."""
        outcomes = {call.outcome for call in self.calls if call.id not in self._tasks}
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
            self.start(call, callbacks)
            await self.started(call)

    def start(self, call: SavedCall, callbacks: Callbacks = None) -> None:
        if call.result is None and call.id not in self._tasks:
            self._tasks[call.id] = asyncio.create_task(self._take_turn(call, callbacks))

    async def started(self, call: SavedCall) -> None:
        """Wait for the call, if it has been started."""
        if call.id in self._tasks:
            await asyncio.shield(self._tasks[call.id])  # only `abandon` cuts a call short

    async def drop(self, call: SavedCall) -> bool:
        """Stop waiting for one call. Returns whether it was under way."""
        if (task := self._tasks.get(call.id)) and task.cancel():
            await asyncio.wait([task])
        return bool(task and task.cancelled())

    async def settle(self) -> None:
        """Wait for the calls that have started, whatever becomes of them."""
        await asyncio.gather(*map(asyncio.shield, self._tasks.values()), return_exceptions=True)

    async def abandon(self) -> None:
        """Stop waiting for the calls that are not over."""
        self.forget_early()
        if cancelled := [task for task in self._tasks.values() if task.cancel()]:
            await asyncio.gather(*cancelled, return_exceptions=True)

    def _invocation(self, call: SavedCall, callbacks: Callbacks) -> Invocation:
        return self._run.invocation(call, self._run.config_under(callbacks))

    async def _admit_stored(self, call: SavedCall, unreadable: Mapping[str, str]) -> None:
        if call.outcome == "running" and (call.deadline or 0) <= time.time():
            call.end(LOST)
        elif call.outcome == "queued" and not call.child:
            await self._gate.admit(call, self._facts(unreadable))

    def _facts(self, unreadable: Mapping[str, str] = {}) -> CallContext:
        return self._run.facts(self.calls, tool_choice=self.tool_choice, unreadable=unreadable)

    def _keep_one_answer(self) -> None:
        if not self._run.saved.output_type:
            return
        answers = [call for call in self.calls if call.name == FINAL_ANSWER and not call.result]
        gated = self._gate.tools[FINAL_ANSWER]
        differ = any(not gated.same(answers[0].arguments, call.arguments) for call in answers)
        for call in answers:
            if differ:
                call.end(_ONE_ANSWER)
            elif call.shown is None:  # a default that is new each time must not differ by load
                call.shown = gated.complete(call.arguments)

    def _is_free_read(self, call: SavedCall) -> bool:
        policy = self._gate.policy(call)
        waits = policy.approval or policy.exclusive or policy.once
        return policy.read_only and not waits and not self._delegate(call)

    def _delegate(self, call: SavedCall) -> Delegate | None:
        gated = self._gate.tool_of(call)
        return gated.tool if gated and isinstance(gated.tool, Delegate) else None

    async def _admit_and_execute(self, call: SavedCall) -> Result | None:
        trial = copy(call)  # the call itself ends only once its reply is stored
        await self._gate.admit(trial, self._run.facts(tool_choice=self.tool_choice))
        return trial.result or await self._execute(call, None)

    async def _take_turn(self, call: SavedCall, callbacks: Callbacks) -> None:
        early = self._early.get(call.id)
        if result := await (early[1] if early else self._in_turn(call, callbacks)):
            call.end(self._as_shown(call, result))
        await self._run.save_and_report([call])

    async def _in_turn(self, call: SavedCall, callbacks: Callbacks) -> Result | None:
        run, policy = self._run, self._gate.policy(call)
        if (policy.once or call.twin_of) and self._gate.find_twin(call, self._facts()):
            await self.finish(first := run.saved.calls[str(call.twin_of)], callbacks)
            return first.result
        if blockers := self._blockers(call):
            await asyncio.gather(*(self.finish(other, callbacks) for other in blockers))
        if run.hand_over.wanted or any(other.result is None for other in blockers):
            return None
        if (blockers or policy.check) and not call.child:
            await self._gate.check_again(call, self._facts())
        while call.result is None:
            try:
                return await self._execute(call, callbacks)
            except AlreadyClaimedError:  # its twin in another run won the race
                call.outcome, call.attempts, call.once_key, call.child = "queued", 0, None, None
                await self._gate.check_again(call, self._facts())
        return None

    def _blockers(self, call: SavedCall) -> list[SavedCall]:
        """The calls that must be over before this one starts."""

        def runs_alone(call: SavedCall) -> bool:
            policy = self._gate.policy(call)
            return policy.exclusive or (self._run.saved.writes_in_turn and not policy.read_only)

        before = self.calls[: self.calls.index(call)]
        if not self._run.settings.parallel_tool_calls or runs_alone(call):
            return before
        return list(filter(runs_alone, before))

    async def _execute(self, call: SavedCall, callbacks: Callbacks) -> Result | None:
        run, began = self._run, time.monotonic()
        if began >= run.deadline and not call.child:
            return INTERRUPTED
        if self._gate.policy(call).once == "user":
            call.once_key = self._gate.once_key(call, run.context)
        attributes = {"tool.name": call.name, "tool.call.id": call.id, "tool.type": "function"}
        with span("execute_tool", call.name, attributes, run.saved.id) as current:
            if delegate := self._delegate(call):
                result = await delegate.work(run, call, run.config_under(callbacks))
            else:
                result = await execute(
                    self._gate.look_up(call),
                    call,
                    self._invocation(call, callbacks),
                    claim=partial(self._claim, call),
                    deadline=run.deadline,
                )
            if result and result.outcome != "ok":
                mark_failed(current, result.outcome)
        call.seconds += time.monotonic() - began
        return result

    async def _claim(self, call: SavedCall) -> None:
        policy = self._gate.policy(call)
        if call.once_key or not policy.read_only:  # after a crash, a read simply runs again
            call.outcome, call.deadline = "running", time.time() + policy.timeout
            await self._run.save(call)
        if call.attempts == 1:
            self._run.report_started(call)

    def _as_shown(self, call: SavedCall, result: Result) -> Result:
        """Cut to size, and with a word on what the model could not know or has overlooked."""
        saved, most = self._run.saved, self._run.limits.result_chars
        if call.twin_of:
            return as_twin(result)
        if call.name == FINAL_ANSWER and saved.output_type:
            return result
        result = result.cut(min(most, most * _RESULTS_PER_ROUND // len(self.calls)))
        if call.edited:
            edit = json.dumps(call.arguments, ensure_ascii=False)
            return result.noted(f"A person changed the arguments to {edit}. Do not redo the call.")
        for earlier in takewhile(lambda other: other not in self.calls, saved.calls.values()):
            alike = earlier.arguments == call.arguments and earlier.name == call.name
            if alike and earlier.result and earlier.result.text == result.text:
                return result.noted("This call has been made before, with this same result.")
        return result


def new_call(asked: ToolCall) -> SavedCall:
    return SavedCall(id=str(asked["id"]), name=asked["name"], arguments=copied(asked["args"]))
