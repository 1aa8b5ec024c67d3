"""One call of a user's own graph, through the gate.

Each call that may have an effect is a run of its own in the ledger. Its id comes from the turn,
the tool and the arguments. So when LangGraph runs a step again, even the model's step, the call
finds what became of it.
"""

import asyncio
import json
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

from langchain_core.messages import AIMessage, ToolCall
from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphBubbleUp
from langgraph.func import task

from callgate._core.ledger import LeaseLostError, Ledger, RunExistsError, SavedCall, SavedRun
from callgate._core.policy import Context
from callgate._core.results import LOST, Result, refusal
from callgate._core.schema import Json
from callgate._errors import StoreError, UsageError
from callgate._gate.decisions import decide
from callgate._gate.gate import CallContext, Gate, as_twin
from callgate._gate.invoke import Invocation
from callgate._gate.tools import GatedTool
from callgate._middleware.approval import ask, decision_of, is_rejection, question_about
from callgate._run.active import ActiveRun
from callgate._run.caller import Caller
from callgate._run.direct import finish_alone
from callgate._run.lease import acquire, consult
from callgate._run.question import blank_run
from callgate._run.rounds import Round
from callgate._run.settings import Settings

_POLL_SECONDS = 0.05


@dataclass(frozen=True, kw_only=True)
class Keeper:
    """Where one `GateMiddleware` keeps its calls."""

    ledger: Ledger
    settings: Settings
    token: str | None
    """Names a ledger that is in memory, and so knows nothing of other processes' calls."""


