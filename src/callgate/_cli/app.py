"""The command line of one agent."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from dotenv import load_dotenv
from typer.core import TyperGroup

from callgate import UsageError
from callgate._cli import (
    approvals,
    batch,
    compare,
    evaluate,
    history,
    lint,
    mcp,
    serve,
    staff,
    talk,
    tools,
)
from callgate._cli.common import Script, program
from callgate._cli.errors import plain_errors
from callgate._util.projects import Project

if TYPE_CHECKING:
    from callgate import Agent
    from callgate._service.site import Site


def load_settings() -> None:
    """Read `.env` in the working directory. The environment wins over it."""
    try:
        load_dotenv(Path(".env"), encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read .env, which must be UTF-8 text: {error}") from None


class _Commands(TyperGroup):
    """Gives every command, a script's own too, the settings and the one-line errors."""

    def main(self, args: Any = None, prog_name: str | None = None, *rest: Any, **more: Any) -> Any:
        return super().main(args, prog_name or program(), *rest, **more)

    def invoke(self, ctx: Any) -> Any:
        if isinstance(sys.stdout, TextIOWrapper):  # a pipe on Windows has no ł or →
            sys.stdout.reconfigure(encoding="utf-8")
        with plain_errors():
            load_settings()
            return super().invoke(ctx)


def cli(
    agent: Agent,
    *,
    default_context: Callable[[], Mapping[str, Any]] | None = None,
    site: Site | None = None,
) -> typer.Typer:
    """Return a Typer app for this agent. Add commands to it if you like, then call it.

    Args:
        agent: If it has no store, the commands use `CALLGATE_STORE`, else a SQLite file
            in the project's data folder.
        default_context: Returns the context to use for keys that `--context` does not give.
            `serve` never uses it.
        site: What `serve` shows.
    """
    return app_for(Script(agent, Project.of_caller(), default_context, site))


def app_for(script: Script) -> typer.Typer:
    app = typer.Typer(
        cls=_Commands,
        help=f"Run and inspect the {script.original.name} agent.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(lambda: None)
    for commands in (talk, batch, tools, lint, approvals, history, compare, evaluate, mcp, serve):
        commands.register(app, script)
    staff.register(app, script)
    return app
