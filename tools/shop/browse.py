"""Listing products: by the words anywhere in them, their category and their price."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

import sqlalchemy as sa

from tools.shop.cache import cached
from tools.shop.offers import Sort, Wanted
from tools.shop.prices import PriceList
from tools.shop.schema import products, state
from tools.shop.search import FILLER, Found, Index, common, index_of
from tools.shop.text import words
from tools.shop.vocabulary import Vocabulary

_DENIALS = {"no", "nie", "false", "brak", "none"}  # "Waterproof: No" is no hit for "waterproof"


class Shelves:
    """What the index of names leaves out: categories, descriptions, tags, attributes, prices."""

    def __init__(self, db: sa.Connection, index: Index) -> None:
        self._index = index
        self._prices = PriceList(db, index)
        self._everything = set(range(len(index.rows))) - index.parent.keys()
        split = {name: words(name) for name in {row.category for row in index.rows}}
        self._categories = Vocabulary(enumerate(split[row.category] for row in index.rows))
        self._texts = Vocabulary(self._described(db))
        sizes = Counter(row.category for row in index.rows if row.category)
        self.categories = [name for name, _ in sizes.most_common(10)]
        """The largest."""

    def _described(self, db: sa.Connection) -> Iterator[tuple[int, Iterable[str]]]:
        p = products.c
        query = sa.select(p.key, p.description, p.long_description, p.tags, p.attributes)
        for key, *texts, attributes in db.execute(query.execution_options(yield_per=2000)):
            if (i := self._index.position.get(key)) is not None:
                # A parent's attributes list every variant's size and colour, which names hold.
                varying = self._index.varying.get(i, ())
                texts += [
                    f"{name} {value}"
                    for name, value in attributes.items()
                    if value.lower() not in _DENIALS and name not in varying
                ]
                found = words(" ".join(texts))
                unique = set(found)
                if numbers := {word for word in unique if word[0].isdigit()}:
                    unique = (unique - numbers).union(_measures(found, numbers))
                yield i, unique

    def search(self, query: str, category: str, wanted: Wanted, sort: Sort, limit: int) -> Found:
        """Best first, unless they are sorted by price."""
        index = self._index
        allowed = [
            self._categories.holding(self._categories.readings(word, alone=True))
            for word in words(category)
            if word not in FILLER
        ]
        terms, within = index.terms(query)
        allowed += within
        readings = [index.words.readings(term, alone=len(terms) == 1) for term in terms]
        in_name = [index.words.holding(reading) for reading in readings]
        shelved = [self._categories.holding(self._categories.forms(term)) for term in terms]
        anywhere = [
            hit | shelf | self._describing(term, terms)
            for term, hit, shelf in zip(terms, in_name, shelved, strict=True)
        ]
        named = index.without_variants(common(in_name + allowed or [self._everything]))
        tiers = [
            common([index.exact(query), *allowed]),
            index.best(named, terms, readings) if terms else set(),
            named,
            index.without_variants(common(anywhere + allowed)) if terms else set(),
        ]
        similar = not any(tiers)
        if similar:
            tiers = [index.closest(terms, anywhere, allowed)]
        if wanted:
            priced = set(self._prices.within(wanted))
            priced.update(map(index.parent.__getitem__, priced & index.variants))
            tiers = [tier & priced for tier in tiers]
        fits = set[int]().union(*tiers)
        ranked: Iterable[int] = (i for tier in tiers for i in heapq.nsmallest(limit, tier))
        if sort != "relevance":
            # The cheapest laptop is no laptop bag, nor a cable whose description names laptops.
            things = index.things(fits & named, terms, readings) | (fits & common(shelved))
            fits = things or fits
            ranked = [
                *islice(self._prices.ordered(fits, wanted, sort), limit),
                *heapq.nsmallest(limit, fits),  # those with no price come last
            ]
        keys = [index.rows[i].key for i in dict.fromkeys(ranked)][:limit]
        return Found("none" if similar else "clear", keys, len(fits))

    def _describing(self, term: str, terms: list[str]) -> set[int]:
        """A number counts only with the word beside it: "IP67", "20 l"."""
        forms = self._texts.forms(term) if term.isalpha() else _measures(terms, {term})
        found = self._texts.holding(forms)
        if len(terms) > 1:  # another word may name a variant
            children = self._index.children
            found.update(*(children[i] for i in found & children.keys()))
        return found


def _measures(text: list[str], numbers: set[str]) -> Iterator[str]:
    for first, second in pairwise(text):
        if first in numbers:
            yield f"{first} {second}"
        if second in numbers:
            yield f"{second} {first}"


def shelves_of(db: sa.Connection) -> Shelves:
    edition = db.execute(sa.select(state.c.edition)).scalar_one()
    return cached("shelves", edition, lambda: Shelves(db, index_of(db)))
