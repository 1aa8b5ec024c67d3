"""An amount is read whole, under all that its file says of it, or it is not read at all."""

import random

import pytest
from openpyxl import Workbook

from shop.database import reading
from shop.schema import products
from tests.shop.spellings import SIGNS, spelled


def quoted(shop, name):
    """Such as "12.50 PLN net", or None."""
    found = shop.product(name)
    parts = found.get("price"), found.get("currency"), "tax" in found and "net"
    return " ".join(filter(None, parts)) if parts[0] else None


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("currency", SIGNS)
def test_any_spelling_gives_its_amount_or_a_skip(shop, currency, mark):
    dice = random.Random(currency + mark)
    cells = [spelled(dice, currency, mark) for _ in range(1000)]
    rows = [f"{n};Item {n};{cell.text}" for n, cell in enumerate(cells)]
    flags = "--currency", currency, "--decimal", "point" if mark == "." else "comma"
    for given in (flags[:2], flags):
        shop.load("\n".join(["sku;name;price", *rows]), *given)
        with reading() as db:
            read = {int(row.sku): row.price for row in db.execute(products.select())}
        for n, cell in enumerate(cells):
            must = cell.usual and given == flags
            assert read.get(n) in ([cell.value] if must else [cell.value, None]), cell.text


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("12€50", "12.50 EUR"),
        ("1 299 zł 5 gr", "1299.05 PLN"),
        ("50 gr", "0.50 PLN"),
        ("1.5900E+02", "159.00"),
        ("1,2990E+03", "1299.00"),
        ("$20.00 CAD", "20.00 CAD"),
        ("R$ 20,00", "20.00 BRL"),
        ("1,5 tys. zł", "1500.00 PLN"),
        ("100 zł netto", "100.00 PLN net"),
        ("100 + 23% VAT", "100.00 net"),
        ("£100 (excl. VAT)", "100.00 GBP net"),
        ("$.50", "0.50 USD"),
    ],
)
def test_what_a_cell_says(shop, cell, expected):
    shop.load(f"Name;Price\nPlate;{cell}")
    assert quoted(shop, "plate") == expected


@pytest.mark.parametrize(
    ("cell", "why"),
    [
        ("12€5", "not a number"),
        ("12€500", "not a number"),
        ("1,234 567", "not a number"),
        ("€12 PLN", "not a number"),
        ("kr.50", "not a number"),
        ("1.30E+03", "lost its last digits"),
        ("20 kr", "may be in DKK or ISK or NOK or SEK"),
    ],
)
def test_a_cell_in_doubt(shop, cell, why):
    assert why in shop.refusal(f"Name;Price\nPlate;{cell}")


