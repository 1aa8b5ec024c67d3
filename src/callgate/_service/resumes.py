"""Reading an AG-UI `resume`: whose interrupts it answers, and whether they may."""

from ag_ui.core import ResumeEntry

from callgate import Approve, Call, Decision, Decline
from callgate._seams import Answer
from callgate._service.refusals import RefusedError
from callgate._service.transcript import approver, call_key

_WITHDRAWN = Decline("The user withdrew the request.")


def decisions(run: Answer, entries: list[ResumeEntry], *, staff: bool) -> dict[str, Decision]:
    """By call id. An answer to a call that is already decided is left out: the first stands."""
    calls = {call_key(run.id, call): call for call in run.calls}
    decided: dict[str, Decision] = {}
    for entry in entries:
        # A sub-agent's call, once decided, is known only by the call that it was inside.
        call = calls.get(entry.interrupt_id)
        if call is None and entry.interrupt_id.partition("/")[0] in calls:
            continue
        if call is None or call.id in decided:
            raise RefusedError(404, "unknown_interrupt")
        decision = _WITHDRAWN if entry.status == "cancelled" else _decision(entry, staff)
        if decision is not _WITHDRAWN:
            check_may_decide(call, staff=staff)
        if call.outcome == "pending":
            decided[call.id] = decision
    own = "staff" if staff else "user"
    if decided and any(approver(c) == own and c.id not in decided for c in run.pending):
        raise RefusedError(400, "unanswered")
    return decided


def check_may_decide(call: Call, *, staff: bool) -> None:
    if not call.approver and call.outcome != "pending":
        raise RefusedError(404, "unknown_interrupt")
    if approver(call) == "staff" and not staff:
        raise RefusedError(403, "forbidden")
    if call.outcome in ("expired", "interrupted") and not call.approved:
        raise RefusedError(410, "expired")


def _decision(entry: ResumeEntry, staff: bool) -> Decision:
    payload = entry.payload if isinstance(entry.payload, dict) else {}
    approved, edited = payload.get("approved"), payload.get("editedArgs")
    if not isinstance(approved, bool) or not isinstance(edited, dict | None):
        raise RefusedError(400, "invalid", problem='a payload is {"approved": true} or false')
    if edited is not None and not staff:  # it would be a call of the client's own making
        raise RefusedError(403, "forbidden")
    return Approve(edited) if approved else Decline()
