"""Hooks around a fork, which copies sockets and locks but no thread."""

import os
import weakref
from collections.abc import Callable
from functools import partial
from inspect import ismethod
from itertools import count
from typing import TypeAlias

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


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        **{when: partial(_call, when) for when in ("before", "after_in_parent", "after_in_child")}
    )
