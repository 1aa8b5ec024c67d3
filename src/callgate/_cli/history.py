"""`log`, `stats` and `forget`: what the store holds."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from callgate import Run, UsageError
from callgate._cli.common import (
    ConversationOption,
    JsonOption,
    Script,
    print_json,
    print_table,
    printable,
    say,
)

if TYPE_CHECKING:
    from callgate import Stats, Store

UserOption = Annotated[str | None, typer.Option("--user", metavar="ID", help="Only this user's.")]

_TABLE_ROWS = 20
_MAX_LIMIT = 10**9


def register(app: typer.Typer, script: Script) -> None:
    agent = script.original.name

    @app.command()
    def log(
        run_id: Annotated[
            str | None, typer.Argument(metavar="[RUN_ID]", help="Show this run in full.")
        ] = None,
        user: UserOption = None,
        conversation: ConversationOption = None,
        limit: Annotated[
            int, typer.Option(min=1, max=_MAX_LIMIT, help="Runs to show.")
        ] = _TABLE_ROWS,
        as_json: JsonOption = False,
    ) -> None:
        """Show the latest runs and their calls, newest first."""
        from callgate._seams import find_run

        store = script.store
        if run_id is None:
            found = store.runs(agent=agent, user=user, conversation=conversation, limit=limit)
        else:
            found = [find_run(store, run_id, agent=agent, user=user, conversation=conversation)]
        entries = [_entry(store, run) for run in found]
        if as_json:
            print_json(entries)
            return
        for entry in entries:
            _print_run(entry, width=None if run_id else 100)
            say()
        if not entries:
            say("No runs.")

    @app.command()
    def stats(
        limit: Annotated[
            int | None,
            typer.Option(
                min=1,
                max=_MAX_LIMIT,
                help=f"Conversations to show, the latest first: {_TABLE_ROWS}, or all in JSON.",
            ),
        ] = None,
        as_json: JsonOption = False,
    ) -> None:
        """Show times and error rates by tool, tokens and cost by model and conversation."""
        if as_json:
            _stream_json(vars(script.store.stats(agent=agent, limit=limit or _MAX_LIMIT)))
            return
        limit = limit or _TABLE_ROWS
        found = script.store.stats(agent=agent, limit=min(limit + 1, _MAX_LIMIT))
        if not found.conversations:
            say("No runs.")
            return
        _print_stats(found, limit)
        if found.conversations[limit:]:
            say("There are older conversations: use --limit or --json.")

    @app.command()
    def forget(
        conversation: ConversationOption = None,
        user: UserOption = None,
        before: Annotated[
            str | None,
            typer.Option(
                metavar="DATE", help="Last active before this, as 2026-01-31 (local time)."
            ),
        ] = None,
        yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    ) -> None:
        """Delete, for good, this agent's runs that match all the options given."""
        from callgate._seams import count_to_forget

        moment = None if before is None else _moment(before)
        which: dict[str, Any] = {"conversation": conversation, "user": user, "before": moment}
        which["keep"] = _in_inbox(script) if moment else []
        if not yes and sys.stdin.isatty():
            count = count_to_forget(script.store, agent=agent, **which)
            if count or script.original.on_forget:
                typer.confirm(f"Delete {_runs(count)} for good?", abort=True)
        gone = script.agent().forget(**which)
        say(f"Deleted {_runs(gone)} of the {agent} agent.")
        if gone.kept:
            say(f"Kept {_runs(gone.kept)} of work that is still open.")
        for note in gone.notes:
            say(note)


def _in_inbox(script: Script) -> list[tuple[str | None, str]]:
    """The conversations that staff need, to deal with what is still in their inbox."""
    from callgate._service.inbox import everything
    from callgate._util.background import wait

    items = wait(everything(script.site)) if script.site else []
    return [(item.user, item.conversation) for item in items if item.conversation]


def one_line(text: str, width: int | None = 60) -> str:
    """Text that cannot pass for further lines of a listing."""
    line = " ".join(text.splitlines())
    return line if width is None or len(line) <= width else f"{line[: width - 1]}…"


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"


def _entry(store: Store, run: Run) -> dict[str, Any]:
    """A run as JSON, with the runs of its sub-agents."""
    kept = ("id", "agent", "user", "conversation", "status", "reason", "abandoned", "seconds")
    children = store.runs(parent=run.id, limit=_MAX_LIMIT) if run.calls else []
    return {
        **{name: getattr(run, name) for name in (*kept, "model", "question", "output")},
        "created": run.created and run.created.isoformat(),
        "usage": asdict(run.usage),
        "calls": [asdict(call) for call in run.calls],
        "children": [_entry(store, child) for child in reversed(children)],
    }


