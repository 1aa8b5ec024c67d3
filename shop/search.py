"""Finding the product that a customer means. When in doubt, nothing is a clear fit."""

import heapq
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import Literal, NamedTuple

import sqlalchemy as sa

from shop import meaning
from shop.postings import Postings, Stored
from shop.schema import products
from shop.text import words
from shop.vocabulary import Vocabulary

# Words of a question that say nothing of the product.
FILLER = meaning.PREPOSITIONS | frozenset(
    words(
        "a an the of in and is are how much many price cost costs stock sku size available "
        "i w o za czy ile jest są macie cena cenę kosztuje kosztują kod rozmiar rozmiarze "
        "kolor kolorze magazynie stanie inch inches cale cali calowy"
    )
)
_JUDGED = 200  # more fits than this are not read one by one
_BETWEEN_NAMES = re.compile(r"(?i),? (?:and|or|vs\.?|i|lub|albo|oraz|czy) |, ")
_MOST_NAMES = 5
_DIGITS = re.compile("[0-9]{7,}")


@dataclass(frozen=True)
class Found:
    fit: Literal["clear", "unclear", "none"]
    keys: list[str]
    """Best first. Where nothing fits, these are merely similar."""
    total: int


class _Row(NamedTuple):
    key: str
    parent_key: str | None
    sku: str | None
    ean: str | None
    name: str
    alias: str
    options: str
    brand: str
    hidden: bool


class _Naming(NamedTuple):
    name: str
    alias: str
    options: str


