"""Slowing all of a process's runs down together, when a provider says 429."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass, field

_PAUSE_SECONDS = 1.0  # where the provider names none
_FIRST_GAP, _WIDEST_GAP = 0.02, 10.0
_HALF_LIFE_SECONDS = 10.0


@dataclass
class _Lane:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    paused_until: float = 0.0
    last_request: float = 0.0
    first_gap: float = 0.0

    def gap(self) -> float:
        calm = max(time.monotonic() - self.paused_until, 0)
        return float(self.first_gap * 0.5 ** (calm / _HALF_LIFE_SECONDS))

    def delay(self) -> float:
        return max(self.paused_until, self.last_request + self.gap()) - time.monotonic()


class Pace:
    """After a 429 no request goes to that model until its wait is over, and then they go singly.

    The gap between them doubles with each such pause, and shrinks again while there is none.
    """

    def __init__(self, longest_wait: float) -> None:
        self._longest_wait = longest_wait
        self._lanes: defaultdict[str, _Lane] = defaultdict(_Lane)

    async def wait(self, origin: str) -> None:
        if lane := self._lanes.get(origin):
            async with lane.turn:
                while (delay := lane.delay()) > 0:
                    await asyncio.sleep(delay)
                lane.last_request = time.monotonic()

    def slow_down(self, origin: str, seconds: float | None) -> None:
        if seconds is not None and seconds > self._longest_wait:  # the run falls back or fails
            return
        lane, now = self._lanes[origin], time.monotonic()
        if now >= lane.paused_until:  # the requests that were under way count as one
            lane.first_gap = min(max(2 * lane.gap(), _FIRST_GAP), _WIDEST_GAP)
        pause = _PAUSE_SECONDS if seconds is None else seconds
        lane.paused_until = max(lane.paused_until, now + pause)
