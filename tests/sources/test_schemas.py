"""What any tool is offered as, and how its patterns are matched."""

import json
import re
from typing import Annotated, Literal

import pytest
from jsonschema import Draft202012Validator
from langchain_core.tools import StructuredTool, tool
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, create_model

from callgate import Agent, UsageError, openapi_tools
from callgate.testing import ScriptedModel
from tests.sources.conftest import document, parameter

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
NUMBER, TEXT = {"type": "number"}, {"type": "string"}
# Backtracking would never end. The second is as slow in `regex` as in `re`.
SLOW = [r"^(?!\s)(\w+ ?)*$", r"^(?!\s)(a|aa)+$"]
NAME = "a" * 80 + "!"


class Cat(BaseModel):
    kind: Literal["cat"]
    at: tuple[int, int]


class Dog(BaseModel):
    kind: Literal["dog"]


def echo(schema):
    return StructuredTool(name="echo", args_schema=schema, func=lambda **arguments: arguments)


def taking(annotation, **config):
    return echo(create_model("Arguments", __config__=ConfigDict(**config), x=(annotation, ...)))


def outcome(made, **arguments):
    return Agent([made]).call(made.name, arguments).outcome


def offered(made):
    model = ScriptedModel(["Hello."])
    Agent([made], model=model, engine="loop").run("Hi")
    return model.requests[0].tools[0]["function"]["parameters"]


@pytest.mark.parametrize(
    ("made", "good", "bad"),
    [
        (taking(tuple[float, float]), [1.5, 2], [1, "a"]),
        (taking(list[tuple[str, int]] | None), [["a", 1]], [[1, "a"]]),
        (taking(dict[str, tuple[int, list]]), {"a": [1, []]}, {"a": [1]}),
        (taking(tuple[()]), [], [1]),
        (
            taking(Annotated[Cat | Dog, Field(discriminator="kind")]),
            {"kind": "cat", "at": [1, 2]},
            {"kind": "cow"},
        ),
        (echo({"properties": {"x": {"type": ["array", "null"]}}}), [1], 1),
        (echo({"properties": {"x": {"prefixItems": [TEXT], "items": False}}}), ["a"], ["a", "b"]),
        (echo({"$schema": DRAFT_7, "properties": {"x": {"items": [TEXT]}}}), ["a", 1], [1]),
        (echo({"properties": {"x": {"$ref": "#/$defs/N"}}, "$defs": {"N": NUMBER}}), 1, "a"),
    ],
)
def test_a_local_tool_is_offered_in_a_form_that_providers_take(made, good, bad):
    def check(node):
        if node.get("type") in ("array", ["array", "null"]):
            assert isinstance(node["items"], dict)
        assert not node.keys() & {"$ref", "$defs", "oneOf", "const", "discriminator"}
        return node

    schema = json.loads(json.dumps(offered(made)), object_hook=check)
    Draft202012Validator.check_schema(schema)
    assert [Draft202012Validator(schema).is_valid({"x": x}) for x in (good, bad)] == [True, False]
    assert [outcome(made, x=x) for x in (good, bad)] == ["ok", "refused"]


def test_a_pair_says_its_type_in_items_and_names_are_not_taken_for_keywords():
    @tool
    def plot(items: tuple[float, float], const: dict = {"oneOf": 1}) -> None:  # noqa: B006
        """Plot a point."""

    fields = offered(plot)["properties"]
    assert (fields["items"]["items"], fields["const"]["default"]) == (NUMBER, {"oneOf": 1})


@pytest.mark.parametrize("keyword", ["anyOf", "oneOf"])
def test_the_top_is_one_object_and_no_schema_is_a_boolean(keyword):
    by_id = {"properties": {"id": NUMBER, "old": False}, "required": ["id"]}
    by_name = {"properties": {"name": {"anyOf": [TEXT, False]}}, "required": ["name"]}
    always = {"properties": {"note": True}, "required": ["note"]}
    made = echo({keyword: [by_id, by_name], "allOf": [always]})
    assert offered(made) == {
        "type": "object",
        "properties": {"note": {}, "id": NUMBER, "name": {"anyOf": [TEXT]}},
        "required": ["note"],
    }
    assert [outcome(made, note=1, id=1), outcome(made, note=1)] == ["ok", "refused"]


