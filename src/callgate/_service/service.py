"""The parts that every route uses, and what is checked before any of them runs."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from callgate import UsageError
from callgate._seams import Context, record_of, user_of
from callgate._service import settings
from callgate._service.accounts import OWNERS_URL, folded, role_of
from callgate._service.answering import Answering
from callgate._service.limits import Limiter
from callgate._service.refusals import RefusedError, as_refusal
from callgate._service.site import LANGUAGES, Site
from callgate._service.staff_mail import tell_of_waits
from callgate._service.tokens import Tokens
from callgate._service.worker import Worker
from callgate._util.background import call_hook
from callgate._util.logs import logger
from callgate._util.mail import Mailer
from callgate._util.projects import Project

if TYPE_CHECKING:
    from callgate import Agent

Authenticate: TypeAlias = Callable[[Request], Context | Awaitable[Context | None] | None]
Handler: TypeAlias = Callable[["Service", Request], Awaitable[Response | Mapping[str, Any]]]

_MALFORMED = ("invalid", "too_large", "too_many_values")


class Service:
    def __init__(
        self, agent: "Agent", site: Site, authenticate: Authenticate | None, project: Project
    ) -> None:
        self.record = record_of(agent)
        self.agent = agent = _with_history(agent.replace(store=self.record.store))
        self.site = settings.branded(site)
        self.origins = settings.origins()
        self.url = settings.public_url()
        self.listens_at = ""
        self._owners_url = ""
        self._authenticate = authenticate
        self._identify = site.identify or _identify_of_tools(agent)
        self.tokens = None if authenticate else Tokens(project)
        self.mailer = None if authenticate else Mailer.from_env()
        self.limiter = Limiter(settings.quotas(), self.record, agent.name)
        parts = agent, self.site, self.record, self.limiter
        self.answering = Answering(*parts)
        self.worker = Worker(*parts, self.answering)
        self.worker.chores[partial(tell_of_waits, self)] = min(
            max(self.limiter.quotas.wait_minutes * 30, 1), 30
        )

    def route(self, method: str, path: str, handler: Handler) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                self.worker.start()
                self._check_origin(request)
                self.limiter.admit_request(request)
                answer = await self._counted(handler, request)
            except Exception as error:
                refusal = as_refusal(error)
                said = {"code": refusal.code, "message": refusal.message(self.language(request))}
                return JSONResponse(said, refusal.status, refusal.headers)
            if isinstance(answer, Response):
                return answer
            return JSONResponse(answer, headers={"Cache-Control": "no-store"})

        return Route(path, endpoint, methods=[method], name=path)

    async def _counted(self, handler: Handler, request: Request) -> Response | Mapping[str, Any]:
        """A large body counts as several requests, and a malformed one as a message."""
        try:
            return await handler(self, request)
        except RefusedError as refusal:
            if refusal.code in _MALFORMED:
                await self.limiter.count_malformed(request, getattr(request.state, "caller", None))
            raise
        finally:
            self.limiter.count_bytes(request, getattr(request.state, "body_bytes", 0))

    def language(self, request: Request) -> str:
        return self._wanted_language(request) or LANGUAGES[0]

    async def caller(self, request: Request) -> Context:
        """The context for this request's runs. It always has a user."""
        if self.tokens:
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            found = await self.holder_of(token.strip()) if scheme.lower() == "bearer" else None
        else:
            assert self._authenticate
            found = await call_hook(self._authenticate, request)
        if found is not None and not user_of(found):  # all such callers would share their chats
            logger.error('authenticate and identify must give a "user", or return None.')
            found = None
        if found is None:
            raise RefusedError(401, "unauthorized")
        if is_staff(found):
            await self._admit_staff(
                request, found, self.tokens.claims(token.strip()) if self.tokens else None
            )
        request.state.caller = found
        if found.get("guest"):  # a new identity costs nothing, so tools meter guests by this
            found = {"origin": self.limiter.origin(request), **found}
        language = self._wanted_language(request)
        return {"language": language, **found} if language else found

    async def holder_of(self, token: str) -> Context | None:
        """The context that a token stands for, or `None` if it is refused."""
        if not (claims := self.tokens and self.tokens.claims(token)):
            return None
        context = {"user": claims["sub"]}
        if claims.get("guest") is True:
            if not self.site.guests:
                return None
            context["guest"] = True
        elif claims.get("role") == "staff":
            context["role"] = "staff"
        more = await call_hook(self._identify, claims) if self._identify else {}
        return None if more is None else {**context, **more}

    async def _admit_staff(
        self, request: Request, caller: Context, claims: dict[str, Any] | None
    ) -> None:
        """The store is asked each time, so that a removal counts at once on every worker."""
        if self.tokens and claims is None:  # it has expired this instant
            raise RefusedError(401, "unauthorized")
        names = {folded(name) for name in (user_of(caller), (claims or {}).get("sub")) if name}
        role = role_of(await self.record.ask(self.record.members.all), names, claims)
        if role is None:
            raise RefusedError(401, "unauthorized")
        request.state.staff_names, request.state.is_owner = names, role == "owner"
        own_url = str(request.url.replace(query="")).rpartition("/staff/")[0]
        if role == "owner" and not self.url and own_url not in ("", self._owners_url):
            await self.record.ask(self.record.settings.set, OWNERS_URL, own_url)
            self._owners_url = own_url

    async def url_for_staff(self) -> str:
        """For links in their mail. Only an owner's request is trusted to name the host."""
        known = self.url or await self.record.ask(self.record.settings.get, OWNERS_URL)
        return known or self.listens_at

    def _wanted_language(self, request: Request) -> str | None:
        accepted = request.headers.get("accept-language", "").split(",")
        preferences = [request.query_params.get("lang"), self.site.language, *accepted]
        tags = (each.strip()[:2].lower() for each in preferences if each)
        return next((tag for tag in tags if tag in LANGUAGES), None)

    def _check_origin(self, request: Request) -> None:
        origin = request.headers.get("origin")
        if origin is None or origin in self.origins:
            return
        # A proxy may have rewritten Host, but no page can forge what its browser says here.
        own = request.headers.get("sec-fetch-site") == "same-origin"
        if not own and origin.partition("://")[2] != request.headers.get("host"):
            raise RefusedError(403, "origin")


def _identify_of_tools(agent: "Agent") -> Any:
    """Tools that trust the user's name can bring their own rule, so that no `Site` omits it."""
    rules = ((tool.metadata or {}).get("identify") for tool in agent.tools)
    return next(filter(callable, rules), None)


def is_staff(caller: Context) -> bool:
    return caller.get("role") == "staff"


def _with_history(agent: "Agent") -> "Agent":
    """A chat needs its earlier turns. A prompt with no place for them gets one before `input`."""
    prompt = agent.prompt
    if not isinstance(prompt, ChatPromptTemplate):
        return agent
    if unfilled := set(prompt.input_variables) - {"input", "chat_history", "agent_scratchpad"}:
        raise UsageError(f"A chat cannot fill {sorted(unfilled)} in the prompt: use partial().")
    if "chat_history" in (*prompt.input_variables, *prompt.optional_variables):
        return agent
    messages = list(prompt.messages)
    place = next(n for n, m in enumerate(messages) if "input" in getattr(m, "input_variables", ()))
    messages.insert(place, MessagesPlaceholder("chat_history"))
    return agent.replace(prompt=ChatPromptTemplate(messages).partial(**prompt.partial_variables))
