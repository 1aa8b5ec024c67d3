"""The assistant says what a visitor sees, as on the pages and in the cart of WooCommerce 11."""

import pytest

from shop import settings
from shop.database import writing
from tests.shop import woocommerce as woo
from tests.shop.woocommerce import ANNA, connected, gmt, method, order, page, product, variation


def add(site, *records):
    site.products |= {each["id"]: each for each in records}


@pytest.mark.parametrize(
    ("gross_entry", "display", "prices", "thirteen_spoons"),
    [
        ("no", "incl", ["40.00", "49.95", "50.00"], "129.84"),
        ("no", "excl", ["32.52", "46.25", "50.00"], "105.56"),
        ("yes", "incl", ["32.52", "46.25", "50.00"], "105.56"),
        ("yes", "excl", ["26.44", "42.82", "50.00"], "85.82"),
    ],
)
def test_prices_and_totals_are_the_storefronts(
    shop, site, gross_entry, display, prices, thirteen_spoons
):
    site.settings.update(calc_taxes="yes", prices_include_tax=gross_entry, tax_display_shop=display)
    add(site, product(30, "Kubek", "32.5203"), product(31, "Łyżka", "8.12"))
    add(site, product(32, "Kawa", "46.25", tax_class="reduced-rate"))
    add(site, product(33, "Bon", "50", tax_status="none"))
    found = list(map(connected(shop, site).product, ["kubek", "kawa", "bon"]))
    assert [each["price"] for each in found] == prices
    assert ["tax" in each for each in found] == [display == "excl"] * 2 + [False]
    assert shop.call("get_price", product="łyżka", quantity=13)["total"] == thirteen_spoons


def test_a_price_is_called_net_where_the_shop_leaves_out_the_tax_for_us(shop, site):
    site.settings["calc_taxes"] = "yes"
    connected(shop, site)
    site.taxes[0]["rate"] = "0"  # as for a visitor whom it takes to be abroad
    assert (shop.price("czajnik"), shop.product("czajnik")["tax"]) == ("159.00", "not included")
    assert shop.product("KO")["tax"] == "not included"


def test_a_budget_is_held_against_the_price_with_tax(shop, site):
    site.settings["calc_taxes"] = "yes"
    add(site, product(30, "Słuchawki", "243.09"))
    assert connected(shop, site).search("słuchawki", max_price=250) == []
    assert shop.search("słuchawki", min_price=299) == ["Słuchawki"]


def test_a_shop_synced_before_an_upgrade_is_right_before_its_next_sync(live, site):
    site.settings["calc_taxes"] = "yes"
    with writing() as db:
        facts = {"facts": {"currency": "PLN", "before_tax": True}}
        settings.put(db, "connection", settings.get(db, "connection") | facts)
    kettle = live.product("czajnik")
    assert kettle["price"] == "195.57" and "tax" not in kettle


def test_a_closed_store_api_gives_entered_prices_and_a_failing_one_none(live, site):
    site.settings["calc_taxes"] = "yes"
    site.fault = lambda _, path, __: "/store/" in path and woo.error(401, "rest_forbidden")
    assert "cannot be reached" in live.product("czajnik")["error"]
    add(site, product(30, "Kubek", "32.5203"))
    live.command("sync")
    assert (live.price("kubek"), live.product("kubek")["tax"]) == ("32.52", "not included")


def test_a_sale_is_what_the_cart_charges_while_cron_is_late(shop, site):
    late = {"sale_price": "60", "on_sale": True, "date_on_sale_from_gmt": gmt(-1)}
    add(site, product(30, "Patelnia", "90", **late))
    found = list(map(connected(shop, site).product, ["patelnia", "ended sale"]))
    assert [(p["price"], p.get("regular_price")) for p in found] == [
        ("90.00", None),
        ("80.00", None),
    ]


def test_what_cannot_be_bought_is_not_offered(shop, site):
    site.variations[16].append(variation(30, "XS", "", manage_stock=True, stock_quantity=11))
    add(site, product(31, "Pakiet hurtowy", "555", post_password="x"))
    shirt = connected(shop, site).product("KO")
    assert shirt["quantity"] == 10 and "XS" not in str(shirt["variants"])
    assert shop.lacks("pakiet hurtowy") and not shop.product("unpriced")["available"]


def test_a_grouped_product_has_its_members_prices(shop, site):
    add(site, product(30, "Zestaw", "1", type="grouped", grouped_products=[4, 8, 10, 16]))
    group = connected(shop, site).product("zestaw")
    assert (group["price_from"], group["price_to"], group["quantity"]) == ("1.00", "159.00", None)
    assert "Draft" not in str(group) and shop.price("czajnik") == "159.00"


