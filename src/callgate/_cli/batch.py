"""`batch` and `worker`."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from callgate import Limits, UsageError
from callgate._cli.common import (
    ContextOption,
    EngineOption,
    ModelOption,
    Script,
    parse_context,
    say,
)

ConcurrencyOption = Annotated[
    int, typer.Option(min=1, max=10_000, metavar="N", help="The most runs at once.")
]


def register(app: typer.Typer, script: Script) -> None:
    @app.command()
    def batch(
        file: Annotated[
            Path, typer.Argument(help="JSON Lines or CSV: question, and id, context, variables.")
        ],
        concurrency: ConcurrencyOption = 8,
        budget: Annotated[
            float | None,
            typer.Option(metavar="DOLLARS", help="Start no more runs once all have cost this."),
        ] = None,
        token_budget: Annotated[
            int | None, typer.Option(min=1, metavar="N", help="The same, in tokens.")
        ] = None,
        name: Annotated[
            str | None,
            typer.Option(
                metavar="TEXT", help="What a later attempt knows it by. Default: the file's path."
            ),
        ] = None,
        encoding: Annotated[str, typer.Option(metavar="NAME", help="The file's.")] = "utf-8",
        temporal: Annotated[
            str | None,
            typer.Option(metavar="ADDRESS", help="Leave the runs to workers, through Temporal."),
        ] = None,
        model: ModelOption = None,
        engine: EngineOption = None,
        context: ContextOption = None,
    ) -> None:
        """Answer a file of questions, one JSON result a line. Repeat it to finish what is left."""
        from callgate._batch.plan import Plan
        from callgate._cli.batch_process import run_batch

        if budget is not None and not 0 < budget < float("inf"):
            raise UsageError("--budget must be a number of US dollars above 0.")
        if temporal is not None:
            _require_temporal()
            if model or engine:
                say("The workers choose the model and the engine.", style="yellow", err=True)
        plan = Plan(
            agent=script.agent(model=model, engine=engine),
            path=file,
            encoding=encoding,
            name=name or str(file.resolve()),
            context=parse_context(context),
            default_context=script.context(None),
        )
        limits = Limits(cost=budget, tokens=token_budget)
        raise typer.Exit(run_batch(plan, script.store, limits, concurrency, temporal))

    @app.command()
    def worker(
        temporal: Annotated[
            str, typer.Option(metavar="ADDRESS", help="Temporal's HOST:PORT.", show_default=False)
        ],
        concurrency: ConcurrencyOption = 8,
        model: ModelOption = None,
        engine: EngineOption = None,
    ) -> None:
        """Work on the runs that `batch --temporal` queues, until stopped."""
        from callgate._cli.batch_process import run_worker

        _require_temporal()
        run_worker(script.agent(model=model, engine=engine), temporal, concurrency)


def _require_temporal() -> None:
    if find_spec("temporalio") is None:
        raise UsageError("--temporal needs the extra `temporal`: pip install temporalio")
