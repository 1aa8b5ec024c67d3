"""What a reply costs: by the user's prices, else by the server's word, else by genai-prices."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from langchain_core.messages import AIMessage, UsageMetadata
from langchain_core.messages.utils import count_tokens_approximately

from callgate._core.records import Price
from callgate._models.providers import row_of
from callgate._models.request import Request, remarks

# Their names say nothing of a price: a deployment or a self-hosted model can be called anything.
_UNLISTED = {"azure", "llamacpp", "lmstudio", "ollama", "vllm"}
_TOKEN_CHARS = 4
_ONE_TOKEN = UsageMetadata(input_tokens=1, output_tokens=0, total_tokens=1)


def cost_of_reply(reply: AIMessage, prices: Mapping[str, Price]) -> Decimal | None:
    """US dollars, or `None` where the reply has no usage or its model no known price."""
    noted, usage = remarks(reply), reply.usage_metadata
    if usage is None:
        return None
    if price := _given(noted["provider"], noted["model"], prices):
        details: Mapping[str, Any] = usage.get("input_token_details", {})
        cached = details.get("cache_read") or 0
        parts: list[tuple[int, Any]] = [
            (usage["input_tokens"] - cached, price.input),
            (cached, price.input if price.cached_input is None else price.cached_input),
            (usage["output_tokens"], price.output),
        ]
        if noted["provider"] == "anthropic":  # a write costs 1.25 times the input, or 2 for an hour
            parts.append((details.get("cache_creation") or 0, Decimal(str(price.input)) / 4))
            hourly = details.get("ephemeral_1h_input_tokens") or 0
            parts.append((hourly, Decimal(str(price.input)) * 3 / 4))
        return sum((tokens * Decimal(str(rate)) for tokens, rate in parts), Decimal(0)) / 10**6
    if "cost" in noted:
        return Decimal(noted["cost"])
    return _listed(noted["provider"], noted["model"], usage, noted.get("tier"))


def estimate(
    model: tuple[str, str], request: Request, reply_chars: int, prices: Mapping[str, Price]
) -> tuple[float, int]:
    """The dollars and tokens of a request that was cut off. `model` is a provider and a name."""
    sent = count_tokens_approximately(request.messages) + len(str(request.tools)) // _TOKEN_CHARS
    got = reply_chars // _TOKEN_CHARS
    usage = UsageMetadata(input_tokens=sent, output_tokens=got, total_tokens=sent + got)
    noted = {"callgate": {"provider": model[0], "model": model[1]}}
    cost = cost_of_reply(AIMessage("", usage_metadata=usage, response_metadata=noted), prices)
    return float(cost or 0), sent + got


def has_price(provider: str, model: str, prices: Mapping[str, Price]) -> bool:
    if _given(provider, model, prices) or row_of(provider).reports_cost:
        return True
    return _listed(provider, model, _ONE_TOKEN) is not None


def _given(provider: str, model: str, prices: Mapping[str, Price]) -> Price | None:
    return prices.get(f"{provider}:{model}") or prices.get(model)


def _listed(
    provider: str, model: str, usage: UsageMetadata, tier: Mapping[str, str] | None = None
) -> Decimal | None:
    if provider == "local":
        return Decimal(0)
    if provider in _UNLISTED:
        return None

    import genai_prices

    details: Mapping[str, Any] = usage.get("input_token_details") or {}
    listed = genai_prices.Usage(
        input_tokens=usage["input_tokens"],
        output_tokens=usage["output_tokens"],
        cache_read_tokens=details.get("cache_read") or None,
        cache_write_tokens=details.get("cache_creation") or None,
        cache_write_1h_tokens=details.get("ephemeral_1h_input_tokens") or None,
    )
    try:
        provider_id = None if provider == "compatible" else provider
        price = genai_prices.calc_price(listed, model, provider_id=provider_id, price_context=tier)
        return price.total_price
    except (LookupError, ValueError):  # ValueError: counts that contradict each other
        return None
