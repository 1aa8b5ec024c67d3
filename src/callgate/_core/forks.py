"""Hooks around a fork, which copies sockets and locks but no thread."""

import os
import weakref
from collections.abc import Callable
from inspect import ismethod


def after_fork(reset: Callable[[], object]) -> None:
    """Call `reset` in each forked child. A method does not keep its object alive."""
    _register("after_in_child", reset)


def around_fork(before: Callable[[], object], in_parent: Callable[[], object]) -> None:
    _register("before", before)
    _register("after_in_parent", in_parent)


def _register(when: str, hook: Callable[[], object]) -> None:
    reference = weakref.WeakMethod(hook) if ismethod(hook) else lambda: hook
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**{when: lambda: alive() if (alive := reference()) else None})
