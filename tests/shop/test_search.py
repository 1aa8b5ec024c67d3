import pytest

from tests.shop.conftest import Shop

CATALOGUE = """sku;name;price;category;description
KL-01;Klawiatura mechaniczna;249;Peryferia;
PK-01;Podkładka do klawiatury;39;Peryferia;
MY-02;Mysz bezprzewodowa;129;Peryferia;
MO-24;Monitor 24 cale;699;Monitory;
MO-27;Monitor 27 cali;1299;Monitory;
SL-05;Słuchawki nauszne;349;Dźwięk;"<p>Z <b>redukcją</b> szumów&nbsp;ANC</p><script>x()</script>"
GL-09;Głośnik przenośny;199;Dźwięk;
LD-65;Ładowarka 65 W;99;Akcesoria;
KA-03;Kabel USB 3 2 m;19;Akcesoria;
AD-01;Adapter USB-C;29;Akcesoria;
ET-15;Etui na iPhone 15;49;Akcesoria;
GS-24;Galaxy S24;3000;Telefony;
GS-24P;Galaxy S24+;4000;Telefony;
B1;Belt;55;Clothing;
C1;Cap;16;Clothing;
C2;Cape;160;Clothing;
H1;Hoodie;45;Clothing;
H2;Hoodie with Logo;50;Clothing;
T1;T-Shirt;18;Clothing;
T2;T-Shirt with Logo;20;Clothing;
J1;Jacket XXXL;300;Clothing;
"""


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHOP_DATABASE_URL", f"sqlite:///{folder}/shop.db")
        Shop(folder).load(CATALOGUE)
        yield folder


@pytest.fixture
def shop(catalogue, monkeypatch):
    monkeypatch.setenv("SHOP_DATABASE_URL", f"sqlite:///{catalogue}/shop.db")
    return Shop(catalogue)


