"""`pending`, `approve` and `decline`: deciding calls from another terminal."""

import json
import shlex
from dataclasses import asdict
from typing import Annotated, Any, NoReturn

import typer

from callgate import Approve, Decline, ModelError, Run, UsageError
from callgate._cli.common import (
    ContextOption,
    EngineOption,
    JsonOption,
    ModelOption,
    Script,
    parse_context,
    print_json,
    program,
    say,
)
from callgate._cli.history import UserOption, local_time, one_line
from callgate._cli.questions import operator
from callgate._cli.transcript import finish, question_line

RunArgument = Annotated[str, typer.Argument(metavar="RUN_ID", help="As `pending` lists it.")]
CallsOption = Annotated[
    list[str] | None,
    typer.Option("--call", metavar="ID", help="Decide only this call. May be repeated."),
]
ByOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who decides. The default is your login name.")
]


def register(app: typer.Typer, script: Script) -> None:
    @app.command()
    def pending(user: UserOption = None, as_json: JsonOption = False) -> None:
        """List the calls that wait for a decision, oldest first."""
        paused = script.store.pending(agent=script.original.name, user=user)
        if as_json:
            print_json(
                [
                    asdict(run)
                    | {
                        "created": run.created.isoformat(),
                        "expires": run.expires and run.expires.isoformat(),
                    }
                    for run in paused
                ]
            )
            return
        for run in paused:
            heading = [run.id, local_time(run.created), run.user or ""]
            if run.expires:
                heading.append(f"expires {local_time(run.expires)}")
            say("  ".join(one_line(part) for part in heading if part), style="bold")
            say(f"  Asked: {one_line(run.question, 200)}")
            for call in run.pending:
                say(f"  {one_line(call.id)}  {question_line(call)}", style="cyan")
            say()
        if paused:
            say(f"Decide with `{program()} approve RUN_ID` or `{program()} decline RUN_ID`.")
        else:
            say("No calls are waiting.")

    @app.command()
    def approve(
        run_id: RunArgument,
        calls: CallsOption = None,
        arguments: Annotated[
            str | None,
            typer.Option(metavar="JSON", help="Run the call with these arguments instead."),
        ] = None,
        model: ModelOption = None,
        engine: EngineOption = None,
        context: ContextOption = None,
        by: ByOption = None,
        as_json: JsonOption = False,
    ) -> None:
        """Approve a run's pending calls and continue it. Also continues a failed or crashed run."""
        decision = Approve(None if arguments is None else _json_object(arguments))
        _decide(script, run_id, calls, decision, model, engine, context, by, as_json)

    @app.command()
    def decline(
        run_id: RunArgument,
        calls: CallsOption = None,
        reason: Annotated[str, typer.Option(metavar="TEXT", help="The model reads this.")] = "",
        model: ModelOption = None,
        engine: EngineOption = None,
        context: ContextOption = None,
        by: ByOption = None,
        as_json: JsonOption = False,
    ) -> None:
        """Decline a run's pending calls and continue it."""
        _decide(script, run_id, calls, Decline(reason), model, engine, context, by, as_json)


def _decide(
    script: Script,
    run_id: str,
    call_ids: list[str] | None,
    decision: Approve | Decline,
    model: str | None,
    engine: str | None,
    pairs: list[str] | None,
    by: str | None,
    as_json: bool,
) -> NoReturn:
    agent = script.agent(model=model, engine=engine)
    context = parse_context(pairs) or None  # without one, the operator acts for the stored caller
    run = agent.load(run_id, context=context)
    chosen = call_ids or [call.id for call in run.pending]
    _check(run, chosen, decision)
    if not chosen:
        say(f"No call of run {run.id} is waiting; it is {run.status}.", style="yellow", err=True)
    try:
        run = agent.resume(
            run.id, dict.fromkeys(chosen, decision), context=context, by=by or operator()
        )
    except ModelError as error:
        if error.run is None:
            raise
        # The calls may have run, and the reviewer needs to see that.
        say(f"{error}\nTo continue, repeat this command.", style="red", err=True)
        run = error.run
    if run.status == "running" and any(call.id in chosen for call in run.pending):
        say("Your decision was not saved. Try again in a moment.", style="yellow", err=True)
    finish(run, as_json=as_json)


def _check(run: Run, chosen: list[str], decision: Approve | Decline) -> None:
    """Refuse what would look like a decision, but not be the one that was meant."""
    if isinstance(decision, Decline):
        named = [call for call in run.calls if call.id in chosen] or run.calls
        if not any(call.outcome in ("pending", "queued", "declined", "expired") for call in named):
            raise UsageError(
                f"There is nothing to decline in run {run.id}. `{program()} log {run.id}` shows "
                "what became of its calls."
            )
    elif decision.arguments is not None and len(chosen) > 1:
        options = " or ".join(f"--call {shlex.quote(call_id)}" for call_id in chosen)
        raise UsageError(f"--arguments edits one call. Say which: {options}.")


def _json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"--arguments is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise UsageError('--arguments must be a JSON object, such as {"amount": 60}.')
    return value
