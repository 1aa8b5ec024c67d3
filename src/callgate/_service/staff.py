"""The routes behind the console. Each needs a member of staff."""

import inspect
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StrictBool, StringConstraints
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from callgate import CallgateError, Decline, StoreError
from callgate._seams import Context, Conversation, History
from callgate._service import staff_views as views
from callgate._service.bodies import Id, json_response, read, read_query
from callgate._service.intake import Follower, take_decisions
from callgate._service.refusals import RefusedError
from callgate._service.service import Service, is_staff
from callgate._service.site import in_language
from callgate._service.visitors import Paging, Position
from callgate._util.background import call_hook

_PAGE = 50
_MOST_WAITING = 500
_LONGEST_SEARCH = 200
_PLOTTED = 12
_DECIDING_SECONDS = 20
_TRANSLATED = ("title", "text")


class Which(BaseModel):
    """A conversation: by its id, which a sign-in does not change, or by its owner and name."""

    conversation_id: Annotated[str, Field(pattern="^[0-9a-f]{24}$")] | None = None
    user: Id | None = None
    conversation: Id | None = None


class Reading(Which):
    run: Id | None = None
    after: Position = 0
    before: Position | None = None


class Search(Paging):
    q: str = ""


class Queue(Paging):
    view: Literal["all", "waiting", "mine", "unread", "closed"] = "waiting"


class InboxPage(BaseModel):
    start: Position = 0
    limit: Annotated[int, Field(ge=1, le=500)] = _PAGE


class Customer(BaseModel):
    user: Id


class Takeover(Which):
    taken: StrictBool


class Closing(Which):
    closed: StrictBool = True


class Assignment(Which):
    assignee: Id | None


class Seen(Which):
    position: Position


class Reply(Which):
    id: Id
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]


class DecisionBody(BaseModel):
    run: Id
    call: Id
    approved: StrictBool
    reason: Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000)] = ""


class Item(BaseModel):
    id: Id


class Staff:
    """One request from a member of staff. Each public method is a route."""

    def __init__(self, service: Service, request: Request, caller: Context) -> None:
        self._service, self._request, self._caller = service, request, caller
        self._ask, self._conversations = service.record.ask, service.record.conversations
        self._name = str(caller["user"])

    async def conversations(self) -> object:
        query = read_query(self._request, Search)
        text = query.q.strip()[:_LONGEST_SEARCH]
        found, before = await self._ask(self._conversations.search, text, query.before, _PAGE)
        runs = await self._ask(self._conversations.latest_runs, found)
        return {"runs": [views.listed(c, runs.get(c.id, {})) for c in found], "before": before}

    async def queue(self) -> object:
        query = read_query(self._request, Queue)
        page = query.view, self._name, query.before, _PAGE
        found, before = await self._ask(self._conversations.queue, *page)
        return {"conversations": list(map(views.conversation, found)), "before": before}

    async def conversation(self) -> object:
        query = read_query(self._request, Reading)
        about: dict[str, Any] = {"user": query.user, "conversation": query.conversation}
        about |= {"taken_by": None, "entries": []}
        if query.run:
            found = (await self._ask(self._conversations.of_run, query.run)).conversation
            if not found and (run := await self._ask(self._conversations.run, query.run)):
                return about | {"user": run.user, "entries": [views.lone_run(run)]}
        else:
            found = await self._find(query)
        history = History(None, [], {})
        if found:
            read_it = self._conversations.read_by_id
            history = await self._ask(read_it, found.id, query.after, query.before)
        if history.conversation is None:
            return about
        return views.conversation(history.conversation) | {"entries": views.entries(history)}

    async def pending(self) -> object:
        found = await self._ask(self._conversations.waiting_runs, _MOST_WAITING)
        return {"runs": [views.waiting(run) for run in found if run.pending]}

    async def decide(self) -> object:
        body, service = await read(self._request, DecisionBody), self._service
        about = await self._ask(self._conversations.of_run, body.run)
        if _is_pending(about, body):
            decided = {body.call: body.approved or Decline(body.reason)}
            turn = await take_decisions(service, self._request, self._caller, about, decided)
            # Another decision, or a message that closes the run, may be before it in the queue.
            follower = Follower(service, turn)
            progress = await follower.wait(_DECIDING_SECONDS, until_begun=True)
            if progress.entry and progress.entry.problem == "bad_edit":
                raise RefusedError(400, "bad_edit")
            if not turn.handle:
                _is_pending(progress.history, body)
        return {}

    async def takeover(self) -> object:
        body = await read(self._request, Takeover)
        state = "staff" if body.taken else "assistant"
        await self._ask(self._conversations.set_state, await self._id(body), state, self._name)
        return {}

    async def close_conversation(self) -> object:
        body = await read(self._request, Closing)
        state = "closed" if body.closed else "staff"
        await self._ask(self._conversations.set_state, await self._id(body), state, self._name)
        return {}

    async def assign(self) -> object:
        body = await read(self._request, Assignment)
        await self._ask(self._conversations.update, await self._id(body), assignee=body.assignee)
        return {}

    async def mark_read(self) -> object:
        body = await read(self._request, Seen)
        await self._ask(self._conversations.mark_read, await self._id(body), "staff", body.position)
        return {}

    async def reply(self, kind: str = "staff") -> object:
        body = await read(self._request, Reply)
        found, entry = await self._find(body), (kind, f"{kind}:{body.id}", self._name, body.text)
        if not found or not await self._ask(self._conversations.write, found.id, *entry):
            raise (
                RefusedError(409, "not_taken")
                if kind == "staff"
                else RefusedError(404, "not_found")
            )
        return {}

    async def inbox(self) -> object:
        site, page = self._service.site, read_query(self._request, InboxPage)
        if site.inbox is None:
            return {"items": [], "next": None}
        start, hook = page.start, site.inbox
        if {"start", "limit"} <= inspect.signature(hook).parameters.keys():
            start, hook = 0, partial(hook, start=start, limit=page.limit + 1)
        found = islice(await call_hook(hook), start, start + page.limit + 1)
        items = await call_hook(list, found)  # a generator does its work only now
        language = self._service.language(self._request)
        return {
            "items": [
                vars(item)
                | {name: in_language(getattr(item, name) or "", language) for name in _TRANSLATED}
                | {"created": _aware(item.created), "closable": item.closable and bool(site.close)}
                for item in items[: page.limit]
            ],
            "next": page.start + page.limit if len(items) > page.limit else None,
        }

    async def close(self) -> object:
        if self._service.site.close is None:
            raise RefusedError(404, "not_found")
        await call_hook(self._service.site.close, (await read(self._request, Item)).id)
        return {}

    async def stats(self) -> object:
        limiter, service = self._service.limiter, self._service
        cost, tokens = await limiter.spent_today()
        today = {
            "cost": {"used": cost, "most": limiter.quotas.daily_cost},
            "tokens": {"used": tokens, "most": limiter.quotas.daily_tokens},
        }
        stats = await self._ask(
            service.record.store.stats, agent=service.agent.name, limit=_PLOTTED
        )
        return {"today": today, "tools": stats.tools, "conversations": stats.conversations}

    async def forget(self) -> object:
        user = (await read(self._request, Customer)).user
        forgotten = await self._service.agent.aforget(user=user)
        return {"runs": int(forgotten)} | ({"notes": forgotten.notes} if forgotten.notes else {})

    async def _find(self, which: Which) -> Conversation | None:
        if which.conversation_id:
            return await self._ask(self._conversations.get, which.conversation_id)
        if which.conversation is None:
            return None
        return await self._ask(self._conversations.find, which.user, which.conversation)

    async def _id(self, which: Which) -> str:
        if not (found := await self._find(which)):
            raise RefusedError(404, "not_found")
        return found.id


