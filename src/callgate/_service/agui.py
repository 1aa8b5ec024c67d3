"""`POST /agui`: a message, the answers to a pause, or neither, which rejoins the conversation."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from ag_ui import core as ui
from pydantic import BaseModel, Field, ValidationError
from pydantic.alias_generators import to_camel
from starlette.requests import Request

from callgate import Decision, ModelError, Run, Usage
from callgate._seams import Context, user_of
from callgate._service import answers
from callgate._service.bodies import Id, read
from callgate._service.conversations import Conversation, typed
from callgate._service.events import EventWriter, unanswered
from callgate._service.refusals import RefusedError, as_refusal, invalid
from callgate._service.service import Service, is_staff
from callgate._service.sse import EventStream
from callgate._service.transcript import Transcript, approver, interrupts, question_key

if TYPE_CHECKING:
    from callgate import Handle

_POLL_SECONDS = 0.5
_ABANDONED_SECONDS = 30  # if no worker has recovered a run by then, none will
_MOST_NOTES = 1000
_MOST_PARTS = 100

Responder = Callable[[], Awaitable[Run | None]]
"""Streams the response's events, and returns the run whose status decides the final one."""


class Question(NamedTuple):
    id: str
    text: str


class Input(BaseModel, alias_generator=to_camel):
    """All that is read of AG-UI's `RunAgentInput`."""

    thread_id: Id
    run_id: Id
    messages: Annotated[list[dict[str, Any]], Field(fail_fast=True)]
    resume: Annotated[list[ui.ResumeEntry], Field(max_length=200, fail_fast=True)] | None = None

    def newest_message(self) -> Question | None:
        # Beside a resume, a user's message that has been replied to is only history.
        candidates = self.messages[-1:] if self.resume else self.messages
        found = next((each for each in reversed(candidates) if each.get("role") == "user"), None)
        if found is None:
            return None
        if isinstance(content := found.get("content"), list) and len(content) > _MOST_PARTS:
            raise RefusedError(400, "invalid", problem=f"a message has over {_MOST_PARTS} parts")
        try:
            message = ui.UserMessage.model_validate(found)
        except ValidationError as error:
            raise invalid(error) from None
        parts = message.content
        if not isinstance(parts, str):
            if not all(isinstance(part, ui.TextPart) for part in parts):
                raise RefusedError(400, "invalid", problem="a message may hold only text")
            parts = "\n".join(part.text for part in parts if isinstance(part, ui.TextPart))
        if not parts.strip() or not 0 < len(message.id) <= 400:
            raise RefusedError(400, "invalid", problem="a message needs an id and some text")
        return Question(message.id, parts.strip())


async def agui(service: Service, request: Request) -> EventStream:
    caller = await service.caller(request)
    return await Exchange(service, request, caller, await read(request, Input)).open()


