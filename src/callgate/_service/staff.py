"""The routes behind the console. Each needs a member of staff."""

import secrets
import time
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StrictBool, StringConstraints
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from callgate import Approve, CallgateError, Decision, Decline, StoreError
from callgate._seams import Context, Conversation, History, all_tools, definition
from callgate._service import inbox
from callgate._service import staff_views as views
from callgate._service.bodies import Id, json_response, read, read_query
from callgate._service.intake import Follower, take_decisions
from callgate._service.refusals import RefusedError
from callgate._service.service import Service, is_staff
from callgate._service.site import in_language
from callgate._service.visitors import Paging, Position
from callgate._service.words import words
from callgate._util.background import call_hook
from callgate._util.logs import log_exception

_PAGE = 50
_MOST_WAITING = 500
_LONGEST_SEARCH = 200
_PLOTTED = 12
_DECIDING_SECONDS = 20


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


class Takeover(Which):
    taken: StrictBool
    seen: Position | None = None


class Closing(Which):
    closed: StrictBool = True
    seen: Position | None = None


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
    arguments: dict[str, Any] | None = None
    """Those to change. A browser would round a long number among the others."""
    seen: Position | None = None
    """The conversation's position as it was shown. A message after that refuses an approval."""


class Item(BaseModel):
    id: Id


class Staff:
    """One request from a member of staff. Each public method is a route."""

    def __init__(self, service: Service, request: Request, caller: Context) -> None:
        self._service, self._request, self._caller = service, request, caller
        self._ask, self._conversations = service.record.ask, service.record.conversations
        self._name = str(caller["user"])

    async def me(self) -> object:
        record, site = self._service.record, self._service.site
        language, members = (
            self._service.language(self._request),
            await self._ask(record.members.all),
        )
        tools = (definition(tool)["function"] for tool in all_tools(self._service.agent))
        return {
            "name": self._name,
            "owner": self._request.state.is_owner,
            "members": [{"name": m.name, "role": m.role} for m in members.values() if m.role],
            "has_inbox": site.inbox is not None,
            "has_knowledge": site.knowledge is not None,
            "labels": {name: in_language(text, language) for name, text in site.labels.items()},
            "schemas": {tool["name"]: tool["parameters"] for tool in tools},
        }

    async def counts(self) -> object:
        return await self._ask(self._service.record.overview.counts, self._name)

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
        said = await self._ask(self._service.record.overview.last_words, [c.id for c in found])
        rows = [views.conversation(each) | {"latest": said.get(each.id, "")} for each in found]
        return {"conversations": rows, "before": before}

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
        said = {
            "entries": views.entries(history, self._service.origins),
            "events": views.events(history),
        }
        return views.conversation(history.conversation) | said

    async def pending(self) -> object:
        def read_all() -> list[dict[str, Any]]:
            found = [run for run in self._conversations.waiting_runs(_MOST_WAITING) if run.pending]
            since = self._service.record.overview.written_since([run.id for run in found])
            return [views.waiting(run) | since.get(run.id, {}) for run in found]

        return {"runs": await self._ask(read_all)}

    async def decide(self) -> object:
        body, service = await read(self._request, DecisionBody), self._service
        about = await self._ask(self._conversations.of_run, body.run)
        if _is_pending(about, body):
            if body.approved and about.conversation:
                await self._refuse_unseen(about.conversation.id, body.seen)
            call = next(c for c in about.answers[body.run].calls if c.id == body.call)
            edit = None if body.arguments is None else call.arguments | body.arguments
            decided: dict[str, Decision] = {
                body.call: Approve(edit) if body.approved else Decline(body.reason)
            }
            turn = await take_decisions(service, self._request, self._caller, about, decided)
            # Another decision, or a message that closes the run, may be before it in the queue.
            follower = Follower(service, turn)
            progress = await follower.wait(_DECIDING_SECONDS, until_begun=True)
            if progress.entry and progress.entry.problem == "bad_edit":
                raise RefusedError(400, "refused_edit", cause=progress.entry.cause or "")
            if not turn.handle:
                _is_pending(progress.history, body, self._name)
            if about.conversation and body.seen:
                await self._ask(
                    self._conversations.mark_read, about.conversation.id, "staff", body.seen
                )
        return {}

    async def takeover(self) -> object:
        body = await read(self._request, Takeover)
        found, state = await self._id(body), "staff" if body.taken else "assistant"
        await self._refuse_unseen(found, None if body.taken else body.seen)
        await self._ask(self._conversations.set_state, found, state, self._name)
        if body.taken:
            await self._copy_contact(found)
        return {}

    async def close_conversation(self) -> object:
        body = await read(self._request, Closing)
        found, state = await self._id(body), "closed" if body.closed else "staff"
        await self._refuse_unseen(found, body.seen if body.closed else None)
        await self._ask(self._conversations.set_state, found, state, self._name)
        if not body.closed:
            await self._copy_contact(found)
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
        items = await inbox.page(site, page.start, page.limit + 1)
        language = self._service.language(self._request)
        return {
            "items": [inbox.view(site, item, language) for item in items[: page.limit]],
            "next": page.start + page.limit if len(items) > page.limit else None,
        }

    async def close(self) -> object:
        """The item's words stay in its conversation, which the assistant answers again."""
        site, wanted = self._service.site, (await read(self._request, Item)).id
        if site.close is None:
            raise RefusedError(404, "not_found")
        item = next((each for each in await inbox.everything(site) if each.id == wanted), None)
        await call_hook(site.close, wanted)
        if not item or not item.conversation:
            return {}
        if found := await self._ask(self._conversations.find, item.user, item.conversation):
            language = self._service.language(self._request)
            text = words("console", language)["item_done"].format_map(
                inbox.view(site, item, language)
            )
            note = "note", secrets.token_hex(8), self._name, text.strip()
            await self._ask(self._conversations.write, found.id, *note)
            if found.state == "staff" and found.staff_unread is None:
                await self._ask(self._conversations.set_state, found.id, "closed", self._name)
        return {}

    async def stats(self) -> object:
        limiter, service = self._service.limiter, self._service
        cost, tokens = await limiter.spent_today()
        _, unpriced = await self._ask(service.record.overview.cost, time.time() // 86400 * 86400)
        today = {
            "cost": {"used": cost, "most": limiter.quotas.daily_cost, "unpriced_runs": unpriced},
            "tokens": {"used": tokens, "most": limiter.quotas.daily_tokens},
        }
        stats = await self._ask(
            service.record.store.stats, agent=service.agent.name, limit=_PLOTTED
        )
        return {"today": today, "tools": stats.tools, "conversations": stats.conversations}

    async def _copy_contact(self, conversation_id: str) -> None:
        """One that was given to the assistant is in the inbox, where mail does not look."""
        found = await self._ask(self._conversations.get, conversation_id)
        if not found or found.contact:
            return
        try:
            items = await inbox.everything(self._service.site)
        except Exception as error:  # staff can still answer
            log_exception("The site's inbox failed", error, {})
            return
        for item in items:
            is_its_own = (item.user, item.conversation) == (found.user, found.name)
            if is_its_own and item.contact:
                await self._ask(self._conversations.update, found.id, contact=item.contact)

    async def _refuse_unseen(self, conversation_id: str, seen: int | None) -> None:
        """The customer may have written "do not" between the last refresh and the click."""
        if seen is not None:
            history = await self._ask(self._conversations.read_by_id, conversation_id, seen)
            if any(e.position > seen and e.kind in ("customer", "person") for e in history.entries):
                raise RefusedError(409, "written_since")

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
        ("GET", "me", Staff.me),
        ("GET", "counts", Staff.counts),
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
    ]
    return routes_of(service, Staff, table)


