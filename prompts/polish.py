"""What both assistants' Polish sentences share. See "Sentences" in docs/embedded-model.md."""

from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

Record = Mapping[str, Any]

COURTESIES = {
    "greet_back": "Miło mi! W czym mogę pomóc?",
    "thank_and_end_chat": "Proszę bardzo. Do usłyszenia!",
}

_MONTHS = (
    "stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada "
    "grudnia"
)
_BY_CODE = {
    "DECLINED": "Nie zostało to zatwierdzone, więc niczego nie zmieniono.",
    "EXPIRED": "Nikt nie zatwierdził tego na czas, więc niczego nie zmieniono.",
    "NOT_AUTHORIZED": "Niestety, nie masz do tego uprawnień.",
    "OUTCOME_UNKNOWN": "Nie mam potwierdzenia, czy to się udało. Trzeba to sprawdzić z obsługą.",
}


def number(value: object) -> str:
    return str(value).removesuffix(".00").removesuffix(".0").replace(".", ",")


def day(iso: str) -> str:
    when = date.fromisoformat(iso)
    return f"{when.day} {_MONTHS.split()[when.month - 1]} {when.year}"


def failed(call: Record) -> bool:
    return isinstance(call["result"], dict) and "error" in call["result"]


def tell(
    calls: list[Record],
    sentences: Mapping[str, Callable[[Record], str]],
    errors: Callable[[Record], str | None],
) -> str | None:
    """A line for each call. `None`, where one has no sentence, leaves the answer to the model."""
    lines = []
    for call in calls:
        result = call["result"]
        try:
            if failed(call):
                general = _BY_CODE.get(result.get("code", ""), "Niestety, coś poszło nie tak.")
                lines.append(errors(call) or general)
            else:
                lines.append(sentences[call["name"]](result))
        except (AttributeError, KeyError, TypeError):  # a tool of your own, or a cut result
            return None
    return "\n".join(dict.fromkeys(lines))
