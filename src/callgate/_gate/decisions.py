"""Applying a person's decisions to the calls that wait for them."""

import time
from collections.abc import Mapping
from dataclasses import replace

from callgate._core.arguments import as_json_object
from callgate._core.ledger import SavedCall, SavedRun
from callgate._core.records import Approve, Decision, Decline
from callgate._core.results import failure
from callgate._errors import UsageError
from callgate._gate.gate import DECLINED, CallContext, Gate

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


async def decide(
    gate: Gate, facts: CallContext, decisions: Decisions, by: str | None
) -> list[SavedCall]:
    """Change the calls that are decided or have expired, and return them.

    A call that is over or has started is past deciding, so repeating a decision does nothing.
    An edit that the gate refuses raises before anything has changed.
    """
    waiting = [c for c in facts.calls if c.outcome in ("pending", "queued") and not c.child]
    # Nobody's word counts on a call whose twin has meanwhile run elsewhere.
    twins = [c for c in waiting if c.outcome == "pending" and await _has_twin(gate, c, facts)]
    expired = [c for c in waiting if c.has_expired(time.time())]
    decided = [c for c in waiting if c.id in decisions and c not in (*expired, *twins)]
    # The first approval stands, with its edit. It can still be withdrawn.
    edits = {
        c.id: await _edited(gate, facts, c, decisions[c.id]) for c in decided if not c.approved
    }
    for call in expired:
        call.end(_EXPIRED)
    for call in decided:
        decision = decisions[call.id]
        if decision is False or isinstance(decision, Decline):
            why = f" Reason: {decision.reason}" if decision and decision.reason else ""
            call.end(failure("declined", "DECLINED", DECLINED + why).cut(facts.limits.result_chars))
            call.decided_by = by
        elif not call.approved:
            if (edit := edits[call.id]).arguments != call.arguments:
                call.unedited, call.edited = call.arguments, True
                call.description = edit.description
                call.arguments, call.shown, call.once_key = edit.arguments, edit.shown, None
            call.outcome, call.approved, call.deadline, call.decided_by = "queued", True, None, by
    return twins + expired + decided


async def _has_twin(gate: Gate, call: SavedCall, facts: CallContext) -> bool:
    try:
        return await gate.settle_twin(call, facts)
    except Exception:  # the tool has changed or its rule refuses, and `admit` will say so
        return False


async def _edited(gate: Gate, facts: CallContext, call: SavedCall, decision: Decision) -> SavedCall:
    if not isinstance(decision, Approve) or decision.arguments is None:
        return call
    try:
        edit = as_json_object(decision.arguments)
    except ValueError as error:
        raise UsageError(f"The edit of {call.id} was not applied: {error}") from None
    # What is left as it was shown goes back to the model's spelling, so no validator acts twice.
    kept = {k: v for k, v in (call.shown or {}).items() if k in edit and _same(edit[k], v)}
    sent = {k: call.arguments.get(k) if k in kept else v for k, v in edit.items()}
    arguments = {k: v for k, v in sent.items() if k in call.arguments or k not in kept}
    trial = replace(call, arguments=arguments, shown=None, description=None, approved=True)
    for check in (gate.admit, gate.check_again, gate.describe_again):
        await check(trial, facts)
        if trial.result and trial.outcome != "ok":
            raise UsageError(f"The edit of {call.id} was not applied: {trial.result.message}")
    trial.shown = gate.look_up(call).complete(arguments) | kept
    return trial


def _same(first: object, second: object) -> bool:
    return first == second and isinstance(first, bool) == isinstance(second, bool)
