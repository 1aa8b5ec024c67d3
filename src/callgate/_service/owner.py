"""The console's routes that need an owner: the team, figures, forgetting, and what is known."""

import time
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from pydantic import Base64Bytes, BaseModel, Field, StrictBool, StringConstraints
from starlette.requests import Request
from starlette.routing import Route

from callgate._seams import Context
from callgate._service import accounts, inbox
from callgate._service.bodies import Id, read, read_query
from callgate._service.refusals import RefusedError
from callgate._service.service import Service
from callgate._service.site import Knowledge, in_language
from callgate._service.staff import routes_of
from callgate._util.background import call_hook, in_thread
from callgate._util.logs import log_exception, logger

UPLOAD_BYTES = 20_000_000
_TRIALS = "trial-"  # how the console names a conversation in which the owner tries a question
_MOST_UNANSWERED = 50

Question = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]


class Customer(BaseModel):
    user: Id


class Colleague(BaseModel):
    email: Id
    owner: StrictBool = False


class Period(BaseModel):
    days: Annotated[int, Field(ge=1, le=366)] = 30


class Choice(BaseModel):
    id: Annotated[str, Field(max_length=1100)]
    used: StrictBool


class Upload(BaseModel):
    name: Id
    data: Base64Bytes


class Trial(BaseModel):
    question: Question


class NewAnswer(Trial):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]


class Owner:
    """One request from an owner. Each public method is a route."""

    def __init__(self, service: Service, request: Request, caller: Context) -> None:
        self._service, self._request = service, request
        self._record, self._ask = service.record, service.record.ask
        self._language = service.language(request)

    async def add_member(self) -> object:
        body, service = await read(self._request, Colleague), self._service
        if not accounts.is_address(email := self._other(body.email)):
            raise RefusedError(400, "bad_address")
        await self._ask(self._record.members.add, email, "owner" if body.owner else "staff")
        if not service.tokens:
            return {"link": None, "mailed": False}
        link = accounts.link(service.tokens, await service.url_for_staff(), email)
        if service.mailer:
            name = in_language(service.site.name, self._language)
            mail = accounts.invitation(name, self._language, link)
            try:
                await in_thread(partial(service.mailer.send, email, *mail))
                return {"link": None, "mailed": True}
            except OSError as error:
                logger.error("Could not send an invitation: %s", error)
        return {"link": link, "mailed": False}

    async def remove_member(self) -> object:
        name = self._other((await read(self._request, Colleague)).email)
        await self._ask(self._record.members.remove, name)
        return {}

    async def figures(self) -> object:
        since = time.time() - read_query(self._request, Period).days * 86400
        hand_offs = list(self._service.site.hand_offs)
        found = await self._ask(self._record.overview.figures, since, hand_offs, _TRIALS)
        return found | {"unanswered": await self._unanswered(since)}

    async def before_forgetting(self) -> object:
        user, site = read_query(self._request, Customer).user, self._service.site
        guests = await self._ask(self._record.overview.of_guests_with, user)
        names = {accounts.folded(user), *(each.user for each in guests)}
        items = [i for i in await inbox.everything(site) if accounts.folded(i.user) in names]
        return {
            "guest_conversations": len(guests),
            "items": [inbox.view(site, item, self._language) for item in items],
            "kept": in_language(site.never_forgotten, self._language),
        }

    async def forget(self) -> object:
        user = (await read(self._request, Customer)).user
        gone = await self._service.agent.aforget(user=user)
        return {"runs": int(gone)} | ({"notes": gone.notes} if gone.notes else {})

    async def documents(self) -> object:
        found = await call_hook(self._knowledge.documents, self._language)
        return {"documents": found, "most_bytes": UPLOAD_BYTES}

    async def use_document(self) -> object:
        body = await read(self._request, Choice)
        await call_hook(self._knowledge.use, body.id, body.used, self._language)
        return {}

    async def upload(self) -> object:
        body = await read(self._request, Upload, UPLOAD_BYTES * 4 // 3 + 10_000)
        await call_hook(self._knowledge.upload, body.name, body.data, self._language)
        return {}

    async def add_answer(self) -> object:
        body = await read(self._request, NewAnswer)
        await call_hook(self._knowledge.answer, body.question, body.text)
        return {}

    async def search(self) -> object:
        question = read_query(self._request, Trial).question
        return {"passages": await call_hook(self._knowledge.search, question)}

    @property
    def _knowledge(self) -> Knowledge:
        if self._service.site.knowledge is None:
            raise RefusedError(404, "not_found")
        return self._service.site.knowledge

    def _other(self, name: str) -> str:
        """So that no owner locks themselves out."""
        if (name := accounts.folded(name)) in self._request.state.staff_names:
            raise RefusedError(400, "own_account")
        return name

    async def _unanswered(self, since: float) -> list[dict[str, Any]]:
        """The messages whose last search found nothing, the most frequent first."""
        if not (has_found := self._service.site.found):
            return []
        judged: set[str] = set()
        questions: dict[str, dict[str, Any]] = {}
        for conversation, run, text, call in await self._ask(
            self._record.overview.latest_calls, since, _TRIALS
        ):
            if run in judged or (verdict := _safely(has_found, call)) is None:
                continue
            judged.add(run)
            if not verdict:
                question = " ".join(text.split())[:300].strip()
                first = {"question": question, "conversation_id": conversation, "times": 0}
                questions.setdefault(question.casefold(), first)["times"] += 1
        return sorted(questions.values(), key=lambda each: -each["times"])[:_MOST_UNANSWERED]


def routes(service: Service) -> list[Route]:
    table = [
        ("POST", "members", Owner.add_member),
        ("POST", "members/remove", Owner.remove_member),
        ("GET", "figures", Owner.figures),
        ("GET", "forget", Owner.before_forgetting),
        ("POST", "forget", Owner.forget),
        ("GET", "knowledge", Owner.documents),
        ("POST", "knowledge/use", Owner.use_document),
        ("POST", "knowledge/upload", Owner.upload),
        ("POST", "knowledge/answer", Owner.add_answer),
        ("GET", "knowledge/search", Owner.search),
    ]
    return routes_of(service, Owner, table, for_owner=True)


def _safely(hook: Callable[[Any], bool | None], call: Any) -> bool | None:
    try:
        return hook(call)
    except Exception as error:
        log_exception(f"The site's found failed for {call.name}", error, {})
        return None
