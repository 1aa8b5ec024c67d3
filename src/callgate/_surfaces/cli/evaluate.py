"""`eval`."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from callgate._surfaces.cli.common import (
    ContextOption,
    EngineOption,
    JsonOption,
    ModelsOption,
    Script,
    given,
    print_json,
    print_table,
    say,
)

_ANSWER_CHARS = 200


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
        from callgate._surfaces.trials.evaluate import play, report, with_models
        from callgate._surfaces.trials.suite import read_suite

        suite = read_suite(file, [tool.name for tool in script.original.tools])
        shared = [*_pairs(suite.context), *(context or ())]
        plays = [(c, script.context([*shared, *_pairs(c.context)])) for c in suite.conversations]
        plays *= repeat
        agents = with_models(script.original.replace(**given(engine=engine)), models)
        reports = []
        for model, agent in agents.items():
            say(model, style="bold", err=True)
            attempts = []
            for number, (conversation, caller) in enumerate(plays, 1):
                with redirect_stdout(sys.stderr):  # a tool may print
                    attempts.append(attempt := play(agent, conversation, caller))
                verdict, style = ("FAIL", "red") if attempt.problems else ("pass", "green")
                progress = f"[{number}/{len(plays)}] {verdict} {attempt.name}"
                say(f"{progress} ({attempt.seconds:.1f} s)", style=style, err=True)
            reports.append(report(model, attempts))
        if as_json:
            print_json({"models": reports})
        else:
            _print(reports)
        raise typer.Exit(0 if all(each["pass_rate"] >= min_pass for each in reports) else 1)


def _pairs(context: dict[str, str]) -> list[str]:
    return [f"{key}={value}" for key, value in context.items()]


def _print(reports: list[dict[str, Any]]) -> None:
    for each in reports:
        for failed in (c for c in each["conversations"] if not c["passed"]):
            say(f"\n{each['model']}: {failed['name']}", style="bold")
            for problem in failed["problems"]:
                say(f"  {problem}", style="red")
            for call in failed["calls"]:
                say(f"  → {call['name']} {call['arguments']}", style="dim")
            for answer in filter(None, failed["answers"]):
                say(f"  {' '.join(answer.split())[:_ANSWER_CHARS]}", style="dim")
    say()
    print_table(
        ["Model", "Passed", "Rate", "Steps", "Seconds", "Tokens", "Cost"],
        [
            [
                each["model"],
                f"{each['passed']}/{each['total']}",
                f"{each['pass_rate']:.0%}",
                each["steps"],
                f"{each['seconds']:.1f}",
                each["tokens"],
                None if each["cost"] is None else f"${each['cost']:.4f}",
            ]
            for each in reports
        ],
    )