@pytest.mark.parametrize(
    ("style", "counts"), [("", [8, 2]), ("low_amount", [None, 2]), ("no_amount", [None, None])]
)
def test_a_count_is_told_only_where_the_page_shows_it(live, site, style, counts):
    site.settings["stock_format"] = style
    assert live.product("czajnik")["quantity"] == counts[0]  # even before a sync
    add(site, product(30, "Ekspres", "9", manage_stock=True, stock_quantity=2))
    live.command("sync")
    assert [live.product(name)["quantity"] for name in ("czajnik", "ekspres")] == counts
    assert live.product("KO")["quantity"] == (None if style else 10)


def test_sold_out_products_are_hidden_where_the_shop_hides_them(live, site):
    site.products[4]["stock_status"] = "outofstock"
    assert live.product("czajnik")["available"] is False
    site.settings["hide_out_of_stock_items"] = "yes"
    assert live.lacks("czajnik") and len(live.product("KO")["variants"]) == 2


def test_barcode_weight_size_and_parent_category(shop, site):
    site.categories = [
        {"id": 1, "name": "Wnętrza", "parent": 0},
        {"id": 2, "name": "Kuchnia", "parent": 1},
    ]
    size = {"length": "22", "width": "16", "height": "25"}
    details = {"weight": "1.2", "dimensions": size, "global_unique_id": "5901234123457"}
    add(site, product(30, "Garnek", "9", categories=site.categories[1:], **details))
    shown = connected(shop, site).product("garnek")["attributes"]
    assert list(shown.values()) == ["1.2 kg", "22 × 16 × 25 cm", "5901234123457"]
    assert shop.search("", category="wnętrza") == shop.search("5901234123457") == ["Garnek"]


def test_an_order_tells_of_a_refund_and_where_to_pay(live, site):
    site.orders[23]["refunds"] = [{"id": 40, "total": "-40.00"}, {"id": 41, "total": "-2.50"}]
    refunded, unpaid = live.order("23", ANNA), live.order("21", ANNA)
    assert refunded["refunded"] == "42.50" and "payment_url" not in refunded
    assert unpaid["payment_url"] == site.orders[21]["payment_url"]


def test_a_failed_order_is_cancelled_and_not_returned(live, site):
    site.orders[30] = order(30, "failed", ANNA)
    assert "nothing is to" in live.call("request_return", ANNA, order_id="30", reason="")["error"]
    assert live.cancel("30", ANNA)["status"] == "cancelled"


@pytest.mark.parametrize("parcel", [{}, {"_tracking_number": "T1"}])
def test_a_shipped_order_is_not_cancelled_whatever_its_status(live, site, monkeypatch, parcel):
    monkeypatch.setenv("SHOP_CANCELLABLE", "processing,on-hold")
    for number, status in ((30, "processing"), (31, "on-hold")):
        site.orders[number] = order(number, status, ANNA, payment_method="cod")
        site.fulfillments[number] = [woo.fulfillment(True, **parcel)]
        assert "request_return" in live.cancel(str(number), ANNA)["error"]
        assert site.orders[number]["status"] == status


def test_staff_are_asked_to_cancel_what_is_neither_paid_nor_shipped(live, site):
    site.orders[30] = order(30, "on-hold", ANNA)
    site.orders[31] = order(31, "processing", ANNA, payment_method="cod")
    site.orders[32] = order(32, "processing", ANNA, date_paid="2026-12-24T10:00:00")
    site.fulfillments[31] = [woo.fulfillment(False, _tracking_number="DRAFT")]
    assert {live.cancel(n, ANNA)["status"] for n in ("30", "31")} == {"cancellation requested"}
    assert "request_return" in live.cancel("32", ANNA)["error"]
    assert [ticket["order_id"] for ticket in live.inbox()["tickets"]] == ["30", "31"]
    assert all(verb == "GET" for verb, *_ in site.requests)


def test_an_account_opens_its_own_orders_and_none_of_the_address_it_claims(live, site):
    site.customers.append({"id": 3, "email": ANNA})
    site.orders[30] = order(30, "pending", "biuro@example.com", customer_id=3)
    assert live.orders("wc-3") == ["30"] and live.order("30", "wc-3")["status"] == "pending"
    assert "not found" in live.order("21", "wc-3")["error"]
    for user in ("wc-0", "wp-3", "3"):
        assert "not signed in" in live.call("list_orders", user)["error"]


