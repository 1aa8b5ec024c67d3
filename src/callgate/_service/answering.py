"""Giving each message and decision its turn, in the conversations that this process leases."""

import asyncio
import contextvars
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

from langchain_core.messages import HumanMessage

from callgate import (
    Approve,
    CallgateError,
    Decision,
    Decline,
    Run,
    RunNotFoundError,
    StoreError,
    UsageError,
)
from callgate._seams import Context, Job, Record, adopted, unreported, user_of
from callgate._service.limits import Limiter
from callgate._service.refusals import as_refusal
from callgate._service.site import Site
from callgate._service.watch import Watch
from callgate._util.background import call_hook
from callgate._util.forks import after_fork

if TYPE_CHECKING:
    from callgate import Agent, Handle

T = TypeVar("T")

POLL_SECONDS = 0.5
ABANDONED_SECONDS = 30  # if no worker has taken something up by then, none will
HAND_OVER_SECONDS = 35  # a call that has started gets 30 by default
_MOST_RECOVERED = 100
_MOST_CONTEXTS = 1000


class Turn:
    """A request's view of its entry. It hears more than the store tells if this process has it."""

    def __init__(self, run_id: str, entry_id: str, context: Context | None = None) -> None:
        self.run_id, self.entry_id, self.context = run_id, entry_id, context
        self.variables = contextvars.copy_context()
        self.handle: Handle | None = None
        self.is_starting = False
        """Whether this process is starting its run, so that the store has nothing to tell."""
        self.is_over = False
        self.run: Run | None = None
        """As it ended, if it ended by itself."""
        self._news = asyncio.Event()

    def tell(self) -> None:
        self.is_starting = False
        self._news.set()

    async def end(self) -> None:
        """Give this process a moment to close the entry."""
        self._news.clear()
        if not self.is_over:
            await self.news()

    async def news(self) -> None:
        """Wait until this process has some, or it is time to look in the store."""
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                await self._news.wait()
        while self.is_starting:
            self._news.clear()
            await self._news.wait()
        self._news.clear()


class _HandOverError(Exception):
    """The entry stays open, for another worker."""


