"""Files as people save them give a clean file's result, or a message that names the cause."""

import zipfile
from datetime import datetime

import pytest
from openpyxl import Workbook

CLEAN = "Kod;Nazwa;Cena brutto;Stan\nMO-27;Monitor 27 cali;1 299,00 zł;4\nSL;Słuchawki;349,99 zł;\n"
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(";", "\t"),
    "bars": CLEAN.replace(";", "|"),
    "commas": "".join('"' + line.replace(";", '","') + '"\n' for line in CLEAN.splitlines()),
    "bom": "\ufeff" + CLEAN,
    "decomposed": CLEAN.replace("Kod", "Kod produktu").replace("Stan", "Ilos\u0301c\u0301"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "sep=;\nCennik, grudzień;;;\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n;;;\n\n"),
    "spaces": CLEAN.replace(";", " ; ").replace("1 299", "1\u00a0299"),
    "headers": CLEAN.replace("Cena brutto", " CENA_BRUTTO ").replace("Nazwa", '"nazwa\nproduktu"'),
    "currency in header": CLEAN.replace(" zł", "").replace("brutto", "brutto [zł]"),
    "english": "SKU;Cost price;Name;Price (PLN);Qty\nMO-27;1;Monitor 27 cali;1,299.00;4 pcs\n"
    "SL;1;Słuchawki;349.99;-",
    "header again": CLEAN.replace("\nSL", "\nKOD;NAZWA;CENA BRUTTO;STAN\nSL"),
    "currency in title": "Euro Sklep, ceny w PLN\n" + CLEAN.replace(" zł", ""),
    "item number": CLEAN.replace("Kod;Nazwa", "Item #;Item"),
    "description as name": CLEAN.replace("Nazwa;Cena brutto", "Description;Price (inc VAT)"),
    "net and total": "Kod;Nazwa;Cena netto;Cena brutto;Stan\n"
    "MO-27;Monitor 27 cali;1;PLN 1.299,-;4\nSL;Słuchawki;1;349,99;\n;Razem;2;1648,99;",
}


def assert_clean_result(shop):
    found = [shop.product(sku) for sku in ("MO-27", "SL")]
    assert [(p["name"], p["price"], p["currency"], p["quantity"]) for p in found] == [
        ("Monitor 27 cali", "1299.00", "PLN", 4),
        ("Słuchawki", "349.99", "PLN", None),
    ]


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_list_as_people_save_it(shop, text):
    assert "2 added" in shop.load(text)
    assert_clean_result(shop)


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16"])
def test_another_encoding_needs_its_flag(shop, encoding):
    message = shop.refusal(CLEAN.encode(encoding))
    assert "--encoding" in message and encoding in message
    shop.load(CLEAN.encode(encoding), "--encoding", encoding)
    assert_clean_result(shop)


def test_a_workbook_with_products_orders_and_notes(shop):
    book = Workbook()
    book.active.append(["Notes"])
    products = book.create_sheet("Cennik")
    for row in (["Cennik"], [], ["Kod", "Nazwa", "Cena", "Stan"]):
        products.append(row)
    products.append(["MO-27", "Monitor 27 cali", 1299, 4.0])
    products.append(["SL", "Słuchawki", 284.544715 * 1.23, None])
    products.append([7, "Śruba", 1.299, None])
    products["C4"].number_format = "#,##0.00\\ [$zł-415]"
    products["C5"].number_format = "#,##0.00\\ _€"
    products["A6"].number_format = "000"
    orders = book.create_sheet("Zamówienia")
    orders.append(["Nr zamówienia", "Status", "E-mail", "Data"])
    orders.append([1001, "Wysłane", "a@x.pl", datetime(2026, 2, 1)])
    book.save(shop.folder / "shop.xlsx")
    assert "(Sheet) has no known headers" in shop.command("import", "shop.xlsx").stdout
    assert_clean_result(shop)
    assert shop.price("007") == "1.299"
    assert shop.order("1001", "a@x.pl")["order_date"] == "2026-02-01"


