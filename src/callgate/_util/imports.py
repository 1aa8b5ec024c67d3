"""Importing large libraries, on first use."""

import gc
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any


def lazy(namespace: dict[str, Any], names: Mapping[str, str]) -> Callable[[str], Any]:
    """A module's `__getattr__`. `names` maps modules under `callgate` to what they export."""
    modules = {name: module for module, listed in names.items() for name in listed.split()}

    def export(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        with without_collecting():
            namespace[name] = getattr(import_module(f"callgate.{modules[name]}"), name)
        return namespace[name]

    return export


@contextmanager
def without_collecting() -> Iterator[None]:
    """Pause the garbage collector, which finds nothing in an import but takes a sixth of it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
