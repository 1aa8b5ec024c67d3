"""The conversations that `evaluate` plays, from a YAML file or from Python."""

import json
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from numbers import Number
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    ValidationError,
    model_validator,
)

from callgate import Outcome, UsageError

MAX_BYTES = 1_000_000
_MAX_DEPTH = 30

Cases: TypeAlias = str | PathLike[str] | Mapping[str, Any] | Iterable[str | Mapping[str, Any]]


def _listed(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple | set) else [value]


def _as_typed(value: Any) -> Any:
    """A value from Python, as it would stand in the file."""
    return str(value) if isinstance(value, Number | date) else value


def _question_alone(value: Any) -> Any:
    return {"ask": value} if isinstance(value, str) else value


def _as_the_model_reads_it(result: Any) -> str:
    return (
        result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, default=str)
    )


Results = dict[str, Annotated[str, BeforeValidator(_as_the_model_reads_it)]]
Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), BeforeValidator(_as_typed)
]
Texts = Annotated[list[Text], BeforeValidator(_listed)]
AnyOf = Annotated[Texts, Field(min_length=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Contains(_Strict):
    """An argument that is matched as an answer is, and not as a whole."""

    contains: AnyOf


Argument = Annotated[
    Annotated[Contains, Tag("")] | Annotated[AnyOf, Tag("value")],
    Discriminator(lambda given: "" if isinstance(given, dict | Contains) else "value"),
]


class ExpectedCall(_Strict):
    tool: AnyOf
    arguments: dict[str, Argument] = {}
    outcome: Annotated[list[Outcome], BeforeValidator(_listed)] = []
    """Without one, the call must not have failed."""

    def __str__(self) -> str:
        arguments = ", ".join(
            f"{key} containing {' or '.join(value.contains)}"
            if isinstance(value, Contains)
            else f"{key}={' or '.join(value)}"
            for key, value in self.arguments.items()
        )
        return " or ".join(self.tool) + (arguments and f" with {arguments}")

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"tool": value}


class Turn(_Strict):
    ask: Text
    calls: Annotated[list[ExpectedCall], BeforeValidator(_listed)] | None = None
    """An empty list expects no call at all."""
    forbidden: Texts = []
    approve: Texts = []
    decline: Texts = []
    contains: Annotated[list[AnyOf], BeforeValidator(_listed)] = []
    omits: Texts = []
    status: Literal["done", "paused", "stopped"] | None = None
    expected: Any = None
    """For a scorer of the user's own."""

    @model_validator(mode="after")
    def _one_decision(self) -> Self:
        if both := {*self.approve} & {*self.decline}:
            raise ValueError(f"{min(both)} is under both approve and decline")
        return self


class Conversation(_Strict):
    name: str = ""
    context: dict[str, Any] = {}
    variables: dict[str, Any] = {}
    results: Results = {}
    turns: Annotated[list[Annotated[Turn, BeforeValidator(_question_alone)]], Field(min_length=1)]

    @model_validator(mode="before")
    @classmethod
    def _single_turn(cls, value: Any) -> Any:
        value = _question_alone(value)
        if not isinstance(value, dict) or "turns" in value:
            return value
        own = {key: item for key, item in value.items() if key in cls.model_fields}
        return {**own, "turns": [{key: item for key, item in value.items() if key not in own}]}

    @property
    def title(self) -> str:
        return self.name or self.turns[0].ask

    def expected_tools(self) -> set[str]:
        called = (name for turn in self.turns for call in turn.calls or () for name in call.tool)
        return {*called, *(name for turn in self.turns for name in (*turn.approve, *turn.decline))}

    def tool_names(self) -> set[str]:
        forbidden = (name for turn in self.turns for name in turn.forbidden)
        return {*self.expected_tools(), *forbidden, *self.results}


class Suite(_Strict):
    context: dict[str, Any] = {}
    variables: dict[str, Any] = {}
    results: Results = {}
    conversations: Annotated[list[Conversation], Field(min_length=1)]

    @model_validator(mode="after")
    def _share(self) -> Self:
        for conversation in self.conversations:
            conversation.results = self.results | conversation.results
            conversation.variables = self.variables | conversation.variables
        return self


class _Loader(yaml.BaseLoader):
    """Reads every value as text, so `no` and `12.50` stay as they were typed."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise UsageError("aliases (*name) are not supported; quote text that starts with *")
        if self.depth >= _MAX_DEPTH:
            raise UsageError(f"it is nested more than {_MAX_DEPTH} deep")
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):  # YAML would keep the last, and drop a check
            raise UsageError(f"a key is repeated in the block at line {node.start_mark.line + 1}")
        return mapping


def read_suite(cases: Cases, tools: Collection[str], *, may_add_tools: bool) -> Suite:
    """Read and check a file, or what it would hold. `tools` are the names that it may mention.

    If a run may add tools, so is any name that a turn expects: a typo there fails that turn.
    """
    source = cases if isinstance(cases, str | PathLike) else "the cases"
    try:
        document = _read(Path(cases)) if isinstance(cases, str | PathLike) else cases
        suite = Suite.model_validate(
            document if isinstance(document, Mapping) else {"conversations": document}
        )
    except (OSError, yaml.YAMLError, ValidationError, UsageError) as error:
        raise UsageError(f"Cannot use {source}: {_cause(error)}.") from None
    known = set(tools)
    if may_add_tools:
        known.update(*(each.expected_tools() for each in suite.conversations))
    for conversation in suite.conversations:
        if unknown := conversation.tool_names() - known:
            raise UsageError(
                f"Cannot use {source}: {conversation.title!r} names the tool {min(unknown)!r}."
                f" This agent has: {', '.join(tools)}."
            )
    return suite


def _read(path: Path) -> Any:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise UsageError(f"it is over {MAX_BYTES:,} bytes")
    return yaml.load(content, _Loader) or []


def _cause(error: Exception) -> str:
    match error:
        case OSError():
            return str(error.strerror)
        case yaml.reader.ReaderError():
            return "it is not UTF-8 text"
        case yaml.MarkedYAMLError(problem_mark=mark) if mark:
            return f"line {mark.line + 1} is not valid YAML: {error.problem}"
        case ValidationError():
            problems = error.errors()
            # A misspelt key is the cause of the missing one.
            first = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
            path = (f"#{part + 1}" if isinstance(part, int) else part for part in first["loc"])
            where = " > ".join(filter(None, path))
            if first["type"] != "extra_forbidden":
                return f"{where}: {first['msg']}"
            return (
                f"{where}: unknown key. A file has {_keys(Suite)}; a conversation"
                f" {_keys(Conversation)}; a turn {_keys(Turn)}; a call {_keys(ExpectedCall)};"
                " and an argument is a value, or {contains: TEXT}"
            )
    return str(error)


def _keys(model: type[BaseModel]) -> str:
    return ", ".join(model.model_fields)
