"""What a process builds from the shop's data once, and again when that data changes."""

import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from shop.database import LOCK_SECONDS, ShopError

T = TypeVar("T")

_built: dict[str, tuple[str, Any]] = {}
_locks: dict[str, threading.Lock] = {}


def cached(name: str, edition: str, build: Callable[[], T]) -> T:
    lock = _locks.setdefault(name, threading.Lock())
    if not lock.acquire(timeout=LOCK_SECONDS):
        raise ShopError("The shop's search is still being prepared.", retryable=True)
    try:
        if name not in _built or _built[name][0] != edition:
            _built.pop(name, None)  # first, so that two editions never share the memory
            _built[name] = edition, build()
        found: T = _built[name][1]
        return found
    finally:
        lock.release()


def _start_afresh() -> None:
    """A lock that was held at the fork would never be released in the child."""
    _locks.clear()
    _built.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
