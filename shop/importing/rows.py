"""One row of a table as a product, before it meets its parent or its variants."""

import html
import re
from dataclasses import dataclass
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache

from shop.importing import details, values
from shop.importing.cells import Row
from shop.importing.formats import (
    CENEO,
    COMBINATIONS,
    GOOGLE,
    MAGENTO,
    PLAIN,
    SPREE,
    WIX,
    WOOCOMMERCE,
    Format,
)
from shop.importing.money import Amount
from shop.importing.tables import Table
from shop.schema import Product
from shop.text import fold, one_line, shorten, words

MAX_NAME_CHARS = 255
NO_PRICE = "it has no price"
# In these, a price of 0 mostly stands for "ask us", or for one that is kept elsewhere.
_ZERO_IS_UNSURE = (PLAIN, WIX, GOOGLE, CENEO)


@dataclass(slots=True, eq=False)
class Entry:
    """A product on its way in. One with a `problem` is skipped."""

    table: Table
    number: int
    product: Product
    problem: str | None = None
    unpriced: str | None = None
    """Why it has no price. That is a problem unless its variants have theirs."""
    parent: "Entry | str | None" = None
    """Or a reference to it: a SKU's key, or a `source_id`."""
    gross: bool = False
    """The file says that its price includes tax."""


def sku_key(sku: str) -> str:
    return f"sku:{sku.lower()}"


def source_id(table: Table, identifier: str) -> str:
    platform = table.format.name.split()[0].lower()
    return f"{platform}:{identifier.lower()}"


def entry(table: Table, row: Row) -> Entry:
    options = [cell for cell in row.each("options") if cell and cell != "Default Title"]
    if table.format is COMBINATIONS:  # "Blue:0, 16GB:1"
        options = details.combination(row)
    product = Product(
        source_id=source_id(table, row["id"]) if "id" in row else None,
        sku=row.get("sku"),
        ean=row.get("ean"),
        name=_name(row["name"]),
        alias=_name(row["alias"]),
        options=" ".join(filter(None, options)).replace("\\,", ","),
        brand=shorten(_name(row["brand"]), MAX_NAME_CHARS),
        category=_category(table.format, row["category"]),
        parent_categories=_category(
            table.format, ", ".join(filter(None, row.each("parent_categories")))
        ),
        description=row["description"],
        long_description=row["long_description"],
        attributes=details.attributes(table, row),
        tags=details.tags(row["tags"]),
        url=details.link(table, row),
        image=details.picture(table, row),
        currency=table.currency,
        before_tax=table.money.is_net(row),
    )
    result = Entry(table, row.number, product, problem=row.problem)
    try:
        product.hidden = _is_hidden(table, row)
        _read_stock(table, row, product)
        result.unpriced = _read_prices(table, row, result)
    except ValueError as error:
        result.problem = result.problem or str(error)
    if max(map(len, (product.name, product.alias, product.options, row["sku"]))) > MAX_NAME_CHARS:
        result.problem = f"its name, SKU or options exceed {MAX_NAME_CHARS} characters"
    return result


def _name(text: str) -> str:
    if "<" in text or "&" in text:  # Magento has "HeatTec&reg;", and WooCommerce "<span> - </span>"
        text = re.sub(r"</?(?:b|br|i|em|p|strong|span|sup)\b[^<>]*>", " ", text)
        return one_line(re.sub(r"&#?\w{1,8};", lambda entity: html.unescape(entity[0]), text))
    return text


@lru_cache(maxsize=4096)
def _category(form: Format, text: str) -> str:
    if form is MAGENTO:  # each path starts at the store's root
        paths = [path.partition("/")[2] if "/" in path else path for path in text.split(",")]
        text = ", ".join(path.replace("/", " > ") for path in paths if path != "Default Category")
    return shorten(_name(text).replace("->", ">").replace("\\,", ","), 400)


def _is_hidden(table: Table, row: Row) -> bool:
    shown = {cell: values.is_shown(cell) for cell in row.each("visible") if cell}
    hidden = {cell: values.is_hidden(cell) for cell in row.each("hidden") if cell}
    if False in shown.values() or True in hidden.values() or (not shown and table.ticks_shown):
        return True
    # PrestaShop's 0 or 1 there is its flag for "sold out". A word was typed by the owner.
    typed = "" if row["sold_out"].isdigit() else row["sold_out"]
    if (status := row["status"] or typed) and values.is_shown(status) is False:
        return True
    for cell, known in (*shown.items(), *hidden.items()):
        if known is None:
            raise values.UnreadableError(cell, "does not say whether customers may see it")
    if "shown_from" not in row and "shown_until" not in row:
        return False
    now = datetime.now()
    since, until = (_local(table.moment(row, name)) for name in ("shown_from", "shown_until"))
    return not (since or now) <= now <= (until or now)