class Index:
    """The names in one edition of the catalogue. A product is known by its position."""

    def __init__(self, stored: Stored) -> None:
        self.keys: list[str] = stored["keys"]
        self.parent: dict[int, int] = dict(zip(stored["variants"], stored["parents"], strict=True))
        self.variants = set(self.parent)
        self.children: dict[int, list[int]] = {}
        for child, parent in self.parent.items():
            self.children.setdefault(parent, []).append(child)
        self.words = Vocabulary(stored["words"])
        self._heads = Vocabulary(stored["heads"])
        self._namings: list[list[str]] = stored["namings"]
        self._literal_skus: list[str] = stored["literal_skus"]
        self._skus, self._barcodes = Postings(stored["skus"]), Postings(stored["barcodes"])
        self._names, self._hidden = Postings(stored["names"]), set(stored["hidden"])

    @staticmethod
    def build(db: sa.Connection) -> Stored:
        query = sa.select(*(products.c[name] for name in _Row._fields))
        every = list(map(_Row._make, db.execute(query)))
        shown = {row.key for row in every if not row.hidden and not row.parent_key}
        shown |= {row.key for row in every if not row.hidden and row.parent_key in shown}
        hidden = {
            _phrase(t) for r in every if r.key not in shown for t in (r.name, r.sku or r.name)
        }
        # Short names first, so that among equal fits the lower position is the closer one.
        rows = [row for row in every if row.key in shown]
        rows.sort(key=lambda row: (len(row.name), row.name, row.key))
        position = {row.key: i for i, row in enumerate(rows)}
        variants = {i: position[row.parent_key] for i, row in enumerate(rows) if row.parent_key}
        free = choices(db).free
        names, texts, heads = [], [], []
        for i, row in enumerate(rows):
            text = words(f"{row.options} {row.brand}") if row.options or row.brand else []
            text += free.get(row.parent_key or row.key, ())
            head = []
            for title in filter(None, (row.name, row.alias)):
                title_words, joined = words(title), meaning.joined(title)
                names.append((i, [" ".join(title_words)]))
                text += title_words + joined
                head += meaning.head(title_words) + joined
            texts.append(" ".join(text))
            heads.append(" ".join(head))
        return {
            "keys": list(position),
            "variants": array("i", variants),
            "parents": array("i", variants.values()),
            "words": Vocabulary.build(enumerate(map(str.split, texts))),
            "heads": Vocabulary.build(enumerate(map(str.split, heads))),
            "namings": [[getattr(row, name) for row in rows] for name in _Naming._fields],
            "literal_skus": [(row.sku or "").lower() for row in rows],
            "skus": Postings.build((i, [_phrase(r.sku)]) for i, r in enumerate(rows) if r.sku),
            "barcodes": Postings.build((i, _barcodes(r.ean)) for i, r in enumerate(rows) if r.ean),
            "names": Postings.build(names),
            "hidden": sorted(hidden),
        }

    def _naming(self, i: int) -> _Naming:
        return _Naming(*(column[i] for column in self._namings))

    def find(self, query: str, limit: int) -> Found:
        """The one product that a name or SKU stands for, or those it might."""
        if exact := self.exact(query):
            return self._found("clear" if len(exact) == 1 else "unclear", exact, limit)
        terms, within = self.terms(query)
        readings = [self.words.readings(term, alone=len(terms) == 1) for term in terms]
        hits = [self.words.holding(reading) for reading in readings]
        if fits := self.without_variants(common(hits + within)):
            best = fits if within else self.best(fits, terms, readings)
            # A hidden product's name must not fetch the price of a product with a longer one.
            if len(best) == 1 and _phrase(query) not in self._hidden:
                return self._found("clear", best, limit)
            return self._found("unclear", best if len(best) > 1 else fits, limit)
        lettered = [hit for term, hit in zip(terms, hits, strict=True) if term.isalpha()]
        if other_number := self.without_variants(common(lettered + within)):
            return self._found("unclear", other_number, limit)
        return self._found("none", self.closest(terms, hits), limit)

    def several(self, query: str) -> Found | None:
        """The products of a list such as "router and webcam", if each of its parts is clear."""
        parts = _BETWEEN_NAMES.split(query, _MOST_NAMES - 1)
        found = [self.find(part, 1) for part in parts] if len(parts) > 1 else []
        keys = list(dict.fromkeys(each.keys[0] for each in found if each.fit == "clear"))
        return Found("clear", keys, len(keys)) if len(keys) == len(parts) else None

    def exact(self, query: str) -> set[int]:
        folded = _phrase(query)
        skus = self._skus.of(folded) if folded else ()
        # Punctuation counts only where it tells two SKUs apart.
        literal = [i for i in skus if self._literal_skus[i] == query.strip().lower()]
        found = literal or self._names.of(folded) or skus
        return self.without_variants(
            set(found or (i for code in _barcodes(query) for i in self._barcodes.of(code)))
        )

    def terms(self, query: str) -> tuple[list[str], list[set[int]]]:
        """The words to look for, and the products of each SKU that stands among them."""
        terms: list[str] = []
        within = []
        for piece in query.split():
            parts = words(piece)
            coded = len(parts) > 1 and not all(map(self.words.forms, parts))
            if coded and (skus := set(self._skus.of(" ".join(parts)))):
                within.append(skus.union(*(self.children.get(i, ()) for i in skus)))
            else:
                terms += parts
        for first, second in pairwise(terms.copy()):  # "mac book"
            apart = self.words.forms(first) and self.words.forms(second)
            joined = first + second
            if not apart and joined.isalpha() and self.words.forms(joined) - {first}:
                terms = [term for term in terms if term not in (first, second)] + [joined]
        return _without_filler(terms), within

    def things(self, fits: set[int], terms: list[str], readings: list[set[str]]) -> set[int]:
        """Of the products that hold every word, those that are such a thing, and not for one."""
        lettered = [r for term, r in zip(terms, readings, strict=True) if term.isalpha()]
        fits = fits & self._heads.holding(word for reading in lettered for word in reading)
        if len(fits) <= _JUDGED:
            said = set(terms).union(*readings) - FILLER
            fits = {i for i in fits if _may_mean(self._naming(i), terms, said)}
        return fits

    def best(self, fits: set[int], terms: list[str], readings: list[set[str]]) -> set[int]:
        """Of the products that hold every word, those that the words may be the name of."""
        fits = self.things(fits, terms, readings)
        known = FILLER.union(*readings)
        whole = {i for i in heapq.nsmallest(_JUDGED, fits) if _is_named_by(self._naming(i), known)}
        exact = fits
        for term in terms:
            exact = exact & self.words.holding([term]) or exact
        return whole & exact or whole | exact

    def closest(
        self, terms: list[str], hits: list[set[int]], allowed: Iterable[set[int]] = ()
    ) -> set[int]:
        """The products with as many of the words as can be had, the rarest word first."""
        useful = [h for t, h in zip(terms, hits, strict=True) if h and t.isalpha() and len(t) > 2]
        useful = sorted((common([hit, *allowed]) for hit in useful), key=len)
        best, most = set[int](), 0
        for closest in useful[:3]:  # the rarest word may be the very one that is wrong
            held = 0
            for hit in useful:
                if both := closest & hit:
                    closest, held = both, held + 1
            if held > most:
                best, most = closest, held
        return self.without_variants(best)

    def without_variants(self, fits: set[int]) -> set[int]:
        """Where a product fits as a whole, it stands for its variants."""
        covered = {i for i in fits & self.variants if self.parent[i] in fits}
        return fits - covered if covered else fits

    def _found(self, fit: Literal["clear", "unclear", "none"], fits: set[int], limit: int) -> Found:
        return Found(fit, [self.keys[i] for i in heapq.nsmallest(limit, fits)], len(fits))


