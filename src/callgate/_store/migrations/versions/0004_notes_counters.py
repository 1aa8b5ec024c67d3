"""Keep what staff and customers write to each other, and the service's counters."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    run = sa.ForeignKey("callgate_runs.id", ondelete="CASCADE")
    op.create_table(
        "callgate_notes",
        sa.Column("number", number, primary_key=True),
        sa.Column("run", sa.Text, run, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("author", sa.Text),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
    )
    op.create_index("callgate_notes_run", "callgate_notes", ["run", "id"], unique=True)
    op.create_table(
        "callgate_counters",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("total", sa.Double, nullable=False),
        sa.Column("expires", sa.Double, nullable=False),
    )