def _read_stock(table: Table, row: Row, product: Product) -> None:
    said, counted = row["in_stock"], row["quantity"]
    if table.format is PLAIN and not counted and said[:1].isdigit() and table.counts_in_stock:
        said, counted = "", said
    if not said and table.format is PLAIN and not row["status"].isdigit():
        said = row["status"]
    available = values.is_in_stock(said)
    awaited = fold(said) in values.BACKORDER
    product.backorders = awaited or bool(values.is_yes(row["backorders"]))
    if not counted and awaited:
        product.quantity = 0
    elif not counted and not said and product.backorders and "tracker" in row:
        available = True
    if counted and counted != "parent":  # WooCommerce's word for a count kept by the parent
        try:
            count = table.count(counted)
        except ValueError as error:
            if (told := values.is_in_stock(counted)) is None:
                table.remark("Count unknown", f"{table.header('quantity')} {error}", row.number)
            available = available if told is None else told
        else:
            product.quantity = max(0, int(count)) if count >= 1 or count <= 0 else None
            available = available is not False and (count > 0 or product.backorders)
    product.available = available


def _read_prices(table: Table, row: Row, found: Entry) -> str | None:
    """Fill in the prices, or say why there are none."""
    product, money = found.product, table.money
    if table.format is COMBINATIONS:
        product.surcharge = more.value if (more := money.amount(row, "surcharge")) else Decimal(0)
        return None
    listed = money.amount(row, "price")
    if listed is None:
        return NO_PRICE
    if listed.currency not in (None, table.currency):
        ours = table.currency or "the currency of the rows above"
        return f"its price is in {listed.currency}, not {ours} (see --currency)"
    if table.format is WIX and (extra := _beside(table, row, "surcharge", listed)):
        listed = listed._replace(value=listed.value + extra)
    if not listed.value and table.format in (SPREE, MAGENTO):  # their way to say none
        return NO_PRICE
    if not listed.value and table.format in _ZERO_IS_UNSURE and not table.options.zero_is_free:
        return "its price is 0. If it is free, add --zero-is-free"
    product.before_tax, found.gross = listed.tax == "net", listed.tax == "gross"
    price, sale = listed.value, _beside(table, row, "sale_price", listed)
    # WooCommerce gives the product away at a sale price of 0. In other files, that means no sale.
    if not (table.format is WOOCOMMERCE and re.match("simple|variation|external", row["type"])):
        sale = sale or None
    percent = money.percent(row) or None
    if reduction := _beside(table, row, "discount_amount", listed):
        sale, percent = price - reduction, None
    if "on_sale" in row and (sale or percent):
        if (running := values.is_yes(row["on_sale"])) is None:
            raise values.UnreadableError(row["on_sale"], "does not say whether it is on sale")
        sale, percent = (sale, percent) if running else (None, None)
    if price < 0 or (sale or 0) < 0 or not 0 <= (percent or 0) <= 100:
        raise ValueError("its price or discount is below zero or makes the price so")
    if sale is not None or percent:
        product.sale_starts = _local(table.moment(row, "sale_starts"))
        product.sale_ends = _local(table.moment(row, "sale_ends"), whole_day=True)
    elif (
        (old := money.amount(row, "old_price")) and old.value > price and _alike(table, old, listed)
    ):
        price, sale = old.value, price
    if values.is_yes(row["show_price"]) is not False:
        product.price, product.sale_price = price, sale
        product.sale_percent = percent if sale is None else None
    if listed.per and product.name and not {*words(listed.per)[1:]} <= {*words(product.name)}:
        product.name += f" ({listed.per})"
    if 0 in (price, sale) and not product.hidden:
        table.remark("Warning", "the price is 0, so customers are told that it is free", row.number)
    if not listed.currency and product.currency and not table.options.currency:
        why = f"no currency is given, so it is taken to be {product.currency}, as in other rows"
        table.remark("Warning", why, row.number)
    if product.before_tax:
        table.remark(
            "Warning", "these prices are before tax, and customers are told so", row.number
        )
    return None


def _beside(table: Table, row: Row, name: str, price: Amount) -> Decimal | None:
    """An amount that changes the price, and so must be of its kind."""
    if not (found := table.money.amount(row, name)):
        return None
    if found.value and not _alike(table, found, price):
        headers = f'"{table.header(name)}" and "{table.header("price")}"'
        raise ValueError(f"{headers} differ in currency, tax or unit")
    return found.value


def _alike(table: Table, other: Amount, price: Amount) -> bool:
    return (
        other.currency in (None, table.currency)
        and other.tax in (None, price.tax or "gross")
        and other.per in ("", price.per)
    )


def _local(moment: datetime | None, *, whole_day: bool = False) -> datetime | None:
    if moment and whole_day and moment.time() == time.min:
        moment = moment.replace(hour=23, minute=59, second=59, microsecond=999_999)
    if moment and moment.tzinfo:
        moment = (moment.astimezone() if 1970 < moment.year < 3000 else moment).replace(tzinfo=None)
    return moment