@pytest.mark.parametrize(
    ("cell", "why"),
    [
        ("do ustalenia", "is not a number"),
        ("10-20", "is not a number"),
        ("12 34", "is not a number"),
        ("1e3", "is not a number"),
        ("od 99 zł", "is not a number"),
        ("-5", "below zero"),
        ("", "no price"),
        ("1,299", "--decimal"),
        ("12 €", "--currency"),
    ],
)
def test_a_doubtful_price_is_skipped_with_its_row_and_reason(shop, cell, why):
    report = shop.load(f"Cennik\nNazwa;Cena\nKubek;9,99 zł\n\nTalerz;{cell}\n")
    [line] = [line for line in report.splitlines() if "Skipped" in line]
    assert "row 5" in line and why in line
    assert shop.lacks("talerz")


@pytest.mark.parametrize(("mark", "price"), [("comma", "1299.00"), ("point", "1.299")])
def test_the_owner_settles_the_decimal_mark(shop, mark, price):
    assert "--decimal" in shop.refusal("name;price\nCup;1.299")
    shop.load("name;price\nCup;1.299", "--decimal", mark)
    assert shop.price("cup") == price


def test_an_unquoted_comma_does_not_shift_a_price(shop):
    report = shop.load("name,price,stock\nCup,5,1\nJug,7,1\nPan,1,299.00,4\nPot,249,99,")
    assert "rows 4-5" in report and "quotation marks" in report
    assert shop.lacks("pan") and shop.lacks("pot")


def test_a_price_is_rounded_as_its_source_shows_it(shop):
    shop.load("Nazwa;Cena (brutto)\nKubek;17.097000\nŚruba;0.125000")
    assert (shop.price("kubek"), shop.price("śruba")) == ("17.10", "0.125")
    book = Workbook()
    for row in (["Nazwa", "Cena"], ["Kubek", 19.5 * 1.23]):
        book.active.append(row)
    book.active["B2"].number_format = "#,##0.00"
    book.save(shop.folder / "list.xlsx")
    shop.command("import", "list.xlsx")
    assert shop.price("kubek") == "23.99"


def test_a_title_may_say_that_prices_are_net(shop):
    shop.load("Cennik (ceny netto)\nNazwa;Cena\nKubek;10")
    assert shop.product("kubek")["tax"] == "not included"


@pytest.mark.parametrize(
    ("header", "hidden", "shown"),
    [
        ("Visibility in catalogue", "hidden", "visible"),
        ("Widoczny w sklepie", "nie", "tak"),
        ("Wyświetlany", "0", "1"),
        ("Aktywny", "", "x"),
        ("Discontinued", "1", "0"),
        ("Ukryty", "ukryty", ""),
        ("Hidden", "until May", "no"),
        ("Status produktu", "nieopublikowany", "nowość"),
    ],
)
def test_the_ways_to_say_that_a_product_is_hidden(shop, header, hidden, shown):
    shop.load(f"name;price;{header};Show on homepage\nCup;5;{hidden};no\nJug;7;{shown};no")
    assert shop.lacks("cup") and shop.price("jug") == "7.00"


def test_a_name_given_once_serves_the_sizes_below_it(shop):
    shop.load("Nazwa;Rozmiar;Cena;Aktywny\nBluza;S;10;tak\n;M;12;\nCzapka;S;5;nie\n;M;6;")
    assert (shop.price("bluza"), shop.price("bluza m")) == (None, "12.00")
    assert shop.lacks("czapka m")


def test_namesakes_are_told_apart_by_brand_or_weight(shop):
    shop.load("Nazwa;Marka;Waga;Cena\nKawa;;250 g;30\nKawa;;1 kg;99\nSok;Ala;1;4\nSok;Ola;1;5")
    assert (shop.price("kawa 1kg"), shop.product("sok ola")["name"]) == ("99.00", "Sok - Ola")