SAID_ELSEWHERE = {
    "Name;Price;Currency\nCup;$20.00;CAD": "20.00 CAD",
    "Name;Price (AUD)\nCup;$20.00": "20.00 AUD",
    "Prices in Canadian dollars\nName;Price\nCup;$20.00": "20.00 CAD",
    "Name;Price;Currency\nCup;20 kr;NOK": "20.00 NOK",
    "Cennik EUR 2026\nNazwa;Cena\nCup;20": "20.00 EUR",
    "Waluta:;EUR\nNazwa;Cena\nCup;20": "20.00 EUR",
    "Nazwa;Cena\nCup;20\n\nWszystkie ceny netto w EUR": "20.00 EUR net",
    "Name;Price\nCup;20\nTotal;20\nPrices exclude VAT and shipping.": "20.00 net",
    "Nazwa;Cena;;Ceny w EUR\nCup;20": "20.00 EUR",
    "Do cen należy doliczyć 23% VAT\nNazwa;Cena\nCup;20": "20.00 net",
    "Ceny nie zawierają podatku VAT\nNazwa;Cena detaliczna\nCup;20": "20.00 net",
    "Prices do not include sales tax\nName;Unit price\nCup;20": "20.00 net",
    "Ceny netto\nNazwa;Cena brutto\nCup;20": "20.00",
    "Nazwa;Cena;Typ ceny\nCup;20;netto": "20.00 net",
    "Name;Price;Notes\nCup;20;plus VAT": "20.00 net",
    "Name;Price;Tax included\nCup;20;no": "20.00 net",
    "Name;Price;Tax included\nCup;20;yes": "20.00",
    "Name;Price;VAT\nCup;20;excluded": "20.00 net",
    "Nazwa;Cena;VAT\nCup;20;+23%": "20.00 net",
    "Nazwa;Cena;Netto/brutto\nCup;20;N": "20.00 net",
    "Name;Price;Includes VAT\nCup;20;0": "20.00 net",
    "Name;Price;Unit\nCup;2000;cents": "20.00",
    "Nazwa;Cena;Jednostka\nCup;2;tys. zł": "2000.00 PLN",
    "Cennik dostawcy, od 01.12.2026 EUR\nNazwa;Cena\nCup;20": "20.00 EUR",
    "Ceny netto + dostawa 15 zł\nNazwa;Cena\nCup;20": "20.00 net",
    "Prices exclude shipping and VAT\nName;Price\nCup;20": "20.00 net",
    "Nazwa;Cena;\nCup;20;EUR": "20.00 EUR",
    "Nazwa;Cena;\n;netto;brutto\nCup;20;24,60": "24.60",
    "Nazwa;Cena;Cena\n;brutto;netto\nCup;24,60;20": "24.60",
    "Nazwa;Cena\n;netto [zł]\nCup;20": "20.00 PLN net",
    "Nazwa;Cena;\n;hurtowa;detaliczna\nCup;10;20": "20.00",
    ";netto\nNazwa;Cena\nCup;20": "20.00 net",
    "Nazwa;Cena (tys. zł)\nCup;1,5": "1500.00 PLN",
    "Ceny w tys. zł\nNazwa;Cena\nCup;1,5": "1500.00 PLN",
    "Prices in thousands of USD\nName;Price\nCup;1.5": "1500.00 USD",
    "Nazwa;Cena w groszach;Waluta\nCup;1250;PLN": "12.50 PLN",
    "name;price_cents;currency\nCup;1250;usd": "12.50 USD",
    "Name;Price;Currency\nCup;1250;GBp": "12.50 GBP",
    "Nazwa;Cena;Waluta\nCup;2;tys. zł": "2000.00 PLN",
}
SAID_OF_OTHER_THINGS = [
    "Euro Sklep\nNazwa;Cena\nCup;20",
    "Cennik sklep.net\nNazwa;Cena\nCup;20",
    "Cennik gr. 2\nNazwa;Cena\nCup;20",
    "Tysiące okazji: cennik\nNazwa;Cena\nCup;20",
    "A thousand things, CAD models and more\nName;Price\nCup;20",
    "Darmowa dostawa od 200 zł netto\nNazwa;Cena\nCup;20",
    "Kurs EUR 4,30\nNazwa;Cena\nCup;20",
    "Nazwa;Cena;Waluta zakupu;Uwagi\nCup;20;EUR;waga netto 1 kg",
    "Nazwa;Cena;Uwagi\nCup;20;stara cena 30 EUR",
    "Nazwa;Cena;Cena netto;VAT\nCup;20;1;23%",
    "Cost prices in EUR. Net weight in grams\nName;Price\nCup;20",
    "Cennik - 10 tys. produktów\nNazwa;Cena\nCup;20",
    "99 Cents Store price list\nName;Price\nCup;20",
    "Low prices in thousands of stores\nName;Price\nCup;20",
    "Name;Price;Description\nCup;20;Great price, sold in millions, with a net bag",
    "Nazwa;Cena;Opis\nCup;20;Cena hit: 10 tys. sprzedanych",
    "Name;Price;Material\nCup;20;net",
    "Nazwa;Cena;J.m.\nCup;20;gr",
    "Name;Price\nFishing net;\nCup;20",
]


@pytest.mark.parametrize("text", SAID_ELSEWHERE)
def test_what_the_rest_of_the_file_says(shop, text):
    shop.load(text)
    assert quoted(shop, "cup") == SAID_ELSEWHERE[text]


@pytest.mark.parametrize("text", SAID_OF_OTHER_THINGS)
def test_words_about_other_things_change_no_price(shop, text):
    shop.load(text)
    assert quoted(shop, "cup") == "20.00"


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("Cena netto katalogowa", "1250.00 net"),
        ("List price (ex. VAT), GBP", "1250.00 GBP net"),
        ("NetPrice", "1250.00 net"),
        ("Cena + VAT", "1250.00 net"),
        ("Katalogowa z VAT", "1250.00"),
        ("Cena gr. 1", "1250.00"),
        ("Cena od 1 000 szt.", "1250.00"),
        ("Cena K", "1250.00"),
        ("Cena kPLN", "1250000.00 PLN"),
        ("Kwota [gr]", "12.50 PLN"),
        ("Value (USD '000)", "1250000.00 USD"),
    ],
)
def test_a_mapped_header_is_read_too(shop, header, expected):
    shop.load(f"Name;{header}\nCup;1250", "--map", f"price={header}")
    assert quoted(shop, "cup") == expected


