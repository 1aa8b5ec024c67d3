"""What a miss tells the model, what else finds a product, and the stored index."""

import subprocess
import sys
from pathlib import Path

import pytest

from shop import indexing
from shop.database import writing
from shop.schema import products, search_index, state

LIST = """Nazwa;Cena;EAN;Kategoria;Kategoria nadrzędna
Laptop czarny;3000;5901234123457;Laptopy;Elektronika
Słuchawki nauszne;200;036000291452;Słuchawki;Elektronika
Czajnik;90;5,90E+12;Kuchnia;Dom
"""


def test_a_miss_names_the_catalogues_language_and_categories(shop):
    shop.load(LIST)
    for query in ("notebook", "czarny notebook"):
        missed = shop.call("search_products", query=query)
        assert missed["language"] == "Polish (pl)" and "once more" in missed["note"]
        assert missed["categories"] == ["Kuchnia", "Laptopy", "Słuchawki"]
    error = shop.product("kettle")["error"]
    assert "Polish" in error and "Kuchnia; Laptopy; Słuchawki" in error
    assert "language" not in shop.call("search_products", query="laptop")


def test_a_large_catalogue_in_a_third_language_names_its_broad_categories(shop):
    rows = [f"Tasse {n};5;Küche > Regal {n};Eine große Tasse aus Porzellan;1" for n in range(40)]
    shop.load("\n".join(["name;price;category;description;active", *rows, "X;5;Geheim;;0"]))
    missed = shop.call("search_products", query="mug")
    assert (missed["language"], missed["categories"][0]) == ("de", "Küche")
    assert len(missed["categories"]) == 30 and "Geheim" not in str(missed)


@pytest.mark.parametrize(
    ("typed", "price"),
    [
        ("5901234123457", "3000.00"),
        ("EAN 5 901234 123457", "3000.00"),
        ("0036000291452", "200.00"),
        ("5901234123464", None),
    ],
)
def test_a_barcode_finds_its_product(shop, typed, price):
    shop.load(LIST.replace("Nazwa", "SKU;Nazwa").replace("\n", "\n;").rstrip(";"))
    assert shop.price(typed) == price
    assert len(shop.search(typed)) == bool(price)


def test_a_parent_category_finds_what_is_under_it(shop):
    shop.load(LIST)
    both = ["Laptop czarny", "Słuchawki nauszne"]
    assert shop.search("", category="elektronika") == shop.search("elektronika") == both


def renamed(name):
    """As a sync changes a product, before the index is built again."""
    with writing() as db:
        db.execute(products.update().where(products.c.name == "Czajnik").values(name=name, price=1))
        db.execute(state.update().values(edition=name))


def test_a_new_worker_searches_the_index_that_the_import_stored(any_shop):
    any_shop.load(LIST)
    with writing() as db:  # an index that is built from the products would now lack the word
        db.execute(products.update().values(name="Imbryk"))
    ask = "from tools.shop import *; print(search_products.invoke('czajnik'))"
    found = subprocess.check_output([sys.executable, "-c", ask], cwd=Path(__file__).parents[2])
    assert b"Decimal('90.00')" in found and b"note" not in found


def test_a_large_shop_uses_the_old_index_until_the_new_one_is_stored(any_shop, monkeypatch):
    monkeypatch.setattr(indexing, "SMALL", 2)
    any_shop.load(LIST)
    renamed("Imbryk")
    assert any_shop.lacks("imbryk") and any_shop.price("czajnik") == "1"
    indexing.refresh()
    assert any_shop.lacks("czajnik") and any_shop.price("imbryk") == "1"


def test_an_index_from_other_code_is_not_used(shop, monkeypatch):
    monkeypatch.setattr(indexing, "SMALL", 2)
    shop.load(LIST)
    with writing() as db:
        db.execute(search_index.update().values(edition="older", data=b"unreadable"))
    assert shop.price("czajnik") == "90.00"
