"""Whether a run did what its turn expects."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from callgate import Call, Run
from callgate._evals.matching import equals, mentions
from callgate._evals.suite import Contains, ExpectedCall, Turn
from callgate._seams import FINAL_ANSWER

_NOT_FAILED = ("ok", "pending", "queued", "declined")  # only the eval itself declines


def problems(turn: Turn, run: Run) -> Iterator[str]:
    expected = turn.calls or []
    waits_as_expected = run.status == "paused" and all(
        any(_fits(wanted, call) for wanted in expected) for call in run.pending
    )
    if run.status != (turn.status or "done") and (turn.status or not waits_as_expected):
        yield f"ended {run.status}" + (f" ({run.reason})" if run.reason else "")
    yield from _unmet(expected, run.calls)
    for name in (*turn.approve, *turn.decline):
        if not any(call.name == name and call.approver for call in run.calls):
            yield f"no call of {name} waited for approval"
    for call in run.calls:
        if (turn.calls == [] and call.name != FINAL_ANSWER) or call.name in turn.forbidden:
            yield f"called {call.name}"
    for options in turn.contains:
        if not any(mentions(run.output, option) for option in options):
            yield f"the answer lacks {' or '.join(map(repr, options))}"
    for text in turn.omits:
        if mentions(run.output, text):
            yield f"the answer has {text!r}"


def _fits(wanted: ExpectedCall, call: Call) -> bool:
    return _was_asked(wanted, call) and call.outcome in (wanted.outcome or _NOT_FAILED)


def _was_asked(wanted: ExpectedCall, call: Call) -> bool:
    return call.name in wanted.tool and all(
        key in call.arguments and _matches(call.arguments[key], options)
        for key, options in wanted.arguments.items()
    )


def _matches(value: Any, options: Contains | Collection[str]) -> bool:
    if not isinstance(options, Contains):
        return any(equals(value, option) for option in options)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return any(mentions(text, option) for option in options.contains)


def _unmet(expected: Sequence[ExpectedCall], calls: Sequence[Call]) -> Iterator[str]:
    """Give each expectation a call of its own, in any order, and describe those left without."""
    taken: dict[str, ExpectedCall] = {}

    def place(wanted: ExpectedCall, tried: set[str]) -> bool:
        for call in calls:
            if call.id not in tried and _fits(wanted, call):
                tried.add(call.id)
                if call.id not in taken or place(taken[call.id], tried):
                    taken[call.id] = wanted
                    return True
        return False

    for wanted in [each for each in expected if not place(each, set())]:
        if near := [call for call in calls if call.id not in taken and _was_asked(wanted, call)]:
            yield f"the outcome of {near[-1].name} was {near[-1].outcome}"
        else:
            yield f"did not call {wanted}"
