"""The store's tables. A change here needs a migration, and its revision in `schema.REVISIONS`."""

import json
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json, to_jsonable_python

_ENCODER = json.JSONEncoder(
    ensure_ascii=False,
    separators=(",", ":"),
    default=lambda other: to_jsonable_python(other, bytes_mode="base64", fallback=str),
)


def _to_json(value: object) -> str:
    text = _ENCODER.encode(value)
    # Neither database takes a lone surrogate, and Python's escape for one is also JSON's.
    return text.encode(errors="backslashreplace").decode()


class Json(sa.TypeDecorator[Any]):
    """JSON in a text column, because PostgreSQL's own JSON types reject NUL and NaN."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else _to_json(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        if value is None:
            return None
        try:
            return from_json(value)  # three times as fast
        except ValueError:  # it takes no lone surrogate, and no very deep nesting
            return json.loads(value)


class AnyText(sa.TypeDecorator[str]):
    """Text with JSON's escapes and no quotes around it, so that any `str` can be stored."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else _to_json(value)[1:-1]

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return json.loads(f'"{value}"') if value and "\\" in value else value


metadata = sa.MetaData()

# SQLite counts up only a key that is declared exactly INTEGER.
_Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

# Spelt out, because a database uses a partial index only where it can see the value.
IS_PENDING = sa.text("outcome = 'pending'")
IS_RUNNING = sa.text("status = 'running'")
IS_OPEN = sa.text("job IS NOT NULL")
IS_UNREAD = sa.text("staff_unread IS NOT NULL")
IS_DECIDED = sa.text("decided_by IS NOT NULL")


def _partial_index(name: str, columns: str, where: sa.TextClause) -> sa.Index:
    return sa.Index(name, *columns.split(), sqlite_where=where, postgresql_where=where)


runs = sa.Table(
    "callgate_runs",
    metadata,
    sa.Column("number", _Number, primary_key=True),
    sa.Column("id", AnyText, nullable=False),
    sa.Column("agent", AnyText, nullable=False),
    sa.Column("user_id", AnyText),
    sa.Column("conversation", AnyText),
    # A digest of the three above, which together may be too long for a PostgreSQL index.
    sa.Column("conversation_key", sa.Text),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("reason", sa.Text),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("call_count", sa.Integer, nullable=False),
    sa.Column("requests", sa.Integer, nullable=False),
    sa.Column("input_tokens", sa.BigInteger),
    sa.Column("output_tokens", sa.BigInteger),
    sa.Column("total_tokens", sa.BigInteger),
    sa.Column("cost", sa.Text),  # SQLite has no exact decimal type
    sa.Column("hold", sa.Text),  # the lease
    sa.Column("held_until", sa.Double),
    sa.Column("tool_choice", AnyText),
    sa.Column("offered", Json),
    sa.Column("context", Json, nullable=False),
    sa.Column("unstored", Json),
    sa.Column("parent", AnyText, sa.ForeignKey("callgate_runs.id", ondelete="CASCADE")),
    sa.Column("takeovers", sa.Integer, nullable=False, server_default="0"),
    sa.Column("model", AnyText),
    sa.Column("options", Json),
    sa.Column("variables", Json),
    sa.Column("configurable", Json),
    sa.Column("unstored_config", Json),
    sa.Column("context_window", Json),
    sa.Column("cached_tokens", sa.BigInteger),
    sa.Column("reasoning_tokens", sa.BigInteger),
    sa.Column("age", sa.Double),  # seconds from `created` to the last write
    # What the service has counted toward its daily limits.
    sa.Column("charged_tokens", sa.BigInteger),
    sa.Column("charged_cost", sa.Double),
    _partial_index("callgate_runs_parent", "parent", sa.text("parent IS NOT NULL")),
    _partial_index("callgate_runs_running", "number", IS_RUNNING),
    sa.Index("callgate_runs_id", "id", unique=True),
    sa.Index("callgate_runs_conversation", "conversation_key", "number"),
)

messages = sa.Table(
    "callgate_messages",
    metadata,
    sa.Column("number", _Number, primary_key=True),
    sa.Column("run", _Number, sa.ForeignKey(runs.c.number, ondelete="CASCADE"), nullable=False),
    sa.Column("body", Json, nullable=False),
    sa.Index("callgate_messages_run", "run"),
)

