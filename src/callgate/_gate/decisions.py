"""Applying a person's decisions to the calls that wait for them."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from callgate._core.arguments import as_json_object
from callgate._core.ledger import SavedCall, SavedRun
from callgate._core.records import Approve, Decision, Decline
from callgate._core.results import failure
from callgate._errors import UsageError
from callgate._gate.gate import DECLINED, Case, Gate

Decisions = Mapping[str, Decision]

_EXPIRED = failure("expired", "EXPIRED", "Nobody approved this call in time, so it did not run.")


def check_decisions(run: SavedRun, decisions: Decisions) -> None:
    if not isinstance(decisions, Mapping):
        raise UsageError("Decisions go by call id: {call.id: True for call in run.pending}.")
    inside = tuple(f"{call.id}/" for call in run.calls.values() if call.child)
    for call_id, decision in decisions.items():
        if call_id not in run.calls and not str(call_id).startswith(inside):
            raise UsageError(f"Run {run.id} has no call {call_id!r}. Pending: {pending_ids(run)}.")
        if not isinstance(decision, Decision):
            raise UsageError(f"A decision is True, False, Approve or Decline, not {decision!r}.")


def pending_ids(run: SavedRun) -> list[str]:
    return [each.id for call in run.calls.values() for each in call.to_decide]


async def decide(gate: Gate, case: Case, decisions: Decisions, by: str | None) -> list[SavedCall]:
    """Change the calls that are decided or have expired, and return them.

    A call that is over or has started is past deciding, so repeating a decision does nothing.
    An edit that the gate refuses raises before anything has changed.
    """
    waiting = [c for c in case.calls if c.outcome in ("pending", "queued") and not c.child]
    expired = [c for c in waiting if c.has_expired(time.time())]
    decided = [c for c in waiting if c.id in decisions and c not in expired]
    # The first approval stands, with its edit. It can still be withdrawn.
    edits = {c.id: await _edited(gate, case, c, decisions[c.id]) for c in decided if not c.approved}
    for call in expired:
        call.end(_EXPIRED)
    for call in decided:
        decision = decisions[call.id]
        if decision is False or isinstance(decision, Decline):
            why = f" Reason: {decision.reason}" if decision and decision.reason else ""
            call.end(failure("declined", "DECLINED", DECLINED + why).cut(case.limits.result_chars))
            call.decided_by = by
        elif not call.approved:
            if edits[call.id] != call.arguments:
                call.arguments, call.edited, call.description = edits[call.id], True, None
            call.outcome, call.approved, call.deadline, call.decided_by = "queued", True, None, by
    return expired + decided


async def _edited(gate: Gate, case: Case, call: SavedCall, decision: Decision) -> dict[str, Any]:
    if not isinstance(decision, Approve) or decision.arguments is None:
        return call.arguments
    try:
        trial = replace(call, arguments=as_json_object(decision.arguments), approved=True)
    except ValueError as error:
        raise UsageError(f"The edit of {call.id} was not applied: {error}") from None
    for check in (gate.admit, gate.look_again):
        await check(trial, case)
        if trial.result:
            raise UsageError(f"The edit of {call.id} was not applied: {trial.result.message}")
    return trial.arguments
