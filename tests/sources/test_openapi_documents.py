"""What a document becomes: names, schemas, and the operations that are left out."""

import json
import re
from contextlib import suppress

import pytest
import yaml
from jsonschema import Draft202012Validator

from callgate import Agent, UsageError, openapi_tools
from callgate.testing import ScriptedModel
from tests.sources.conftest import body_of, document, parameter, ref

UNUSED = "http://127.0.0.1:1"
SHOP = document(
    {
        "/orders": {"get": {"operationId": "listOrders"}, "post": {"operationId": "addOrder"}},
        "/orders/{id}": {"get": {}, "delete": {}},
    }
)
UPLOAD = {"post": {"operationId": "upload", **body_of({"format": "binary"}, "image/png")}}


def names(source, **options):
    return [tool.name for tool in openapi_tools(source, base_url=UNUSED, **options)]


def offered(source):
    """The definitions, as the model gets them."""
    model = ScriptedModel(["Hello."])
    Agent(openapi_tools(source, base_url=UNUSED), model=model, engine="loop").run("Hi")
    for tool in model.requests[0].tools:
        Draft202012Validator.check_schema(tool["function"]["parameters"])
        assert len(json.dumps(tool)) <= 30_000
    return [tool["function"] for tool in model.requests[0].tools]


def schema_for(body, **schemas):
    return offered(document({"/a": {"post": body_of(body)}}, schemas=schemas))[0]["parameters"]


def test_names_are_valid_and_unique_and_a_valid_one_is_kept():
    wanted = ["a.b", "a_b", "a_b", "Zażółć gęślą", "x" * 80, "x" * 81, "订单"]
    paths = {f"/{i}": {"get": {"operationId": name}} for i, name in enumerate(wanted)}
    assert names(document(paths)) == [
        *("a_b_2", "a_b", "a_b_3", "Zazolc_gesla"),
        *("x" * 64, "x" * 62 + "_2", "get_6"),
    ]


@pytest.mark.parametrize(
    ("include", "expected"),
    [
        (None, ["listOrders", "addOrder", "get_orders_id", "delete_orders_id"]),
        ("addOrder", ["addOrder"]),
        (["*Order*"], ["listOrders", "addOrder"]),
        (["GET *"], ["listOrders", "get_orders_id"]),
        (["/orders/{id}", "DELETE /orders/{id}"], ["get_orders_id", "delete_orders_id"]),
        ([], []),
    ],
)
def test_include_takes_names_and_patterns(include, expected):
    assert names(SHOP, include=include) == expected


@pytest.mark.parametrize(
    ("summary", "details", "expected"),
    [
        ("Get Book", "Give its title.", "Give its title."),
        ("Find a book", "Give its title.", "Find a book. Give its title."),
        ("Find a book", None, "Find a book"),
        (None, None, "GET /a"),
    ],
)
def test_a_description_says_each_thing_once(summary, details, expected):
    spec = {"operationId": "get_book", "summary": summary, "description": details}
    assert offered(document({"/a": {"get": spec}}))[0]["description"] == expected


def test_a_misspelt_include_is_an_error_with_a_suggestion():
    with pytest.raises(UsageError, match="Nearest: listOrders"):
        names(SHOP, include=["listOrder"])


def test_bad_operations_lose_no_other_and_are_named_in_one_warning():
    paths = {
        "/good": {"get": {}, "put": None},
        "/upload": UPLOAD,
        "/broken": {"post": {"requestBody": {"content": ["application/json"]}}},
        "/dangling": {"post": {"requestBody": {"$ref": "#/nowhere"}}},
        "/partial": {"get": {"parameters": [{"$ref": "#/nowhere"}, parameter("q")]}},
        "/elsewhere": {"$ref": "other.yaml"},
    }
    with pytest.warns(UserWarning) as caught:
        assert names(document(paths)) == ["get_good", "get_partial"]
    [warning] = caught
    for name in ("put_good", "upload", "post_broken", "post_dangling", "get_partial", "elsewhere"):
        assert name in str(warning.message)


def test_asking_by_name_for_what_cannot_be_called_is_an_error():
    with pytest.raises(UsageError, match="image/png"):
        names(document({"/upload": UPLOAD}), include="upload")


def test_external_references_are_not_fetched(other_host):
    body = {"properties": {"pet": {"$ref": f"{other_host.url}/pet.json"}, "x": ref("Gone")}}
    assert schema_for(body)["properties"] == {"pet": {}, "x": {}}
    assert other_host.requests == []


def test_all_of_is_merged_and_read_only_fields_are_neither_offered_nor_required():
    base = {"properties": {"id": {"readOnly": True}, "age": {"type": "integer", "minimum": 0}}}
    more = {"properties": {"age": {"maximum": 30}}, "required": ["id", "age"]}
    schema = schema_for({"allOf": [ref("Base"), more]}, Base=base)
    assert schema["properties"] == {"age": {"type": "integer", "minimum": 0, "maximum": 30}}
    assert schema["required"] == ["age"]


