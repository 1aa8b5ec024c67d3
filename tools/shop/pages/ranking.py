"""Which sections answer a question: BM25 over word stems, and over the topics that words name."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from tools.shop.pages.sections import Section
from tools.shop.text import stem, words

_POLISH = frozenset(
    words(
        "a aby albo ale bardzo bez będzie będę by być był była było chcę chciałbym chciałabym ci "
        "co coś czego czy czym da dla do dobry dostać dostanę dziękuję gdy gdzie go i ich ile im "
        "inny ja jak jaka jaki jakich jakie jakiej jakiś jako je jego jej jest jestem jeszcze "
        "jeśli jeżeli już kto która które który ktoś lub ma macie mam mamy mi mnie mogę moim moja "
        "moje mojego mojej może możecie możesz można mój muszę na nam nas nasz nasze nie o od "
        "oraz po pod potrzebuję proszę przez przy robić są się sobie ta tak tam te tego tej ten "
        "to trzeba tu twoje ty tylko tym u w wam was wasz wasza wasze we więc z za ze zrobić że "
        "żeby oferujecie państwo cześć"
    )
)
_ENGLISH = frozenset(
    words(
        "a about after am an and any anyone anything are as at be been before but by can could "
        "did do does dont for from get give go got had happens has have hello hi how i if im in "
        "into is it its ive just know like long many may me much must my need no not of offer on "
        "or our please should so some tell than thanks that the their them then there they this "
        "to up us use want was we were what whats where which who why will with would you your"
    )
)
# Every page of every shop has these.
_GENERAL = frozenset(
    stem(word)
    for word in words(
        "sklep produkt towar zamówienie zamówić zamówię zakup zakupy kupić rzecz klient zasady "
        "polityka informacje shop store product item goods order buy bought purchase customer "
        "policy information"
    )
)
_STEM_CHARS = 6  # longer stems are cut, which joins "personalised" to "personalisation"
_TITLE, _PAGE = 3.0, 0.7  # what a word counts for in a heading, and in those above it
_K1, _B = 1.2, 0.6
_IMPLIED = 0.5
_OTHER_LANGUAGE = 0.45
_CLOSE = 0.45  # of the best score, below which a section is left out


class _Topic(NamedTuple):
    name: str
    implies: str
    aspect: bool
    pattern: re.Pattern[str]


class _Reading(NamedTuple):
    """A text as weighted terms. A topic's term starts with "#", and an aspect's with "~"."""

    terms: dict[str, float]
    loose: set[str]
    """The stems of words that name no topic."""


class Ranking:
    def __init__(self, sections: Sequence[Section]) -> None:
        self._sections = sections
        self._counts: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        self._titled: set[str] = set()
        lengths, spelt = [], set()
        for i, section in enumerate(sections):
            title = _read(section.title).terms
            self._titled.update(title)
            parts = (
                (title, _TITLE),
                (_read(section.page).terms, _PAGE),
                (_read(section.text).terms, 1),
            )
            for terms, weight in parts:
                for term, count in terms.items():
                    self._counts[term][i] += count * weight
            lengths.append(len(text := words(f"{section.title} {section.text}")) + 10)
            spelt.update(text)
        self._spelt = sorted(spelt)
        mean = sum(lengths) / len(lengths) if lengths else 1
        self._damping = [_K1 * (1 - _B + _B * length / mean) for length in lengths]
        self._languages = [language_of(f"{each.title} {each.text}") for each in sections]

    def best(self, question: str, limit: int) -> list[Section]:
        """The sections that fit, best first. One fits by a topic, or by most of the other words."""
        asked = _read(" ".join(map(self._respelt, words(question))))
        scores: dict[int, float] = defaultdict(float)
        topical, held = set[int](), Counter[int]()
        for term, weight in asked.terms.items():
            holders = self._counts.get(term, {})
            rarity = math.log(1 + (len(self._sections) + 1) / (len(holders) + 0.5))
            # A topic's word counts twice, as itself and as the topic, so each counts for less.
            weight = min(weight, 1) * (1 if term[0] in "#~" or term in asked.loose else 0.4)
            for i, count in holders.items():
                scores[i] += weight * rarity * count / (count + self._damping[i])
            if term[0] == "#":
                topical.update(holders)
            elif term in asked.loose:
                held.update(holders.keys())
        needed = len(asked.loose) / 2
        fits = topical | {i for i, count in held.items() if count > needed}
        if language := language_of(question):
            for i in fits:
                scores[i] *= 1 if self._languages[i] in (language, None) else _OTHER_LANGUAGE
        ranked = sorted(fits, key=lambda i: (-scores[i], i))[:limit]
        return [self._sections[i] for i in ranked if scores[i] >= _CLOSE * scores[ranked[0]]]

    def _respelt(self, word: str) -> str:
        """A long word that is unknown, as the pages spell it if that is one slip away."""
        if len(word) < 6 or any(t[0] in "#~" or t in self._counts for t in _read(word).terms):
            return word
        near = process.extractOne(word, self._spelt, scorer=OSA.distance, score_cutoff=1)
        return near[0] if near and near[0][0] == word[0] and _read(word).terms else word


def language_of(text: str) -> str | None:
    """ "pl" or "en", where the letters or the small words tell."""
    found = words(text)
    polish = sum(word in _POLISH for word in found)
    polish += len(re.findall("[ąćęłńóśźż]|[crs]z|ow|ja", re.sub(r"(?i)\b(?:zł|\w*ow\b)", "", text)))
    english = sum(word in _ENGLISH for word in found) + len(re.findall("th|sh|ing|[vx]|ee", text))
    return "pl" if polish > english else "en" if english > polish else None


def _read(text: str) -> _Reading:
    found = words(re.sub("[£$€]", " usd ", text))
    line = " ".join(found)
    terms: dict[str, float] = defaultdict(float)
    named: set[str] = set()
    for topic in _topics().values():
        if matches := [match[0] for match in topic.pattern.finditer(line)]:
            named.update(" ".join(matches).split())
            mark, weight, name = "~" if topic.aspect else "#", float(len(matches)), topic.name
            while name:
                terms[mark + name] = max(terms[mark + name], weight)
                name, weight = _topics()[name].implies, weight * _IMPLIED
    loose = set()
    for word in found:
        if len(word) > 1 and not (word in _POLISH or word in _ENGLISH or stem(word) in _GENERAL):
            root = stem(re.sub("(?<=....)(?:ing|ed)$", "", word))[:_STEM_CHARS]
            terms[root] += 1
            if word not in named and word.isalpha():
                loose.add(root)
    return _Reading(terms, loose)


@cache
def _topics() -> dict[str, _Topic]:
    text = re.sub("#.*", "", Path(__file__).with_name("topics.txt").read_text(encoding="utf-8"))
    entries = re.findall(r"(?m)^(~?)(\w+)(?: > (\w+))?:(.*(?:\n .*)*)", text)
    topics = {}
    for aspect, name, implies, listed in entries:
        either = "|".join(listed.split()).replace("*", r"\w*").replace("_", " ")
        topics[name] = _Topic(name, implies, bool(aspect), re.compile(rf"\b(?:{either})\b"))
    return topics
