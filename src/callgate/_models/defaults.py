"""Options that are added to a request unless the user has set them."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage

_CACHED = {"cache_control": {"type": "ephemeral"}}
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


def anthropic_defaults(
    model: Any, options: Mapping[str, Any], messages: Sequence[BaseMessage]
) -> dict[str, Any]:
    """Asks for the prompt cache, unless the user does: a request has room for four breakpoints."""
    own = {**getattr(model, "model_kwargs", {}), **options}
    parts = [own, own.get("extra_body"), *own.get("tools", ()), *(m.content for m in messages)]
    return {} if _has_breakpoint(parts) else dict(_CACHED)


def _has_breakpoint(part: Any) -> bool:
    if isinstance(part, dict):
        return "cache_control" in part or _has_breakpoint([part.get("content"), part.get("extras")])
    return isinstance(part, list) and any(map(_has_breakpoint, part))


def with_cached_prompt(messages: list[BaseMessage]) -> list[BaseMessage]:
    """The option alone caches one conversation. A breakpoint here serves all of them."""
    end = next((n for n, message in enumerate(messages) if message.type != "system"), 0)
    if not end or not (prompt := messages[end - 1]).text.strip():
        return messages
    content = [prompt.content] if isinstance(prompt.content, str) else prompt.content
    *blocks, last = ({"type": "text", "text": b} if isinstance(b, str) else b for b in content)
    marked = prompt.model_copy(update={"content": [*blocks, last | _CACHED]})
    return [*messages[: end - 1], marked, *messages[end:]]


def with_cached_tools(tools: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """They come before the prompt, which may differ by caller. A deferred one takes no mark."""
    marked = list(tools)
    for place, tool in reversed(list(enumerate(tools))):
        if "function" in tool and not tool.get("extras", {}).get("defer_loading"):
            marked[place] = tool | {"extras": tool.get("extras", {}) | _CACHED}
            break
    return marked