@pytest.mark.parametrize(
    ("field", "good", "bad"),
    [
        ({"type": "string", "enum": ["a"], "nullable": True}, None, "b"),
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, 0.1, 0),
        ({"type": "number", "exclusiveMaximum": 5}, 4, 5),
        ({"type": "number", "multipleOf": 0.01}, 19.99, "19.99"),
        ({"type": "string", "pattern": r"^\p{L}+$", "required": False}, "żuk", 1),
        ({"type": "string", "pattern": "^a+$"}, "aa", "b"),
        ({"type": "string", "enum": [1, 2]}, "1", "3"),
        ({"type": "array", "enum": ["a"]}, ["a"], ["b"]),
        ({"type": "file", "maxLength": 1, "minLength": "x"}, "a", "ab"),
        ({"oneOf": [{"type": "number"}, {"type": "integer"}]}, 1, "1"),
        ({"const": "a"}, "a", "b"),
    ],
)
def test_dialects_and_slips_validate_as_they_were_meant(field, good, bad):
    validator = Draft202012Validator(schema_for({"properties": {"x": field}}))
    assert validator.is_valid({"x": good})
    assert not validator.is_valid({"x": bad})


def test_a_cycle_is_cut_and_still_admits_deep_values():
    node = {"type": "object", "properties": {"name": {"type": "string"}, "child": ref("Node")}}
    validator = Draft202012Validator(schema_for(ref("Node"), Node=node))
    assert validator.is_valid({"child": {"child": {"child": {"name": "x"}}}})
    assert not validator.is_valid({"name": 1})


@pytest.mark.parametrize("keyword", ["properties", "allOf", "anyOf"])
def test_references_that_multiply_stay_within_the_size_limit(keyword):
    def level(number):
        children = {f"f{i}": ref(f"S{number + 1}") for i in range(10)}
        return {keyword: children if keyword == "properties" else list(children.values())}

    schemas = {f"S{number}": level(number) for number in range(40)}
    assert schema_for({"properties": {"x": ref("S0")}}, **schemas)["properties"]


def test_long_texts_and_enums_are_shed_before_arguments_are():
    huge = parameter("city", schema={"type": "string", "enum": [f"ż{i}" for i in range(1999)]})
    wordy = [parameter(f"p{i}", description="ż" * 5000) for i in range(60)]
    paths = {"/a": {"get": {"description": "ż" * 9000, "parameters": [huge, *wordy]}}}
    [tool] = offered(document(paths))
    assert len(tool["parameters"]["properties"]) == 61
    assert len(tool["description"]) <= 1024


def test_yaml_is_read_as_version_1_2(tmp_path):
    path = tmp_path / "api.yaml"
    path.write_text(
        """
        openapi: 3.1.0
        paths:
          /a:
            get:
              parameters:
                - {name: on, in: query, schema: {enum: [NO, 2024-01-01, 12:30, 007, 1e3, =]}}
                - {name: tree, in: query, schema: &tree {type: array, items: *tree}}
        """,
        encoding="utf-8-sig",
    )
    fields = offered(path)[0]["parameters"]["properties"]
    assert fields["on"]["enum"] == ["NO", "2024-01-01", "12:30", "007", 1000, "="]
    assert fields["tree"]["items"]["type"] == "array"


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_alike_however_it_was_saved(tmp_path, dump, encoding):
    (tmp_path / "api.txt").write_text(dump(SHOP), encoding=encoding)
    assert sorted(names(str(tmp_path / "api.txt"))) == sorted(names(SHOP))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"", "not an OpenAPI 3 document"),
        (b"<!doctype html><style>a: b: c</style>", "not a page that displays it"),
        (b'{"swagger": "2.0"}', "Swagger 2.0"),
        (b'{"openapi": "3.0.0", "paths": {', "not valid JSON or YAML"),
        (b"\xff\x00\x81", "not valid JSON or YAML"),
        (b"openapi: 3.1.0", "no paths"),
        pytest.param(b"- " * 100_000, "200 levels", id="deep"),
        (b"a: !!python/name:os.getcwd", "not valid JSON or YAML"),
        (b"a: !!int x", "not valid JSON or YAML"),
    ],
)
def test_a_bad_file_gets_a_clear_error(tmp_path, content, message):
    if content is not None:
        (tmp_path / "api").write_bytes(content)
    with pytest.raises(UsageError, match=re.escape(message)):
        names(tmp_path / "api")


