"""One call through the gate, with no model."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TypeAlias

from langchain_core.messages import AIMessage, ToolCall

from callgate._core.arguments import as_json_object
from callgate._core.ledger import LeaseLostError, SavedCall
from callgate._core.policy import Context
from callgate._core.records import Call, Decision
from callgate._core.results import refusal
from callgate._core.view import call_view
from callgate._errors import StoreError, UsageError
from callgate._gate.decisions import check_decisions, decide
from callgate._run.active import ActiveRun
from callgate._run.caller import Caller
from callgate._run.conversation import close_children
from callgate._run.question import blank_run
from callgate._run.rounds import Round
from callgate._run.runner import Runner
from callgate._util.background import call_hook

Ask: TypeAlias = Callable[[Call], Decision | Awaitable[Decision]]

_ID = "call_1"
_NOBODY = refusal(
    "APPROVAL_REQUIRED", "This call needs a person's approval, and there is nobody to ask."
)


async def call_directly(
    runner: Runner,
    name: str,
    given: Mapping[str, object] | str,
    context: Context | None,
    approve: Ask | None,
) -> Call:
    if not isinstance(name, str):
        raise UsageError(f"A tool is called by its name, not by a {type(name).__name__}.")
    try:
        arguments, unreadable = as_json_object(given), {}
    except ValueError as error:
        arguments, unreadable = {}, {_ID: str(error)}
    asked = ToolCall(id=_ID, name=name, args=arguments)
    saved = blank_run(runner.settings.name, context)
    saved.messages = [AIMessage("", tool_calls=[asked])]
    run = runner.activate(saved, Caller(context=context))
    calls = Round(run)
    await calls.admit([asked], unreadable)
    (call,) = calls.calls
    saved.calls[_ID] = call

    # Decided before anything is stored, so that nobody else can approve it as well.
    if call.outcome == "pending" and approve:
        decisions = {_ID: await call_hook(approve, call_view(call))}
        check_decisions(saved, decisions)
        await decide(run.gate, run.facts(), decisions, None)
        if call.result is None:
            await run.gate.admit(call, run.facts())
    elif call.outcome == "pending":
        call.end(_NOBODY)

    try:
        async with run.leased():
            await run.create()
            run.report_finished([call])
            await finish_alone(run, calls, call)
    except LeaseLostError:
        raise StoreError(f"The run {saved.id} was deleted or taken over during the call.") from None
    return call_view(call)


async def finish_alone(run: ActiveRun, calls: Round, call: SavedCall) -> None:
    """Run the only call of a run that has no model."""
    await calls.finish(call)
    if call.result is None:  # a sub-agent has paused, and no run is left to resume it
        await run.consult(lambda: close_children(run.ledger, run.saved))
        call.end(_NOBODY)
        await run.save_and_report([call])
    run.saved.set_status("done")
