"""Google Merchant and Ceneo XML feeds as rows, one for each item."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse

from shop.database import ShopError
from shop.importing.formats import CENEO, GOOGLE
from shop.importing.layouts import Layout, Options, layout_of
from shop.importing.values import phrase

XML_START = re.compile(rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|!--|html|rss|feed|offers)")
MAX_DEPTH = 50

_GOOGLE = "{http://base.google.com/ns/1.0}"
_GOOGLE_FIELDS = (
    *("id", "item_group_id", "title", "description", "link", "image_link", "brand", "gtin", "mpn"),
    *("price", "sale_price", "sale_price_effective_date", "subscription_cost", "expiration_date"),
    *("availability", "quantity", "product_type", "google_product_category", "details"),
    *("color", "size", "material", "pattern", "condition", "gender"),
)
# Ceneo's `avail` is days until dispatch. 90 is "to order", 110 "presale", and 99 "ask the shop".
_AVAIL = dict.fromkeys(("1", "3", "7", "14"), "in stock") | {"90": "backorder", "110": "preorder"}
_AVAIL["0"] = "out of stock"
_CENEO_ATTRIBUTES = {"producent": "brand", "ean": "ean", "isbn": "ean", "kod producenta": "sku"}


def read(path: Path, options: Options) -> tuple[Layout, Iterator[list[str]]]:
    with closing(_elements(path, ())) as elements:
        root = _name(next(elements))
    tags: tuple[str, ...]
    cells: Callable[[Element], dict[str, str]]
    if root in ("rss", "feed", "RDF"):
        form, headers, tags, cells = GOOGLE, list(_GOOGLE_FIELDS), ("item", "entry"), _google
    elif root == "offers":
        form, headers, tags, cells = CENEO, list(CENEO.columns), ("o",), _ceneo
    else:
        raise ShopError(
            f"{path.name} starts with <{root[:40]}>. Of XML, only feeds for Google Merchant"
            " (<rss>, <feed>) and Ceneo (<offers>) are read. Most platforms can make one."
        )

    def rows() -> Iterator[list[str]]:
        elements = _elements(path, tags)
        next(elements)
        for item in elements:
            found = cells(item)
            yield [found.get(header, "") for header in headers]

    return replace(layout_of(1, headers, options, form), height=0), rows()


def _elements(path: Path, tags: tuple[str, ...]) -> Generator[Element, None, None]:
    """The root as it opens, then each whole item. Only one item is in memory at a time."""
    above: list[Element] = []
    try:
        with path.open("rb") as file:
            start = file.read(1000)  # PHP often prints a blank line first, which XML forbids
            file.seek(len(start) - len(start.removeprefix(BOM_UTF8).lstrip()))
            # Expat loads no outside entity, and stops entities that multiply.
            for event, element in iterparse(file, ("start", "end")):
                if event == "start":
                    above.append(element)
                    if len(above) == 1:
                        yield element
                    elif len(above) > MAX_DEPTH:
                        raise ShopError(f"{path.name} nests over {MAX_DEPTH} levels, the limit.")
                    continue
                above.pop()
                if above and _name(element) in tags and not any(_name(e) in tags for e in above):
                    yield element
                    del above[-1][:]
    except (ParseError, ValueError, LookupError) as error:
        raise ShopError(f"{path.name} is not whole, well-formed XML ({error}).") from None


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _text(element: Element | None) -> str:
    return "" if element is None else " ".join(element.itertext()).strip()


def _pair(name: str, value: str) -> str:
    """As a list of attributes spells one, without the marks that would cut it."""
    return f"{re.sub('[;|:=,]', ' ', name)}: {re.sub('[;|]', ',', value)}" if name and value else ""


def _google(item: Element) -> dict[str, str]:
    """Only the item's own children: <g:shipping> has a <g:price> too."""
    found: dict[str, str] = {}
    details = []
    for child in sorted(item, key=lambda child: not child.tag.startswith(_GOOGLE)):
        name, text = _name(child), _text(child)
        if name == "product_detail":
            parts = {_name(part): _text(part) for part in child}
            details.append(_pair(parts.get("attribute_name", ""), parts.get("attribute_value", "")))
        elif name in ("price", "sale_price") and found.get(name, text) != text:
            found[name] += f" or {text}"  # which is no amount, so the item is skipped
        elif name == "link" and child.get("rel", "alternate") == "alternate":
            found.setdefault(name, text or child.get("href", ""))
        elif text:
            found.setdefault("description" if name in ("summary", "content") else name, text)
    return found | {"details": "; ".join(filter(None, details))}


def _ceneo(offer: Element) -> dict[str, str]:
    picture = offer.find("{*}imgs/*")
    found = {
        "id": offer.get("id", ""),
        "name": _text(offer.find("{*}name")),
        "category": _text(offer.find("{*}cat")).replace("/", " > "),
        "price": offer.get("price", ""),
        "currency": "PLN",
        "in_stock": _AVAIL.get(offer.get("avail", "").strip(), ""),
        "quantity": offer.get("stock", ""),
        "description": _text(offer.find("{*}desc")),
        "url": offer.get("url", ""),
        "image": "" if picture is None else picture.get("url", ""),
    }
    others = []
    for attribute in offer.iterfind("{*}attrs/{*}a"):
        name, value = attribute.get("name", ""), _text(attribute)
        if field := _CENEO_ATTRIBUTES.get(phrase(name)):
            found[field] = found.get(field) or value
        else:
            others.append(_pair(name.replace("_", " "), value))
    return found | {"attribute_list": "; ".join(filter(None, others))}
