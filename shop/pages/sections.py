"""Cutting a page of HTML, Markdown or text into sections, each under its heading."""

import html
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import pairwise
from typing import NamedTuple

from shop.text import one_line, shorten

PAGE_BYTES = 2_000_000
SECTION_CHARS = 1_200
_TITLE_CHARS = 120
_CLAUSE = 7  # the level of "§ 3 Dostawa" where it is no marked heading: below <h6>
GUESSED = 8  # and of any other line that only looks like one

_LEVELS = {f"h{n}": n for n in range(1, 7)} | {"summary": GUESSED, "dt": GUESSED}
_UNREAD = {"script", "style", "nav", "footer", "template", "noscript", "svg", "select", "title"}
_BLOCKS = {"p", "div", "li", "tr", "br", "dd", "section", "article", "blockquote", "pre", "details"}
_BLOCKS |= {"ul", "ol", "table", "hr", "header", "main", "aside", *_LEVELS}
VOID = ("img", "br", "hr", "input", "link", "meta", "source", "wbr")
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")  # or 12<sup>99</sup> would be 1299
_SHORTCODE = re.compile(r"\[/?[a-z]+_\w+[^\[\]]*\]")
_FRONT_MATTER = re.compile(r"\A---\n\w+:.*?\n---\n", re.S)
_MARKDOWN = re.compile(r"(?m)^(?:===|---|\|)|\*\*|__|~~|\]\(|</")
# Not "§ 3 ust. 2", which refers to a clause.
_NUMBERED = re.compile(
    r"(?P<number>(?:§|(?i:art\.|artykuł|article|section|rozdział|paragraf)) ?(?:\d+[a-z]?|[IVX]+)\b"
    r"|[IVX]+(?=\.))[ .:–—-]*(?P<rest>[^\d\s.,].*)?"
)
_UNDERLINE = re.compile(r"[-=_*]{3,}")


@dataclass(frozen=True)
class Section:
    source: str
    page: str
    """The headings above its own."""
    title: str
    text: str


class Line(NamedTuple):
    text: str
    level: int = 0
    """Of a heading."""


def of_text(text: str, source: str, title: str, *, markdown: bool) -> list[Section]:
    """Even a file that is called Markdown may be plain text, and the reverse."""
    text = re.sub("(?m)^(#{1,6})\xa0", r"\1 ", text)  # a Mac types it after "#"
    if (markdown and _MARKDOWN.search(text)) or re.search("(?m)^#{1,6} ", text):
        from markdown_it import MarkdownIt

        markup = MarkdownIt().enable(["table", "strikethrough"]).render(_FRONT_MATTER.sub("", text))
        return of_html(markup, source, title)
    return of_lines(text_lines(text), source, title)


def of_html(markup: str, source: str, title: str) -> list[Section]:
    reader = _Reader()
    reader.feed(re.sub(r"<!\[[^<>]*>?|&#\d{9,}", " ", markup))  # either makes the parser raise
    reader.close()
    reader.end_line()
    return of_lines(reader.main or reader.lines, source, one_line(html.unescape(title)))


def of_lines(lines: list[Line], source: str, title: str) -> list[Section]:
    return list(_sections(_without_contents(list(_with_clauses(lines))), source, title))


def is_numbered(text: str) -> bool:
    found = _NUMBERED.fullmatch(text)
    return bool(found and not (found["rest"] or "")[:1].islower())


def _with_clauses(lines: list[Line]) -> Iterator[Line]:
    """Terms number their clauses, and often mark them as headings in no other way."""
    taken = False
    end = Line("", 1)
    for line, below, third in zip(lines, [*lines[1:], end], [*lines[2:], end, end], strict=False):
        found = _NUMBERED.fullmatch(line.text)
        if taken or not found or not is_numbered(line.text):
            yield from [] if taken else [line]
            taken = False
            continue
        level, rest = min(line.level or _CLAUSE, _CLAUSE), found["rest"]
        if not rest:  # its title may stand under it
            heads = not third.level and not is_numbered(third.text)
            taken = heads and bool(below.level or _is_title(below.text))
            taken = taken and not is_numbered(below.text)
            yield Line(f"{line.text} {below.text}" if taken else line.text, level)
        elif line.level or _is_title(rest):
            yield Line(line.text, level)
        elif line.text.startswith("§"):  # its text runs on
            yield from (Line(found["number"], level), Line(rest))
        else:
            yield line


def _is_title(text: str) -> bool:
    short = text.endswith(".") and text.count(" ") < 2
    return text[:1].isupper() and (may_head(text[:-1] if short else text) or text.isupper())


def _without_contents(lines: list[Line]) -> list[Line]:
    """A table of contents repeats the clauses' titles, and would outrank the clauses."""
    last = {line.text: i for i, line in enumerate(lines) if line.level}
    return [
        line
        for i, (line, below) in enumerate(pairwise([*lines, Line("")]))
        if not (line.level and below.level and last[line.text] > i and is_numbered(line.text))
    ]


def _sections(lines: list[Line], source: str, page: str) -> Iterator[Section]:
    above = [Line(page)]
    body: list[str] = []
    for line in [*lines, Line("", 1)]:
        if not line.level:
            body.append(line.text)
            continue
        last = above[-1].level
        if not body and (last == line.level or last >= max(line.level, _CLAUSE)):
            body = [above[-1].text]  # it headed nothing, so it was a statement: "Free over 200 zł"
        for text in _pieces(body):
            trail = " / ".join(each.text for each in above[:-1])
            yield Section(source, trail, shorten(above[-1].text, _TITLE_CHARS), text)
        above, body = [*(each for each in above if each.level < line.level), line], []


