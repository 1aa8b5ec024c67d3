"""How each platform writes variants, sales, stock and hidden products. The data is made up."""

from datetime import date, datetime, timedelta

import pytest

TODAY = date.today()
YESTERDAY, TOMORROW = TODAY - timedelta(days=1), TODAY + timedelta(days=1)

WOO_HEADERS = {
    "English": "ID,Type,SKU,Name,Published,Visibility in catalog,Date sale price starts,"
    "Date sale price ends,In stock?,Stock,Sale price,Regular price,Categories,Parent,"
    "Attribute 1 value(s),Cost of goods",
    "Polish": "Identyfikator,Rodzaj,SKU,Nazwa,Opublikowano,Widoczność w katalogu,"
    "Data rozpoczęcia promocji,Data zakończenia promocji,W magazynie?,Stan magazynowy,"
    "Cena promocyjna,Cena,Kategorie,Nadrzędny,Wartości atrybutu 1,Koszt towarów",
}
WOO_ROWS = f"""
11,variation,,Mug,1,visible,,,1,3,,20,,id:10,Red,7.77
10,variable,,Mug,1,visible,,,1,,,,Kitchen > Cups,,"Red, Blue",
12,variation,M-B,Mug - Blue,1,visible,,,0,0,,25,,id:10,Blue,7.77
13,variation,M-G,Mug - Gold,0,visible,,,1,9,,99,,id:10,Gold,7.77
20,simple,NOW,Kettle,1,visible,{YESTERDAY},{TODAY},1,,"79,90",100,,,,
21,simple,SOON,Teapot,1,visible,{TOMORROW} 0:00:00,,backorder,'-2,40,50,,,,
22,simple,PAST,Tray,1,search,,{YESTERDAY} 23:59:59,1,,5,10,,,,
23,simple,HID,Kettle Mini,1,hidden,,,1,,,60,,,,
24,variable,DRAFT,Bowl,-1,visible,,,1,,,,,,,
25,variation,D-1,Bowl - Big,1,visible,,,1,,,30,,DRAFT,Big,
26,variation,LOST,Jug - Big,1,visible,,,1,,,30,,JUG,Big,
"""


def facts(result):
    return result["price"], result["available"], result["quantity"]


@pytest.mark.parametrize("header", WOO_HEADERS.values(), ids=WOO_HEADERS)
def test_woocommerce(shop, header):
    report = shop.load(header + WOO_ROWS)
    assert "WooCommerce" in report and "Skipped, row 12: its parent" in report
    assert facts(shop.product("red mug")) == ("20.00", True, 3)
    assert facts(shop.product("M-B")) == ("25.00", False, 0)
    mug = shop.product("mug")
    assert (*facts(mug), mug["price_from"], mug["price_to"]) == (None, True, 3, "20.00", "25.00")
    assert "7.77" not in str(mug) and "Gold" not in str(mug)
    assert shop.search("mug", category="cups") == ["Mug"]
    assert facts(shop.product("kettle")) == ("79.90", True, None)
    assert shop.product("kettle")["regular_price"] == "100.00"
    assert facts(shop.product("teapot")) == ("50.00", True, 0)
    assert shop.price("tray") == "10.00"
    assert all(map(shop.lacks, ["HID", "Kettle Mini", "M-G", "Bowl", "D-1", "LOST"]))
    assert shop.search("kettle") == ["Kettle"]


def test_a_sale_is_judged_when_the_customer_asks(shop, monkeypatch):
    shop.load(WOO_HEADERS["English"] + WOO_ROWS)

    class Tomorrow(datetime):
        @classmethod
        def now(cls):
            return datetime.now() + timedelta(days=1)

    monkeypatch.setattr("shop.offers.datetime", Tomorrow)
    assert (shop.price("kettle"), shop.price("teapot")) == ("100.00", "40.00")


def test_a_product_that_lost_its_variants_has_its_own_price(shop):
    shop.load(WOO_HEADERS["English"] + WOO_ROWS)
    shop.load(WOO_HEADERS["English"] + "\n10,simple,,Mug,1,visible,,,1,,,31,,,,")
    assert shop.price("mug") == "31.00"


