"""A visitor's own conversations: listing and polling them, and what needs no model."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from callgate._seams import Context, Conversation, user_of
from callgate._service import reach
from callgate._service.bodies import Id, json_response, read, read_query
from callgate._service.refusals import RefusedError
from callgate._service.service import Service
from callgate._service.transcript import Transcript, state_of

_PAGE = 50

Position = Annotated[int, Field(ge=0, lt=2**31)]
Cursor = Annotated[str, Field(pattern=r"^([0-9]{1,20}(\.[0-9]{1,20})?_[0-9a-f]{24})?$")]


class Named(BaseModel):
    conversation: Id


class Paging(BaseModel):
    before: Cursor = ""


class Poll(Named):
    after: Position = 0
    before: Position | None = None


class Seen(Named):
    position: Position


class Rating(Named):
    rating: Annotated[int, Field(ge=1, le=5, strict=True)]


class ForPerson(Named):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    contact: Annotated[str, StringConstraints(strip_whitespace=True, max_length=254)] | None = None
    id: Id | None = None
    page: Any = None


def routes(service: Service) -> list[Route]:
    return [
        service.route("GET", "/conversations", _list),
        service.route("GET", "/conversation", _poll),
        service.route("POST", "/stop", _stop),
        service.route("POST", "/person", _ask_for_person),
        service.route("POST", "/read", _mark_read),
        service.route("POST", "/rating", _rate),
    ]


async def _list(service: Service, request: Request) -> Response:
    caller, record = await service.caller(request), service.record
    service.limiter.admit_poll(request, caller)
    page = user_of(caller), read_query(request, Paging).before, _PAGE
    found, before = await record.ask(record.conversations.of_user, *page)
    return json_response({"conversations": list(map(_summary, found)), "before": before})


async def _poll(service: Service, request: Request) -> Response:
    caller, record, poll = await service.caller(request), service.record, read_query(request, Poll)
    service.limiter.admit_poll(request, caller)
    which = user_of(caller), poll.conversation, poll.after, poll.before
    history = await record.ask(record.conversations.read, *which)
    if history.conversation is None:
        raise RefusedError(404, "not_found")
    if history.entries:
        service.limiter.admit_read(request, caller)
    transcript = Transcript(service.site, service.language(request))
    entries = [
        {"position": entry.position, "open": entry.is_open, "messages": messages}
        for entry in history.entries
        if (messages := transcript.of_entry(entry, history))
    ]
    about = _summary(history.conversation) | {"staff": state_of(history)["staff"]}
    return json_response(about | {"entries": entries})


async def _stop(service: Service, request: Request) -> dict[str, Any]:
    caller, record = await service.caller(request), service.record
    name = (await read(request, Named)).conversation
    service.limiter.admit_read(request, caller)
    if run_id := await record.ask(record.turns.ask_to_stop, user_of(caller), name):
        service.answering.stop_run(run_id)
    return {"stopping": bool(run_id)}


async def _ask_for_person(service: Service, request: Request) -> Response:
    caller, record = await service.caller(request), service.record
    body = await read(request, ForPerson)
    service.limiter.check_length(body.text)
    await service.limiter.admit_request_for_person(request, caller)
    given = user_of(caller), body.conversation, body.id, body.text, body.contact
    found = await record.ask(record.conversations.ask_for_person, *given)
    await reach.remember(service, request, caller, found.name, reach.page_of(service, body.page))
    return json_response(_summary(found))


async def _mark_read(service: Service, request: Request) -> dict[str, Any]:
    caller, record = await service.caller(request), service.record
    body = await read(request, Seen)
    found = await _own(service, request, caller, body.conversation)
    await record.ask(record.conversations.mark_read, found.id, "customer", body.position)
    return {}


async def _rate(service: Service, request: Request) -> dict[str, Any]:
    caller, record = await service.caller(request), service.record
    body = await read(request, Rating)
    found = await _own(service, request, caller, body.conversation)
    await record.ask(record.conversations.update, found.id, rating=body.rating)
    return {}


async def _own(service: Service, request: Request, caller: Context, name: str) -> Conversation:
    service.limiter.admit_read(request, caller)
    found = await service.record.ask(service.record.conversations.find, user_of(caller), name)
    if found is None or found.user != user_of(caller):
        raise RefusedError(404, "not_found")
    return found


def _summary(conversation: Conversation) -> dict[str, Any]:
    """Nothing of the staff's own: no assignee, and not whether they have read it."""
    return {
        "conversation": conversation.name,
        **{name: getattr(conversation, name) for name in ("title", "state", "position", "rating")},
        "active": datetime.fromtimestamp(conversation.active, UTC),
        "unread": conversation.customer_unread is not None,
    }
