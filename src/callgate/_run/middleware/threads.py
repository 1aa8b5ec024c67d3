"""Lets middleware that has only sync hooks run in a graph that is awaited.

LangChain would raise for a sync `wrap_` hook, and run the others on the event loop.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from functools import wraps
from typing import Any

from langchain.agents.middleware import AgentMiddleware

from callgate._util.background import in_thread

_NODES = ("before_agent", "before_model", "after_model", "after_agent")
_WRAPPERS = ("wrap_model_call", "wrap_tool_call")


def awaitable(middleware: AgentMiddleware[Any, Any]) -> AgentMiddleware[Any, Any]:
    """The middleware, or a twin that shares its attributes and runs its sync hooks in threads."""
    kind = type(middleware)

    def has(hook: str) -> bool:
        return getattr(kind, hook) is not getattr(AgentMiddleware, hook)

    added = {
        f"a{hook}": (_node if hook in _NODES else _wrapper)(getattr(kind, hook))
        for hook in (*_NODES, *_WRAPPERS)
        if has(hook) and not has(f"a{hook}")
    }
    if not added:
        return middleware
    twin: AgentMiddleware[Any, Any] = object.__new__(type(kind.__name__, (kind,), added))
    twin.__dict__ = middleware.__dict__
    return twin


def _node(hook: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(hook)  # LangGraph reads the signature for what to pass
    async def node(*args: Any, **kwargs: Any) -> Any:
        return await in_thread(lambda: hook(*args, **kwargs))

    return node


def _wrapper(hook: Callable[..., Any]) -> Callable[..., Any]:
    async def wrapper(self: Any, request: Any, handler: Any) -> Any:
        loop, over = asyncio.get_running_loop(), False
        started: list[Future[Any]] = []

        def blocking(changed: Any) -> Any:
            if over:  # a thread cannot be stopped, but it can be kept from doing more
                raise CancelledError
            started.append(future := asyncio.run_coroutine_threadsafe(handler(changed), loop))
            return future.result()

        try:
            return await in_thread(lambda: hook(self, request, blocking))
        finally:
            over = True
            for future in started:
                future.cancel()

    return wrapper