def test_the_current_price_wins_over_a_regular_one(shop):
    shop.load("ID,Name,Regular price,Price\n1,Cup,10,8")
    assert (shop.price("cup"), shop.product("cup")["regular_price"]) == ("8.00", "10.00")


def test_dates_in_the_usual_spellings(shop):
    spellings = (
        "2026-02-03;2026-02-03T10:00:00+01:00;2026/2/3;03.02.2026;3.2.26;03-02-2026 07:32:06;"
        "3 lutego 2026 r.;Feb 3, 2026 1:05 PM;3rd February 2026;03-Feb-26;46056"
    )
    rows = [f"{n};new;a@x.pl;{cell}" for n, cell in enumerate(spellings.split(";"))]
    shop.load("\n".join(["order;status;email;date", *rows]))
    found = [shop.order(str(n), "a@x.pl")["order_date"] for n in range(len(rows))]
    assert found == ["2026-02-03"] * len(rows)


def test_an_ambiguous_date_needs_another_date_or_the_flag(shop):
    text = "name;price;sale price;sale ends\nCup;10;5;01/02/2999\n"
    assert "--date-order" in shop.refusal(text)
    assert "0 skipped" in shop.load(text, "--date-order", "mdy")
    assert "1 changed" in shop.load(text + "Jug;10;5;25/02/2999")


def test_map_names_unknown_columns(shop):
    text = "Co;Po ile;Cena\nKubek;12;7"
    assert '--map name="HEADER"' in shop.refusal(text)
    assert 'no file has a column "Ile"' in shop.refusal(text, "--map=name=Co", "--map=sku=Ile")
    shop.load(text, "--map", "name=co", "--map", "price=Po ile")
    assert shop.price("kubek") == "12.00"


@pytest.mark.parametrize(
    ("text", "flags", "why"),
    [
        ("", (), "empty"),
        ("name,price\n", (), "no rows"),
        ("Nazwa;Cena zakupu\nKubek;5", (), "--map price"),
        ("name,price,Price\nCup,1,2", (), "columns 2 and 3"),
        ('name,price\n"Cup,1\nJug,2', (), "row 2"),
        ("name;price;promo price;promo valid through\nCup;9;5;2020-01-01", (), "sale_ends"),
        ("name;price;sale price;valid until\nCup;9;5;2020-01-01", (), "sale_ends"),
        ("name;price;stock\nCup;9;1\n\nname;stock;price\nJug;2;20", (), "row 4 starts another"),
        ("name;price\nCup;9\n\nname;cost\nJug;2", (), "row 4 starts another"),
        ('name;price\n"Monitor 27;10\nCup;5\nNail 3";7', (), "quotation mark"),
        ("Order,Customer,Product,Price\n1,Jan,Cup,5", (), "--map email"),
        ("Order number,Product,Price\n1,Cup,5", (), "--map email"),
        (f"name,price,sale price,sale ends\nCup,9,5,1 May {10**20}", (), "not a date"),
        ("name,price\nCup,1", ("--encoding", "nope"), "--encoding"),
        ("name,price\nCup,1", ("--currency", "dollars"), "--currency"),
        ("name,price\nCup,1", ("--map", "cost=price2"), "FIELD=HEADER"),
        ("name,price\nCup,1" + "," * 3000, (), "2000 columns"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(shop, text, flags, why):
    assert why in shop.refusal(text, *flags)
    assert shop.price("klawiatura") == "249.00"


def test_a_damaged_or_oversized_workbook_is_refused(shop, monkeypatch):
    assert "not an XLSX" in shop.refusal("name,price", name="list.xlsx")
    monkeypatch.setattr("shop.importing.sheets.MAX_BYTES", 1_000_000)
    with zipfile.ZipFile(shop.folder / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2_000_000)
    assert "the limit is 1 MB" in shop.command("import", "big.xlsx").output
