"""`eval`."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from callgate._cli.common import (
    ContextOption,
    EngineOption,
    JsonOption,
    ModelsOption,
    Script,
    given,
    parse_context,
    print_json,
    print_table,
    say,
)
from callgate._evals.evaluation import Evaluation, Row, by_model, short_answers, table


def register(app: typer.Typer, script: Script) -> None:
    @app.command("eval")
    def evaluate(
        file: Annotated[Path, typer.Argument(help="A YAML file of conversations.")],
        models: ModelsOption = None,
        engine: EngineOption = None,
        context: ContextOption = None,
        repeat: Annotated[int, typer.Option(min=1, help="Plays of each conversation.")] = 1,
        min_pass: Annotated[
            float, typer.Option(min=0, max=1, help="Exit 1 if a model's pass rate is lower.")
        ] = 1.0,
        as_json: JsonOption = False,
    ) -> None:
        """Play conversations and check their calls and answers. Only read-only tools run."""
        from callgate._evals.evaluate import evaluate_all, suite_for

        agent = script.original.replace(**given(engine=engine))
        suite = suite_for(agent, file)
        shared = {**script.context(None), **suite.context, **parse_context(context)}
        for conversation in suite.conversations:
            merged = shared | conversation.context
            conversation.context = {key: value for key, value in merged.items() if value != ""}
        plays = suite.conversations * repeat

        def tell(number: int, row: Row) -> None:
            if number == 1:
                say(row["model"], style="bold", err=True)
            verdict, style = ("pass", "green") if row["passed"] else ("FAIL", "red")
            progress = f"[{number}/{len(plays)}] {verdict} {row['name']}"
            say(f"{progress} ({row['seconds']:.1f} s)", style=style, err=True)

        with redirect_stdout(sys.stderr):  # a tool may print
            evaluation = evaluate_all(agent, plays, models, tell=tell)
        if as_json:
            print_json(_json(evaluation))
        else:
            _print(evaluation)
        say(evaluation.note, style="dim", err=True)
        raise typer.Exit(0 if all(m["pass_rate"] >= min_pass for m in evaluation.summary) else 1)


def _json(evaluation: Evaluation) -> dict[str, Any]:
    def without(row: Row, *keys: str) -> Row:
        return {key: value for key, value in row.items() if key not in ("score", *keys)}

    models = [
        without(summary) | {"conversations": [without(row, "model", "runs") for row in rows]}
        for summary, rows in zip(evaluation.summary, by_model(evaluation).values(), strict=True)
    ]
    return {"models": models, "note": evaluation.note}


def _print(evaluation: Evaluation) -> None:
    for failed in (row for row in evaluation.rows if not row["passed"]):
        say(f"\n{failed['model']}: {failed['name']}", style="bold")
        for problem in failed["problems"]:
            say(f"  {problem}", style="red")
        for call in failed["calls"]:
            say(f"  → {call['name']} {call['arguments']}", style="dim")
        for answer in short_answers(failed):
            say(f"  {answer}", style="dim")
    say()
    print_table(*table(evaluation))
