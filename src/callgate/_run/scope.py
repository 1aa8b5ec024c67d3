"""What every part of one run shares."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from types import MappingProxyType
from uuid import NAMESPACE_OID, uuid5

from langchain_core.callbacks import Callbacks
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig

from callgate._core.ledger import SavedCall
from callgate._core.policy import Context
from callgate._core.records import Reason
from callgate._errors import UsageError
from callgate._gate.gate import Case, Gate
from callgate._models.request import remarks
from callgate._run.budget import Meter, exhausted
from callgate._run.held import HeldRun
from callgate._run.observer import Observer, Watcher
from callgate._run.settings import Settings


class HandOver:
    """A wish that a run be left to another worker, once the calls that have started are over."""

    def __init__(self) -> None:
        self.wanted = False
        self.requests: set[asyncio.Timeout] = set()

    def request(self) -> None:
        self.wanted = True
        for waiting in self.requests:
            if not waiting.expired():
                waiting.reschedule(0)


@dataclass(frozen=True, kw_only=True)
class Caller:
    """Who starts or resumes a run, and how they follow it."""

    context: Context | None = None
    config: RunnableConfig | None = None
    watcher: Watcher | None = None
    hand_over: HandOver = field(default_factory=HandOver)
    parent: "Scope | None" = None
    """The run that calls this one as a tool."""
    deadline: float = math.inf

    def __post_init__(self) -> None:
        if not isinstance(self.config, dict | None):
            raise UsageError("config must be a RunnableConfig, such as {'callbacks': [handler]}.")


class Scope:
    def __init__(self, held: HeldRun, gate: Gate, settings: Settings, caller: Caller) -> None:
        self.held, self.run, self.gate, self.caller = held, held.run, gate, caller
        self.settings, self.limits = settings, settings.limits
        context = self.run.context if caller.context is None else caller.context
        self.context: Context = MappingProxyType(dict(context))  # no tool can become another user
        self.observer = Observer(self.run, caller.watcher, settings.verbose)
        self._meter = Meter(self.run.usage)
        held.deadline = min(caller.deadline, held.began + (self.limits.seconds or math.inf))

    def lineage(self) -> Iterator["Scope"]:
        """This run, and those that it works for."""
        yield self
        if self.caller.parent:
            yield from self.caller.parent.lineage()

    def case(self, *new_calls: SavedCall, **facts: object) -> Case:
        calls = [*self.run.calls.values(), *new_calls]
        return Case(context=self.context, limits=self.limits, calls=calls, **facts)  # type: ignore[arg-type]

    async def count(self, reply: AIMessage) -> None:
        self.run.model = remarks(reply).get("answered_by") or remarks(reply)["model"]
        for scope in self.lineage():
            scope.run.usage = scope._meter.add(reply, self.settings.prices or {})
            if scope is not self:
                await scope.held.save()

    def spent(self) -> Reason | None:
        """The limit that allows no further request, if one does."""
        if time.monotonic() >= self.held.deadline:
            return "seconds"
        return next(filter(None, (exhausted(s.run.usage, s.limits) for s in self.lineage())), None)

    @asynccontextmanager
    async def in_time(self) -> AsyncIterator[None]:
        """Raises `TimeoutError` when time runs out, or the run is to be handed over."""
        left, requests = self.held.deadline - time.monotonic(), self.caller.hand_over.requests
        async with asyncio.timeout(left if left < math.inf else None) as waiting:
            requests.add(waiting)
            try:
                yield
            finally:
                requests.remove(waiting)

    def config_under(self, callbacks: Callbacks) -> RunnableConfig:
        """The caller's config, nested under an engine's own callbacks if it has any."""
        config = (self.caller.config or RunnableConfig()).copy()
        config.pop("run_id", None)  # these two name the whole run, not each part of it
        config.pop("run_name", None)
        if self.settings.metadata:
            config["metadata"] = {**self.settings.metadata, **(config.get("metadata") or {})}
        if callbacks is not None:
            config["callbacks"] = callbacks
        return config

    def key_of(self, call: SavedCall) -> str:
        return str(uuid5(NAMESPACE_OID, f"{self.run.id}/{call.id}"))

    def tool_config(self, call: SavedCall, callbacks: Callbacks) -> RunnableConfig:
        config, (*_, outermost) = self.config_under(callbacks), self.lineage()
        config["configurable"] = {
            **config.get("configurable", {}),
            "context": self.context,
            "idempotency_key": self.key_of(call),
            "callgate_run": self.run.id,
            "callgate_conversation": outermost.run.conversation,
        }
        return config

    async def save_and_report(self, calls: Sequence[SavedCall]) -> None:
        if calls:
            await self.held.save(*calls)
            self.observer.finished(calls)
