"""Adding up what a run has used, and telling when that is too much."""

from collections.abc import Iterable, Mapping
from decimal import Decimal

from langchain_core.messages import AIMessage

from callgate._core.records import Limits, Price, Reason, Usage
from callgate._errors import UsageError
from callgate._models.prices import cost_of_reply, has_price

_COUNTS = ("input_tokens", "output_tokens", "total_tokens", "cached_tokens", "reasoning_tokens")


def require_prices(models: Iterable[tuple[str, str]], prices: Mapping[str, Price]) -> None:
    for provider, model in models:
        if not has_price(provider, model, prices):
            raise UsageError(
                f"Limits.cost needs a price for the model {model!r}, and none is known. "
                f"Give one: Agent(prices={{{model!r}: Price(input=..., output=...)}})."
            )


def exhausted(usage: Usage, limits: Limits) -> Reason | None:
    """The budget that is spent. Where the backend reports no usage, that cannot be ruled out."""
    if limits.tokens and (usage.total_tokens is None or usage.total_tokens >= limits.tokens):
        return "tokens"
    if limits.cost and (usage.cost is None or usage.cost >= Decimal(str(limits.cost))):
        return "cost"
    return None


class Meter:
    """A run's totals. Replies are priced only when somebody reads the cost."""

    def __init__(self, so_far: Usage) -> None:
        self._requests = so_far.requests
        self._tokens: dict[str, int | None] = {name: getattr(so_far, name) for name in _COUNTS}
        self._bill: tuple[Decimal | None, tuple[tuple[AIMessage, Mapping[str, Price]], ...]]
        self._bill = so_far.cost, ()

    def add(self, reply: AIMessage, prices: Mapping[str, Price]) -> Usage:
        self._requests += 1
        if self._tokens["total_tokens"] is None or (used := reply.usage_metadata) is None:
            self._tokens = dict.fromkeys(_COUNTS)
            return Usage(requests=self._requests, cost=None, **self._tokens)
        counts = (
            used["input_tokens"],
            used["output_tokens"],
            used["input_tokens"] + used["output_tokens"],
            used.get("input_token_details", {}).get("cache_read", 0),
            used.get("output_token_details", {}).get("reasoning", 0),
        )
        self._tokens = {
            name: None if total is None else total + count
            for (name, total), count in zip(self._tokens.items(), counts, strict=True)
        }
        cost, unpriced = self._bill
        self._bill = cost, (*unpriced, (reply, prices))
        return Usage(requests=self._requests, cost=self._cost, **self._tokens)

    def _cost(self) -> Decimal | None:
        total, unpriced = self._bill
        for reply, prices in unpriced:
            cost = cost_of_reply(reply, prices)
            total = None if total is None or cost is None else total + cost
        self._bill = total, ()
        return total
