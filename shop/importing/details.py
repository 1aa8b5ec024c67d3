"""What describes a product, apart from its price and stock: link, picture, attributes and tags."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import quote

from shop.importing import values
from shop.importing.cells import Row
from shop.importing.formats import COMBINATIONS, MAGENTO, PLAIN, PRESTASHOP
from shop.importing.layouts import plain
from shop.importing.tables import Table
from shop.text import one_line, shorten

MAX_ATTRIBUTES = 50
MAX_VALUE_CHARS = 500
# A shop may keep its own figures among the attributes, and a platform its settings.
_NOT_FOR_CUSTOMERS = re.compile(
    r"\b(costs?|cogs|margin|markup|profit|wholesale|purchase|suppliers?|internal|private|price|cena"
    r"|koszt\w*|marza|narzut|zysk|hurt\w*|zakup\w*|dostawc\w+|wewnetrzn\w+|msrp|meta)\b"
    r"|^(has|required) options$|^(options container|quantity and stock status|tax class|ts )"
    r"|^(links|samples|giftcard|gift (message|wrapping)|custom (design|layout)|is returnable)"
)


def link(table: Table, row: Row) -> str | None:
    """The address that the file gives, or else the platform's usual one on the owner's site."""
    site, path = table.options.site, row["url"]
    if path and (whole := values.web_address(path)):
        return whole
    if not path and site and (found := re.search(r"\{(\w+)\}", table.format.link)):
        key = "" if "parent" in row else row[found[1]]
        path = key and table.format.link.replace(found[0], quote(key, safe=""))
    return _on_site(table, row, path)


def picture(table: Table, row: Row, name: str = "image") -> str | None:
    path = row[name]
    if not path or path == "no_selection":  # Magento's word for none
        return None
    if table.format is MAGENTO and path.startswith("/"):
        path = f"/media/catalog/product{path}"
    return values.web_address(path) or _on_site(table, row, path)


def _on_site(table: Table, row: Row, path: str) -> str | None:
    if not path:
        return None
    if not re.match(r"/(?!/)", path):
        table.remark("Left blank", "a link or picture is not a web address", row.number)
    elif table.options.site:
        return values.web_address(table.options.site + path)
    else:
        table.remark("Left blank", "a link or picture needs the shop's address: see --site")
    return None


@lru_cache(maxsize=1024)
def tags(text: str) -> str:
    each = (tag.replace("\\,", ",").strip() for tag in re.split(r"(?<!\\),|[;|]", text))
    return values.plain_text(", ".join(dict.fromkeys(filter(None, each))), 2 * MAX_VALUE_CHARS)


def attributes(table: Table, row: Row) -> dict[str, str]:
    if row.keys().isdisjoint(("options", "properties", "attributes", "attribute_list", "unit")):
        return {}
    found: dict[str, str] = {}
    for name, value in _in_columns(table, row):
        if value and (label := _label(name)):
            found[label] = _value(value)
    for name, value in (*_in_pairs(table, row), *_in_lists(table, row)):
        if value and (label := _label(name)) and not _NOT_FOR_CUSTOMERS.search(plain(label)):
            found[label] = _value(f"{found[label]}, {value}" if label in found else value)
    return dict(list(found.items())[:MAX_ATTRIBUTES])


def together(each: Iterable[dict[str, str]]) -> dict[str, str]:
    """Every value that a product's variants have."""
    found: dict[str, dict[str, None]] = {}
    for own in each:
        for name, value in own.items():
            found.setdefault(name, {})[value] = None
    return {name: _value(", ".join(all_values)) for name, all_values in found.items()}


def _in_columns(table: Table, row: Row) -> Iterator[tuple[str, str]]:
    """A column for each attribute, whose header names it."""
    chosen = table.options.mapping.get("attributes")
    for name in ("attributes", "unit", *(("options",) if table.format is PLAIN else ())):
        for i, value in zip(table.layout.columns.get(name, ()), row.each(name), strict=False):
            # "Color (product.metafields.shopify.color)", "custom_field.custom.wattage"
            label = re.sub(r" ?\(product\.meta.*|^(\w+\.){2}(?=\w)", "", table.layout.headers[i])
            if (chosen or name == "unit" or not _NOT_FOR_CUSTOMERS.search(plain(label))) and (
                not re.fullmatch(r"0([.,]0*)?|gid://.*", value)
            ):
                yield label, value


def _in_pairs(table: Table, row: Row) -> Iterator[tuple[str, str]]:
    """Numbered columns: "Attribute 1 name" and "Attribute 1 value(s)"."""
    if table.format is COMBINATIONS:  # "Color:color:0, Size:select:1" and "Blue:0, XL:1"
        labels = (part.partition(":")[0] for part in row["option_names"].split(","))
        yield from zip(labels, combination(row), strict=False)
        return
    shown = table.numbered(row, "options_shown")
    for names, field in (("option_names", "options"), ("property_names", "properties")):
        named = table.numbered(row, names)
        for number, value in table.numbered(row, field).items():
            name = named.get(number, "")
            if value != "Default Title" and (shown.get(number) != "0" or name in table.choices):
                yield name, value


def combination(row: Row) -> list[str]:
    return [part.strip() for part in re.split(r":\s*\d+\s*(?:,|$)", row["options"])]


def _in_lists(table: Table, row: Row) -> Iterator[tuple[str, str]]:
    """One cell for many attributes."""
    for text in row.each("attribute_list"):
        if table.format is MAGENTO:  # material=Wool|Nylon,pattern=Solid
            for name, value in re.findall(r"(\w+)=(.*?)(?=,\w+=|$)", text[:10_000]):
                yield name, value.replace('"|"', "|").strip('"').replace("|", ", ")
        elif table.format is PRESTASHOP:  # Composition:Cotton:1:0,Style:Casual:2
            for part in text.split(","):
                name, value, *_ = *part.split(":"), ""
                yield name, value
        else:  # Material: cotton, wool; Fit: slim
            label = table.header("attribute_list")
            for part in re.split(r"[;|]|, (?=[^,:=]{1,40}[:=])", text[:10_000]):
                named = re.fullmatch("([^:=]+)[:=](.*)", part)
                yield (named[1], named[2].strip()) if named else (label, part.strip())


@lru_cache(maxsize=1024)
def _label(name: str) -> str:
    name = shorten(one_line(name), 80)
    return name.replace("_", " ").capitalize() if re.fullmatch("[a-z0-9_]+", name) else name


@lru_cache(maxsize=4096)
def _value(text: str) -> str:
    return values.plain_text(text.replace("\\,", ","), MAX_VALUE_CHARS)
