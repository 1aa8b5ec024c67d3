"""What a reply costs: by the user's prices, else by the list that ships in genai-prices."""

from collections.abc import Mapping
from decimal import Decimal

from langchain_core.messages.ai import UsageMetadata

from callgate._core.records import Price

# Their names say nothing of a price: a deployment or a self-hosted model can be called anything.
_UNLISTED = {"azure", "llamacpp", "lmstudio", "ollama", "vllm"}


def cost_of(
    provider: str, model: str, usage: UsageMetadata, prices: Mapping[str, Price]
) -> Decimal | None:
    """US dollars, or `None` where the model has no known price."""
    details = usage.get("input_token_details") or {}
    cached = details.get("cache_read") or 0
    if price := prices.get(f"{provider}:{model}") or prices.get(model):
        parts = [
            (usage["input_tokens"] - cached, price.input),
            (cached, price.input if price.cached_input is None else price.cached_input),
            (usage["output_tokens"], price.output),
        ]
        return sum((tokens * Decimal(str(rate)) for tokens, rate in parts), Decimal(0)) / 10**6
    if provider == "local":
        return Decimal(0)
    if provider in _UNLISTED:
        return None

    import genai_prices

    listed = genai_prices.Usage(
        input_tokens=usage["input_tokens"],
        output_tokens=usage["output_tokens"],
        cache_read_tokens=cached or None,
        cache_write_tokens=details.get("cache_creation") or None,
    )
    try:
        provider_id = None if provider == "compatible" else provider
        return genai_prices.calc_price(listed, model, provider_id=provider_id).total_price
    except (LookupError, ValueError):  # ValueError: counts that contradict each other
        return None