class GraphCall(ActiveRun):
    def __init__(
        self,
        keeper: Keeper,
        gated: GatedTool,
        run_id: str,
        arguments: Json,
        context: Context,
        thread: str | None,
    ) -> None:
        saved, name = blank_run(keeper.settings.name, context, run_id), gated.tool.name
        saved.conversation = thread
        saved.messages = [
            AIMessage("", tool_calls=[ToolCall(id=run_id, name=name, args=arguments)])
        ]
        self.call = saved.calls[run_id] = SavedCall(id=run_id, name=name, arguments=arguments)
        gate, caller = Gate({name: gated}), Caller(context=context)
        gate.nobody = f"thread {thread or run_id}"  # one graph serves people who give no id
        super().__init__(keeper.ledger, saved, gate, keeper.settings, caller)
        self._keeper, self._others = keeper, list[SavedCall]()
        policy = gated.policy
        self._needs_record = bool(not policy.read_only or policy.approval or policy.once)

    def facts(self, together: Sequence[SavedCall] | None = None, **more: Any) -> CallContext:
        facts = super().facts(together, **more)
        return replace(facts, calls=[*self._others, *facts.calls])

    def invocation(self, call: SavedCall, config: RunnableConfig) -> Invocation:
        call_id = self.tool_runtimes[call.id].tool_call_id
        return replace(super().invocation(call, config), call_id=call_id, signals=(GraphBubbleUp,))

    async def judge(self, earlier: Sequence[str]) -> None:
        """Admit the call. `earlier` names the turn's other calls of this tool."""
        if self._needs_record and earlier:
            runs = await self.consult(lambda: list(filter(None, map(self.ledger.load, earlier))))
            self._others = [call for run in runs for call in run.calls.values() if call.result]
        await self._admit()

    async def stored(self) -> SavedRun | None:
        if not self._needs_record:
            return None
        return await consult(self.ledger, partial(self.ledger.load, self.saved.id))

    async def result(
        self, runtime: Any, earlier: Sequence[str], answered: Json | None, token: str | None
    ) -> Result:
        """`token` is that of the keeper which last let this step begin."""
        call, stored = self.call, await self.stored()
        self.tool_runtimes[call.id] = runtime
        if stored and (result := (was := stored.calls[call.id]).result):
            if call.arguments in (was.arguments, was.unedited):
                return result
            ran = json.dumps(was.arguments, ensure_ascii=False)
            return result.noted(f"This call was made before, with {ran}. It was not run again.")
        await self.judge(earlier)
        while call.result is None:
            if answered and (is_rejection(answered) or _is_about(answered, call)):
                await self._decide(answered)
            elif question := await self._question(answered):
                (answered,) = ask([question])
                token = await _as_at_first(self._keeper.token)
                continue
            elif call.outcome != "pending":
                break
            answered = None
        if call.result is None and token != self._keeper.token and self._needs_record:
            call.end(LOST)  # another process may have run it, and there is no store to ask
        if call.result and not stored and not (call.outcome == "declined" or call.result.in_doubt):
            return call.result
        if not self._needs_record:
            self.ledger = _NoLedger()  # type: ignore[assignment]
        try:
            return await self._run(is_new=stored is None)
        except RunExistsError:
            return await self._run(is_new=False)

    async def _question(self, outdated: Json | None) -> Json | None:
        """What to ask a person now. A decision counts, even if the rule would no longer ask."""
        call, question = self.call, None
        if call.outcome == "pending" or outdated:  # middleware has changed what they saw
            call.shown = call.shown or self.gate.look_up(call).complete(call.arguments)
            question = question_about(call)
        may_have_asked = callable(self.gate.policy(call).approval) and not call.approved
        return await _as_at_first(question) if question or may_have_asked else None

    async def _admit(self) -> None:
        await self.gate.admit(call := self.call, self.facts())
        if first := next((other for other in self._others if other.id == call.twin_of), None):
            call.end(as_twin(cast(Result, first.result)))

    async def _decide(self, answered: Json) -> None:
        call = self.call
        call.shown = answered["shown"]
        try:
            await decide(self.gate, self.facts(), {call.id: decision_of(answered)}, None)
        except UsageError as error:  # the graph is past the point where a person could mend it
            call.end(refusal("INVALID_ARGUMENTS", str(error).replace(call.id, call.name)))
        if call.result is None:
            await self._admit()

    async def _run(self, *, is_new: bool) -> Result:
        if not is_new and (result := await self._take_over()):
            return result
        call, signal = self.call, None
        try:
            async with self.leased():
                if is_new:
                    await self.create()
                elif call.result:
                    await self.save(call)
                calls = Round(self)
                calls.calls = [call]
                try:
                    await finish_alone(self, calls, call)
                except GraphBubbleUp as raised:  # such as the tool's own `interrupt`
                    call.outcome, call.deadline, signal = "queued", None, raised
                    self.saved.set_status("stopped", "interrupted")
                    await self.save(call)
                finally:
                    await calls.abandon()
        except LeaseLostError:
            if call.result is None:
                raise StoreError("The call's record was deleted while it ran.") from None
        if signal:
            raise signal
        return cast(Result, call.result)

    async def _take_over(self) -> Result | None:
        """Lease the call's record, once no worker is on it. Gives the result if it has one."""
        run_id = self.saved.id
        while not (leased := await acquire(self.ledger, run_id)):
            if not (stored := await self.stored()):
                raise StoreError("The call's record was deleted while it ran.")
            if result := stored.calls[run_id].result:
                return result
            await asyncio.sleep(_POLL_SECONDS)
        self.saved.lease, was = leased.lease, leased.calls[run_id]
        if was.result or was.may_have_acted:
            self.call = self.saved.calls[run_id] = was
            was.end(was.result or LOST)
        return None


def _is_about(answered: Json, call: SavedCall) -> bool:
    return bool(answered["name"] == call.name and answered["arguments"] == call.arguments)


class _NoLedger:
    """For a plain read, which may simply run again."""

    blocking = False

    def _nothing(self, *args: object, **kwargs: object) -> None: ...

    create = save = save_late = let_go = _nothing


@task
def _as_first_asked(value: Any) -> Any:
    return value


async def _as_at_first(value: Any) -> Any:
    """The value that this had the first time round. The graph's checkpointer keeps it."""
    future: Any = _as_first_asked(value)
    return await (asyncio.wrap_future(future) if isinstance(future, Future) else future)
