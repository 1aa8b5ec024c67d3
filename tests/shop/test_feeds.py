"""Google Merchant and Ceneo feeds, from a file or from an address that is read again."""

import time

import pytest

from agents.shop import agent
from callgate import asgi
from shop import following
from shop.site import SITE
from tests.service.clients import serving

GOOGLE = """<?xml version="1.0"?>
<rss version="2.0" xmlns:g="http://base.google.com/ns/1.0"><channel><title>Shop</title>
<item><g:id>K1</g:id><title>Kubek &amp; spodek</title><link>https://x.pl/k</link>
  <g:shipping><g:country>PL</g:country><g:price>9.99 PLN</g:price></g:shipping>
  <g:price>40.00 PLN</g:price><g:sale_price>30.00 PLN</g:sale_price>
  <g:sale_price_effective_date>2020-01-01T00:00+0100/2999-01-01T00:00Z</g:sale_price_effective_date>
  <g:availability>in_stock</g:availability><g:gtin>5901234123457</g:gtin>
  <g:product_type>Dom &gt; Kuchnia</g:product_type>
  <g:product_detail><g:attribute_name>Pojemność</g:attribute_name>
    <g:attribute_value>0,3 l</g:attribute_value></g:product_detail></item>
<item><g:id>T1</g:id><g:title>Talerz</g:title><g:price>25.00 PLN</g:price>
  <g:sale_price>20.00 PLN</g:sale_price><g:availability>preorder</g:availability>
  <g:sale_price_effective_date>2020-01-01/2020-02-01</g:sale_price_effective_date></item>
<item><g:id>B-S</g:id><g:item_group_id>B</g:item_group_id><title>Bluza</title><g:size>S</g:size>
  <g:price>100.00 PLN</g:price><g:availability>out of stock</g:availability></item>
<item><g:id>B-M</g:id><g:item_group_id>B</g:item_group_id><title>Bluza</title><g:size>M</g:size>
  <g:price>110.00 PLN</g:price><g:availability>in stock</g:availability></item>
<item><g:id>P</g:id><title>Telefon</title><g:price>1.00 PLN</g:price>
  <g:subscription_cost><g:amount>90.00 PLN</g:amount></g:subscription_cost></item>
<item><g:id>W</g:id><title>Wazon</title><g:shipping><g:price>9.99 PLN</g:price></g:shipping></item>
</channel></rss>"""
CENEO = """<?xml version="1.0" encoding="{}"?>
<offers version="1"><group name="other">
<o id="1" url="https://x.pl/1" price="1299.00" avail="1" stock="4"><cat>RTV/Słuchawki</cat>
  <name><![CDATA[Słuchawki Ala]]></name><imgs><main url="https://x.pl/1.jpg"/></imgs>
  <attrs><a name="Producent">Acme</a><a name="Kod_producenta">AL-1</a><a name="Kolor">biały</a>
  </attrs></o>
<o id="2" price="20" avail="99"><name>Kabel</name></o>
<o id="3" price="30" avail="90"><name>Etui</name></o>
<o id="4" price="40" avail="1" stock="0"><name>Pilot</name></o>
</group></offers>"""


def facts(found):
    return found["price"], found["available"], found["quantity"]


def offers(**prices):
    each = (f'<o id="{n}" price="{p}" avail="1"><name>{n}</name></o>' for n, p in prices.items())
    return f"<offers>{''.join(each)}</offers>".encode()


@pytest.mark.parametrize("before", ["", "\ufeff", "\n "])
def test_a_google_feed(shop, before):
    report = shop.load(before + GOOGLE)
    assert "item 5: it comes with a subscription" in report and "item 6: it has no price" in report
    mug = shop.product("K1")
    assert (mug["name"], mug["currency"], mug["url"]) == ("Kubek & spodek", "PLN", "https://x.pl/k")
    assert (*facts(mug), mug["regular_price"]) == ("30.00", True, None, "40.00")
    assert mug["attributes"] == {"Pojemność": "0,3 l"}
    assert (shop.price("talerz"), shop.product("talerz")["backorder"]) == ("25.00", True)
    assert shop.product("bluza")["price_to"] == "110.00"
    assert facts(shop.product("bluza s")) == ("100.00", False, None)


def test_a_google_feed_as_atom_or_as_a_table(shop):
    shop.load(
        '<feed xmlns="http://www.w3.org/2005/Atom" xmlns:g="http://base.google.com/ns/1.0"><entry>'
        '<id>tag:x</id><g:id>C</g:id><title>Cup</title><link href="https://x.pl/c"/>'
        "<g:price>5.00 EUR</g:price></entry></feed>"
    )
    assert (shop.price("C"), shop.product("cup")["url"]) == ("5.00", "https://x.pl/c")
    shop.load(
        "id\ttitle\timage_link\tavailability\tprice\tsale_price\tsale_price_effective_date\n"
        "C\tCup\t\tout_of_stock\t6.00 EUR\t4.00 EUR\t2999-01-01/2999-02-01"
    )
    assert facts(shop.product("cup")) == ("6.00", False, None)


