"""Names that every provider accepts, and the `include` patterns that choose among them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import count
from typing import TypeVar

from callgate import UsageError
from callgate._util.text import unaccented

T = TypeVar("T")
_LENGTH = 64
TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
ARGUMENT_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")


def named(wanted: Sequence[tuple[str, T]], valid: re.Pattern[str]) -> dict[str, T]:
    """Each thing under a valid, unique name. The first to want a valid one keeps it."""
    reserved = {name for name, _ in wanted if valid.fullmatch(name)}
    suffixes: dict[str, count[int]] = {}
    things: dict[str, T] = {}
    for name, thing in wanted:
        if name in things or name not in reserved:
            words = re.findall(r"[A-Za-z0-9-]+", unaccented(name))
            name = stem = "_".join(words)[:_LENGTH] or "unnamed"
            while name in things or name in reserved:
                suffix = f"_{next(suffixes.setdefault(stem, count(2)))}"
                name = stem[: _LENGTH - len(suffix)] + suffix
        things[name] = thing
    return things


def choose(
    include: str | Iterable[str] | None, aliases: Mapping[str, Sequence[str]]
) -> dict[str, bool]:
    """The names that `include` picks, in their given order, and whether each was named outright.

    `aliases` gives each tool's other spellings. An entry that picks nothing is an error.
    """
    if include is None:
        return dict.fromkeys(aliases, False)
    chosen: dict[str, bool] = {}
    for pattern in [include] if isinstance(include, str) else include:
        if not isinstance(pattern, str):
            raise UsageError(f"include takes names and patterns such as 'get_*', not {pattern!r}.")
        exact = [pattern] if pattern in aliases else [n for n in aliases if pattern in aliases[n]]
        found = exact or [
            name
            for name, others in aliases.items()
            if any(fnmatchcase(spelling, pattern) for spelling in (name, *others))
        ]
        if not found:
            near = get_close_matches(pattern, aliases, n=5, cutoff=0)
            raise UsageError(f"include: nothing matches {pattern!r}. Nearest: {', '.join(near)}.")
        for name in found:
            chosen[name] = chosen.get(name, False) or len(exact) == 1
    return {name: chosen[name] for name in aliases if name in chosen}
