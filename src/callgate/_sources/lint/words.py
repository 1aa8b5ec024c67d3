"""What the linter knows about words, in English and Polish."""

import json
import math
import re

from langchain_core.tools import BaseTool

from callgate._seams import definition
from callgate._util.text import unaccented


def _set(text: str) -> frozenset[str]:
    return frozenset(unaccented(text).split())


READ_VERBS = _set(
    "get list search find lookup look fetch retrieve read show view check count calculate compute"
    " describe query estimate preview validate verify compare convert think is has can"
    " pobierz szukaj wyszukaj znajdź sprawdź oblicz pokaż"
)
CERTAIN_WRITE_VERBS = _set(
    "cancel create delete destroy erase insert modify remove revoke send terminate wipe"
    " anuluj anuluje usuń usuwa wyślij wysyła utwórz tworzy"
)
# Many of these are nouns too, as in `refund_policy`.
WRITE_VERBS = CERTAIN_WRITE_VERBS | _set(
    "activate add apply approve archive assign ban block book buy change charge clear close"
    " deactivate deploy disable drop edit email enable exchange execute grant invite issue kill"
    " mark merge move patch pay place post publish purchase purge put refund register rename"
    " replace reserve reset restart save schedule sell set submit subscribe transfer unsubscribe"
    " update upload upsert withdraw write"
    " dodaj dodaje zmień zmienia zapisz zapisuje zapłać zamów zarezerwuj ustaw"
)
_SMALL_WORDS = _set(
    "a an the of for to from by in on at with and or it its this that these is are be as about"
    " when if not no do does don t s use used only related you your can will given any all some one"
    " i w z na do dla o się nie to ten ta lub oraz"
)
EVASIVE = _set(
    "stuff thing something anything everything various misc miscellaneous general generic etc"
    " handle manage helper useful todo tbd fixme coś rzeczy różne"
)
_EMPTY_WORDS = EVASIVE | _set(
    "data info information input output result value item object process perform"
    " run execute call work action operation task tool function func fn method util"
    " utility needed necessary appropriate relevant other my new main test foo bar tmp"
    " description here get request dane robi narzędzie"
)
_SYNONYMS = {
    **dict.fromkeys(("fetch", "retrieve", "lookup", "look", "read", "show", "return"), "get"),
    **dict.fromkeys(("find", "query"), "search"),
    **dict.fromkeys(("remove", "erase"), "delete"),
    **dict.fromkeys(("edit", "modify", "change"), "update"),
}
_PADDING = _set("up info information data detail details v tool new old")

BOUNDARY = re.compile(
    r"\b(never|only|instead|unless|avoid|except|cannot|rather than|prefer|nigdy|tylko|wyłącznie"
    r"|zamiast)\b|(\bnot|n['’]t|\bnie)\b(?! (be )?(found|exist|known|given|set|istnieje|ma)\b)",
    re.IGNORECASE,
)
EXAMPLE = re.compile(
    r"\b(e\.?g\b|examples?\b|such as|like\b|for instance|as in\b|one of\b|np\.|przykład|YYYY)"
    r"|(?<!\w)['\"`„“].+['\"`”]|\w-?\d{2}|\w@\w",
    re.IGNORECASE,
)
FREE_TEXT = _set(
    "answer body comment content description explanation feedback message note notes prompt"
    " question reason subject summary text thought title"
)


def words(text: str) -> list[str]:
    """Lower-case words without accents, with snake_case and camelCase taken apart."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unaccented(text)).lower())


def stem(word: str) -> str:
    """Enough to match `cancels` with `cancel`, and `processes` with `process`."""
    return re.sub(r"(?<=ss|ch|sh)es$|(?<=..[^s])s$", "", re.sub(r"(?<=..)ies$", "y", word))


def concrete_words(text: str) -> set[str]:
    return {stem(word) for word in words(text) if word not in _SMALL_WORDS} - _EMPTY_WORDS


def gist(description: str) -> frozenset[str]:
    """The words that carry a description's meaning, with synonyms made one."""
    stems = (stem(word) for word in words(description) if word not in _SMALL_WORDS)
    return frozenset(_SYNONYMS.get(word, word) for word in stems) - _PADDING


def name_gist(name: str) -> tuple[str, ...]:
    """Keeps order and plurals, which tell `km_to_miles` from `miles_to_km`, and one from many."""
    return tuple(_SYNONYMS.get(word, word) for word in words(name) if word not in _PADDING)


def estimate_tokens(tool: BaseTool) -> int:
    """Count the pieces that a tokenizer splits first, and long ones as several."""
    text = json.dumps(definition(tool), ensure_ascii=False, separators=(",", ":"))
    pieces = re.findall(r"[A-Z]*[^\W\d_A-Z]+|[A-Z]+|\d{1,3}|[^\w\s]{1,4}", text)
    return sum(math.ceil(len(piece) / (10 if piece.isascii() else 3)) for piece in pieces)
