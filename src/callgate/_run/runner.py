"""Starting and resuming runs: taking a lease on one, and driving an engine over it."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any, Protocol, cast

from langchain_core.messages import HumanMessage

from callgate._core.ledger import LeaseLostError, Ledger, RunExistsError, SavedRun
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
from callgate._run.active import ActiveRun, own_keys
from callgate._run.budget import require_prices
from callgate._run.caller import Caller
from callgate._run.conversation import EarlierTurnError, close_children, earlier_turns, is_latest
from callgate._run.lease import acquire, consult
from callgate._run.progress import Progress
from callgate._run.prompt import as_template, unfilled
from callgate._run.rounds import Delegate
from callgate._run.settings import Settings
from callgate._run.window import MIDDLEWARE
from callgate._util.background import call_hook
from callgate._util.logs import log_exception

_TURN_SECONDS = 15  # longer than a dead worker's lease lasts
_USERS_REMEMBERED = 10_000
_VALID_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


class Engine(Protocol):
    async def drive(self, progress: Progress) -> None: ...


class Runner:
    """An agent's working parts. Each is built at first need, and serves all its runs."""

    def __init__(self, settings: Settings, memory: Ledger) -> None:
        self.settings = settings
        self.tools = list(settings.tools)
        self.middleware = list(settings.middleware)
        added = _middleware_engine().tools_of(settings) if self.middleware else []
        self.gate = Gate({tool.name: GatedTool.of(tool) for tool in (*self.tools, *added)})
        self.prompt = as_template(settings.prompt)
        self._memory = memory
        self._refused: dict[str | None, int] = {}
        """By user, the size at which the model refused a history that they keep themselves."""
        self._parts: tuple[Backend, Engine] | None = None

    def ledger(self, caller: Caller | None = None) -> Ledger:
        """A sub-agent's runs are kept with its parent's, where whoever resumes those finds them."""
        if caller and caller.parent:
            return caller.parent.ledger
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
            if self.middleware:
                parts = backend.first_model, self.tools, self.middleware
                self._parts = backend, _middleware_engine().Engine(*parts)
            else:
                engine = import_module(f"callgate._run.engines.{agent.engine}").Engine
                self._parts = backend, engine(self.prompt, agent.scratchpad or list, self.tools)
        return self._parts

    def warm(self) -> None:
        self.parts()
        first = self.settings.model
        first = first[0] if isinstance(first, list | tuple) else first
        model = load_model(first) if isinstance(first, str | None) else first
        if warm := getattr(type(model), "warm", None):
            warm(model, unfilled(self.prompt), self.gate.definitions, self.settings.metadata)

    def activate(self, saved: SavedRun, caller: Caller) -> ActiveRun:
        gate = self.gate
        if saved.offered is not None:
            withheld = {tool.name for tool in self.tools}.difference(saved.offered)
            gate = Gate({name: tool for name, tool in gate.tools.items() if name not in withheld})
        if shape := saved.output_type:
            gate = Gate({**gate.tools, FINAL_ANSWER: final_answer(shape)})
        return ActiveRun(self.ledger(caller), saved, gate, self.settings, caller)

    async def start(self, saved: SavedRun, caller: Caller) -> Run:
        """Where a run of this id exists, that one goes on."""
        self.parts()  # a faulty set-up must not leave a run behind
        saved.configurable = {} if caller.parent else own_keys(caller.config)
        run = self.activate(saved, caller)
        try:
            return await self._work(run, run.create, caller)
        except RunExistsError:
            return await self.resume(saved.id, {}, replace(caller, context=caller.context or {}))

    async def enqueue(self, saved: SavedRun) -> None:
        """Store a run, for whichever worker is told to resume it. Raises `RunExistsError`."""
        await consult(self.ledger(), partial(self.ledger().create, saved, leased=False))

    async def resume(
        self, run_id: str, decisions: Decisions, caller: Caller, by: str | None = None
    ) -> Run:
        run = await self.take(run_id, decisions, caller)
        if isinstance(run, Run):
            return run
        return await self._work(run, partial(self.apply, run, decisions, by), caller)

    async def take(self, run_id: str, decisions: Decisions, caller: Caller) -> ActiveRun | Run:
        """Lease a run. One that has ended, or is another worker's, is just returned."""
        give_up = time.monotonic() + _TURN_SECONDS
        while True:
            saved = await self.find(run_id, caller)
            check_decisions(saved, decisions)
            if saved.has_ended:
                return run_view(saved)
            _check_resumable(saved, caller)
            if not self.middleware and (saved.window or {}).get("basis", [""])[0] == MIDDLEWARE:
                raise UsageError(
                    "This run began with middleware, which may have redacted what the model sees. "
                    "Resume it with an agent that has that middleware."
                )
            self.parts()
            if leased := await acquire(self.ledger(caller), run_id):
                return self.activate(leased, caller)
            # The other worker may be deciding another call. Wait, so that this is not lost.
            if decisions.keys().isdisjoint(pending_ids(saved)) or time.monotonic() > give_up:
                return await self._as_another_has_it(run_id, caller)
            await asyncio.sleep(0.05)

    async def apply(self, run: ActiveRun, decisions: Decisions, by: str | None) -> None:
        """Save the decisions, and put the run back to work."""
        saved = run.saved
        if saved.has_ended:
            return
        waiting = [call for call in saved.calls.values() if call.inner]
        for call in waiting:
            gated = run.gate.tools.get(call.name)
            if not gated or not isinstance(gated.tool, Delegate):
                raise UsageError(f"The run waits for the sub-agent {call.name}, which is missing.")
            await gated.tool.pass_on(run, call, decisions, by)
        changed = await decide(run.gate, run.facts(), decisions, by)
        for call in waiting:  # the sub-agent will say what is still pending
            call.outcome, call.inner, call.deadline = "queued", (), None
        saved.set_status("running")
        if not saved.parent:
            saved.context, saved.configurable = dict(run.context), own_keys(run.config)
        await run.save(*changed, *waiting)
        run.report_finished(changed)

    async def find(self, run_id: str, caller: Caller) -> SavedRun:
        if not isinstance(run_id, str):
            raise UsageError(f"A run is named by its id, not by a {type(run_id).__name__}.")
        user = user_of(caller.context)  # first, so that its error says nothing of the run
        ledger, name = self.ledger(caller), self.settings.name
        saved = await consult(ledger, partial(ledger.load, run_id))
        if not saved or saved.agent != name or (caller.context is not None and user != saved.user):
            raise RunNotFoundError(f"The agent {name!r} has no run {run_id!r}.")
        return saved

    async def _work(
        self, run: ActiveRun, begin: Callable[[], Awaitable[None]], caller: Caller
    ) -> Run:
        saved, began = run.saved, False
        attributes = {"agent.name": saved.agent, "conversation.id": saved.conversation}
        attributes["provider.name"] = self.parts()[0].provider_name
        try:
            async with run.leased():
                await begin()
                began = True
                run.watcher.began(saved)
                with span("invoke_agent", saved.agent, attributes, saved.id):
                    if not saved.has_ended:
                        await self._drive(run)
        except LeaseLostError:
            if run.unsaved:  # whoever took it may have left it to wait for these results
                return await self.resume(saved.id, {}, caller)
            return await self._as_another_has_it(saved.id, caller)
        except (ModelError, StoreError) as error:
            error.run = run_view(saved) if began or saved.calls else None
            raise
        run.print(": ".join(filter(None, (saved.status, saved.reason))))
        return run_view(saved)

    async def _drive(self, run: ActiveRun) -> None:
        saved = run.saved
        has_question = isinstance(saved.messages[0], HumanMessage)  # one of `Agent.call` has none
        if not has_question or (len(saved.messages) > 1 and await _superseded(run)):
            await _interrupt(run)
            return
        if not (progress := await self._in_turn(run)):
            return
        try:
            await self.parts()[1].drive(progress)
        except (ModelError, StoreError, LeaseLostError):
            await progress.settle()  # else a write that is under way would be left unknown
            raise
        finally:
            await progress.abandon()
        if progress.ending is None:  # AgentExecutor takes any TimeoutError for its own limit
            raise TimeoutError("A callback, the prompt or the scratchpad formatter timed out.")
        self._remember_limit(saved)
        saved.set_status(*progress.ending)
        if saved.status == "paused" and await _superseded(run):
            await _interrupt(run)
        elif saved.status == "stopped":
            await self.tell_of_stop(saved, run.context)

    async def _in_turn(self, run: ActiveRun) -> Progress | None:
        """Wait for the conversation's earlier turns. `None` if the run must end or leave first."""
        pause = 0.02
        while True:
            with suppress(EarlierTurnError):
                return await self._progress(run)
            if run.hand_over.wanted:
                return None
            if spent := run.spent():
                await run.save_and_report(run.saved.interrupt())
                run.saved.set_status("stopped", spent)
                await self.tell_of_stop(run.saved, run.context)
                return None
            await asyncio.sleep(pause := min(pause * 2, 0.5))

    async def _progress(self, run: ActiveRun) -> Progress:
        saved, backend = run.saved, self.parts()[0]
        refused = self._refused.get(saved.user) if saved.conversation is None else None
        if self.middleware:
            load = _middleware_engine().GraphProgress.load
            return cast(Progress, await load(run, backend, self.prompt, refused))
        model = backend.identities[0][1]
        read = partial(earlier_turns, run.ledger, saved, self.settings, model, refused)
        turns = read() if saved.conversation is None else await run.consult(read)
        return Progress(run, backend, self.prompt, turns)

    def _remember_limit(self, saved: SavedRun) -> None:
        if saved.conversation is None and (refused := (saved.window or {}).get("refused")):
            if len(self._refused) >= _USERS_REMEMBERED:
                self._refused.clear()
            self._refused[saved.user] = refused

    async def tell_of_stop(self, saved: SavedRun, context: Context) -> None:
        try:
            if self.settings.on_stop:
                await call_hook(self.settings.on_stop, run_view(saved), context)
        except Exception as error:
            log_exception("on_stop failed", error, context)

    async def _as_another_has_it(self, run_id: str, caller: Caller) -> Run:
        saved = await self.find(run_id, caller)
        return run_view(saved if saved.has_ended else replace(saved, status="running"))


def _middleware_engine() -> Any:
    return import_module("callgate._run.middleware.engine")  # LangGraph is slow to import


def _check_resumable(saved: SavedRun, caller: Caller) -> None:
    if saved.parent and not caller.parent:
        raise UsageError(f"This is a sub-agent's run. Resume its parent, {saved.parent}.")
    if caller.context is None and saved.unstored:  # `authorize` might pass for lack of them
        raise UsageError(
            f"The context's {saved.unstored} could not be stored. "
            "Resume with a context that has them, and the same user."
        )
    if missing := sorted(saved.unstored_config - own_keys(caller.config).keys()):
        raise UsageError(
            f"The config's {missing} could not be stored. "
            'Resume with config={"configurable": {...}} that has them.'
        )


async def _superseded(run: ActiveRun) -> bool:
    """Whether a later turn began while this one was leased, and so could not close it."""
    in_one = run.saved.conversation is not None
    return in_one and not await run.consult(partial(is_latest, run.ledger, run.saved))


async def _interrupt(run: ActiveRun) -> None:
    await run.consult(partial(close_children, run.ledger, run.saved))
    await run.save_and_report(run.saved.interrupt())
