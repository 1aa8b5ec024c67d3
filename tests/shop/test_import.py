"""What an import does to a shop that already has data."""

LIST = "sku,name,price,stock\nA,Cup,5,1\nB,Jug,7,2\n"
ORDERS = """order_id,order_number,order_date,status,order_total,order_currency,customer_email,\
billing_email,line_item_1,line_item_2
1,1001,16-05-2018 07:32:06,wc-pending,22.42,USD,me@x.pl,Bill@X.pl,name:Cup|sku:A|quantity:2,name:Jug
2,1002,16-05-2018 07:32:06,on-hold,33.04,EUR,,guest@x.pl,name:Jug|sku:B|quantity:1,
3,1003,16-05-2018 07:32:06,pending,1,USD,,,,
"""


def test_the_first_import_removes_the_whole_demo(any_shop):
    any_shop.cancel("ORD-123456", "demo@example.com")
    any_shop.call("hand_off", summary="Help")
    assert any_shop.price("klawiatura") == "249.00"
    any_shop.load(LIST)
    assert any_shop.lacks("klawiatura") and any_shop.price("cup") == "5.00"
    assert "not found" in any_shop.order("ORD-123456", "demo@example.com")["error"]
    assert any_shop.inbox() == {"tickets": [], "cancellations": []}


def test_the_first_import_keeps_a_real_visitors_hand_off(any_shop):
    any_shop.call("hand_off", "guest-1", summary="Call me", contact="+48 600 100 200")
    any_shop.call("hand_off", "demo@example.com", summary="Just trying")
    any_shop.load(LIST)
    assert [ticket["summary"] for ticket in any_shop.inbox()["tickets"]] == ["Call me"]


def test_a_dry_run_reports_and_saves_nothing(any_shop):
    assert "2 added" in any_shop.load(LIST, "--dry-run")
    assert any_shop.lacks("cup") and any_shop.price("klawiatura") == "249.00"


def test_one_bad_file_undoes_the_whole_import(any_shop):
    any_shop.load(LIST)
    any_shop.refusal(LIST.replace("5", "6"), any_shop.file("name,price\nPot,?", "bad.csv"))
    assert any_shop.price("cup") == "5.00"


def test_importing_again_changes_nothing(shop):
    orders = shop.file(ORDERS, "orders.csv")
    shop.load(LIST, orders)
    before = (shop.folder / "shop.db").read_bytes()
    assert shop.load(LIST, orders).count("0 added, 0 changed, 2 unchanged") == 2
    assert (shop.folder / "shop.db").read_bytes() == before


def test_changes_are_reported_and_missing_products_stay_until_retired(any_shop):
    any_shop.load(LIST)
    newer = "sku,name,price,stock\nA,Mug,6,1\nC,Pot,9,0\n"
    report = any_shop.load(newer)
    assert "1 added, 1 changed" in report and "Changed, row 2: name, price" in report
    assert (any_shop.price("mug"), any_shop.price("jug")) == ("6.00", "7.00")
    assert "whole catalogue" in any_shop.refusal(ORDERS, "--retire-missing")
    assert "1 retired" in any_shop.load(newer, "--retire-missing")
    assert any_shop.lacks("jug")


def test_a_product_that_gains_a_sku_is_the_same_product(shop):
    shop.load("name,price\nCup,4")
    shop.load(LIST)
    assert shop.price("cup") == "5.00"


def test_a_bare_price_list_updates_products_and_publishes_no_draft(shop):
    shop.load("sku,name,price,active\nA,Cup,5,yes\nB,Jug,7,no")
    assert "0 added, 2 changed" in shop.load("name,price\nCup,6\nJug,8")
    assert (shop.price("cup"), shop.price("A")) == ("6.00", "6.00") and shop.lacks("jug")
    shop.load("name,price,active\nJug,8,yes")
    assert shop.price("jug") == "8.00"


def test_an_order_is_found_with_the_words_around_its_number(shop):
    shop.load("order;status;email\n7;new;Jan <jan@x.pl>\nNO-7;sent;mailto:jan@x.pl")
    for typed in ("order 7", "Order no. #7", "zamówienie nr 7."):
        assert shop.order(typed, "jan@x.pl")["order_id"] == "7"
        assert shop.order(typed, "ewa@x.pl")["error"] == "Order not found."
    assert shop.order("no-7", "jan@x.pl")["status"] == "shipped"


