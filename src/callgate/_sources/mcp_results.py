"""What the model reads of an MCP result."""

import json
from contextlib import suppress
from typing import Any

from mcp import types

from callgate import ToolError
from callgate._sources.credentials import Redactor
from callgate._sources.keywords import as_list


def result(answer: types.CallToolResult, redactor: Redactor) -> Any:
    """The text and the structured content, unless one repeats the other. Bytes are only named."""
    found: Any
    texts = [_text(block) for block in answer.content]
    if answer.structured_content in (None, {}):
        found = "\n".join(texts)
    else:
        found = _without_bytes(answer)
        # An SDK wraps a value that is no object in one, and gives each item of a list a block.
        values = list(found.values()) if isinstance(found, dict) else [found]
        said = set(map(_spelt, [found, *values, *(i for v in values for i in as_list(v))]))
        if text := "\n".join(text for text in texts if _spelt(text) not in said):
            both = [("content", text), ("structuredContent", found)]
            found = dict(sorted(both, key=lambda pair: len(str(pair))))  # a cut spares the shorter
    found = redactor.data(found)
    if answer.is_error:
        reason = found if isinstance(found, str) else json.dumps(found, ensure_ascii=False)
        raise ToolError(reason or "The tool failed, and the MCP server did not say why.")
    return {"ok": True} if found == "" else found


def _spelt(value: Any) -> str:
    """The same for a value and for any JSON text of it."""
    with suppress(ValueError, TypeError, RecursionError):
        value = json.loads(value)
    return json.dumps(value, sort_keys=True)


def _without_bytes(answer: types.CallToolResult) -> Any:
    holders = [getattr(block, "resource", block) for block in answer.content]
    blobs = {getattr(holder, "data", getattr(holder, "blob", "")) for holder in holders} - {""}

    def hide(node: dict[str, Any]) -> dict[str, Any]:
        own = "mimeType" in node and ("data" if node.get("type") in ("image", "audio") else "blob")
        keys = (k for k, v in node.items() if isinstance(v, str) and (k == own or v in blobs))
        return node | dict.fromkeys(keys, "[not shown]")

    return json.loads(json.dumps(answer.structured_content), object_hook=hide)


def _text(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        return f"[{block.name}: {block.uri}]"
    if isinstance(block, types.EmbeddedResource):
        return getattr(block.resource, "text", f"[binary content of {block.resource.uri}]")
    return f"[{block.mime_type} content, not shown]"