@pytest.mark.parametrize("encoding", ["utf-8", "iso-8859-2"])
def test_a_ceneo_feed(shop, encoding):
    assert "Ceneo feed" in shop.load(CENEO.format(encoding).encode(encoding))
    found = shop.product("acme słuchawki")
    assert (*facts(found), found["currency"], found["sku"]) == ("1299.00", True, 4, "PLN", "AL-1")
    assert (found["image"], found["attributes"]) == ("https://x.pl/1.jpg", {"Kolor": "biały"})
    assert facts(shop.product("kabel")) == ("20.00", None, None)
    assert shop.product("etui")["backorder"]
    assert facts(shop.product("pilot")) == ("40.00", False, 0)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (GOOGLE[:-30], "not whole"),
        ("", "not whole"),
        ("<products><product><name>Cup</name><price>5</price></product></products>", "<products>"),
        ("<offers><offer><name>Cup</name><price>5</price></offer></offers>", "no rows"),
        ("<offers>" + "<a>" * 60, "50 levels"),
        ('<!DOCTYPE offers [<!ENTITY e SYSTEM "shop.db">]><offers>&e;</offers>', "entity"),
    ],
    ids=["cut short", "empty", "unknown", "no items", "deep", "outside entity"],
)
def test_other_xml_is_refused_with_its_cause(shop, text, why):
    refusal = shop.refusal(text, name="feed.xml")
    assert why in refusal and "--map" not in refusal
    assert shop.price("klawiatura") == "249.00"


def test_a_followed_feed_changes_and_retires_only_its_own_products(any_shop, web):
    any_shop.load("name,price\nVase,9")
    web.pages = {"/old": (301, {"Location": "/feed"}, b""), "/feed": offers(Cup=5, Jug=7)}
    assert "reads it again" in any_shop.command("import", f"{web.url}/old").stdout
    assert "has not changed" in any_shop.command("sync").stdout
    web.pages["/feed"] = offers(Cup=6)
    assert "1 retired" in any_shop.command("sync").stdout
    assert [any_shop.price(name) for name in ("cup", "jug", "vase")] == ["6.00", None, "9.00"]
    assert "no longer read" in any_shop.command("disconnect").stdout
    assert following.reread() is None and any_shop.price("cup") == "6.00"


def test_a_new_address_replaces_the_followed_one_unless_both_are_given(shop, web):
    web.pages = {"/a": offers(Cup=5), "/b": offers(Jug=7)}
    shop.command("import", f"{web.url}/a")
    assert "It replaces the feed" in shop.command("import", f"{web.url}/b").stdout
    assert shop.lacks("cup")
    assert "replaces" not in shop.command("import", f"{web.url}/a", f"{web.url}/b").stdout
    assert (shop.price("cup"), shop.price("jug")) == ("5.00", "7.00")


def test_serve_rereads_an_address_with_its_options(shop, web):
    web.pages["/list"] = b"Co;Cena\nKubek;5"
    assert shop.command("import", f"{web.url}/list", "--map", "name=Co").exit_code == 0
    web.pages["/list"] = b"Co;Cena\nKubek;6"
    with serving(asgi(agent.replace(), site=SITE)):
        while shop.price("kubek") != "6.00":
            time.sleep(0.05)


def test_a_dry_run_or_a_whole_catalogue_from_files_follows_nothing(shop, web):
    web.pages["/feed"] = offers(Cup=5)
    shop.command("import", f"{web.url}/feed", "--dry-run")
    assert following.reread() is None
    shop.command("import", f"{web.url}/feed")
    shop.load("name,price\nVase,9", "--retire-missing")
    assert following.reread() is None and shop.lacks("cup")


@pytest.mark.parametrize("broken", [(503, {}, b""), offers(Cup=6)[:-5], b"<offers/>", b"<html>"])
def test_a_feed_that_stays_broken_for_a_day_gives_no_price(shop, web, monkeypatch, broken):
    web.pages["/s3cret?key=s3cret"] = offers(Cup=5)
    said = shop.command("import", f"{web.url}/s3cret?key=s3cret").output
    web.pages["/s3cret?key=s3cret"] = broken
    said += shop.command("sync").output
    assert "nothing was changed" in said and "s3cret" not in said
    assert shop.price("cup") == "5.00"
    monkeypatch.setattr(following, "STALE_SECONDS", 0)
    assert "withdrawn" in shop.command("sync").output
    assert facts(shop.product("cup")) == (None, None, None)
    web.pages["/s3cret?key=s3cret"] = offers(Cup=5)
    shop.command("sync")
    assert facts(shop.product("cup")) == ("5.00", True, None)


def test_a_feed_after_a_byte_order_mark_and_a_blank_line(shop):
    shop.load("\ufeff\n" + CENEO.format("utf-8"))
    assert shop.price("słuchawki") == "1299.00"
