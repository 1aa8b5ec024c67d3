"""Keep products' barcodes, parent categories and backorders, and the search index."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "shop_0004"
down_revision = "shop_0003"


def upgrade(op: Operations) -> None:
    op.add_column("shop_products", sa.Column("ean", sa.Text))
    op.add_column(
        "shop_products", sa.Column("parent_categories", sa.Text, nullable=False, server_default="")
    )
    op.add_column(
        "shop_products",
        sa.Column("backorders", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    op.create_table(
        "shop_search_index",
        sa.Column("part", sa.Text, primary_key=True),
        sa.Column("edition", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
