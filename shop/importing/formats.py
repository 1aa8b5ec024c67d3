"""The formats, each a mapping from our fields to its headers.

A header is compared as folded words: "Name *" is `name`, and "Option1 Value" is `option 1 value`.
Each field lists regular expressions, the most wanted first. No cost price is ever listed.
"""

from dataclasses import dataclass, replace

# These fields take every column that fits. Any other takes one.
MANY = {"options", "measure", "visible", "hidden", "other_dates"}
MANY |= {"line_items", "item", "item_sku", "item_quantity"}
MANY |= {"attributes", "attribute_list", "option_names", "options_shown", "image"}
MANY |= {"property_names", "properties", "parent_categories", "location_counts"}
MONEY = ("price", "sale_price", "old_price", "discount_amount", "surcharge", "total", "item_price")

NET_PRICE = (
    "cena (sprzedazy |detaliczna |jedn\\w* )?(netto|bez vat|bez podatku)"
    "|netto|net price|price (net|(tax )?ex(c|cl\\w*)?( .*)?)"
)
_SALE = "(promoc\\w+|wyprzed\\w+)"
_ON_SALE = "cena (promocyjna|promo|w promocji|po rabacie|wyprzedazy)"
_DIMENSIONS = "(weight|waga|length|dlugosc|width|szerokosc|height|wysokosc|depth|glebokosc)"
_DIMENSIONS += "( (k?g|lbs?|oz|[cm]?m|in|yd))"
_FLAG = (
    "(is |czy |product |produkt )?(%s)( (in|on|from|w|na) (the |online )?(catalog(ue)?|shop|store"
    "|(web)?site|katalogu|sklepie|stronie|www)| online| tak nie| yes no| 0 1)?"
)
_PRODUCT = {
    "name": "name, nazwa, (product|item) (name|title), nazwa (produktu|towaru|artykulu),"
    " title, product, produkt, towar, artykul, item, tytul, asortyment, service, usluga,"
    " nazwa (produktu|towaru|uslugi|pozycji).*",
    "alias": "alias, english name, nazwa angielska",
    "brand": "brands?, mark[ai], manufacturer, producent, producer, vendor",
    "sku": "sku, (product|item|variant) (sku|code|number|no), (kod|symbol) (produktu|towaru),"
    " kod sku, kod, code, symbol, indeks( produktu| towaru)?, reference, (nr|numer) katalogowy,"
    " part (number|no)",
    "ean": "ean, ean 13, kod ean, gtin, gtin upc.*, (variant )?barcodes?, kod kreskowy, upc, isbn",
    "price": "cena (sprzedazy |detaliczna |jedn\\w* )?brutto, cena z (vat|podatkiem), gross price,"
    " price (gross|(tax )?inc(l\\w*)?( .*)?), (final|current|retail|sell|selling|sales) price,"
    " cena (aktualna|detaliczna|sprzedazy), price, cena, regular price, cena regularna,"
    " cena produktu, (product|our) price, unit price, cena jednostkowa, price (each|per unit),"
    f" brutto, gross, cena (za )?szt\\w*, {NET_PRICE}",
    "old_price": "(variant )?compare at price, (old|regular) price, stara cena, cena regularna,"
    " cena przed (promocja|obnizka|rabatem)",
    "sale_price": "(sale|special|promo|promotional|discount|discounted) price,"
    f" {_ON_SALE} brutto, {_ON_SALE}, {_ON_SALE} netto",
    "discount_percent": "(discount|rabat|znizka) (percent|procent\\w*)",
    "sale_starts": "date sale price starts, (sale|special|promo|discount)( price)? (from|start).*,"
    f" .*(rozpocz|poczat|start).* {_SALE}, (cena )?{_SALE} od",
    "sale_ends": "date sale price ends, (sale|special|promo|discount)( price)? (to|end|until).*,"
    f" .*(zakoncz|konc|koniec|uplyw).* {_SALE}, (cena )?{_SALE} (wazna )?do",
    "currency": "currency, waluta, currency code, price currency, curr|ccy, kod waluty,"
    " waluta (ceny|sprzedazy)",
    "quantity": "stock, stan magazynowy, (stock|inventory) (quantity|qty|count|level), quantity,"
    " qty, ilosc (w magazynie|na stanie|sztuk|dostepna), dostepna ilosc, ilosc( szt)?,"
    " stan( magazyn\\w+| mag)?( szt)?, magazyn, liczba sztuk,"
    " (units|quantity|qty) (in stock|on hand), inventory, on hand, zapas",
    "in_stock": "(is )?in stock, w magazynie, na stanie, stock status, availability, available,"
    " dostepnosc, dostepny",
    "backorders": "backorders allowed, .*zamowien\\w* oczekuj.*",
    "category": "categories, category, kategorie, kategoria, product category, category 1,"
    " grupa( towarowa)?",
    "parent_categories": "(parent|main|sub) ?category|category [2-9]|podkategoria"
    "|kategoria (glowna|nadrzedna|[2-9])",
    "summary": "short description, krotki opis, opis krotki, summary",
    "description": "description, opis, opis produktu, product description",
    "visible": _FLAG
    % (
        "publish(ed)?|active|enabled|visible|visibility|displayed|show"
        "|opublikowan[aeoy]|aktywn([aey]|osc)|widoczn([aey]|osc)|wyswietlan[aey]"
    ),
    "hidden": _FLAG
    % (
        "hidden|hide|inactive|disabled|draft|archived|deleted|discontinued"
        "|ukryt[aey]|ukryj|nieaktywn[aey]|wycofan[aey]|archiwaln[aey]"
    ),
    "status": "(product )?status( produktu)?",
    "options": "variant|wariant|size|rozmiar|colou?r|kolor",
    "parent": "parent( sku)?, (produkt |element )?nadrzedn[ye], rodzic",
    "url": "(product )?(url|link)( (do )?produktu)?, permalink, adres (url|www)( produktu)?",
    "image": "((main|product) )?(image|picture|photo)s?( (urls?|link|src))?( 1| x y z)?"
    "|(url |link do |adres )?(zdjeci[ea]|obraz(ek|ki|y|ka)?)( (glowne|produktu|url|1))?",
    "tags": "tags( x y z)?, tagi, znaczniki, keywords, slowa kluczowe",
}
_ORDER = {
    "number": "order (number|no|nr), (numer|nr) zamowienia, order id, id zamowienia, order,"
    " zamowienie, number, numer, nr, id",
    "status": "order status, status zamowienia, status, stan( zamowienia)?",
    "email": "billing e ?mail( address)?, e ?mail billing, (customer )?e ?mail( address)?,"
    " (adres )?e ?mail( klienta| kupujacego)?, mail",
    "account_email": "customer (user |account )?e ?mail",
    "total": "order total( amount)?, grand total( purchased)?,"
    " (wartosc|kwota|suma) zamowienia( brutto)?, do zaplaty, total( amount)?, amount,"
    " (wartosc|kwota|suma) brutto, wartosc|kwota|suma, razem, line total|wartosc pozycji",
    "currency": "order currency, currency, waluta",
    "order_date": "(order|purchase) date, data (zamowienia|zlozenia.*), date( created)?,"
    " created( at)?, data",
    "delivery_date": "(estimated |expected )?delivery( date)?,"
    " (przewidywan. |planowan. )?(data|termin) (dostawy|doreczenia)",
    "line_items": "line item \\d+, line items",
    "item": "(product )?item \\d+ name, (item|product) name, nazwa (produktu|towaru), items?,"
    " products?, produkty?, pozycje, towary?",
    "item_sku": "(product )?item \\d+ sku, (item |product )?sku, kod( produktu)?",
    "item_quantity": "(product )?item \\d+ quantity, (item )?(quantity|qty)( refund)?, ilosc",
    "item_price": "(item|unit) price, cena( jedn\\w*)? brutto, price|cena( jedn\\w*)?",
    "carrier": "(shipping |shipment )?(carrier|courier)( name)?,"
    " (meta )?tracking (provider|company), shipping provider, przewoznik, kurier, firma kurierska",
    "tracking_number": "(meta |shipment )?tracking (numbers?|no|code|id),"
    " (numer|nr) (przesylki|paczki|nadania|sledzenia|listu( przewozowego)?), list przewozowy,"
    " waybill( number)?, tracking",
    "tracking_url": "(meta |shipment )?tracking (url|link), link (do )?sledzenia( przesylki)?,"
    " sledzenie( przesylki)?",
    "shipments": "(meta )?wc shipment tracking items",
}


