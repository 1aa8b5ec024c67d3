"""Keep a product's brand, so that customers can search by it."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "shop_0002"
down_revision = "shop_0001"


def upgrade(op: Operations) -> None:
    op.add_column("shop_products", sa.Column("brand", sa.Text, nullable=False, server_default=""))
