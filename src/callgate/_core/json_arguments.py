"""A call's arguments, read strictly: nothing is completed, repaired or guessed."""

import json
import math
from typing import Any

from pydantic_core import to_json

MAX_DEPTH = 32


class UnreadableError(ValueError):
    """The message is for the model."""


def parse_arguments(text: str) -> dict[str, Any]:
    """No text and `null` both mean no arguments."""
    if not text.strip():
        return {}
    try:
        value = STRICT_JSON.decode(text)
        if _too_deep(value):
            raise RecursionError
    except RecursionError:
        raise UnreadableError(f"The arguments are nested over {MAX_DEPTH} levels deep.") from None
    except ValueError as error:
        raise UnreadableError(
            f"The arguments are not valid JSON ({error}): {text[:200]!r}. Send one JSON object."
        ) from None
    if value is not None and not isinstance(value, dict):
        raise UnreadableError(f"The arguments must be a JSON object, not {text[:200]!r}.")
    try:
        to_json(value)
    except ValueError:
        raise UnreadableError("The arguments hold half of a Unicode surrogate pair.") from None
    return value or {}


def copied(value: Any) -> Any:
    """A deep copy of parsed JSON, several times faster than `deepcopy`."""
    if isinstance(value, dict):
        return {key: copied(item) for key, item in value.items()}
    return [copied(item) for item in value] if isinstance(value, list) else value


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        inner = [v.values() if isinstance(v, dict) else v for v in level if type(v) in (dict, list)]
        if not inner:
            return False
        level = [item for items in inner for item in items]  # type: ignore[attr-defined]
    return True


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key[:60]!r} is repeated")
        found[key] = value
    return found


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


STRICT_JSON = json.JSONDecoder(
    object_pairs_hook=_without_repeats, parse_float=_finite, parse_constant=_finite
)
