"""Signing in: as a guest, or with a code sent by e-mail."""

import hmac
import secrets
import time
from functools import partial
from typing import Annotated, Any

import jwt
from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.routing import Route

from callgate._service import reach
from callgate._service.accounts import is_address
from callgate._service.bodies import read
from callgate._service.limits import Rate, address
from callgate._service.refusals import RefusedError
from callgate._service.service import Handler, Service
from callgate._service.site import in_language
from callgate._service.tokens import Tokens
from callgate._service.words import words
from callgate._util.background import call_hook, in_thread
from callgate._util.logs import logger
from callgate._util.mail import Mailer

CODE_SECONDS = 600
TRIES = 5
_SIGNED_IN_SECONDS = 7 * 86400
_KNOWN_SECONDS = 90 * 86400

Short = Annotated[str, Field(max_length=2000)]


class Guest(BaseModel):
    guest: Short
    page: Any = None


class Address(BaseModel):
    email: Short


class Attempt(BaseModel):
    challenge: Short
    code: Short


def routes(service: Service, tokens: Tokens) -> list[Route]:
    handlers: dict[str, Handler] = {"/guest": partial(_guest, tokens), "/adopt": _adopt}
    if service.mailer:
        handlers["/sign-in/code"] = partial(_send_code, tokens, service.mailer)
        handlers["/sign-in"] = partial(check_code, tokens)
    return [service.route("POST", path, handler) for path, handler in handlers.items()]


async def _guest(tokens: Tokens, service: Service, request: Request) -> dict[str, Any]:
    if not service.site.guests:
        raise RefusedError(403, "no_guests")
    rate = f"new guests {address(request)}", service.limiter.quotas.guest_rate, 60
    await service.limiter.use("too_fast", rate)
    return {"token": tokens.guest()}


async def _adopt(service: Service, request: Request) -> dict[str, Any]:
    """Move a guest's conversations to a user. Holding both tokens proves that they are one."""
    caller = await service.caller(request)
    body = await read(request, Guest)
    guest = await service.holder_of(body.guest) or {}
    if adopted := bool(guest.get("guest") and not caller.get("guest")):
        await service.limiter.admit_message(request, caller, spends=False)
        record = service.record
        await record.ask(record.conversations.adopt, guest["user"], caller["user"])
        await reach.remember(service, request, caller, None, reach.page_of(service, body.page))
        if service.site.adopt:
            await call_hook(service.site.adopt, guest["user"], caller["user"])
    return {"adopted": adopted}


async def _send_code(
    tokens: Tokens, mailer: Mailer, service: Service, request: Request
) -> dict[str, Any]:
    email = (await read(request, Address)).email.strip()
    if not is_address(email):
        raise RefusedError(400, "bad_address")
    email, limiter, origin = email.lower(), service.limiter, address(request)
    # By the asker's address, so that a stranger's requests do not lock the mailbox's owner out.
    rates: list[Rate] = [
        (f"codes soon {email} {origin}", 3, CODE_SECONDS),
        (f"codes today {email} {origin}", 10, 86400),
    ]
    if not await limiter.has_used(_known(email, request)):
        rates.append((f"codes today {email}", 40, 86400))  # bounds guessing from many addresses
    await limiter.use("too_many_codes", (f"codes from {origin}", 20, 3600), *rates)
    code, language = f"{secrets.randbelow(10**6):06}", service.language(request)
    said, name = words("chat", language), in_language(service.site.name, language)
    subject = " ".join(said["mail_subject"].format(name=name).split())
    text = said["mail_body"].format(code=code, minutes=CODE_SECONDS // 60)
    try:
        await in_thread(partial(mailer.send, email, subject, text))
    except OSError as error:
        logger.error("Could not send a sign-in code: %s", error)
        await limiter.give_back(*rates)
        raise RefusedError(502, "no_mail") from None
    # The code is kept nowhere: it is part of the key, so only the right one verifies this.
    claims = {"sub": email, "exp": int(time.time() + CODE_SECONDS), "jti": secrets.token_hex(16)}
    return {"challenge": jwt.encode(claims, _key(tokens, code))}


async def check_code(tokens: Tokens, service: Service, request: Request) -> dict[str, Any]:
    attempt, limiter = await read(request, Attempt), service.limiter
    await limiter.use("too_fast", (f"tries from {address(request)}", 30, 60))
    try:
        # Counted by the id inside, since one challenge can be spelt in several ways.
        name = jwt.decode(attempt.challenge, options={"verify_signature": False}).get("jti")
        if await limiter.wait_for((f"tries {name}", TRIES, CODE_SECONDS)):
            raise RefusedError(400, "wrong_code")
        key = _key(tokens, "".join(attempt.code.split()))
        email = jwt.decode(attempt.challenge, key, ["HS256"])["sub"]
    except jwt.InvalidTokenError:
        raise RefusedError(400, "wrong_code") from None
    if await limiter.wait_for((f"used {name}", 1, CODE_SECONDS)):
        raise RefusedError(400, "wrong_code")
    await limiter.wait_for((_known(email, request), 1, _KNOWN_SECONDS))
    return {"token": tokens.issue(email, _SIGNED_IN_SECONDS), "email": email}


def _known(email: str, request: Request) -> str:
    return f"{email} has signed in from {address(request)}"


def _key(tokens: Tokens, code: str) -> bytes:
    return hmac.digest(tokens.secret, f"sign-in code {code}".encode(), "sha256")
