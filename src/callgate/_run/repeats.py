"""Keeping a model from doing again what it should not."""

import json

from callgate._core.ledger import SavedCall, SavedRun
from callgate._gate.results import BROKEN_WRITE, Result, declined, noted, refusal
from callgate._run.scope import Scope

_DECLINED_BEFORE = Result("refused", declined("").text)
_MAYBE_DONE = refusal(
    "OUTCOME_UNKNOWN", "This same call may already have taken effect, so it was not run again."
)


def ruled_out(scope: Scope, call: SavedCall) -> Result | None:
    """A new id does not revive a call that was declined, or that may have taken effect."""
    for earlier in scope.run.calls.values():
        if earlier.outcome == "ok" or earlier.name != call.name:
            continue
        if earlier.outcome == "unknown" or (earlier.outcome == "error" and _broke(earlier)):
            verdict = _MAYBE_DONE
        elif earlier.outcome == "declined" and not call.approved:  # one twin of two may be approved
            verdict = _DECLINED_BEFORE
        else:
            continue
        if scope.gate.same(call.name, earlier.arguments, call.arguments):
            return verdict
    return None


def _broke(call: SavedCall) -> bool:
    return (call.result or "").startswith(BROKEN_WRITE.text[:-1])  # a note may follow


def with_note(run: SavedRun, call: SavedCall, first_of_reply: SavedCall, text: str) -> str:
    """Tell the model of an edit, which it would try to undo, or that it is going in circles."""
    if call.edited:
        edit = json.dumps(call.arguments, ensure_ascii=False)
        return noted(text, f"A person changed the arguments to {edit}. Do not redo the call.")
    for earlier in run.calls.values():
        if earlier is first_of_reply:
            break
        if (earlier.arguments, earlier.name, earlier.result) == (call.arguments, call.name, text):
            return noted(text, "This call has been made before, with this same result.")
    return text
