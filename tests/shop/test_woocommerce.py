import logging

import pytest

from agents.shop import agent
from tests.shop import woocommerce as woo
from tests.shop.woocommerce import ANNA, KEY, READ_KEY, SECRET, connected, meta, order, product

FIREWALL = 503, b"<html><h1>Briefly unavailable</h1></html>", {}


def writes(site):
    return [path for method, path, _ in site.requests if method == "PUT"]


def test_a_synced_shop_replaces_the_demo_and_quotes_what_its_pages_show(any_shop, site):
    shop = connected(any_shop, site)
    assert shop.product("czajnika") == {
        "total": "159.00",
        "name": "Czajnik elektryczny",
        "sku": "CZ-01",
        "price": "159.00",
        "currency": "PLN",
        "available": True,
        "quantity": 8,
        "url": "https://shop.example/product/4/",
        "image": "https://shop.example/czajnik.jpg",
        "attributes": {"Moc": "2200 W"},
    }
    monitor = shop.product("monitor")
    assert (monitor["name"], monitor["price"]) == ('Monitor 27" A&B', "899.50")
    assert list(map(shop.price, ["future sale", "unpriced"])) == ["100.00", None]
    assert shop.product("backorder")["backorder"]
    assert all(map(shop.lacks, ["draft", "private", "hidden", "klawiatura"]))
    assert shop.search("szkło", category="ogród") == ["Czajnik elektryczny"]
    assert shop.search("", on_sale=True, sort="cheapest") == ["Koszulka - L", 'Monitor 27" A&B']


def test_variations_that_share_a_count_are_not_summed(live, site):
    shirt = live.product("KO")
    assert (shirt["price_from"], shirt["price_to"], shirt["quantity"]) == ("49.00", "59.00", 10)
    assert (live.price("koszulka M"), live.product("KO-M")["quantity"]) == ("59.00", 10)
    assert "79.00" not in str(live.product("koszulka XL"))
    site.variations[16][2] |= {"stock_quantity": 3, "stock_status": "instock"}
    assert live.product("KO")["quantity"] == 13


def test_prices_stock_and_visibility_are_read_live(live, site):
    site.products[4] |= {"price": "210", "regular_price": "210", "stock_quantity": 1}
    site.products[5]["status"] = "draft"
    del site.products[6]
    assert (live.price("czajnik"), live.product("czajnik")["quantity"]) == ("210.00", 1)
    assert live.search("czajnik", max_price=200) == []
    assert live.lacks("monitor") and live.lacks("future sale")
    assert live.search("", sort="dearest", max_results=2) == ["Czajnik elektryczny", "Ended sale"]


def test_pages_are_read_without_keys_and_files_stay_beside_them(live, site):
    live.command("import-policies", live.file("# Kontakt\nTel. 123", "kontakt.md"))
    site.pages[1]["content"]["rendered"] = "<p>Masz 30 dni na zwrot.</p>"
    live.command("sync")
    assert live.policies("Ile mam czasu na zwrot?") == [
        {
            "title": "Zwroty",
            "text": "Masz 30 dni na zwrot.",
            "source": "https://shop.example/zwroty/",
        }
    ]
    assert live.policies("telefon") and not live.policies("hurt") + live.policies("bike messenger")
    assert {key for _, path, key in site.requests if "/wc/v3/" not in path} == {""}
    site.fault = lambda _, path, __: "/wp/" in path and woo.error(401, "rest_forbidden")
    assert "import-policies" in live.command("sync").stdout and live.policies("zwrot")


def test_a_sync_pages_and_an_interrupted_one_changes_nothing(live, site):
    site.products |= {n: product(n, f"Kubek {n}", "9") for n in range(100, 350)}
    site.pages.clear()
    site.fault = lambda _, __, query: query.get("page") == "3" and FIREWALL
    failed = live.command("sync")
    assert failed.exit_code == 1 and "HTTP 503" in failed.output
    assert live.lacks("kubek") and live.price("czajnik") and live.policies("zwrot")
    once = iter([(429, b"", {"Retry-After": "0"})])
    site.fault = lambda _, __, query: query.get("page") == "2" and next(once, None)
    assert "Read 260 of 260 products" in live.command("sync").stderr
    assert live.call("search_products", query="kubek")["total"] == 250


