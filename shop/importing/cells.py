"""A row of a table as the cleaned cells of our fields."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from shop.importing import values
from shop.importing.layouts import Layout
from shop.importing.spool import Spool
from shop.importing.terms import SILENT, Terms
from shop.text import one_line, shorten

LONG_DESCRIPTION_CHARS = 5_000
_PLATFORM_ESCAPE = re.compile(r"'[-+=@\d]")  # keeps a spreadsheet from evaluating the cell
_JOINER = "\x1f"


class Row(dict[str, str]):
    """The cells that are not blank, by field."""

    __slots__ = ("number", "problem", "said", "section")

    def __init__(self, number: int) -> None:
        self.number = number
        self.problem: str | None = None
        self.said = SILENT
        """What its other columns say of its amounts."""
        self.section: dict[str, Terms] = {}
        """What the headers and notes above it say of each amount."""

    def __missing__(self, name: str) -> str:
        return ""

    def put_each(self, name: str, cells: list[str]) -> None:
        self[name] = _JOINER.join(cells)

    def each(self, name: str) -> list[str]:
        """The cells of a field that has many columns."""
        return self[name].split(_JOINER) if name in self else []


def row_of(number: int, cells: list[str], layout: Layout, spool: Spool) -> Row:
    row = Row(number)
    for name, found in layout.columns.items():
        clean = _CLEANERS.get(name, cell)
        if len(found) == 1:
            text = clean(cells[found[0]])
        elif name == "image":
            text = next(filter(None, (clean(cells[i]) for i in found)), "")
        else:
            text = _JOINER.join(clean(cells[i]) for i in found).rstrip(_JOINER)
        if text:
            row[name] = text
    if "summary" in row or "description" in row:
        summary, description = row.pop("summary", ""), row["description"]
        row["description"] = short = shorten(summary or description, values.DESCRIPTION_CHARS)
        whole = (
            description
            if summary in short or summary in description
            else (f"{summary} {description}".strip())
        )
        if whole and whole != short:
            row["long_description"] = spool.put(whole)
    return row


@lru_cache(maxsize=4096)  # most cells repeat, and then share their memory
def cell(text: str) -> str:
    text = unicodedata.normalize("NFC", one_line(text))
    return "" if text in values.BLANK else text[1:] if _PLATFORM_ESCAPE.match(text) else text


@lru_cache(maxsize=64)  # variants repeat their parent's description
def _description(text: str) -> str:
    return values.plain_text(text, LONG_DESCRIPTION_CHARS)


def _identifier(text: str) -> str:
    """A spreadsheet may have formatted it as an amount: "1001.0", "1 001"."""
    found = re.fullmatch(r"(\d+(?:[ ,]\d{3})*)(?:[.,]00?)?", text := cell(text))
    return re.sub("[ ,]", "", found[1]) if found else text


def _barcode(text: str) -> str:
    """A spreadsheet's "5.90E+12" has lost its digits, and is no barcode any more."""
    digits = re.sub(r"[.,]00?$|[ ,.-]", "", cell(text))
    return digits if re.fullmatch("[0-9]{7,14}", digits) else ""


def _lines(text: str) -> str:
    return cell(text.strip().replace("\n", ";"))


_CLEANERS: dict[str, Callable[[str], str]] = {
    **dict.fromkeys(("id", "parent_id", "number"), _identifier),
    **dict.fromkeys(("description", "summary"), _description),
    **dict.fromkeys(("item", "attribute_list"), _lines),
    "ean": _barcode,
    "image": lambda text: values.web_address(text := cell(text)) or text,
}
