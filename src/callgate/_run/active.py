"""A run while this worker has it: its caller, its limits, and who is told what it does."""

import asyncio
import json
import math
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from langchain_core.callbacks import Callbacks
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig

from callgate._core.events import CallFinished, CallStarted
from callgate._core.ledger import Ledger, SavedCall, SavedRun
from callgate._core.monitoring import log_call
from callgate._core.policy import ReadOnlyContext
from callgate._core.records import Reason
from callgate._core.view import call_view, transcript
from callgate._gate.gate import CallContext, Gate
from callgate._gate.invoke import Invocation
from callgate._models.request import remarks
from callgate._run.budget import Meter, exhausted
from callgate._run.caller import Caller
from callgate._run.lease import Lease
from callgate._run.settings import Settings

_PRINTED_CHARS = 500
# Those of LangChain and LangGraph, which mean nothing to another invocation. And ours.
_NOT_THE_CALLERS = ("__", "checkpoint_", "callgate_")
_NOT_KEPT = ("message_history", "context", "idempotency_key")


def own_keys(config: RunnableConfig | None) -> dict[str, Any]:
    """What a caller put in `configurable`."""
    given = (config or {}).get("configurable") or {}
    return {
        key: value
        for key, value in given.items()
        if key not in _NOT_KEPT and not str(key).startswith(_NOT_THE_CALLERS)
    }


class ActiveRun(Lease):
    def __init__(
        self, ledger: Ledger, saved: SavedRun, gate: Gate, settings: Settings, caller: Caller
    ) -> None:
        super().__init__(ledger, saved)
        self.gate, self.settings, self.limits = gate, settings, settings.limits
        self.context = ReadOnlyContext(saved.context if caller.context is None else caller.context)
        self.watcher, self.hand_over, self.parent = caller.watcher, caller.hand_over, caller.parent
        self.deadline = min(caller.deadline, self.began + (self.limits.seconds or math.inf))
        self.config = (caller.config or RunnableConfig()).copy()
        if saved.configurable:  # an approved call must run against what it was asked under
            self.config["configurable"] = saved.configurable | self.config.get("configurable", {})
        if settings.metadata:
            self.config["metadata"] = {**settings.metadata, **(self.config.get("metadata") or {})}
        self.earlier: Sequence[BaseMessage] = ()
        """The earlier turns of its conversation."""
        self.tool_runtimes: dict[str, Any] = {}
        """By call id, the `ToolRuntime` that a real graph has made for the call."""
        self._meter = Meter(saved.usage)

    def lineage(self) -> Iterator["ActiveRun"]:
        """This run, and those that it works for."""
        yield self
        if self.parent:
            yield from self.parent.lineage()

    def facts(
        self,
        together: Sequence[SavedCall] | None = None,
        *,
        tool_choice: str | None = None,
        unreadable: Mapping[str, str] | None = None,
    ) -> CallContext:
        """With `together`, the calls are those that are over and then these."""
        calls = list(self.saved.calls.values())
        if together is not None:
            calls = [*(c for c in calls if c.result and c not in together), *together]
        return CallContext(
            context=self.context,
            limits=self.limits,
            calls=calls,
            claimant=lambda key: self.consult(partial(self.ledger.claimant, key)),
            tool_choice=tool_choice,
            unreadable=unreadable or {},
        )

    async def count(self, reply: AIMessage) -> None:
        """Add a reply's usage to this run, and to those that it works for."""
        self.saved.model = remarks(reply).get("answered_by") or remarks(reply)["model"]
        for run in self.lineage():
            run.saved.usage = run._meter.add(reply, self.settings.prices or {})
            if run is not self:
                await run.save()

    def spent(self) -> Reason | None:
        """The limit that allows no further request, if one does."""
        if time.monotonic() >= self.deadline:
            return "seconds"
        reached = (exhausted(run.saved.usage, run.limits) for run in self.lineage())
        return next(filter(None, reached), None)

    @asynccontextmanager
    async def in_time(self) -> AsyncIterator[asyncio.Timeout]:
        """Raises `TimeoutError` when time runs out, or the run is to be handed over."""
        left, requests = self.deadline - time.monotonic(), self.hand_over.requests
        async with asyncio.timeout(left if left < math.inf else None) as waiting:
            requests.add(waiting)
            try:
                yield waiting
            finally:
                requests.remove(waiting)

    def config_under(self, callbacks: Callbacks) -> RunnableConfig:
        """The caller's config, nested under an engine's own callbacks if it has any."""
        config = self.config.copy()
        config.pop("run_id", None)  # these two name the whole run, not each part of it
        config.pop("run_name", None)
        if callbacks is not None:
            config["callbacks"] = callbacks
        return config

    def key_of(self, call: SavedCall) -> str:
        return str(uuid5(NAMESPACE_OID, f"{self.saved.id}/{call.id}"))

    def invocation(self, call: SavedCall, config: RunnableConfig) -> Invocation:
        *_, outermost = self.lineage()
        given = self.tool_runtimes.get(call.id)
        config = (given.config if given else config).copy()
        config["configurable"] = {
            **config.get("configurable", {}),
            "context": self.context,
            "idempotency_key": self.key_of(call),
            "callgate_run": self.saved.id,
            "callgate_conversation": outermost.saved.conversation,
        }
        arguments = self.gate.look_up(call).to_run(call)
        return Invocation(call.id, arguments, config, partial(self._tool_runtime, call, config))

    def _tool_runtime(self, call: SavedCall, config: RunnableConfig) -> Any:
        if given := self.tool_runtimes.get(call.id):
            return replace(given, config=config)
        from langgraph.prebuilt import ToolRuntime

        return ToolRuntime(
            state={"messages": [*self.earlier, *transcript(self.saved)]},
            context=self.context,
            config=config,
            stream_writer=lambda _: None,
            tool_call_id=call.id,
            store=None,
            tools=[gated.tool for gated in self.gate.tools.values()],
        )

    async def save_and_report(self, calls: Sequence[SavedCall]) -> None:
        if calls:
            await self.save(*calls)
            self.report_finished(calls)

    def report_reply(self, reply: AIMessage) -> None:
        self.watcher.replied(reply)
        if self.settings.verbose:
            self.print(f"step {len(self.saved.messages) - 1}: {reply.text}")
            for call in reply.tool_calls:
                self.print(f"  call {call['name']} {json.dumps(call['args'], ensure_ascii=False)}")

    def report_started(self, call: SavedCall) -> None:
        if self.watcher.streaming:
            started = call_view(call, outcome="running")
            self.watcher.event(CallStarted(started, run_id=self.saved.id))

    def report_finished(self, calls: Sequence[SavedCall]) -> None:
        """Report those of the calls that have their result."""
        for call in calls:
            if call.result is None:
                continue
            log_call(self.saved.id, call)
            if self.watcher.streaming:
                self.watcher.event(CallFinished(call_view(call), run_id=self.saved.id))
            self.print(f"  {call.name}: {call.outcome} in {call.seconds:.2f} s: {call.result.text}")

    def print(self, line: str) -> None:
        """For `verbose`. Models and tools wrote this, so control characters are spelled out."""
        if self.settings.verbose:
            shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line[:_PRINTED_CHARS])
            print(shown + "…" * (len(line) > _PRINTED_CHARS))
