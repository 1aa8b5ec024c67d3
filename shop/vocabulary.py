"""Which texts hold a word: as typed, in another grammatical form, or through a typo."""

import re
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import OSA

from shop.postings import Postings, Stored
from shop.text import stem, words

# Numbers, Roman numerals and sizes match exactly or not at all.
_EXACT = re.compile(r"\d.*|[ivx]+|x+[sl]")
_DOUBLED = re.compile(r"(.)(?=\1)")


class Vocabulary:
    """An inverted index. A text is known by its position."""

    def __init__(self, stored: Stored) -> None:
        self._postings = Postings(stored["postings"])
        self._by_stem = Postings(stored["stems"])
        """The places of each stem's forms among the words."""

    @staticmethod
    def build(texts: Iterable[tuple[int, Iterable[str]]]) -> Stored:
        postings = Postings.build(texts)
        inflected = (each for each in enumerate(postings["words"]) if not _EXACT.fullmatch(each[1]))
        return {"postings": postings, "stems": Postings.build((i, [stem(w)]) for i, w in inflected)}

    @cached_property
    def _words(self) -> list[str]:
        return [word for word in self._postings.words if not _EXACT.fullmatch(word)]

    def _of_stem(self, root: str) -> list[str]:
        return [self._postings.words[i] for i in self._by_stem.of(root)]

    def holding(self, wanted: Iterable[str], among: set[int] | None = None) -> set[int]:
        """The texts that hold any of these words."""
        found = map(self._postings.of, wanted)
        return set[int]().union(*(found if among is None else map(among.intersection, found)))

    def count(self, wanted: Iterable[str]) -> int:
        return sum(len(self._postings.of(word)) for word in wanted)

    def forms(self, word: str) -> set[str]:
        """The word itself and its other forms, as far as they occur."""
        if _EXACT.fullmatch(word):
            return {word} if self._postings.of(word) else set()
        found = self._of_stem(stem(word))
        meant = _goods_named(word)  # a cape is no form of a cap
        return {form for form in found if not meant or _goods_named(form) in (meant, None)}

    def readings(self, word: str, *, alone: bool) -> set[str]:
        """The word's forms, or failing that, what it may be a typo for."""
        if (found := self.forms(word)) or _EXACT.fullmatch(word):
            return found
        found = {form for near in _near(word, self._words, alone) for form in self.forms(near)}
        if not found and len(stem(word)) >= 5:
            stems = _near(stem(word), self._by_stem.words, alone)
            found = {form for near in stems for form in self._of_stem(near)}
        if _is_goods(word):  # no slip, unless the shop misspelt a long word: "Neclace"
            return {form for form in found if len(word) >= 7 and not _is_goods(form)}
        return found


@cache
def _goods() -> dict[str, list[str]]:
    """Everyday words for goods, by their stems."""
    listed: dict[str, list[str]] = {}
    text = Path(__file__).with_name("goods.txt").read_text(encoding="utf-8")
    for word in words(re.sub("#.*", "", text)):
        listed.setdefault(stem(word), []).append(word)
    return listed


def _goods_named(word: str) -> str | None:
    """The listed word that this one is, or is the English plural of."""
    listed = _goods().get(stem(word), ())
    return next((each for each in listed if word in (each, each + "s")), None)


def _is_goods(word: str) -> bool:
    """A listed word in any form. Only English words take an "s"."""
    return bool(_goods_named(word)) or (stem(word) in _goods() and not word.endswith("s"))


def _near(word: str, known: list[str], alone: bool) -> list[str]:
    """The closest known words, one slip away, or two for a long word."""
    if len(word) < (4 if alone else 3):
        return []
    slips = 2 if len(word) >= 9 else 1
    found = process.extract(word, known, scorer=OSA.distance, score_cutoff=slips, limit=20)
    found = [hit for hit in found if _is_slip(word, hit[0], alone)]
    return [near for near, distance, _ in found if distance == found[0][1]]


def _is_slip(typed: str, known: str, alone: bool) -> bool:
    """Short words that differ by a letter tend to be different words: table, cable; bolt, belt."""
    if sorted(typed) == sorted(known) or min(len(typed), len(known)) >= 7:
        return True
    if len(set(known)) > 2 and _DOUBLED.sub("", typed) == known:
        return True
    if typed[0] != known[0] or len(known) < 4:
        return False
    return len(typed) != len(known) or len(typed) > 4 or not alone
