"""WooCommerce's products and orders, as ours."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from shop.backend import Family, Order
from shop.importing.values import plain_text, web_address
from shop.schema import Product
from shop.text import one_line, shorten
from shop.woocommerce.api import Record

LONG_CHARS = 5_000
PRODUCT_FIELDS = (
    "id,name,type,status,catalog_visibility,post_password,permalink,sku,description,"
    "short_description,price,regular_price,sale_price,on_sale,date_on_sale_from_gmt,"
    "date_on_sale_to_gmt,tax_status,manage_stock,stock_quantity,stock_status,categories,tags,"
    "brands,images,image,attributes"
)


def is_shown(record: Record) -> bool:
    """A grouped product has no price of its own: it borrows its cheapest member's."""
    return (
        record.get("status", "publish") == "publish"
        and record.get("catalog_visibility") != "hidden"
        and record.get("type") != "grouped"
        and not record.get("post_password")
    )


def has_variants(record: Record) -> bool:
    return is_shown(record) and record.get("type") == "variable"


def family(record: Record, variations: list[Record], facts: Mapping[str, Any]) -> Family:
    product = _product(record, facts)
    product.name = _text(record["name"])
    if product.hidden:  # its name alone is kept, so that it is not taken for another's
        return Family(Product(key=product.key, name=product.name, sku=product.sku, hidden=True))
    product.category = _names(record.get("categories"), but="uncategorized|bez-kategorii")
    product.tags, product.brand = _names(record.get("tags")), _names(record.get("brands"))
    if record.get("type") == "external":
        product.available = None
    if has_variants(record):  # its own price is only the lowest of theirs
        product.price = product.sale_price = None
        product.available = product.available if variations else False
    variants = []
    for variation in variations:
        variant = _product(variation, facts)
        variant.parent_key, variant.category = product.key, product.category
        variant.brand = product.brand
        variant.options = " ".join(variant.attributes.values())
        variant.name = " - ".join(
            filter(None, (product.name, ", ".join(variant.attributes.values())))
        )
        variant.sku = None if variant.sku == product.sku else variant.sku  # it was inherited
        variants.append(variant)
    pooled = (_key(each) for each in variations if each.get("manage_stock") == "parent")
    return Family(product, variants, frozenset(pooled))


def _product(record: Record, facts: Mapping[str, Any]) -> Product:
    long = _text(record.get("description"), LONG_CHARS)
    short = plain_text(record.get("short_description") or "") or plain_text(long)
    pictures = record.get("images") or [record.get("image") or {}]
    count, stock = record.get("stock_quantity"), record.get("stock_status")
    count = None if count is None or record.get("manage_stock") is False else max(int(count), 0)
    product = Product(
        key=_key(record),
        source_id=str(int(record["id"])),
        sku=shorten(one_line(str(record.get("sku") or "")), 255) or None,
        hidden=not is_shown(record),
        description=short,
        long_description="" if long == short else long,
        attributes=_attributes(record),
        url=_link(record.get("permalink")),
        image=_link(pictures[0].get("src")),
        currency=facts.get("currency"),
        before_tax=bool(facts.get("before_tax")) and record.get("tax_status") != "none",
        available={"instock": True, "onbackorder": True, "outofstock": False}.get(str(stock)),
        quantity=0 if stock == "onbackorder" else count,
    )
    _set_price(product, record)
    return product


def _set_price(product: Product, record: Record) -> None:
    """Around a sale, `price` lags until a cron job runs. `on_sale` is judged at each request."""
    price, regular, sale = (_money(record.get(f"{n}price")) for n in ("", "regular_", "sale_"))
    starts, ends = (_local(record.get(f"date_on_sale_{end}_gmt")) for end in ("from", "to"))
    now = datetime.now()
    if record.get("on_sale") and regular is not None:
        product.price, product.sale_price = regular, price if sale is None else sale
        product.sale_ends = ends if ends and ends > now else None
    elif sale is None or regular is None:
        product.price = regular if price is None else price
    else:
        product.price = regular
        if starts and starts > now:
            product.sale_price, product.sale_starts, product.sale_ends = sale, starts, ends


def _attributes(record: Record) -> dict[str, str]:
    """Those that the product's page shows."""
    found = {
        _text(each["name"]): ", ".join(map(_text, each.get("options") or [each.get("option")]))
        for each in record.get("attributes") or ()
        if each.get("visible", True) or each.get("variation")
    }
    return {name: value for name, value in found.items() if value}


def order(record: Record) -> Order:
    ordered = record.get("date_created")
    items = [
        {"name": _text(i["name"]), "sku": _text(i.get("sku")) or None, "quantity": i["quantity"]}
        for i in record.get("line_items") or ()
    ]
    result = Order(
        key=str(int(record["id"])),
        number=shorten(one_line(str(record.get("number") or record["id"])), 100),
        status=_text(record["status"], 60),
        items=items,
        total=_money(record.get("total")),
        currency=_text(record.get("currency")) or None,
        order_date=date.fromisoformat(ordered[:10]) if ordered else None,
        paid=bool(record.get("date_paid")),
    )
    parcels = _meta(record).get("_wc_shipment_tracking_items")  # the Shipment Tracking plugins
    parcels = list(parcels.values()) if isinstance(parcels, dict) else parcels
    for parcel in parcels if isinstance(parcels, list) else ():
        if isinstance(parcel, dict):
            carrier = parcel.get("custom_tracking_provider") or parcel.get("tracking_provider")
            _track(
                result, carrier, parcel.get("tracking_number"), parcel.get("custom_tracking_link")
            )
    return result


def add_fulfilments(to: Order, records: list[Record]) -> None:
    for record in records:
        if record.get("is_fulfilled") and not record.get("date_deleted"):
            keys = ("_shipment_provider", "_tracking_number", "_tracking_url")
            _track(to, *map(_meta(record).get, keys))


def _track(to: Order, carrier: object, number: object, link: object) -> None:
    """Of several parcels, the last one stands."""
    if number:
        to.carrier, to.tracking_number = _text(carrier) or None, _text(number)
        to.tracking_url = _link(link)


def _meta(record: Record) -> Record:
    return {each.get("key"): each.get("value") for each in record.get("meta_data") or ()}


def _key(record: Record) -> str:
    return f"id:{int(record['id'])}"


def _text(markup: object, limit: int = 255) -> str:
    return "" if markup is None else plain_text(str(markup), limit)


def _names(terms: list[Record] | None, but: str = "") -> str:
    kept = (term for term in terms or () if not (but and re.fullmatch(but, term.get("slug", ""))))
    return ", ".join(_text(term["name"]) for term in kept)


def _link(value: object) -> str | None:
    return web_address(value) if isinstance(value, str) else None


def _money(value: object) -> Decimal | None:
    if not re.fullmatch(r"\d{1,12}(?:\.\d{0,8})?|\.\d{1,8}", str(value)):
        return None
    exact = Decimal(str(value))
    cents = exact.quantize(Decimal("0.01"))
    return cents if cents == exact else exact.normalize()


def _local(gmt: str | None) -> datetime | None:
    if not gmt:
        return None
    return datetime.fromisoformat(gmt).replace(tzinfo=UTC).astimezone().replace(tzinfo=None)