class Choices(NamedTuple):
    """Each by the key of a product with variants."""

    free: dict[str, list[str]]
    """The words of the choices that hold for every variant, as with "any size"."""
    varying: dict[str, list[str]]
    """The names of the attributes that set its variants apart."""


def choices(db: sa.Connection) -> Choices:
    p = products.c
    options = defaultdict(list)
    variants = sa.select(p.parent_key, p.options, p.name).where(p.parent_key.is_not(None))
    for parent, chosen, name in db.execute(variants):
        options[parent].append(chosen or name)
    query = sa.select(p.key, p.attributes).where(p.key.in_(sa.select(p.parent_key)))
    free: dict[str, list[str]] = defaultdict(list)
    varying: dict[str, list[str]] = defaultdict(list)
    for key, attributes in db.execute(query):
        taken = set(words(" ".join(options[key]))) if attributes else set()
        for name, listed in attributes.items():
            values = [found for value in listed.split(", ") if (found := words(value))]
            if any(map(taken.issuperset, values)):
                varying[key].append(name)
            elif len(values) > 1:
                free[key] += [word for value in values for word in value]
    return Choices(free, varying)


def _phrase(text: str) -> str:
    return " ".join(words(text))


def _barcodes(text: str) -> set[str]:
    """Whole, or spaced as on a label. Leading zeros only tell a UPC from its EAN."""
    runs = _DIGITS.findall(text) + _DIGITS.findall(re.sub("[ -]", "", text))
    return {run.lstrip("0") for run in runs}


def _may_mean(row: _Naming, terms: list[str], said: set[str]) -> bool:
    names = [words(row.name), words(row.alias)]
    # Of a product's two names, the customer used the one with more of their words.
    most = max(len(said.intersection(name)) for name in names)
    used = [name for name in names if len(said.intersection(name)) == most]
    if any(meaning.is_another_thing(name, said) for name in used):
        return False
    return meaning.measures_agree([*names[0], *names[1], *words(row.options)], terms)


def _is_named_by(row: _Naming, said: frozenset[str]) -> bool:
    titles = (row.name, row.name.replace("-", ""), row.alias)
    return any(said.issuperset(words(title)) for title in titles if title)


def _without_filler(terms: list[str]) -> list[str]:
    """A lone letter may be a word, or else a model or a unit: "USB A", "65 W"."""
    kept: list[str] = []
    for term, following in zip_longest(terms, terms[1:]):
        if term not in FILLER:
            kept.append(term)
        elif len(term) == 1 and kept and following not in FILLER:
            kept += [term] if term == "a" or not following or kept[-1][0].isdigit() else []
    return kept


def common(sets: list[set[int]]) -> set[int]:
    return set.intersection(*sorted(sets, key=len)) if sets else set()
