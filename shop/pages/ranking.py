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

from shop.pages.sections import Section
from shop.text import stem, words

_POLISH = frozenset(
    words(
        "a aby albo ale bardzo bez bo by być był była było będzie będą będę chciałabym chciałam "
        "chciałbym chciałem chcę ci co coś czego czemu cześć czy czym da dla dlaczego do dobry "
        "dostanę dostać dziękuję gdy gdzie go hej i ich ile iloma ilu im inny ja jak jaka jaki "
        "jakich jakie jakiej jakieś jakim jakimi jakiś jako jakoś jaką je jego jej jest jestem "
        "jesteście jeszcze jeśli jeżeli już kto ktoś która które który lecz lub ma macie mam mamy "
        "mi mnie mogą mogę mogłabym moi moich moim moja moje mojego mojej moją może możecie "
        "możesz można muszę mógłbym mój na nam nas nasz nasze nie niej nim o od oferujecie około "
        "one oni ono oraz państwo po pod potrzebuję proszę przez przy robić się sobie są ta tak "
        "także tam te tego tej temu ten też to trzeba tu twoje ty tych tylko tym tymi u w wam "
        "wami was wasz wasza wasze waszego waszej waszych waszym we wiedzieć witam więc więcej z "
        "za ze zostanie zrobić że żeby"
    )
)
_ENGLISH = frozenset(
    words(
        "a about actually after all also am an and any anyone anything are arent as at be been "
        "before being both but by can could did didnt do does doesnt doing dont each every for "
        "from get give go got had happens has have he hello her hi his how i id if ill im in into "
        "is isnt it its ive just know like long many may me more most much must my need no not of "
        "offer on only or other our own please really same she should so some still such tell "
        "than thanks that the their them then there these they this those to too up us use very "
        "want was we were what whats where whether which while who why will with wont would you "
        "your"
    )
)
# Every page of every shop has these.
_GENERAL = frozenset(
    stem(word)
    for word in words(
        "bought buy customer dostać dostałam dostałem goods informacje information item klient "
        "kupić kupiłam kupiłem make order ordered otrzymam otrzymać otrzymałam otrzymałem policy "
        "polityka possible product produkt purchase receive received rzecz sell shop sprzedajecie "
        "sklep something store stuff take takes thing towar zakup zakupy zamówienie zamówić "
        "zamówię zamówiłam zamówiłem zasady"
    )
)
_STEM_CHARS = 6  # longer stems are cut, which joins "personalised" to "personalisation"
_K1, _B = 1.2, 0.6
# Weights, against 1 for a word of the text.
_TITLE, _PAGE, _IMPLIED, _HINTED = 3.0, 0.7, 0.5, 0.7
_NAMED = 0.4  # a topic's word also counts as the topic
# What is left of the score of a section in the other language, or on an unasked special case.
_FOREIGN, _SPECIAL = 0.35, 0.7
_CLOSE = 0.35  # of the best score, below which a section is left out


class _Topic(NamedTuple):
    term: str
    """Its name after "#", or an aspect's after "~", to tell it from a word's stem."""
    implies: str
    sure: re.Pattern[str]
    hint: re.Pattern[str]


class _Reading(NamedTuple):
    terms: dict[str, float]
    sure: set[str]
    """The topics that it names beyond doubt."""
    loose: set[str]
    """The stems of the words that name no topic."""

    def having(self, mark: str) -> dict[str, float]:
        return {term: min(weight, 1) for term, weight in self.terms.items() if term[0] == mark}

    def paired(self, assumed: dict[str, float]) -> dict[str, float]:
        """With a term for each topic and aspect that meet, since "14 days" may be of anything."""
        topics, aspects = self.having("#") or assumed, self.having("~")
        return self.terms | {
            f"+{t}{a}": topics[t] ** 2 * aspects[a] for t in topics for a in aspects
        }