def aliases(shape):
    """YAML in which `*a12` stands for 9 ** 12 values."""
    levels = (f"a{n}: &a{n} {shape % ', '.join([f'*a{n - 1}'] * 9)}\n" for n in range(1, 13))
    return "a0: &a0 {k: v}\n" + "".join(levels)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (aliases("[%s]") + "openapi: *a12", "not an OpenAPI 3 document"),
        (aliases("{<<: [%s]}") + "openapi: *a12", "not an OpenAPI 3|too many keys"),
        (
            "- &a0 {}\n" + "".join(f"- &a{n + 1} {{<<: *a{n}, k{n}: v}}\n" for n in range(9000)),
            "too many keys",
        ),
    ],
    ids=["list", "merge", "chain"],
)
def test_aliases_that_multiply_are_refused(tmp_path, content, message):
    (tmp_path / "api").write_text(content)
    with pytest.raises(UsageError, match=message):
        names(tmp_path / "api")


@pytest.mark.filterwarnings("ignore:openapi_tools")
def test_aliases_that_multiply_are_spelt_out_nowhere_in_a_document(api, tmp_path):
    form = {"schema": {"properties": {"m": {}}}, "encoding": {"m": {"contentType": "a/b"}}}
    post = {
        "operationId": "add",
        "summary": "Add",
        "parameters": [
            parameter(
                "id", "path", {"default": "a", "enum": ["a/b"]}, examples={"e": {"value": 1}}
            ),
            parameter("V", "header", {"default": "a"}, required=True),
            {"$ref": "#/components/parameters/q"},
        ],
        "requestBody": {"content": {"multipart/form-data": form}},
        "responses": {"200": {"content": {"a/b": {}}}},
    }
    source = document(
        {"/a/{id}": {"post": post}},
        parameters={"q": parameter("q", style="form")},
        securitySchemes={"k": {"type": "apiKey", "in": "query", "name": "k"}},
    ) | {"servers": [{"url": api.url + "/{v}", "variables": {"v": {"default": "v2"}}}]}

    def in_each_place(node):
        yield "BOMB"
        if isinstance(node, dict):
            for key in node:
                yield from (node | {key: inner} for inner in in_each_place(node[key]))
        elif isinstance(node, list):
            for i, item in enumerate(node):
                yield from ([*node[:i], inner, *node[i + 1 :]] for inner in in_each_place(item))

    for changed in list(in_each_place(source))[1:]:
        flow = json.dumps(changed).replace('"BOMB"', "*a12")
        (tmp_path / "api").write_text(f"{aliases('[%s]')}<<: {flow}")
        with suppress(UsageError):
            agent = Agent(openapi_tools(tmp_path / "api"))
            made = agent.call(agent.tools[0].name, {"id": "a/b", "q": "a", "m": 1}, approve=bool)
            assert "INTERNAL_ERROR" not in made.result
    assert len(api.requests) > 20


def test_servers_come_from_the_nearest_level_with_their_variables(api):
    server = {"url": api.url + "/{v}/", "variables": {"v": {"default": "v2"}}}
    source = document({"/a": {"get": {}, "servers": [server]}}) | {"servers": [{"url": UNUSED}]}
    openapi_tools(source)[0].invoke({})
    assert api.targets == ["/v2/a"]


def test_a_relative_server_needs_the_document_s_url_or_a_base_url(api):
    source = SHOP | {"servers": [{"url": "/v1"}]}
    with pytest.raises(UsageError, match="base_url"):
        openapi_tools(source)
    api.reply(200, source)
    openapi_tools(f"{api.url}/docs/openapi.json")[0].invoke({})
    assert api.targets[1] == "/v1/orders"


def test_headers_go_with_the_document_s_request_only_to_the_api(api, other_host):
    for host in (api, other_host):
        host.reply(200, SHOP)
        openapi_tools(host.url, base_url=api.url, headers={"X-Key": "secret"})
    assert api.requests[0].headers["X-Key"] == "secret"
    assert "X-Key" not in other_host.requests[0].headers


def test_the_host_of_a_public_document_never_sees_the_api_s_key(api, other_host):
    other_host.reply(200, document({"/a": {"get": {}, "servers": [{"url": api.url}]}}))
    openapi_tools(other_host.url, headers={"X-Key": "secret"})[0].invoke({})
    other_host.reply(404)
    with pytest.raises(UsageError, match=r"HTTP 404.*base_url"):
        openapi_tools(other_host.url, headers={"X-Key": "secret"})
    assert [request.headers["X-Key"] for request in other_host.requests] == [None, None]
    assert api.requests[0].headers["X-Key"] == "secret"


@pytest.mark.parametrize(("status", "body"), [(401, b""), (403, b""), (200, document({}))])
def test_an_api_that_hides_its_document_or_its_operations_gets_the_key(api, status, body):
    api.reply(status, body)
    api.reply(200, SHOP)
    assert openapi_tools(api.url, headers={"X-Key": "secret"})
    assert [request.headers["X-Key"] for request in api.requests] == [None, "secret"]


@pytest.mark.parametrize("url", ["localhost:8000", "http://a:hunter2@x", "http://x?key=hunter2"])
def test_a_bad_base_url_is_refused_without_being_quoted(url):
    with pytest.raises(UsageError, match="base_url") as caught:
        openapi_tools(SHOP, base_url=url)
    assert "hunter2" not in str(caught.value)
