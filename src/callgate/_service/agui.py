"""`POST /agui`: a message, the answers to a pause, or neither, which rejoins the conversation."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from ag_ui import core as ui
from starlette.requests import Request

from callgate import Run
from callgate._seams import Answer, Context, Entry, History, user_of
from callgate._service import reach, resumes
from callgate._service.agui_input import Input, Question
from callgate._service.answering import Turn
from callgate._service.bodies import read
from callgate._service.events import EventWriter
from callgate._service.intake import Follower, Progress, problem_of, take_decisions, take_message
from callgate._service.markdown import Links
from callgate._service.refusals import RefusedError, as_refusal
from callgate._service.service import Service, is_staff
from callgate._service.sse import EventStream
from callgate._service.transcript import Transcript, interrupts, markdown_of

Responder = Callable[[], Awaitable[Answer | None]]
"""Streams the response's events, and returns the answer that decides the final one."""


async def agui(service: Service, request: Request) -> EventStream:
    caller = await service.caller(request)
    return await Exchange(service, request, caller, await read(request, Input)).open()


class Exchange:
    """One request. Its status of 200 says that it is stored; later errors are `RUN_ERROR`."""

    def __init__(self, service: Service, request: Request, caller: Context, body: Input) -> None:
        self._service, self._record = service, service.record
        self._request, self._caller = request, caller
        self._ids: dict[str, Any] = {"thread_id": body.thread_id, "run_id": body.run_id}
        self._thread = body.thread_id
        self._resume = body.resume or []
        self._question = body.newest_message()
        self._language = service.language(request)
        self._read = partial(self._record.conversations.read, user_of(caller), body.thread_id)
        self._stream = EventStream(self._write)
        self._page = reach.page_of(service, body.forwarded("page"))
        self._wants_markdown = body.forwarded("markdown") is True
        self._transcript = Transcript(service.site, self._language)
        self._events = EventWriter(self._transcript, self._stream.write)

    async def open(self) -> EventStream:
        self._events.send(ui.RunStartedEvent(**self._ids, protocol_version=ui.PROTOCOL_VERSION))
        self._respond: Responder
        match self._resume, self._question:
            case [], None:
                self._service.limiter.admit_read(self._request, self._caller)
                self._respond = self._rejoin
            case [], Question() as asked:
                self._respond = await self._take_message(asked)
            case _:
                self._respond = await self._take_resume()
        return self._stream

    async def _write(self, _: EventStream) -> None:
        try:
            answer = await self._respond()
            if answer and self._wants_markdown:
                await self._send_markdown_of(answer)
            outcome: ui.RunFinishedOutcome = ui.RunFinishedSuccessOutcome()
            if answer and answer.pending:
                outcome = ui.RunFinishedInterruptOutcome(interrupts=interrupts(answer))
            elif answer and answer.status == "stopped":
                outcome = ui.RunFinishedCancelledOutcome()
            self._events.send(ui.RunFinishedEvent(**self._ids, outcome=outcome))
        except Exception as error:
            refusal = as_refusal(error)
            self._events.end_text()
            message = refusal.message(self._language)
            self._events.send(ui.RunErrorEvent(code=refusal.code, message=message))

    async def _send_markdown_of(self, answer: Answer) -> None:
        said, links = self._transcript.of_run(answer), Links(self._service.origins, answer.calls)
        trees = markdown_of(said, links)
        if links.has_refused:  # a call in an earlier turn may have returned it
            trees = markdown_of(said, self._links_in(await self._record.ask(self._read)))
        self._send_markdown(trees)

    def _send_markdown(self, trees: dict[str, Any]) -> None:
        if trees:
            self._events.send(ui.CustomEvent(name="markdown", value=trees))

    def _links_in(self, history: History) -> Links:
        calls = (call for answer in history.answers.values() for call in answer.calls)
        return Links(self._service.origins, calls)

    async def _take_message(self, asked: Question, *, withdraws: bool = False) -> Responder:
        sender = self._service, self._request, self._caller
        message = self._thread, *asked
        taken = await take_message(*sender, message, withdraws=withdraws, page=self._page)
        if not taken.is_new:
            return partial(self._rejoin, taken.turn)

        async def answer() -> Answer | None:
            self._events.switch_to(Answer(id=taken.turn.run_id))
            return await self._follow(taken.turn, taken.since) or await self._rejoin()

        return answer

    async def _take_resume(self) -> Responder:
        """Take the decisions, and then a new message if there is one."""
        service, staff, asked = self._service, is_staff(self._caller), self._question
        run_id = self._resume[0].interrupt_id.partition(":")[0]
        service.limiter.admit_read(self._request, self._caller)
        about = await self._record.ask(self._record.conversations.of_run, run_id)
        found = about.conversation
        is_own = found and (found.user, found.name) == (user_of(self._caller), self._thread)
        try:
            if not (answer := about.answers.get(run_id)) or not (is_own or staff):
                raise RefusedError(404, "unknown_interrupt")
            decided = resumes.decisions(answer, self._resume, staff=staff)
        except RefusedError as refusal:
            return partial(_raise, refusal)
        if not is_own and found:
            self._read = partial(self._record.conversations.read_by_id, found.id)
        if not is_own or (asked and asked.text == about.entries[0].text):
            asked = None
        withdraws = all(entry.status == "cancelled" for entry in self._resume)
        if asked and (withdraws or not decided):
            return await self._take_message(asked, withdraws=bool(decided))
        if not decided:
            return self._rejoin
        await service.limiter.admit_message(self._request, self._caller, spends=False)
        turn = await take_decisions(service, self._request, self._caller, about, decided)
        try:
            then = asked and await self._take_message(asked)
        except RefusedError as refusal:  # the decisions are stored, so the status must be 200
            then = partial(_raise, refusal)

        async def go_on() -> Answer | None:
            self._events.switch_to(answer)
            after = await self._follow(turn)
            if after and after.status != "running":  # a message may have closed the run first
                resumes.decisions(after, self._resume, staff=staff)
            return await then() if then else after

        return go_on

    async def _rejoin(self, own: Turn | None = None) -> Answer | None:
        """Send the conversation, and each turn that is open, up to the caller's `own`."""
        while True:
            history = await self._record.ask(self._read)
            first = next((each for each in history.entries if each.is_open), None)
            answer = history.answers.get(str(first.run)) if first else history.latest
            messages = self._events.snapshot(history)
            if self._wants_markdown:
                self._send_markdown(markdown_of(messages, self._links_in(history)))
            if not self._stream.has_reader:
                return None
            if not (run_id := first.run if first else answer and _running(answer)):
                return _outcome(history)
            self._events.switch_to(answer or Answer(id=run_id))
            is_own = own and first and first.id == own.entry_id
            turn = self._service.answering.turn_of(run_id, first.id if first else "")
            can_relay = not (answer and answer.replies)
            is_last = is_own or sum(each.is_open for each in history.entries) <= 1
            try:
                if (answer := await self._follow(turn, can_relay=can_relay)) and is_last:
                    return answer
            except RefusedError:
                if is_last:
                    raise

    async def _follow(
        self, turn: Turn, since: int | None = None, *, can_relay: bool = True
    ) -> Answer | None:
        """Send a turn's answer: word by word if it is made here, else as it is stored."""
        follower = Follower(self._service, turn)
        if can_relay and not turn.handle:
            await turn.news()
        while True:
            if turn.handle and can_relay:
                await self._send_decided(since)
                since = None
                await self._relay(turn)
                can_relay = False
                await turn.end()
            if turn.is_over and turn.run:
                await self._send_decided(since)
                self._events.catch_up(answer := Answer.of(turn.run))
                await self._withdraw()
                return answer
            progress = await follower.look()
            if progress.answer:
                await self._send_decided(since)
                since = None
                if not (turn.handle and can_relay):
                    can_relay &= not self._events.catch_up(progress.answer)
                    await self._withdraw()
            if turn.handle and can_relay:
                continue
            if progress.is_over:
                return _settled(progress)
            # Until its turn, this request keeps the part of a context that cannot be stored.
            if not self._stream.has_reader and (progress.answer or not turn.context):
                return progress.answer
            await turn.news()

    async def _relay(self, turn: Turn) -> None:
        assert turn.handle
        with suppress(Exception):  # its watch logs that, and the store tells the rest
            async for event in turn.handle.aevents():
                if not isinstance(event, Run) and event.run_id == turn.run_id:
                    self._events.send_event(event)
                    await self._withdraw()

    async def _withdraw(self) -> None:
        if self._events.is_stale:
            self._events.resend_all(await self._record.ask(self._read))

    async def _send_decided(self, since: int | None) -> None:
        """Say what became of the confirmations that were open before this turn."""
        if since is not None:
            self._events.send_decided(await self._record.ask(self._read, since))


def _running(answer: Answer) -> str | None:
    return answer.id if answer.status == "running" else None


def _settled(progress: Progress) -> Answer | None:
    if problem := problem_of(progress.entry, progress.answer):
        raise RefusedError(500, problem)
    return progress.answer


def _outcome(history: History) -> Answer | None:
    """A failure is told only while it is the last thing that happened."""
    last: Entry | None = next((e for e in reversed(history.entries) if e.kind != "note"), None)
    is_with_staff = history.conversation and history.conversation.is_with_staff
    if not last or not last.run or is_with_staff or last.problem == "bad_edit":
        return history.latest
    if problem := problem_of(last, history.answers.get(last.run)):
        raise RefusedError(500, problem)
    return history.latest


async def _raise(refusal: RefusedError) -> None:
    raise refusal
