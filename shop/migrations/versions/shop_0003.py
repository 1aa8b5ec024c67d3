"""Keep more of products, orders and tickets, and add policy pages, notices and settings."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "shop_0003"
down_revision = "shop_0002"


def upgrade(op: Operations) -> None:
    for table, name, kind, default in (
        ("shop_products", "long_description", sa.Text, ""),
        ("shop_products", "attributes", sa.JSON, "{}"),
        ("shop_products", "tags", sa.Text, ""),
        ("shop_tickets", "kind", sa.Text, "hand_off"),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))
    for table, names in {
        "shop_products": ["url", "image"],
        "shop_orders": ["carrier", "tracking_number", "tracking_url"],
        "shop_tickets": ["order_id", "contact", "user", "conversation", "run_id"],
    }.items():
        for name in names:
            op.add_column(table, sa.Column(name, sa.Text))
    for name in ("email", "account_email"):
        op.create_index(f"ix_shop_orders_{name}", "shop_orders", [name])
    op.create_table(
        "shop_notices",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("ticket", sa.Integer),
        sa.Column("order_key", sa.Text),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due", sa.DateTime, nullable=False),
    )
    op.create_table(
        "shop_sections",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("page", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("synced", sa.Boolean, nullable=False),
    )
    op.create_table(
        "shop_settings",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.JSON, nullable=False),
    )