def test_calls_are_checked_against_the_schema_as_it_was_written():
    made = echo({"properties": {"x": {"oneOf": [NUMBER, {"type": "integer"}]}}})
    assert [outcome(made, x=x) for x in (1.5, 1)] == ["ok", "refused"]


def by_key(pattern, **more):
    return {"patternProperties": {pattern: TEXT}, **more}


@pytest.mark.parametrize("pattern", SLOW)
@pytest.mark.parametrize(
    ("make", "place"),
    [
        (lambda p: echo({"properties": {"x": {"pattern": p}}}), str),
        (lambda p: echo({"properties": {"x": {"$schema": DRAFT_7, "pattern": p}}}), str),
        (lambda p: echo({"properties": {"x": {"items": {"pattern": p}}}}), lambda v: [v] * 500),
        (lambda p: echo({"properties": {"x": {"propertyNames": {"pattern": p}}}}), dict),
        (lambda p: echo({"properties": {"x": by_key(p, additionalProperties=False)}}), dict),
        (
            lambda p: echo(
                {"properties": {"x": {"allOf": [by_key(p)], "unevaluatedProperties": False}}}
            ),
            dict,
        ),
        (lambda p: taking(Annotated[str, Field(pattern=re.compile(p))]), str),
        (
            lambda p: taking(Annotated[str, Field(pattern=f"^{p[7:]}")], regex_engine="python-re"),
            str,
        ),
        (
            lambda p: taking(create_model("Inner", aa=(str, Field(pattern=re.compile(p))))),
            lambda v: {"aa": v},
        ),
    ],
)
def test_no_pattern_can_stall_the_process(make, place, pattern):
    made = make(pattern)
    values = [{text: "v"} if place is dict else place(text) for text in ("aa", NAME)]
    assert [outcome(made, x=value) for value in values] == ["ok", "refused"]


def test_a_look_around_that_langchain_cannot_copy_is_a_clear_error():
    with pytest.raises(UsageError, match=r"re\.compile"):
        Agent([taking(Annotated[str, Field(pattern=SLOW[0])], regex_engine="python-re")])


def test_pattern_properties_still_check_their_values():
    made = echo(by_key("^x", properties={"xa": {"maxLength": 1}}))
    calls = [{"xa": "a", "xb": "bb"}, {"xb": 1}, {"xa": 1}, {"xa": "aa"}, {"y": "a"}]
    assert [outcome(made, **arguments) for arguments in calls] == ["ok"] + ["refused"] * 4


def test_a_compiled_pattern_keeps_its_flags_and_its_place_among_the_constraints():
    rules = StringConstraints(
        pattern=re.compile(r"^ a\w $", re.X | re.A), strip_whitespace=True, to_upper=True
    )
    agent = Agent([taking(Annotated[str, rules])])
    assert json.loads(agent.call("echo", {"x": " ab "}).result) == {"x": "AB"}
    assert "should match pattern" in agent.call("echo", {"x": "aż"}).result


@pytest.mark.parametrize(
    ("pattern", "sent"), [(SLOW[0], 0), (SLOW[1], 0), ("(?=a)((a{9999}){9999}){9999}", 1)]
)
def test_a_document_s_pattern_is_matched_in_time_or_left_to_the_api(api, pattern, sent):
    name = parameter("name", schema={"type": "string", "pattern": pattern})
    [made] = openapi_tools(document({"/a": {"get": {"parameters": [name]}}}), base_url=api.url)
    outcome(made, name=NAME)
    assert len(api.requests) == sent
