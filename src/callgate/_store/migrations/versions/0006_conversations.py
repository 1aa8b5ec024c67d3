"""Make each conversation a record, from the runs that shared its id and the notes beside them."""

import json
import secrets
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_AT_ONCE = 500
_KINDS = {"user": "customer"}


def upgrade() -> None:
    op.add_column("callgate_runs", sa.Column("charged_tokens", sa.BigInteger))
    op.add_column("callgate_runs", sa.Column("charged_cost", sa.Double))
    op.execute(
        "UPDATE callgate_runs SET charged_tokens = total_tokens, "
        "charged_cost = CAST(cost AS DOUBLE PRECISION) WHERE status IN ('paused', 'failed')"
    )
    conversations, entries = _create_tables()
    connection, last = op.get_bind(), ""
    some_keys = sa.text(
        "SELECT DISTINCT conversation_key FROM callgate_runs WHERE conversation_key > :last "
        f"ORDER BY conversation_key LIMIT {_AT_ONCE}"
    )
    while keys := list(connection.scalars(some_keys, {"last": last})):
        if records := list(_records(connection, keys[0], last := keys[-1])):
            connection.execute(conversations.insert(), [row for row, _ in records])
            connection.execute(entries.insert(), [row for _, rows in records for row in rows])
    op.drop_table("callgate_notes")


def _records(
    connection: sa.Connection, first: str, last: str
) -> Iterator[tuple[dict[str, Any], list[dict[str, Any]]]]:
    def select(columns: str, joined: str, order: str) -> Any:
        query = (
            f"SELECT {columns} FROM callgate_runs r {joined} WHERE r.parent IS NULL "
            f"AND r.conversation_key BETWEEN :first AND :last ORDER BY {order}"
        )
        return connection.execute(sa.text(query), {"first": first, "last": last}).all()

    messages: dict[int, list[Any]] = {}
    notes: dict[str, list[Any]] = {}
    runs: dict[str, list[Any]] = {}
    for row in select("m.run, m.body", "JOIN callgate_messages m ON m.run = r.number", "m.number"):
        messages.setdefault(row.run, []).append(_message(row.body))
    for row in select("n.*", "JOIN callgate_notes n ON n.run = r.id", "n.number"):
        notes.setdefault(row.run, []).append(row)
    for row in select("r.*", "", "r.number"):
        runs.setdefault(row.conversation_key, []).append(row)
    for its_runs in runs.values():
        yield _record(its_runs, messages, notes)


def _record(
    runs: list[Any], messages: dict[int, list[Any]], notes: dict[str, list[Any]]
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Text columns hold JSON's escapes, and are copied as they are."""
    first = runs[0]
    entries: list[dict[str, Any]] = []
    ids: set[str] = set()
    row = {"id": secrets.token_hex(12), "key": first.conversation_key, "agent": first.agent}
    row |= {"user_id": first.user_id, "name": first.conversation, "state": "assistant"}
    row |= {"assignee": None, "staff_unread": None, "search": _lower(first.user_id or "")}
    row |= dict.fromkeys(("created", "active", "since"), first.created)

    def add(entry_id: str, kind: str, created: float, text: str, **more: Any) -> None:
        position = len(entries) + 1
        ids.add(entry_id := f"{entry_id}.{position}" if entry_id in ids else entry_id)
        usual = {"conversation": row["id"], "author": None, "run": None, "search": _lower(text)}
        place = {"position": position, "changed": position, "created": created}
        entries.append(usual | place | {"id": entry_id, "kind": kind, "text": text, **more})
        row.update(position=position, active=max(row["active"], created))

    for run in runs:
        said = messages.get(run.number) or [(None, [])]
        message_id, blocks = said[0]
        # The service put what staff had written in a block before the customer's own words.
        text = "".join(blocks[-1:] if message_id else blocks)
        words = _escaped("\n".join("".join(each) for _, each in said).lower())
        entry_id = _escaped(message_id) if message_id and len(message_id) <= 400 else run.id
        add(entry_id, "customer", run.created, _escaped(text), run=run.id, search=words)
        row.setdefault("title", _escaped(text[:300]))
        row.update(active=max(row["active"], run.created + (run.age or run.seconds)))
        row["staff_unread"] = None
        for note in notes.get(run.id, ()):
            kind = _KINDS.get(note.kind, note.kind)
            add(note.id, kind, note.created, note.text, author=note.author)
            if kind in ("taken", "returned"):
                state, assignee = ("staff", note.author) if kind == "taken" else ("assistant", None)
                row.update(state=state, assignee=assignee, since=note.created)
            if kind != "taken":
                row["staff_unread"] = row["position"] if kind == "customer" else None
    return row, entries


def _message(body: str) -> tuple[str | None, list[str]]:
    """Its id, and the text of each block. A damaged message must not keep the store shut."""
    try:
        data = json.loads(body)["data"]
        blocks = [data["content"]] if isinstance(data["content"], str) else data["content"]
        texts = [b if isinstance(b, str) else b.get("text") for b in blocks]
        return data.get("id"), [text for text in texts if isinstance(text, str)]
    except (ValueError, KeyError, TypeError):
        return None, []


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1].encode(errors="backslashreplace").decode()


