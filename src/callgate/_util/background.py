"""Bridges between sync and async code: one background loop, and threads that can be abandoned."""

import asyncio
import contextvars
import os
import sys
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import suppress
from inspect import isawaitable, iscoroutinefunction
from typing import Any, TypeVar

from callgate._errors import UsageError

T = TypeVar("T")

_CLEAN_UP_SECONDS = 5
_THREAD_NAME = "callgate-loop"
_loops: dict[int, asyncio.AbstractEventLoop] = {}  # by process: a fork has no threads


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        with suppress(SystemExit, KeyboardInterrupt):  # from one task; the others carry on
            loop.run_forever()


def background_loop() -> asyncio.AbstractEventLoop:
    if os.getpid() not in _loops:
        loop = asyncio.new_event_loop()
        if _loops.setdefault(os.getpid(), loop) is loop:
            threading.Thread(target=_serve, args=[loop], name=_THREAD_NAME, daemon=True).start()
        else:
            loop.close()
    return _loops[os.getpid()]


def wait(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on the background loop. Ctrl-C cancels it and lets it clean up."""
    if threading.current_thread().name == _THREAD_NAME:
        coroutine.close()
        raise UsageError("An async tool cannot use a blocking method: await the async one.")
    over, task = threading.Event(), None

    async def watched() -> T:
        nonlocal task
        task = asyncio.current_task()
        try:
            return await coroutine
        finally:
            over.set()

    async def cancel() -> None:
        if not (task and task.cancel()):
            over.set()

    try:  # Ctrl-C may come once the task is under way, but before its future is handed back
        return asyncio.run_coroutine_threadsafe(watched(), background_loop()).result()
    finally:
        if not over.is_set():
            asyncio.run_coroutine_threadsafe(cancel(), background_loop())
            over.wait(_CLEAN_UP_SECONDS)


def iterate(items: AsyncGenerator[T, None]) -> Iterator[T]:
    """Drive an async generator on the background loop."""

    async def take() -> list[T]:
        async for item in items:
            return [item]
        return []

    async def close() -> None:
        await items.aclose()

    reader = threading.get_ident()
    try:
        while taken := wait(take()):
            yield taken[0]
            reader = threading.get_ident()
    finally:
        if sys.is_finalizing():
            pass  # the loop's thread no longer runs
        elif threading.get_ident() == reader and threading.current_thread().name != _THREAD_NAME:
            wait(close())
        else:  # the garbage collector, perhaps in a thread that the clean-up needs
            asyncio.run_coroutine_threadsafe(close(), background_loop())


def in_thread(function: Callable[[], T]) -> asyncio.Future[T]:
    """Call a function in a daemon thread of its own.

    A pool would be starved by calls that hang, and would wait for them when the program exits.
    """
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            # asyncio mishandles StopIteration, and SystemExit would stop the caller's loop.
            if isinstance(error, StopIteration) or not isinstance(error, Exception):
                cause, error = error, RuntimeError(f"{type(error).__name__} in a thread")
                error.__cause__ = cause
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
    return asyncio.wrap_future(future)


async def call_hook(hook: Callable[..., Any], *arguments: object) -> Any:
    """Call a user's function, sync or async, without blocking the loop."""
    if iscoroutinefunction(hook):
        return await hook(*arguments)
    result = await in_thread(lambda: hook(*arguments))
    return await result if isawaitable(result) else result
