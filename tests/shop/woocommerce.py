"""A WooCommerce site on loopback. Its replies have the shape, and the traps, of recorded ones.

They were recorded from WooCommerce 11.0.1 on WordPress 7.1.
"""

import base64
import json
import math
import re
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

KEY, READ_KEY, SECRET = "ck_1f0c9e", "ck_77ab01", "cs_5d41402abc"
ANNA = "anna@example.com"


def product(number, name, price, **changes):
    return {
        "id": number,
        "name": name,
        "permalink": f"https://shop.example/product/{number}/",
        "type": "simple",
        "status": "publish",
        "catalog_visibility": "visible",
        "description": "",
        "short_description": "",
        "sku": "",
        "price": price,
        "regular_price": price,
        "sale_price": "",
        "date_on_sale_from_gmt": None,
        "date_on_sale_to_gmt": None,
        "on_sale": False,
        "tax_status": "taxable",
        "tax_class": "",
        "post_password": "",
        "global_unique_id": "",
        "weight": "",
        "dimensions": {"length": "", "width": "", "height": ""},
        "grouped_products": [],
        "backorders": "no",
        "manage_stock": False,
        "stock_quantity": None,
        "stock_status": "instock",
        "categories": [{"id": 15, "name": "Uncategorized", "slug": "uncategorized"}],
        "tags": [],
        "images": [],
        "attributes": [],
        "meta_data": [{"id": 1, "key": "_cost", "value": "0.77"}],
    } | changes


def variation(number, size, price, **changes):
    record = product(number, size, price, sku="KO", manage_stock="parent", stock_quantity=10)
    record["type"] = "variation"
    for name in ("post_password", "catalog_visibility", "categories", "tags", "images"):
        del record[name]
    return record | {"image": None, "attributes": [{"name": "Rozmiar", "option": size}]} | changes


def order(number, status, email, **changes):
    return {
        "id": number,
        "number": str(number),
        "order_key": "wc_order_0000",
        "status": status,
        "currency": "PLN",
        "date_created": f"2026-12-{number % 28 + 1:02}T09:41:55",
        "total": "159.00",
        "customer_id": 0,
        "billing": {"first_name": "Anna", "email": email},
        "date_paid": None,
        "payment_method": "bacs",
        "needs_payment": status in ("pending", "failed"),
        "payment_url": f"https://shop.example/checkout/order-pay/{number}/?key=wc_order_0000",
        "refunds": [],
        "meta_data": [],
        "line_items": [{"name": "Czajnik elektryczny", "quantity": 1, "sku": "CZ-01"}],
    } | changes


def page(number, slug, title, markup, protected=False):
    return {
        "id": number,
        "slug": slug,
        "status": "publish",
        "link": f"https://shop.example/{slug}/",
        "title": {"rendered": title},
        "content": {"rendered": markup, "protected": protected},
    }


def meta(**values):
    return [{"id": 1, "key": key, "value": value} for key, value in values.items()]


def fulfillment(sent, **values):
    return {"id": 1, "is_fulfilled": str(int(sent)), "date_deleted": None} | {
        "meta_data": meta(_items=[{"item_id": 7, "qty": 1}], **values)
    }


def tax(number, rate, kind="standard", country="PL"):
    where = {"country": country, "state": "", "postcodes": [], "cities": []}
    how = {"priority": 1, "compound": False, "shipping": True}
    return {"id": number, "rate": f"{rate}.0000", "class": kind} | where | how


def method(kind, title, enabled=True, **settings):
    settings = {name: {"id": name, "value": value} for name, value in settings.items()}
    return {"id": 1, "method_id": kind, "title": title, "enabled": enabled, "settings": settings}


SETTINGS = {
    "general": {
        "currency": "PLN",
        "default_country": "PL",
        "calc_taxes": "no",
        "price_num_decimals": "2",
    },
    "products": {
        "weight_unit": "kg",
        "dimension_unit": "cm",
        "manage_stock": "yes",
        "hide_out_of_stock_items": "no",
        "stock_format": "",
    },
    "tax": {
        "prices_include_tax": "no",
        "tax_based_on": "shipping",
        "tax_display_shop": "incl",
        "tax_display_cart": "incl",
    },
    "advanced": {"terms_page_id": ""},
}


def error(status, code):
    return status, {"code": code, "message": "Sorry.", "data": {"status": status}}, {}


