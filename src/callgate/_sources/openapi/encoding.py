"""Writes arguments into a request, so that each one stays a value in its own place."""

import glob
import json
import re
import secrets
from collections.abc import Container, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote, unquote

from callgate import ToolError
from callgate._sources.keywords import as_text
from callgate._sources.openapi.media import FORM, MEDIA_TYPE, MULTIPART, is_json
from callgate._sources.openapi.operations import PLACEHOLDER, Argument, Operation, Plan

_SEPARATORS = {"spaceDelimited": "%20", "pipeDelimited": "%7C"}
_LEAVES = re.compile(r"\s*|\.\.?(;.*|\s*)", re.DOTALL)
_FIELD_PUNCTUATION = "[]$@: "
_URL_PUNCTUATION = "/{}%:@!$&'()*+,;=?"


def path_and_query(
    plan: Plan,
    values: Mapping[str, Any],
    neighbours: Iterable[Operation],
    allow_slash: Container[str],
) -> tuple[str, list[str]]:
    """The encoded path, and the query's encoded `name=value` pairs."""
    in_path = {
        argument.name: _path_value(name, argument, values.get(name), allow_slash)
        for name, argument in plan.arguments.items()
        if argument.place == "path"
    }
    # Some documents tell operations apart by a fragment or a fixed query in the path.
    pieces = PLACEHOLDER.split(plan.operation.path.partition("#")[0])
    path, _, fixed = "".join(
        in_path[piece] if index % 2 else quote(piece, safe=_URL_PUNCTUATION)
        for index, piece in enumerate(pieces)
    ).partition("?")
    if in_path:
        _refuse_other_routes(plan.operation, path, neighbours)
    query = [fixed] if fixed else []
    for name, argument in plan.arguments.items():
        if argument.place == "query":
            query += _pairs(argument.name, values.get(name), argument.encoding)
    return path, query


def body(plan: Plan, values: Mapping[str, Any]) -> tuple[str, bytes] | None:
    """The body's content type and bytes, if there is one to send."""
    given = [(plan.arguments[name], value) for name, value in values.items()]
    fields = [(argument, value) for argument, value in given if argument.place == "field"]
    whole = [value for argument, value in given if argument.place == "body"]
    if not plan.media_type or not (fields or whole or plan.body_required):
        return None
    content = whole[0] if whole else {argument.name: value for argument, value in fields}
    if is_json(plan.media_type):
        kind = "application/json" if "*" in plan.media_type else plan.media_type
        return kind, json.dumps(content, ensure_ascii=False, allow_nan=False).encode()
    if not plan.media_type.startswith((FORM, MULTIPART)):
        return plan.media_type.replace("/*", "/plain"), _text(content).encode()
    is_form = plan.media_type.startswith(FORM)
    parts = [
        part
        for name, value in content.items()
        for part in _parts(name, value, plan.encodings.get(name, {}), is_form)
    ]
    return (FORM, "&".join(pair for pair, _ in parts).encode()) if is_form else _multipart(parts)


def _parts(
    name: str, value: Any, encoding: Mapping[str, Any], is_form: bool
) -> Iterator[tuple[str, str]]:
    """A field as its Encoding Object says: encoded `name=value` pairs, each with its type."""
    if encoding.keys() & {"style", "explode", "allowReserved"}:
        yield from ((pair, "") for pair in _pairs(name, value, encoding))
        return
    listed = map(str.strip, as_text(encoding.get("contentType")).split(","))
    kind = next((kind for kind in listed if MEDIA_TYPE.fullmatch(kind) and "*" not in kind), "")
    repeats = isinstance(value, list) and not (is_form and is_json(kind))
    for item in value if repeats else [value]:
        if isinstance(item, dict | list):
            yield f"{escape(name)}={escape(item)}", kind if is_json(kind) else "application/json"
        elif item is not None:
            # Some documents declare a string that holds JSON already.
            is_quoted = is_json(kind) and isinstance(item, str) and not item.startswith(("{", "["))
            yield f"{escape(name)}={escape(json.dumps(item) if is_quoted else item)}", kind


