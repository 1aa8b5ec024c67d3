"""What the store can tell an operator: recent runs, and figures for tools and conversations."""

import json
import math
import time
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from callgate._core.ledger import SavedRun
from callgate._store.sql_ledger import read_runs
from callgate._store.store import Store, has_expired, matching, to_forget
from callgate._store.tables import calls, runs

FLAGGED_ABOVE = 0.05
_ERRORS = frozenset({"error", "timeout", "unknown", "refused"})
_TIMED = frozenset({"ok", "error", "timeout", "unknown"})
_ROWS_PER_FETCH = 5_000


def recent_runs(
    store: Store,
    *,
    agent: str,
    user: str | None,
    conversation: str | None,
    run_id: str | None,
    limit: int,
) -> list[dict[str, Any]]:
    """Runs as JSON values, newest first."""
    chosen = matching(agent=agent, user=user, conversation=conversation)
    if run_id is not None:
        chosen.append(runs.c.id == run_id)
    query = runs.select().where(*chosen).order_by(runs.c.number.desc()).limit(limit)
    holders = query.with_only_columns(
        runs.c.number, runs.c.hold, runs.c.held_until > store._database.now
    )
    with store._database.reading() as connection:
        found = read_runs(connection, query)
        attended = {
            number
            for number, hold, leased in connection.execute(holders)
            if hold and leased and not store._ledger.holds.is_abandoned(hold)
        }
    return [_run_entry(run, attended=number in attended) for number, run in found.items()]


def _run_entry(run: SavedRun, *, attended: bool) -> dict[str, Any]:
    now = time.time()
    texts = [str(message.text) for message in run.messages]
    return {
        "id": run.id,
        "created": datetime.fromtimestamp(run.created, UTC).isoformat(),
        "user": run.user,
        "conversation": run.conversation,
        "status": run.status,
        "reason": run.reason,
        "abandoned": run.status == "running" and not attended,
        "seconds": run.seconds,
        "usage": asdict(run.usage),
        "question": texts[0] if texts else "",
        "output": texts[-1] if texts[1:] else "",
        "calls": [
            {
                "id": call.id,
                "name": call.name,
                "arguments": call.arguments,
                "outcome": "expired" if has_expired(call, now) else call.outcome,
                "result": call.result,
                "seconds": call.seconds,
                "attempts": call.attempts,
                "approved": call.approved,
                "edited": call.edited,
            }
            for call in run.calls.values()
        ],
    }


def tool_stats(store: Store, *, agent: str) -> list[dict[str, Any]]:
    """Figures for each tool name that a model has asked for, the most used first."""
    # SQLite has no percentile function. One list a group is far quicker to fetch than a row a call.
    microseconds = sa.cast(sa.func.round(calls.c.seconds * 1e6), sa.BigInteger)
    listed = sa.func.aggregate_strings(sa.cast(microseconds, sa.Text), ",")
    query = (
        sa.select(
            calls.c.name, calls.c.outcome, sa.func.count().label("calls"), listed.label("times")
        )
        .join(runs)
        .where(runs.c.agent == agent)
        .group_by(calls.c.name, calls.c.outcome)
        .order_by(calls.c.name)
    )
    with store._database.reading() as connection:
        by_name = groupby(connection.execute(query), key=lambda group: group.name)
        found = [_tool_entry(name, list(groups)) for name, groups in by_name]
    return sorted(found, key=lambda tool: (-tool["calls"], tool["name"]))


def _tool_entry(name: str, groups: list[sa.Row[Any, Any, Any, Any]]) -> dict[str, Any]:
    count = sum(group.calls for group in groups)
    errors = sum(group.calls for group in groups if group.outcome in _ERRORS)
    times = json.loads(f"[{','.join(group.times for group in groups if group.outcome in _TIMED)}]")
    times.sort()

    def percentile(percent: int) -> float | None:
        """By nearest rank, so it is a time that some call really took."""
        return times[math.ceil(len(times) * percent / 100) - 1] / 1e6 if times else None

    return {
        "name": name,
        "calls": count,
        "p50_seconds": percentile(50),
        "p95_seconds": percentile(95),
        "errors": errors,
        "error_rate": errors / count,
        "flagged": errors / count > FLAGGED_ABOVE,
    }


def conversation_stats(store: Store, *, agent: str, limit: int | None) -> Iterator[dict[str, Any]]:
    """Totals for each conversation, the latest first. A user's runs outside any count as one."""

    def total(column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        """Unknown where any run's figure is."""
        return sa.case((sa.func.count(column) == sa.func.count(), sa.func.sum(column)))

    counted = {
        "runs": sa.func.count(),
        "calls": sa.func.sum(runs.c.call_count),
        "input_tokens": total(runs.c.input_tokens),
        "output_tokens": total(runs.c.output_tokens),
        "total_tokens": total(runs.c.total_tokens),
    }
    query = (
        sa.select(
            runs.c.conversation,
            runs.c.user_id.label("user"),
            *(sa.cast(value, sa.BigInteger).label(name) for name, value in counted.items()),
            total(sa.cast(runs.c.cost, sa.Double)).label("cost"),
        )
        .where(runs.c.agent == agent)
        .group_by(runs.c.conversation, runs.c.user_id)
        .order_by(sa.func.max(runs.c.number).desc())
        .limit(limit)
        .execution_options(yield_per=_ROWS_PER_FETCH)
    )
    with store._database.reading() as connection:
        result = connection.execute(query)
        names = list(result.keys())
        for row in result:
            entry = dict(zip(names, row, strict=True))
            if entry["cost"] is not None:
                # Text, as a run's cost is in JSON, and without the noise of a binary sum.
                entry["cost"] = f"{entry['cost']:.10f}".rstrip("0").rstrip(".")
            yield entry


def count_to_forget(
    store: Store, conversation: str | None, user: str | None, before: datetime | None, agent: str
) -> int:
    with store._database.reading() as connection:
        chosen = to_forget(connection, conversation, user, before, agent)
        return connection.execute(sa.select(sa.func.count(runs.c.id)).where(*chosen)).scalar_one()
