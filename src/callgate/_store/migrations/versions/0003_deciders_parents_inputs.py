"""Record who decided, which model answered, a run's parent and inputs, and a result's details."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    # Alembic would rebuild a SQLite table to add a foreign key, and so delete its calls.
    op.execute(
        "ALTER TABLE callgate_runs ADD COLUMN parent TEXT"
        " REFERENCES callgate_runs (id) ON DELETE CASCADE"
    )
    op.add_column(
        "callgate_runs", sa.Column("takeovers", sa.Integer, nullable=False, server_default="0")
    )
    for name in ("model", "options", "variables"):
        op.add_column("callgate_runs", sa.Column(name, sa.Text))
    for name in ("decided_by", "details"):
        op.add_column("callgate_calls", sa.Column(name, sa.Text))
    for table, name, column, condition in (
        ("callgate_runs", "parent", "parent", "parent IS NOT NULL"),
        ("callgate_runs", "running", "number", "status = 'running'"),
        ("callgate_calls", "decided", "run", "decided_by IS NOT NULL"),
    ):
        where = sa.text(condition)
        op.create_index(
            f"{table}_{name}", table, [column], sqlite_where=where, postgresql_where=where
        )
