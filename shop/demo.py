"""The made-up shop that a new database holds until the first import."""

from dataclasses import asdict
from datetime import date
from decimal import Decimal
from uuid import uuid4

import sqlalchemy as sa

from shop import schema

CUSTOMER = "demo@example.com"

# Category: SKU, Polish name, English name, price in PLN, count.
_PRODUCTS = {
    "Peryferia, Peripherals": [
        ("KB-100", "Klawiatura mechaniczna", "Mechanical keyboard", "249.00", 12),
        ("MS-200", "Mysz bezprzewodowa", "Wireless mouse", "129.00", 0),
        ("WC-310", "Kamera internetowa", "Webcam", "189.00", 7),
        ("PR-320", "Drukarka laserowa", "Laser printer", "649.00", 3),
        ("SC-330", "Skaner dokumentów", "Document scanner", "529.00", 2),
        ("GP-340", "Kontroler do gier", "Gamepad", "219.00", 15),
    ],
    "Monitory, Monitors": [
        ("MN-024", "Monitor 24 cale", "24 inch monitor", "699.00", 9),
        ("MN-027", "Monitor 27 cali", "27 inch monitor", "1299.00", 4),
        ("PJ-410", "Projektor", "Projector", "1899.00", 1),
    ],
    "Komputery, Computers": [
        ("LT-014", "Laptop 14 cali", "14 inch laptop", "3499.00", 5),
        ("LT-016", "Laptop 16 cali", "16 inch laptop", "4799.00", 2),
        ("TB-510", "Tablet", "", "1199.00", 8),
        ("ER-520", "Czytnik e-booków", "E-book reader", "549.00", 11),
    ],
    "Dźwięk, Audio": [
        ("HP-610", "Słuchawki nauszne", "Over-ear headphones", "349.00", 18),
        ("SP-620", "Głośnik przenośny", "Portable speaker", "199.00", 21),
        ("MC-630", "Mikrofon", "Microphone", "279.00", 6),
        ("SB-640", "Soundbar", "", "799.00", 0),
    ],
    "Pamięć, Storage": [
        ("SD-710", "Dysk SSD 1 TB", "SSD drive 1 TB", "329.00", 25),
        ("SD-720", "Dysk SSD 2 TB", "SSD drive 2 TB", "599.00", 14),
        ("FD-730", "Pendrive 64 GB", "Flash drive 64 GB", "39.00", 60),
        ("MM-740", "Karta pamięci 128 GB", "Memory card 128 GB", "59.00", 33),
    ],
    "Akcesoria, Accessories": [
        ("CB-810", "Kabel HDMI", "HDMI cable", "29.00", 80),
        ("CB-820", "Kabel USB-C", "USB-C cable", "24.99", 95),
        ("CH-830", "Ładowarka sieciowa", "Wall charger", "89.00", 40),
        ("PB-840", "Powerbank", "Power bank", "119.00", 17),
        ("RT-850", "Router Wi-Fi", "Wi-Fi router", "299.00", 10),
        ("BP-860", "Plecak", "Backpack", "159.00", 13),
    ],
    "Biuro, Office": [
        ("DL-910", "Lampka LED", "LED lamp", "99.00", 22),
        ("OC-920", "Fotel biurowy", "Office chair", "899.00", 3),
        ("DS-930", "Biurko regulowane", "Standing desk", "1499.00", 0),
    ],
}

_ATTRIBUTES = {
    "SP-620": {"Wodoodporny (Waterproof)": "IPX7", "Bateria (Battery)": "12 h"},
    "HP-610": {"Łączność (Connection)": "Bluetooth", "Bateria (Battery)": "30 h"},
    "BP-860": {"Pojemność (Capacity)": "20 l"},
}
_REGULAR_PRICES = {"PB-840": "149.00", "DL-910": "129.00"}  # of what is on sale
_PARCEL = {
    "carrier": "InPost",
    "tracking_number": "620012345678",
    "tracking_url": "https://example.com/track/620012345678",
}

# Number, customer, status, order date, delivery date, count of each SKU.
_ORDERS = [
    ("ORD-123456", CUSTOMER, "pending", "2026-12-21", "2027-01-08", {"KB-100": 1, "CB-820": 2}),
    ("ORD-123400", CUSTOMER, "shipped", "2026-12-17", "2026-12-29", {"HP-610": 1}),
    ("ORD-122871", CUSTOMER, "completed", "2026-11-03", "2026-11-06", {"MN-027": 1}),
    ("ORD-654321", "anna@example.com", "pending", "2026-12-22", "2027-01-11", {"LT-014": 1}),
    ("ORD-123777", "anna@example.com", "processing", "2026-12-19", "2027-01-04", {"OC-920": 2}),
    ("ORD-121950", "piotr@example.com", "cancelled", "2026-10-12", None, {"PJ-410": 1}),
    ("ORD-120333", "emma@example.com", "refunded", "2026-09-08", "2026-09-11", {"SP-620": 1}),
]


def fill(db: sa.Connection) -> None:
    products = {
        sku: schema.Product(
            key=f"sku:{sku.lower()}",
            sku=sku,
            name=name,
            alias=alias,
            category=category,
            price=Decimal(price),
            currency="PLN",
            available=count > 0,
            quantity=count,
        )
        for category, rows in _PRODUCTS.items()
        for sku, name, alias, price, count in rows
    }
    prices = {sku: product.price or 0 for sku, product in products.items()}
    for sku, attributes in _ATTRIBUTES.items():
        products[sku].attributes = attributes
    for sku, regular in _REGULAR_PRICES.items():
        products[sku].sale_price, products[sku].price = products[sku].price, Decimal(regular)
    orders = [
        {
            "key": number.lower(),
            "number": number,
            "email": email,
            "status": status,
            "total": sum(prices[sku] * count for sku, count in items.items()),
            "currency": "PLN",
            "order_date": date.fromisoformat(ordered),
            "delivery_date": date.fromisoformat(delivery) if delivery else None,
            "items": [
                {"name": products[sku].full_name, "sku": sku, "quantity": count}
                for sku, count in items.items()
            ],
            **(_PARCEL if status == "shipped" else dict.fromkeys(_PARCEL)),
        }
        for number, email, status, ordered, delivery, items in _ORDERS
    ]
    db.execute(schema.state.insert().values(edition=uuid4().hex, demo=True))
    db.execute(schema.products.insert(), [asdict(product) for product in products.values()])
    db.execute(schema.orders.insert(), orders)


def remove(db: sa.Connection) -> None:
    """Make way for a real shop. The owner's own pages and settings stay.

    So does a hand-off with someone to answer, which a real visitor may have filed meanwhile.
    """
    if db.scalar(sa.select(schema.state.c.demo)):
        tickets, notices = schema.tickets, schema.notices
        kept = {schema.sections, schema.settings, tickets, notices}
        for table in set(schema.metadata.sorted_tables) - kept:
            db.execute(table.delete())
        nobody_waits = sa.func.coalesce(tickets.c.contact, CUSTOMER) == CUSTOMER
        db.execute(tickets.delete().where(nobody_waits | (tickets.c.kind != "hand_off")))
        left = notices.c.ticket.in_(sa.select(tickets.c.id))
        db.execute(notices.delete().where(notices.c.ticket.is_(None) | ~left))
        db.execute(schema.state.insert().values(edition=uuid4().hex, demo=False))
