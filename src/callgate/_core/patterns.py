"""Matching a schema's patterns in bounded time. In `re`, one name can stall every run for hours."""

import math
import re
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticKnownError, SchemaError, SchemaValidator, core_schema

_SECONDS = 0.5
_MOST_REPEATS = 100_000
_seconds_left = ContextVar("seconds_left", default=_SECONDS)


class SlowMatchError(Exception):
    """The message is the pattern."""


@contextmanager
def one_budget() -> Iterator[None]:
    """The matches inside share half a second of CPU, and then raise `SlowMatchError`."""
    token = _seconds_left.set(_SECONDS)
    try:
        yield
    finally:
        _seconds_left.reset(token)


@lru_cache(maxsize=256)
def matcher(pattern: str) -> Callable[[str], bool]:
    """Pydantic's engine takes linear time, but knows no look-around and no back-reference."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python
    except SchemaError:
        return partial(_search, pattern)


@lru_cache(maxsize=1024)
def is_checkable(pattern: str) -> bool:
    """Whether Python reads this ECMAScript pattern as its author meant it, and at a fair cost."""
    with warnings.catch_warnings(action="error"):
        try:
            re.compile(pattern)
        except (re.error, Warning, OverflowError):
            return False
    # `regex` writes repeats out as it compiles, and has no timeout for that.
    of_groups = math.prod(int(count) or 1 for count in re.findall(r"\)\{(\d+)", pattern))
    longest = max(map(int, re.findall(r"(?<!\))\{(\d+)", pattern)), default=0) or 1
    is_literal = pattern.startswith("/^")  # JavaScript's, slashes and all
    return of_groups * longest <= _MOST_REPEATS and not is_literal


def _search(pattern: str, text: str, flags: int = 0) -> bool:
    import regex

    letters = "".join(letter for letter in "aimsx" if flags & getattr(re, letter.upper()))
    compiled = regex.compile(f"(?{letters}){pattern}" if letters else pattern)
    left, start = _seconds_left.get(), time.thread_time()
    try:
        return bool(compiled.search(text, timeout=max(left, 0), concurrent=False))
    except TimeoutError:
        raise SlowMatchError(pattern) from None
    finally:
        _seconds_left.set(left - (time.thread_time() - start))


def runs_python(model: type[BaseModel]) -> bool:
    """Whether validating calls a function, which may take any time."""

    def found(node: Any) -> bool:
        if type(node) is dict:
            return str(node.get("type")).startswith("function-") or found(list(node.values()))
        return type(node) in (list, tuple) and any(map(found, node))

    return found(model.__pydantic_core_schema__)


def model_validator(model: type[BaseModel]) -> Callable[..., Any]:
    """`model.model_validate`, but for `re`, to which Pydantic gives a compiled pattern."""
    uses_re = False

    def rewritten(node: Any) -> Any:
        nonlocal uses_re
        if type(node) in (list, tuple):
            return type(node)(map(rewritten, node))
        if type(node) is not dict:
            return node
        kind, pattern = node.get("type"), node.get("pattern")
        if isinstance(pattern, re.Pattern) or node.get("regex_engine") == "python-re":
            uses_re = True
        if kind == "str" and pattern:
            return _bounded_str(node)
        return {key: rewritten(value) for key, value in node.items()}

    model.model_rebuild()
    schema = rewritten(model.__pydantic_core_schema__)
    if not uses_re:
        return model.model_validate
    # Left alone, it would take each model's own validator and ignore this schema.
    return SchemaValidator(schema, _use_prebuilt=False).validate_python


def _bounded_str(node: dict[str, Any]) -> Any:
    rest: Any = dict(node)
    given, reference = rest.pop("pattern"), rest.pop("ref", None)
    pattern, flags = (given, 0) if isinstance(given, str) else (given.pattern, given.flags)

    def check(text: str) -> str:
        if not _search(pattern, text, flags):
            raise PydanticKnownError("string_pattern_mismatch", {"pattern": pattern})
        return text

    # As in Pydantic, the letter case changes after the match.
    case = core_schema.str_schema(to_lower=rest.get("to_lower"), to_upper=rest.get("to_upper"))
    rest |= {"to_lower": False, "to_upper": False}
    steps = [rest, core_schema.no_info_plain_validator_function(check), case]
    return core_schema.chain_schema(steps, ref=reference)
