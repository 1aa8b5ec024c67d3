"""What every command shares: its script, the usual options, and output that is safe to show."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from callgate import EngineName, UsageError

if TYPE_CHECKING:
    from callgate import Agent, Site, Store
    from callgate._util.projects import Project

ModelOption = Annotated[
    str | None,
    typer.Option("--model", metavar="SPEC", help="provider:name, or local for the embedded model."),
]
ModelsOption = Annotated[
    list[str] | None,
    typer.Option("--model", metavar="SPEC", help="A model to try. Repeat it for several."),
]
EngineOption = Annotated[EngineName | None, typer.Option("--engine", help="What drives the run.")]
ContextOption = Annotated[
    list[str] | None,
    typer.Option(
        "--context", metavar="KEY=VALUE", help="A fact about the caller, such as user=EMAIL."
    ),
]
ConversationOption = Annotated[
    str | None, typer.Option("--conversation", metavar="ID", help="A conversation's name.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

INVOKED_AS: ContextVar[str | None] = ContextVar("invoked_as", default=None)
"""`callgate NAME`, while that command runs a script."""

# Control codes, marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass
class Script:
    """The agent that a command line serves."""

    original: Agent
    """As the script built it. Enough for a command that runs nothing."""
    project: Project
    default_context: Callable[[], Mapping[str, Any]] | None = None
    site: Site | None = None

    @cached_property
    def store(self) -> Store:
        """The agent's own store, else `CALLGATE_STORE`, else a file of the project's."""
        from callgate._cli.default_store import default_store

        if self.original.store is not None:
            return self.original.store
        return default_store(self.project, self.original.name, partial(say, style="dim", err=True))

    def agent(self, *, model: str | None = None, engine: str | None = None) -> Agent:
        """The agent with its store, and with the options that were given."""
        return self.original.replace(store=self.store, **given(model=model, engine=engine))

    def context(self, pairs: Sequence[str] | None) -> dict[str, Any]:
        """The script's default context under `--context`. An empty value removes its key."""
        defaults = self.default_context() if self.default_context else {}
        merged = {**defaults, **parse_context(pairs)}
        return {key: value for key, value in merged.items() if value != ""}


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def parse_context(pairs: Sequence[str] | None) -> dict[str, str]:
    """`--context` alone, without the script's defaults."""
    context = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise UsageError(
                f"--context takes KEY=VALUE, as in user=ann@example.com, not {pair!r}."
            )
        context[key.strip()] = value.strip()
    return context


def program() -> str:
    """What the user typed before the command, for hints such as `callgate shop approve ID`."""
    return INVOKED_AS.get() or f"python {sys.argv[0]}"


def printable(text: str) -> str:
    """Spell out what a terminal would obey. Valid JSON stays valid, and means the same."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def console(*, err: bool = False) -> Console:
    """A console that reads no markup in what it prints."""
    return Console(stderr=err, markup=False, emoji=False, highlight=False)


def say(text: str = "", *, style: str = "", err: bool = False, end: str = "\n") -> None:
    """Print text from any source as text."""
    console(err=err).print(Text(printable(text), style=style), end=end, soft_wrap=True)


def print_json(value: object) -> None:
    """Print JSON on stdout. A `Decimal` or a date becomes a string."""
    print(printable(json.dumps(value, ensure_ascii=False, indent=2, default=str)), flush=True)


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], *, title: str | None = None
) -> None:
    """Print a table of plain values, with `None` as a dash. In a pipe, each row is one line."""
    table = Table(title=title and printable(title), title_justify="left", box=None, pad_edge=False)
    for column in columns:
        table.add_column(printable(column), overflow="fold")
    for row in rows:
        table.add_row(*(Text("-" if cell is None else printable(str(cell))) for cell in row))
    out = console()
    if not out.is_terminal:
        out.width = 10_000
    out.print(table)
