"""Options that are added to a request unless the user has set them."""

from collections.abc import Mapping
from typing import Any

_ENCRYPTED = "reasoning.encrypted_content"
_NEED_STORAGE = ("previous_response_id", "conversation", "background")


def openai_defaults(model: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """OpenAI and Azure keep no copy, which `forget` could not reach."""
    given = {"store": model.store, "include": model.include, **model.model_kwargs, **options}
    given |= given.get("extra_body") or model.extra_body or {}
    if given["store"] or model.use_previous_response_id or any(map(given.get, _NEED_STORAGE)):
        return {}
    added: dict[str, Any] = {"store": False} if given["store"] is None else {}
    responses = model.use_responses_api
    if responses is None:  # langchain-openai then decides for each request
        responses = "tools" in options and model.model_name.startswith("gpt-6")
    reasons = (model.profile or {}).get("reasoning_output", True)
    if responses and reasons and _ENCRYPTED not in (included := given["include"] or []):
        added["include"] = [*included, _ENCRYPTED]  # so that it can be sent back at the next step
    return added
