"""A tool as the model is offered it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_args

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg
from langchain_core.utils.json_schema import dereference_refs
from pydantic import BaseModel, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import SchemaError

from callgate._errors import UsageError

Json = dict[str, Any]

_NAMED_SCHEMAS = (
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "$defs",
    "definitions",
)
_VALUES = ("const", "default", "dependentRequired", "enum", "example", "examples")


class ClosedObjects(GenerateJsonSchema):
    """Refuses unknown keys at every depth, and drops titles, which only repeat the names."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def generate_inner(self, schema: Any) -> Json:
        generated = super().generate_inner(schema)
        if "properties" in (target := self.resolve_ref_schema_if_known(generated)):
            target.pop("title", None)
            target["additionalProperties"] = False
        return generated

    def resolve_ref_schema_if_known(self, generated: Json) -> Json:
        known = self.json_to_defs_refs.get(generated.get("$ref", ""))
        return self.definitions.get(known, generated) if known else generated


def input_model(tool: BaseTool) -> type[BaseModel]:
    """All the tool's arguments, injected ones included."""
    model = tool.get_input_schema()
    if not issubclass(model, BaseModel):
        raise UsageError(f"The tool {tool.name!r} needs Pydantic 2 arguments, not Pydantic 1.")
    if tool.args_schema is not None:
        return model
    # LangChain read the signature of `_run`, and took its config for an argument.
    if model.model_fields.keys() == {"args", "config", "kwargs"}:  # `Tool` takes one string
        return create_model(tool.name, tool_input=(str, ...))
    names = [n for n, field in model.model_fields.items() if field.annotation is not RunnableConfig]
    return _subset(model, names)


def _is_marked(field: FieldInfo, marker: type) -> bool:
    return any(issubclass(m if isinstance(m, type) else type(m), marker) for m in field.metadata)


def injected_arguments(tool: BaseTool) -> set[str]:
    """Those that must not come from a call."""
    try:
        visible: Any = tool.tool_call_schema
    except SchemaError:  # LangChain copies the model without its `regex_engine`
        raise UsageError(f"In the tool {tool.name!r}, write pattern=re.compile(...).") from None
    return {
        name
        for name, field in tool.get_input_schema().model_fields.items()  # type: ignore[union-attr]
        if name not in visible.model_fields
        # `tool_call_schema` also loses any argument that has a validation alias.
        and (not field.validation_alias or _is_marked(field, InjectedToolArg))
    }


def _subset(model: type[BaseModel], names: list[str]) -> type[BaseModel]:
    fields: Json = {n: (model.model_fields[n].annotation, model.model_fields[n]) for n in names}
    return create_model(model.__name__, __config__=model.model_config, **fields)


def _holds_config(annotation: object) -> bool:
    return annotation is RunnableConfig or any(map(_holds_config, get_args(annotation)))


def _model_schema(tool: BaseTool) -> Json:
    model, injected = input_model(tool), injected_arguments(tool)
    for name, field in model.model_fields.items():
        if _holds_config(field.annotation):  # the model could write it, and so name the caller
            raise UsageError(
                f"Annotate {name!r} of the tool {tool.name!r} as exactly RunnableConfig."
            )
        if name in ("config", "self", "v__args", "v__kwargs"):
            raise UsageError(
                f"LangChain cannot pass the tool {tool.name!r} an argument named "
                f"{name.removeprefix('v__')!r}. Rename it."
            )
    # `tool_call_schema` would lose examples and aliases.
    offered = _subset(model, [name for name in model.model_fields if name not in injected])
    return offered.model_json_schema(schema_generator=ClosedObjects)


def declared(tool: BaseTool) -> Json:
    """The JSON Schema of the tool's arguments, as its author meant it."""
    own = tool.args_schema if isinstance(tool.args_schema, dict) else _model_schema(tool)
    schema = {"type": "object", "properties": {}, **own}
    # A JSON Schema that describes further keys, or keeps its keys in subschemas, stays open.
    if not schema.keys() & {"additionalProperties", "allOf", "anyOf", "oneOf", "$ref"}:
        schema["additionalProperties"] = False
    return schema


