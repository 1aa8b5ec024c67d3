"""Which of a live shop's pages and posts the assistant may read. The owner has the last word."""

from urllib.parse import unquote

import sqlalchemy as sa

from shop import settings
from shop.backend import LiveBackend, Page
from shop.database import ShopError

_SETTING = "chosen_pages"

Choice = dict[str, bool]
"""By "page:ID" or "post:ID", what the owner decided. All others go by their default."""


def stored(db: sa.Connection) -> Choice:
    return dict(settings.get(db, _SETTING) or {})


def store(db: sa.Connection, choice: Choice) -> None:
    settings.put(db, _SETTING, choice or None)


def key_of(page: Page) -> str:
    return f"{page.kind}:{page.id}"


def is_read(page: Page, choice: Choice) -> bool:
    return choice.get(key_of(page), page.by_default)


def to_read(shop: LiveBackend, choice: Choice) -> list[Page] | None:
    """None where the site does not give its pages out."""
    found = shop.pages(posts=any(on and key.startswith("post:") for key, on in choice.items()))
    return None if found is None else [page for page in found if is_read(page, choice)]


def named(pages: list[Page], typed: str) -> Page:
    """By its number, its address, the end of its address, or its title."""

    def plain(name: str) -> str:
        return unquote(name).strip().rstrip("/").casefold()

    def names(page: Page) -> tuple[str, ...]:
        return str(page.id), plain(page.url), plain(page.url).rpartition("/")[2], plain(page.title)

    found = [page for page in pages if plain(typed) in names(page)]
    if len(found) != 1:
        problem = "Several pages are" if found else "No published page or post is"
        raise ShopError(f"{problem} called {typed!r}. Give its number, which `pages` lists.")
    return found[0]
