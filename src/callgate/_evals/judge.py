"""Whether a run did what its turn expects."""

import json
import re
from collections.abc import Iterator
from typing import Any

from callgate import Call, Run
from callgate._evals.suite import ExpectedCall, Turn
from callgate._seams import FINAL_ANSWER
from callgate._util.text import unaccented


def problems(turn: Turn, run: Run) -> Iterator[str]:
    expected = turn.calls or []
    waits_as_expected = run.status == "paused" and all(
        any(_fits(wanted, call) for wanted in expected) for call in run.pending
    )
    if run.status != (turn.status or "done") and (turn.status or not waits_as_expected):
        yield f"ended {run.status}" + (f" ({run.reason})" if run.reason else "")
    for wanted in _unmet(expected, [call for call in run.calls if call.outcome != "refused"]):
        arguments = ", ".join(f"{key}={' or '.join(v)}" for key, v in wanted.arguments.items())
        yield f"did not call {' or '.join(wanted.tool)}" + (arguments and f" with {arguments}")
    for call in run.calls:
        if (turn.calls == [] and call.name != FINAL_ANSWER) or call.name in turn.forbidden:
            yield f"called {call.name}"
    for options in turn.contains:
        if not any(mentions(run.output, option) for option in options):
            yield f"the answer lacks {' or '.join(map(repr, options))}"
    for text in turn.omits:
        if mentions(run.output, text):
            yield f"the answer has {text!r}"


def mentions(text: str, wanted: str) -> bool:
    """Look for `wanted` at the start of a word, whatever the case, diacritics or number format.

    So "klawiatur" is in "Klawiatury" and 249 in "249,00 zł", but "available" is not in
    "unavailable", nor 12 in "129" or "12.50".
    """
    wanted = _ungrouped(_fold(wanted))
    before = (
        r"(?<!\d)(?<!\d\.)" if wanted[:1].isdigit() else r"(?<![^\W\d_])" * wanted[:1].isalpha()
    )
    after = r"(?!\.?\d)" if wanted[-1:].isdigit() else ""
    # "12 249" may be one number or two, so both readings count.
    readings = _ungrouped(_fold(text)), _decimals(_fold(text))
    return any(re.search(before + re.escape(wanted) + after, reading) for reading in readings)


def _fold(text: str) -> str:
    return " ".join(unaccented(text).casefold().replace("’", "'").split())


def _ungrouped(text: str) -> str:
    return _decimals(re.sub(r"(?<=\d)[ ,](?=\d{3}(?!\d))", "", text))


def _decimals(text: str) -> str:
    """Write 12,50 as 12.5 and 249.00 as 249. A date such as 1.10.2025 stays as it is."""
    return re.sub(
        r"(?<![\d.])(\d+)[.,](\d+)(?!\.?\d)",
        lambda number: f"{number[1]}.{number[2].rstrip('0')}".rstrip("."),
        text,
    )


def _fits(wanted: ExpectedCall, call: Call) -> bool:
    return call.name in wanted.tool and all(
        key in call.arguments and any(mentions(_text(call.arguments[key]), o) for o in options)
        for key, options in wanted.arguments.items()
    )


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _unmet(expected: list[ExpectedCall], calls: list[Call]) -> list[ExpectedCall]:
    """Give each expectation a call of its own, in any order, and return those left without."""
    taken: dict[str, ExpectedCall] = {}

    def place(wanted: ExpectedCall, tried: set[str]) -> bool:
        for call in calls:
            if call.id not in tried and _fits(wanted, call):
                tried.add(call.id)
                if call.id not in taken or place(taken[call.id], tried):
                    taken[call.id] = wanted
                    return True
        return False

    return [wanted for wanted in expected if not place(wanted, set())]
