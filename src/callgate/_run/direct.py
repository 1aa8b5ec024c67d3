"""One call through the gate, with no model."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TypeAlias

from langchain_core.messages import AIMessage, ToolCall

from callgate._core.arguments import as_json_object
from callgate._core.ledger import HoldLostError
from callgate._core.policy import Context
from callgate._core.records import Call, Decision
from callgate._core.results import refusal
from callgate._core.view import call_view
from callgate._errors import StoreError, UsageError
from callgate._gate.decisions import check_decisions, decide
from callgate._run.conversation import close_children
from callgate._run.held import HeldRun
from callgate._run.question import blank_run
from callgate._run.rounds import Round
from callgate._run.runner import Runner
from callgate._run.scope import Caller
from callgate._util.background import call_hook

Approve: TypeAlias = Callable[[Call], Decision | Awaitable[Decision]]

_ID = "call_1"
_NOBODY = refusal(
    "APPROVAL_REQUIRED", "This call needs a person's approval, and there is nobody to ask."
)


async def call_directly(
    runner: Runner,
    name: str,
    given: Mapping[str, object] | str,
    context: Context | None,
    approve: Approve | None,
) -> Call:
    if not isinstance(name, str):
        raise UsageError(f"A tool is called by its name, not by a {type(name).__name__}.")
    try:
        arguments, unreadable = as_json_object(given), {}
    except ValueError as error:
        arguments, unreadable = {}, {_ID: str(error)}
    asked = ToolCall(id=_ID, name=name, args=arguments)
    run = blank_run(runner.settings.name, context)
    run.messages = [AIMessage("", tool_calls=[asked])]
    scope = runner.scope(held := HeldRun(runner.ledger(), run), Caller(context=context))
    calls = Round(scope)
    await calls.admit([asked], unreadable)
    (call,) = calls.calls
    run.calls[_ID] = call

    # Decided before anything is stored, so that nobody else can approve it as well.
    if call.outcome == "pending" and approve:
        decisions = {_ID: await call_hook(approve, call_view(call))}
        check_decisions(run, decisions)
        await decide(scope.gate, scope.case(), decisions, None)
        if call.result is None:
            await scope.gate.admit(call, scope.case())
    elif call.outcome == "pending":
        call.end(_NOBODY)

    try:
        async with held.holding():
            await held.create()
            scope.observer.finished([call])
            await calls.finish(call)
            if call.result is None:  # a sub-agent has paused, and no run is left to resume it
                await held.consult(lambda: close_children(held.ledger, run))
                call.end(_NOBODY)
                await scope.save_and_report([call])
            run.set_status("done")
    except HoldLostError:
        raise StoreError(f"The run {run.id} was deleted or taken over during the call.") from None
    return call_view(call)
