"""A WooCommerce site on loopback. Its replies have the shape, and the traps, of recorded ones.

They were recorded from Classic Commerce, a fork of WooCommerce 3.5.3, on WordPress 6.1.
"""

import base64
import json
import math
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

KEY, READ_KEY, SECRET = "ck_1f0c9e", "ck_77ab01", "cs_5d41402abc"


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
    record = product(number, "", price, sku="KO", manage_stock="parent", stock_quantity=10)
    for name in ("name", "type", "catalog_visibility", "categories", "tags", "images"):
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


def error(status, code):
    return status, {"code": code, "message": "Sorry.", "data": {"status": status}}, {}


class Site(ThreadingHTTPServer):
    """Change its records freely. `fault(method, path, query)` may answer in its place."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.products, self.variations, self.orders, self.fulfillments = {}, {}, {}, {}
        self.pages, self.customers, self.notes, self.requests = [], [], [], []
        self.settings = {"woocommerce_calc_taxes": "no", "woocommerce_prices_include_tax": "no"}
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
        if not path.startswith("/wp-json/wc/v3/"):
            return 404, b"<!doctype html><title>Not found</title>", {}
        if keys[0] not in (KEY, READ_KEY):
            return error(401, "woocommerce_rest_cannot_view")
        if keys[1] != SECRET or (method != "GET" and keys[0] == READ_KEY):
            return error(401, "woocommerce_rest_authentication_error")
        match [int(p) if p.isdecimal() else p for p in path.split("/")[4:]]:
            case ["data", "currencies", "current"]:
                return 200, {"code": "PLN", "name": "Polish z&#x142;oty"}, {}
            case ["settings", _, name]:
                return 200, {"id": name, "value": self.settings[name]}, {}
            case ["products"]:
                among = [int(n) for n in re.findall(r"\d+", query.get("include", ""))]
                found = [self.products[n] for n in among or self.products if n in self.products]
                return _listed(found, query)
            case ["products", int(n)] if n in self.products:
                return 200, _only(self.products[n], query), {}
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