def test_an_order_number_that_a_spreadsheet_formatted(shop):
    shop.load("order;status;email\n1001.0;new;a@x.pl\n1 002;new;a@x.pl\n1.2026;new;a@x.pl")
    shop.load("order;status;email\n1,003;new;a@x.pl")
    numbers = ["1001", "1002", "1003", "1.2026"]
    assert [shop.order(number, "a@x.pl")["order_id"] for number in numbers] == numbers


def test_a_price_that_became_unreadable_is_no_longer_quoted(shop):
    shop.load(LIST)
    assert "Price withdrawn, row 2" in shop.load(LIST.replace("5", "ask us"), "--retire-missing")
    assert (shop.product("cup")["name"], shop.price("cup")) == ("Cup", None)


def test_rows_that_disagree_on_a_price_are_both_skipped(shop):
    report = shop.load(LIST + "A,Cup,6,1\nB,Jug,7,2\nB,Pot,9,1\n")
    assert "rows 2, 4: the same product is given different prices" in report
    assert shop.lacks("cup")
    assert (shop.price("jug"), shop.price("pot")) == ("7.00", "9.00")
    assert len(shop.product("B")["candidates"]) == 2


def test_a_hidden_products_name_does_not_fetch_another_price(shop):
    shop.load("name,price,active\nCup,5,no\nCup with Lid,9,yes")
    assert [each["name"] for each in shop.product("cup")["candidates"]] == ["Cup with Lid"]


def test_with_no_currency_there_is_a_warning_and_none_is_quoted(shop):
    assert "no currency" in shop.load(LIST)
    assert shop.product("cup")["currency"] is None
    assert "no currency" not in shop.load(LIST, "--currency", "zł")
    assert shop.product("cup")["currency"] == "PLN"


def test_woocommerce_orders(any_shop):
    assert "Skipped, row 4: it has no e-mail" in any_shop.load(ORDERS)
    assert any_shop.order("#1001", "bill@x.pl") == any_shop.order(1001, "ME@x.pl")
    assert any_shop.order("1001", "me@x.pl") == {
        "order_id": "1001",
        "status": "pending",
        "items": [
            {"name": "Cup", "sku": "A", "quantity": 2},
            {"name": "Jug", "sku": None, "quantity": None},
        ],
        "total": "22.42",
        "currency": "USD",
        "order_date": "2018-05-16",
        "delivery_date": None,
    }
    unknown = any_shop.order("1002", "guest@x.pl")
    assert (unknown["status"], unknown["currency"]) == ("on-hold", "EUR")
    assert "cannot be cancelled" in any_shop.cancel("1002", "guest@x.pl")["error"]


def test_a_plain_list_of_orders_with_a_row_for_each_item(shop):
    report = shop.load("""Numer zamówienia;E-mail;Status;Wartość;Data dostawy;Produkt;Ilość
Z/1;a@x.pl;W realizacji;1 299,00 zł;05.01.2027;Kubek;2
Z/1;;;;;Talerz;1
Z/2;a@x.pl;Nowe;;;"2 x Kubek, Talerz x3";
Z/3;a@x.pl;Nowe;;;Kubek;1
Z/3;b@x.pl;Nowe;;;Kubek;1
""")
    first, second = shop.order("z/1", "a@x.pl"), shop.order("Z/2", "a@x.pl")
    assert (first["status"], first["total"], first["delivery_date"]) == (
        *("processing", "1299.00"),
        "2027-01-05",
    )
    assert [(i["name"], i["quantity"]) for i in first["items"]] == [("Kubek", 2), ("Talerz", 1)]
    assert [(i["name"], i["quantity"]) for i in second["items"]] == [("Kubek", 2), ("Talerz", 3)]
    assert "rows 5-6: rows of one order differ in their email" in report


def test_a_stale_file_does_not_revive_a_cancelled_order(any_shop):
    any_shop.load(ORDERS)
    any_shop.cancel("1001", "me@x.pl")
    assert "stays cancelled" in any_shop.load(ORDERS)
    assert any_shop.order("1001", "me@x.pl")["status"] == "cancelled"
    assert "Order 1001 cancelled" in any_shop.command("inbox").stdout
    any_shop.load(ORDERS.replace("wc-pending", "refunded"))
    assert any_shop.order("1001", "me@x.pl")["status"] == "refunded"
    assert any_shop.inbox()["cancellations"] == []
