from datetime import datetime, timedelta

import pytest

HEADER = "ID,Type,SKU,Name,Published,Regular price,Sale price,Date sale price starts,"
HEADER += "Date sale price ends,Parent,Categories,Tags,Description,In stock?,"
HEADER += "Attribute 1 name,Attribute 1 value(s),Attribute 2 name,Attribute 2 value(s)\n"
LONG = "Sewn by hand in a small workshop. " * 60 + "The shell is waterproof to IP67."
ROWS = f"""\
1,simple,H1,Studio Headphones,1,249,179,,,,Audio,,,1,Waterproof,No,,
2,simple,H2,Travel Headphones,1,219,99,,2020-01-01,,Audio,gift,,1,,,,
3,simple,H3,Kids Headphones,1,200,150,{{tomorrow}},,,Audio,,,1,Material,Bamboo,,
4,simple,H4,Case for Headphones,1,19,,,,,Cases,,,1,,,,
5,simple,H5,Secret Headphones,0,1,,,,,Audio,,,1,,,,
6,variable,J,Jacket,1,,,,,,Clothes,,{LONG},1,Color,"Red, Blue, Green",Size,"Small, Medium"
7,variation,J-R,Jacket - Red,1,300,120,,,J,,,,1,Color,Red,Size,
8,variation,J-B,Jacket - Blue,1,150,,,,J,,,,1,Color,Blue,Size,
9,variation,J-G,Jacket - Green,1,400,,,,J,,,,1,Color,Green,Size,
"""


@pytest.fixture
def shop(shop):
    tomorrow = f"{datetime.now() + timedelta(days=1):%F}"
    shop.load(HEADER + ROWS.format(tomorrow=tomorrow), "--currency", "PLN")
    return shop


def test_filters_and_sorting_go_by_the_price_that_holds_now(shop):
    cheap = {"Studio Headphones", "Kids Headphones"}
    assert set(shop.search("headphones", min_price=20, max_price=200)) == cheap
    assert set(shop.search("headphones under 200 zł", category="audio")) == cheap
    assert shop.search("", on_sale=True, sort="dearest") == ["Studio Headphones", "Jacket - Red"]
    assert set(shop.search("What is on sale?")) == {"Studio Headphones", "Jacket - Red"}
    assert shop.search("headphones on sale") == ["Studio Headphones"]
    unset = dict.fromkeys(["max_results", "category", "min_price", "max_price", "sort"])
    assert set(shop.search(None, on_sale=True, **unset)) == {"Studio Headphones", "Jacket - Red"}
    by_price = ["Studio Headphones", "Kids Headphones", "Travel Headphones"]
    assert shop.search("cheapest headphones", sort="cheapest") == by_price
    assert shop.search("", sort="dearest", max_results=2) == ["Jacket", "Travel Headphones"]


@pytest.mark.parametrize("between", [" and ", " or ", ", ", " i ", " czy "])
def test_products_named_in_a_list_are_each_found(shop, between):
    both = between.join(["travel headphones", "blue jacket"])
    assert shop.search(both) == ["Travel Headphones", "Jacket - Blue"]
    assert shop.search(both, max_price=200) == ["Jacket - Blue"]
    prices = [each["price"] for each in shop.call("get_price", product=both)["results"]]
    assert prices == ["219.00", "150.00"]
    assert "error" in shop.call("get_price", product=between.join(["blue jacket", "kayak"]))


def test_a_sale_that_starts_is_found_with_no_new_import(shop, monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls):
            return datetime.now() + timedelta(days=2)

    assert shop.search("headphones", on_sale=True) == ["Studio Headphones"]
    for module in ("offers", "prices"):
        monkeypatch.setattr(f"shop.{module}.datetime", Later)
    assert shop.search("headphones", on_sale=True, sort="cheapest")[0] == "Kids Headphones"


def test_a_product_shows_only_its_variants_at_the_wanted_price(shop):
    [jacket] = shop.call("search_products", query="jacket", max_price=200)["results"]
    assert (jacket["price_from"], jacket["price_to"]) == ("120.00", "150.00")
    assert [each["sku"] for each in jacket["variants"]] == ["J-B", "J-R"]
    between = shop.call("search_products", query="jacket", min_price=160, max_price=390)
    assert between["results"] == [] and "at this price" in between["note"]


def test_search_reads_tags_attributes_and_the_end_of_a_long_description(shop):
    assert shop.search("gift") == ["Travel Headphones"]
    assert shop.search("bamboo headphones") == ["Kids Headphones"]
    assert shop.search("waterproof") == shop.search("ip67") == ["Jacket"]
    [jacket] = shop.call("search_products", query="is the red jacket waterproof")["results"]
    assert jacket["name"] == "Jacket - Red"
    assert jacket["details"].startswith("The shell is waterproof")


def test_a_choice_that_every_variant_allows_finds_them(shop):
    assert shop.product("jacket medium")["sku"] == "J"
    assert shop.product("medium blue jacket")["sku"] == "J-B"
    assert shop.lacks("jacket large")


@pytest.mark.parametrize(
    "arguments",
    [{"min_price": 9, "max_price": 5}, {"max_price": -1}, {"max_price": "inf"}, {"sort": "best"}],
)
def test_a_filter_that_cannot_hold_is_refused_by_name(shop, arguments):
    assert next(iter(arguments)) in shop.call("search_products", **arguments)["error"]
