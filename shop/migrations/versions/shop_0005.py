"""Keep where a guest's ticket came from, so that new identities cannot flood the inbox."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "shop_0005"
down_revision = "shop_0004"


def upgrade(op: Operations) -> None:
    op.add_column("shop_tickets", sa.Column("origin", sa.Text))
