"""Finds a document's operations, and works out what each one takes."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from callgate._sources.credentials import plain_headers
from callgate._sources.keywords import Schema, as_text, shorten, writable
from callgate._sources.names import ARGUMENT_NAME, named
from callgate._sources.openapi.media import FORM, MULTIPART, accept, body_type, is_json
from callgate._sources.schemas import Converter, Schemas, UnusableError, lookup, resolve

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_METHODS = ("get", "head", "post", "put", "patch", "delete", "options", "trace")
_SLASH_FLAGS = ("allowReserved", "x-multi-segment", "x-ms-skip-url-encoding")
_NEGATED_CLASS = re.compile(r"\[\^(\\.|[^\]\\])*\]")


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    spec: Any
    path_item: Mapping[str, Any]

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def wanted_name(self) -> str:
        declared = self.spec.get("operationId") if isinstance(self.spec, dict) else None
        if isinstance(declared, str) and re.search("[A-Za-z0-9]", declared):
            return declared
        words = re.findall(r"[^\W_]+", self.path)
        # The end of a long path is what tells it from its neighbours.
        while len(words) > 1 and len("_".join([self.method, *words])) > 64:
            del words[0]
        return "_".join([self.method.lower(), *words])


@dataclass(frozen=True)
class Argument:
    """One top-level argument of a tool, and its place in the request."""

    name: str
    """As the API knows it."""
    place: str
    """`path`, `query`, `field` (of the body) or `body` (all of it)."""
    required: bool
    schema: Schema
    encoding: Mapping[str, Any] = field(default_factory=dict)
    """A parameter's `style`, `explode` and `content`."""

    @property
    def expects_slash(self) -> bool:
        """Whether the document says that a value of this path parameter may hold a slash."""
        shown = [v for key in ("enum", "examples") for v in self.schema.get(key, ())]
        shown.append(self.schema.get("default"))
        if isinstance(listed := self.encoding.get("examples"), dict):
            shown += [entry.get("value") for entry in listed.values() if isinstance(entry, dict)]
        return (
            any(self.encoding.get(key) is True for key in _SLASH_FLAGS)
            or self.schema.get("format") == "path"
            or self.name.lower().endswith("path")
            or any("/" in as_text(value) for value in shown)
            or "/" in _NEGATED_CLASS.sub("", self.schema.get("pattern", ""))
        )


class Plan:
    """What the model is offered for an operation, and all that a request to it needs."""

    def __init__(self, schemas: Schemas, operation: Operation) -> None:
        if not isinstance(operation.spec, dict):
            raise UnusableError("the document does not describe it")
        self.operation = operation
        self.description = _description(operation)
        self.gaps: list[str] = []
        self.arguments: dict[str, Argument] = {}
        self._document = document = schemas.document
        self.keys = _api_keys(document)
        self._parameters = self._read_parameters()
        in_headers = {spec["name"]: spec for spec in self._parameters if spec["in"] == "header"}
        self.idempotency_header = next((n for n in in_headers if "idempotency" in n.lower()), None)
        self.constant_headers = _constant_headers(document, in_headers)
        if (body := resolve(document, operation.spec.get("requestBody") or {})) is None:
            raise UnusableError("its body is defined outside the document, or nowhere")
        self._body, content = body, body.get("content") or {}
        self.body_required = self._body.get("required") is True
        self.media_type = body_type(content, document)
        self._media: Schema = content.get(self.media_type) or {}
        self.encodings = {k: dict(v or {}) for k, v in (self._media.get("encoding") or {}).items()}
        self.constant_headers["Accept"] = accept(document, operation.spec, self.media_type)
        self.schema = schemas.fit(self.description, self._build)

    def _read_parameters(self) -> list[Schema]:
        in_path = PLACEHOLDER.findall(self.operation.path)
        found: dict[tuple[str, str], Schema] = {
            ("path", name): {"in": "path", "name": name, "schema": {"type": "string"}}
            for name in in_path
        }
        for owner in (self.operation.path_item, self.operation.spec):
            for entry in owner.get("parameters") or ():
                spec = resolve(self._document, entry)
                if spec is None or not isinstance(spec.get("name"), str | int) or "in" not in spec:
                    self.gaps.append("a parameter cannot be read, and is not offered")
                elif spec["in"] in ("body", "formData"):
                    raise UnusableError("its body is described as in Swagger 2.0")
                elif spec["in"] != "path" or spec["name"] in in_path:
                    found[spec["in"], str(spec["name"])] = spec | {"name": str(spec["name"])}
        return list(found.values())

    def _build(self, converter: Converter) -> Schema:
        arguments = [
            self._parameter(spec, converter)
            for spec in self._parameters
            if spec["in"] == "path" or (spec["in"] == "query" and spec["name"] not in self.keys)
        ]
        if self.media_type:
            arguments += self._body_arguments(converter, {known.name for known in arguments})
        self.arguments = named([(known.name, known) for known in arguments], ARGUMENT_NAME)
        return {
            "type": "object",
            "properties": {name: argument.schema for name, argument in self.arguments.items()},
            "required": [name for name, argument in self.arguments.items() if argument.required],
            "additionalProperties": False,
        }

    def _parameter(self, spec: Schema, converter: Converter) -> Argument:
        # With no `schema`, older habits put `type` on the parameter itself.
        holder = next(iter((spec.get("content") or {}).values()), spec)
        notes: Schema = {key: spec[key] for key in ("description", "example") if key in spec}
        schema = converter.convert({"allOf": [holder.get("schema", spec)], **notes}, depth=1)
        if not schema.keys() & {"type", "anyOf", "enum"} and spec["in"] == "path":
            schema["type"] = ["string", "integer"]
        required = spec["in"] == "path" or spec.get("required") in (True, "true")
        return Argument(spec["name"], spec["in"], required, schema, spec)

    def _body_arguments(self, converter: Converter, taken: set[str]) -> list[Argument]:
        schema = writable(converter.convert(self._media.get("schema")))
        if self.media_type.startswith(MULTIPART):
            schema = _without_files(schema)
        fields, required = schema.get("properties", {}), schema.get("required", [])
        if (
            fields
            and not ("anyOf" in schema or schema.get("additionalProperties"))
            and taken.isdisjoint(fields)
            and fields.keys() >= set(required)
            and (self.body_required or not required)
        ):
            return [Argument(name, "field", name in required, fields[name]) for name in fields]
        if not is_json(self.media_type):
            is_form = self.media_type.startswith((FORM, MULTIPART))
            schema = (schema if is_form else {}) | {"type": "object" if is_form else "string"}
        about = shorten(self._body.get("description"), 300) or "The request's body."
        return [Argument("body", "body", self.body_required, {"description": about} | schema)]