class Site(ThreadingHTTPServer):
    """Change its records freely. `fault(method, path, query)` may answer in its place."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.products, self.variations, self.orders, self.fulfillments = {}, {}, {}, {}
        self.pages, self.customers, self.notes, self.requests = [], [], [], []
        self.posts, self.categories, self.taxes = [], [], [tax(1, 23), tax(2, 8, "reduced-rate")]
        self.zones = {0: ("Locations not covered by your other zones", [], [])}
        self.settings = {
            name: value for group in SETTINGS.values() for name, value in group.items()
        }
        self.fault = lambda method, path, query: None
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def answer(self, method, path, query, keys, body):
        if path == "/wp-json/wp/v2/pages":
            return _listed(self.pages, query)
        if path == "/wp-json/wp/v2/posts":
            return _listed(self.posts, query)
        if path == "/wp-json/wc/store/v1/products":
            return self.storefront(query)
        if not path.startswith("/wp-json/wc/v3/"):
            return 404, b"<!doctype html><title>Not found</title>", {}
        if keys[0] not in (KEY, READ_KEY):
            return error(401, "woocommerce_rest_cannot_view")
        if keys[1] != SECRET or (method != "GET" and keys[0] == READ_KEY):
            return error(401, "woocommerce_rest_authentication_error")
        match [int(p) if p.isdecimal() else p for p in path.split("/")[4:]]:
            case ["settings", group]:
                found = [
                    {"id": f"woocommerce_{n}", "value": self.settings[n]} for n in SETTINGS[group]
                ]
                return 200, found, {}
            case ["taxes"]:
                return _listed(self.taxes, query)
            case ["shipping", "zones"]:
                return 200, [{"id": n, "name": zone[0]} for n, zone in self.zones.items()], {}
            case ["shipping", "zones", int(n), "locations"]:
                return 200, [{"code": code, "type": "country"} for code in self.zones[n][1]], {}
            case ["shipping", "zones", int(n), "methods"]:
                return 200, self.zones[n][2], {}
            case ["products", "categories"]:
                return _listed(self.categories, query)
            case ["products"]:
                return _listed(_included(self.products, query), query)
            case ["products", int(n), "variations"]:
                return _listed(self.variations.get(n, []), query)
            case ["customers"]:
                return _listed(self.customers, query)  # as if it knew no `email`
            case ["orders"]:
                found = [
                    each
                    for each in self.orders.values()
                    if query.get("search", "").lower() in json.dumps(each["billing"]).lower()
                    and query.get("customer") in (None, str(each["customer_id"]))
                    and each["status"] != "trash"
                ]
                return _listed(found, query)
            case ["orders", int(n)] if n in self.orders:
                self.orders[n] |= body  # whatever its status was
                return 200, self.orders[n], {}
            case ["orders", int(n), "notes"]:
                self.notes.append((n, body["note"]))
                return 201, {"id": 13} | body, {}
            case ["orders", int(n), "fulfillments"] if n in self.fulfillments:
                return 200, self.fulfillments[n], {}
            case ["products" | "orders", int()]:
                return error(404 if method == "GET" else 400, "woocommerce_rest_invalid_id")
        return error(404, "rest_no_route")

    def storefront(self, query):
        """The Store API. It lists hidden and protected products too, and says 0 for no price."""
        records = self.products
        if query.get("type") == "variation":
            records = {each["id"]: each for found in self.variations.values() for each in found}
        hides = "outofstock" if self.settings["hide_out_of_stock_items"] == "yes" else None
        found = _included(records, query)
        found = [r for r in found if r["status"] == "publish" and r["stock_status"] != hides]
        status, page, headers = _listed(found, query | {"_fields": "id"})
        return status, [_only(self.listing(records[r["id"]]), query) for r in page], headers

    def listing(self, record):
        settings, factor = self.settings, Decimal(1)
        decimals = int(settings["price_num_decimals"])
        if settings["calc_taxes"] == "yes" and record["tax_status"] == "taxable":
            kind = record["tax_class"] or "standard"
            gross = 1 + next(Decimal(t["rate"]) for t in self.taxes if t["class"] == kind) / 100
            factor *= gross if settings["tax_display_shop"] == "incl" else 1
            factor /= gross if settings["prices_include_tax"] == "yes" else 1

        def shown(name):
            amount = Decimal(record[name] or record["price"] or 0) * factor * 10**decimals
            return str(amount.quantize(1, ROUND_HALF_UP))

        count, style = record["stock_quantity"], settings["stock_format"]
        low = count is not None and count <= 2 and style != "no_amount"
        text = f"{count} in stock" if low or style == "" else "In stock"
        return {
            "id": record["id"],
            "prices": {name: shown(name) for name in ("price", "regular_price", "sale_price")}
            | {"currency_code": settings["currency"], "currency_minor_unit": decimals},
            "is_password_protected": bool(record.get("post_password")),
            "low_stock_remaining": max(count, 0) if low else None,
            "stock_availability": {"text": text if record["manage_stock"] else ""},
        }


def gmt(days):
    return f"{datetime.now(UTC) + timedelta(days=days):%FT%T}"


def stocked():
    """A small shop with one of most things."""
    site = Site()
    sizes = {"name": "Rozmiar", "visible": False, "variation": True, "options": ["S", "M", "L"]}
    reduced = {"regular_price": "100", "sale_price": "80"}
    site.products = {
        each["id"]: each
        for each in [
            product(4, "Czajnik elektryczny", "159.00", sku="CZ-01", manage_stock=True)
            | {
                "stock_quantity": 8,
                "description": "<p>Stal &amp; szkło, <b>1,7 l</b></p>\n",
                "categories": [{"name": "Dom &amp; ogród", "slug": "dom-ogrod"}],
                "images": [{"src": "https://shop.example/czajnik.jpg"}],
                "attributes": [
                    {"name": "Moc", "visible": True, "options": ["2200 W"]},
                    {"name": "Dostawca", "visible": False, "options": ["Hurtex"]},
                ],
            },
            product(5, 'Monitor 27" A&amp;B', "899.5", regular_price="999", sale_price="899.5")
            | {"on_sale": True},
            product(6, "Future sale", "100", date_on_sale_from_gmt=gmt(9), **reduced),
            product(7, "Ended sale", "80", date_on_sale_to_gmt=gmt(-3), **reduced),
            product(8, "Draft", "1", status="draft"),
            product(9, "Private", "1", status="private"),
            product(10, "Hidden", "1", catalog_visibility="hidden"),
            product(11, "Unpriced", ""),
            product(13, "Backorder", "5", manage_stock=True, stock_quantity=-2)
            | {"stock_status": "onbackorder"},
            product(16, "Koszulka", "49", type="variable", sku="KO", regular_price="")
            | {"manage_stock": True, "stock_quantity": 10, "attributes": [sizes]},
        ]
    }
    site.variations[16] = [
        variation(17, "S", "49"),
        variation(18, "M", "59", sku="KO-M"),
        variation(19, "L", "55", regular_price="69", sale_price="55", on_sale=True, sku="KO-L")
        | {"manage_stock": True, "stock_quantity": 0, "stock_status": "outofstock"},
        variation(20, "XL", "79", status="private"),
    ]
    site.orders = {
        21: order(21, "pending", "Anna@Example.com"),
        22: order(22, "processing", "joanna@example.com"),
        23: order(23, "completed", ANNA, date_paid="2026-12-24T10:00:00"),
        25: order(25, "trash", ANNA),
    }
    site.pages = [
        page(2, "sample-page", "Sample Page", "<p>I am a bike messenger.</p>"),
        page(26, "zwroty", "Zwroty", "<p>Masz 14 dni na zwrot.</p>\n"),
        page(27, "hurt", "Hurt", "<p>Ceny hurtowe</p>", protected=True),
    ]
    return site


def connected(shop, site):
    for command in (("connect", "woocommerce", f"{site.url}/wp-json/wc/v3/"), ("sync",)):
        result = shop.command(*command)
        assert result.exit_code == 0, result.output
    return shop


def _included(records, query):
    among = [int(n) for n in re.findall(r"\d+", query.get("include", ""))]
    return [records[n] for n in among or records if n in records]


def _only(record, query):
    names = query["_fields"].split(",") if "_fields" in query else record
    return {name: record[name] for name in names if name in record}


def _listed(records, query):
    size, number = int(query.get("per_page", 10)), int(query.get("page", 1))
    if size > 100:
        return error(400, "rest_invalid_param")
    records = sorted(records, key=lambda each: each["id"], reverse=query.get("order") != "asc")
    totals = {"X-WP-Total": len(records), "X-WP-TotalPages": math.ceil(len(records) / size)}
    return 200, [_only(r, query) for r in records[(number - 1) * size : number * size]], totals


class _Handler(BaseHTTPRequestHandler):
    def handle_request(self):
        url, site = urlsplit(self.path), self.server
        query = dict(parse_qsl(url.query))
        basic = self.headers.get("Authorization", "").removeprefix("Basic ")
        keys = base64.b64decode(basic).decode().partition(":")[::2]
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        site.requests.append((self.command, self.path, keys[0]))
        status, reply, headers = site.fault(self.command, url.path, query) or site.answer(
            self.command, url.path, query, keys, body
        )
        with suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            if isinstance(reply, dict | list):
                reply = json.dumps(reply).encode()
            for chunk in [reply] if isinstance(reply, bytes) else reply:
                self.wfile.write(chunk)

    do_GET = do_PUT = do_POST = handle_request  # noqa: N815

    def log_message(self, *arguments):
        pass
