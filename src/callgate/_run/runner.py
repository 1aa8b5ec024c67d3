"""Starting and resuming runs: taking hold of one, and driving an engine over it."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Protocol

from langchain_core.messages import HumanMessage

from callgate._core.ledger import HoldLostError, Ledger, RunExistsError, SavedRun
from callgate._core.monitoring import span
from callgate._core.output import FINAL_ANSWER
from callgate._core.policy import Context, user_of
from callgate._core.records import Run
from callgate._core.view import run_view
from callgate._errors import ModelError, RunNotFoundError, StoreError, UsageError
from callgate._gate.decisions import Decisions, check_decisions, decide, pending_ids
from callgate._gate.gate import Gate
from callgate._gate.tools import GatedTool, final_answer
from callgate._models.backend import Backend
from callgate._models.loading import load_model
from callgate._run.budget import require_prices
from callgate._run.conversation import close_children, earlier_turns, is_latest
from callgate._run.held import HeldRun, consult
from callgate._run.progress import Progress
from callgate._run.prompt import as_template, unfilled
from callgate._run.rounds import Delegate
from callgate._run.scope import Caller, Scope
from callgate._run.settings import Settings
from callgate._util.background import call_hook
from callgate._util.logs import log_exception

_TURN_SECONDS = 15  # longer than a dead worker's hold lasts
_VALID_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


class Engine(Protocol):
    async def drive(self, progress: Progress) -> None: ...


class Runner:
    """An agent's working parts. Each is built at first need, and serves all its runs."""

    def __init__(self, settings: Settings, memory: Ledger) -> None:
        self.settings = settings
        self.tools = list(settings.tools)
        self.gate = Gate({tool.name: GatedTool.of(tool) for tool in self.tools})
        self.prompt = as_template(settings.prompt)
        self._memory = memory
        self._parts: tuple[Backend, Engine] | None = None

    def ledger(self, caller: Caller | None = None) -> Ledger:
        """A sub-agent's runs are kept with its parent's, where whoever resumes those finds them."""
        if caller and caller.parent:
            return caller.parent.held.ledger
        return self.settings.store._ledger if self.settings.store else self._memory

    def parts(self) -> tuple[Backend, Engine]:
        if self._parts is None:
            agent = self.settings
            if wrong := [name for name in self.gate.tools if not _VALID_NAME.fullmatch(name)]:
                raise UsageError(
                    f"Rename the tool {wrong[0]!r}: providers accept up to 64 of a-z A-Z 0-9 _ -."
                )
            backend = Backend(
                agent.model, fallback=agent.fallback, recover_calls=agent.recover_calls
            )
            if agent.limits.cost:
                require_prices(backend.identities, agent.prices or {})
            engine = import_module(f"callgate._run.engines.{agent.engine}").Engine
            self._parts = backend, engine(self.prompt, agent.scratchpad or list, self.tools)
        return self._parts

    def warm(self) -> None:
        self.parts()
        first = self.settings.model
        first = first[0] if isinstance(first, list | tuple) else first
        model = load_model(first) if isinstance(first, str | None) else first
        if warm := getattr(type(model), "warm", None):
            warm(model, unfilled(self.prompt), self.gate.definitions)

    def scope(self, held: HeldRun, caller: Caller) -> Scope:
        gate, run = self.gate, held.run
        if run.offered is not None:
            gate = Gate({name: tool for name, tool in gate.tools.items() if name in run.offered})
        if shape := run.output_type:
            gate = Gate({**gate.tools, FINAL_ANSWER: final_answer(shape)})
        return Scope(held, gate, self.settings, caller)

    async def start(self, run: SavedRun, caller: Caller) -> Run:
        """Where a run of this id exists, that one goes on."""
        self.parts()  # a faulty set-up must not leave a run behind
        scope = self.scope(HeldRun(self.ledger(caller), run), caller)
        try:
            return await self._work(scope, scope.held.create)
        except RunExistsError:
            return await self.resume(run.id, {}, replace(caller, context=caller.context or {}))

    async def enqueue(self, run: SavedRun) -> None:
        """Store a run, for whichever worker is told to resume it. Raises `RunExistsError`."""
        await consult(self.ledger(), partial(self.ledger().create, run, hold=False))

    async def resume(
        self, run_id: str, decisions: Decisions, caller: Caller, by: str | None = None
    ) -> Run:
        scope = await self.take(run_id, decisions, caller)
        if isinstance(scope, Run):
            return scope
        return await self._work(scope, partial(self.apply, scope, decisions, by))

    async def take(self, run_id: str, decisions: Decisions, caller: Caller) -> Scope | Run:
        """Take hold of a run. One that has ended, or is another worker's, is just returned."""
        give_up = time.monotonic() + _TURN_SECONDS
        while True:
            run = await self.find(run_id, caller)
            check_decisions(run, decisions)
            if run.has_ended:
                return run_view(run)
            if run.parent and not caller.parent:
                raise UsageError(f"This is a sub-agent's run. Resume its parent, {run.parent}.")
            if caller.context is None and run.unstored:  # `authorize` might pass for lack of them
                raise UsageError(
                    f"The context's {run.unstored} could not be stored. "
                    "Resume with a context that has them, and the same user."
                )
            self.parts()
            if held := await HeldRun.acquire(self.ledger(caller), run_id):
                return self.scope(held, caller)
            # The holder may be deciding another call. Wait, so that this decision is not lost.
            if decisions.keys().isdisjoint(pending_ids(run)) or time.monotonic() > give_up:
                return await self._as_another_has_it(run_id, caller)
            await asyncio.sleep(0.05)

    async def apply(self, scope: Scope, decisions: Decisions, by: str | None) -> None:
        """Save the decisions, and put the run back to work."""
        run = scope.run
        if run.has_ended:
            return
        waiting = [call for call in run.calls.values() if call.inner]
        for call in waiting:
            gated = scope.gate.tools.get(call.name)
            if not gated or not isinstance(gated.tool, Delegate):
                raise UsageError(f"The run waits for the sub-agent {call.name}, which is missing.")
            await gated.tool.pass_on(scope, call, decisions, by)
        changed = await decide(scope.gate, scope.case(), decisions, by)
        for call in waiting:  # the sub-agent will say what is still pending
            call.outcome, call.inner, call.deadline = "queued", (), None
        run.set_status("running")
        run.context = {} if run.parent else dict(scope.context)
        await scope.held.save(*changed, *waiting)
        scope.observer.finished(changed)

    async def find(self, run_id: str, caller: Caller) -> SavedRun:
        if not isinstance(run_id, str):
            raise UsageError(f"A run is named by its id, not by a {type(run_id).__name__}.")
        user = user_of(caller.context)  # first, so that its error says nothing of the run
        ledger, name = self.ledger(caller), self.settings.name
        run = await consult(ledger, partial(ledger.load, run_id))
        if not run or run.agent != name or (caller.context is not None and user != run.user):
            raise RunNotFoundError(f"The agent {name!r} has no run {run_id!r}.")
        return run

    async def _work(self, scope: Scope, begin: Callable[[], Awaitable[None]]) -> Run:
        run = scope.run
        attributes = {"agent.name": run.agent, "conversation.id": run.conversation}
        attributes["provider.name"] = self.parts()[0].provider_name
        began = False
        try:
            with span("invoke_agent", run.agent, attributes):
                async with scope.held.holding():
                    await begin()
                    began = True
                    scope.observer.watcher.began(run)
                    if not run.has_ended:
                        await self._drive(scope)
        except HoldLostError:
            return await self._as_another_has_it(run.id, scope.caller)
        except (ModelError, StoreError) as error:
            error.run = run_view(run) if began or run.calls else None
            raise
        scope.observer.ended()
        return run_view(run)

    async def _drive(self, scope: Scope) -> None:
        run, held, (backend, engine) = scope.run, scope.held, self.parts()
        has_question = isinstance(run.messages[0], HumanMessage)  # one of `Agent.call` has none
        if not has_question or (len(run.messages) > 1 and await _superseded(scope)):
            await _interrupt(scope)
            return
        read = partial(earlier_turns, held.ledger, run, scope.limits.history_tokens)
        turns = read() if run.conversation is None else await held.consult(read)
        progress = Progress(scope, backend, self.prompt, turns)
        try:
            await engine.drive(progress)
        except ModelError:  # a sub-agent's, perhaps beside a write that would be left unknown
            await progress.round.settle()
            raise
        finally:
            await progress.round.abandon()
        if progress.ending is None:  # AgentExecutor takes any TimeoutError for its own limit
            raise TimeoutError("A callback, the prompt or the scratchpad formatter timed out.")
        run.set_status(*progress.ending)
        if run.status == "paused" and await _superseded(scope):
            await _interrupt(scope)
        elif run.status == "stopped":
            await self.tell_of_stop(run, scope.context)

    async def tell_of_stop(self, run: SavedRun, context: Context) -> None:
        try:
            if self.settings.on_stop:
                await call_hook(self.settings.on_stop, run_view(run), context)
        except Exception as error:
            log_exception("on_stop failed", error, context)

    async def _as_another_has_it(self, run_id: str, caller: Caller) -> Run:
        run = await self.find(run_id, caller)
        return run_view(run if run.has_ended else replace(run, status="running"))


async def _superseded(scope: Scope) -> bool:
    """Whether a later turn began while this one was held, and so could not close it."""
    in_one = scope.run.conversation is not None
    return in_one and not await scope.held.consult(partial(is_latest, scope.held.ledger, scope.run))


async def _interrupt(scope: Scope) -> None:
    await scope.held.consult(partial(close_children, scope.held.ledger, scope.run))
    await scope.save_and_report(scope.run.interrupt())
