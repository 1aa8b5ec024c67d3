"""Text as it is compared and shown: folded, cut into words, stemmed, or made plain."""

import re
from functools import lru_cache

from callgate import unaccented

_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
_CONTROL = re.compile(
    "[\x00-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff\U000e0000-\U000e007f]"
)
# Polish case endings, folded, and English plurals. The shortest stem has three letters.
_ENDING = re.compile(
    r"(?<=...)(?:i?(?:ami|ach|ego|emu|owi|ych|ymi|ej|em|om|ow|ym|[aeouy])|ich|imi|im|ies|es|ii?)$"
    r"|(?<=..[^s])s$"
)
_FLEETING_E = re.compile(r"(?<=..)i?e(?=[bcklnrw]$)")


def fold(text: str) -> str:
    """Lower case, without diacritics."""
    if text.isascii():
        return text.lower()
    return unaccented(text.casefold().replace("™", "").replace("’", "'").replace("×", "x"))


def words(text: str) -> list[str]:
    """Folded words and numbers, so that "16GB" is "16 gb" and "1,5" is "1.5"."""
    text = fold(text).replace("'", "").replace("+", " plus ")
    return _WORD.findall(text.replace(",", "."))


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    """What the forms of a folded word share: "sluchawki" and "sluchawek" give "sluchawk"."""
    # The locative changes the last consonant: klawiaturze, tablecie, słuchawce.
    for ending, consonant in (("rze", "r"), ("cie", "t"), ("dzie", "d")):
        if word.endswith(ending) and len(word) > len(ending) + 3:
            word = word.removesuffix(ending) + consonant
            break
    else:
        word = _ENDING.sub("", word, count=1)
    return _FLEETING_E.sub("", re.sub("c$", "k", re.sub("rz$", "r", word)))


def one_line(text: str) -> str:
    """Without control characters, which terminals obey and PostgreSQL refuses."""
    return " ".join((text if text.isprintable() else _CONTROL.sub(" ", text)).split())


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit].rsplit(" ", 1)[0][: limit - 1] + "…"


def order_key(number: str) -> str:
    """An order's number as it is stored and compared."""
    return one_line(number).lower().lstrip("# ")
