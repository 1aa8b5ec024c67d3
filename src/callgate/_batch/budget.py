"""What a batch has spent, in all its attempts."""

from collections.abc import Iterable
from decimal import Decimal
from typing import TypeVar

from callgate import Limits, Usage

N = TypeVar("N", int, Decimal)


class Budget:
    """A total is `None` once any part of it is unknown."""

    def __init__(self, limits: Limits, so_far: Iterable[Usage]) -> None:
        self._limits = limits
        self.tokens: int | None = 0
        self.cost: Decimal | None = Decimal(0)
        for usage in so_far:
            self.add(usage, Usage())

    def add(self, now: Usage, before: Usage) -> None:
        """Count what a run has used since `before`."""
        self.tokens = _grown(self.tokens, now.total_tokens, before.total_tokens)
        self.cost = _grown(self.cost, now.cost, before.cost)

    @property
    def problem(self) -> str | None:
        """Why nothing more may start, if so."""
        limits = {"tokens": self._limits.tokens, "cost": self._limits.cost}
        for (name, most), spent in zip(limits.items(), (self.tokens, self.cost), strict=True):
            if most and spent is None:
                return f"The budget cannot be kept, as the {name} of a reply could not be told."
            if most and spent and spent >= Decimal(str(most)):
                return "The budget is spent."
        return None


def _grown(total: N | None, now: N | None, before: N | None) -> N | None:
    return None if total is None or now is None or before is None else total + now - before