class Exchange:
    """One request. What a limit refuses gets an HTTP status; later errors are `RUN_ERROR`."""

    def __init__(self, service: Service, request: Request, caller: Context, body: Input) -> None:
        self._service = service
        self._conversations = service.conversations
        self._request = request
        self._caller = caller
        self._user = user_of(caller)
        self._ids: dict[str, Any] = {"thread_id": body.thread_id, "run_id": body.run_id}
        self._thread = body.thread_id
        self._resume = body.resume or []
        self._question = body.newest_message()
        self._language = service.language(request)
        self._stream = EventStream(self._write)
        self._events = EventWriter(Transcript(service.site, self._language), self._stream.write)

    async def open(self) -> EventStream:
        if self._question:
            self._service.limiter.check_length(self._question.text)
        self._events.send(ui.RunStartedEvent(**self._ids, protocol_version=ui.PROTOCOL_VERSION))
        conversation = await self._conversations.read(self._user, self._thread)
        self._respond = await (self._handle_resume if self._resume else self._handle_message)(
            conversation
        )
        return self._stream

    async def _write(self, _: EventStream) -> None:
        try:
            run = await self._respond()
            if run and run.status in ("failed", "running"):
                raise RefusedError(500, "failed")
            outcome: ui.RunFinishedOutcome = ui.RunFinishedSuccessOutcome()
            if run and run.pending:
                outcome = ui.RunFinishedInterruptOutcome(interrupts=interrupts(run))
            elif run and run.status == "stopped":
                outcome = ui.RunFinishedCancelledOutcome()
            self._events.send(ui.RunFinishedEvent(**self._ids, outcome=outcome))
        except Exception as error:
            refusal = as_refusal(error)
            self._events.end_text()
            message = refusal.message(self._language)
            self._events.send(ui.RunErrorEvent(code=refusal.code, message=message))

    async def _handle_message(
        self, conversation: Conversation, *, withdrawn: bool = False
    ) -> Responder:
        """Act on the message, if it is new."""
        asked, latest, limiter = self._question, conversation.latest, self._service.limiter
        if asked and latest and asked.id == question_key(latest) and not conversation.taken_by:
            if latest.status == "failed" or latest.abandoned:
                await limiter.admit_message(self._request, self._caller)
                await limiter.check_spending()
                self._events.snapshot(conversation)
                return await self._resume_run(latest, {}, conversation)
            if not conversation.said_after(latest):
                return partial(self._repeat, latest, conversation)
        if asked is None or _knows(conversation, asked):
            return partial(self._rejoin, conversation)

        await limiter.admit_message(self._request, self._caller)
        # A new run would close the paused one, and staff would never get to decide it.
        awaits_staff = latest and not withdrawn and "staff" in map(approver, latest.pending)
        if latest and (conversation.taken_by or awaits_staff):
            if len(conversation.notes) >= _MOST_NOTES:
                raise RefusedError(409, "full")
            await self._conversations.note(latest, id=asked.id, kind="user", text=asked.text)
            return partial(self._rejoin, await self._conversations.around(latest))
        if latest and latest.status == "running" and not latest.abandoned:
            raise RefusedError(409, "answering", wait=1)
        await limiter.check_spending()
        return await self._start_run(asked, conversation)

    async def _start_run(self, asked: Question, conversation: Conversation) -> Responder:
        agent, question = self._service.agent, conversation.question(*asked)
        # The same message gives the same id on every worker, and only one run can have it.
        named = ascii((agent.name, self._user, self._thread, asked.id))
        run_id = hashlib.sha256(named.encode()).hexdigest()[:32]
        start = partial(
            agent.astart, question, context=self._caller, conversation=self._thread, run_id=run_id
        )
        begun = await self._service.worker.begin(start)
        if (paused := conversation.latest) and paused.pending:
            closed = _closed(paused)
            self._events.switch_to(paused, conversation)
            self._events.catch_up(closed)
            conversation = replace(conversation, runs=[*conversation.runs[:-1], closed])
        blank: dict[str, Any] = {"reason": None, "output": "", "calls": [], "usage": Usage()}
        run = Run(id=run_id, status="running", messages=[question], **blank)
        self._events.switch_to(run, conversation)
        return partial(self._relay, *begun)

    async def _handle_resume(self, conversation: Conversation) -> Responder:
        """Act on `resume`, and then on a new message if there is one."""
        staff = is_staff(self._caller)
        try:
            run_id = self._resume[0].interrupt_id.partition(":")[0]
            run = next((each for each in conversation.runs if each.id == run_id), None)
            if run is None and staff and (run := await self._conversations.run(run_id)):
                conversation, self._question = await self._conversations.around(run), None
            if run is None:
                raise RefusedError(404, "unknown_interrupt")
            decided = answers.decisions(run, self._resume, staff=staff)
        except RefusedError as refusal:
            return partial(_raise, refusal)

        asked = self._question
        more = asked and not _knows(conversation, asked) and asked.text != typed(run)
        if more and (not decided or all(entry.status == "cancelled" for entry in self._resume)):
            return await self._handle_message(conversation, withdrawn=bool(decided))
        if not decided:
            return partial(self._rejoin, conversation)
        if conversation.taken_by and not staff:
            raise RefusedError(409, "taken_over")
        await self._service.limiter.admit_message(self._request, self._caller)
        respond = await self._resume_run(run, decided, conversation)

        async def and_then_ask() -> Run | None:
            await respond()
            return await (await self._handle_message(await self._conversations.around(run)))()

        return and_then_ask if more else respond

    async def _resume_run(
        self, run: Run, decided: dict[str, Decision], conversation: Conversation
    ) -> Responder:
        context = self._caller if run.user == self._user else None
        start = partial(
            self._service.agent.astart_resume, run.id, decided, context=context, by=self._user
        )
        begun = await self._service.worker.begin(start, run)
        self._events.switch_to(run, conversation)
        return partial(self._relay, *begun)

    async def _relay(self, handle: "Handle", charged: asyncio.Task[None]) -> Run | None:
        try:
            async for event in handle.aevents():
                if isinstance(event, Run):
                    run = event
                elif event.run_id == handle.id:
                    self._events.send_event(event)
        except Exception as error:  # the worker logs it
            if isinstance(error, ModelError) and error.run:
                self._events.catch_up(error.run)
            raise RefusedError(500, "failed") from None
        finally:
            await asyncio.shield(charged)
        return await self._follow(run)

    async def _repeat(self, run: Run, conversation: Conversation) -> Run | None:
        """Give the sender of a repeated message its answer, as they would have had it at first."""
        begun = unanswered(run)
        self._events.snapshot(replace(conversation, runs=[*conversation.runs[:-1], begun]))
        self._events.switch_to(begun, conversation)
        return await self._follow(run)

    async def _rejoin(self, conversation: Conversation) -> Run | None:
        self._events.snapshot(conversation)
        run = conversation.latest
        if run and run.status == "running":
            self._events.switch_to(run, conversation)
            return await self._follow(run)
        dealt_with = run and (conversation.taken_by or conversation.said_after(run))
        return None if run and run.status == "failed" and dealt_with else run

    async def _follow(self, run: Run | None) -> Run | None:
        """Send the rest of a run by polling the store, whichever worker has it."""
        last_alive = time.monotonic()
        while run:
            self._events.catch_up(run)
            if not run.abandoned:
                last_alive = time.monotonic()
            given_up = time.monotonic() - last_alive > _ABANDONED_SECONDS
            if run.status != "running" or given_up or not self._stream.has_reader:
                break
            await asyncio.sleep(_POLL_SECONDS)
            run = await self._conversations.run(run.id)
        return run


def _knows(conversation: Conversation, asked: Question) -> bool:
    return asked.id in {*map(question_key, conversation.runs), *(n.id for n in conversation.notes)}


def _closed(run: Run) -> Run:
    """A paused run as the next question leaves it."""
    calls = [
        replace(call, outcome="interrupted", result="") if call.result is None else call
        for call in run.calls
    ]
    return replace(run, status="stopped", reason="interrupted", calls=calls)


async def _raise(refusal: RefusedError) -> None:
    raise refusal
