"""Telling staff, once, of each customer who has waited for them."""

import time
from functools import partial
from typing import TYPE_CHECKING

from callgate._seams import Conversation
from callgate._service.accounts import folded, is_address
from callgate._service.limits import Rate
from callgate._service.site import LANGUAGES, in_language
from callgate._service.words import words
from callgate._util.background import call_hook, in_thread
from callgate._util.logs import logger

if TYPE_CHECKING:
    from callgate._service.service import Service

_WEEK = 7 * 86400
_MOST_LISTED = 50


async def tell_of_waits(service: "Service") -> None:
    """A conversation's assignee is told, or else everyone. With no one to mail, the site is."""
    record, limiter, now = service.record, service.limiter, time.time()
    patience = limiter.quotas.wait_minutes * 60
    waits = await record.ask(record.overview.waits)
    if not (due := [(found, since) for found, since in waits if patience <= now - since < _WEEK]):
        return
    members = await record.ask(record.members.all) if service.mailer else {}
    team = [name for name, member in members.items() if member.role and is_address(name)]
    for address in team or [""] * bool(service.site.alert):
        news: list[tuple[Conversation, Rate]] = []
        for found, since in due:
            if folded(found.assignee) in team and folded(found.assignee) != address:
                continue
            once = f"told {address} of {found.id} {since}", 1, _WEEK
            if not await limiter.has_used(once[0]) and not await limiter.wait_for(once):
                news.append((found, once))
        try:
            if news:
                await _tell(service, address, [found for found, _ in news])
        except Exception as error:  # the next round tries again
            logger.error("Could not tell staff that a customer waits: %s", error)
            await limiter.give_back(*(once for _, once in news))


async def _tell(service: "Service", address: str, waiting: list[Conversation]) -> None:
    """Nothing that a customer wrote goes in, as `forget` could not take it back."""
    language = service.site.language or LANGUAGES[0]
    said, name = words("console", language), in_language(service.site.name, language)
    subject = " ".join(said["waiting_subject"].format(name=name, count=len(waiting)).split())
    url = await service.url_for_staff()
    links = [
        f"{url}/console#conversations?conversation_id={found.id}"
        for found in waiting[:_MOST_LISTED]
        if url
    ]
    text = "\n\n".join([said["waiting_body"].format(count=len(waiting)), *links])
    if address and service.mailer:
        await in_thread(partial(service.mailer.send, address, subject, text))
    elif service.site.alert:
        await call_hook(service.site.alert, text)
