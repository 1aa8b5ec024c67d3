"""The site's pages and posts: which are read by default, and their text without products."""

import html
from collections.abc import Iterator
from html.parser import HTMLParser
from itertools import islice
from urllib.parse import unquote

from shop.backend import Page
from shop.pages.sections import PAGE_BYTES, VOID, Section, of_html
from shop.text import words
from shop.woocommerce.api import PAGE_SIZE, Api
from shop.woocommerce.replies import Post, text

# The whole title has to be made of these, so that "Thank you for your contact" is not read.
_TOPICS = frozenset(
    words(
        "terms conditions delivery shipping return returns refund refunds complaints contact"
        " regulamin dostawa dostawy wysyłka wysyłki zwrot zwroty zwrotu zwrotów reklamacje"
        " reklamacja reklamacji odstąpienie kontakt kontaktowe"
    )
)
_AROUND = frozenset(
    words(
        "and of us our policy information info details service sale shop store costs rates times"
        " methods payment payments exchanges warranty i oraz od polityka zasady warunki sklepu"
        " internetowego zakupów koszt koszty czas formy sposoby metody płatność płatności wymiana"
        " wymiany gwarancja towaru umowy dane"
    )
)
# What WooCommerce's shortcodes and blocks render. Their prices would be as old as the last sync.
_PRODUCTS = ("woocommerce", "wp-block-woocommerce-", "wc-block-")
_OWNERS_TEXT = ("woocommerce-info", "woocommerce-message", "wp-block-woocommerce-accordion")


def listed(api: Api, kind: str) -> list[Page]:
    """`kind` is "page" or "post"."""
    terms = None
    if kind == "page":
        settings = api.optional("settings/advanced", _fields="id,value")
        terms = next((s["value"] for s in settings if s["id"] == "woocommerce_terms_page_id"), None)
    fields = "id,slug,status,link,title"
    records = api.every(f"wp/v2/{kind}s", orderby="id", order="asc", _fields=fields)
    return [
        Page(
            id=post.id,
            kind=kind,
            title=text(post.title.rendered),
            url=post.link,
            by_default=kind == "page" and (str(post.id) == str(terms) or _is_policy(post)),
        )
        for post in map(Post.model_validate, records)
        if post.status == "publish"
    ]


def sections(api: Api, kind: str, numbers: list[int]) -> Iterator[Section]:
    left = iter(numbers)
    while batch := list(islice(left, PAGE_SIZE)):
        for record in api.among(f"wp/v2/{kind}s", batch, _fields=Post.fields()):
            post = Post.model_validate(record)
            if post.status == "publish" and not post.content.protected:
                markup = _WithoutProducts.of(post.content.rendered[:PAGE_BYTES])
                yield from of_html(markup, post.link, post.title.rendered)


def _is_policy(post: Post) -> bool:
    for name in (text(post.title.rendered), unquote(post.slug)):
        said = set(words(name))
        if said & _TOPICS and said <= _TOPICS | _AROUND:
            return True
    return False


def _lists_products(css_class: str) -> bool:
    return css_class.startswith(_PRODUCTS) and not css_class.startswith(_OWNERS_TEXT)


class _WithoutProducts(HTMLParser):
    """Copies markup, except product lists."""

    def __init__(self) -> None:
        super().__init__()
        self._kept: list[str] = []
        self._skipped, self._depth = "", 0

    @classmethod
    def of(cls, markup: str) -> str:
        parser = cls()
        parser.feed(markup.replace("<![", "<!-["))  # the parser raises on a marked section
        parser.close()
        return "".join(parser._kept)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        classes = (dict(attrs).get("class") or "").split()
        if self._depth:
            self._depth += tag == self._skipped
        elif tag not in VOID and any(map(_lists_products, classes)):
            self._skipped, self._depth = tag, 1
        else:
            self._kept.append(self.get_starttag_text() or "")

    def handle_endtag(self, tag: str) -> None:
        if self._depth:
            self._depth -= tag == self._skipped
        else:
            self._kept.append(f"</{tag}>")

    def handle_data(self, data: str) -> None:
        if not self._depth:
            self._kept.append(html.escape(data))
