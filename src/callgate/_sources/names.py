"""Names that every provider accepts, and the `include` patterns that choose among them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import count

from callgate._core.errors import UsageError
from callgate._core.text import unaccented

_LENGTH = 64
TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
ARGUMENT_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")


def valid_names(wanted: Sequence[str], valid: re.Pattern[str]) -> list[str]:
    """A valid, unique name for each wanted one. Those that are valid already keep theirs."""
    owners = {name: i for i, name in reversed(list(enumerate(wanted))) if valid.fullmatch(name)}
    taken = set(owners)
    suffixes: dict[str, count[int]] = {}
    names = []
    for index, name in enumerate(wanted):
        if owners.get(name) != index:
            name = stem = _plain(name)
            while name in taken:
                suffix = f"_{next(suffixes.setdefault(stem, count(2)))}"
                name = stem[: _LENGTH - len(suffix)] + suffix
            taken.add(name)
        names.append(name)
    return names


def _plain(name: str) -> str:
    return "_".join(re.findall(r"[A-Za-z0-9-]+", unaccented(name)))[:_LENGTH] or "unnamed"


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
