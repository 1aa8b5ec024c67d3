"""The table of places, looked up by names as travellers type them."""

import csv
import math
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from callgate import unaccented

EARTH_RADIUS_KM = 6371.0088

# Words that say what sort of place is meant, in English and in any Polish case.
_KINDS = {
    "airport": r"airport|lotnisk\w*|lotnicz\w*",
    "park": r"park\w{0,3}|np|reserve|rezerwa\w+",
    "lake": r"lake|jezior\w*",
    "falls": r"falls|wodospad\w*",
    "mount": r"mount(ains?)?|mt|gor(a|y|e|ze|ach)?",
}
_FILLER = re.compile(
    r"the|in|at|to|from|of|w|we|z|ze|do|od|na|nad|national|narodow\w+|game|international"
    r"|miedzynarodow\w+|port(u|em|cie)?|city|miast[oa]|miescie|crater|krater\w*|island|wysp\w+"
    r"|conservation|area|conservancy|forest"
)
_COUNTRY = re.compile(
    r"\b(ken[iy]\w|tanzani\w|ugand\w+|rwand\w+|eth?iopi\w|zambi\w|zimbabwe|malawi|mozambi\w+"
    r"|botswan\w+|namibi\w|south africa|rpa)$"
)
# Polish case endings. The locative also changes the consonant before it: Lusaka, w Lusace.
_SOFTENED = {"dzie": "d", "cie": "t", "rze": "r", "dze": "g", "ce": "k"}
_ENDING = re.compile(rf"(?<=\w{{3}})({'|'.join(_SOFTENED)}|i?(ego|ej|em|ym|im|ach|ow|[aeiouy]))$")


@dataclass(frozen=True)
class Place:
    name: str
    country: str
    latitude: float
    longitude: float


@dataclass(frozen=True)
class _Name:
    kinds: frozenset[str]
    letters: str
    stem: str


def find(text: str) -> Place | None:
    """The one place that `text` clearly names, through an inflection or a typo."""
    folded = _fold(re.split(r"[,(]", text)[0])
    return _match(_parse(folded)) or _match(_parse(_COUNTRY.sub("", folded)))


def similar(text: str) -> list[str]:
    """Names of up to three places that may have been meant."""
    wanted = _parse(_fold(text)).stem
    scores = [
        (fuzz.ratio(wanted, name.stem) + 50 * (len(wanted) > 3 and wanted in name.stem), place.name)
        for name, place in _names()
    ]
    best_first = sorted(scores, key=lambda pair: -pair[0])
    return list(dict.fromkeys(name for score, name in best_first if score >= 80))[:3]


def distance_km(start: Place, end: Place) -> float:
    """The great-circle distance, by the haversine formula."""
    north = math.radians(end.latitude - start.latitude)
    east = math.radians(end.longitude - start.longitude)
    narrowing = math.cos(math.radians(start.latitude)) * math.cos(math.radians(end.latitude))
    haversine = math.sin(north / 2) ** 2 + narrowing * math.sin(east / 2) ** 2
    return 2 * EARTH_RADIUS_KM * math.asin(math.sqrt(haversine))


def _match(wanted: _Name) -> Place | None:
    typos_allowed = 0 if len(wanted.letters) < 5 else 1 if len(wanted.letters) < 9 else 2
    fits: dict[tuple[int, int, int], set[Place]] = {}
    for name, place in _names():
        # "Serengeti park" is Serengeti, but "Kenya" is not Mount Kenya, nor an airport its town.
        if not name.kinds <= wanted.kinds:
            continue
        if "airport" in wanted.kinds and not place.name.endswith("Airport"):
            continue
        typos = as_typed = OSA.distance(wanted.letters, name.letters)
        if len(name.stem) >= 6 or wanted.stem == name.stem:
            typos = min(typos, OSA.distance(wanted.stem, name.stem))
        if typos <= typos_allowed:
            fits.setdefault((typos, -len(name.kinds), as_typed), set()).add(place)
    best = fits[min(fits)] if fits else set()
    return best.pop() if len(best) == 1 else None


def _fold(text: str) -> str:
    return " ".join(re.findall(r"\w+", re.sub("['’]", "", unaccented(text.casefold()))))


def _parse(folded: str) -> _Name:
    kinds, words = set(), []
    for word in folded.split():
        if kind := next((k for k, spelt in _KINDS.items() if re.fullmatch(spelt, word)), None):
            kinds.add(kind)
        elif not _FILLER.fullmatch(word):
            words.append(word.replace("sz", "sh"))
    stems = (_ENDING.sub(lambda ending: _SOFTENED.get(ending[0], ""), word) for word in words)
    return _Name(frozenset(kinds), "".join(words), "".join(stems))


@cache
def _names() -> list[tuple[_Name, Place]]:
    names = []
    with Path(__file__).with_name("places.csv").open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            position = float(row["latitude"]), float(row["longitude"])
            place = Place(row["name"], row["country"], *position)
            spellings = filter(None, [place.name, *row["other names"].split("|")])
            names += [(_parse(_fold(spelling)), place) for spelling in spellings]
    return names
