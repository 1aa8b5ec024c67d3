"""Applying a person's decisions to the calls that wait for them."""

import json
import time
from collections.abc import Mapping
from typing import Any

from callgate._core.arguments import as_json_object
from callgate._core.errors import UsageError
from callgate._core.ledger import SavedCall, SavedRun
from callgate._core.records import Approve, Decision, Decline
from callgate._gate.results import EXPIRED, declined
from callgate._run.endings import end_call, has_ended, set_status
from callgate._run.scope import Scope


def check(run: SavedRun, decisions: Mapping[str, Decision]) -> None:
    if not isinstance(decisions, Mapping):
        raise UsageError("Decisions go by call id: {call.id: True for call in run.pending}.")
    for call_id, decision in decisions.items():
        if call_id not in run.calls:
            pending = [call.id for call in run.calls.values() if call.outcome == "pending"]
            raise UsageError(f"Run {run.id} has no call {call_id!r}. Pending: {pending}.")
        if not isinstance(decision, Decision):
            raise UsageError(f"A decision is True, False, Approve or Decline, not {decision!r}.")


async def apply(scope: Scope, decisions: Mapping[str, Decision]) -> None:
    """Save the decisions, and put the run back to work."""
    if not has_ended(scope.run):
        changed = await decide(scope, decisions)
        set_status(scope.run, "running")
        scope.run.context = dict(scope.context)
        await scope.journal.save(*changed)
        scope.report(changed)


async def decide(scope: Scope, decisions: Mapping[str, Decision]) -> list[SavedCall]:
    """Change the calls that are decided or have expired, and return them.

    A call that is over or has started is past deciding, so repeating a decision does nothing.
    An edit that the gate refuses raises before anything has changed.
    """
    waiting = [c for c in scope.run.calls.values() if c.outcome in ("pending", "queued")]
    expired = [c for c in waiting if c.deadline and c.deadline < time.time()]
    decided = [c for c in waiting if c.id in decisions and c not in expired]
    # The first approval stands, with its edit. It can still be withdrawn.
    arguments = {c.id: await _edited(c, decisions[c.id], scope) for c in decided if not c.approved}
    for call in expired:
        end_call(call, EXPIRED)
    for call in decided:
        decision = decisions[call.id]
        if decision is False or isinstance(decision, Decline):
            end_call(call, declined(decision.reason if decision else ""))
        elif not call.approved:
            call.edited, call.arguments = arguments[call.id] != call.arguments, arguments[call.id]
            call.outcome, call.approved, call.deadline = "queued", True, None
    return expired + decided


async def _edited(call: SavedCall, decision: Decision, scope: Scope) -> dict[str, Any]:
    if not isinstance(decision, Approve) or decision.arguments is None:
        return call.arguments
    try:
        arguments = as_json_object(decision.arguments)
    except ValueError as error:
        raise UsageError(f"The edit of {call.id} was not applied: {error}") from None
    if refused := await scope.gate.refusal(call.name, arguments, scope.context):
        problem = json.loads(refused.text)["error"]
        raise UsageError(f"The edit of {call.id} was not applied: {problem}")
    return arguments
