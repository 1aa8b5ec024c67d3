"""What a tool's return value becomes for the model. docs/gate.md lists the kinds."""

import json
from base64 import b64decode, b64encode
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from types import SimpleNamespace
from typing import Any

from langchain_core.messages import ToolMessage, convert_to_messages
from langchain_core.messages.tool import ToolOutputMixin
from pydantic_core import to_json

from callgate._core.results import Result, encodable, failure, kept_json

_MEDIA = ("image", "image_url", "input_image", "audio", "input_audio", "video", "file", "document")


class UnshowableError(Exception):
    """The tool ran to its end, but what it returned is not data."""


def result_of(value: object, artifact: object = None) -> Result:
    if commands := _commands(value):
        return _of_commands(commands, artifact)
    if isinstance(value, ToolMessage):
        if value.status == "error":
            return failure("error", "TOOL_ERROR", value.text)
        artifact, value = value.artifact, value.content
    if isinstance(value, str):
        body, as_json = encodable(value), None
    else:
        try:
            as_json = _json(value)
        except (ValueError, TypeError, RecursionError) as error:
            raise UnshowableError(f"Return data, not this {type(value).__name__}.") from error
        if '"goto":' in as_json and _holds_command(value):
            raise UnshowableError("Return a Command by itself, and not inside other data.")
        body, as_json = _without_media(value) or as_json, kept_json(as_json)
    artifact_json = "null"
    if artifact is not None:
        with suppress(Exception):  # it is not for the model, so it need not be data
            artifact_json = kept_json(_json(artifact))
    return Result(
        "ok", body, value_json=as_json, artifact_json=artifact_json, returned=(value, artifact)
    )


def _commands(value: object) -> list[Any]:
    """What the tool returned for a graph: a `Command`, or a list of those and of messages."""
    items = list(value) if isinstance(value, list | tuple) else [value]
    if any(isinstance(item, ToolOutputMixin) for item in items[:100]):
        return [] if isinstance(value, ToolMessage) else items
    return []


def _holds_command(value: Any) -> bool:
    if isinstance(value, ToolOutputMixin | str):
        return hasattr(value, "goto")
    inside = value.values() if isinstance(value, Mapping) else value
    inside = inside if isinstance(inside, Collection) else getattr(value, "__dict__", {}).values()
    return any(map(_holds_command, inside))


def _of_commands(items: list[Any], artifact: object) -> Result:
    """The model reads only the tool's message. The rest is the graph's own state."""
    from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

    said: list[Any] = []
    for item in items:
        update = [item] if isinstance(item, ToolMessage) else getattr(item, "update", None)
        found: Any = update.get("messages", []) if isinstance(update, dict) else update
        found = getattr(found, "messages", found)  # a state that is a class
        with suppress(ValueError, TypeError, KeyError, NotImplementedError):
            said += convert_to_messages(found if isinstance(found, list) else [found])
    own = [message for message in said if isinstance(message, ToolMessage)]
    result = result_of(own[-1] if own else "Done.", artifact)
    kept = None
    with suppress(TypeError):  # only a resume needs it
        kept = b64encode(JsonPlusSerializer().dumps_typed(items)[1]).decode()
    return replace(result, command=kept, commands=tuple(items))


def commands_of(result: Result) -> Sequence[Any]:
    if result.commands or not result.command:
        return result.commands
    from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

    return list(JsonPlusSerializer().loads_typed(("msgpack", b64decode(result.command))))


def _json(value: object) -> str:
    try:
        return to_json(value, bytes_mode="base64", inf_nan_mode="strings", fallback=_data).decode()
    except ValueError:
        # Pydantic refuses half of a surrogate pair, and pandas' missing time.
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_leaf)
        return encodable(text)


def _leaf(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if type(value).__name__ == "NaTType":
        return None
    return json.loads(to_json(value, bytes_mode="base64", inf_nan_mode="strings", fallback=_data))


def _data(value: Any) -> Any:
    """The data in an object that Pydantic does not know. No library is imported to find out."""
    library = type(value).__module__.partition(".")[0]
    if library == "pandas" and hasattr(value, "to_json"):
        return _pandas(value)
    if library == "pandas" and type(value).__name__ == "NAType":
        return None
    if library == "numpy" and getattr(getattr(value, "dtype", None), "kind", "") in ("m", "M"):
        return value.astype(str).tolist()  # else nanoseconds would come as a bare number
    for method in ("to_dicts", "to_pylist", "tolist", "to_list", "_asdict"):
        if hasattr(type(value), method):  # Polars, Arrow, NumPy, a database's row
            return getattr(value, method)()
    if isinstance(value, Mapping) or hasattr(type(value), "keys"):
        return dict(value)
    if isinstance(value, SimpleNamespace):
        return vars(value)
    if hasattr(value, "__attrs_attrs__"):
        return {field.name: getattr(value, field.name) for field in value.__attrs_attrs__}
    if isinstance(value, Collection):
        return list(value)
    if not any("__str__" in vars(kind) for kind in type(value).__mro__[:-1]):
        # Its attributes could hold a secret.
        raise TypeError(f"A {type(value).__name__} has no JSON form and no __str__.")
    return str(value)


def _pandas(table: Any) -> Any:
    """A frame as its rows, with the index unless that only numbers them; a series as a mapping."""
    numbered = table.index.names == [None] and list(table.index) == list(range(len(table)))
    if table.ndim == 1 and not numbered and table.index.is_unique:
        return dict(zip(map(str, table.index), _pandas(table.reset_index(drop=True)), strict=True))
    if not numbered:
        table = table.reset_index(allow_duplicates=True)
    orient = "records" if table.ndim == 1 or table.columns.is_unique else "split"
    cells = table.astype(object).where(table.notna(), None)
    if table.ndim == 1:
        return cells.tolist()
    return cells.to_dict(orient)


def _without_media(value: object) -> str | None:
    """Content blocks as their text, with each image or file named. `None` for other data."""
    blocks = value if isinstance(value, list | tuple) else [value]
    if not any(map(_is_media, blocks)):
        return None
    return encodable("\n".join(map(_block_text, blocks)))


def _is_media(block: object) -> bool:
    if not isinstance(block, dict) or block.get("type") not in _MEDIA:
        return False
    inner = _payload(block)
    inline = "base64" in inner or ("data" in inner and _format(inner))
    return bool(inline) or str(inner["url"]).startswith("data:") or block["type"] == "image_url"


def _format(payload: dict[str, Any]) -> str | None:
    keys = ("mime_type", "mimeType", "media_type", "format")
    return next((str(payload[key]) for key in keys if payload.get(key)), None)


def _payload(block: dict[str, Any]) -> dict[str, Any]:
    inner = block.get("source") or block.get(block["type"]) or block.get("image_url") or block
    if not isinstance(inner, dict):
        return {"url": inner}
    return {"url": inner.get("file_data"), **inner}


def _block_text(block: Any) -> str:
    if _is_media(block):
        inner = _payload(block)
        address = str(inner["url"] or "").removeprefix("data:").partition(";base64")[0][:300]
        name = " ".join(filter(None, (inner.get("filename"), _format(inner), address)))
        return f"[{block['type'].removesuffix('_url')}, not shown: {name}]"
    if isinstance(block, dict) and block.get("type") == "text":
        return str(block.get("text", ""))
    return block if isinstance(block, str) else _json(block)
