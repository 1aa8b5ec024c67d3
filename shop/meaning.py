"""Whether a name that holds all of a customer's words is the thing that they asked for."""

import re
from collections.abc import Set
from itertools import pairwise, takewhile

from shop.text import stem, words

# What follows one of these is not the thing itself: "Case for iPod" is no iPod.
PREPOSITIONS = frozenset(words("for with do dla na pod z ze"))
_WITHOUT = frozenset(words("without bez"))
_HEAD_ENDS = PREPOSITIONS | _WITHOUT
_EDITIONS = frozenset(words("plus pro max mini ultra lite air se fe xl ti"))
# English names an accessory after what it is for, and Polish before.
_ACCESSORIES_AFTER = frozenset(
    words(
        "adapter bag bags band battery brush cable cartridge case charger cleaner cover dock filter"
        " filters food holder lamp lid mat mount pad protector rack refill shade sleeve stand strap"
    )
)
_ACCESSORIES_BEFORE = frozenset(
    words(
        "adapter akumulator bateria etui filtr folia futerał kabel karma ładowarka obudowa pasek"
        " pilot podkładka podstawka pokrowiec stojak szkło toner torba tusz uchwyt wkład zasilacz"
    )
)
_HYPHENATED = re.compile(r"\b([^\W\d_]+)-(?=([^\W\d_]+))")


def head(name: list[str]) -> list[str]:
    """The words of a name that say what the thing is."""
    return list(takewhile(lambda word: word not in _HEAD_ENDS, name))


def joined(name: str) -> list[str]:
    """Hyphenated words as one, since "T-Shirt" is also typed "tshirt"."""
    if "-" not in name:
        return []
    return [word for pair in _HYPHENATED.findall(name) for word in words("".join(pair))]


def is_another_thing(name: list[str], said: Set[str]) -> bool:
    """Whether a word that the customer did not say changes what the name means."""
    for first, second in pairwise(name):
        if first in _WITHOUT and first not in said and second in said:  # "Herbata bez cukru"
            return True
        if first in said and second not in said:
            if second == "free" or (first[0].isdigit() and second in _EDITIONS):  # "Galaxy S24+"
                return True
            if first in _EDITIONS and second in _EDITIONS:  # "iPhone 15 Pro Max"
                return True
    name = head(name)
    places = [i for i, word in enumerate(name) if word in said]
    if not places:
        return False
    before, after = name[: places[0]], name[places[-1] + 1 :]
    return not (_ACCESSORIES_BEFORE.isdisjoint(before) and _ACCESSORIES_AFTER.isdisjoint(after))


def measures_agree(name: list[str], terms: list[str]) -> bool:
    """A number keeps its unit: "kabel 3 m" does not name "Kabel USB 3, 2 m"."""
    measures = {(stem(unit), number) for number, unit in pairwise(name) if number[0].isdigit()}
    units = {unit for unit, _ in measures if len(unit) <= 3}
    return all(
        (stem(unit), number) in measures
        for number, unit in pairwise(terms)
        if number[0].isdigit() and stem(unit) in units
    )