@pytest.mark.parametrize(
    "header",
    [
        "Handle,Title,Body (HTML),Published,Status,Option1 Value,Variant SKU,"
        "Variant Inventory Tracker,Variant Inventory Qty,Variant Inventory Policy,Variant Price,"
        "Variant Compare At Price,Cost per item,Image Src",
        "URL handle,Title,Description,Published on online store,Status,Option1 value,SKU,"
        "Inventory tracker,Inventory quantity,Continue selling when out of stock,Price,"
        "Compare-at price,Cost per item,Product image URL",
    ],
)
def test_shopify(shop, header):
    report = shop.load(f"""{header}
lamp,Lamp,<p>Bright</p>,TRUE,active,jade,,shopify,4,deny,20.03,,7.77,a.jpg
lamp,,,,,plum,'007,shopify,0,deny,20.03,,7.77,
lamp,,,,,,,,,,,,,b.jpg
clock,Clock,,true,active,Default Title,CL,,0,deny,90,120,7.77,
rug,Rug,,true,active,Default Title,RG,shopify,0,continue,15,0,7.77,
vase,Vase,,true,draft,small,V1,shopify,5,deny,10,,,
vase,,,,,big,V2,shopify,5,deny,12,,,
""")
    assert "0 skipped" in report
    assert facts(shop.product("lamp jade")) == ("20.03", True, 4)
    assert facts(shop.product("007")) == ("20.03", False, 0)
    assert shop.product("lamp")["sold_out"] == "plum"
    clock = shop.product("clock")
    assert (*facts(clock), clock["name"], clock["regular_price"]) == (
        *("90.00", True, None),
        *("Clock", "120.00"),
    )
    assert facts(shop.product("rug")) == ("15.00", True, 0)
    assert shop.lacks("vase") and shop.lacks("V2")


PRESTA = """Product ID;Active (0/1);Name *;Price tax excluded;Wholesale price;Discount amount;\
Discount percent;Discount from (yyyy-mm-dd);Discount to (yyyy-mm-dd);Reference #;Quantity;Visibility
1;1;Player;{};77.77;;10;0000-00-00;2999-01-01;PL;20;both
2;1;Radio;60;77.77;15;;2013-06-01;2018-12-31;RA;5;
3;1;Recorder;80;77.77;;;;;RE;5;none
"""
COMBINATIONS = """Product ID*;Value (Value:Position)*;Reference;Wholesale price;Impact on price;\
Quantity
1;Blue:0, 8GB:1;PL;77.77;0;10
1;Blue:0, 16GB:1;PL-16;77.77;40;10
3;Red:0;RE-R;77.77;5;1
"""


def test_prestashop_combinations_follow_their_parents_price(any_shop):
    shop = any_shop
    assert "parent" in shop.refusal(COMBINATIONS)
    shop.load(COMBINATIONS, shop.file(PRESTA.format(100), "products.csv"), "--currency", "EUR")
    big = shop.product("player 16 gb")
    assert (*facts(big), big["currency"], big["tax"]) == ("126.00", True, 10, "EUR", "not included")
    assert facts(shop.product("PL")) == ("90.00", True, 20)
    assert shop.price("radio") == "60.00"
    assert shop.lacks("RE-R")
    shop.load(PRESTA.format(200), "--retire-missing")
    assert shop.price("PL-16") == "216.00"
    assert "0 added, 0 changed, 3 unchanged" in shop.load(COMBINATIONS)


@pytest.mark.parametrize(
    "header",
    [
        "Product ID;Image;Name;Reference;Price (tax excl.);Price (tax incl.);Quantity;Status",
        "Product ID;Obraz;Nazwa;Indeks;Cena (netto);Cena (brutto);Ilość;Status",
    ],
)
def test_the_status_in_prestashops_product_list_means_sold_out(shop, header):
    """Its exporter fills that column with IF(quantity <= 0, 1, 0)."""
    shop.load("sku,name,price,active\nPL,Player,1,no")
    report = shop.load(
        f"{header}\n1;https://x.pl/1.jpg;Player;PL;100.000000;123.000000;2400;0\n"
        "2;;Radio;RA;10.000000;12.300000;0;1"
    )
    assert "which products are disabled" in report
    assert facts(shop.product("player")) == ("123.00", True, 2400)
    assert "tax" not in shop.product("player")
    assert facts(shop.product("radio")) == ("12.30", False, 0)


def test_a_net_surcharge_is_not_added_to_a_gross_price(shop):
    products = PRESTA.format(123).replace("tax excluded", "tax included")
    report = shop.load(COMBINATIONS, shop.file(products, "products.csv"))
    assert "rows 3-4: its surcharge is before tax" in report
    assert shop.lacks("PL-16")