def test_a_mapped_header_over_a_second_row(shop):
    shop.load("Nazwa;Po ile;\n;netto;brutto\nCup;20;24,60", "--map", "price=Po ile")
    assert quoted(shop, "cup") == "20.00 net"


@pytest.mark.parametrize(
    ("text", "flags", "name"),
    [
        ("Nazwa;Cena za 100 g\nHerbata;12", ["--map=price=Cena za 100 g"], "Herbata (za 100 g)"),
        ("Ceny za kg\nNazwa;Cena\nHerbata;12", [], "Herbata (za kg)"),
        ("Name;Price;Unit\nHerbata;12;100 pcs", [], "Herbata (per 100 pcs)"),
        ("Ceny za 100 g\nNazwa;Cena\nHerbata 100 g;12", [], "Herbata 100 g"),
    ],
)
def test_a_price_for_a_measure_says_so_in_the_name(shop, text, flags, name):
    shop.load(text, *flags)
    assert (shop.product("herbata")["name"], shop.price("herbata")) == (name, "12.00")


@pytest.mark.parametrize(
    "between", ["Nazwa;Cena EUR", "Ceny w EUR", ";[€]", "Eksport (ceny w euro)\nNazwa;Cena"]
)
def test_a_second_table_in_another_currency(shop, between):
    text = f"Nazwa;Cena PLN\nKubek;20\n\n{between}\nTalerz;5"
    assert "its price is in EUR, not PLN" in shop.load(text)
    assert (quoted(shop, "kubek"), quoted(shop, "talerz")) == ("20.00 PLN", None)
    shop.load(text, "--currency", "EUR")
    assert (quoted(shop, "kubek"), quoted(shop, "talerz")) == (None, "5.00 EUR")


def test_a_later_section_says_nothing_of_the_rows_above(shop):
    shop.load("Nazwa;Cena\nKubek;20\nCeny netto\nMiska;7\nNazwa;Cena EUR\nTalerz;5")
    assert [quoted(shop, each) for each in ("kubek", "miska", "talerz")] == [
        *("20.00", "7.00 net", None)
    ]


@pytest.mark.parametrize(
    ("text", "flags", "why"),
    [
        ("Ceny w EUR\nNazwa;Cena\nCup;20", ["--currency=PLN"], "in EUR, not PLN"),
        ("Ceny w PLN i EUR\nNazwa;Cena\nCup;20", [], "may be in EUR or PLN"),
        ("Nazwa;Cena;Waluta\nCup;20 €;PLN", [], "two currencies"),
        ("Ceny netto i brutto\nNazwa;Cena\nCup;20", [], "net or gross"),
        ("Nazwa;Cena (tys. zł)\nCup;1500 zł", [], "scale"),
        ("Nazwa;Cena w groszach;Cena promocyjna\nCup;2000;15", [], "scale"),
        ("Nazwa;Cena brutto;Cena promocyjna netto\nCup;20;15", [], "differ in currency, tax"),
        ("Nazwa;Cena netto;Cena promocyjna brutto\nCup;20;15", [], "differ in currency, tax"),
        ("Nazwa;Cena PLN;Cena promocyjna EUR\nCup;20;4", [], "differ in currency, tax"),
        ("Name;Price;Discount %\nCup;20;5 zł", [], "not a percentage"),
        ("Name;Price;Discount %\nCup;20;0.2", [], "add a % sign"),
        ("Name;Price;Off\nCup;20;10%", ["--map=discount_amount=Off"], "not a number"),
        ("Nazwa;Cena PLN\nKubek;20\nProduct;Price EUR\nCup;5", [], "starts another table"),
    ],
)
def test_a_file_that_leaves_an_amount_in_doubt(shop, text, flags, why):
    assert why in shop.refusal(text, *flags)


def test_a_bare_dollar_among_other_dollars_needs_the_flag(shop):
    text = "Name;Price;Currency\nCup;$20;\nJug;$5;CAD"
    assert "may be in CAD or USD" in shop.load(text)
    shop.load(text, "--currency", "CAD")
    assert quoted(shop, "cup") == "20.00 CAD"