def _pieces(lines: list[str]) -> Iterator[str]:
    """A long section in parts, which end at a line's or a sentence's end where they can."""
    piece = ""
    for line in lines:
        sentences = re.split(r"(?<=[.!?]) ", line) if len(line) > SECTION_CHARS else [line]
        for part in (part for each in sentences for part in textwrap.wrap(each, SECTION_CHARS)):
            if piece and len(piece) + len(part) >= SECTION_CHARS:
                yield piece
                piece = ""
            piece += f"\n{part}" if piece else part
    if piece:
        yield piece


def text_lines(text: str) -> list[Line]:
    """In plain text, a heading is a short line that is no sentence, after a gap or a full stop."""
    raw = ["" if _UNDERLINE.fullmatch(line) else line for line in map(one_line, text.split("\n"))]
    while raw and not raw[-1]:
        raw.pop()
    lines: list[Line] = []
    for before, line, after in zip(["", *raw], raw, [*raw[1:], None], strict=False):
        opens = not before or before.endswith(".")
        heads = opens and after is not None and not after[:1].islower() and may_head(line)
        if heads and lines and lines[-1].level:  # two in a row: a page's title, or else content
            heads = len(lines) == 1 or (lines[-1].text.isupper() and not line.isupper())
            lines[-1] = Line(lines[-1].text, 1) if heads else lines[-1]
        if line:
            lines.append(Line(line.rstrip(":"), GUESSED) if heads else Line(line))
    return lines


def may_head(line: str) -> bool:
    """A line with a price, an address or a value after a colon is content."""
    content = r"[.,;!]$|@|^[-*•]|: \S|\d[ ,.-]?\d\d\d|\d ?(?:zł|PLN|EUR|USD)|[£$€]"
    return line.endswith("?") or (0 < len(line) <= 60 and not re.search(content, line))


def _is_withdrawn(tag: str, attrs: dict[str, str | None]) -> bool:
    """Struck out, or hidden for good. A folded answer has an id or a class, to be opened by."""
    style = "".join((attrs.get("style") or "").lower().split())
    hidden = "hidden" in attrs or "display:none" in style
    struck = tag in ("del", "s", "strike") or "line-through" in style
    return struck or (hidden and attrs.keys() <= {"hidden", "style"})


class _Reader(HTMLParser):
    """The lines of a page. Those within <main> are also kept apart, to leave out a site's menus."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[Line] = []
        self.main: list[Line] = []
        self._open = dict.fromkeys([*_UNREAD, "main", "b", "strong", "li", "tr", "sup"], 0)
        self._parts: list[str] = []
        self._level = 0
        self._all_bold = True
        self._centred = False
        self._link = ""
        self._withdrawn, self._depth = "", 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._withdrawn == "p" and tag in _BLOCKS and tag != "br":  # it needs no end tag
            self._depth = 0
        if self._depth:
            self._depth += tag == self._withdrawn
        elif tag not in VOID and _is_withdrawn(tag, dict(attrs)):
            self._withdrawn, self._depth = tag, 1
        if tag in _BLOCKS:
            self._open["sup"] = 0
            self._break(tag)
            self._centred = tag == "p" and any("center" in (value or "") for _, value in attrs)
            self._level = 0 if tag == "dd" else _LEVELS.get(tag, self._level)
        elif tag in ("td", "th") and "".join(self._parts).strip():
            self._parts.append(" | ")
        elif tag == "a":
            self._link = dict(attrs).get("href") or ""
        if tag in self._open:
            self._open[tag] = 1 if tag in ("li", "tr") else self._open[tag] + 1

    def handle_endtag(self, tag: str) -> None:
        if self._depth:
            self._depth -= tag == self._withdrawn
        if tag in _BLOCKS:
            self._break(tag)
        if tag in _LEVELS:
            self._level = 0
        elif tag == "a" and self._link.startswith(("mailto:", "tel:")):
            address = self._link.partition(":")[2].partition("?")[0]
            if address not in "".join(self._parts[-3:]).replace(" ", ""):
                self.handle_data(f" ({address})")
        for closed in {"ul": ["li"], "ol": ["li"], "table": ["tr"]}.get(tag, [tag]):
            if self._open.get(closed):
                self._open[closed] -= 1

    def handle_data(self, data: str) -> None:
        if not self._depth and not any(self._open[tag] for tag in _UNREAD):
            self._parts.append(data.translate(_RAISED) if self._open["sup"] else data)
            if data.strip(" \n:\xa0") and not (self._open["b"] or self._open["strong"]):
                self._all_bold = False

    def _break(self, tag: str) -> None:
        if tag in ("p", "div", "br") and (self._open["tr"] or self._level):
            self._parts.append(" ")  # a row or a heading stays one line
        else:
            self.end_line()

    def end_line(self) -> None:
        if text := one_line(_SHORTCODE.sub(" ", "".join(self._parts))):
            apart = self._all_bold or self._centred
            stands_out = apart and not self._open["li"] and not self._open["tr"]
            level = self._level or (GUESSED if stands_out and may_head(text) else 0)
            line = Line(text.rstrip(":") if level else text, level)
            self.lines.append(line)
            if self._open["main"]:
                self.main.append(line)
        self._parts, self._all_bold, self._centred = [], True, False