@dataclass(frozen=True, eq=False)
class Format:
    name: str
    marks: tuple[str, ...]
    """Each must fit some header."""
    columns: dict[str, str]
    needs: tuple[str, ...] = ("name", "price")
    link: str = ""
    """Where a product's page is on the shop's site."""
    lacks: str = ""
    """No header may fit this."""

    @property
    def of_orders(self) -> bool:
        return "number" in self.needs


_CUSTOMER = "(?!.*(supplier|vendor|dostawc|producent)).*e ?mail.*|customer( name)?|klient|kupujacy"
WOOCOMMERCE = Format(
    "WooCommerce products",
    (
        "regular price|visibility in catalog(ue)?|widocznosc w katalogu|nadrzedny",
        "type|rodzaj|typ|parent|nadrzedny",
    ),
    _PRODUCT
    | {
        "id": "id, identyfikator",
        "type": "type, rodzaj, typ",
        "options": "attribute \\d+ value s|wartos\\w+ atrybutu \\d+",
        "option_names": "attribute \\d+ name|nazwa atrybutu \\d+",
        "options_shown": "attribute \\d+ visible|atrybut \\d+ widoczny|widocznosc atrybutu \\d+",
        "attributes": _DIMENSIONS,
        "url": _PRODUCT["url"] + ", external url, zewnetrzny adres url",
    },
    link="/?p={id}",
)
SHOPIFY = Format(
    "Shopify products",
    ("(url )?handle", "title"),
    _PRODUCT
    | {
        "handle": "(url )?handle",
        "name": "title",
        "price": "variant price, price",
        "quantity": "(variant )?inventory (qty|quantity)",
        "tracker": "(variant )?inventory tracker",
        "backorders": "variant inventory policy, continue selling when out of stock",
        "category": "type, (custom )?product type, product category",
        "parent_categories": "(standardized )?product category",
        "description": "body( html)?, description",
        "visible": "published( on online store)?|status",
        "options": "option \\d value",
        "option_names": "option \\d name",
        "attributes": ".+ product metafields (shopify|custom) (?!discovery).+",
        "image": "image src|product image url",
        "variant_image": "variant image( url)?",
    },
    link="/products/{handle}",
)
# Shopify exports its inventory with a row for each location, or with a column for each.
_OF_A_VARIANT = {"handle": "handle", "sku": "sku", "options": "option \\d value"}
INVENTORY = Format(
    "Shopify inventory",
    ("handle", "option 1 value", "location|available.*|on hand.*"),
    _OF_A_VARIANT | {"location": "location", "quantity": "available( not editable)?"},
    ("handle", "quantity"),
    lacks=".*price.*",
)
INVENTORY_COLUMNS = replace(
    INVENTORY,
    marks=("handle", "title", "option 1 value", "sku"),
    columns=_OF_A_VARIANT
    | {"location_counts": "(?!(handle|title|option \\d \\w+|sku|hs code|coo|bin name)$).+"},
    needs=("handle", "location_counts"),
)
# Its older catalogue gives variants a surcharge, and its newer one a price.
WIX = Format(
    "Wix products",
    ("handle( ?id)?", "field ?type"),
    {
        "handle": "handle( ?id)?",
        "type": "field ?type",
        "name": "name",
        "description": "(plain ?)?description",
        "image": "product ?image ?url|media",
        "category": "collection, category ?slugs",
        "brand": "brand",
        "sku": "sku",
        "ean": "barcode",
        "price": "price",
        "surcharge": "surcharge",
        "old_price": "strikethrough ?price",
        "discount_mode": "discount ?mode",
        "discount_amount": "discount ?value",
        "visible": "visible",
        "quantity": "inventory",
        "backorders": "pre ?order ?enabled",
        **dict.fromkeys(("options", "properties"), "product ?option ?(description|choices) \\d"),
        **dict.fromkeys(("option_names", "property_names"), "product ?option ?name \\d"),
        "url": "url",
    },
)
GOOGLE = Format(
    "Google Merchant feed",
    ("id", "title", "image link", "availability"),
    {
        "sku": "id",
        "handle": "item group id",
        "name": "title",
        "description": "description",
        "url": "link",
        "image": "image link",
        "price": "price",
        "sale_price": "sale price",
        "sale_starts": "sale price effective date",
        "subscription": "subscription cost",
        "shown_until": "expiration date",
        "in_stock": "availability",
        "quantity": "quantity",
        "brand": "brand",
        "ean": "gtin",
        "tags": "mpn",
        "category": "product type",
        "parent_categories": "google product category",
        "options": "color|size|material|pattern",
        "attributes": "color|size|material|pattern|condition|gender",
        "attribute_list": "details",
    },
)
CENEO = Format(
    "Ceneo feed",
    (),
    {name: name.replace("_", " ") for name in ("id", "sku", "ean", "name", "brand", "category")}
    | {name: name.replace("_", " ") for name in ("price", "currency", "in_stock", "quantity")}
    | {name: name.replace("_", " ") for name in ("description", "url", "image", "attribute_list")},
)
SPREE = Format(
    "Spree products",
    ("slug", "option \\d value|inventory count|track inventory"),
    _PRODUCT
    | {
        "handle": "slug",
        "tracker": "track inventory",
        "backorders": "inventory backorderable",
        "visible": "status",
        "shown_from": "available on",
        "shown_until": "discontinue on",
        "brand": "brand( name)?, vendor( name)?",
        "options": "option \\d value",
        "option_names": "option \\d name",
        "properties": "property \\d+ value",
        "property_names": "property \\d+ name",
        "attributes": "(custom field|metafield) (custom|properties) .+",
        "image": "image \\d src",
    },
    link="/products/{handle}",
)
MAGENTO = Format(
    "Magento products",
    ("sku", "attribute set code|store view code|product online|configurable variations"),
    _PRODUCT
    | {
        "type": "product type",
        "store_view": "store view code",
        "visible": "product online",
        "visibility": "visibility",
        "children": "configurable variations",
        "tracker": "manage stock",
        "default_tracker": "use config manage stock",
        "backorders": "allow backorders",
        "default_backorders": "use config backorders",
        "other_dates": "(created|updated) at",
        "attribute_list": "additional attributes",
        "image": "(base|small|thumbnail) image",
        "url_key": "url key",
    },
    link="/{url_key}.html",
)
PRESTASHOP = Format(
    "PrestaShop products",
    ("active 0 1|categories x y z|price tax (ex|in)cluded.*",),
    _PRODUCT
    | {
        "id": "product id, id",
        "price": f"price tax (excluded or .*|incl.*), final price, price, cena brutto, {NET_PRICE}",
        "discount_amount": "discount amount",
        "category": "categories.*, category",
        "visible": "active( 0 1)?|visibility|status|displayed",
        "in_stock": "available for order.*",
        "show_price": "show price.*",
        "backorders": "out of stock( action)?, action when out of stock",
        "attribute_list": "features? name value.*",
    },
    link="/index.php?controller=product&id_product={id}",
)
# Its "Status" is 1 where the quantity is 0 or less, and says nothing of being active.
PRESTASHOP_LIST = replace(
    PRESTASHOP,
    name="PrestaShop product list",
    marks=(
        "product id",
        "price tax excl|cena (netto|bez podatku)",
        "price tax incl|cena (brutto|z podatkiem)",
        "price tax incl|obraz\\w*|zdjecie|indeks|pozycja",
    ),
    columns=PRESTASHOP.columns
    | {
        "price": _PRODUCT["price"],
        "sold_out": "status, stan",
        "status": "product status",
        "visible": _PRODUCT["visible"],
    },
)
COMBINATIONS = Format(
    "PrestaShop combinations",
    ("value value position|impact on price",),
    {
        "parent_id": "product id",
        "parent": "product reference",
        "options": "value value position",
        "sku": "reference",
        "surcharge": "impact on price",
        "quantity": "quantity",
        "option_names": "attribute name type position",
        "image": _PRODUCT["image"],
    },
    ("options", "surcharge"),
)
ORDERS = Format(
    "orders",
    ("order (number|no|nr|id)|(numer|nr|id) zamowienia",),
    _ORDER,
    ("number", "status", "email"),
)
SHOPIFY_ORDERS = replace(
    ORDERS,
    name="Shopify orders",
    marks=("name", "financial status", "fulfill?ment status|line ?item name"),
    columns=_ORDER
    | {
        "number": "name",
        "status": "financial status",
        "fulfilment": "fulfill?ment status",
        "cancelled": "cancell?ed at",
        "total": "total",
        "item": "line ?item name",
        "item_sku": "line ?item sku",
        "item_quantity": "line ?item quantity",
    },
)
SPREE_ORDERS = replace(
    ORDERS,
    name="Spree orders",
    marks=("number", "placed at", "shipped at", "item sku"),
    columns=_ORDER | {"order_date": "placed at", "shipped": "shipped at"},
)
PLAIN = Format(
    "product list",
    (),
    _PRODUCT
    | {
        "name": _PRODUCT["name"] + ", model, (item |product )?description, opis( towaru)?",
        "sku": _PRODUCT["sku"] + ", product id, id, ean",
        "measure": "waga|weight|gramatura|pojemnosc|capacity|volume|opakowanie|pack size",
        "on_sale": "on sale",
        "unit": "(price )?per, cena za, j ?m, jedn(ostka)?( miary)?, unit( of measure)?, uom",
        "attributes": f"{_DIMENSIONS}?|size|rozmiar|colou?r|kolor|material|fabric|sklad|wymiary"
        "|dimensions|gramatura|pojemnosc|capacity|volume|warranty|gwarancja|moc|power",
        "attribute_list": "attributes|atrybuty|cechy|parametry|features|specifications?"
        "|specyfikacja",
    },
)
FORMATS = [
    SHOPIFY_ORDERS,
    SPREE_ORDERS,
    ORDERS,
    COMBINATIONS,
    WIX,
    INVENTORY,
    INVENTORY_COLUMNS,
    SHOPIFY,
    GOOGLE,
    MAGENTO,
    SPREE,
    PRESTASHOP,
    PRESTASHOP_LIST,
    replace(PRESTASHOP_LIST, marks=("product id", "price tax (ex|in)cl")),
    WOOCOMMERCE,
    # A list of orders has products and prices too, and must not pass for the catalogue.
    replace(ORDERS, marks=(_CUSTOMER, "(financial |payment )?status.*|order|zamowienie")),
    PLAIN,
]
FIELDS = sorted({*_PRODUCT, *_ORDER, "discount_amount", "attributes", "unit"} - {"shipments"})
