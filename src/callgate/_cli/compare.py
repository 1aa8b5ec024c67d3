"""`compare`."""

from __future__ import annotations

import os
import pkgutil
import re
import sys
from contextlib import redirect_stdout
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table
from rich.text import Text

from callgate import UsageError
from callgate._cli.common import (
    ContextOption,
    EngineOption,
    JsonOption,
    ModelsOption,
    Script,
    console,
    given,
    print_json,
    printable,
    say,
)
from callgate._cli.transcript import run_json
from callgate._evals.comparison import Comparison, Fault, rows

if TYPE_CHECKING:
    from callgate import Agent

_PYTHON_NAME = re.compile(r"[\w.]+:\w+")
_PIPED_COLUMN = 60

PromptsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--prompt",
        help="A system message, a text file with one, MODULE:NAME, or default. Repeatable.",
    ),
]
ScratchpadsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--scratchpad", help="A name in prompts/scratchpad.py, or MODULE:NAME. Repeatable."
    ),
]
FaultOption = Annotated[
    Fault | None,
    typer.Option(help="Script a faulty call, with TEXT as its argument, for textbook agents too."),
]


def register(app: typer.Typer, script: Script) -> None:
    @app.command()
    def compare(
        text: Annotated[str, typer.Argument(help="The question, in quotes.")],
        models: ModelsOption = None,
        prompts: PromptsOption = None,
        scratchpads: ScratchpadsOption = None,
        fault: FaultOption = None,
        engine: EngineOption = None,
        context: ContextOption = None,
        as_json: JsonOption = False,
    ) -> None:
        """Show the three engines request by request; or several models, prompts or scratchpads."""
        from callgate._evals.compare import compare

        agent = script.original.replace(**given(engine=engine))
        choices = [
            [(spec, {"model": spec}) for spec in models or ()],
            [(s, {} if s == "default" else {"prompt": _prompt(s)}) for s in prompts or ()],
            [(spec, {"scratchpad": _formatter(spec)}) for spec in scratchpads or ()],
        ]
        sides: dict[str, Agent] = {}
        for picks in product(*filter(None, choices)):
            label = ", ".join(spec for spec, _ in picks)
            label += f" #{len(sides) + 1}" if label in sides else ""
            sides[label] = agent.replace(**{k: v for _, made in picks for k, v in made.items()})
        several = len(sides) > 1
        say("Running...", style="dim", err=True)
        with redirect_stdout(sys.stderr):  # a tool may print
            comparison = compare(
                sides if several else sides[label],
                text,
                context=script.context(context),
                fault=fault,
            )
        if as_json:
            print_json(_json(comparison))
        else:
            _print(comparison)
        if several:  # they may differ, and a model that could not be set up has no run
            ran = [run for run in comparison.runs.values() if run.status != "failed"]
            raise typer.Exit(0 if len(ran) == len(sides) else 1)
        raise typer.Exit(0 if fault or comparison.identical else 1)


def _prompt(spec: str) -> Any:
    if os.path.isfile(spec):  # noqa: PTH113 (Path raises on a long text)
        try:
            return Path(spec).read_text(encoding="utf-8-sig").strip()
        except (OSError, ValueError) as error:
            raise UsageError(f"Cannot read {spec} as UTF-8 text: {error}") from None
    if _PYTHON_NAME.fullmatch(spec):
        return _resolve(spec)
    if " " not in spec or spec.endswith((".txt", ".md")):
        raise UsageError(f"There is no prompt file {spec!r}.")
    return spec


def _formatter(spec: str) -> Any:
    formatter = _resolve(spec if ":" in spec else f"prompts.scratchpad:{spec}")
    if not callable(formatter):
        raise UsageError(f"The scratchpad formatter {spec} is not a function.")
    return formatter


def _resolve(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UsageError(f"Cannot load {name}: {error}.") from None


def _json(comparison: Comparison) -> dict[str, Any]:
    sides = [
        {
            "label": label,
            "ending": comparison.endings[label],
            "seconds": comparison.seconds.get(label),
            "requests": requests,
            "run": run_json(comparison.runs[label]) if label in comparison.runs else None,
        }
        for label, requests in comparison.requests.items()
    ]
    return {"identical": comparison.identical, "note": comparison.note, "sides": sides}


def _print(comparison: Comparison) -> None:
    out = console()
    if not out.is_terminal:
        out.width = _PIPED_COLUMN * len(comparison.requests)
    say(comparison.note, style="dim")
    for heading, cells in rows(comparison):
        table = Table(title=heading, title_justify="left", title_style="bold", expand=True)
        for label in comparison.requests:
            table.add_column(Text(printable(label)), ratio=1, overflow="fold")
        table.add_row(*(Text("\n").join(_line(*line) for line in lines) for lines in cells))
        out.print(table)


def _line(who: str, text: str) -> Text:
    return Text.assemble((who and f"{who}: ", "cyan"), (printable(text), "" if who else "dim"))