def test_a_currency_taken_from_other_rows_is_reported(shop):
    assert "row 2: no currency is given" in shop.load("Name;Price\nCup;20\nJug;5 €")


def test_a_row_that_numbers_the_columns_is_no_product(shop):
    assert "1 added" in shop.load("Lp;Nazwa;Cena\n1;2;3\n1;Kubek;5")


def test_an_old_price_of_another_kind_makes_no_sale(shop):
    shop.load("Nazwa;Cena EUR;Stara cena PLN\nCup;5;25")
    assert "regular_price" not in shop.product("cup")


def test_variants_pass_their_tax_on_to_their_product(shop):
    shop.load("sku;name;price;parent\nT;Tee;;\nS;Tee S;9 netto;T\nM;Tee M;12 brutto;T")
    assert (quoted(shop, "tee s"), quoted(shop, "M")) == ("9.00 net", None)


def test_what_a_workbook_says_in_its_formats_and_tabs(shop):
    book = Workbook()
    formats = {
        "Cup": ("[$$-1009]#,##0.00", "1500.00 CAD"),
        "Jug": ('0.00 "zł netto"', "1500.00 PLN net"),
        "Car": ('0.0 "tys. zł"', "1500000.00 PLN"),
        "Van": ('#,##0.0, "tys. zł"', "1500.00 PLN"),
        "Pan": ('_-* #,##0.00\\ "zł"_-;\\-* #,##0.00\\ "zł"_-;_-* "-"??\\ "zł"_-', "1500.00 PLN"),
        "Pot": ("General", "1500.00 EUR net"),
    }
    for name, (shown, _) in formats.items():
        sheet = book.create_sheet("Ceny netto EUR" if name == "Pot" else name)
        sheet.append(["Name", "Price"])
        sheet.append([name, 1500])
        sheet["B2"].number_format = shown
    book.save(shop.folder / "list.xlsx")
    shop.command("import", "list.xlsx")
    assert [quoted(shop, name) for name in formats] == [each for _, each in formats.values()]


@pytest.mark.parametrize(
    "text",
    [
        "Name,Price,Notes\nCup,5.00\nSofa,1,299.00",
        "Name,Price,Notes\nCup,5,\nSofa,249,99",
        "Name,Price,Notes\nCup,5,fragile\nSofa,$1,299",
        "Name,Price,Notes\nCup,5\nJug,7\nSofa, 3,299.00",
        "Name,Price,Stock\nCup,5\nJug,7\nSofa,1,299",
        "Name,Price,Stock\nCup,5,3\nSofa,1,299.00",
        "Name,Price,Stock\nCup,5,3\nSofa,249,00",
        "Name,Price,Stock\nCup,5,3\nSofa,249,99 zł",
        "Name,Price,Sale price\nCup,5.00,4.00\nSofa,1,299.00",
        "Name,Price,Colour\nCup,5.50,red\nSofa,1,299",
        "Name,Price,Stock,Notes\nCup,5,3\nJug,7,1\nSofa,1,299.00,4",
        "Name,Price,Sale price,Notes\nCup,5,\nJug,7,\nSofa,1500,1,299.00",
    ],
)
def test_an_amount_cut_by_a_comma_is_skipped(shop, text):
    assert "quotation marks" in shop.load(text)
    assert shop.lacks("sofa") and shop.price("cup")


@pytest.mark.parametrize(
    "text",
    [
        "Name,Price,Stock\nCup,5,100\nJug,7,12",
        "Name,Price,Stock,Notes\nJug,7,3\nPan,7,4\nCup,5,100,fragile",
        "Name,Price,Weight\nCup,5,250\nJug,7,900",
        "Name,Price,Cost\nCup,5,3.50\nJug,700,299.00",
        "Name,Price,Warranty\nCup,5,24\nJug,7.50,",
        "Name,Price,SKU\nCup,5,007",
    ],
)
def test_a_number_that_belongs_in_the_next_column_is_no_such_cut(shop, text):
    assert "0 skipped" in shop.load(text)
    assert shop.price("cup") == "5.00"


@pytest.mark.parametrize(
    "cell",
    ["1-15 grudnia", "1–15 Dec", "Dec 1-15", "od 1 do 15 grudnia", "15 grudnia", "2999-12-01/15"],
)
def test_a_sale_whose_end_is_not_one_day_is_skipped(shop, cell):
    assert "is not a date" in shop.refusal(f"Nazwa;Cena;Cena promocyjna;Promocja do\nA;9;5;{cell}")
