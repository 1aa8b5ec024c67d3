"""The chat page, the widget and the console. They load nothing from another site."""

import json
from functools import cache, partial
from html import escape
from pathlib import Path
from string import Template

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from callgate._service import appearance
from callgate._service.refusals import RefusedError
from callgate._service.service import Service
from callgate._service.site import LANGUAGES, in_language
from callgate._service.words import words

_HERE = Path(__file__).parent
_TYPES = {".js": "text/javascript", ".css": "text/css"}
_HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-cache"}
_WIDGETS_WORDS = "open", "close", "news", "connecting", "unavailable", "retry"
# An image can only be the logo, or one that the application put on a card.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src https: http: data:; base-uri 'none'; form-action 'none'; "
    "require-trusted-types-for 'script'; frame-ancestors "
)


def routes(service: Service) -> list[Route]:
    chat = partial(_page, "chat", " ".join(["'self'", *service.origins]))
    return [
        service.route("GET", "/", chat),
        service.route("GET", "/console", partial(_page, "console", "'none'")),
        service.route("GET", "/widget.js", _widget),
        service.route("GET", "/static/{name}", _static),
    ]


async def _page(page: str, framers: str, service: Service, request: Request) -> Response:
    site, language = service.site, service.language(request)
    said = words(page, language)
    basics = {"language": language, "colour": site.colour, "agent": service.agent.name}
    ways_in = {"tokens": bool(service.tokens), "guests": site.guests, "mail": bool(service.mailer)}
    settings = {**basics, **ways_in, "words": said}
    values = said | basics
    if page == "chat":
        chosen = await appearance.for_pages(service)
        values["hours"] = chosen.hours.get(language, "")
        values["greeting"] = chosen.greeting.get(language) or in_language(site.greeting, language)
        settings |= chosen.model_dump(include={"logo", "privacy"})
        settings |= {"starters": chosen.starters.get(language, []), "hours": values["hours"]}
    values["settings"] = json.dumps(settings, ensure_ascii=False)
    values["name"] = in_language(site.name, language)
    html = Template(_text(f"{page}.html")).substitute({k: escape(v) for k, v in values.items()})
    headers = {"Content-Security-Policy": _POLICY + framers, "Referrer-Policy": "same-origin"}
    return HTMLResponse(html, headers=_HEADERS | headers | {"Vary": "Accept-Language"})


async def _widget(service: Service, _: Request) -> Response:
    site = service.site
    said = {
        language: {key: words("chat", language)[key] for key in _WIDGETS_WORDS}
        | {"name": in_language(site.name, language)}
        for language in LANGUAGES
    }
    look = {"colour": site.colour, "corner": (await appearance.for_pages(service)).corner}
    settings = json.dumps({**look, "language": site.language, "words": said})
    script = _text("widget.js").replace("SETTINGS", settings)
    return Response(script, 200, _HEADERS | {"Cache-Control": "max-age=300"}, _TYPES[".js"])


async def _static(_: Service, request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _static_names():
        raise RefusedError(404, "not_found")
    return Response(_text(f"static/{name}"), 200, _HEADERS, _TYPES[Path(name).suffix])


@cache
def _static_names() -> set[str]:
    return {path.name for path in (_HERE / "static").iterdir() if path.suffix in _TYPES}


@cache
def _text(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")
