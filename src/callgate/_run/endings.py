"""Ending calls and runs."""

from callgate._core.ledger import SavedCall, SavedRun
from callgate._core.records import Reason, Status
from callgate._gate.results import INTERRUPTED, LOST, Result


def has_ended(run: SavedRun) -> bool:
    return run.status in ("done", "stopped")


def end_call(call: SavedCall, result: Result) -> None:
    call.outcome, call.result, call.deadline = result.outcome, result.text, None


def set_status(run: SavedRun, status: Status, reason: Reason | None = None) -> None:
    run.status, run.reason = status, reason
    if has_ended(run):
        run.context = {}  # it was kept only for a resume, and may hold a credential


def interrupt(run: SavedRun) -> list[SavedCall]:
    """Stop the run for good, and return the calls that this closed."""
    open_calls = [call for call in run.calls.values() if call.result is None]
    for call in open_calls:
        end_call(call, LOST if call.outcome == "running" else INTERRUPTED)
    set_status(run, "stopped", "interrupted")
    return open_calls
