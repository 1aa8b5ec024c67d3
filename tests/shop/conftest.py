import json
import threading
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from typer.testing import CliRunner

from agents.shop import agent, app
from tests.shop import woocommerce


class Shop:
    """A shop of its own, used as its owner and its customers use it."""

    def __init__(self, folder):
        self.folder = folder

    def command(self, *arguments, **options):
        return CliRunner().invoke(app, list(map(str, arguments)), **options)

    def file(self, text, name="export.csv"):
        path = self.folder / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def load(self, text, *flags):
        """Import a file, and return the report."""
        result = self.command("import", self.file(text), *flags)
        assert result.exit_code == 0, result.output
        return result.stdout

    def refusal(self, text, *flags, name="export.csv"):
        result = self.command("import", self.file(text, name), *flags)
        assert result.exit_code == 1, result.output
        assert "Unexpected" not in result.output
        return result.output

    def call(self, tool, user=None, **arguments):
        context = {"user": user} if user else {}
        return json.loads(
            agent.call(tool, arguments, context=context, approve=lambda _: True).result
        )

    def product(self, name):
        return self.call("get_price", product=name)

    def price(self, name):
        return self.product(name).get("price")

    def lacks(self, name):
        return "not found" in self.product(name).get("error", "")

    def search(self, query, **arguments):
        found = self.call("search_products", query=query, **arguments)
        return [each["name"] for each in found["results"]]

    def order(self, number, user):
        return self.call("get_order_status", user, order_id=number)

    def orders(self, user):
        return [each["order_id"] for each in self.call("list_orders", user)["orders"]]

    def policies(self, query):
        return self.call("search_policies", query=query)["results"]

    def cancel(self, number, user):
        return self.call("cancel_order", user, order_id=number, reason="changed_mind")

    def inbox(self):
        return json.loads(self.command("inbox", "--json").stdout)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHOP_DATABASE_URL", f"sqlite:///{tmp_path}/shop.db")
    yield Shop(tmp_path)
    # The agent remembers its writes, and would not repeat one in the next test's shop.
    runs_alone = agent.replace(on_forget=None)
    runs_alone.forget(user="demo@example.com")  # by age, a call that waits would stay
    runs_alone.forget(before=date(2999, 1, 1))


@pytest.fixture(params=["sqlite", "postgresql"])
def any_shop(request, shop, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("SHOP_DATABASE_URL", request.getfixturevalue("postgres_url"))
    return shop


@pytest.fixture
def web():
    """A site on loopback. `pages` maps a path to its bytes, or to a status, headers and bytes."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            page = server.pages.get(self.path, (404, {}, b""))
            status, headers, body = page if isinstance(page, tuple) else (200, {}, page)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.url = {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def site(monkeypatch):
    """A WooCommerce site, and its keys."""
    site = woocommerce.stocked()
    monkeypatch.setenv("WOOCOMMERCE_KEY", woocommerce.KEY)
    monkeypatch.setenv("WOOCOMMERCE_SECRET", woocommerce.SECRET)
    monkeypatch.setattr("shop.woocommerce.api._SYNC_WAITS", (0, 0))
    yield site
    site.stop()


@pytest.fixture
def live(shop, site):
    return woocommerce.connected(shop, site)
