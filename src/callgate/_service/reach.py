"""Where a customer is: the page that they write from, and how to tell them of a reply."""

from typing import NamedTuple

from starlette.requests import Request

from callgate._seams import Context, user_of
from callgate._service.markdown import is_on
from callgate._service.service import Service

_LONGEST_ADDRESS = 500
_LONGEST_TITLE = 200


class Page(NamedTuple):
    url: str
    title: str


def page_of(service: Service, given: object) -> Page | None:
    """The site's page that the widget is on. Anything else is left out."""
    if not isinstance(given, dict):
        return None
    url, title = str(given.get("url")).partition("#")[0], str(given.get("title") or "")
    fits = len(url) <= _LONGEST_ADDRESS and url.isprintable() and " " not in url
    if not fits or not is_on(service.origins, url):
        return None
    return Page(url, " ".join(title[:_LONGEST_TITLE].split()))


async def remember(
    service: Service, request: Request, caller: Context, name: str | None, page: Page | None
) -> None:
    """For the conversation of this name, or else for all of the caller's."""
    if service.mailer:
        reach = {
            "email": _verified_address(service, request),
            "language": service.language(request),
            "url": page.url if page else _chat_page(service, request),
        }
        record = service.record
        await record.ask(record.conversations.unseen.set_reach, user_of(caller), name, reach)


def _verified_address(service: Service, request: Request) -> str | None:
    token = request.headers.get("authorization", "").partition(" ")[2].strip()
    claims = (service.tokens and service.tokens.claims(token)) or {}
    address = claims.get("email") or claims.get("sub")
    return str(address) if claims.get("email_verified") is True else None


def _chat_page(service: Service, request: Request) -> str:
    """The caller can name any host here, but the link goes only to their own mailbox."""
    return f"{service.url}/" if service.url else str(request.url_for("/"))