calls = sa.Table(
    "callgate_calls",
    metadata,
    sa.Column("number", _Number, primary_key=True),
    sa.Column("run", _Number, sa.ForeignKey(runs.c.number, ondelete="CASCADE"), nullable=False),
    sa.Column("id", AnyText, nullable=False),
    sa.Column("name", AnyText, nullable=False),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("approved", sa.Boolean, nullable=False),
    sa.Column("edited", sa.Boolean, nullable=False),
    sa.Column("deadline", sa.Double),
    sa.Column("arguments", Json, nullable=False),
    sa.Column("result", AnyText),
    sa.Column("decided_by", AnyText),
    sa.Column("details", Json),
    sa.Index("callgate_calls_run", "run"),
    _partial_index("callgate_calls_pending", "run", IS_PENDING),
    _partial_index("callgate_calls_decided", "run", IS_DECIDED),
)

# Which call has claimed each `once_key`.
claims = sa.Table(
    "callgate_claims",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("run", _Number, sa.ForeignKey(runs.c.number, ondelete="CASCADE"), nullable=False),
    sa.Column("call", AnyText, nullable=False),
    sa.Index("callgate_claims_run", "run"),
)

# What middleware keeps, as LangGraph serialises it.
states = sa.Table(
    "callgate_states",
    metadata,
    sa.Column("run", _Number, sa.ForeignKey(runs.c.number, ondelete="CASCADE"), primary_key=True),
    sa.Column("conversation_key", sa.Text),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Index("callgate_states_conversation", "conversation_key"),
)

# `record.Conversation` explains the columns.
conversations = sa.Table(
    "callgate_conversations",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, nullable=False),  # its runs' `conversation_key`
    sa.Column("former_key", sa.Text),  # the same, before a guest signed in
    sa.Column("agent", AnyText, nullable=False),
    sa.Column("user_id", AnyText),
    sa.Column("name", AnyText, nullable=False),
    sa.Column("title", AnyText, nullable=False),
    sa.Column("search", AnyText, nullable=False),  # the user, in lower case
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("assignee", AnyText),
    sa.Column("contact", AnyText),
    sa.Column("rating", sa.Integer),
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("customer_unread", sa.Integer),
    sa.Column("staff_unread", sa.Integer),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("active", sa.Double, nullable=False),
    sa.Column("since", sa.Double, nullable=False),
    sa.Column("reach", Json),  # how to tell the customer of a reply
    sa.Column("unseen_since", sa.Double),  # the oldest reply that is neither seen nor mailed
    sa.Column("hold", sa.Text),  # the lease
    sa.Column("held_until", sa.Double),
    sa.Index("callgate_conversations_key", "key", unique=True),
    _partial_index(
        "callgate_conversations_former_key", "former_key", sa.text("former_key IS NOT NULL")
    ),
    # PostgreSQL's other indexes limit the length of a value.
    sa.Index("callgate_conversations_user", "user_id", postgresql_using="hash"),
    sa.Index("callgate_conversations_active", "active", "id"),
    sa.Index("callgate_conversations_state", "state", "since", "id"),
    _partial_index(
        "callgate_conversations_assignee", "assignee active id", sa.text("assignee IS NOT NULL")
    ),
    _partial_index("callgate_conversations_unread", "active id", IS_UNREAD),
    _partial_index(
        "callgate_conversations_unseen", "unseen_since", sa.text("unseen_since IS NOT NULL")
    ),
)

# `record.Member` explains the columns.
members = sa.Table(
    "callgate_members",
    metadata,
    sa.Column("agent", AnyText, primary_key=True),
    sa.Column("name", AnyText, primary_key=True),
    sa.Column("role", sa.Text),
    sa.Column("removed", sa.Double),
)

# All that is in a conversation but the assistant's replies, which are in each message's run.
entries = sa.Table(
    "callgate_entries",
    metadata,
    sa.Column(
        "conversation",
        sa.Text,
        sa.ForeignKey(conversations.c.id, ondelete="CASCADE"),
        primary_key=True,
    ),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column(
        "changed", sa.Integer, nullable=False
    ),  # the position of its or its run's last change
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("id", AnyText, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("author", AnyText),
    sa.Column("text", AnyText, nullable=False),
    sa.Column("search", AnyText, nullable=False),  # its text and its run's, in lower case
    sa.Column("run", AnyText),  # named before the run exists, so it is no foreign key
    sa.Column("job", Json),  # what a worker needs for its turn, until that is over
    sa.Column("stop", sa.Boolean),
    sa.Column("problem", sa.Text),
    sa.Column("cause", AnyText),
    sa.Index("callgate_entries_id", "conversation", "id", unique=True),
    sa.Index("callgate_entries_run", "run"),
    _partial_index("callgate_entries_open", "conversation position", IS_OPEN),
)

settings = sa.Table(
    "callgate_settings",
    metadata,
    sa.Column("agent", AnyText, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", Json, nullable=False),
)

counters = sa.Table(
    "callgate_counters",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("total", sa.Double, nullable=False),
    sa.Column("expires", sa.Double, nullable=False),
)