class Answering:
    def __init__(self, agent: "Agent", site: Site, record: Record, limiter: Limiter) -> None:
        self._agent, self._site, self._record, self._limiter = agent, site, record, limiter
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self.is_stopping = False
        self._starting = 0
        self._contexts: dict[str, Context] = {}
        """With no store: by paused run, a context that only this process can give back."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._watches: dict[str, Watch] = {}
        self._turns: WeakValueDictionary[tuple[str, str], Turn] = WeakValueDictionary()

    @property
    def free_slots(self) -> int:
        return self._limiter.quotas.runs_at_once - len(self._tasks) - self._starting

    def expect(self, run_id: str, entry_id: str, context: Context | None = None) -> Turn:
        """Call this before the entry is stored, as its turn may come at once."""
        self._turns[run_id, entry_id] = turn = Turn(run_id, entry_id, context)
        return turn

    def turn_of(self, run_id: str, entry_id: str) -> Turn:
        return self._turns.get((run_id, entry_id)) or Turn(run_id, entry_id)

    async def lease(self, work: Callable[..., T], *arguments: Any) -> T:
        """Call a method of `Turns` that may lease a conversation, and work on its job.

        That goes on if the caller is cancelled, or the lease would be renewed with nobody on it.
        """

        async def call() -> T:
            try:
                found = await self._record.ask(work, *arguments)
            finally:
                self._starting -= 1
            if job := found if isinstance(found, Job) else getattr(found, "job", None):
                self._spawn(self._work(job))
            return found

        self._starting += 1
        return await asyncio.shield(call())

    def has(self, run_id: str) -> bool:
        return run_id in self._watches

    def stop_run(self, run_id: str) -> None:
        if watch := self._watches.get(run_id):
            watch.stop()

    def check_silence(self, seconds: float) -> None:
        for watch in self._watches.values():
            watch.check_silence(seconds)

    async def take_over(self) -> None:
        """Pick up what other workers have left, and what visitors have asked of them."""
        record = self._record
        unattended, to_stop = await record.ask(record.turns.survey)
        if (free := min(self.free_slots, _MOST_RECOVERED)) > 0:
            for handle in await self._agent.arecover(limit=free):
                self.attend(handle)
            for conversation_id in unattended[:free]:
                await self.lease(record.turns.claim, conversation_id)
        for run_id in to_stop:
            self.stop_run(run_id)

    def attend(self, handle: "Handle") -> asyncio.Task[None]:
        """Watch and charge a run that no job of this process started."""

        async def attend() -> None:
            await self._watch(handle)
            await self._record.ask(self._record.turns.charge, handle.id, self._limiter.everyone)

        return self._spawn(attend())

    async def hand_over(self) -> None:
        """Leave the runs to whoever shares the store. With no store, let them finish."""
        waits = set(self._tasks)
        if not self._record.is_temporary:
            self.is_stopping = True
            waits |= {asyncio.create_task(_suspend(w.handle)) for w in self._watches.values()}
        if waits:
            await asyncio.wait(waits, timeout=HAND_OVER_SECONDS)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        async def logged() -> None:
            try:
                await work
            except Exception as error:
                as_refusal(error)

        task = asyncio.create_task(logged())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _work(self, first: Job) -> None:
        """If this fails, the lease lapses with the entry still open, and it is taken up again."""
        record, turns = self._record, self._record.turns
        job: Job | None = first
        try:
            while job:
                turn = self._turns.get((str(job.entry.run), job.entry.id))
                # Another visitor's request may have started this task, and its variables stay out.
                variables = turn.variables if turn else contextvars.Context()
                try:
                    problem = await asyncio.create_task(self._take(job, turn), context=variables)
                except _HandOverError:
                    return await record.ask(turns.release, job)
                job = await self._finish(job, problem)
                if turn:
                    turn.is_over = True
                    turn.tell()
        finally:
            turns.let_go(first)

    async def _finish(self, job: Job, problem: str | None) -> Job | None:
        record, owner = self._record, job.details["sender"]
        while isinstance(found := await record.ask(record.turns.finish, job, problem, owner), str):
            # The guest signed in meanwhile, and the run has gone on filing things under their id.
            await record.ask(record.conversations.adopt, job.details["sender"], owner := found)
            try:
                if self._site.adopt:
                    await call_hook(self._site.adopt, job.details["sender"], owner)
            except Exception as error:
                as_refusal(error)
        self._limiter.has_charged = True
        return found

    async def _take(self, job: Job, turn: Turn | None) -> str | None:
        """Have the turn. Returns why it came to nothing, if it did."""
        run_id = str(job.entry.run)
        if self.is_stopping:
            raise _HandOverError
        if job.details["unstored"] and not turn and job.status != "running":
            # Only the worker that took the request has all of its context.
            if time.time() - job.conversation.active < ABANDONED_SECONDS:
                raise _HandOverError
            return "failed"
        context = (turn.context if turn else job.context) or self._contexts.get(run_id)
        if context and user_of(context) != job.conversation.user:
            context = adopted(context, job.conversation.user)
        try:
            if job.status == "running" and job.entry.kind == "customer":
                return await self._wait_for(run_id)
            if not (starting := await self._start(job, context)):
                return None
            handle = await _started(starting, turn)
        except (StoreError, _HandOverError):
            raise
        except RunNotFoundError:  # it was forgotten, or has just changed hands
            raise _HandOverError from None
        except Exception as error:
            as_refusal(error)
            await self._explain(job, error)
            is_bad_edit = isinstance(error, UsageError) and job.entry.kind == "decision"
            return "bad_edit" if is_bad_edit else "failed"
        watch = await self._watch(handle)
        # The provider bills a reply that is cut off, so Stop must not be a way to ask for free.
        if watch.problem != "silent" and any(used := unreported(handle)):
            await self._record.ask(self._record.counters.charge_now, job.details["payers"], *used)
        if watch.error:
            await self._explain(job, watch.error)
        if watch.run and watch.run.status == "running":  # suspended, or another worker has it
            return await self._wait_for(run_id)
        self._keep_context(job, context if watch.run and watch.run.pending else None)
        if turn and not watch.problem:
            turn.run = watch.run
        return watch.problem

    async def _explain(self, job: Job, error: Exception) -> None:
        """Only our own errors are worded to be read, and hold no secret."""
        cause = str(error)[:1000] if isinstance(error, CallgateError) else type(error).__name__
        place = job.conversation.id, job.entry.position
        await self._record.ask(self._record.conversations.explain, *place, cause)

    def _keep_context(self, job: Job, context: Context | None) -> None:
        was_kept = self._contexts.pop(run_id := str(job.entry.run), None)
        if context and self._record.is_temporary and (was_kept or job.details["unstored"]):
            self._contexts[run_id] = context
            if len(self._contexts) > _MOST_CONTEXTS:
                del self._contexts[next(iter(self._contexts))]

    async def _start(self, job: Job, context: Context | None) -> "Awaitable[Handle] | None":
        record, agent, run_id = self._record, self._agent, str(job.entry.run)
        if job.entry.kind == "decision":
            if job.status == "running":
                await self._wait_for(run_id)
            run = await record.ask(record.conversations.run, run_id)
            given = job.details["decisions"]
            # The first decision stands, and a message that came before this one closes the run.
            still_open = [call.id for call in run.pending if call.id in given] if run else []
            decided = {call_id: _decision(**given[call_id]) for call_id in still_open}
            if not decided:
                return None
            return agent.astart_resume(run_id, decided, context=context, by=job.entry.author)
        if job.status:
            return agent.astart_resume(run_id, context=context) if job.status == "failed" else None
        while job.unfinished:
            await self._wait_for(job.unfinished)
            if await record.ask(record.close_run, job.unfinished):
                break
            await asyncio.sleep(POLL_SECONDS)
        name = job.conversation.name
        return agent.astart(_question(job), context=context, conversation=name, run_id=run_id)

    async def _watch(self, handle: "Handle") -> Watch:
        self._watches[handle.id] = watch = Watch(self._agent, self._record, handle)
        try:
            if self.is_stopping:
                await _suspend(handle)
            await watch.until_over()
        finally:
            if self._watches.get(handle.id) is watch:
                del self._watches[handle.id]
        return watch

    async def _wait_for(self, run_id: str) -> str | None:
        """Wait while a run is in other hands. `take_over` recovers one whose worker has died."""
        record, last_alive = self._record, time.monotonic()
        while not self.is_stopping:
            answer = (await record.ask(record.conversations.of_run, run_id)).answers.get(run_id)
            if answer is None or answer.status != "running":
                return "failed" if answer and answer.status == "failed" else None
            if not answer.abandoned:
                last_alive = time.monotonic()
            elif time.monotonic() - last_alive > ABANDONED_SECONDS:
                await record.ask(record.fail_run, run_id)
            await asyncio.sleep(POLL_SECONDS)
        raise _HandOverError


async def _started(starting: "Awaitable[Handle]", turn: Turn | None) -> "Handle":
    if turn is None:
        return await starting
    turn.is_starting = True
    try:
        turn.handle = await starting
        return turn.handle
    finally:
        turn.tell()


def stored_decision(decision: Decision) -> dict[str, Any]:
    if isinstance(decision, Approve):
        return {"approved": True, "arguments": decision.arguments}
    return {"approved": decision is True, "reason": getattr(decision, "reason", "")}


def _decision(approved: bool, arguments: Any = None, reason: str = "") -> Decision:
    return Approve(arguments) if approved else Decline(reason)


def _question(job: Job) -> HumanMessage:
    """What the assistant has missed, and the visitor's page, go before the message as blocks."""
    entry, images = job.entry, job.details.get("images", [])
    page = job.details.get("page", "")
    if not job.missed and not images and not page:
        return HumanMessage(entry.text, id=entry.id)
    lines = "".join(f"{'Staff' if e.kind == 'staff' else 'User'}: {e.text}\n" for e in job.missed)
    texts = [lines and f"(Meanwhile, the user and the staff wrote:\n{lines})\n\n"]
    texts += [page and f"{page}\n\n", entry.text]
    blocks: list[Any] = [{"type": "text", "text": text} for text in texts if text]
    blocks += [{"type": "image_url", "image_url": {"url": url}} for url in images]
    return HumanMessage(blocks, id=entry.id)


async def _suspend(handle: "Handle") -> None:
    with suppress(Exception):  # its watch logs that
        await handle.asuspend()
