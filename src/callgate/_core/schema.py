"""A tool as the model is offered it."""

from typing import Any, get_args

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg
from langchain_core.utils.json_schema import dereference_refs
from pydantic import BaseModel, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema

from callgate._core.errors import UsageError

Json = dict[str, Any]


class _ClosedObjects(GenerateJsonSchema):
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


def is_marked(field: FieldInfo, marker: type) -> bool:
    return any(issubclass(m if isinstance(m, type) else type(m), marker) for m in field.metadata)


def injected_arguments(tool: BaseTool) -> set[str]:
    """Those that must not come from a call."""
    visible: Any = tool.tool_call_schema
    return {
        name
        for name, field in tool.get_input_schema().model_fields.items()  # type: ignore[union-attr]
        if name not in visible.model_fields
        # `tool_call_schema` also loses any argument that has a validation alias.
        and (not field.validation_alias or is_marked(field, InjectedToolArg))
    }


def _subset(model: type[BaseModel], names: list[str]) -> type[BaseModel]:
    fields: Json = {n: (model.model_fields[n].annotation, model.model_fields[n]) for n in names}
    return create_model(model.__name__, __config__=model.model_config, **fields)


def _holds_config(annotation: object) -> bool:
    return annotation is RunnableConfig or any(map(_holds_config, get_args(annotation)))


def _parameters(tool: BaseTool) -> Json:
    if isinstance(tool.args_schema, dict):
        return {"type": "object", "properties": {}, **tool.args_schema}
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
    # Several backends ignore $ref, so references are written out.
    schema = dereference_refs(offered.model_json_schema(schema_generator=_ClosedObjects))
    schema.pop("$defs", None)
    return schema


def definition(tool: BaseTool) -> Json:
    """The tool in OpenAI's Chat Completions form."""
    parameters = _parameters(tool)
    # A JSON Schema that describes further keys, or keeps its keys in subschemas, stays open.
    if not parameters.keys() & {"additionalProperties", "allOf", "anyOf", "oneOf", "$ref"}:
        parameters["additionalProperties"] = False
    function = {"name": tool.name, "description": tool.description, "parameters": parameters}
    return {"type": "function", "function": function}
