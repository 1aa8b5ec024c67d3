"""Create the shop's tables."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "shop_0001"
down_revision = None


def upgrade(op: Operations) -> None:
    op.create_table(
        "shop_state",
        sa.Column("edition", sa.Text, primary_key=True),
        sa.Column("demo", sa.Boolean, nullable=False),
    )
    op.create_table(
        "shop_products",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("parent_key", sa.Text, index=True),
        sa.Column("source_id", sa.Text),
        sa.Column("sku", sa.Text),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("alias", sa.Text, nullable=False),
        sa.Column("options", sa.Text, nullable=False),
        sa.Column("category", sa.Text, nullable=False),
        sa.Column("description", sa.Text, nullable=False),
        sa.Column("hidden", sa.Boolean, nullable=False),
        sa.Column("price", sa.Text),
        sa.Column("surcharge", sa.Text),
        sa.Column("sale_price", sa.Text),
        sa.Column("sale_percent", sa.Text),
        sa.Column("sale_starts", sa.DateTime),
        sa.Column("sale_ends", sa.DateTime),
        sa.Column("currency", sa.Text),
        sa.Column("before_tax", sa.Boolean, nullable=False),
        sa.Column("available", sa.Boolean),
        sa.Column("quantity", sa.Integer),
    )
    op.create_table(
        "shop_orders",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("number", sa.Text, nullable=False),
        sa.Column("email", sa.Text, nullable=False),
        sa.Column("account_email", sa.Text),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("total", sa.Text),
        sa.Column("currency", sa.Text),
        sa.Column("order_date", sa.Date),
        sa.Column("delivery_date", sa.Date),
        sa.Column("items", sa.JSON, nullable=False),
    )
    op.create_table(
        "shop_cancellations",
        sa.Column("order_key", sa.Text, primary_key=True),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("call_key", sa.Text),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "shop_tickets",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("call_key", sa.Text, unique=True),
        sa.Column("customer", sa.Text),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sqlite_autoincrement=True,
    )
