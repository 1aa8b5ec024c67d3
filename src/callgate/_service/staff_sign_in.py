"""A member's two ways in: the link that they were given, and later a code by e-mail."""

import time
from functools import partial
from typing import Any

from pydantic import BaseModel
from starlette.requests import Request
from starlette.routing import Route

from callgate._service.accounts import LINK_AUDIENCE, LINK_DAYS, role_of
from callgate._service.bodies import read
from callgate._service.limits import address
from callgate._service.refusals import RefusedError
from callgate._service.service import Service
from callgate._service.sign_in import Short, check_code
from callgate._service.tokens import Tokens

_SIGNED_IN_SECONDS = 7 * 86400


class Link(BaseModel):
    link: Short


def routes(service: Service, tokens: Tokens) -> list[Route]:
    return [
        service.route("POST", "/staff/sign-in/link", partial(_by_link, tokens)),
        service.route("POST", "/staff/sign-in", partial(_by_code, tokens)),
    ]


async def _by_link(tokens: Tokens, service: Service, request: Request) -> dict[str, Any]:
    secret, limiter = (await read(request, Link)).link, service.limiter
    await limiter.use("too_fast", (f"tries from {address(request)}", 30, 60))
    if not (claims := tokens.notice(secret, LINK_AUDIENCE)):
        raise RefusedError(400, "used_link")
    signed_in = await _token(tokens, service, claims["sub"], claims["iat"])
    if await limiter.wait_for((f"used {claims['jti']}", 1, LINK_DAYS * 86400)):
        raise RefusedError(400, "used_link")
    return signed_in


async def _by_code(tokens: Tokens, service: Service, request: Request) -> dict[str, Any]:
    email = (await check_code(tokens, service, request))["email"]
    return await _token(tokens, service, email, time.time())


async def _token(tokens: Tokens, service: Service, email: str, proven: float) -> dict[str, Any]:
    members = await service.record.ask(service.record.members.all)
    if email not in members or not role_of(members, {email}, {"iat": proven}):
        raise RefusedError(403, "no_account")
    return {"token": tokens.issue(email, _SIGNED_IN_SECONDS, role="staff"), "email": email}
