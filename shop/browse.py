"""Listing products: by the words anywhere in them, their category and their price."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import sqlalchemy as sa

from shop.offers import Sort, Wanted
from shop.postings import Stored
from shop.prices import PriceList
from shop.schema import products
from shop.search import FILLER, Found, Index, choices, common
from shop.text import words
from shop.vocabulary import Vocabulary

_DENIALS = {"no", "nie", "false", "brak", "none"}  # "Waterproof: No" is no hit for "waterproof"


class Shelves:
    """What the index of names leaves out: categories, descriptions, tags, attributes, prices."""

    def __init__(self, stored: Stored, index: Index) -> None:
        self._index = index
        self._prices = PriceList(stored["prices"], index)
        self._all = set(range(len(index.keys))) - index.variants
        self._categories = Vocabulary(stored["categories"])
        self._texts = Vocabulary(stored["texts"])

    @staticmethod
    def build(db: sa.Connection, index: Index) -> Stored:
        position, p = {key: i for i, key in enumerate(index.keys)}, products.c
        shelved = db.execute(sa.select(p.key, p.category + " " + p.parent_categories)).all()
        split = {names: set(words(names)) for names in {names for _, names in shelved}}
        return {
            "categories": Vocabulary.build(
                (position[key], split[names]) for key, names in shelved if key in position
            ),
            "texts": Vocabulary.build(_described(db, position)),
            "prices": PriceList.build(db, index, position),
        }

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
        labelled = [
            hit | shelf if shelf else hit for hit, shelf in zip(in_name, shelved, strict=True)
        ]
        named = index.without_variants(common(in_name + allowed) if terms or allowed else self._all)
        tiers = [common([index.exact(query), *allowed]), named]
        if terms:
            anywhere = self._holding_all(terms, labelled, allowed)
            tiers[1:] = index.best(named, terms, readings), named, index.without_variants(anywhere)
        similar = not any(tiers)
        if similar:
            hits = [
                hit | self._describing(t, terms) for t, hit in zip(terms, labelled, strict=True)
            ]
            tiers = [index.closest(terms, hits, allowed)]
        fits = set[int]().union(*tiers)
        priced = self._prices.ordered(fits, wanted, sort) if wanted or sort != "relevance" else []
        if wanted:
            fits = set(priced)
            tiers = [tier & fits for tier in tiers]
        ranked: Iterable[int] = (i for tier in tiers for i in heapq.nsmallest(limit, tier))
        if sort != "relevance":
            if terms:  # the cheapest laptop is no laptop bag, nor a cable that is good for laptops
                things = index.things(fits & named, terms, readings)
                fits = things | common([fits, *shelved]) or fits
            ranked = chain(filter(fits.__contains__, priced), fits)  # those with no price last
        keys: dict[str, None] = {}
        for i in ranked:
            keys[index.keys[i]] = None
            if len(keys) == limit:
                break
        return Found("none" if similar else "clear", list(keys), len(fits))

    def _holding_all(
        self, terms: list[str], labelled: list[set[int]], allowed: list[set[int]]
    ) -> set[int]:
        """The rarest word goes first, so that common ones are sought among few products."""

        def size(pair: tuple[str, set[int]]) -> int:
            return len(pair[1]) + self._texts.count(self._forms(pair[0], terms))

        among = common(allowed) if allowed else None
        for term, hit in sorted(zip(terms, labelled, strict=True), key=size):
            if among is None:
                among = hit | self._describing(term, terms)
            elif rest := among - hit:
                among = (among & hit) | self._describing(term, terms, rest)
        return among or set()

    def _describing(self, term: str, terms: list[str], among: set[int] | None = None) -> set[int]:
        """What a parent's texts say holds for its variants, which another word may name."""
        index = self._index
        sought = among and among.union(map(index.parent.__getitem__, among & index.variants))
        found = self._texts.holding(self._forms(term, terms), sought)
        if len(terms) > 1:
            found.update(*(index.children[i] for i in found.intersection(index.children)))
        return found & among if among else found

    def _forms(self, term: str, terms: list[str]) -> set[str]:
        """A number counts only with the word beside it: "IP67", "20 l"."""
        return self._texts.forms(term) if term.isalpha() else set(_measures(terms, {term}))


def _measures(text: list[str], numbers: set[str]) -> Iterator[str]:
    for first, second in pairwise(text):
        if first in numbers:
            yield f"{first} {second}"
        if second in numbers:
            yield f"{second} {first}"


def _described(db: sa.Connection, position: dict[str, int]) -> Iterator[tuple[int, Iterable[str]]]:
    p, varying = products.c, choices(db).varying
    query = sa.select(p.key, p.description, p.long_description, p.tags, p.attributes)
    for key, *texts, attributes in db.execute(query.execution_options(yield_per=2000)):
        if (i := position.get(key)) is not None:
            # A parent's attributes list every variant's size and colour, which names hold.
            texts += [
                f"{name} {value}"
                for name, value in attributes.items()
                if value.lower() not in _DENIALS and name not in varying.get(key, ())
            ]
            found = words(" ".join(texts))
            unique = set(found)
            if numbers := {word for word in unique if word[0].isdigit()}:
                unique = (unique - numbers).union(_measures(found, numbers))
            yield i, unique
