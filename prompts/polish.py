"""What both assistants' Polish sentences share. See "Sentences" in docs/embedded-model.md."""

from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

Record = Mapping[str, Any]
ByCode = Mapping[str, str | Callable[[Record], str]]

COURTESIES = {
    "greet_back": "Miło mi! W czym mogę pomóc?",
    "thank_and_end_chat": "Proszę bardzo. Do usłyszenia!",
}

_MONTHS = (
    "stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada "
    "grudnia"
)
# By the gate's codes. A tool's own code is the result's `reason`, and goes before them.
_ERRORS = {
    "DECLINED": "Nie zostało to zatwierdzone, więc niczego nie zmieniono.",
    "EXPIRED": "Nikt nie zatwierdził tego na czas, więc niczego nie zmieniono.",
    "NOT_AUTHORIZED": "Niestety, nie masz do tego uprawnień.",
    "OUTCOME_UNKNOWN": "Nie mam potwierdzenia, czy to się udało. Trzeba to sprawdzić z obsługą.",
}
_OTHER_ERROR = "Niestety, coś poszło nie tak."
_MODELS_MISTAKES = ("INVALID_ARGUMENTS", "NOT_GIVEN")


def number(value: object) -> str:
    return str(value).removesuffix(".00").removesuffix(".0").replace(".", ",")


def day(iso: str) -> str:
    when = date.fromisoformat(iso)
    return f"{when.day} {_MONTHS.split()[when.month - 1]} {when.year}"


def state(
    calls: list[Record],
    by_tool: Mapping[str, Callable[[Record], str]],
    by_code: ByCode,
) -> str | None:
    """A line for each call: from its result by `by_tool`, or from a failed call by `by_code`.

    `None`, where a call has no sentence, leaves the answer to the model.
    """
    lines = []
    try:
        for call in calls:
            if not (code := _error_code(call)):
                lines.append(by_tool[call["name"]](call["result"]))
            elif code not in _MODELS_MISTAKES or _error_code(calls[-1]):  # else it tried again
                sentence = by_code.get(code) or _ERRORS.get(code, _OTHER_ERROR)
                lines.append(sentence(call) if callable(sentence) else sentence)
    except (AttributeError, LookupError, TypeError):  # a tool of your own, or a cut result
        return None
    return "\n".join(dict.fromkeys(lines))


def _error_code(call: Record) -> str | None:
    result = call["result"]
    return (result.get("reason") or result["code"]) if "error" in result else None
