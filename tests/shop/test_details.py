"""Links, pictures, attributes, tags, long descriptions and tracking, as an import stores them."""

import csv
import io

import pytest

from shop.database import reading
from shop.schema import orders, products

LONG = "Soft and warm. " * 30 + "It is waterproof."
SITE = "--site", "https://shop.example/"


def stored(name, table=products, by="name"):
    with reading() as db:
        return db.execute(table.select().where(table.c[by] == name)).one()


def as_csv(*rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(header for row in rows for header in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


WOO = {
    "English": "ID,Type,SKU,Name,Visibility in catalog,Regular price,Parent,Short description,"
    "Description,Tags,Images,Weight (kg),"
    + ",".join(f"Attribute {n} name,Attribute {n} value(s),Attribute {n} visible" for n in "123"),
    "Polish": "Identyfikator,Rodzaj,SKU,Nazwa,Widoczność w katalogu,Cena,Element nadrzędny,"
    "Krótki opis,Opis,Tagi,Obrazki,Weight (kg),"
    + ",".join(f"Nazwa atrybutu {n},Wartości atrybutu {n},Atrybut {n} widoczny" for n in "123"),
}
WOO_ROWS = f"""
7,variable,T,Tee,visible,,,A tee.,<p>{LONG}</p>,"summer, a\\, b",\
"https://x.pl/a,b.png, https://x.pl/c.png",0.2,Color,"Blue, Red",0,Size,"Large, Medium",1,Shelf,B4,0
8,variation,TB,Tee - Blue,visible,15,T,,{LONG},,https://x.pl/blue.png,,Color,Blue,,Size,,,,,
9,variation,TR,Tee - Red,visible,20,T,,,,,,Color,Red,,Size,,,,,
"""


@pytest.mark.parametrize("header", WOO.values(), ids=WOO)
def test_woocommerce(any_shop, header):
    any_shop.load(header + WOO_ROWS, *SITE)
    tee, blue = stored("Tee"), stored("Tee - Blue")
    assert (tee.url, tee.image) == ("https://shop.example/?p=7", "https://x.pl/a,b.png")
    assert (tee.description, tee.long_description, tee.tags) == ("A tee.", LONG, "summer, a, b")
    assert tee.attributes == {"Weight (kg)": "0.2", "Color": "Blue, Red", "Size": "Large, Medium"}
    assert blue.attributes == {"Color": "Blue", "Size": "Large, Medium"}
    assert (blue.url, blue.image, blue.long_description) == (None, "https://x.pl/blue.png", "")
    assert "3 unchanged" in any_shop.load(header + WOO_ROWS, *SITE)


def test_a_variation_of_any_size_is_found_by_its_size(shop):
    shop.load(WOO["English"] + WOO_ROWS)
    tee = shop.product("Tee Medium")
    assert (tee["price_from"], tee["price_to"]) == ("15.00", "20.00")
    assert shop.price("blue tee medium") == "15.00"
    assert shop.price("blue tee small") is None


def test_a_long_description_outlives_a_withdrawn_price_and_follows_a_change(shop):
    shop.load(f"name;price;description\nCoat;5;{LONG}\nCap;1;")
    shop.load("name;price\nCoat;?\nCap;1")
    assert (stored("Coat").price, stored("Coat").long_description) == (None, LONG)
    assert "long description" in shop.load(f"name;price;description\nCoat;5;{LONG * 20}")
    assert 4900 < len(stored("Coat").long_description) <= 5000


def test_shopify(shop):
    first = {"Handle": "lamp", "Title": "Lamp", "Body (HTML)": LONG, "Tags": "desk,light"}
    first |= {"Option1 Name": "Color", "Option1 Value": "jade", "Variant Price": 5}
    first |= {"Material (product.metafields.shopify.material)": "brass"}
    first |= {"Supplier (product.metafields.custom.supplier)": "Acme"}
    second = {"Handle": "lamp", "Option1 Value": "plum", "Variant Price": 6}
    second |= {"Image Src": "https://x.pl/1.jpg", "Variant Image": "https://x.pl/plum.jpg"}
    rug = {"Handle": "rug", "Title": "Rug", "Variant Price": 9}
    rug |= {"Option1 Name": "Title", "Option1 Value": "Default Title"}
    shop.load(as_csv(first, second, rug, {"Handle": "rug", "Image Src": "https://x.pl/r"}), *SITE)
    lamp, plum = stored("Lamp"), stored("Lamp - plum")
    assert (lamp.url, lamp.image) == ("https://shop.example/products/lamp", "https://x.pl/1.jpg")
    assert (lamp.tags, lamp.long_description) == ("desk, light", LONG)
    assert lamp.attributes == {"Material": "brass", "Color": "jade, plum"}
    assert (plum.attributes, plum.image) == ({"Color": "plum"}, "https://x.pl/plum.jpg")
    assert (stored("Rug").attributes, stored("Rug").image) == ({}, "https://x.pl/r")


def test_magento(shop):
    child = {"sku": "J-S", "product_online": 1, "name": "Jumper-S", "price": 5, "url_key": "j-s"}
    child |= {"visibility": "Not Visible Individually", "additional_attributes": "size=S,cost=2"}
    parent = {"sku": "J", "name": "Jumper", "url_key": "jumper", "base_image": "/j/u/ju.jpg"}
    parent |= {"configurable_variations": "sku=J-S,size=S"}
    parent |= {"additional_attributes": "has_options=1,material=Wool|Lycra&reg;,eco_line=Yes, all"}
    assert "see --site" in shop.load(as_csv(child, parent))
    assert (stored("Jumper").url, stored("Jumper").image) == (None, None)
    shop.load(as_csv(child, parent), *SITE)
    jumper = stored("Jumper")
    assert jumper.attributes == {"Size": "S", "Material": "Wool, Lycra®", "Eco line": "Yes, all"}
    assert jumper.url == "https://shop.example/jumper.html" and stored("Jumper-S").url is None
    assert jumper.image == "https://shop.example/media/catalog/product/j/u/ju.jpg"


def test_prestashop(shop):
    product = {"Product ID": 1, "Active (0/1)": 1, "Name *": "Pod", "Price tax excluded": 5}
    product |= {"Tags (x,y,z...)": "a,b", "Image URLs (x,y,z...)": "http://x.pl/1,http://x.pl/2"}
    product |= {"Feature(Name:Value:Position)": "Case:Steel:1,Style:Casual:2"}
    combination = {"Product ID*": 1, "Impact on price": 0, "Value (Value:Position)*": "Red:0, 8:1"}
    combination |= {"Attribute (Name:Type:Position)*": "Color:color:0, Disk:select:1"}
    shop.load(as_csv(product), shop.file(as_csv(combination), "more.csv"), *SITE)
    pod = stored("Pod")
    assert pod.url == "https://shop.example/index.php?controller=product&id_product=1"
    assert (pod.tags, pod.image) == ("a, b", "http://x.pl/1")
    assert pod.attributes == {"Case": "Steel", "Style": "Casual"}
    assert stored("Pod - Red 8").attributes == {"Color": "Red", "Disk": "8"}


def test_spree(shop):
    fan = {"slug": "fan", "name": "Fan", "price": 0, "brand_name": "Aero", "inventory_count": "∞"}
    fan |= {"image1_src": "https://x.pl/f", "custom_field.custom.noise_level": "30 dB"}
    fan |= {"property1_name": "Blades", "property1_value": 5}
    white = {"slug": "fan", "price": 9, "option1_name": "Color", "option1_value": "White"}
    shop.load(as_csv(fan, white))
    assert stored("Fan").attributes == {"Noise level": "30 dB", "Blades": "5", "Color": "White"}
    assert (stored("Fan").image, stored("Fan").brand) == ("https://x.pl/f", "Aero")


def test_a_plain_list(shop):
    report = shop.load(
        "Nazwa;Cena;Link;Zdjęcie;Tagi;Materiał;Cechy\n"
        "Kurtka;5;www.x.pl/k;https://x.pl/k 1.jpg;zima|góry;nylon;"
        '"Kaptur: tak; Krój: luźny, długi"\n'
        "Czapka;5;javascript:alert(1);C:\\foto\\c.jpg;;;"
    )
    coat = stored("Kurtka")
    assert (coat.url, coat.image) == ("https://www.x.pl/k", "https://x.pl/k%201.jpg")
    assert coat.tags == "zima, góry"
    assert coat.attributes == {"Materiał": "nylon", "Kaptur": "tak", "Krój": "luźny, długi"}
    assert (stored("Czapka").url, stored("Czapka").image) == (None, None)
    assert "row 3: a link or picture is not a web address" in report


def test_map_names_the_details(shop):
    pairs = "url=Strona", "image=Foto", "tags=Hasła", "attributes=Szczelność", "attributes=Kolor"
    shop.load(
        "Nazwa;Cena;Strona;Foto;Hasła;Szczelność;Kolor\nKurtka;5;/k;https://x.pl/k;zima;IPX7;biała",
        *(f"--map={pair}" for pair in pairs),
        *SITE,
    )
    coat = stored("Kurtka - biała")
    assert (coat.url, coat.image, coat.tags) == ("https://shop.example/k", "https://x.pl/k", "zima")
    assert coat.attributes == {"Szczelność": "IPX7", "Kolor": "biała"}
    assert "--site takes" in shop.refusal("name;price\nCup;1", "--site", "ftp://x.pl")


PHP = 'a:1:{i:0;a:3:{s:17:"tracking_provider";s:0:"";s:24:"custom_tracking_provider";s:3:"DPD";'
PHP += 's:15:"tracking_number";s:4:"0012";s:20:"custom_tracking_link";s:14:"https://x.pl/t";}}'
JSON = '[{"tracking_provider":"DPD","tracking_number":"0012",'
JSON += '"custom_tracking_link":"https:\\/\\/x.pl\\/t"}]'


@pytest.mark.parametrize(
    "columns",
    [
        {"Carrier": "DPD", "Tracking number": "0012", "Tracking URL": "https://x.pl/t"},
        {"Przewoźnik": "DPD", "Nr przesyłki": "0012", "Link do śledzenia": "https://x.pl/t"},
        {"meta:_wc_shipment_tracking_items": PHP},
        {"meta:_wc_shipment_tracking_items": JSON},
    ],
)
def test_an_order_keeps_its_tracking(shop, columns):
    shop.load(as_csv({"Order number": 1, "Status": "sent", "Email": "a@x.pl"} | columns))
    found = stored("1", orders, "key")
    assert (found.carrier, found.tracking_number, found.tracking_url) == (
        *("DPD", "0012", "https://x.pl/t"),
    )


def test_several_parcels_and_a_number_that_a_spreadsheet_rounded(shop):
    report = shop.load(
        "order;status;email;Paczka\n1;sent;a@x.pl;A1\n1;;;B2\n2;sent;a@x.pl;6,2E+23",
        "--map=tracking_number=Paczka",
    )
    assert [stored(n, orders, "key").tracking_number for n in "12"] == ["A1, B2", None]
    assert "row 4: a spreadsheet has rounded a tracking number" in report
