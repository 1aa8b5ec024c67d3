"""The owner's control, in the console, over the pages that the assistant answers from."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from callgate import Call, Card, KnownDocument
from shop import chosen_pages, settings, sync
from shop.database import ShopError, reading, writing
from shop.pages import documents, library
from shop.pages.sections import Section
from shop.schema import sections, state
from shop.text import one_line
from shop.wording import ABOUT_FILES, translated

_ANSWER = "answer:"
"""Starts the source of an answer that the owner wrote. The question follows."""
_OWN = "own:"
_PASSAGES = 3
_ENDS_DEMO = {
    "en": "This is the demo. Your first file or answer deletes its products, orders and pages.",
    "pl": "To sklep demo. Pierwszy plik lub odpowiedź usunie jego produkty, zamówienia i strony.",
}


class ShopKnowledge:
    def documents(self, language: str) -> list[KnownDocument]:
        s = sections.c
        query = sa.select(s.source, s.title, s.text).where(~s.synced).order_by(s.source, s.position)
        with reading() as db:
            own = {row.source: _own(*row) for row in db.execute(query)}
            is_connected, choice = settings.get(db, "connection"), chosen_pages.stored(db)
            if db.scalar(sa.select(state.c.demo)):
                return [KnownDocument(id="demo", kind="note", title=_ENDS_DEMO[language])]
        with _in(language):
            pages = (is_connected and sync.connected().pages(posts=True)) or []
        return [
            KnownDocument(
                id=chosen_pages.key_of(page),
                kind="post" if page.kind == "post" else "page",
                title=page.title,
                url=page.url,
                used=chosen_pages.is_read(page, choice),
            )
            for page in pages
        ] + list(own.values())

    def use(self, id: str, used: bool, language: str) -> None:
        if not id.startswith(_OWN):
            with reading() as db:
                choice = chosen_pages.stored(db)
            with _in(language):
                sync.choose_pages(choice | {id: used})
        elif not used:
            this = ~sections.c.synced & (sections.c.source == id.removeprefix(_OWN))
            with writing() as db:
                library.replace(db, this, [], synced=False)

    def upload(self, name: str, data: bytes, language: str) -> None:
        with _in(language):
            found = documents.read(name, data)
        with writing() as db:
            library.add(db, found)

    def answer(self, question: str, text: str) -> None:
        question, text = one_line(question), "\n".join(map(one_line, text.splitlines()))
        with writing() as db:
            library.add(db, [Section(_ANSWER + question, "", question, text)])

    def search(self, question: str) -> list[Card]:
        with reading() as db:
            ranking = library.ranking_of(db)
        return [Card(title=s.title, text=s.text) for s in ranking.best(question, _PASSAGES)]


def found(call: Call) -> bool | None:
    if call.outcome != "ok" and "PRODUCT_NOT_FOUND" in (call.result or ""):
        return False
    if call.outcome != "ok":
        return None
    if call.name in ("search_policies", "search_products"):
        return bool(call.value["results"])
    return True if call.name in ("get_price", "check_stock") else None


def _own(source: str, title: str, text: str) -> KnownDocument:
    if source.startswith(_ANSWER):
        return KnownDocument(id=_OWN + source, kind="answer", title=title, text=text)
    return KnownDocument(id=_OWN + source, kind="file", title=source)


@contextmanager
def _in(language: str) -> Iterator[None]:
    try:
        with sync.for_the_owner():
            yield
    except ShopError as error:
        raise ShopError(translated(str(error), language, ABOUT_FILES)) from None
