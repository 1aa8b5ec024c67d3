"""Figures for an operator: by tool, model, decider and conversation."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from callgate._core.monitoring import FLAGGED_ABOVE
from callgate._store.tables import IS_DECIDED, calls, runs

_ERRORS = frozenset({"error", "timeout", "unknown", "refused"})
_TIMED = frozenset({"ok", "error", "timeout", "unknown"})

Rows = list[dict[str, Any]]
Conditions = Sequence[sa.ColumnElement[bool]]


@dataclass(frozen=True, kw_only=True)
class Stats:
    """Each list holds plain rows, fit for JSON or a data frame. docs/store.md names the keys."""

    tools: Rows
    models: Rows
    deciders: Rows
    conversations: Rows
    """One page, the latest first."""


def by_tool(connection: sa.Connection, chosen: Conditions) -> Rows:
    """Figures for each tool name that a model has asked for, the most used first."""
    # SQLite has no percentile function. One list a group is far quicker to fetch than a row a call.
    microseconds = sa.cast(sa.func.round(calls.c.seconds * 1e6), sa.BigInteger)
    listed = sa.func.aggregate_strings(sa.cast(microseconds, sa.Text), ",")
    query = (
        sa.select(
            calls.c.name, calls.c.outcome, sa.func.count().label("calls"), listed.label("times")
        )
        .join(runs)
        .where(*chosen)
        .group_by(calls.c.name, calls.c.outcome)
        .order_by(calls.c.name)
    )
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


def by_decider(connection: sa.Connection, chosen: Conditions) -> Rows:
    declined = sa.func.count(sa.case((calls.c.outcome == "declined", 1)))
    query = (
        sa.select(
            calls.c.decided_by.label("name"),
            (sa.func.count() - declined).label("approved"),
            declined.label("declined"),
        )
        .join(runs)
        .where(IS_DECIDED, *chosen)
        .group_by(calls.c.decided_by)
        .order_by(sa.func.count().desc(), calls.c.decided_by)
    )
    return [dict(row) for row in connection.execute(query).mappings()]


def by_model(connection: sa.Connection, chosen: Conditions) -> Rows:
    query = _totals(runs.c.model.label("name")).where(runs.c.model.is_not(None), *chosen)
    return _rows(connection, query.order_by(sa.func.count().desc(), runs.c.model))


def by_conversation(
    connection: sa.Connection, chosen: Conditions, limit: int, before: int | None
) -> Rows:
    """A user's runs outside any conversation count as one."""
    latest = sa.func.max(runs.c.number)
    query = _totals(runs.c.conversation, runs.c.user_id.label("user")).where(*chosen)
    if before is not None:
        query = query.having(latest < before)
    page = query.add_columns(latest.label("latest")).order_by(latest.desc()).limit(limit).subquery()
    named = sa.select(*page.c[:-1], runs.c.id.label("last_run"))
    return _rows(
        connection,
        named.join(runs, runs.c.number == page.c.latest).order_by(page.c.latest.desc()),
    )


def _totals(*keys: sa.ColumnElement[Any]) -> sa.Select[Any]:
    def total(column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        """Unknown where any run's figure is."""
        return sa.case((sa.func.count(column) == sa.func.count(), sa.func.sum(column)))

    counted = {
        "runs": sa.func.count(),
        "calls": sa.func.sum(runs.c.call_count),
        **{name: total(runs.c[name]) for name in ("input_tokens", "output_tokens", "total_tokens")},
    }
    return (
        sa.select(
            *keys,
            *(sa.cast(value, sa.BigInteger).label(name) for name, value in counted.items()),
            total(sa.cast(runs.c.cost, sa.Double)).label("cost"),
        )
        .where(runs.c.parent.is_(None))  # a parent's usage includes its sub-agents'
        .group_by(*keys)
    )


def _rows(connection: sa.Connection, query: sa.Select[Any]) -> Rows:
    result = connection.execute(query)
    names = list(result.keys())
    found = [dict(zip(names, row, strict=True)) for row in result]
    for entry in found:
        if entry["cost"] is not None:
            # Text, as a run's cost is in JSON, and without the noise of a binary sum.
            entry["cost"] = f"{entry['cost']:.10f}".rstrip("0").rstrip(".")
    return found
