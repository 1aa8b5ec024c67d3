"""A PDF's text as paragraphs and headings. The file itself has only printed lines and fonts."""

import math
import re
from collections import Counter
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple
from unicodedata import normalize

from shop.database import ShopError
from shop.pages.sections import GUESSED, Line, is_numbered, may_head, text_lines
from shop.text import one_line

if TYPE_CHECKING:
    from pypdf import PageObject

MAX_PAGES = 200
_STAMP_CHARS = 40  # a scanner may add a line of its own
_PAGE_NUMBER = re.compile(r"(?i)\W*(?:page|strona|str\.)? ?#(?: ?(?:/|of|z) ?\d{1,3})?\W*")
_LIGATURES = {code: normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}  # "fi" as one
_LIST_ITEM = re.compile(r"[-–•*]|\w{1,2}\)|\d{1,2}\.(?!\d\d)")


class _Printed(NamedTuple):
    text: str
    size: int
    bold: bool


def lines(name: str, data: bytes, most_chars: int) -> list[Line]:
    printed = _without_margins(_pages(name, data, most_chars))
    if not printed:
        return []
    sizes = Counter[int]()
    for each in printed:
        sizes[each.size] += len(each.text)
    usual = sizes.most_common(1)[0][0]
    larger = sorted((size for size in sizes if size > usual * 1.1), reverse=True)
    full = max(40, 0.7 * sorted(len(each.text) for each in printed)[len(printed) * 9 // 10])
    found: list[Line] = []
    wrapped = False
    for text, size, bold in printed:
        if size in larger and len(text) <= 120:
            level = min(larger.index(size) + 1, 6)
        else:
            level = GUESSED if bold and may_head(text) and not text[0].islower() else 0
        starts = _LIST_ITEM.match(text) or (is_numbered(text) and not text.endswith("."))
        goes_on = found and found[-1].level == level and not starts
        if goes_on and (text[0].islower() or (wrapped and not level)):
            found[-1] = Line(f"{found[-1].text} {text}", level)
        else:
            found.append(Line(text, level))
        wrapped = len(text) >= full and not text.endswith((".", ":", "?", "!"))
    if any(line.level for line in found[1:]):
        return found
    return text_lines("\n".join(line.text for line in found))  # all in one font


def _pages(name: str, data: bytes, most_chars: int) -> list[list[_Printed]]:
    from pypdf import PdfReader

    pages, scanned, chars = [], 0, 0
    try:
        reader = PdfReader(BytesIO(data))
        if len(reader.pages) > MAX_PAGES:
            raise ShopError(f"{name} has over {MAX_PAGES} pages, the limit.")
        for page in reader.pages:
            pages.append(printed := _printed(page))
            length = sum(len(each.text) for each in printed)
            scanned += length < _STAMP_CHARS and (not length or bool(page.images))
            if (chars := chars + length) > most_chars:
                raise ShopError(f"{name} has over {most_chars:,} characters, the limit.")
    except ShopError:
        raise
    except Exception:  # a damaged file makes pypdf raise almost anything
        raise ShopError(f"{name} is not a PDF file, or is damaged or has a password.") from None
    if scanned > len(pages) / 2:
        raise ShopError(
            f"{name} has no text on {scanned} of its {len(pages)} pages, and seems to be a scan."
            " Give the file that it was printed from, or run it through OCR first."
        )
    return pages


def _printed(page: "PageObject") -> list[_Printed]:
    rows: list[list[_Printed]] = [[]]

    def see(text: str, cm: list[float], tm: list[float], font: Any, size: float) -> None:
        scaled = round(size * math.hypot(*tm[2:4]) * math.hypot(*cm[2:4]))
        bold = "bold" in str((font or {}).get("/BaseFont", "")).lower()
        for i, part in enumerate(text.split("\n")):
            if i:
                rows.append([])
            rows[-1].append(_Printed(part, scaled, bold))

    page.extract_text(visitor_text=see)
    found = []
    for runs in rows:
        if text := one_line("".join(run.text for run in runs).translate(_LIGATURES)):
            inked = [run for run in runs if run.text.strip()]
            found.append(_Printed(text, min(r.size for r in inked), all(r.bold for r in inked)))
    return found


def _without_margins(pages: list[list[_Printed]]) -> list[_Printed]:
    """Without page numbers, and with a running head or foot only where it first stands."""
    edges = [
        {each: _without_number(each.text, number) for each in page[:2] + page[-2:]}
        for number, page in enumerate(pages, 1)
    ]
    counts = Counter(text for edge in edges for text in set(edge.values()))
    kept, seen = [], set()
    for page, edge in zip(pages, edges, strict=True):
        for each in page:
            text = edge.get(each, "")
            running = counts[text] > max(1, len(pages) / 2) and not is_numbered(each.text)
            if _PAGE_NUMBER.fullmatch(text) or (running and (text in seen or text != each.text)):
                continue
            seen.add(text)
            kept.append(each)
    return kept


def _without_number(text: str, page: int) -> str:
    return re.sub(rf"(?<![^ -]){page}(?=(?: ?(?:/|of|z) ?\d+)?[ -]*$)", "#", text, count=1)
