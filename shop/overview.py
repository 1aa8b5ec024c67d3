"""What a search that misses says of the catalogue, so that the model can try other words."""

import re
from collections import Counter

import sqlalchemy as sa

from shop.pages.ranking import language_of
from shop.postings import Stored
from shop.schema import products
from shop.text import shorten

CATEGORIES_SHOWN = 30
_SAMPLED = 300
_ENOUGH_CHARS = 1_000  # in less, py3langid takes "Kubek, Talerz" for German
_LANGUAGES = {"pl": "Polish (pl)", "en": "English (en)"}


def build(db: sa.Connection) -> Stored:
    """The catalogue's `language` and largest `categories`, as far as it has them."""
    p = products.c
    shown = ~p.hidden & p.parent_key.is_(None)
    query = sa.select(p.category, p.parent_categories, sa.func.count()).where(shown)
    rows = db.execute(query.group_by(p.category, p.parent_categories).order_by(p.category)).all()
    whole, parts = Counter[str](), Counter[str]()
    for own, above, count in rows:
        whole.update({own: count} if own else {})
        names = map(str.strip, re.split("[,>]", f"{above},{own}"))
        parts.update(dict.fromkeys(filter(None, names), count))
    # Of too many paths, the single names: the broad ones then come first.
    largest = (whole if len(whole) <= CATEGORIES_SHOWN else parts).most_common(CATEGORIES_SHOWN)
    categories = [shorten(name, 60) for name, _ in largest]
    sample = db.execute(sa.select(p.name, p.description).where(shown).limit(_SAMPLED))
    language = _language(
        ". ".join([*categories, *(text for row in sample for text in row if text)])
    )
    found = {"language": _LANGUAGES.get(language or "", language), "categories": categories}
    return {name: value for name, value in found.items() if value}


def _language(text: str) -> str | None:
    if len(text) < _ENOUGH_CHARS:
        return language_of(text)
    import py3langid  # type: ignore[import-untyped]  # here, since it takes a second to load

    return str(py3langid.classify(text[:20_000])[0])