def test_a_cache_that_repeats_a_page_ends_the_sync(live, site):
    same = 200, [product(n, "Kubek", "9") for n in range(100)], {}
    site.fault = lambda _, path, query: query.get("orderby") == "id" and same
    assert "repeats a page" in live.command("sync").output


def test_an_order_is_shown_to_its_owner_alone(live, site):
    assert live.order("#21", ANNA)["items"][0]["sku"] == "CZ-01"
    assert live.orders(ANNA) == ["23", "21"]
    assert live.orders("nna@example.com") == []
    missing = live.order("99999", ANNA)
    assert "not found" in missing["error"]
    for number in ("22", "25", "ORD-1", "../products/4", "21/notes", "²", "9" * 90):
        assert live.order(number, ANNA) == live.cancel(number, ANNA) == missing
    assert writes(site) == []


def test_a_plugins_numbers_and_an_accounts_orders_are_found(live, site):
    site.orders[21]["number"], site.orders[23]["number"] = "ZAM/7", "21"
    site.orders[24] = order(24, "pending", "biuro@example.com", customer_id=3)
    site.orders[26] = order(26, "pending", "jan@example.com", customer_id=4)
    site.customers += [{"id": 3, "email": ANNA}, {"id": 4, "email": "joanna@example.com"}]
    assert live.orders(ANNA) == ["24", "21", "ZAM/7"]
    assert live.order("21", ANNA)["status"] == "completed"
    assert live.cancel("zam/7", ANNA)["status"] == "cancelled"
    assert writes(site) == ["/wp-json/wc/v3/orders/21"]


def test_tracking_comes_from_a_plugin_or_from_fulfilments(live, site):
    parcel = {"tracking_provider": "dpd", "tracking_number": "T1", "custom_tracking_link": ""}
    site.orders[22]["meta_data"] = meta(_wc_shipment_tracking_items=[parcel])
    link = "https://carrier.example/T2"
    site.fulfillments[23] = [
        woo.fulfillment(True, _tracking_number="T2", _shipment_provider="ups", _tracking_url=link),
        woo.fulfillment(False, _tracking_number="DRAFT", _shipment_provider="dpd"),
    ]
    first, second = live.order("22", "joanna@example.com"), live.order("23", ANNA)
    assert (first["carrier"], first["tracking_number"]) == ("dpd", "T1")
    assert (second["carrier"], second["tracking_url"]) == ("ups", link)


def test_a_cancellation_reaches_the_shop_with_a_note(live, site):
    assert live.cancel("21", ANNA) == {
        "order_id": "21",
        "status": "cancelled",
        "reason": "changed_mind",
    }
    assert site.orders[21]["status"] == "cancelled" and "changed_mind" in site.notes[0][1]
    assert "request_return" in live.cancel("23", ANNA)["error"]
    assert len(writes(site)) == 1


def test_the_status_is_read_again_after_the_customer_confirms(live, site):
    def ships_meanwhile(_):
        site.orders[21]["status"] = "completed"
        return True

    arguments = {"order_id": "21", "reason": "other"}
    call = agent.call("cancel_order", arguments, context={"user": ANNA}, approve=ships_meanwhile)
    assert "its status is completed" in call.result and writes(site) == []


def test_cancelling_a_paid_order_asks_the_staff_for_the_refund(live, site, monkeypatch):
    monkeypatch.setenv("SHOP_CANCELLABLE", "pending, processing")
    site.orders[23]["status"] = "processing"
    assert "Nothing is refunded yet" in live.cancel("23", ANNA)["note"]
    assert "nothing has been refunded" in live.inbox()["tickets"][0]["summary"]


def test_a_read_only_key_files_one_request(live, site, monkeypatch):
    monkeypatch.setenv("WOOCOMMERCE_KEY", READ_KEY)
    assert [live.cancel("21", ANNA)["status"] for _ in "ab"] == ["cancellation requested"] * 2
    [ticket] = live.inbox()["tickets"]
    assert (ticket["kind"], ticket["order_id"], ticket["contact"]) == ("cancellation", "21", ANNA)
    assert live.order("21", ANNA)["status"] == "pending"