def definition(tool: BaseTool) -> Json:
    """The tool in OpenAI's Chat Completions form."""
    parameters = offered_schema(declared(tool))
    function = {"name": tool.name, "description": tool.description, "parameters": parameters}
    extras = {"extras": tool.extras} if tool.extras else {}  # a provider's own fields
    return {"type": "function", "function": function, **extras}


def offered_schema(parameters: Json) -> Json:
    """In a form that every provider takes."""
    # Several backends ignore $ref, so references are written out.
    if parameters.keys() & {"$defs", "definitions"}:
        with suppress(LookupError, ValueError):  # one dangles, or leaves the schema
            parameters = dereference_refs(parameters)
            parameters = {k: v for k, v in parameters.items() if k not in ("$defs", "definitions")}
    return flattened(mapped(parameters, mended))


def flattened(schema: Json) -> Json:
    """Providers want one plain object at the top, so alternatives become optional arguments."""
    flat = {key: value for key, value in schema.items() if key not in ("allOf", "anyOf", "oneOf")}
    fields = dict(schema.get("properties", {}))
    for keyword in ("allOf", "anyOf", "oneOf"):
        for branch in map(flattened, schema.get(keyword, ())):
            for name, field in branch["properties"].items():
                known = fields.get(name)
                fields[name] = (
                    {"anyOf": [known, field]}
                    if known and field and known != field
                    else known or field
                )
            if keyword == "allOf" and "required" in branch:
                flat["required"] = list(
                    dict.fromkeys([*flat.get("required", ()), *branch["required"]])
                )
    return flat | {"properties": fields}


def mapped(schema: Any, change: Callable[[Json], Json]) -> Any:
    """A copy in which `change` has had each subschema, innermost first, and may edit it."""
    if isinstance(schema, list):
        return [mapped(item, change) for item in schema]
    if not isinstance(schema, dict):
        return schema
    node = dict(schema)
    for key, value in schema.items():
        if key in _NAMED_SCHEMAS and isinstance(value, dict):
            node[key] = {name: mapped(inner, change) for name, inner in value.items()}
        elif key not in _VALUES:
            node[key] = mapped(value, change)
    return change(node)


def mended(node: Json) -> Json:
    """Respell what is valid JSON Schema, but which some provider refuses. Edits the node."""
    if "type" not in node and node.keys() & {"properties", "items", "prefixItems"}:
        node["type"] = "object" if "properties" in node else "array"
    if isinstance(node.get("items"), list):  # a tuple, before draft 2020-12
        node["prefixItems"], node["items"] = node["items"], node.pop("additionalItems", True)
    # Ollama refuses true or false in a schema's place.
    if isinstance(fields := node.get("properties"), dict):
        node["properties"] = {
            k: {} if v is True else v for k, v in fields.items() if v is not False
        }
    for key in node.keys() & {"allOf", "anyOf", "oneOf", "prefixItems"}:
        node[key] = [{} if part is True else part for part in node[key] if part is not False]
    positions = node.get("prefixItems", [])
    if node.get("items") is False:
        node["maxItems"] = len(positions)
    if "array" in (node.get("type") or ()) and not isinstance(node.get("items"), dict):
        node["items"] = {}  # OpenAI refuses an array without it
        if positions and node.get("maxItems") == len(positions):  # for those that read only this
            kinds = [kind for i, kind in enumerate(positions) if kind not in positions[:i]]
            node["items"] = {"anyOf": kinds} if kinds[1:] else kinds[0]
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if "oneOf" in node and "anyOf" not in node:
        node["anyOf"] = node.pop("oneOf")
    node.pop("$schema", None)
    node.pop("discriminator", None)  # it points at definitions that are gone
    return node
