"""The service as an ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware

from callgate import UsageError
from callgate._service import (
    appearance,
    openapi,
    owner,
    pages,
    reply_mail,
    runs,
    sign_in,
    staff,
    staff_sign_in,
    visitors,
)
from callgate._service.agui import agui
from callgate._service.health import Health
from callgate._service.hooks import receive
from callgate._service.service import Authenticate, Service
from callgate._service.site import Site
from callgate._util.projects import Project

if TYPE_CHECKING:
    from callgate import Agent


def asgi(
    agent: "Agent", authenticate: Authenticate | None = None, *, site: Site | None = None
) -> Starlette:
    """The agent's chat page, widget, console and AG-UI endpoint, to serve or to mount.

    Args:
        agent: With no store, conversations last as long as the process, and only one may serve.
        authenticate: Replaces tokens. Gets the request, sync or async, and returns `None` or the
            caller's context, with a `user`, and `"role": "staff"` for staff.
        site: What the pages show.
    """
    return application(service_for(agent, authenticate, site, Project.of_caller()))


def service_for(
    agent: "Agent", authenticate: Authenticate | None, site: Site | None, project: Project
) -> Service:
    if not (authenticate is None or callable(authenticate)) or not isinstance(site, Site | None):
        raise UsageError("authenticate must be a function of the request, and site a Site(...).")
    return Service(agent, site or Site(), authenticate, project)


def application(service: Service) -> Starlette:
    routes = [
        service.route("POST", "/agui", agui),
        service.route("GET", "/healthz", Health().check),
        service.route("GET", "/openapi.json", openapi.describe),
        *runs.routes(service),
        *visitors.routes(service),
        *appearance.routes(service),
        *pages.routes(service),
        *(sign_in.routes(service, service.tokens) if service.tokens else []),
        *staff.routes(service),
        *owner.routes(service),
        *(staff_sign_in.routes(service, service.tokens) if service.tokens else []),
        service.route("POST", "/hooks/{name}", receive),
    ]

    if service.mailer:
        service.worker.chores[partial(reply_mail.send_due, service)] = reply_mail.LOOK_SECONDS

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        service.worker.start()
        try:
            yield
        finally:
            await service.worker.stop()

    cors = Middleware(
        CORSMiddleware,
        allow_origins=service.origins,
        allow_methods=["GET", "POST"],
        allow_headers=["Authorization", "Idempotency-Key"],
        expose_headers=["Retry-After"],
    )
    return Starlette(routes=routes, middleware=[cors], lifespan=lifespan)
