"""Orders as platforms export them and as people list them. The data is made up."""

import pytest

SHOPIFY = """Name,Email,Financial Status,Fulfillment Status,Currency,Subtotal,Total,Created at,\
Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Lineitem fulfillment status,\
Shipping Company,Cancelled at,Id
#1001,a@x.pl,paid,unfulfilled,USD,35.00,40.00,2026-10-20 14:03:11 -0400,2,Mug,10,M,pending,Acme,,51
#1001,a@x.pl,,,,,,2026-10-20 14:03:11 -0400,1,Cap - Red,15.00,,pending,,,
#1002,a@x.pl,paid,fulfilled,USD,1,1,,1,Mug,1,M,fulfilled,,,52
#1003,a@x.pl,pending,unfulfilled,USD,1,1,,1,Mug,1,M,pending,,,53
#1004,a@x.pl,pending,unfulfilled,USD,1,1,,1,Mug,1,M,pending,,2026-10-21 09:00:00 -0400,54
#1005,a@x.pl,refunded,fulfilled,USD,1,1,,1,Mug,1,M,fulfilled,,,55
#1006,a@x.pl,pending,partial,USD,1,1,,1,Mug,1,M,fulfilled,,,56
#1007,a@x.pl,pending,fulfilled,USD,1,1,,1,Mug,1,M,fulfilled,,,57
"""
LINES = "Nr zamówienia;E-mail;Status;Produkt;{}\n"


def order(shop, number):
    return shop.order(str(number), "a@x.pl")


def lines(header, *orders):
    rows = (
        f"{number};a@x.pl;nowe;Rzecz {line};{cell}\n"
        for number, cells in enumerate(orders, 1)
        for line, cell in enumerate(cells)
    )
    return LINES.format(header) + "".join(rows)


def test_shopify(shop):
    report = shop.load(SHOPIFY)
    assert "Shopify orders" in report and "7 added" in report
    first = order(shop, 1001)
    assert [first[name] for name in ("order_id", "total", "currency", "order_date")] == [
        *("#1001", "40.00", "USD", "2026-10-20")
    ]
    assert [(i["name"], i["quantity"]) for i in first["items"]] == [("Mug", 2), ("Cap - Red", 1)]
    assert [order(shop, number)["status"] for number in range(1001, 1008)] == [
        *("processing", "shipped", "pending", "cancelled", "refunded"),
        *("partially shipped", "shipped"),
    ]
    assert "Acme" not in str(first) and "error" in order(shop, 51)


def test_a_complete_order_in_spree_has_only_been_placed(shop):
    shop.load("""Number,Email,Status,Total,Item Quantity,Item SKU,Item Name,Placed at,Shipped at
R1,a@x.pl,complete,30.0,1,M,Mug,2026-10-20 14:03:11,
R1,,,,2,C,Cap,,
R2,a@x.pl,complete,10.0,1,M,Mug,2026-10-20 14:03:11,2026-10-21 08:00:00
R3,a@x.pl,canceled,10.0,1,M,Mug,2026-10-20 14:03:11,
""")
    assert [order(shop, f"R{n}")["status"] for n in "123"] == ["processing", "shipped", "cancelled"]
    assert (order(shop, "R1")["total"], len(order(shop, "R1")["items"])) == ("30.00", 2)


def test_items_under_a_number_that_is_given_once(shop):
    shop.load(LINES.format("Wartość") + "1;a@x.pl;nowe;Kubek;30\n;;;Talerz;\n;;;Razem;30\n")
    assert [item["name"] for item in order(shop, 1)["items"]] == ["Kubek", "Talerz"]


def test_the_columns_that_were_left_unread_are_listed(shop):
    assert "Columns not read: Należność, Uwagi\n" in shop.load(lines("Należność;Uwagi", ["5;"]))


@pytest.mark.parametrize(
    ("header", "orders", "expected"),
    [
        ("Wartość", [["20,00", "20,00"], ["10,00", "5,00"]], ["40.00", "15.00"]),
        ("Wartość", [["20,00", "20,00"], ["7"]], ["20.00", "7.00"]),
        ("Wartość;Cena;Ilość", [["20;10;2", "20;20;1"]], ["40.00"]),
        ("Wartość;Cena;Ilość", [["40;10;2", "40;20;1"]], ["40.00"]),
        ("Wartość pozycji", [["20", "20"], ["5", ""]], ["40.00", None]),
        ("Wartość zamówienia", [["20", "20"], ["10", "5"]], ["20.00", None]),
        ("Wartość", [["20", "20"], ["10", "5"], ["9", ""]], [None, None, None]),
        ("Wartość", [["20", "20"], ["10", "5"], ["", "9"]], ["40.00", "15.00", None]),
        ("Wartość", [["20", "20"]] * 4 + [["10", "11"]], [None] * 5),
        ("Wartość", [["20 zł", "5 €"], ["10 zł netto"], ["50%"]], [None] * 3),
    ],
)
def test_a_total_of_the_order_or_of_each_line(shop, header, orders, expected):
    report = shop.load(lines(header, *orders))
    assert [order(shop, n + 1)["total"] for n in range(len(orders))] == expected
    assert ("Left blank" in report) == (None in expected)


def test_rows_that_name_no_item_are_not_summed(shop):
    text = lines("Wartość", ["20", "20"], ["10", "5"])
    assert "Left blank" in shop.load(text, "--map", "item=")
    assert [order(shop, n)["total"] for n in (1, 2)] == [None, None]


def test_each_order_keeps_the_currency_of_its_table(shop):
    shop.load(lines("Wartość PLN", ["20"]) + LINES.format("Wartość EUR") + "2;a@x.pl;nowe;Kubek;5")
    assert [order(shop, n)["currency"] for n in (1, 2)] == ["PLN", "EUR"]


@pytest.mark.parametrize(
    "rows",
    ["1;a@x.pl;shipped\n1;a@x.pl;completed", "1;;shipped", "1;a@x.pl;shipped;extra"],
)
def test_a_skipped_order_cannot_be_cancelled_by_its_old_status(any_shop, rows):
    any_shop.load("order;email;status\n1;a@x.pl;pending")
    report = any_shop.load(f"order;email;status\n2;a@x.pl;new\n{rows}")
    assert "Status withdrawn, row 3" in report
    assert order(any_shop, 1)["status"] == "unknown"
    assert "error" in any_shop.cancel("1", "a@x.pl")


def test_two_words_for_one_status_do_not_differ(shop):
    shop.load("order;email;status\n1;a@x.pl;shipped\n1;A@x.pl;Wysłane")
    assert order(shop, 1)["status"] == "shipped"


def test_a_number_that_returns_for_another_customer_inherits_no_cancellation(any_shop):
    any_shop.load("order;email;status\n1;b@x.pl;pending")
    any_shop.cancel("1", "b@x.pl")
    assert "b@x.pl had cancelled theirs" in any_shop.load("order;email;status\n1;a@x.pl;pending")
    assert order(any_shop, 1)["status"] == "pending"
    assert any_shop.inbox()["cancellations"] == []
    assert "error" in any_shop.order("1", "b@x.pl")


def test_an_order_number_that_a_spreadsheet_rounded_is_skipped(shop):
    assert "rounded its number" in shop.refusal("order;email;status\n5,12346E+12;a@x.pl;new")