@pytest.fixture
def own_shop(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_DATABASE_URL", f"sqlite:///{tmp_path}/shop.db")
    return Shop(tmp_path)


FITS = {
    "KL-01": "klawiatury, klawiaturę, klawiaturze, klawaitura, mechaniczna klawiatura, kl-01, KL01,"
    " ile kosztuje klawiatura?, klawiatura KL-01, klawiatur mechanicznych",
    "PK-01": "podkladka, podkładki do klawiatury, podkładek",
    "MY-02": "myszy, myszka, myszkę, msyz, bezprzewodową mysz",
    "MO-27": 'monitor 27, monitora 27", 27 cali monitor, monitr 27, 27 inch monitor',
    "SL-05": "sluchawki, słuchawek, SŁUCHAWKAMI, sluchafki, słuchawek nausznych",
    "GL-09": "glosnik, głośników, głośnika przenośnego",
    "LD-65": "ladowarka 65W, ładowarce",
    "KA-03": "kabla, kable usb, kabel 2m",
    "GS-24": "galaxy s24",
    "GS-24P": "galaxy s24+, galaxy s24 plus",
    "ET-15": "etui, etui iphone 15",
    "B1": "belts, blet, the price of a belt",
    "C1": "cap, caps, caap",
    "C2": "cape",
    "H1": "hoodie, hoodies, hodie",
    "H2": "logo hoodie",
    "T1": "tshirt, t shirt, T-shirts",
}


@pytest.mark.parametrize(("sku", "queries"), FITS.items())
def test_one_clear_fit_is_a_match(shop, sku, queries):
    found = {query: shop.product(query).get("sku") for query in queries.split(", ")}
    assert found == dict.fromkeys(found, sku)


@pytest.mark.parametrize(
    ("query", "skus"),
    [
        ("monitor", {"MO-24", "MO-27"}),
        ("monitor 32", {"MO-24", "MO-27"}),
        ("galaxy s23", {"GS-24", "GS-24P"}),
        ("ładowarka 45 W", {"LD-65"}),
        ("kabel 3 m", {"KA-03"}),
        ("iphone 15", {"ET-15"}),
        ("27", {"MO-27"}),
    ],
)
def test_several_fits_or_another_number_give_candidates_and_no_price(shop, query, skus):
    result = shop.product(query)
    assert "price" not in result
    assert {each["sku"] for each in result["candidates"]} == skus


@pytest.mark.parametrize(
    "query",
    ["bolt", "cup", "KL-02", "mysz przewodowa", "adapter usb-a", "jacket xxl", "%", "the", "\0"],
)
def test_a_near_word_is_not_found(shop, query):
    assert shop.lacks(query)


@pytest.mark.parametrize(
    ("sold", "asked"),
    [
        ("Linen Shirt", "skirt, linen skirts, shorts"),
        ("Leather Boots", "boats, books"),
        ("iPod Nano", "ipad nano"),
        ("Cap", "cape, capes"),
        ("Koszulka męska", "koszula, koszuli, maska"),
        ("Bluza", "bluzka, bluzki"),
    ],
)
def test_another_real_product_is_no_typo(own_shop, sold, asked):
    own_shop.load(f"name,price\n{sold},5")
    assert [query for query in asked.split(", ") if not own_shop.lacks(query)] == []


@pytest.mark.parametrize(
    ("sold", "asked", "named"),
    [
        ("Laptop Bag", "laptop", "bag"),
        ("iPhone 15 Case Black", "iphone 15", "iphone case"),
        ("Etui iPhone 15", "iphone 15", "etui"),
        ("Galaxy S24+", "galaxy s24", "galaxy"),
        ("iPhone 15 Pro Max", "iphone 15 pro", "iphone pro max"),
        ("Kurtka bez kaptura", "kurtka z kapturem", "kurtka"),
        ("Kurtka bez kaptura", "kaptur", "kurtki bez kaptura"),
        ("Sugar Free Gum", "sugar", "gum"),
    ],
)
def test_an_unsaid_word_can_make_it_another_thing(own_shop, sold, asked, named):
    own_shop.load(f"name,price\n{sold},5")
    assert [each["name"] for each in own_shop.product(asked)["candidates"]] == [sold]
    assert own_shop.price(named) == "5.00"


def test_the_thing_wins_over_its_accessories_and_its_opposite(own_shop):
    own_shop.load(
        "name,price\nPixel 8 128GB,1\nPixel 8 Case,2\nPixel 8 Pro,3\nStand Mixer,4\n"
        "Kurtka z kapturem,5\nKurtka bez kaptura,6\nGold Neclace,7"
    )
    asked = ["pixel 8", "mixer", "kurtki z kapturem", "gold necklace"]
    assert list(map(own_shop.price, asked)) == ["1.00", "4.00", "5.00", "7.00"]


def test_a_brand_narrows_a_query_and_names_nothing_alone(own_shop):
    own_shop.load(
        "Handle,Title,Vendor,Option1 Value,Variant Price\n"
        "a,Cordless Drill,Bosch,12V,1\na,,,18V,2\nb,Hammer Drill,Makita,Default Title,3"
    )
    assert (own_shop.price("bosch drill 18v"), own_shop.price("makita drill")) == ("2.00", "3.00")
    assert "candidates" in own_shop.product("makita")
    assert own_shop.search("bosch") == ["Cordless Drill"]


def test_the_closest_name_is_offered_when_one_word_is_wrong(own_shop):
    own_shop.load("name,price\nBronze Desk Lamp,1\nBronze Desk Lamp XL,1\nRed Hat,2")
    assert "Other products: Bronze Desk Lamp;" in own_shop.product("red bronze desk lamp")["error"]


def test_search_reads_categories_and_descriptions_and_puts_names_first(shop):
    assert shop.search("klawiatury") == ["Klawiatura mechaniczna", "Podkładka do klawiatury"]
    assert set(shop.search("dzwiek")) == {"Głośnik przenośny", "Słuchawki nauszne"}
    [found] = shop.call("search_products", query="redukcja szumu")["results"]
    assert found["description"] == "Z redukcją szumów ANC"


def test_search_keeps_to_its_category_and_its_limit(shop):
    assert shop.search("", category="monitor") == ["Monitor 24 cale", "Monitor 27 cali"]
    assert shop.search("monitor", category="clothing") == []
    assert len(shop.search("clothing")) == 5
    assert len(shop.search("clothing", max_results=2)) == 2
    for limit in (0, 21):
        assert "max_results" in shop.call("search_products", query="a", max_results=limit)["error"]


def test_search_says_when_its_results_are_only_similar(shop):
    result = shop.call("search_products", query="monitor 32")
    assert "only similar" in result["note"] and len(result["results"]) == 2


@pytest.mark.parametrize("query", ["kable HDMI", "kabla hdmi", "HDMI cables", "ładowarki sieciowe"])
def test_a_product_with_two_names_is_judged_by_the_one_that_was_used(own_shop, query):
    assert own_shop.price(query) == ("89.00" if "sieciowe" in query else "29.00")
