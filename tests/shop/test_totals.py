"""A total comes from `get_price`, so that no model has to multiply."""

import pytest

CATALOGUE = """\
Type,SKU,Name,Regular price,Sale price,Stock,Parent,Attribute 1 name,Attribute 1 value(s)
simple,S1,Screw,0.10,,500,,,
simple,L1,Lamp,49.99,39.99,2,,,
simple,P1,Painting,900.00,,1,,,
variable,C,Cap,,,,,Size,"S, L"
variation,C-S,Cap - S,20.00,,1,C,Size,S
variation,C-L,Cap - L,25.00,,1,C,Size,L
variable,G,Gloves,,,,,Size,"S, L"
variation,G-S,Gloves - S,15.50,,1,G,Size,S
variation,G-L,Gloves - L,15.50,,1,G,Size,L
""" + "".join(f"simple,M{n},Mug {n},9.00,,1,,,\n" for n in range(10, 22))


@pytest.fixture
def price(shop):
    shop.load(CATALOGUE, "--currency", "EUR")
    return lambda product, **more: shop.call("get_price", product=product, **more)


def test_the_total_is_exact_and_goes_by_the_price_that_holds_now(price):
    for product, quantity, total in [
        ("screw", 3, "0.30"),
        ("screw", 1_000_000, "100000.00"),
        ("lamp", 7, "279.93"),
        ("C-L", 2, "50.00"),
        ("gloves", "4", "62.00"),
    ]:
        found = price(product, quantity=quantity)
        assert (found["total"], found["total_for"]) == (total, int(quantity))
    lamp = price("lamp", quantity=7)
    assert (lamp["price"], lamp["quantity"]) == ("39.99", 2)


def test_without_a_quantity_the_total_is_for_one(price):
    assert price("lamp")["total"] == price("lamp", quantity=None)["total"] == "39.99"


def test_each_product_of_a_list_has_its_own_total(price):
    found = price("screw and lamp", quantity=2)
    assert [each["total"] for each in found["results"]] == ["0.20", "79.98"]
    assert "total" not in found


def test_there_is_no_total_without_a_single_price(shop, price):
    shop.load(CATALOGUE.replace("900.00", ""), "--currency", "EUR")  # the price is withdrawn
    unpriced, ranged, unclear = (price(name, quantity=2) for name in ("painting", "cap", "mug"))
    assert (unpriced["price"], ranged["price_to"], unclear["matches"]) == (None, "25.00", 12)
    for found in (unpriced, ranged, unclear, *unclear["candidates"]):
        assert "total" not in found


def test_a_quantity_is_a_whole_number_within_bounds(price):
    for quantity in (0, -1, 1.5, "many", 1_000_001):
        refusal = price("lamp", quantity=quantity)
        assert refusal["code"] == "INVALID_ARGUMENTS"
        assert "quantity" in refusal["error"]