def _print_run(run: dict[str, Any], *, width: int | None, indent: str = "") -> None:
    why = "abandoned by its worker" if run["abandoned"] else run["reason"]
    usage = run["usage"]
    heading = [
        indent and f"↳ {run['agent']}",
        run["id"],
        local_time(datetime.fromisoformat(run["created"])),
        f"{run['status']} ({why})" if why else run["status"],
        run["user"],
        run["conversation"],
        run["model"],
        usage["total_tokens"] and f"{usage['total_tokens']:,} tokens",
        usage["cost"] and f"${usage['cost']:.4f}",
    ]
    say(indent + "  ".join(one_line(part) for part in heading if part), style="bold")
    if run["question"]:
        say(f"{indent}  Asked: {one_line(run['question'], width)}")
    for call in run["calls"]:
        notes = [call["outcome"], *(mark for mark in ("approved", "edited") if call[mark])]
        if call["decided_by"]:
            notes[-1] += f" by {one_line(call['decided_by'])}"
        if call["attempts"]:
            notes.append(f"{call['seconds']:.3f} s")
        if call["attempts"] > 1:
            notes.append(f"{call['attempts']} attempts")
        asked = f"{call['name']} {json.dumps(call['arguments'], ensure_ascii=False)}"
        say(f"{indent}  → {one_line(asked, width)}  ({', '.join(notes)})", style="cyan")
        if width is None and call["result"] is not None:
            say(f"{indent}  ← {one_line(call['result'], width)}", style="dim")
    for child in run["children"]:
        _print_run(child, width=width, indent=f"{indent}    ")
    if run["output"]:
        say(f"{indent}  Answer: {one_line(run['output'], width)}")


def _print_stats(stats: Stats, conversations: int) -> None:
    from callgate._seams import FLAGGED_ABOVE

    def milliseconds(seconds: float | None) -> str | None:
        return None if seconds is None else f"{seconds * 1000:,.1f}"

    def totals(row: dict[str, Any], *keys: str) -> list[object]:
        return [
            *(row[key] and one_line(row[key]) for key in keys),
            f"{row['runs']:,}",
            f"{row['calls']:,}",
            "unknown" if row["total_tokens"] is None else f"{row['total_tokens']:,}",
            "unknown" if row["cost"] is None else f"${float(row['cost']):,.4f}",
        ]

    tools = [
        [
            one_line(tool["name"], 64),
            f"{tool['calls']:,}",
            milliseconds(tool["p50_seconds"]),
            milliseconds(tool["p95_seconds"]),
            f"{tool['error_rate']:.1%}",
            f"! above {FLAGGED_ABOVE:.0%}" if tool["flagged"] else "",
        ]
        for tool in stats.tools
    ]
    deciders = [[one_line(r["name"]), r["approved"], r["declined"]] for r in stats.deciders]
    counts = ["Runs", "Calls", "Tokens", "Cost"]
    for columns, rows in (
        (["Tool", "Calls", "p50 ms", "p95 ms", "Errors", ""], tools),
        (["Model", *counts], [totals(row, "name") for row in stats.models]),
        (["Decided by", "Approved", "Declined"], deciders),
    ):
        if rows:
            print_table(columns, rows)
            say()
    latest = stats.conversations[:conversations]
    print_table(
        ["Conversation", "User", *counts], [totals(row, "conversation", "user") for row in latest]
    )


def _stream_json(lists: dict[str, Iterable[object]]) -> None:
    """Print an object of lists, an item a line."""
    encode = json.JSONEncoder(ensure_ascii=False).encode
    opening = "{"
    for key, items in lists.items():
        sys.stdout.write(f"{opening}\n  {encode(key)}: [")
        separator = ""
        for item in items:
            sys.stdout.write(f"{separator}\n    {printable(encode(item))}")
            separator = ","
        opening = "\n  ],"
    print("\n  ]\n}", flush=True)


def _moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError:
        raise UsageError(
            f"--before takes a date with the year first, such as 2026-01-31 or 2026-01-31T14:00, "
            f"not {text!r}."
        ) from None


def _runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count:,} runs"