@pytest.mark.parametrize("reply", ["silence", FIREWALL, (200, b"Warning: x", {}), (200, [], {})])
def test_an_unconfirmed_cancellation_is_unknown_and_sent_once(live, site, monkeypatch, reply):
    monkeypatch.setattr("shop.woocommerce.api.WRITE_SECONDS", 1)

    def fault(method, *_):
        if method == "PUT":
            return site.closing.wait() and FIREWALL if reply == "silence" else reply
        return None

    site.fault = fault
    arguments = {"order_id": "21", "reason": "other"}
    call = agent.call("cancel_order", arguments, context={"user": ANNA}, approve=lambda _: True)
    assert call.outcome == "unknown" and len(writes(site)) == 1
    assert "did not confirm" in live.inbox()["tickets"][0]["summary"]


def dripping(site):
    while not site.closing.wait(0.05):
        yield b" "


@pytest.mark.parametrize("failure", ["stopped", "html", "html 404", "shape", "no route", "drip"])
def test_a_failing_shop_is_said_to_fail_and_no_figure_is_given(live, site, monkeypatch, failure):
    replies = {
        "html": (200, b"<html>Just a moment...</html>", {}),
        "html 404": (404, b"<html>Account suspended</html>", {}),
        "shape": (200, {"ok": True}, {}),
        "no route": woo.error(404, "rest_no_route"),
    }
    site.fault = lambda *_: replies.get(failure) or (200, dripping(site), {})
    if failure == "drip":
        monkeypatch.setattr("shop.woocommerce.api.ANSWER_SECONDS", 0.2)
    if failure == "stopped":
        site.stop()
    for result in (
        live.product("czajnik"),
        live.call("search_products", query="sale", max_price=999),
        live.order("21", ANNA),
        live.call("list_orders", ANNA),
        live.cancel("21", ANNA),
    ):
        assert result["error"].startswith("The shop cannot be reached"), result
    assert live.policies("zwrot")


@pytest.mark.parametrize(
    ("url", "settings", "reply", "said"),
    [
        ("{}", {"WOOCOMMERCE_KEY": ""}, None, "Set WOOCOMMERCE_KEY"),
        ("{}", {"WOOCOMMERCE_KEY": "ck_other"}, None, "does not accept WOOCOMMERCE_KEY"),
        ("{}", {"WOOCOMMERCE_SECRET": "cs_other"}, None, "rejects WOOCOMMERCE_SECRET"),
        ("{}/blog", {}, None, "Check the address"),
        ("{}", {}, FIREWALL, "firewall"),
        ("{}", {}, woo.error(404, "rest_no_route"), "is not active"),
        ("{}", {}, (301, b"", {"Location": "https://www.shop.example/x"}), "www.shop.example"),
        ("{}?consumer_secret=" + SECRET, {}, None, "address alone"),
        ("http://shop.invalid", {}, None, "Use https://"),
        ("ftp://[", {}, None, "must look like"),
    ],
)
def test_connect_says_what_is_wrong_and_keeps_the_demo(
    shop, site, monkeypatch, url, settings, reply, said
):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    site.fault = lambda *_: reply
    result = shop.command("connect", "woocommerce", url.format(site.url))
    assert result.exit_code == 1 and said in " ".join(result.output.split())
    assert SECRET not in result.output and shop.price("klawiatura") == "249.00"


def test_keys_reach_no_result_log_or_database(shop, site, caplog):
    caplog.set_level(logging.DEBUG)
    connected(shop, site)
    site.fault = lambda *_: (500, {"code": KEY, "message": f"{KEY}:{SECRET}"}, {})
    seen = f"{shop.product('czajnik')} {shop.command('sync').output} {caplog.text}"
    seen += (shop.folder / "shop.db").read_text("latin-1")
    assert "HTTP 500" in seen and KEY not in seen and SECRET not in seen


def test_an_imported_shop_moves_to_the_live_one_and_back(shop, site):
    shop.load("name,price\nCup,5")
    shop.load(f"order,status,email\n21,pending,{ANNA}")
    shop.cancel("21", ANNA)
    assert "No shop is connected" in shop.command("sync").output
    shop.command("connect", "woocommerce", site.url)
    assert "not loaded yet" in shop.product("cup")["error"]
    assert "disconnect" in shop.refusal("name,price\nCup,5")
    shop.command("sync")
    assert shop.lacks("cup") and len(shop.inbox()["cancellations"]) == 1
    site.orders[21]["status"] = "cancelled"
    shop.command("sync")
    assert shop.inbox()["cancellations"] == []
    shop.command("disconnect")
    assert shop.lacks("czajnik") and not shop.policies("zwrot")
