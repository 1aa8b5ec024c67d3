"""The content blocks of a LangChain reply. They are stored beside its text, and sent back."""

import json
from typing import Any

from langchain_core.messages import ToolCall

from callgate._models.reasoning import split

REASONING = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_CALLS = ("function_call", "tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call")


def kind_of(block: Any) -> str:
    """Its type, except that Responses' remarks between steps are "commentary" and not "text"."""
    if not isinstance(block, dict):
        return "text"
    phase = block.get("phase") or (block.get("extras") or {}).get("phase")
    return "commentary" if phase == "commentary" else str(block.get("type"))


def text_of(block: Any) -> str:
    return block if isinstance(block, str) else block.get("text") or ""


def with_text(blocks: list[Any], text: str) -> list[Any]:
    """Middleware may have edited the reply's text, as to redact it. The blocks then follow."""
    said = "".join(text_of(block) for block in blocks if kind_of(block) == "text")
    if text in (said, split(said).answer):
        return blocks
    kept = [block for block in blocks if kind_of(block) not in ("text", "commentary")]
    at = next((n for n, block in enumerate(kept) if kind_of(block) in _CALLS), len(kept))
    return [*kept[:at], *([{"type": "text", "text": text}] if text else []), *kept[at:]]


def with_calls(blocks: list[Any], calls: list[ToolCall]) -> list[Any] | None:
    """With the ids and arguments that the calls really have. `None` if they do not match up."""
    places = [n for n, block in enumerate(blocks) if kind_of(block) in _CALLS]
    if places and len(places) != len(calls):
        return None
    blocks = list(blocks)
    for place, call in zip(places, calls, strict=False):
        block = {**blocks[place], "name": call["name"]}
        if block["type"] == "function_call":  # OpenAI's Responses
            arguments = json.dumps(call["args"], ensure_ascii=False)
            block |= {"call_id": call["id"], "arguments": arguments}
        elif block["type"] == "tool_use":  # Anthropic
            block |= {"id": call["id"], "input": call["args"]}
            block.pop("partial_json", None)
        else:
            block |= call
        blocks[place] = block
    return blocks


def without_reasoning(blocks: list[Any]) -> list[Any]:
    """Responses looks for the reasoning of any call or text that still has its item's id."""
    tied = ("function_call", "text", "commentary")
    return [
        {key: value for key, value in block.items() if key != "id"}
        if isinstance(block, dict) and kind_of(block) in tied
        else block
        for block in blocks
        if kind_of(block) not in REASONING
    ]
