"""The shop's tables. A change here needs a migration, and a new `REVISION`."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

import sqlalchemy as sa

REVISION = "shop_0006"
VERSION_TABLE = "shop_alembic_version"  # the run store may share the database


class Money(sa.TypeDecorator[Decimal]):
    """A Decimal kept as text, because SQLite would keep a number as a float."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Decimal | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else str(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Decimal | None:
        return None if value is None else Decimal(value)


@dataclass(slots=True, kw_only=True)
class Product:
    """A row of `products`: a product, or one variant of it."""

    key: str = ""
    """What makes it the same product in the next import: usually its SKU."""
    parent_key: str | None = None
    source_id: str | None = None
    """Its id on the platform, by which another file may refer to it."""
    sku: str | None = None
    ean: str | None = None
    """The number under its barcode: an EAN, a UPC or an ISBN."""
    name: str = ""
    alias: str = ""
    """Its name in a second language."""
    options: str = ""
    """What sets a variant apart, such as "XS Black"."""
    brand: str = ""
    category: str = ""
    parent_categories: str = ""
    """Those above its own, such as "Clothing, Men". They are searched, and not shown."""
    description: str = ""
    """Short enough to show in a list."""
    long_description: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    """Such as {"Material": "Cotton, Wool"}."""
    tags: str = ""
    url: str | None = None
    image: str | None = None
    hidden: bool = False
    price: Decimal | None = None
    surcharge: Decimal | None = None
    """Set where a variant has no price of its own, and costs this much more than its parent."""
    sale_price: Decimal | None = None
    sale_percent: Decimal | None = None
    sale_starts: datetime | None = None
    sale_ends: datetime | None = None
    """In local time, like `sale_starts`."""
    currency: str | None = None
    before_tax: bool = False
    available: bool | None = None
    quantity: int | None = None
    backorders: bool = False
    """It is counted, and can still be ordered when none is left."""

    @property
    def full_name(self) -> str:
        return f"{self.name} ({self.alias})" if self.alias else self.name


metadata = sa.MetaData()

# One row. `edition` changes with the products, which puts the search index out of date.
state = sa.Table(
    "shop_state",
    metadata,
    sa.Column("edition", sa.Text, primary_key=True),
    sa.Column("demo", sa.Boolean, nullable=False),
)

products = sa.Table(
    "shop_products",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("parent_key", sa.Text, index=True),
    sa.Column("source_id", sa.Text),
    sa.Column("sku", sa.Text),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("alias", sa.Text, nullable=False),
    sa.Column("options", sa.Text, nullable=False),
    sa.Column("brand", sa.Text, nullable=False, server_default=""),
    sa.Column("category", sa.Text, nullable=False),
    sa.Column("description", sa.Text, nullable=False),
    sa.Column("hidden", sa.Boolean, nullable=False),
    sa.Column("price", Money),
    sa.Column("surcharge", Money),
    sa.Column("sale_price", Money),
    sa.Column("sale_percent", Money),
    sa.Column("sale_starts", sa.DateTime),
    sa.Column("sale_ends", sa.DateTime),
    sa.Column("currency", sa.Text),
    sa.Column("before_tax", sa.Boolean, nullable=False),
    sa.Column("available", sa.Boolean),
    sa.Column("quantity", sa.Integer),
    sa.Column("long_description", sa.Text, nullable=False, server_default=""),
    sa.Column("attributes", sa.JSON, nullable=False, server_default="{}"),
    sa.Column("tags", sa.Text, nullable=False, server_default=""),
    sa.Column("url", sa.Text),
    sa.Column("image", sa.Text),
    sa.Column("ean", sa.Text),
    sa.Column("backorders", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("parent_categories", sa.Text, nullable=False, server_default=""),
)

# The search index of one edition. Whoever changes the products builds it, and workers only load it.
search_index = sa.Table(
    "shop_search_index",
    metadata,
    sa.Column("part", sa.Text, primary_key=True),
    sa.Column("edition", sa.Text, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

orders = sa.Table(
    "shop_orders",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("number", sa.Text, nullable=False),
    sa.Column("email", sa.Text, nullable=False, index=True),
    sa.Column("account_email", sa.Text, index=True),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("total", Money),
    sa.Column("currency", sa.Text),
    sa.Column("order_date", sa.Date),
    sa.Column("delivery_date", sa.Date),
    sa.Column("items", sa.JSON, nullable=False),
    sa.Column("carrier", sa.Text),
    sa.Column("tracking_number", sa.Text),
    sa.Column("tracking_url", sa.Text),
)

# Kept apart from `orders`, which an import overwrites. Times are UTC.
cancellations = sa.Table(
    "shop_cancellations",
    metadata,
    sa.Column("order_key", sa.Text, primary_key=True),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("call_key", sa.Text),
    sa.Column("created_at", sa.DateTime, nullable=False),
)

tickets = sa.Table(
    "shop_tickets",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("call_key", sa.Text, unique=True),
    sa.Column("customer", sa.Text),
    sa.Column("summary", sa.Text, nullable=False),
    sa.Column("created_at", sa.DateTime, nullable=False),
    sa.Column("kind", sa.Text, nullable=False, server_default="hand_off"),
    sa.Column("order_id", sa.Text),
    sa.Column("contact", sa.Text),
    sa.Column("user", sa.Text),  # as the run store spells the customer
    sa.Column("conversation", sa.Text),
    sa.Column("run_id", sa.Text),
    sa.Column("origin", sa.Text),  # the service's digest of a guest's address and the day
    sa.Column("closed_at", sa.DateTime),
    sqlite_autoincrement=True,  # a forgotten ticket's number is not used again
)

# What the owner has yet to be told of: a ticket or a cancellation, once for each channel.
notices = sa.Table(
    "shop_notices",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("ticket", sa.Integer),
    sa.Column("order_key", sa.Text),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due", sa.DateTime, nullable=False),
)

# The sections of the policy pages. `synced` ones came from the live shop, the rest from files.
sections = sa.Table(
    "shop_sections",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("page", sa.Text, nullable=False),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("synced", sa.Boolean, nullable=False),
)

settings = sa.Table(
    "shop_settings",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.JSON, nullable=False),
)