def test_only_the_policy_pages_are_read_until_the_owner_chooses(shop, site):
    site.settings["terms_page_id"] = "33"
    site.pages += [
        page(30, "dziekujemy-za-kontakt", "Dziękujemy za kontakt", "<p>Kupon WITAJ10</p>"),
        page(31, "faq", "FAQ", "<p>Pakujemy na prezent.</p>"),
        page(32, "refund_returns", "Refund and Returns Policy", "<p>30 days.</p>"),
        page(33, "zasady", "Zasady", "<p>Sprzedawca.</p>"),
    ]
    site.posts = [page(34, "dostawa", "Dostawa", "<p>Konserwacja żeliwa olejem.</p>")]

    def read(*options):
        lines = shop.command("pages", *options).stdout.splitlines()
        return [int(line.split()[1]) for line in lines if line.startswith("read")]

    connected(shop, site)
    assert read() == [26, 32, 33] and not shop.policies("kupon") + shop.policies("prezent")
    chosen = "--add", "faq", "--add", "https://shop.example/dostawa", "--remove", "26"
    assert read(*chosen) == [31, 32, 33, 34]
    for _ in range(2):
        assert shop.policies("prezent") and shop.policies("żeliwa")
        assert "14 dni" not in str(shop.policies("zwrot"))
        shop.command("sync")
    assert "No published page" in shop.command("pages", "--add", "blog").output
    assert read("--reset") == [26, 32, 33] and not shop.policies("prezent")


def test_a_page_gives_no_product_prices_and_nothing_struck_out(shop, site):
    site.pages[1]["content"]["rendered"] = """<p>Zwrot kosztuje <del>19 zł</del> 9 zł.</p>
        <div class="woocommerce columns-3"><ul class="products"><li><div><img src="a"></div>
        <h2>Czajnik</h2><span class="price">123 zł</span></li></ul></div>
        <div class="wp-block-woocommerce-product-collection">Kubek 40 zł</div><p>A &lt; B</p>"""
    [section] = connected(shop, site).policies("zwrot")
    assert section["text"] == "Zwrot kosztuje 9 zł.\nA < B"


def test_delivery_costs_come_from_the_shipping_zones(shop, site):
    site.settings["calc_taxes"] = "yes"
    del site.taxes[1]
    at_home = [
        method("flat_rate", "Paczka", cost="8.12", tax_status="taxable"),
        method("flat_rate", "Kurier", cost="10 + 2 * [qty]"),
        method("flat_rate", "Paleta", cost="10", class_cost_7="90"),
        method("flat_rate", "Poczta", enabled=False, cost="5"),
        method("free_shipping", "Gratis", requires="min_amount", min_amount="200"),
    ]
    site.zones[1] = "Polska", ["PL"], at_home
    site.zones[2] = "Niemcy", ["DE"], [method("flat_rate", "DHL", cost="49,50")]
    site.zones[0][2].append(method("flat_rate", "UPS", cost="99"))
    found = connected(shop, site).policies("Ile kosztuje dostawa?")
    assert {each["title"]: each["text"].split("\n") for each in found} == {
        "Koszty dostawy: Polska": [
            "Paczka: 9,99 zł.",
            "Kurier: koszt zależy od zamówienia i widać go w koszyku.",
            "Paleta: koszt zależy od zamówienia i widać go w koszyku.",
            "Gratis: bezpłatnie przy zamówieniu od 200,00 zł.",
        ],
        "Koszty dostawy: Niemcy": ["DHL: 49,50 zł."],
        "Koszty dostawy: pozostałe miejsca": ["UPS: 99,00 zł netto."],
    }


def test_variations_are_those_that_the_page_lets_a_visitor_choose(shop, site):
    def choice(name, *options):
        return {"name": name, "options": options, "visible": True, "variation": True}

    def colour(number, name, price):
        return variation(number, name, price, attributes=[{"name": "Kolor", "option": name}])

    choices = [choice("Kolor", "Biały", "Czarny"), choice("Rozmiar", "S", "M")]
    add(site, product(70, "Sweter", "10", type="variable", attributes=choices))
    site.variations[70] = [colour(71, "biały", "90"), colour(72, "Czarny", "99")]
    site.variations[70].append(colour(73, "Zielony", "10"))
    found = connected(shop, site).product("sweter")
    assert (found["price_from"], found["price_to"]) == ("90.00", "99.00")
    assert shop.price("sweter czarny M") == "99.00"


def test_the_owners_words_in_woocommerces_boxes_are_read(shop, site):
    site.pages[1]["content"]["rendered"] = """<div class="woocommerce-info">Zwrot: 7 zł.</div>
        <div class="wp-block-woocommerce-accordion-group"><p>Masz 30 dni.</p></div>"""
    [section] = connected(shop, site).policies("zwrot")
    assert section["text"] == "Zwrot: 7 zł.\nMasz 30 dni."
