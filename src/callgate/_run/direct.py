"""One call through the gate, with no model."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TypeAlias

from langchain_core.messages import AIMessage, ToolCall

from callgate._core.arguments import as_json_object
from callgate._core.background import call_hook
from callgate._core.errors import StoreError, UsageError
from callgate._core.ledger import HoldLostError
from callgate._core.policy import Context
from callgate._core.records import Call, Decision
from callgate._gate.results import refusal
from callgate._run import decisions
from callgate._run.endings import end_call, set_status
from callgate._run.journal import Journal, holding
from callgate._run.rounds import Round
from callgate._run.runner import Runner
from callgate._run.view import call_view

Approver: TypeAlias = Callable[[Call], Decision | Awaitable[Decision]]

_ID = "call_1"


async def call_directly(
    runner: Runner,
    name: str,
    given: Mapping[str, object] | str,
    context: Context | None,
    approve: Approver | None,
) -> Call:
    if not isinstance(name, str):
        raise UsageError(f"A tool is called by its name, not by a {type(name).__name__}.")
    try:
        arguments, unreadable = as_json_object(given), {}
    except ValueError as error:
        arguments, unreadable = {}, {_ID: str(error)}
    asked = ToolCall(id=_ID, name=name, args=arguments)
    run = runner.new_run(context, messages=[AIMessage("", tool_calls=[asked])])
    scope = runner.scope(Journal(runner.ledger, run), context, None)
    calls = Round(scope)
    await calls.admit([asked], unreadable)
    (call,) = calls.calls
    run.calls[_ID] = call

    # Decided before anything is stored, so that nobody else can approve it as well.
    if call.outcome == "pending" and approve:
        decided = {_ID: await call_hook(approve, call_view(call))}
        decisions.check(run, decided)
        await decisions.decide(scope, decided)
        if call.result is None:
            await calls.admit_one(call)
    elif call.outcome == "pending":
        message = "This call needs a person's approval, and there is nobody to ask."
        end_call(call, refusal("APPROVAL_REQUIRED", message))

    try:
        async with holding(scope.journal):
            await runner.create(run)
            scope.report([call])
            await calls.finish(call)
            set_status(run, "done")
    except HoldLostError:
        raise StoreError(f"The run {run.id} was deleted or taken over during the call.") from None
    return call_view(call)
