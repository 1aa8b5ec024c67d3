"""`log`, `stats` and `forget`: what the store holds."""

import json
import sys
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any

import typer

from callgate._core.errors import RunNotFoundError, UsageError
from callgate._surfaces.cli.common import (
    ConversationOption,
    JsonOption,
    Script,
    print_json,
    print_table,
    printable,
    say,
)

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
        from callgate._store.reports import recent_runs

        found = recent_runs(
            script.store,
            agent=agent,
            user=user,
            conversation=conversation,
            run_id=run_id,
            limit=limit,
        )
        if run_id is not None and not found:
            raise RunNotFoundError(f"There is no run {run_id!r}.")
        if as_json:
            print_json(found)
        elif not found:
            say("No runs.")
        else:
            for run in found:
                _print_run(run, width=None if run_id else 100)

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
        """Show each tool's times and error rate, and each conversation's tokens and cost."""
        from callgate._store.reports import conversation_stats, tool_stats

        tools = tool_stats(script.store, agent=agent)
        if as_json:
            conversations = conversation_stats(script.store, agent=agent, limit=limit)
            _stream_json({"tools": tools, "conversations": conversations})
            return
        limit = limit or _TABLE_ROWS
        latest = list(conversation_stats(script.store, agent=agent, limit=limit + 1))
        if not latest:
            say("No runs.")
            return
        _print_stats(tools, latest[:limit])
        if latest[limit:]:
            say("There are older conversations: use --limit or --json.")

    @app.command()
    def forget(
        conversation: ConversationOption = None,
        user: UserOption = None,
        before: Annotated[
            str | None,
            typer.Option(
                metavar="DATE", help="Runs begun before this, as 2026-01-31 (local time)."
            ),
        ] = None,
        yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    ) -> None:
        """Delete, for good, this agent's runs that match all the options given."""
        from callgate._store.reports import count_to_forget

        moment = None if before is None else _moment(before)
        if not yes and sys.stdin.isatty():
            count = count_to_forget(script.store, conversation, user, moment, agent)
            if count:
                typer.confirm(f"Delete {_runs(count)} for good?", abort=True)
        count = script.store.forget(
            conversation=conversation, user=user, before=moment, agent=agent
        )
        say(f"Deleted {_runs(count)} of the {agent} agent.")


def one_line(text: str, width: int | None = 60) -> str:
    """Text that cannot pass for further lines of a listing."""
    line = " ".join(text.splitlines())
    return line if width is None or len(line) <= width else f"{line[: width - 1]}…"


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"


def _print_run(run: dict[str, Any], *, width: int | None) -> None:
    why = "abandoned by its worker" if run["abandoned"] else run["reason"]
    usage = run["usage"]
    heading = [
        run["id"],
        local_time(datetime.fromisoformat(run["created"])),
        f"{run['status']} ({why})" if why else run["status"],
        run["user"],
        run["conversation"],
        usage["total_tokens"] and f"{usage['total_tokens']:,} tokens",
        usage["cost"] and f"${usage['cost']:.4f}",
    ]
    say("  ".join(one_line(part) for part in heading if part), style="bold")
    if run["question"]:
        say(f"  Asked: {one_line(run['question'], width)}")
    for call in run["calls"]:
        notes = [call["outcome"], *(mark for mark in ("approved", "edited") if call[mark])]
        if call["attempts"]:
            notes.append(f"{call['seconds']:.3f} s")
        if call["attempts"] > 1:
            notes.append(f"{call['attempts']} attempts")
        asked = f"{call['name']} {json.dumps(call['arguments'], ensure_ascii=False)}"
        say(f"  → {one_line(asked, width)}  ({', '.join(notes)})", style="cyan")
        if width is None and call["result"] is not None:
            say(f"  ← {one_line(call['result'], width)}", style="dim")
    if run["output"]:
        say(f"  Answer: {one_line(run['output'], width)}")
    say()


def _print_stats(tools: list[dict[str, Any]], conversations: list[dict[str, Any]]) -> None:
    from callgate._store.reports import FLAGGED_ABOVE

    def milliseconds(seconds: float | None) -> str | None:
        return None if seconds is None else f"{seconds * 1000:,.1f}"

    print_table(
        ["Tool", "Calls", "p50 ms", "p95 ms", "Errors", ""],
        [
            [
                one_line(tool["name"], 64),
                f"{tool['calls']:,}",
                milliseconds(tool["p50_seconds"]),
                milliseconds(tool["p95_seconds"]),
                f"{tool['error_rate']:.1%}",
                f"! above {FLAGGED_ABOVE:.0%}" if tool["flagged"] else "",
            ]
            for tool in tools
        ],
    )
    say()
    print_table(
        ["Conversation", "User", "Runs", "Calls", "Tokens", "Cost"],
        [
            [
                row["conversation"] and one_line(row["conversation"]),
                row["user"] and one_line(row["user"]),
                f"{row['runs']:,}",
                f"{row['calls']:,}",
                "unknown" if row["total_tokens"] is None else f"{row['total_tokens']:,}",
                "unknown" if row["cost"] is None else f"${float(row['cost']):,.4f}",
            ]
            for row in conversations
        ],
    )


def _stream_json(lists: dict[str, Iterable[object]]) -> None:
    """Print an object of lists, an item a line, without holding them in memory."""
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
