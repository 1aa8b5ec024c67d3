"""Reads an OpenAPI document from a file, a URL or a mapping."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import yaml
from yarl import URL

from callgate import ToolError, UsageError
from callgate._sources.keywords import as_text
from callgate._sources.openapi.http import Request, exchange
from callgate._util.background import wait

Source: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]

_MAX_BYTES = 50_000_000
_MAX_NESTING = 200


class ProtectedError(UsageError):
    """The document's host asks for credentials."""


def address(source: Source) -> URL | None:
    """The source as a URL, if it is one."""
    is_url = isinstance(source, str) and source.lower().startswith(("http://", "https://"))
    return web_url(str(source), "The document's URL") if is_url else None


def web_url(text: str, what: str) -> URL:
    try:
        url = URL(text.strip())
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise UsageError(f"{what} must look like https://api.example.com/v1.")
    if url.user or url.password:
        raise UsageError(f"{what} holds a credential: pass that in `headers`.")
    return url


def load(source: Source, headers: Mapping[str, str]) -> Mapping[str, Any]:
    if isinstance(source, Mapping):
        return _checked(source, "The document")
    if not isinstance(source, str | os.PathLike):
        raise UsageError("openapi_tools takes a file's path, a URL, or the document as a dict.")
    url = address(source)
    label = str(url.with_query(None)) if url else repr(os.fspath(source)[:200])
    try:
        content = _download(url, headers) if url else _read(Path(source).expanduser())
    except (OSError, ToolError, ProtectedError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error).rstrip(".")
        kind = ProtectedError if isinstance(error, ProtectedError) else UsageError
        raise kind(f"Cannot read {label}: {reason}.") from None
    if content is None:
        raise UsageError(f"{label} is larger than {_MAX_BYTES // 1_000_000} MB.")
    try:
        return _checked(_parse(content), label)
    except (yaml.YAMLError, RecursionError, ValueError, LookupError) as error:
        if content.lstrip()[:1] == b"<":
            return _checked(None, label)
        reason = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise UsageError(f"{label} is not valid JSON or YAML: {reason}") from None


def _read(path: Path) -> bytes | None:
    with path.open("rb") as file:
        content = file.read(_MAX_BYTES + 1)
    return content if len(content) <= _MAX_BYTES else None


def _download(url: URL, headers: Mapping[str, str]) -> bytes | None:
    response, body = wait(exchange(Request("GET", url, headers), limit=_MAX_BYTES, seconds=30))
    if response.status >= 300:
        kind = ProtectedError if response.status in (401, 403) else ToolError
        raise kind(f"the server answered HTTP {response.status}")
    return body


def _checked(document: object, label: str) -> Mapping[str, Any]:
    if isinstance(document, Mapping) and "swagger" in document:
        raise UsageError(f"{label} is Swagger 2.0: convert it to OpenAPI 3 first.")
    if not isinstance(document, Mapping) or not as_text(document.get("openapi")).startswith("3"):
        raise UsageError(
            f"{label} is not an OpenAPI 3 document. Give the JSON or YAML itself, such as"
            " /openapi.json, and not a page that displays it."
        )
    return document


def _parse(content: bytes) -> object:
    try:
        return json.loads(content)
    except ValueError:
        pass
    # libyaml builds nodes recursively, so deep nesting would crash the process.
    depth = 0
    for event in yaml.parse(content, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_NESTING:
            raise yaml.YAMLError(f"it nests more than {_MAX_NESTING} levels deep")
    return yaml.load(content, _Loader)


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """YAML 1.2, as OpenAPI requires. PyYAML's 1.1 reads NO as false and 12:30 as 750."""

    yaml_implicit_resolvers: ClassVar[dict[str | None, Any]] = {
        None: [
            (f"tag:yaml.org,2002:{tag}", re.compile(rf"(?:{pattern})\Z"))
            for tag, pattern in (
                ("null", "~|null|Null|NULL|"),
                ("bool", "true|True|TRUE|false|False|FALSE"),
                ("int", "[-+]?(0|[1-9][0-9]{0,99})"),
                ("float", r"[-+]?([0-9]*\.[0-9]+([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)"),
                ("merge", "<<"),
            )
        ]
    }

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self._spare_keys = len(content) + 500_000

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """An alias shares what it names, but `<<` copies it, so a chain of them multiplies keys."""
        super().flatten_mapping(node)
        self._spare_keys -= len(node.value)
        if self._spare_keys < 0:
            raise yaml.YAMLError("its merges (<<) repeat too many keys")

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[str, Any]:
        """Keys are text, as in JSON, so that a reference can reach one such as 404."""
        self.flatten_mapping(node)
        return {
            key.value: self.construct_object(value, deep)
            for key, value in node.value
            if isinstance(key, yaml.ScalarNode)
        }
