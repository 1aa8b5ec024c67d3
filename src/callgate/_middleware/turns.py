"""Keeps apart the calls of one step that must not run at the same time."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from callgate._core.policy import Policy


class Turnstile:
    """Lets calls in by the order in which they come."""

    def __init__(self) -> None:
        self._inside: dict[asyncio.Event, tuple[str, Policy]] = {}

    @asynccontextmanager
    async def passing(self, name: str, policy: Policy) -> AsyncIterator[None]:
        before = [
            over
            for over, (other, its) in self._inside.items()
            if policy.exclusive or its.exclusive or (policy.once and other == name)
        ]
        self._inside[own := asyncio.Event()] = name, policy
        try:
            for over in before:
                await over.wait()
            yield
        finally:
            del self._inside[own]
            own.set()
