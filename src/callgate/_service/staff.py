"""The routes behind the console. Each needs a member of staff."""

import asyncio
import secrets
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, StrictBool, StringConstraints
from pydantic_core import to_json
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from callgate import Call, CallgateError, Decline, Run, StoreError
from callgate._seams import as_of_now
from callgate._service.bodies import Id, read
from callgate._service.conversations import Conversation, taken_by, typed
from callgate._service.refusals import RefusedError
from callgate._service.service import Service, is_staff
from callgate._service.site import in_language
from callgate._service.transcript import approver, calls_in
from callgate._util.background import call_hook

_PAGE = 50
_MOST_WAITING = 500
_LONGEST_SEARCH = 200
_PLOTTED = 12
_TRANSLATED = ("title", "text")


class Customer(BaseModel):
    user: Id


class Takeover(Customer):
    conversation: Id
    taken: StrictBool


class Reply(Customer):
    conversation: Id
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

    def __init__(self, service: Service, request: Request, name: str) -> None:
        self._service = service
        self._chats = service.conversations
        self._request = request
        self._query = request.query_params
        self._name = name

    async def conversations(self) -> object:
        desk, text = self._chats.desk, self._query.get("q", "").strip()[:_LONGEST_SEARCH]
        found, before = await self._chats.consult(
            desk.search, self._chats.agent, text, self._query.get("before"), _PAGE
        )
        notes = await self._chats.consult(desk.notes, [run.id for run in found])
        runs = [
            _summary(as_of_now(run))
            | {"taken": bool(taken_by([n for n in notes if n.run == run.id]))}
            for run in found
        ]
        return {"runs": runs, "before": before}

    async def conversation(self) -> object:
        user, name = self._query.get("user"), self._query.get("conversation")
        chat = Conversation([], [])
        if name is not None:
            chat = await self._chats.read(user, name)
        elif run := await self._chats.run(self._query.get("run", "")):
            chat, user, name = await self._chats.around(run), run.user, run.conversation
        entries = [entry for run in chat.runs for entry in _entries(run, chat)]
        return {"user": user, "conversation": name, "taken_by": chat.taken_by, "entries": entries}

    async def pending(self) -> object:
        found = await self._chats.consult(
            self._chats.desk.waiting, self._chats.agent, _MOST_WAITING
        )
        runs = [run for run in map(as_of_now, found) if run.pending]
        return {"runs": [_summary(run) | {"calls": list(map(_call, run.pending))} for run in runs]}

    async def decide(self) -> object:
        body = await read(self._request, DecisionBody)
        run = await self._chats.run(body.run)
        call = next((call for call in run.calls if call.id == body.call), None) if run else None
        if run is None or call is None:
            raise RefusedError(404, "unknown_interrupt")
        if call.outcome != "pending":
            if (call.approved, call.outcome == "declined") != (
                body.approved,
                not body.approved,
            ):
                raise RefusedError(409, "settled")
            return {}
        decided = {call.id: body.approved or Decline(body.reason)}
        start = partial(self._service.agent.astart_resume, run.id, decided, by=self._name)
        _, charged = await self._service.worker.begin(start, run)
        # A server that is stopping waits for its requests, and so for this run.
        return _json({}, BackgroundTask(asyncio.wait, [charged]))

    async def takeover(self) -> object:
        body = await read(self._request, Takeover)
        chat = await self._chats.read(body.user, body.conversation)
        if chat.latest is None:
            raise RefusedError(404, "not_found")
        if body.taken != bool(chat.taken_by):
            kind = "taken" if body.taken else "returned"
            await self._chats.note(
                chat.latest, id=secrets.token_hex(8), kind=kind, author=self._name
            )
        return {}

    async def reply(self) -> object:
        reply = await read(self._request, Reply)
        chat = await self._chats.read(reply.user, reply.conversation)
        if chat.latest is None or not chat.taken_by:
            raise RefusedError(409, "not_taken")
        await self._chats.note(
            chat.latest, id=f"staff:{reply.id}", kind="staff", author=self._name, text=reply.text
        )
        return {}

    async def inbox(self) -> object:
        site = self._service.site
        if site.inbox is None:
            return {"items": []}
        found = await call_hook(site.inbox)
        items = await call_hook(list, found)  # a generator does its work only now
        language = self._service.language(self._request)
        return {
            "items": [
                vars(item)
                | {name: in_language(getattr(item, name) or "", language) for name in _TRANSLATED}
                | {"created": _aware(item.created), "closable": item.closable and bool(site.close)}
                for item in items
            ]
        }

    async def close(self) -> object:
        if self._service.site.close is None:
            raise RefusedError(404, "not_found")
        await call_hook(self._service.site.close, (await read(self._request, Item)).id)
        return {}

    async def stats(self) -> object:
        limiter, store = self._service.limiter, self._service.agent.store
        cost, tokens = await limiter.spent_today()
        today = {
            "cost": {"used": cost, "most": limiter.quotas.daily_cost},
            "tokens": {"used": tokens, "most": limiter.quotas.daily_tokens},
        }
        if store is None:
            return {"today": today}
        stats = await self._chats.consult(
            partial(store.stats, agent=self._chats.agent, limit=_PLOTTED)
        )
        return {"today": today, "tools": stats.tools, "conversations": stats.conversations}

    async def forget(self) -> object:
        user = (await read(self._request, Customer)).user
        forgotten = await self._service.agent.aforget(user=user)
        return {"runs": int(forgotten)} | ({"notes": forgotten.notes} if forgotten.notes else {})


def routes(service: Service) -> list[Route]:
    table = [
        ("GET", "conversations", Staff.conversations),
        ("GET", "conversation", Staff.conversation),
        ("GET", "pending", Staff.pending),
        ("GET", "inbox", Staff.inbox),
        ("GET", "stats", Staff.stats),
        ("POST", "decide", Staff.decide),
        ("POST", "takeover", Staff.takeover),
        ("POST", "reply", Staff.reply),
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
        answer = await action(Staff(service, request, str(caller["user"])))
    except CallgateError as error:
        status = 503 if isinstance(error, StoreError) else 400
        raise RefusedError(status, "explained", problem=error) from None
    return answer if isinstance(answer, Response) else _json(answer)


def _json(value: object, then: BackgroundTask | None = None) -> Response:
    body = to_json(value, fallback=str, inf_nan_mode="null")
    return Response(body, 200, {"Cache-Control": "no-store"}, "application/json", then)


def _aware(moment: datetime | None) -> datetime | None:
    return moment.replace(tzinfo=UTC) if moment and not moment.tzinfo else moment


def _summary(run: Run) -> dict[str, Any]:
    named = ("id", "user", "conversation", "created", "status", "reason")
    return {name: getattr(run, name) for name in named} | {"question": typed(run)[:300]}


def _call(call: Call) -> dict[str, Any]:
    return asdict(call) | {"kind": "call", "approver": approver(call)}


def _entries(run: Run, chat: Conversation) -> list[dict[str, Any]]:
    """A run, step by step, and then each note that follows it."""
    steps: list[dict[str, Any]] = []
    for message in run.messages:
        if message.type == "human":
            steps.append({"kind": "user", "text": typed(run)})
        elif message.type == "ai" and message.text.strip():
            steps.append({"kind": "assistant", "text": message.text.strip()})
        steps += map(_call, calls_in(run, message))
    notes = [
        {
            "id": note.id,
            "created": datetime.fromtimestamp(note.created, UTC),
            "steps": [{"kind": note.kind, "text": note.text, "by": note.author}],
        }
        for note in chat.said_after(run)
    ]
    return [_summary(run) | {"steps": steps}, *notes]
