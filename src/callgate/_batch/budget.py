"""What a batch has spent, in all its attempts."""

from decimal import Decimal
from typing import Any, Self

import sqlalchemy as sa

from callgate import Limits, Store, Usage
from callgate._seams import exhausted, runs


class Budget:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.spent = Usage()
        """Only `total_tokens` and `cost` are kept."""

    @classmethod
    def after(cls, store: Store, prefix: str, limits: Limits) -> Self:
        """With all that the runs of this prefix have used, wherever they stand in the file."""
        budget = cls(limits)
        used = sa.select(runs.c.total_tokens, runs.c.cost).where(
            runs.c.id.startswith(prefix),
            runs.c.parent.is_(None),  # a parent's usage includes its sub-agents'
        )
        with store._database.reading(slow=True) as connection:
            for tokens, cost in connection.execute(used.execution_options(yield_per=1000)):
                budget.add(Usage(total_tokens=tokens, cost=cost and Decimal(cost)), Usage())
        return budget

    def add(self, now: Usage, before: Usage) -> None:
        """Count what a run has used since `before`. An unknown figure makes the total unknown."""
        totals: dict[str, Any] = {}
        for name in ("total_tokens", "cost"):
            total, new, old = (getattr(usage, name) for usage in (self.spent, now, before))
            totals[name] = None if None in (total, new, old) else total + new - old
        self.spent = Usage(**totals)

    @property
    def problem(self) -> str | None:
        """Why nothing more may start, if so."""
        if not (reason := exhausted(self.spent, self.limits)):
            return None
        if (self.spent.cost if reason == "cost" else self.spent.total_tokens) is None:
            return f"The budget cannot be kept, as the {reason} of a reply could not be told."
        return "The budget is spent."
