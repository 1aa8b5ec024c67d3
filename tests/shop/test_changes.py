"""The shop's notices of what changed, and what the service reads for them."""

import time

import jwt
import pytest
from starlette.testclient import TestClient

from agents.shop import agent
from callgate import Site, asgi
from shop import sync
from shop.site import SITE
from tests.shop.woocommerce import connected, method, page, product, variation

SECRET = "s" * 32


@pytest.fixture
def service(monkeypatch):
    """With no jobs, so that the tests say when they run."""
    monkeypatch.setenv("CALLGATE_SECRET", SECRET)
    monkeypatch.setenv("CALLGATE_MODEL", "compatible:none")
    monkeypatch.setenv("CALLGATE_BASE_URL", "http://127.0.0.1:9/v1")
    with TestClient(asgi(agent, site=Site(hooks=SITE.hooks))) as client:
        yield client


def tell(service, *changed, secret=SECRET, **claims):
    claims = {"aud": "hooks/changes", "exp": time.time() + 60, "changed": changed} | claims
    token = jwt.encode({name: v for name, v in claims.items() if v is not None}, secret)
    return service.post("/hooks/changes", json={"token": token}).status_code


def test_a_change_costs_a_few_requests_however_large_the_shop(any_shop, site, service):
    site.products |= {n: product(n, f"Kubek {n}", "9") for n in range(100, 600)}
    shop = connected(any_shop, site)
    site.products[50] = product(50, "Imbryk", "30")
    site.variations[16][0] = variation(17, "S", "5")
    del site.products[4]
    site.requests.clear()
    assert tell(service, "product:50", "product:16", "product:4", "post:7") == 200
    for job in (sync.catch_up, sync.catch_up, sync.keep_fresh):
        job()
    assert len(site.requests) == 4
    assert shop.search("imbryk") == ["Imbryk"] and shop.search("czajnik") == []
    assert shop.search("koszulka", max_price=6) == ["Koszulka - S"]
    assert shop.call("search_products", query="kubek")["total"] == 500


def test_pages_delivery_and_settings_follow_their_notices(live, site, service):
    site.pages[1:] = [page(40, "kontakt", "Kontakt", "<p>Tel. 123</p>")]
    site.zones[1] = "Polska", ["PL"], [method("flat_rate", "Kurier", cost="15")]
    tell(service, "page:26", "delivery")
    sync.catch_up()
    assert live.policies("telefon") and live.policies("kurier") and not live.policies("zwrot")
    site.settings["calc_taxes"] = "yes"
    tell(service, "all")
    sync.catch_up()
    assert live.search("czajnik", min_price=195) == ["Czajnik elektryczny"]


def test_a_change_outlasts_a_failing_shop_and_a_whole_sync_that_missed_it(live, site, service):
    def added_meanwhile(_, path, __):
        if path.endswith("/pages") and 50 not in site.products:
            site.products[50] = product(50, "Imbryk", "30")
            tell(service, "product:50")
            sync.catch_up()

    site.fault = added_meanwhile
    assert live.command("sync").exit_code == 0
    site.fault = lambda *_: (500, {}, {})
    with pytest.raises(Exception, match="HTTP 500"):
        sync.catch_up()
    site.fault = lambda *_: None
    sync.catch_up()
    assert live.price("imbryk") == "30.00"


def test_a_shop_that_sends_no_notices_is_read_whole(live, site):
    site.products[50] = product(50, "Imbryk", "30")
    sync.keep_fresh()
    assert live.price("imbryk") == "30.00"


def test_only_a_signed_notice_counts(live, site, service):
    site.requests.clear()
    assert tell(service, "all", secret="x" * 32) == 401
    assert tell(service, "all", exp=1) == tell(service, "all", aud="hooks/other") == 401
    assert tell(service, "all", aud=None, sub="wc-3") == 401  # a customer's token
    assert tell(service, "product:../orders") != 200
    assert service.post("/hooks/other", json={"token": ""}).status_code == 404
    sync.catch_up()
    assert site.requests == []


def test_serve_does_not_start_without_the_shops_keys(live, monkeypatch):
    monkeypatch.delenv("WOOCOMMERCE_SECRET")
    monkeypatch.setenv("CALLGATE_BASE_URL", "http://127.0.0.1:9/v1")
    result = live.command("serve", "--port", "0", "--model", "compatible:none")
    assert result.exit_code == 1 and "Set WOOCOMMERCE_KEY" in result.output


def test_the_demo_ends_with_the_first_real_page(shop):
    shop.command("import-policies", shop.file("# Kontakt\nTel. 123", "kontakt.md"))
    assert "price" not in shop.product("klawiatura") and shop.policies("telefon")
    assert shop.orders("demo@example.com") == []
