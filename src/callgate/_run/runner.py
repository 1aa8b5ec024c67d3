"""Starting and resuming runs: taking hold of one, and driving an engine over it."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Protocol

from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig

from callgate._core.background import call_hook
from callgate._core.errors import ModelError, RunNotFoundError, UsageError
from callgate._core.events import Event
from callgate._core.ledger import HoldLostError, Ledger, SavedRun
from callgate._core.monitoring import log_exception, span
from callgate._core.policy import Context, user_of
from callgate._core.records import Decision, Run
from callgate._gate.admit import Gate
from callgate._models.backend import Backend
from callgate._run import decisions
from callgate._run.budget import require_prices
from callgate._run.endings import has_ended, interrupt, set_status
from callgate._run.history import history, is_latest
from callgate._run.journal import Journal, acquire, consult, holding
from callgate._run.observer import Observer
from callgate._run.progress import Progress
from callgate._run.prompt import as_template
from callgate._run.scope import Scope
from callgate._run.view import run_view

if TYPE_CHECKING:
    from callgate._agent import Agent

_TURN_SECONDS = 15  # longer than a dead worker's hold lasts


class Engine(Protocol):
    async def drive(self, progress: Progress) -> None: ...


class Runner:
    """An agent's working parts. Each is built at first need, and serves all its runs."""

    def __init__(self, agent: "Agent", ledger: Ledger) -> None:
        self._agent = agent
        self.ledger = ledger
        self.tools = list(agent.tools)
        self.gate = Gate.of(self.tools)
        self.prompt = as_template(agent.prompt)

    @cached_property
    def _backend(self) -> Backend:
        agent = self._agent
        self.gate.check_names()
        backend = Backend(agent.model, fallback=agent.fallback, recover_calls=agent.recover_calls)
        if agent.limits.cost:
            require_prices(backend.identities, agent.prices or {})
        return backend

    @cached_property
    def _engine(self) -> Engine:
        scratchpad = self._agent.scratchpad or list
        if self._agent.engine == "loop":
            from callgate._run.engines.loop import Loop

            return Loop(self.prompt, scratchpad)
        from callgate._run.engines.executor import Executor

        return Executor(self.prompt, scratchpad, self.tools)

    def new_run(self, context: Context | None, **fields: Any) -> SavedRun:
        blank: dict[str, Any] = {"conversation": None, "offered": None, "tool_choice": None}
        return SavedRun(
            id=secrets.token_hex(8),
            agent=self._agent.name,
            user=user_of(context),
            context=dict(context or {}),
            created=time.time(),
            **blank | fields,
        )

    async def start(
        self,
        run: SavedRun,
        context: Context | None,
        config: RunnableConfig | None,
        emit: Callable[[Event], None] | None = None,
    ) -> Run:
        _check_config(config)
        _ = self._backend, self._engine  # a faulty set-up must not leave a run behind
        scope = self.scope(Journal(self.ledger, run), context, config, emit)
        return await self._work(scope, partial(self.create, run))

    async def resume(
        self,
        run_id: str,
        decided: Mapping[str, Decision],
        context: Context | None,
        config: RunnableConfig | None,
    ) -> Run:
        _check_config(config)
        give_up = time.monotonic() + _TURN_SECONDS
        while True:
            run = await self.find(run_id, context)
            decisions.check(run, decided)
            if has_ended(run):
                return run_view(run)
            if context is None and run.unstored:  # `authorize` might pass for lack of them
                raise UsageError(
                    f"The context's {run.unstored} could not be stored. "
                    "Resume with a context that has them, and the same user."
                )
            _ = self._backend, self._engine
            if journal := await acquire(self.ledger, run_id):
                break
            # The holder may be deciding another call. Wait, so that this decision is not lost.
            undecided = any(run.calls[call_id].outcome == "pending" for call_id in decided)
            if not undecided or time.monotonic() > give_up:
                return await self._as_another_has_it(run_id)
            await asyncio.sleep(0.05)
        scope = self.scope(journal, journal.run.context if context is None else context, config)
        return await self._work(scope, partial(decisions.apply, scope, decided))

    async def find(self, run_id: str, context: Context | None) -> SavedRun:
        if not isinstance(run_id, str):
            raise UsageError(f"A run is named by its id, not by a {type(run_id).__name__}.")
        user = user_of(context)  # first, so that its error says nothing of the run
        run = await consult(self.ledger, partial(self.ledger.load, run_id))
        if not run or run.agent != self._agent.name or (context is not None and user != run.user):
            raise RunNotFoundError(f"The agent {self._agent.name!r} has no run {run_id!r}.")
        return run

    async def create(self, run: SavedRun) -> None:
        await consult(self.ledger, partial(self.ledger.create, run))

    def scope(
        self,
        journal: Journal,
        context: Context | None,
        config: RunnableConfig | None,
        emit: Callable[[Event], None] | None = None,
    ) -> Scope:
        return Scope(
            journal=journal,
            gate=self.gate.only(journal.run.offered),
            limits=self._agent.limits,
            parallel=self._agent.parallel_tool_calls,
            context=MappingProxyType(dict(context or {})),  # no tool can become another user
            config=config or {},
            observer=Observer(journal.run, emit, self._agent.verbose),
        )

    async def _work(self, scope: Scope, begin: Callable[[], Awaitable[None]]) -> Run:
        run = scope.run
        attributes = {"agent.name": run.agent, "conversation.id": run.conversation}
        attributes["provider.name"] = self._backend.identities[0][0]
        try:
            with span("invoke_agent", run.agent, attributes):
                async with holding(scope.journal):
                    await begin()
                    if not has_ended(run):
                        await self._drive(scope)
        except HoldLostError:
            return await self._as_another_has_it(run.id)
        except ModelError as error:
            error.run = run_view(run)
            raise
        scope.observer.ended()
        return run_view(run)

    async def _drive(self, scope: Scope) -> None:
        run, agent = scope.run, self._agent
        has_question = isinstance(run.messages[0], HumanMessage)  # one of `Agent.call` has none
        if not has_question or (len(run.messages) > 1 and await self._superseded(run)):
            await scope.save_and_report(interrupt(run))
            return
        past = []
        if run.conversation is not None:
            read = partial(history, self.ledger, run, agent.limits.history_tokens)
            past = await consult(self.ledger, read)
        progress = Progress(scope, self._backend, agent.prices or {}, past)
        try:
            await self._engine.drive(progress)
        finally:
            await progress.round.abandon()
        if progress.ending is None:  # AgentExecutor takes any TimeoutError for its own limit
            raise TimeoutError("A callback, the prompt or the scratchpad formatter timed out.")
        set_status(run, *progress.ending)
        if run.status == "paused" and await self._superseded(run):
            await scope.save_and_report(interrupt(run))
        elif run.status == "stopped" and agent.on_stop:
            try:
                await call_hook(agent.on_stop, run_view(run), scope.context)
            except Exception as error:
                log_exception("on_stop failed", error, scope.context)

    async def _superseded(self, run: SavedRun) -> bool:
        """Whether a later turn began while this one was held, and so could not close it."""
        return not await consult(self.ledger, partial(is_latest, self.ledger, run))

    async def _as_another_has_it(self, run_id: str) -> Run:
        run = await self.find(run_id, None)
        return run_view(run if has_ended(run) else replace(run, status="running"))


def _check_config(config: object) -> None:
    if not isinstance(config, dict | None):
        raise UsageError("config must be a RunnableConfig, such as {'callbacks': [handler]}.")
