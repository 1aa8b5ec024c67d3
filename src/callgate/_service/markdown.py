"""A reply's Markdown as a tree that the page builds, with no HTML and no images.

A node is text, or `[tag, properties, *children]`. A model can be talked into writing any address,
so a link is live only if it is on the site's origins or a tool returned it.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, TypeAlias
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from callgate import Call

Node: TypeAlias = str | list[Any]

MOST_CHARS = 50_000
"""Of one conversation's replies, from the newest. It bounds what a reload costs."""

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_ADDRESS = re.compile(r"""https?://(?:[^\s<>"\\`()\[\]]|\([^\s<>"\\()]{0,200}\))+""", re.I)
# With its slash escaped, https://post.example/@a.example would lead to a.example.
_PLAIN_HOST = re.compile(r"https?://[^/?#%]+([/?#]|$)", re.I)
_MARKUP = re.compile(r"[\n*_`~\[<>#\\&]|://|^(\d+[.)]|[-+])")


def is_on(origins: Iterable[str], address: str) -> bool:
    """By its first characters, which no browser can read as another host."""
    starts = tuple(origin + end for origin in origins for end in "/?#")
    return f"{address}/".lower().startswith(starts)


class Links:
    """The addresses that may be live in one conversation."""

    def __init__(self, origins: Sequence[str], calls: Iterable[Call] = ()) -> None:
        self._origins, self._calls = origins, calls
        self._returned: set[str] | None = None
        self.has_refused = False

    def allow(self, address: str) -> bool:
        if is_on(self._origins, address):
            return True
        if self._returned is None:
            self._returned = set(_returned(self._calls))
        allowed = bool(_PLAIN_HOST.match(address)) and unquote(address) in self._returned
        self.has_refused |= not allowed
        return allowed


def tree(text: str, links: Links) -> list[Node] | None:
    """`None` for text that reads the same as it is."""
    if not _MARKUP.search(text):
        return None
    return _nodes(_parse(text), links)


def plain(text: str, links: Links) -> list[Node] | None:
    """What a person typed: only its addresses are read."""
    return [["p", {}, *_with_addresses(text, links)]] if "://" in text else None


@lru_cache(maxsize=256)  # a reload draws every reply again
def _parse(text: str) -> list[Token]:
    return _PARSER.parse(text)


def _nodes(tokens: Sequence[Token], links: Links) -> list[Node]:
    root: list[Any] = []
    open_nodes, limit, in_link = [root], _PARSER.options["maxNesting"], False
    for token in tokens:
        in_link = token.nesting == 1 if token.tag == "a" else in_link
        if token.hidden:  # the paragraph in a tight list's item
            continue
        if token.nesting == 1:
            # Emphasis nests without limit, and JSON does not.
            too_deep = len(open_nodes) > limit and token.tag != "a"
            open_nodes.append(open_nodes[-1] if too_deep else [token.tag, _properties(token)])
        elif token.nesting == -1:
            if (node := open_nodes.pop()) is not open_nodes[-1]:
                open_nodes[-1] += _link(node, links) if token.tag == "a" else [node]
        elif token.type == "text" and not in_link:
            open_nodes[-1] += _with_addresses(token.content, links)
        else:
            open_nodes[-1] += _leaf(token, links)
    return root


def _properties(token: Token) -> dict[str, Any]:
    if style := token.attrs.get("style"):
        return {"className": str(style).removeprefix("text-align:")}
    return {name: token.attrs[name] for name in ("href", "start") if name in token.attrs}


def _leaf(token: Token, links: Links) -> list[Node]:
    match token.type:
        case "inline":
            return _nodes(token.children or [], links)
        case "softbreak" | "hardbreak":
            return [["br", {}]]
        case "hr":
            return [["hr", {}]]
        case "code_inline":
            return [["code", {}, token.content]]
        case "fence" | "code_block":
            return [["pre", {}, token.content.rstrip("\n")]]
    return [token.content]  # also an image, of which its description is left


def _link(node: list[Any], links: Links) -> list[Node]:
    """A link that is not live keeps its words, and shows its address as text."""
    _, properties, *label = node
    if links.allow(address := properties["href"]):
        return [node]
    is_its_own_label = label in ([address], [unquote(address)], [address.removeprefix("mailto:")])
    return label if is_its_own_label or not address else [*label, f" ({address})"]


def _with_addresses(text: str, links: Links) -> Iterator[Node]:
    done = 0
    for start, address in _addresses(text):
        if links.allow(address):
            yield from filter(None, (text[done:start], ["a", {"href": address}, address]))
            done = start + len(address)
    if text[done:]:
        yield text[done:]


def _addresses(text: str) -> Iterator[tuple[int, str]]:
    """Each with its place, and without the punctuation that follows it in a sentence."""
    return ((found.start(), found[0].rstrip(".,;:!?'*”»")) for found in _ADDRESS.finditer(text))


def _returned(calls: Iterable[Call]) -> Iterator[str]:
    """Not one that the model had sent by then: a search may repeat its words in the result."""
    sent: list[str] = []
    for call in calls:
        sent.append(unquote(json.dumps(call.arguments, default=str, ensure_ascii=False)).lower())
        found = {unquote(each) for _, each in _addresses(call.result or "")}
        for address in found if call.outcome == "ok" else ():
            rest = address.lower().partition("://")[2].rstrip("/")
            if not any(rest in each for each in sent):
                yield address