def escape(value: object) -> str:
    return quote(_text(value), safe="")


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():  # JSON Schema admits 7.0 as an integer
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _path_value(name: str, argument: Argument, value: Any, allow_slash: Container[str]) -> str:
    style, explode = argument.encoding.get("style"), argument.encoding.get("explode") is True
    if isinstance(value, dict):
        items = [f"{escape(k)}{'=' if explode else ','}{escape(v)}" for k, v in value.items()]
    else:
        items = [escape(item) for item in (value if isinstance(value, list) else [value])]
    if style == "matrix":
        lead = ";" if explode and isinstance(value, dict) else f";{escape(argument.name)}="
    else:
        lead = "." if style == "label" else ""
    text = lead + (lead if lead and explode else ",").join(items)
    # Many servers decode an escaped slash before they route, so look at what they would see.
    if value is None or any(_LEAVES.fullmatch(part) for part in _segments(text)):
        raise ToolError(f"{name} is part of the path: it cannot be empty or lead elsewhere.")
    if len(_segments(text)) > 1 and not (argument.name in allow_slash or argument.expects_slash):
        # The longer path could be a route that the document does not list.
        raise ToolError(f"{name} cannot hold a slash, as the developer has not set allow_slash.")
    return text


def _segments(path: str) -> list[str]:
    return unquote(path).replace("\\", "/").lower().split("/")


def _refuse_other_routes(own: Operation, path: str, neighbours: Iterable[Operation]) -> None:
    """Stop `/users/{name}` from becoming `/users/logout`, or `/users/{name}/password`."""
    segments = _segments(path.rstrip("/"))
    gained_segments = len(segments) > len(path.rstrip("/").split("/"))
    for other in (other for other in neighbours if other.method == own.method):
        patterns = PLACEHOLDER.sub("*", glob.escape(other.path.lower().rstrip("/"))).split("/")
        if (
            len(patterns) == len(segments)
            and all(map(fnmatchcase, segments, patterns))
            and (gained_segments or _fixed_length(other) > _fixed_length(own))
        ):
            raise ToolError("These arguments would make the path that of another operation.")


def _fixed_length(operation: Operation) -> int:
    """Of two routes that match a path, servers take the one that spells out more of it."""
    return len(PLACEHOLDER.sub("", operation.path.rstrip("/")))


def _pairs(name: str, value: Any, encoding: Mapping[str, Any]) -> list[str]:
    if value is None:
        return []
    if "content" in encoding:
        return [f"{escape(name)}={escape(value)}"]
    style = encoding.get("style", "form")
    explode = encoding.get("explode", style == "form")
    items = list(value.values()) if isinstance(value, dict) else value
    if not isinstance(items, list):
        return [f"{escape(name)}={escape(value)}"]
    # OpenAPI leaves nested values undefined. Brackets are what PHP, Rails and Express read.
    if style == "deepObject" or any(isinstance(item, dict | list) for item in items):
        return list(_bracketed(name, value))
    if explode:
        named = value.items() if isinstance(value, dict) else ((name, item) for item in items)
        return [f"{escape(key)}={escape(item)}" for key, item in named if item is not None]
    if isinstance(value, dict):
        items = [part for pair in value.items() for part in pair]
    joined = _SEPARATORS.get(style, ",").join(map(escape, items))
    return [f"{escape(name)}={joined}"] if items else []


def _bracketed(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bracketed(f"{name.removesuffix('[]')}[{key}]", item)
    elif value is not None:
        yield f"{escape(name)}={escape(value)}"


def _multipart(parts: Iterable[tuple[str, str]]) -> tuple[str, bytes]:
    boundary, text = secrets.token_hex(16), []
    for pair, kind in parts:
        name, value = map(unquote, pair.split("="))
        typed = f"Content-Type: {kind}\r\n" if kind else ""
        named = f'Content-Disposition: form-data; name="{quote(name, _FIELD_PUNCTUATION)}"'
        text.append(f"--{boundary}\r\n{named}\r\n{typed}\r\n{value}\r\n")
    return f"{MULTIPART}; boundary={boundary}", f"{''.join(text)}--{boundary}--\r\n".encode()
