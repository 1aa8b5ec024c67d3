"""Who starts or resumes a run, and how they follow it."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig

from callgate._core.events import Event
from callgate._core.ledger import SavedCall, SavedRun
from callgate._core.policy import Context
from callgate._errors import UsageError
from callgate._models.request import Request

if TYPE_CHECKING:
    from callgate._run.active import ActiveRun


class Watcher:
    """Follows one run, on its event loop. No method may block it."""

    streaming = False
    """Whether the model is to stream, and `event` to be called."""

    def began(self, run: SavedRun) -> None:
        """The run is stored, with any decisions that it was given."""

    def step(self, request: Request, calls: Sequence[SavedCall]) -> None:
        """`request` is about to be sent, or answered from the store. `calls` led to it."""

    def heard(self) -> None:
        """The model has sent something, which need not make an event."""

    def dropped(self, cost: float, tokens: int) -> None:
        """A request was cut off, so its usage is never reported. This is an estimate."""

    def replied(self, reply: AIMessage) -> None: ...

    async def acting(self, reply: AIMessage) -> None:
        """The reply's calls start once this returns."""

    def event(self, event: Event) -> None: ...


class HandOver:
    """A request to leave a run to another worker, once the calls that have started are over."""

    def __init__(self) -> None:
        self.wanted = False
        self.requests: set[asyncio.Timeout] = set()

    def request(self) -> None:
        self.wanted = True
        for waiting in self.requests:
            if not waiting.expired():
                waiting.reschedule(0)


@dataclass(frozen=True, kw_only=True)
class Caller:
    context: Context | None = None
    config: RunnableConfig | None = None
    watcher: Watcher = field(default_factory=Watcher)
    hand_over: HandOver = field(default_factory=HandOver)
    parent: ActiveRun | None = None
    """The run that calls this one as a tool."""
    deadline: float = math.inf

    def __post_init__(self) -> None:
        if not isinstance(self.config, dict | None):
            raise UsageError("config must be a RunnableConfig, such as {'callbacks': [handler]}.")
