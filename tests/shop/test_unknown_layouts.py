"""Where a file gives ground for doubt about a price, the owner is told what to say."""

import pytest


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("Extra cost", "5"),
        ("Dopłata netto", "5,00"),
        ("Promocja", "-10% do końca roku"),
        ("Variant price", "35"),
        ("% off", "15"),
        ("Clearance", "19"),
    ],
)
def test_an_unread_column_that_may_change_a_price(shop, header, cell):
    text = f"Name;Price;{header}\nCup;20;\nJug;30;{cell}"
    assert f'--ignore "{header}"' in shop.refusal(text)
    assert "2 added" in shop.load(text.replace(cell, "0"))
    shop.load(text, "--ignore", header)
    assert shop.price("jug") == "30.00"


def test_a_shops_own_figures_raise_no_doubt(shop):
    shop.load("Name;Price;Cost price;Cena hurtowa;MSRP price;Cena netto\nCup;20;1;2;30;16")
    assert shop.price("cup") == "20.00"


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("Name;Price;Special features;Additional info\nCup;20;2 handles;since 1.2.2020", []),
        ("Name;Cena A;Cena B\nCup;20;15", ["--map=price=Cena A"]),
        ("Name;Price;Discount %\nCup;20;15", ["--map=discount_percent="]),
    ],
)
def test_nor_does_a_column_of_words_or_one_that_the_owner_passed_over(shop, text, flags):
    shop.load(text, *flags)
    assert shop.price("cup") == "20.00"


def test_variants_on_rows_with_no_name(shop):
    text = "Title,Option Value 1,Price,Sale Price,On Sale\nTea,1 oz,36,30,No\n,4 oz,90,80,Yes"
    assert '"Option Value 1" may change' in shop.refusal(text)
    shop.load(text, "--map", "options=Option Value 1")
    assert (shop.price("tea 1 oz"), shop.price("tea 4 oz")) == ("36.00", "80.00")
    report = shop.load("Ref,Name,Price,Delta\np1,Sofa,100,\np1,,,250\np2,Cup,5,")
    assert "row 2: the next row has its code" in report and shop.lacks("sofa")


def test_a_price_of_zero_is_no_price_until_the_owner_says_so(shop):
    text = "Name,Price\nCup,5\nSample,0.00"
    assert "--zero-is-free" in shop.load(text) and shop.lacks("sample")
    shop.load(text, "--zero-is-free")
    assert shop.price("sample") == "0.00"


@pytest.mark.parametrize("others", ["Cup,5.00,3", "Chair,349,12\nTable,899,4", "Rug,129.5,"])
def test_a_price_and_a_count_that_may_be_one_amount(shop, others):
    text = f"Name,Price,Stock\n{others}\nSofa,1,299"
    assert "1,299 may be one amount" in shop.load(text) and shop.lacks("sofa")
    shop.load(text.replace("1,299", "1.00,299"))
    assert shop.price("sofa") == "1.00"


def test_a_cheap_product_with_a_large_count_is_no_such_doubt(shop):
    assert "0 skipped" in shop.load("Name,Price,Stock\nMug,25,150\nLamp,120,8\nDesk,900,3")


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("{}\nName;Price\nCup;20", "Alle Preise ohne MwSt."),
        ("{}\nName;Price\nCup;20", "Ceny bez DPH"),
        ("{}\nName;Price\nCup;20", "Prix HT"),
        ("{}\nName;Price\nCup;20", "Tax comes on top of these prices"),
        ("Name;Price\nCup;20\n{}", "Precios sin IVA"),
        ("Name;Price;Notes\nCup;20;{}", "exkl. moms"),
    ],
)
def test_a_note_on_tax_that_is_not_understood(shop, text, note):
    refusal = shop.refusal(text.format(note))
    assert note in refusal and "--prices net" in refusal
    shop.load(text.format(note), "--prices", "net")
    assert shop.product("cup")["tax"] == "not included"
    shop.load(text.format(note), "--prices", "gross")
    assert "tax" not in shop.product("cup")


@pytest.mark.parametrize(
    "text",
    [
        "Acme GmbH, USt-IdNr. DE123456789\nName;Price\nCup;20",
        "Preise inkl. MwSt.\nName;Gross price\nCup;20",
        "Name;Price;MwSt;Notes\nCup;20;19%;for moms, like Sony HT",
    ],
)
def test_other_mentions_of_tax_stop_nothing(shop, text):
    shop.load(text)
    assert shop.price("cup") == "20.00"
