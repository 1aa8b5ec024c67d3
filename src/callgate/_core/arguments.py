"""Checking a call's arguments against its tool."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import islice
from typing import Any

from langchain_core.tools import BaseTool
from pydantic import BaseModel, ValidationError, create_model
from pydantic_core import to_json

from callgate._core.injection import in_schema
from callgate._core.json_arguments import copied, parse_arguments
from callgate._core.patterns import SlowMatchError, matcher, model_validator, one_budget
from callgate._core.schema import Json, declared, injected_arguments, input_model, mapped
from callgate._errors import UsageError

Validator = Callable[[Json], Json]
"""Returns the values that the tool will get, or raises `InvalidArgumentsError`."""

_MOST_PROBLEMS = 10
_PROBLEM_CHARS = 300


class InvalidArgumentsError(Exception):
    def __init__(self, problems: Iterable[tuple[Iterable[object], str]]) -> None:
        lines = (
            f"{'.'.join(map(str, path)) or 'arguments'}: {message}"[:_PROBLEM_CHARS]
            for path, message in islice(problems, _MOST_PROBLEMS)
        )
        super().__init__("; ".join(lines))


def as_json_object(given: Mapping[str, object] | str) -> Json:
    """Arguments from a person or a program, read like a model's. Raises `ValueError`."""
    return parse_arguments(
        given if isinstance(given, str) else to_json(given, fallback=dict).decode()
    )


def validator(tool: BaseTool, parameters: Json) -> Validator:
    if isinstance(tool.args_schema, dict):
        check = _json_schema_validator(declared(tool))
    else:
        check = _pydantic_validator(tool, parameters)

    def validate(arguments: Json) -> Json:
        try:
            with one_budget():
                return check(arguments)
        except SlowMatchError as pattern:
            problem = f"a value could not be matched in time against the pattern {pattern}"
            raise InvalidArgumentsError([((), problem)]) from None

    return validate


def _pydantic_validator(tool: BaseTool, parameters: Json) -> Validator:
    model, known = input_model(tool), parameters["properties"].keys()
    filled = in_schema(tool)
    if filled:  # they get their values only as the tool starts
        optional: Json = dict.fromkeys(filled, (Any, None))
        model = create_model(model.__name__, __base__=model, **optional)
    convert = model_validator(model)
    unknown = f"no such argument (the arguments are: {', '.join(known) or 'none'})"
    injected = injected_arguments(tool)
    unfilled = [
        n for n, field in model.model_fields.items() if n in injected and field.is_required()
    ]

    def validate(arguments: Json) -> Json:
        # The model includes injected arguments, which must not come from a call.
        if extra := [key for key in arguments if key not in known]:
            raise InvalidArgumentsError(([key], unknown) for key in extra)
        if unfilled:  # not a mistake that the model could correct
            raise UsageError(f"Nothing injects {unfilled}: read the caller with context(config).")
        return {name: value for name, value in converted(convert, arguments) if name not in filled}

    return validate


def converted(convert: Callable[..., Any], arguments: Any) -> Any:
    """What a Pydantic validator makes of the arguments. Raises `InvalidArgumentsError`."""
    try:
        values = convert(copied(arguments), extra="forbid")
    except ValidationError as error:
        raise InvalidArgumentsError((e["loc"], e["msg"]) for e in error.errors()) from None
    if wrong := list(_misread_numbers(arguments, values, ())):
        raise InvalidArgumentsError((path, "Input should be a number") for path in wrong)
    return values


def _misread_numbers(
    given: Any, value: Any, path: tuple[object, ...]
) -> Iterator[Iterable[object]]:
    """Where Pydantic took true for 1, or "nan" for a float, which no comparison would catch."""
    if isinstance(given, dict):
        fields = value if isinstance(value, dict) else getattr(value, "__dict__", {})
        if isinstance(value, BaseModel) and not given.keys() <= fields.keys():
            own = type(value).model_fields.items()
            fields = fields | {str(field.validation_alias): fields[n] for n, field in own}
        for key in given:
            yield from _misread_numbers(given[key], fields.get(key), (*path, key))
    elif isinstance(given, list) and isinstance(value, list | tuple):
        for index, pair in enumerate(zip(given, value, strict=False)):
            yield from _misread_numbers(*pair, (*path, index))
    elif type(value) in (int, float) and (isinstance(given, bool) or value - value != 0):
        yield path


def _json_schema_validator(parameters: Json) -> Validator:
    """LangChain does not validate against a JSON Schema at all."""
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for
    from referencing import Registry

    dialect = _with_safe_patterns(validator_for(parameters, default=Draft202012Validator))

    @lru_cache(maxsize=1)
    def checker(keys: frozenset[str]) -> Any:
        schema = mapped(parameters, lambda node: _without_re(node, keys))
        return dialect(schema, registry=Registry())  # an empty registry fetches nothing

    def validate(arguments: Json) -> Json:
        found = checker(frozenset(_keys(arguments))).iter_errors(arguments)
        if errors := list(islice(found, _MOST_PROBLEMS)):
            raise InvalidArgumentsError((error.absolute_path, error.message) for error in errors)
        return dict(copied(arguments))

    return validate


@cache
def _with_safe_patterns(dialect: Any) -> Any:
    from jsonschema import exceptions, validators

    def check(_: object, pattern: str, value: object, schema: object) -> Iterator[Any]:
        if isinstance(value, str) and not matcher(pattern)(value):
            yield exceptions.ValidationError(f"{value!r} does not match {pattern!r}")

    return validators.extend(dialect, {"pattern": check})  # type: ignore[no-untyped-call]


def _without_re(node: Json, keys: frozenset[str]) -> Json:
    """Name the keys that `patternProperties` covers: three keywords would match them with `re`."""
    node.pop("$schema", None)  # it would bring the stock validator back
    for pattern, schema in node.pop("patternProperties", {}).items():
        covered = sorted(filter(matcher(pattern), keys))
        node["properties"] = {key: {} for key in covered} | node.get("properties", {})
        node["allOf"] = [*node.get("allOf", ()), {"properties": dict.fromkeys(covered, schema)}]
    return node


def _keys(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _keys(item)
