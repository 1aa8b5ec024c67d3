"""What a database keeps of a caller's context."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

from callgate._core.ledger import SavedRun


def split_context(run: SavedRun) -> tuple[dict[str, Any], list[str]]:
    """The values to store, and the keys that a resume must be given again."""
    kept: dict[str, Any] = {}
    missing = [key for key in run.unstored if key not in run.context]
    for key, value in run.context.items():
        try:
            kept |= _plain({key: value})
        except (TypeError, RecursionError):
            missing.append(str(key))
    return kept, missing


def _plain(value: object) -> Any:
    """Only the types named here, so that a `SecretStr` or a client object is never written."""
    match value:
        case None | str() | int() | float():
            return value
        case Decimal() | UUID():
            return str(value)
        case date():
            return value.isoformat()
        case list() | tuple() | set() | frozenset():
            return [_plain(item) for item in value]
        case Mapping() if all(isinstance(key, str) for key in value):
            return {key: _plain(item) for key, item in value.items()}
    raise TypeError