def routes_of(
    service: Service, kind: Any, table: Sequence[tuple[str, str, Any]], *, for_owner: bool = False
) -> list[Route]:
    """`table` has each route's HTTP method, its path, and a method of the class `kind`."""

    async def handle(action: Any, _: Service, request: Request) -> Response:
        caller = await service.caller(request)
        if not is_staff(caller):
            raise RefusedError(403, "forbidden")
        if for_owner and not request.state.is_owner:
            raise RefusedError(403, "owner_only")
        try:
            return json_response(await action(kind(service, request, caller)))
        except CallgateError as error:
            status = 503 if isinstance(error, StoreError) else 400
            raise RefusedError(status, "explained", problem=error) from None

    return [service.route(verb, f"/staff/{path}", partial(handle, it)) for verb, path, it in table]


def _is_pending(about: History, body: DecisionBody, by: str | None = None) -> bool:
    """Raises unless the call is pending, was decided the same way, or just now `by` them."""
    calls = {call.id: call for answer in about.answers.values() for call in answer.calls}
    if (call := calls.get(body.call)) is None:
        if body.call.partition("/")[0] in calls:  # a sub-agent's call, decided already
            return False
        raise RefusedError(404, "unknown_interrupt")
    same_arguments = not call.edited
    if body.arguments:
        same_arguments = call.arguments | body.arguments == call.arguments
    same_arguments |= by is not None and call.decided_by == by  # the tool may have respelt them
    as_asked = call.approved and same_arguments if body.approved else call.outcome == "declined"
    if call.outcome != "pending" and not as_asked:
        raise RefusedError(409, "settled")
    return call.outcome == "pending"