def routes(service: Service) -> list[Route]:
    table = [
        ("GET", "conversations", Staff.conversations),
        ("GET", "queue", Staff.queue),
        ("GET", "conversation", Staff.conversation),
        ("GET", "pending", Staff.pending),
        ("GET", "inbox", Staff.inbox),
        ("GET", "stats", Staff.stats),
        ("POST", "decide", Staff.decide),
        ("POST", "takeover", Staff.takeover),
        ("POST", "close", Staff.close_conversation),
        ("POST", "assign", Staff.assign),
        ("POST", "read", Staff.mark_read),
        ("POST", "reply", Staff.reply),
        ("POST", "note", partial(Staff.reply, kind="note")),
        ("POST", "inbox/close", Staff.close),
        ("POST", "forget", Staff.forget),
    ]
    return [
        service.route(method, f"/staff/{path}", partial(_for_staff, action))
        for method, path, action in table
    ]


async def _for_staff(action: Any, service: Service, request: Request) -> Response:
    caller = await service.caller(request)
    if not is_staff(caller):
        raise RefusedError(403, "forbidden")
    try:
        return json_response(await action(Staff(service, request, caller)))
    except CallgateError as error:
        status = 503 if isinstance(error, StoreError) else 400
        raise RefusedError(status, "explained", problem=error) from None


def _is_pending(about: History, body: DecisionBody) -> bool:
    """Raises unless the call is pending, or has been decided the same way."""
    calls = {call.id: call for answer in about.answers.values() for call in answer.calls}
    if (call := calls.get(body.call)) is None:
        if body.call.partition("/")[0] in calls:  # a sub-agent's call, decided already
            return False
        raise RefusedError(404, "unknown_interrupt")
    as_asked = call.approved if body.approved else call.outcome == "declined"
    if call.outcome != "pending" and not as_asked:
        raise RefusedError(409, "settled")
    return call.outcome == "pending"


def _aware(moment: datetime | None) -> datetime | None:
    return moment.replace(tzinfo=UTC) if moment and not moment.tzinfo else moment
