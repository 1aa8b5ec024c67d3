"""Taking a message or a decision into its conversation, under the same rules for every route."""

import json
import secrets
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from starlette.requests import Request

from callgate import Approve, Decision, UsageError
from callgate._seams import Answer, Context, Entry, History, served_run_id, user_of
from callgate._service import reach
from callgate._service.accounts import folded
from callgate._service.answering import ABANDONED_SECONDS, Turn, stored_decision
from callgate._service.refusals import RefusedError
from callgate._service.service import Service, is_staff
from callgate._service.words import words

MOST_WAITING = 50


class Taken(NamedTuple):
    turn: Turn
    is_new: bool
    """Whether it was not stored before."""
    since: int | None = None
    """Where something else has to happen before its turn: the position before that."""


class Progress(NamedTuple):
    history: History
    entry: Entry | None
    answer: Answer | None
    is_over: bool


async def take_message(
    service: Service,
    request: Request,
    caller: Context,
    message: tuple[str, str, str],
    *,
    images: Sequence[str] = (),
    withdraws: bool = False,
    page: reach.Page | None = None,
) -> Taken:
    """Store the conversation's name, the id and the text, unless that id is there already."""
    (name, entry_id, text), user = message, user_of(caller)
    record, limiter, answering = service.record, service.limiter, service.answering
    limiter.check_length(text)
    outlook = await record.ask(record.turns.outlook, user, name, entry_id)
    if known := outlook.known:
        limiter.admit_read(request, caller)
        if known.kind != "customer" or known.is_open or outlook.for_staff:
            return Taken(Turn(known.run or "", entry_id), is_new=False)
        if not _has_failed(await record.ask(record.conversations.read, user, name), known):
            return Taken(Turn(known.run or "", entry_id), is_new=False)
    if outlook.waiting >= MOST_WAITING:
        raise RefusedError(409, "answering", wait=5)
    needs_model = withdraws or not outlook.for_staff
    await limiter.admit_message(request, caller, spends=needs_model)
    if needs_model and not outlook.waiting and answering.free_slots <= 0:
        raise RefusedError(503, "busy", wait=5)

    details = {"payers": limiter.payers(request, caller), "withdraws": withdraws, "images": images}
    if page:
        quoted = json.dumps(page._asdict(), ensure_ascii=False)
        details["page"] = words("chat", service.language(request))["on_page"].format(page=quoted)
    turn = answering.expect(str(known.run) if known else served_run_id(), entry_id, caller)
    if known:
        await answering.lease(record.turns.reopen, turn.run_id, caller, details)
        return Taken(turn, is_new=False)
    fields = {"id": entry_id, "text": text, "run": turn.run_id}
    posted = await answering.lease(
        record.turns.post, (user, name), "customer", caller, details, fields
    )
    assert posted
    await reach.remember(service, request, caller, name, page)
    if posted.twin_run is not None:
        return Taken(Turn(posted.twin_run, entry_id), is_new=False)
    job = posted.job
    is_next = job and job.entry.id == entry_id and not job.unfinished
    if outlook.for_staff and not job:  # then there is no answer to wait for
        turn.tell()
    return Taken(turn, True, None if is_next else posted.conversation.position - 1)


async def take_decisions(
    service: Service,
    request: Request,
    caller: Context,
    about: History,
    decided: Mapping[str, Decision],
) -> Turn:
    """Store decisions on the run that `about` holds. The caller is known to have the right."""
    record, limiter, answering = service.record, service.limiter, service.answering
    (run_id,), conversation, user = about.answers, about.conversation, user_of(caller)
    if conversation and conversation.state == "staff" and not is_staff(caller):
        raise RefusedError(409, "taken_over")
    if is_staff(caller):
        await _refuse_own(service, request, about, decided)
    if answering.free_slots <= 0:
        raise RefusedError(503, "busy", wait=5)
    is_own = conversation is not None and conversation.user == user
    turn = answering.expect(run_id, secrets.token_hex(12), caller if is_own else None)
    if conversation is None:  # a run that the service did not start, with no turns to take
        try:
            turn.handle = await service.agent.astart_resume(run_id, decided, by=user)
        except UsageError as error:
            raise RefusedError(400, "explained", problem=error) from None
        answering.attend(turn.handle).add_done_callback(lambda _: turn.tell())
        return turn
    details = {
        "payers": limiter.payers(request, caller) if is_own else limiter.everyone,
        "decisions": {call_id: stored_decision(each) for call_id, each in decided.items()},
    }
    fields = {"id": turn.entry_id, "author": user, "run": run_id}
    arguments = conversation.id, "decision", turn.context, details, fields
    if not await answering.lease(record.turns.post, *arguments):
        raise RefusedError(404, "unknown_interrupt")
    return turn


async def _refuse_own(
    service: Service, request: Request, about: History, decided: Mapping[str, Decision]
) -> None:
    """In their own conversation, staff can do only what a customer can."""
    ((run_id, answer),), record = about.answers.items(), service.record
    owned: Any = about.conversation
    if owned is None:
        owned = await record.ask(record.conversations.run, run_id)
    if owned is None or folded(owned.user) not in request.state.staff_names:
        return
    for call in answer.calls:
        decision = decided.get(call.id)
        is_edit = isinstance(decision, Approve) and decision.arguments is not None
        approves = decision is True or isinstance(decision, Approve)
        if is_edit or (approves and call.approver != "user"):
            raise RefusedError(403, "own_call")


class Follower:
    """Reads from the store how a turn stands, whichever worker has it."""

    def __init__(self, service: Service, turn: Turn) -> None:
        self._record, self._answering, self._turn = service.record, service.answering, turn
        self._last_alive = time.monotonic()

    async def look(self) -> Progress:
        turn, record = self._turn, self._record
        history = await record.ask(record.conversations.of_run, turn.run_id)
        entry = next((each for each in history.entries if each.id == turn.entry_id), None)
        answer = history.answers.get(turn.run_id)
        if not (answer and answer.abandoned):
            self._last_alive = time.monotonic()
        given_up = time.monotonic() - self._last_alive > ABANDONED_SECONDS
        is_running = answer and answer.status == "running" and not given_up
        # Without an entry of its own, a request waits for all that is open on the run.
        is_open = entry.is_open if entry else any(each.is_open for each in history.entries)
        return Progress(history, entry, answer, not is_open and not is_running)

    async def wait(self, seconds: float, *, until_begun: bool = False) -> Progress:
        """Until the turn is over, or has begun in this process, or for so long."""
        give_up, turn = time.monotonic() + seconds, self._turn
        while True:
            progress = await self.look()
            if progress.is_over or (until_begun and turn.handle) or time.monotonic() > give_up:
                return progress
            await turn.news()
            # The store has nothing to tell of a run that is still going in this process.
            while (
                not until_begun and self._answering.has(turn.run_id) and time.monotonic() < give_up
            ):
                await turn.news()


def problem_of(entry: Entry | None, answer: Answer | None) -> str | None:
    """The refusal's code for a turn that failed. A run that has been resumed since has none."""
    told = entry.problem if entry and entry.problem != "stopped" else None
    if answer is None or told == "bad_edit" or answer.reason == "interrupted":
        return told
    return (told or "failed") if answer.status in ("failed", "running") else None


def _has_failed(history: History, entry: Entry) -> bool:
    """Whether sending it again is to try again: only the last message can be."""
    if not (after := [each for each in history.entries if each.position >= entry.position]):
        return False
    answer = history.answers.get(entry.run or "")
    if any(each.text for each in after[1:]):
        return False
    return answer.status == "failed" if answer else bool(problem_of(entry, None))