def test_a_shopify_shop_that_counts_nothing_sells_everything(shop):
    shop.load(
        "Handle,Title,Variant Inventory Tracker,Variant Inventory Qty,Variant Inventory Policy,"
        "Variant Price\nlamp,Lamp,,0,deny,20\nrug,Rug,,-3,deny,15"
    )
    assert facts(shop.product("lamp")) == ("20.00", True, None)
    assert facts(shop.product("rug")) == ("15.00", True, None)


@pytest.mark.parametrize(
    ("stock", "available"),
    [
        ("0,1,2,0,1,1", True),
        ("0,1,1,0,1,1", True),
        ("0,1,0,0,1,1", False),
        ("0,0,2,0,1,1", False),
        ("0,1,2,1,1,1", False),  # the store's own setting holds
        ("0,0,0,0,0,0", True),  # stock that is not managed never runs out
        ("5,0,0,0,0,0", True),
    ],
)
def test_magentos_backorders_and_unmanaged_stock(shop, stock, available):
    shop.load(
        "sku,product_online,name,price,qty,is_in_stock,allow_backorders,use_config_backorders,"
        f"manage_stock,use_config_manage_stock\nS,1,Scarf,30,{stock}"
    )
    assert shop.product("scarf")["available"] is available


def test_a_sale_price_of_zero_is_a_sale_only_in_woocommerce(shop):
    assert "free" in shop.load(WOO_HEADERS["English"] + "\n1,simple,,Mug,1,visible,,,1,,0,31,,,,")
    assert shop.price("mug") == "0.00"
    shop.load("name,price,sale price\nJug,7,0")
    assert shop.price("jug") == "7.00"


def test_magento(shop):
    shop.load("""sku,store_view_code,product_type,categories,name,product_online,visibility,price,\
special_price,special_price_to_date,created_at,qty,is_in_stock,configurable_variations
J-S,,simple,,Jumper&trade;-S,1,Not Visible Individually,52.000000,,,"12/25/20, 1:00 PM",7.0000,1,
J-M,,simple,,Jumper&trade;-M,1,Not Visible Individually,52.000000,,,,3.0000,0,
J,,configurable,Default Category/Men,Jumper&trade;,1,"Catalog, Search",,,,,0,1,\
"sku=J-S,size=S|sku=J-M,size=M"
J,de,configurable,,Pullover,,,99,,,,,,
S,,simple,,Scarf,1,Catalog,30,20,1/2/99,,1,1,
P,,simple,,Part,1,Not Visible Individually,1,,,,1,1,
O,,simple,,Overall,2,Catalog,1,,,,1,1,
K,,bundle,,Kit,1,Catalog,5,,,,0,1,
""")
    assert facts(shop.product("jumper")) == ("52.00", True, 7)
    assert shop.product("J-S")["name"] == "Jumper™-S"
    assert shop.product("jumper m")["available"] is False
    assert shop.price("scarf") == "20.00"
    assert all(map(shop.lacks, ["Part", "Overall", "Kit", "Pullover"]))


@pytest.mark.parametrize(
    ("flags", "price", "currency"), [((), "99.99", "USD"), (("--currency", "eur"), "89.99", "EUR")]
)
def test_spree_repeats_a_variant_for_each_currency(shop, flags, price, currency):
    shop.load(
        """slug,sku,name,price,compare_at_price,currency,status,option1_value,inventory_count
fan,FAN,Desk Fan,0,0,USD,active,,
fan,FAN-W,,99.99,0,USD,,White,50
heater,HEAT,Heater,10,0,USD,draft,,5
fan,FAN-W,,89.99,,EUR,,,
heater,HEAT,,9,,EUR,,,
""",
        *flags,
    )
    for query in ("FAN-W", "white fan", "desk fan"):
        found = shop.product(query)
        assert (*facts(found), found["currency"]) == (price, True, 50, currency)
    assert shop.lacks("heater")


