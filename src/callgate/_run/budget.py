"""Adding up what a run has used, and telling when that is too much."""

from collections.abc import Iterable, Mapping
from decimal import Decimal

from langchain_core.messages import AIMessage

from callgate._core.records import Limits, Price, Reason, Usage
from callgate._errors import UsageError
from callgate._models.prices import cost_of_reply, has_price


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
        self._tokens = None
        if so_far.input_tokens is not None and so_far.output_tokens is not None:
            self._tokens = so_far.input_tokens, so_far.output_tokens
        self._bill: tuple[Decimal | None, tuple[tuple[AIMessage, Mapping[str, Price]], ...]]
        self._bill = so_far.cost, ()

    def add(self, reply: AIMessage, prices: Mapping[str, Price]) -> Usage:
        self._requests += 1
        if self._tokens is None or (used := reply.usage_metadata) is None:
            self._tokens = None
            unknown = dict.fromkeys(["input_tokens", "output_tokens", "total_tokens", "cost"])
            return Usage(requests=self._requests, **unknown)
        self._tokens = (
            self._tokens[0] + used["input_tokens"],
            self._tokens[1] + used["output_tokens"],
        )
        cost, unpriced = self._bill
        self._bill = cost, (*unpriced, (reply, prices))
        return Usage(
            requests=self._requests,
            input_tokens=self._tokens[0],
            output_tokens=self._tokens[1],
            total_tokens=sum(self._tokens),
            cost=self._cost,
        )

    def _cost(self) -> Decimal | None:
        total, unpriced = self._bill
        for reply, prices in unpriced:
            cost = cost_of_reply(reply, prices)
            total = None if total is None or cost is None else total + cost
        self._bill = total, ()
        return total
