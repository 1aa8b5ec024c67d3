"""Stands between `ChatOpenAI` and OpenAI's SDK, through the model's public client fields.

Requests go by the SDK's `post`. Its `create` walks the type of each message and tool, which changes
nothing in plain JSON and takes a third of a step.

Chat Completions replies are read here. langchain-openai loses the order of valid and invalid calls,
reads `[]` as no arguments, raises on other arrays, and drops reasoning and a streamed refusal.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from functools import partial
from types import MethodType, SimpleNamespace
from typing import Any

import httpx2
from openai import AsyncOpenAI, AsyncStream
from openai.resources.chat import AsyncCompletions

from callgate._models.draft import Piece
from callgate._models.reader import READER, Reader
from callgate._models.wire_in import parse_json
from callgate._models.wire_out import encode

Create = Callable[..., Awaitable[Any]]
"""Gives what the SDK's `with_raw_response.create` does: `headers`, and `parse()` for the reply."""

_SDK_OPTIONS = {"extra_headers", "extra_query", "timeout"}


def with_own_clients(model: Any) -> Any:
    """A copy of a `ChatOpenAI`, to be asked while `READER` is set."""
    chat, root = model.async_client, model.root_async_client
    if not isinstance(chat, AsyncCompletions):
        return model.model_copy()
    direct = type(root) is AsyncOpenAI and chat is root.chat.completions  # Azure's edits the URL
    create: Create = chat.with_raw_response.create
    if direct:
        create = partial(_post, root, chat, "chat/completions", object, dict)
    clients = {"async_client": _with_create(chat, partial(_read, create))}
    if direct and model.use_responses_api:
        from openai.types.responses import Response, ResponseStreamEvent

        types = ResponseStreamEvent, Response.model_construct
        create = partial(_post, root, root.responses, "responses", *types)
        clients["root_async_client"] = _Proxy(root, responses=_with_create(root.responses, create))
    return model.model_copy(update=clients)


class _Proxy:
    """`target`, with some attributes replaced."""

    def __init__(self, target: Any, **replaced: Any) -> None:
        self._target = target
        vars(self).update(replaced)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._target, name)


def _with_create(resource: Any, create: Create) -> _Proxy:
    async def parsed(**payload: Any) -> Any:
        return (await create(**payload)).parse()

    raw = _Proxy(resource.with_raw_response, create=create)
    return _Proxy(resource, create=parsed, with_raw_response=raw)


async def _post(
    root: Any, resource: Any, path: str, event: Any, whole: Callable[..., Any], /, **payload: Any
) -> Any:
    if payload.keys() & _SDK_OPTIONS or _is_patched(resource.create):
        return await resource.with_raw_response.create(**payload)
    extra = payload.pop("extra_body", None) or {}
    options = {"security": {"bearer_auth": True}}  # as `create` has it: never the admin key
    url = f"{str(root.base_url).rstrip('/')}/{path}"  # the SDK's way to join them is slow
    post = partial(root.post, url, content=encode(payload | extra), options=options)
    if payload.get("stream"):
        stream = await post(cast_to=object, stream=True, stream_cls=AsyncStream[event])
        return SimpleNamespace(headers=stream.response.headers, parse=lambda: stream)
    response = await post(cast_to=httpx2.Response)
    body = parse_json(response.content, READER.get().diagnosis)
    reply = whole(**body) if isinstance(body, dict) else body
    return SimpleNamespace(headers=response.headers, parse=lambda: reply)


def _is_patched(create: Any) -> bool:
    """Tracers and test doubles wrap `create`, and expect it to be called."""
    module = (
        getattr(create, "__globals__", {}).get("__name__", "") if type(create) is MethodType else ""
    )
    return not module.startswith("openai.")


async def _read(create: Create, /, **payload: Any) -> Any:
    reader, response = READER.get(), await create(**payload)
    reply = (_stream if payload.get("stream") else _completion)(reader, response.parse())
    return _Proxy(response, parse=lambda: reply)


def _as_json(event: Any) -> Any:
    return event.model_dump(warnings=False) if hasattr(event, "model_dump") else event


@asynccontextmanager
async def _stream(reader: Reader, stream: Any) -> AsyncIterator[AsyncIterator[Any]]:
    chunks = (_chunk(reader, each) async for each in stream)
    async with stream, aclosing(chunks):
        yield chunks


def _chunk(reader: Reader, chunk: Any) -> dict[str, Any]:
    piece = reader.read(event := _as_json(chunk))
    calls = [_call(f.id or None, f.name or None, f.arguments, f.slot) for f in piece.fragments]
    return _for_langchain(event, piece, "delta", calls)


def _completion(reader: Reader, completion: Any) -> dict[str, Any]:
    piece = reader.read(event := _as_json(completion))
    _, unreadable = reader.draft.read_calls()
    calls = [
        _call(c.id, c.name, f"invalid: {c.arguments}" if c.id in unreadable else c.arguments, slot)
        for slot, c in enumerate(reader.draft.joiner.calls)
    ]
    return _for_langchain(event, piece, "message", calls)


def _call(call_id: str | None, name: str | None, arguments: str, index: Any) -> dict[str, Any]:
    function = {"name": name, "arguments": arguments}
    return {"index": index, "id": call_id, "type": "function", "function": function}


def _for_langchain(event: Any, piece: Piece, key: str, calls: list[Any]) -> dict[str, Any]:
    """The event in its standard form, for LangChain's callbacks and cache."""
    choice = (event.get("choices") or [{}])[0]
    message = {"role": "assistant", "content": piece.text, "tool_calls": calls}
    message |= {"refusal": piece.refusal} if piece.refusal else {}
    choice = {**choice, key: message, "finish_reason": piece.finish or None}
    return {**event, "choices": [choice], "usage": event.get("usage") if piece.usage else None}
