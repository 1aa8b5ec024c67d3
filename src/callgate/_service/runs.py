"""Plain JSON for programs: `POST /runs`, `GET /runs/{id}` and `POST /runs/{id}/decisions`."""

import hashlib
import secrets
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StrictBool, StringConstraints
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from callgate import Decision
from callgate._seams import Context, History, user_of
from callgate._service.answering import Turn
from callgate._service.bodies import Id, json_response, read
from callgate._service.intake import Follower, Progress, problem_of, take_decisions, take_message
from callgate._service.refusals import RefusedError
from callgate._service.resumes import check_may_decide
from callgate._service.service import Service, is_staff
from callgate._service.transcript import approver

WAIT_SECONDS = 50  # proxies commonly give a silent request a minute
_MOST_BYTES = 10_000_000
_LONGEST_KEY = 400

# Not a web address, which would have a model's server fetch whatever a caller names.
Image = Annotated[str, Field(pattern=r"^data:image/(png|jpeg|gif|webp);base64,[A-Za-z0-9+/]+=*$")]


class NewRun(BaseModel):
    question: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    conversation: Id | None = Field(None, description="One of your own. By default, a new one.")
    images: list[Image] = Field([], max_length=8, fail_fast=True, description="As data: URLs.")


class Decisions(BaseModel):
    decisions: dict[Id, StrictBool] = Field(min_length=1, max_length=200, description="By call id.")


class PendingCall(BaseModel):
    id: str
    name: str
    arguments: dict[str, Any]
    description: str | None
    approver: Literal["user", "staff"]


class RunState(BaseModel):
    id: str
    status: Literal["done", "paused", "stopped", "failed", "running", "queued", "with_staff"]
    reason: str | None = Field(description="Why it is stopped or failed.")
    output: str
    pending: list[PendingCall]
    conversation: str | None


def routes(service: Service) -> list[Route]:
    return [
        service.route("POST", "/runs", _start),
        service.route("GET", "/runs/{id}", _get),
        service.route("POST", "/runs/{id}/decisions", _decide),
    ]


async def _start(service: Service, request: Request) -> Response:
    caller, body = await service.caller(request), await read(request, NewRun, _MOST_BYTES)
    key = request.headers.get("idempotency-key") or secrets.token_hex(12)
    if len(key) > _LONGEST_KEY:
        raise RefusedError(400, "invalid", problem=f"a key has up to {_LONGEST_KEY} characters")
    # So that a repeat with the same key comes to the same conversation.
    name = body.conversation or hashlib.sha256(key.encode()).hexdigest()[:24]
    message = name, key, body.question
    turn, is_new, _ = await take_message(service, request, caller, message, images=body.images)
    progress = await Follower(service, turn).wait(WAIT_SECONDS)
    if not is_new and not await _is_repeat(service, body, turn.run_id, progress):
        raise RefusedError(422, "key_reused")
    return _state(turn.run_id, progress)


async def _is_repeat(service: Service, body: NewRun, run_id: str, progress: Progress) -> bool:
    """Or else the caller would take an answer about one picture for one about another."""
    if progress.entry and progress.entry.text != body.question:
        return False
    if not (run := await service.record.ask(service.record.conversations.run, run_id)):
        return True
    blocks = (block for block in run.messages[0].content if isinstance(block, dict))
    return [block["image_url"]["url"] for block in blocks if "image_url" in block] == body.images


async def _get(service: Service, request: Request) -> Response:
    run_id, caller = request.path_params["id"], await service.caller(request)
    service.limiter.admit_poll(request, caller)
    progress = await Follower(service, Turn(run_id, "")).look()
    await _check_visible(service, caller, run_id, progress.history)
    return _state(run_id, progress)


async def _decide(service: Service, request: Request) -> Response:
    run_id, caller = request.path_params["id"], await service.caller(request)
    wanted = (await read(request, Decisions)).decisions
    await service.limiter.admit_message(request, caller, spends=False)
    progress = await Follower(service, turn := Turn(run_id, "")).look()
    await _check_visible(service, caller, run_id, progress.history)
    if decided := _undecided(progress, wanted, caller):
        turn = await take_decisions(service, request, caller, progress.history, decided)
    progress = await Follower(service, turn).wait(WAIT_SECONDS)
    _undecided(progress, wanted, caller)  # another decision or a message may have come first
    return _state(run_id, progress)


def _undecided(progress: Progress, wanted: dict[str, bool], caller: Context) -> dict[str, Decision]:
    calls = {call.id: call for call in progress.answer.calls} if progress.answer else {}
    decided: dict[str, Decision] = {}
    for call_id, approved in wanted.items():
        if (call := calls.get(call_id)) is None:
            if call_id.partition("/")[0] in calls:  # a sub-agent's call, decided already
                continue
            raise RefusedError(404, "unknown_interrupt")
        check_may_decide(call, staff=is_staff(caller))
        if call.outcome == "pending":
            decided[call_id] = approved
        elif call.approved != approved:
            raise RefusedError(409, "settled")
    return decided


async def _check_visible(service: Service, caller: Context, run_id: str, about: History) -> None:
    owned: Any = about.conversation
    if owned is None and about.answers:
        owned = await service.record.ask(service.record.conversations.run, run_id)
    if owned is None or not (is_staff(caller) or owned.user == user_of(caller)):
        raise RefusedError(404, "not_found")


def _state(run_id: str, progress: Progress) -> Response:
    history, answer = progress.history, progress.answer
    if not history.entries and not answer:
        raise RefusedError(404, "not_found")
    last = history.entries[-1] if history.entries else None
    state: dict[str, Any] = {"id": run_id, "output": "", "pending": [], "reason": None}
    if not progress.is_over:
        state["status"] = "running" if answer else "queued"
    elif problem := problem_of(last, answer):
        state |= {"status": "failed", "reason": problem}
    elif answer is None:
        stopped = {"status": "stopped", "reason": "interrupted"}
        state |= stopped if last and last.problem else {"status": "with_staff"}
    else:
        pending = [vars(call) | {"approver": approver(call)} for call in answer.pending]
        state |= {"status": answer.status, "reason": answer.reason, "pending": pending}
        state["output"] = answer.output
    name = history.conversation.name if history.conversation else None
    return json_response(RunState(conversation=name, **state))