class Ranking:
    def __init__(self, sections: Sequence[Section]) -> None:
        self._sections = sections
        self._counts: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        self._special: list[set[str]] = []
        self._titled: dict[tuple[str, ...], list[int]] = defaultdict(list)
        narrow = {topic.term for topic in _topics().values() if topic.implies}
        lengths, spelt = [], set()
        for i, section in enumerate(sections):
            page, title = _read(section.page), _read(section.title)
            if heading := tuple(words(section.title)):
                self._titled[heading].append(i)
            subject = title.having("#") or page.having("#")
            sentences = map(_read, re.split(r"(?<=[.!?]) |\n", section.text))
            parts = [(page.terms, _PAGE), (title.paired(subject), _TITLE)]
            for terms, weight in parts + [(each.paired(subject), 1) for each in sentences]:
                for term, count in terms.items():
                    self._counts[term][i] += count * weight
            named = {term for term, weight in title.having("#").items() if weight == 1}
            self._special.append(named & narrow)
            lengths.append(len(text := words(f"{section.title} {section.text}")) + 10)
            spelt.update(text)
        self._spelt = sorted(spelt)
        mean = sum(lengths) / len(lengths) if lengths else 1
        self._damping = [_K1 * (1 - _B + _B * length / mean) for length in lengths]
        self._languages = [language_of(f"{each.title} {each.text}") for each in sections]

    @property
    def titles(self) -> list[str]:
        return list(dict.fromkeys(section.title for section in self._sections))

    def best(self, question: str, limit: int) -> list[Section]:
        """The sections that fit, best first. Those with the question as their title lead."""
        named = [self._sections[i] for i in self._titled.get(tuple(words(question)), ())]
        return list(dict.fromkeys(named + self._by_score(question, limit)))[:limit]

    def _by_score(self, question: str, limit: int) -> list[Section]:
        asked = _read(" ".join(map(self._respelt, words(question))))
        if not asked.loose and not asked.having("#") and asked.having("~"):
            asked.terms["#delivery"] = _IMPLIED  # "When will I get my order?"
        for topic in _topics().values():  # "track my parcel" is about tracking, more than parcels
            if topic.term in asked.sure and topic.implies:
                asked.terms[f"#{topic.implies}"] = _IMPLIED
        scores: dict[int, float] = defaultdict(float)
        for term, weight in asked.paired({}).items():
            holders = self._counts.get(term, {})
            weight = min(weight, 1) * (1 if term[0] in "#~+" or term in asked.loose else _NAMED)
            weight *= math.log(1 + (len(self._sections) + 1) / (len(holders) + 0.5))
            for i, count in holders.items():
                scores[i] += weight * count / (count + self._damping[i])
        if not (fits := self._fits(asked)):
            return []
        language = (
            language_of(question) or self._languages[max(sorted(fits), key=scores.__getitem__)]
        )
        for i in fits:
            if language and self._languages[i] not in (language, None):
                scores[i] *= _FOREIGN
            if self._special[i] and self._special[i].isdisjoint(asked.terms):
                scores[i] *= _SPECIAL
        ranked = sorted(fits, key=lambda i: (-scores[i], i))[:limit]
        return [self._sections[i] for i in ranked if scores[i] >= _CLOSE * scores[ranked[0]]]

    def _fits(self, asked: _Reading) -> set[int]:
        """A section fits by a topic, or by most of the other words. A hint needs their support."""
        held = Counter[int]()
        for term in asked.loose:  # a word counts twice in a heading
            held.update({i: 1 + (n >= _TITLE) for i, n in self._counts.get(term, {}).items()})
        fits = {i for i, count in held.items() if count > len(asked.loose) / 2}
        if asked.sure or not asked.loose or fits:
            fits.update(i for term in asked.having("#") for i in self._counts.get(term, ()))
        return fits

    def _respelt(self, word: str) -> str:
        """A long word that is unknown, as the pages spell it if that is one slip away."""
        if len(word) < 6 or any(t[0] in "#~" or t in self._counts for t in _read(word).terms):
            return word
        near = process.extractOne(word, self._spelt, scorer=OSA.distance, score_cutoff=1)
        return near[0] if near and near[0][0] == word[0] and _read(word).terms else word


def language_of(text: str) -> str | None:
    """Polish or English, where the letters or the small words tell."""
    found, text = words(text), text.lower()
    polish = sum(word in _POLISH for word in found)
    polish += len(re.findall("[ąćęłńóśźż]|[crs]z|ow|ja", re.sub(r"\b(?:zł\b|\w*ow\b)", "", text)))
    english = sum(word in _ENGLISH for word in found) + len(re.findall("th|sh|ing|[vx]|ee", text))
    return "pl" if polish > english else "en" if english > polish else None


def _read(text: str) -> _Reading:
    found = words(re.sub("[£$€]", " usd ", text))
    line = " ".join(found)
    reading = _Reading(defaultdict(float), set(), set())
    named: set[str] = set()
    for topic in _topics().values():
        sure, hints = ([m[0] for m in each.finditer(line)] for each in (topic.sure, topic.hint))
        named.update(" ".join(sure + hints).split())
        if sure and topic.term[0] == "#":
            reading.sure.add(topic.term)
        weight = len(sure) or _HINTED * bool(hints)
        while weight:
            reading.terms[topic.term] = max(reading.terms[topic.term], weight)
            if not topic.implies:
                break
            topic, weight = _topics()[topic.implies], weight * _IMPLIED
    for word in found:
        if len(word) > 1 and not (word in _POLISH or word in _ENGLISH or stem(word) in _GENERAL):
            root = stem(re.sub("(?<=....)(?:ing|ed)$", "", word))[:_STEM_CHARS]
            reading.terms[root] += 1
            if word not in named and word.isalpha():
                reading.loose.add(root)
    return reading


@cache
def _topics() -> dict[str, _Topic]:
    def compiled(listed: str) -> re.Pattern[str]:
        either = "|".join(listed.split()).replace("*", r"\w*").replace("_", " ")
        return re.compile(rf"\b(?:{either})\b" if either else "(?!)")

    text = re.sub("#.*", "", Path(__file__).with_name("topics.txt").read_text(encoding="utf-8"))
    entries = re.findall(r"(?m)^(~?)(\w+)(?: > (\w+))?:(.*(?:\n .*)*)", text)
    return {
        name: _Topic((mark or "#") + name, implies, *map(compiled, listed.partition(" ? ")[::2]))
        for mark, name, implies, listed in entries
    }