WIX = """handleId,fieldType,name,productImageUrl,collection,sku,price,surcharge,visible,\
discountMode,discountValue,inventory,cost,productOptionName1,productOptionDescription1
p1,Product,Sofa,a~mv2.jpg;b.jpg,Home;New,,0.0,,true,PERCENT,10.0,InStock,,Colour,#fff:White;red:Red
p1,Variant,,,,S-W,,1200.0,true,,,3,7,,#fff:White
p1,Variant,,,,S-R,,1500.0,true,,,OutOfStock,7,,"rgb(255, 0, 0):Red"
p2,Product,Shirt,,,,50.0,,true,AMOUNT,5.0,0,,Size,S;M;L
p2,Variant,,,,,,,true,,,InStock,,,S
p2,Variant,,,,,,-10.0,true,,,2,,,M
p2,Variant,,,,,,,false,,,2,,,L
p3,Product,Cap,,,C,20.0,,true,PERCENT,0.0,4,,Size,S;M
p4,Product,Wardrobe,,,,0.0,,true,PERCENT,0.0,InStock,,,
"""


@pytest.mark.parametrize("case", [str, str.upper])
def test_wix_with_surcharges(shop, case):
    header, _, rows = WIX.partition("\n")
    assert "row 10: its price is 0" in shop.load(f"{case(header)}\n{rows}")
    sofa = shop.product("sofa")
    assert (sofa["price"], sofa["price_from"], sofa["price_to"]) == (None, "1080.00", "1350.00")
    assert sofa["image"] == "https://static.wixstatic.com/media/a~mv2.jpg"
    assert sofa["attributes"] == {"Colour": "White, Red"}
    assert facts(shop.product("sofa red")) == ("1350.00", False, None)
    assert facts(shop.product("shirt s")) == ("45.00", True, None)
    assert facts(shop.product("shirt m")) == ("35.00", True, 2)
    cap = shop.product("cap")
    assert (*facts(cap), cap["attributes"]) == ("20.00", True, 4, {"Size": "S, M"})
    assert shop.lacks("wardrobe") and "Shirt - L" not in str(shop.product("shirt l"))


def test_wix_with_a_price_for_each_variant(shop):
    shop.load("""handle,fieldType,name,visible,media,price,strikethroughPrice,inventory,\
productOptionName1,productOptionChoices1
p1,PRODUCT,Bag,TRUE,,,,,Size,Small;Large
p1,VARIANT,,TRUE,,20,25,IN_STOCK,Size,Small
p1,VARIANT,,TRUE,,30,,OUT_OF_STOCK,Size,Large
p1,MEDIA,,,a.png,,,,,
""")
    small = shop.product("bag small")
    assert (*facts(small), small["regular_price"]) == ("20.00", True, None, "25.00")
    assert facts(shop.product("bag large")) == ("30.00", False, None)
    assert shop.product("bag")["image"].endswith("/a.png")


UNCOUNTED = """Handle,Title,Option1 Value,Variant Inventory Tracker,Variant Inventory Policy,\
Variant Price
lamp,Lamp,jade,shopify,deny,20
lamp,,plum,shopify,deny,20
rug,Rug,Default Title,shopify,continue,15
clock,Clock,Default Title,,deny,90
"""
INVENTORIES = {
    "rows": """Handle,Title,Option1 Value,SKU,Location,Available (not editable),On hand (current)
lamp,Lamp,jade,,Shop,2,9
lamp,Lamp,jade,,Store,3,9
lamp,Lamp,plum,,Shop,not stocked,not stocked
rug,Rug,Default Title,,Shop,-1,0
clock,Clock,Default Title,,Shop,0,0
vase,Vase,Default Title,,Shop,1,1
""",
    "columns": """Handle,Title,Option1 Name,Option1 Value,SKU,HS Code,COO,Shop,Store
lamp,Lamp,Colour,jade,,940520,PL,2,3
lamp,Lamp,Colour,plum,,,,not stocked,0
rug,Rug,Title,Default Title,,,,0,0
clock,Clock,Title,Default Title,,,,0,0
vase,Vase,Title,Default Title,,,,1,0
""",
}


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("inventory", INVENTORIES.values(), ids=INVENTORIES)
def test_a_shopify_shop_with_several_locations(shop, inventory, together):
    assert "Import the products file" in shop.refusal(inventory)
    if not together:
        assert "Products, Inventory, Export" in shop.load(UNCOUNTED)
    report = shop.load(inventory, *[shop.file(UNCOUNTED, "products.csv")] * together)
    assert "its product is not in the shop" in report and "has no stock" not in report
    assert facts(shop.product("lamp jade")) == ("20.00", True, 5)
    assert facts(shop.product("lamp plum")) == ("20.00", False, 0)
    assert facts(shop.product("rug")) == ("15.00", True, 0)
    assert facts(shop.product("clock")) == ("90.00", True, None)