def operations(document: Mapping[str, Any]) -> Iterator[Operation]:
    paths = document.get("paths")
    for path, entry in paths.items() if isinstance(paths, dict) else ():
        if str(path).startswith("x-"):
            continue
        if (item := resolve(document, entry)) is None:
            yield Operation("ANY", str(path), None, {})
        for method, spec in (item or {}).items():
            if str(method).lower() in _METHODS:
                rooted = "/" + str(path).removeprefix("/")
                yield Operation(method.upper(), rooted, resolve(document, spec), item or {})


def _description(operation: Operation) -> str:
    summary, details = (shorten(operation.spec.get(key)) for key in ("summary", "description"))
    # FastAPI makes a summary out of the function's name.
    repeats_name = operation.wanted_name.lower().startswith(summary.lower().replace(" ", "_"))
    if not details or not (repeats_name or summary.rstrip(".").lower() in details.lower()):
        details = f"{summary.rstrip('.')}. {details}" if details else summary
    text = details or str(operation)
    return shorten(f"Deprecated. {text}" if operation.spec.get("deprecated") is True else text)


def _api_keys(document: Mapping[str, Any]) -> dict[str, str]:
    """Where the API wants each of its keys, by name. Of several places, a header is the safest."""
    schemes = lookup(document, "#/components/securitySchemes")
    resolved = [resolve(document, s) for s in schemes.values()] if isinstance(schemes, dict) else []
    return {
        as_text(scheme.get("name")): place
        for place in ("query", "cookie", "header")
        for scheme in resolved
        if scheme and scheme.get("type") == "apiKey" and scheme.get("in") == place
    }


def _constant_headers(document: Mapping[str, Any], specs: Mapping[str, Schema]) -> dict[str, str]:
    """The required headers whose value the document itself gives, such as an API's version."""
    constants = {}
    for name, spec in specs.items():
        schema = resolve(document, spec.get("schema")) or {}
        choices = schema.get("enum") or []
        value = schema.get(
            "const", schema.get("default", choices[0] if len(choices) == 1 else None)
        )
        if spec.get("required") is True and isinstance(value, str | int | float):
            constants[name] = value if isinstance(value, str) else json.dumps(value)
    reserved = ("host", "authorization", "accept", "content-type", "content-length")
    return plain_headers({k: v for k, v in constants.items() if k.lower() not in reserved})


def _without_files(schema: Schema) -> Schema:
    def is_file(part: Schema) -> bool:
        inner = [part["items"]] if "items" in part else part.get("anyOf", ())
        return part.get("format") == "binary" or any(map(is_file, inner))

    fields = schema.get("properties", {})
    text = {name: part for name, part in fields.items() if not is_file(part)}
    if not text or (fields.keys() - text.keys()) & set(schema.get("required", ())):
        raise UnusableError("it uploads a file")
    return schema | {"properties": text}
