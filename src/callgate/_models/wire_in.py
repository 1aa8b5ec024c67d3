"""Reads a Chat Completions reply, or one event of its stream."""

import json
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import UsageMetadata

from callgate._models.calls import Fragment
from callgate._models.draft import Piece
from callgate._models.faults import Diagnosis, TransientError

REPLY_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
CALL_FIELDS = ("extra_content", "thought_signature", "provider_specific_fields")
_METADATA = {"model": "model_name", "service_tier": "service_tier"}


def read_event(event: Any, diagnosis: Diagnosis) -> Piece:
    """Raises `ModelError` for an error, which servers also send under HTTP 200."""
    try:
        if isinstance(event, list) or event.get("error") or event.get("object") == "error":
            raise diagnosis.of_response(200, event)
        # Azure sends events with no choice, and choices with no delta.
        choice = (event.get("choices") or [{}])[0]
        if choice.get("error"):
            raise diagnosis.of_response(200, choice)
        message = choice.get("delta") or choice.get("message") or {}
        calls = message.get("tool_calls") or ()
        if not calls and message.get("function_call"):
            calls = [{"function": message["function_call"]}]
        streamed = bool(choice.get("delta"))
        usage = event.get("usage") or (event.get("x_groq") or {}).get("usage")
        metadata = {name: event[key] for key, name in _METADATA.items() if event.get(key)}
        return Piece(
            text=_text(message.get("content")),
            refusal=_text(message.get("refusal")),
            fragments=[
                read_call(call, call.get("index") if streamed else position)
                for position, call in enumerate(calls)
            ],
            fields={name: message[name] for name in REPLY_FIELDS if message.get(name) is not None},
            finish=str(choice.get("finish_reason") or ""),
            usage=_usage(usage),
            metadata=metadata | _cost(usage) if usage else metadata,
            reasoning=reasoning_in(message),
        )
    except (AttributeError, LookupError, TypeError):
        raise _not_a_completion(diagnosis.quote(str(event))) from None


def parse_json(data: bytes, diagnosis: Diagnosis) -> Any:
    text = data.decode("utf-8-sig", "replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise _not_a_completion(diagnosis.quote(text) or "no content") from None


def _not_a_completion(excerpt: str) -> TransientError:
    return TransientError(f"the reply is not a chat completion ({excerpt}). Check the base URL.")


def read_call(call: Mapping[str, Any], slot: object) -> Fragment:
    function = call.get("function") or {}
    return Fragment(
        slot if isinstance(slot, int) else None,
        "" if call.get("id") in (None, "null") else str(call["id"]),
        str(function.get("name") or ""),
        as_json_text(function.get("arguments")),
        {name: call[name] for name in CALL_FIELDS if call.get(name)},
    )


def reasoning_in(message: Mapping[str, Any]) -> str:
    """The first form that a message has, as some servers send the same words in two."""
    for name in ("reasoning_content", "reasoning"):
        if (words := message.get(name)) and isinstance(words, str):
            return words
    match message:
        case {"reasoning_details": [*details]} if details:  # OpenRouter
            words = (d.get("text") or d.get("summary") for d in details if isinstance(d, dict))
            return "".join(each for each in words if isinstance(each, str))
        case {"content": [*parts]}:  # Mistral
            return "".join(_text(part.get("thinking")) for part in parts)
    return ""


def as_json_text(arguments: object) -> str:
    """Some servers send arguments already parsed. They get the same checks as the others."""
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return json.dumps(arguments, default=str)


def _text(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    # Mistral's reasoning models send a list of parts.
    return "".join(part["text"] for part in content if part.get("type") == "text")


def _usage(usage: object) -> UsageMetadata | None:
    if not isinstance(usage, dict):
        return None
    sent, received = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    if not sent or received is None:  # no prompt is empty: a server that says 0 did not count
        return None
    # Gemini counts its thinking, which is billed as output, in the total alone.
    received = max(received, (_count(usage, "total_tokens") or 0) - sent)
    read: UsageMetadata = {
        "input_tokens": sent,
        "output_tokens": received,
        "total_tokens": sent + received,
    }
    details = usage.get("prompt_tokens_details")
    cached = (
        _count(details, "cached_tokens")
        or _count(usage, "prompt_cache_hit_tokens")
        or _count(usage, "num_cached_tokens")
    )
    if cached:
        read["input_token_details"] = {"cache_read": cached}
    if written := _count(details, "cache_write_tokens"):
        read.setdefault("input_token_details", {})["cache_creation"] = written
    if reasoning := _count(usage.get("completion_tokens_details"), "reasoning_tokens"):
        read["output_token_details"] = {"reasoning": reasoning}
    return read


def _cost(usage: Any) -> dict[str, float]:
    """With the user's own vendor key, OpenRouter's `cost` is its fee alone."""
    match usage:
        case {
            "is_byok": True,
            "cost": int() | float() as fee,
            "cost_details": {"upstream_inference_cost": int() | float() as rest},
        }:
            return {"cost": round(fee + rest, 12)}
        case {"cost": int() | float() as cost}:
            return {"cost": cost}
    return {}


def _count(usage: object, name: str) -> int | None:
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if isinstance(count, int) and 0 <= count < 2**31 else None