def _lower(escaped: str) -> str:
    return _escaped(json.loads(f'"{escaped}"').lower())


def _create_tables() -> tuple[sa.Table, sa.Table]:
    def columns(kind: Any, required: str, optional: str = "") -> list[sa.Column[Any]]:
        names = [*required.split(), *optional.split()]
        return [sa.Column(name, kind, nullable=name in optional.split()) for name in names]

    def index(table: str, name: str, on: str, where: str = "", **options: Any) -> None:
        if where:
            options |= {"sqlite_where": sa.text(where), "postgresql_where": sa.text(where)}
        op.create_index(f"callgate_{table}_{name}", f"callgate_{table}", on.split(), **options)

    conversations = op.create_table(
        "callgate_conversations",
        sa.Column("id", sa.Text, primary_key=True),
        *columns(sa.Text, "key agent name title search state", "former_key user_id"),
        *columns(sa.Text, "", "assignee contact hold"),
        *columns(sa.Integer, "position", "rating customer_unread staff_unread"),
        *columns(sa.Double, "created active since", "held_until unseen_since"),
        *columns(sa.Text, "", "reach"),
    )
    index("conversations", "key", "key", unique=True)
    index("conversations", "former_key", "former_key", "former_key IS NOT NULL")
    index("conversations", "user", "user_id", postgresql_using="hash")
    index("conversations", "active", "active id")
    index("conversations", "state", "state since id")
    index("conversations", "assignee", "assignee active id", "assignee IS NOT NULL")
    index("conversations", "unread", "active id", "staff_unread IS NOT NULL")
    op.create_table(
        "callgate_members",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("agent", "name")),
        sa.Column("role", sa.Text),
        sa.Column("removed", sa.Double),
    )
    index("conversations", "unseen", "unseen_since", "unseen_since IS NOT NULL")
    op.create_table(
        "callgate_settings",
        *columns(sa.Text, "agent name value"),
        sa.PrimaryKeyConstraint("agent", "name"),
    )
    owner = sa.ForeignKey("callgate_conversations.id", ondelete="CASCADE")
    entries = op.create_table(
        "callgate_entries",
        sa.Column("conversation", sa.Text, owner, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        *columns(sa.Integer, "changed"),
        *columns(sa.Double, "created"),
        *columns(sa.Text, "id kind text search", "author run job problem cause"),
        *columns(sa.Boolean, "", "stop"),
    )
    index("entries", "id", "conversation id", unique=True)
    index("entries", "run", "run")
    index("entries", "open", "conversation position", "job IS NOT NULL")
    return conversations, entries
