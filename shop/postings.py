"""An inverted index as flat lists, which load far quicker than a dictionary is built."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain
from typing import Any

Stored = dict[str, Any]
"""Part of the search index: JSON's values, and `array("i")` for long lists of numbers."""


class Postings:
    """The positions of the texts that hold each word."""

    def __init__(self, stored: Stored) -> None:
        self.words: list[str] = stored["words"]
        """Sorted."""
        self._starts: Sequence[int] = stored["starts"]
        self._positions: Sequence[int] = stored["positions"]

    @staticmethod
    def build(texts: Iterable[tuple[int, Iterable[str]]]) -> Stored:
        found: dict[str, array[int]] = defaultdict(lambda: array("i"))
        for position, text in texts:
            for word in text:
                found[word].append(position)
        words = sorted(found)
        return {
            "words": words,
            "starts": array("i", accumulate((len(found[word]) for word in words), initial=0)),
            "positions": array("i", chain.from_iterable(map(found.__getitem__, words))),
        }

    def of(self, word: str) -> Sequence[int]:
        i = bisect_left(self.words, word)
        if self.words[i : i + 1] != [word]:
            return ()
        return self._positions[self._starts[i] : self._starts[i + 1]]
