"""Hooks around a fork, which copies sockets and locks but no thread."""

import gc
import os
import sys
import threading
import weakref
from collections.abc import Callable
from functools import cached_property, partial
from inspect import ismethod
from itertools import count
from typing import Any, TypeAlias

_Hook: TypeAlias = Callable[[], object]

# Python's own list can only grow, and some objects are made for each request.
_hooks: dict[int, tuple[str, Callable[[], _Hook | None]]] = {}
_numbers = count()


def after_fork(reset: _Hook) -> None:
    """Call `reset` in each forked child. A method does not keep its object alive."""
    _register("after_in_child", reset)


def around_fork(before: _Hook, in_parent: _Hook) -> None:
    _register("before", before)
    _register("after_in_parent", in_parent)


def _register(when: str, hook: _Hook) -> None:
    number = next(_numbers)
    if ismethod(hook):
        _hooks[number] = when, weakref.WeakMethod(hook, partial(_hooks.pop, number))
    else:
        _hooks[number] = when, lambda: hook


def _call(now: str) -> None:
    for when, reference in _hooks.copy().values():
        if when == now and (hook := reference()):
            hook()


def _free_cached_properties(kind: Any = cached_property) -> None:
    """In Python 3.11 each `cached_property` has one lock for all instances, and LangChain and
    Pydantic compute several in every run. A child would wait for the thread that held it."""
    for each in gc.get_referrers(kind):
        if type(each) is kind:
            each.lock = threading.RLock()
    for subclass in kind.__subclasses__():
        _free_cached_properties(subclass)


if sys.version_info < (3, 12):
    after_fork(_free_cached_properties)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        **{when: partial(_call, when) for when in ("before", "after_in_parent", "after_in_child")}
    )
