"""Turns someone else's schema into plain JSON Schema 2020-12 of a bounded size.

Whatever is dropped or cut off makes the result accept more, never less: the server still has the
last word on a request.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import reduce
from typing import Any
from urllib.parse import unquote

from callgate._sources.keywords import Detail, Schema, as_list, as_text, merge, own_keywords, repair

_DEFINITION_BYTES = 30_000
_ENVELOPE_BYTES = 250  # the tool's name, and the keys around its schema
_NODES = 3_000  # more than fit, so references that multiply are given up on early
_DETAILS = (
    Detail(depth=16, description_chars=1000, enum_values=2000),
    Detail(depth=6, description_chars=300, enum_values=500),
    Detail(depth=4, description_chars=200, enum_values=300),
    Detail(depth=3, description_chars=120, enum_values=100),
    Detail(depth=2, description_chars=80, enum_values=50),
    Detail(depth=1, description_chars=60, enum_values=20),
    Detail(depth=1, description_chars=0, enum_values=0),
    Detail(depth=0, description_chars=0, enum_values=0),
)


class UnusableError(Exception):
    """One operation cannot become a tool. The message says why."""


class _TooLargeError(Exception):
    pass


def lookup(document: Mapping[str, Any], reference: str) -> Any:
    """What a reference points to. `None` if it dangles or leaves the document."""
    if reference != "#" and not reference.startswith("#/"):
        return None
    node: Any = document
    for token in reference.split("/")[1:]:
        key = unquote(token).replace("~1", "/").replace("~0", "~")
        try:
            node = node[int(key) if isinstance(node, list) else key]
        except (LookupError, TypeError, ValueError):
            return None
    return node


def resolve(document: Mapping[str, Any], node: object) -> Schema | None:
    """The object itself, or the one at the end of its chain of references."""
    overrides: Schema = {}
    for _ in range(50):
        if not isinstance(node, dict):
            break
        if "$ref" not in node:
            return node | overrides
        overrides = {key: value for key, value in node.items() if key != "$ref"} | overrides
        node = lookup(document, as_text(node["$ref"]))
    return None


class Schemas:
    """The schemas of one document."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        self.document = document
        self._shared: dict[tuple[str, int, Detail], tuple[Schema, int]] = {}

    def fit(self, description: str, build: Callable[["Converter"], Schema]) -> Schema:
        """Build a schema in less and less detail, until its tool's definition is small enough."""
        room = _DEFINITION_BYTES - _ENVELOPE_BYTES - len(json.dumps(description))
        for detail in _DETAILS:
            with suppress(_TooLargeError, RecursionError):
                schema = build(Converter(self, detail, outermost=True))
                if len(json.dumps(schema)) <= room:
                    return schema
        raise UnusableError("its arguments do not fit in 30 kB")

    def shared(self, reference: str, depth: int, detail: Detail) -> tuple[Schema, int]:
        """A component and its count of nodes, converted once for all the operations that use it."""
        key = (reference, depth, detail)
        if key not in self._shared:
            converter, schema = Converter(self, detail, outermost=False), {}
            with suppress(_TooLargeError):
                schema = converter.convert(lookup(self.document, reference), depth)
            self._shared[key] = (schema, converter.nodes)
        return self._shared[key]


class Converter:
    """Converts at one level of detail, with references written out, as some providers need."""

    def __init__(self, schemas: Schemas, detail: Detail, *, outermost: bool) -> None:
        self.nodes = 0
        self._schemas = schemas
        self._detail = detail
        self._outermost = outermost
        self._enclosing: set[int] = set()

    def convert(self, node: object, depth: int = 0) -> Schema:
        if not isinstance(node, dict):
            return {}
        self._count(1)
        own = own_keywords(node, self._detail)
        if id(node) in self._enclosing:  # a cycle, by reference or by YAML alias
            again = own | {"description": "Nested, in the same form as the enclosing one."}
            return repair(again, nullable=node.get("nullable") is True)
        self._enclosing.add(id(node))
        parts = [self.convert(part, depth) for part in as_list(node.get("allOf"))]
        if isinstance(node.get("$ref"), str):
            parts.append(self._referenced(node["$ref"], depth))
        if depth < self._detail.depth:
            own |= self._nested_keywords(node, depth + 1)
        self._enclosing.remove(id(node))
        return repair(reduce(merge, [*parts, own]), nullable=node.get("nullable") is True)

    def _count(self, nodes: int) -> None:
        self.nodes += nodes
        if self.nodes > _NODES:
            raise _TooLargeError

    def _referenced(self, reference: str, depth: int) -> Schema:
        if not self._outermost:  # where a cycle is cut depends on what encloses it
            return self.convert(lookup(self._schemas.document, reference), depth)
        schema, nodes = self._schemas.shared(reference, depth, self._detail)
        self._count(nodes)
        return schema

    def _nested_keywords(self, node: Schema, depth: int) -> Schema:
        schema: Schema = {}
        if isinstance(node.get("properties"), dict):
            schema["properties"] = {
                str(name): self.convert(child, depth) for name, child in node["properties"].items()
            }
        if required := [name for name in as_list(node.get("required")) if isinstance(name, str)]:
            schema["required"] = list(dict.fromkeys(required))
        extra = "patternProperties" in node or node.get("additionalProperties")
        if isinstance(extra, dict):
            schema["additionalProperties"] = self.convert(extra, depth) or True
        elif isinstance(extra, bool):
            schema["additionalProperties"] = extra
        if positions := as_list(node.get("prefixItems")):
            schema["prefixItems"] = [self.convert(item, depth) for item in positions]
        if "items" in node:
            schema["items"] = self.convert(node["items"], depth)
        # Real `oneOf` branches often overlap, and cut ones always do, so it would refuse too much.
        if branches := as_list(node.get("anyOf")) or as_list(node.get("oneOf")):
            schema["anyOf"] = [self.convert(branch, depth) for branch in branches]
        return schema
