"""Keep claims on a user's calls, middleware's state, a run's config and its context window."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for name in ("configurable", "unstored_config", "context_window"):
        op.add_column("callgate_runs", sa.Column(name, sa.Text))
    for name in ("cached_tokens", "reasoning_tokens"):
        op.add_column("callgate_runs", sa.Column(name, sa.BigInteger))
    op.add_column("callgate_runs", sa.Column("age", sa.Double))

    def run(**options: bool) -> sa.Column[int]:
        number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
        owner = sa.ForeignKey("callgate_runs.number", ondelete="CASCADE")
        return sa.Column("run", number, owner, **options)  # type: ignore[arg-type]

    op.create_table(
        "callgate_claims",
        sa.Column("key", sa.Text, primary_key=True),
        run(nullable=False),
        sa.Column("call", sa.Text, nullable=False),
    )
    op.create_index("callgate_claims_run", "callgate_claims", ["run"])
    op.create_table(
        "callgate_states",
        run(primary_key=True),
        sa.Column("conversation_key", sa.Text),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
    op.create_index("callgate_states_conversation", "callgate_states", ["conversation_key"])
