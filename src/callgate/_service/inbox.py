"""The application's own list of things for staff to deal with."""

import inspect
from contextlib import suppress
from datetime import UTC
from functools import partial
from itertools import islice
from typing import Any

from callgate._service.site import InboxItem, Site, in_language
from callgate._util.background import call_hook

_MOST_ITEMS = 100_000


async def page(site: Site, start: int, limit: int) -> list[InboxItem]:
    if (hook := site.inbox) is None:
        return []
    with suppress(ValueError):  # a built-in, such as a dict's `values`, may have no signature
        if {"start", "limit"} <= inspect.signature(hook).parameters.keys():
            start, hook = 0, partial(hook, start=start, limit=limit)
    found = islice(await call_hook(hook), start, start + limit)
    items: list[InboxItem] = await call_hook(list, found)  # a generator does its work only now
    return items


async def everything(site: Site) -> list[InboxItem]:
    return await page(site, 0, _MOST_ITEMS)


def view(site: Site, item: InboxItem, language: str) -> dict[str, Any]:
    moment = item.created
    return vars(item) | {
        "title": in_language(item.title or "", language),
        "text": in_language(item.text or "", language),
        "created": moment.replace(tzinfo=UTC) if moment and not moment.tzinfo else moment,
        "closable": item.closable and bool(site.close),
    }
