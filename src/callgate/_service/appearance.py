"""What the owner sets about the chat page, with no Python. It is kept in the store."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, HttpUrl, StringConstraints
from starlette.requests import Request
from starlette.routing import Route

from callgate import StoreError
from callgate._service.bodies import read
from callgate._service.refusals import RefusedError
from callgate._service.service import Service, is_staff
from callgate._service.site import LANGUAGES

_NAME = "appearance"
_PICTURE = re.compile(r"data:image/(png|jpeg|gif|webp|svg\+xml);base64,[A-Za-z0-9+/]+=*")


def _web_address(text: str) -> str:
    try:
        return text and str(HttpUrl(text))
    except ValueError:
        raise ValueError("write a whole address, such as https://shop.example/page") from None


def _picture(text: str) -> str:
    return text if _PICTURE.fullmatch(text) else _web_address(text)


def _filled(questions: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, questions)))


Language = Annotated[str, Field(pattern=f"^({'|'.join(LANGUAGES)})$")]
Sentences = Annotated[str, StringConstraints(max_length=1000)]
Question = Annotated[str, StringConstraints(max_length=120)]
Questions = Annotated[list[Question], Field(max_length=6, fail_fast=True), AfterValidator(_filled)]


class Appearance(BaseModel, extra="forbid", str_strip_whitespace=True):
    greeting: dict[Language, Sentences] = {}
    starters: dict[Language, Questions] = {}
    hours: dict[Language, Sentences] = {}
    """When staff answer. A customer who waits for them reads it."""
    logo: Annotated[str, Field(max_length=200_000), AfterValidator(_picture)] = ""
    corner: Literal["right", "left"] = "right"
    privacy: Annotated[str, AfterValidator(_web_address)] = ""


def routes(service: Service) -> list[Route]:
    path = "/staff/appearance"
    return [service.route("GET", path, _get), service.route("POST", path, _set)]


async def for_pages(service: Service) -> Appearance:
    """A page still loads while the store is away, so that it can say so."""
    try:
        return await _stored(service)
    except StoreError:
        return Appearance()


async def _stored(service: Service) -> Appearance:
    return Appearance(**await service.record.ask(service.record.settings.get, _NAME) or {})


async def _get(service: Service, request: Request) -> dict[str, Any]:
    if not is_staff(await service.caller(request)):
        raise RefusedError(403, "forbidden")
    return (await _stored(service)).model_dump()


async def _set(service: Service, request: Request) -> dict[str, Any]:
    if not is_staff(await service.caller(request)) or not request.state.is_owner:
        raise RefusedError(403, "owner_only")
    chosen = (await read(request, Appearance)).model_dump()
    await service.record.ask(service.record.settings.set, _NAME, chosen)
    return chosen
