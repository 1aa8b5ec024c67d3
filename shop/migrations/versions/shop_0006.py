"""Keep a ticket after it is closed."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "shop_0006"
down_revision = "shop_0005"


def upgrade(op: Operations) -> None:
    op.add_column("shop_tickets", sa.Column("closed_at", sa.DateTime))
