"""Flags, text and addresses as people and platforms write them."""

import html
import re

from shop.text import fold, one_line, shorten, words

DESCRIPTION_CHARS = 200

BLANK = {"-", "–", "—", "n/a", "N/A", "NULL", "null", "NaN", "b.d.", "b/d"}
_YES = {"1", "true", "yes", "y", "tak", "t", "prawda", "x", "continue", "notify"}
_NO = {"0", "false", "no", "n", "nie", "falsz", "deny"}
_IN_STOCK = _YES | {"in stock", "instock", "available", "dostepny", "dostepna", "dostepne", "jest"}
_IN_STOCK |= {"w magazynie", "na stanie", "duzo", "malo", "low stock"}
_SOLD_OUT = _NO | {"out of stock", "outofstock", "sold out", "unavailable", "brak", "wyprzedany"}
_SOLD_OUT |= {"niedostepny", "niedostepna", "niedostepne", "brak w magazynie", "brak na stanie"}
BACKORDER = {"backorder", "onbackorder", "on backorder", "na zamowienie", "preorder"}
_SHOWN = _YES | {"visible", "catalog", "search", "both", "active", "published", "publish"}
_SHOWN |= {"enabled", "aktywny", "aktywna", "widoczny", "opublikowany", "catalog, search"}
_SHOWN |= {"3", "4"}  # Magento's numbers for where a product is shown
_HIDDEN = _NO | {"-1", "2", "hidden", "none", "draft", "archived", "unlisted", "private", "pending"}
_HIDDEN |= {"disabled", "inactive", "discontinued", "deleted", "paused", "not visible individually"}
_HIDDEN |= {"ukryty", "ukryta", "nieaktywny", "nieaktywna", "niewidoczny", "szkic", "wycofany"}
_HIDDEN |= {"unpublished", "not published", "trash", "nieopublikowany", "wylaczony", "archiwalny"}
_HIDDEN |= {"ukryte", "nieaktywne", "niewidoczna", "wycofana", "wycofane", "prywatny"}
_TOTAL = re.compile(r"(grand |sub)?total|sum|razem|suma|lacznie|ogolem")


class UnreadableError(ValueError):
    """A cell that cannot be read for certain. The message says why."""

    def __init__(self, text: str, why: str) -> None:
        super().__init__(f'"{shorten(text, 60)}" {why}')


def _flag(text: str, yes: set[str], no: set[str]) -> bool | None:
    text = re.sub(r"[.,]0+$", "", fold(text)).replace("_", " ")
    return True if text in yes else False if text in no else None


def is_yes(text: str) -> bool | None:
    return _flag(text, _YES, _NO)


def is_in_stock(text: str) -> bool | None:
    if re.fullmatch(r"(> ?[0-9]+|[1-9][0-9]*\+|∞)( ?szt\.?)?", text):
        return True
    return _flag(text, _IN_STOCK | BACKORDER, _SOLD_OUT) if text else None


def is_hidden(text: str) -> bool | None:
    """What a cell says under a header such as "Hidden"."""
    if (said := is_yes(text)) is not None or (shown := is_shown(text)) is None:
        return said
    return not shown


def is_shown(text: str) -> bool | None:
    return _flag(text, _SHOWN, _HIDDEN)


def plain_text(markup: str, limit: int = DESCRIPTION_CHARS) -> str:
    """The start of a description, without HTML, shortcodes or WooCommerce's escaped newlines."""
    text = markup[:50_000].replace("\\r", " ").replace("\\n", " ")
    for _ in range(2):  # some exports escape their HTML
        if "<" not in text and "&" not in text:
            break
        text = re.sub(r"(?is)<(script|style)\b.*?(?:</\1\s*>|$)|<!--.*?(?:-->|$)", " ", text)
        text = re.sub(r"(?i)</?(?:b|i|em|strong|span|a|u|sup)\b[^<>]*>", "", text)
        text = html.unescape(re.sub(r"<[/!?a-zA-Z][^<>]*(?:>|$)|&#\d{9,}", " ", text))
    if "[" in text or "{{" in text:
        text = re.sub(r"\[(?:/\w|[a-z]+_\w|[a-z]+ \w+=)[^\[\]]*\]|\{\{[^{}]*\}\}", " ", text)
    return shorten(one_line(text.lstrip()[: limit * 10]), limit)


def is_total(name: str) -> bool:
    return len(name) < 20 and bool(_TOTAL.fullmatch(phrase(name)))


def web_address(text: str) -> str | None:
    """The first address of a list, if a browser can open it."""
    first = re.split(r"[,;| ] *(?=https?://)|[,;|] |[,;|]$", text, maxsplit=1)[0].strip()
    first = f"https://{first}" if first.startswith("www.") else first
    whole = len(first) <= 2_000 and re.fullmatch(r'(?i)https?://[^\s/<>"@]+(/[^<>"]*)?', first)
    return first.replace(" ", "%20") if whole else None


def phrase(text: str) -> str:
    return " ".join(words(text))
