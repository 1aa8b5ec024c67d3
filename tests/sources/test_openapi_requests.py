"""What goes over the wire, and what comes back to the model."""

import asyncio
import base64
import gzip
import json
import logging
from email import message_from_bytes
from urllib.parse import parse_qsl, unquote

import pytest
from fastapi import FastAPI
from pydantic import SecretStr

from callgate import Agent, Store, ToolError, UsageError, openapi_tools, policy
from callgate.testing import ScriptedModel, call
from tests.sources.conftest import DROP, body_of, document, parameter, serving
from tests.sources.library_api import make_app

ITEMS = document(
    {
        "/items/{id}": {"get": {}, "head": {}, "post": {}, "put": {}, "delete": {}},
        "/items/{id}/costs": {"get": {}},
        "/items/export": {"get": {}},
    }
)
SECRET = "sk-4f9a/b+77c1"


def send(api, source, arguments, name=None, **options):
    """One approved call through the gate."""
    tools = openapi_tools(source, base_url=api.url, **options)
    return Agent(tools).call(name or tools[0].name, arguments, approve=lambda call: True)


def item(api, method="get", **options):
    return send(api, ITEMS, {"id": "1"}, f"{method}_items_id", **options)


def operation(*parameters, path="/a", method="get", **more):
    return document({path: {method: {"parameters": list(parameters), **more}}})


def test_a_read_runs_and_a_write_waits_for_approval_as_its_caller(engine, tmp_path):
    app = make_app()
    model = ScriptedModel([call("get_book", book_id=7), call("borrow_book", book_id=7), "Done."])
    caller = {"user": "anna", "key": SecretStr("key-of-anna")}
    with serving(app) as url:
        tools = openapi_tools(f"{url}/openapi.json", headers=lambda c: {"X-API-Key": c["key"]})
        agent = Agent(tools, model=model, engine=engine, store=Store(f"sqlite:///{tmp_path}/s.db"))
        run = agent.run("Borrow book 7.", context=caller)
        assert (run.status, app.state.loans) == ("paused", [])
        assert json.loads(run.calls[0].result)["author"] == "Stanisław Lem"

        run = asyncio.run(agent.aresume(run.id, {run.pending[0].id: True}, context=caller))
    assert run.status == "done"
    assert app.state.loans == [{"reader": "Anna", "book_id": 7, "days": 14}]
    assert "key" not in json.dumps(model.requests[0].tools).lower()
    assert not any(b"key-of-anna" in path.read_bytes() for path in tmp_path.iterdir())


def test_the_user_can_say_that_a_post_only_reads(api):
    [tool] = openapi_tools(ITEMS, base_url=api.url, include="POST *")
    api.reply(503)
    made = Agent([policy(read_only=True, approval=False)(tool)]).call(tool.name, {"id": "1"})
    assert (made.outcome, made.attempts) == ("ok", 2)


@pytest.mark.parametrize(
    ("value", "target"),
    [
        ("żó ł?x=1#y", "/items/%C5%BC%C3%B3%20%C5%82%3Fx%3D1%23y"),
        ("%2e%2e", "/items/%252e%252e"),
        ("a\r\nX: 1", "/items/a%0D%0AX%3A%201"),
        ("@host:1", "/items/%40host%3A1"),
        ("{id}", "/items/%7Bid%7D"),
    ],
)
def test_a_path_value_stays_one_segment(api, value, target):
    send(api, ITEMS, {"id": value})
    assert api.targets == [target]


@pytest.mark.parametrize(
    "value", ["", ".", "..", "../a", "a/..", "..\\a", "..;", "/", "1/", "1/costs", "Export"]
)
@pytest.mark.parametrize("allow_slash", [(), "id"])
def test_a_path_value_that_could_lead_elsewhere_is_not_sent(api, value, allow_slash):
    assert send(api, ITEMS, {"id": value}, allow_slash=allow_slash).outcome == "error"
    assert api.requests == []


def test_a_slash_cannot_reach_a_route_that_the_document_hides():
    app = FastAPI()

    @app.get("/users/{name}", operation_id="get_user")
    def get_user(name: str): ...

    @app.get("/users/{name}/password", include_in_schema=False)
    def get_password(name: str):
        return "hunter2"

    @app.get("/files/{file_path:path}", operation_id="get_file")
    def get_file(file_path: str):
        return file_path

    with serving(app) as url:
        agent = Agent(openapi_tools(f"{url}/openapi.json"))
        assert "slash" in agent.call("get_user", {"name": "ann/password"}).result
        assert agent.call("get_file", {"file_path": "2024/a.txt"}).result == "2024/a.txt"


@pytest.mark.parametrize(
    ("schema", "more", "sent"),
    [
        ({}, {}, False),
        ({"pattern": "."}, {}, False),
        ({"pattern": "[^/]+"}, {}, False),
        ({"pattern": "^FV/[0-9/]+$"}, {}, True),
        ({"examples": ["FV/2023/9"]}, {}, True),
        ({"enum": ["FV/2024/1"]}, {}, True),
        ({"format": "path"}, {}, True),
        ({}, {"example": "FV/2023/9"}, True),
        ({}, {"examples": {"invoice": {"value": "FV/2023/9"}}}, True),
        ({}, {"x-multi-segment": True}, True),
    ],
)
def test_a_slash_is_sent_only_where_the_document_expects_one(api, schema, more, sent):
    source = operation(
        parameter("id", "path", {"type": "string", **schema}, **more), path="/a/{id}"
    )
    send(api, source, {"id": "FV/2024/1"})
    assert api.targets == ["/a/FV%2F2024%2F1"] * sent


def test_the_user_can_allow_a_slash(api):
    assert send(api, ITEMS, {"id": "FV\\2024"}).outcome == "error"
    send(api, ITEMS, {"id": "FV/2024/1"}, allow_slash=["id"])
    assert api.targets == ["/items/FV%2F2024%2F1"]
    with pytest.raises(UsageError, match="allow_slash"):
        openapi_tools(ITEMS, base_url=api.url, allow_slash="number")


@pytest.mark.parametrize(
    ("options", "value", "query"),
    [
        ({}, "a&b=c #+", "q=a%26b%3Dc%20%23%2B"),
        ({}, True, "q=true"),
        ({}, 7.0, "q=7"),
        ({}, None, ""),
        ({}, [1, 2], "q=1&q=2"),
        ({"explode": False}, ["a,b", "c"], "q=a%2Cb,c"),
        ({"explode": False}, {"a": 1}, "q=a,1"),
        ({"style": "pipeDelimited"}, [1, 2], "q=1%7C2"),
        ({"style": "spaceDelimited"}, [1, 2], "q=1%202"),
        ({}, {"a": 1, "b": 2}, "a=1&b=2"),
        ({"style": "deepObject"}, {"a": {"b": 1}}, "q%5Ba%5D%5Bb%5D=1"),
        ({}, [{"a": 1}], "q%5B0%5D%5Ba%5D=1"),
        ({"content": {"application/json": {}}}, [1], "q=%5B1%5D"),
    ],
)
def test_query_styles(api, options, value, query):
    send(api, operation({"name": "q", "in": "query", **options}), {"q": value})
    assert api.targets[0].partition("?")[2] == query


@pytest.mark.parametrize(
    ("options", "target"),
    [
        ({}, "/a/1,2"),
        ({"style": "label", "explode": True}, "/a/.1.2"),
        ({"style": "matrix"}, "/a/;p=1,2"),
        ({"style": "matrix", "explode": True}, "/a/;p=1;p=2"),
    ],
)
def test_path_styles(api, options, target):
    spec = parameter("p", "path", {"type": "array"}, **options)
    send(api, operation(spec, path="/a/{p}"), {"p": [1, 2]})
    assert api.targets == [target]


def test_odd_names_are_offered_plainly_and_sent_as_they_were(api):
    kept = ["config", "run_manager", "callbacks", "self", "args", "kwargs", "min-price", "a.b"]
    parameters = [parameter(name) for name in (*kept, "q[name_cont]", "$top", "id")]
    arguments = dict.fromkeys((*kept, "q_name_cont", "top", "id_2"), "v") | {"id": "1"}
    send(api, operation(*parameters, path="/a/{id}"), arguments)
    sent = "&".join(f"{name}=v" for name in (*kept, "q[name_cont]", "$top", "id"))
    assert unquote(api.targets[0]) == f"/a/1?{sent}"


FIELDS = {"properties": {"id": {"type": "string"}, "n": {}}, "required": ["id"]}


@pytest.mark.parametrize(
    ("path", "body", "arguments", "sent"),
    [
        ("/a", body_of(FIELDS), {"id": "ż", "n": None}, '{"id": "ż", "n": null}'),
        ("/a/{id}", body_of(FIELDS), {"id": "1", "body": {"id": "2"}}, '{"id": "2"}'),
        ("/a", body_of(FIELDS, required=False), {}, ""),
        ("/a", body_of({"properties": {"n": {}}}), {}, "{}"),
        ("/a", body_of({"type": "array"}), {"body": [1]}, "[1]"),
        ("/a", body_of({"type": "string"}, "text/plain"), {"body": "ż"}, "ż"),
        ("/a", body_of(FIELDS, "application/x-www-form-urlencoded"), {"id": "a&b"}, "id=a%26b"),
    ],
)
def test_bodies(api, path, body, arguments, sent):
    send(api, operation(path=path, method="post", **body), arguments)
    [request] = api.requests
    assert request.body.decode() == sent
    assert request.headers["Content-Type"] == (
        next(iter(body["requestBody"]["content"])) if sent else None
    )


def test_a_multipart_form_is_sent_without_its_optional_file(api):
    form = {"properties": {"note": {}, "photo": {"type": "string", "format": "binary"}}}
    source = operation(method="post", **body_of(form, "multipart/form-data"))
    assert send(api, source, {"photo": "x"}).outcome == "refused"
    send(api, source, {"note": "żółw\r\n--"})
    [request] = api.requests
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    [part] = message_from_bytes(head + request.body).get_payload()
    assert part.get_param("name", header="Content-Disposition") == "note"
    assert part.get_payload(decode=True).decode() == "żółw\r\n--"


def form_of(media_type, encoding, whole):
    """An operation whose field `m` is an argument, or is inside the one argument `body`."""
    body = body_of({"properties": {"m": {}}, "additionalProperties": whole}, media_type)
    body["requestBody"]["content"][media_type]["encoding"] = {"m": encoding}
    return operation(method="post", **body)


JSON = "application/json"


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize(
    ("encoding", "value", "parts"),
    [
        ({"style": "deepObject"}, {"amount": 1}, [("m[amount]", "1", None)]),
        ({"explode": True}, {"amount": 1}, [("amount", "1", None)]),
        ({"explode": False}, ["a=", "b"], [("m", "a=,b", None)]),
        ({"style": "form", "contentType": JSON}, [1, 2], [("m", "1", None), ("m", "2", None)]),
        ({}, {"amount": 1}, [("m", '{"amount": 1}', JSON)]),
        ({}, [{"a": 1}, 2], [("m", '{"a": 1}', JSON), ("m", "2", None)]),
        ({"contentType": JSON}, "id", [("m", '"id"', JSON)]),
        ({"contentType": "application/ld+json"}, {}, [("m", "{}", "application/ld+json")]),
        ({"contentType": "text/*, text/csv"}, "a,b", [("m", "a,b", "text/csv")]),
        ({"contentType": "text/csv\r\nX: 1"}, "a", [("m", "a", None)]),
    ],
)
def test_a_form_s_fields_follow_their_encoding_objects(api, whole, encoding, value, parts):
    for media_type in ("application/x-www-form-urlencoded", "multipart/form-data"):
        arguments = {"body": {"m": value}} if whole else {"m": value}
        send(api, form_of(media_type, encoding, whole), arguments)
    plain, multipart = api.requests
    assert parse_qsl(plain.body.decode()) == [part[:2] for part in parts]
    head = f"Content-Type: {multipart.headers['Content-Type']}\r\n\r\n".encode()
    assert parts == [
        (
            part.get_param("name", header="Content-Disposition"),
            part.get_payload(),
            part["Content-Type"],
        )
        for part in message_from_bytes(head + multipart.body).get_payload()
    ]


PUBLIC, BETA = (f"application/vnd.allegro.{name}.v1+json" for name in ("public", "beta"))


@pytest.mark.parametrize(
    ("responses", "sent", "accept"),
    [
        ({"200": [PUBLIC], "400": [JSON]}, None, PUBLIC),
        ({"2XX": [PUBLIC, BETA]}, BETA, f"{BETA}, {PUBLIC};q=0.5"),
        ({200: ["text/csv", PUBLIC]}, None, f"{PUBLIC}, text/csv;q=0.5"),
        ({"200": ["application/json; version=2"]}, None, "application/json; version=2"),
        ({"200": ["application/pdf", "a/b\r\nX: 1"]}, None, "application/pdf"),
        ({"204": [], "404": [PUBLIC]}, None, PUBLIC),
        ({"default": ["application/hal+json"]}, None, "application/hal+json"),
        ({"204": [], "404": ["application/problem+json"]}, None, f"{JSON}, */*;q=0.5"),
        ({"200": ["application/xml", JSON]}, None, f"{JSON}, */*;q=0.5"),
    ],
)
def test_each_operation_asks_for_its_own_type(api, responses, sent, accept):
    shared = {str(code): {"content": {k: {} for k in kinds}} for code, kinds in responses.items()}
    answers = {code: {"$ref": f"#/components/responses/{code}"} for code in responses}
    spec = {"responses": answers, **(body_of({}, sent, required=False) if sent else {})}
    source = document({"/a": {"post": spec}}, responses=shared)
    send(api, source, {})
    send(api, source, {}, headers={"accept": "text/mine"})
    assert [r.headers.get_all("Accept") for r in api.requests] == [[accept], ["text/mine"]]


def test_arguments_are_validated_even_with_no_gate(api):
    tool = openapi_tools(ITEMS, base_url=api.url)[0]
    for arguments in (
        {},
        {"id": 1},
        {"id": "1", "Host": "x"},
        {"id": "\ud800"},
        {"id": "x" * 10**5},
    ):
        with pytest.raises(ToolError):
            tool.invoke(arguments)
    assert api.requests == []


def test_headers_are_never_arguments_but_the_document_s_constants_are_sent(api):
    source = operation(
        parameter("X-Tenant", "header", required=True),
        parameter("Version", "header", {"enum": ["2024"]}, required=True),
        parameter("Idempotency-Key", "header"),
    )
    assert send(api, source, {"X-Tenant": "other"}).outcome == "refused"
    api.reply(503)
    send(api, source, {})
    first, second = (request.headers for request in api.requests)
    assert first["Version"] == "2024"
    assert first["Idempotency-Key"] and first["Idempotency-Key"] == second["Idempotency-Key"]


def test_a_key_goes_where_the_document_wants_it(api):
    schemes = {
        "a": {"type": "apiKey", "in": "query", "name": "appid"},
        "b": {"type": "apiKey", "in": "cookie", "name": "sid"},
    }
    parameters = [parameter("appid", required=True), parameter("more", schema={"type": "object"})]
    source = document({"/a": {"get": {"parameters": parameters}}}, securitySchemes=schemes)
    api.reply(200, {"next": "/a?appid=k3y1"})
    made = send(api, source, {"more": {"appid": "x"}}, headers={"appid": "k3y1", "sid": "s3ss"})
    assert (api.targets, api.requests[0].headers["Cookie"]) == (["/a?appid=k3y1"], "sid=s3ss")
    assert "k3y1" not in made.result


@pytest.mark.parametrize("status", [200, 401, 500])
@pytest.mark.parametrize(
    "headers",
    [
        {"Authorization": f"Bearer {SECRET}"},
        {"Authorization": f"Basic {base64.b64encode(f'ann:{SECRET}'.encode()).decode()}"},
        {"Cookie": f"theme=dark; sid={SECRET}"},
        {"X-Shop": SECRET},
        {"X-User": SecretStr(SECRET)},
    ],
)
def test_an_echoed_credential_reaches_neither_result_nor_log(api, caplog, status, headers):
    caplog.set_level(logging.DEBUG)
    echo = rb'{"a": "sk-4f9a\/b\u002b77c1", "sk-4f9a/b+77c1": ["?k=sk-4f9a%2Fb%2B77c1"]}'
    api.reply(status, echo)
    result = item(api, "post", headers=headers).result
    assert result.count("[redacted]") == 3
    tools = openapi_tools(ITEMS, base_url=api.url, headers=headers)
    assert "4f9a" not in result + caplog.text + repr(tools)


def test_ordinary_headers_are_not_taken_for_secrets(api):
    api.reply(200, {"since": "2024-06-20", "language": "pl"})
    result = item(api, headers={"API-Version": "2024-06-20", "X-Market": "pl"}).result
    assert json.loads(result) == {"since": "2024-06-20", "language": "pl"}


@pytest.mark.parametrize("value", ["hunter2\r\nX: 1", f"Bearer {SecretStr('hunter2')}"])
def test_a_header_that_cannot_be_meant_is_refused(api, value):
    with pytest.raises(UsageError, match="Authorization") as caught:
        item(api, headers={"Authorization": value})
    assert "hunter2" not in str(caught.value)


def test_a_caller_with_no_credential_is_a_known_failure_and_is_logged(api, caplog):
    made = item(api, "post", headers=lambda context: {"X-Key": context["token"]})
    assert (made.outcome, api.requests) == ("error", [])
    assert "Nothing was sent" in made.result
    assert "KeyError" in caplog.text


def test_callers_share_no_header_and_no_cookie(api):
    async def headers(context):
        return {"X-Key": context.get("key")}

    agent = Agent(openapi_tools(ITEMS, base_url=api.url, headers=headers))
    api.reply(200, Set_Cookie="sid=anna")
    agent.call("get_items_id", {"id": "1"}, context={"key": "anna"})
    asyncio.run(agent.acall("get_items_id", {"id": "1"}))
    seen = [(request.headers["X-Key"], request.headers["Cookie"]) for request in api.requests]
    assert seen == [("anna", None), (None, None)]


@pytest.mark.parametrize(
    ("method", "status", "outcome", "requests"),
    [
        ("get", 404, "error", 1),
        ("get", 429, "error", 1),
        ("get", 503, "ok", 2),
        ("get", DROP, "ok", 2),
        ("post", 422, "error", 1),
        ("post", 503, "unknown", 1),
        ("post", 302, "unknown", 1),
        ("post", 303, "ok", 1),
        ("post", 307, "ok", 2),
        ("get", 302, "ok", 2),
        ("post", DROP, "unknown", 1),
        ("put", DROP, "unknown", 1),  # aiohttp would send these two again by itself
        ("delete", DROP, "unknown", 1),
    ],
)
def test_only_what_is_safe_is_sent_again(api, method, status, outcome, requests):
    api.reply(status, Location="/items/2")
    assert (item(api, method).outcome, len(api.requests)) == (outcome, requests)


def test_a_write_that_never_connected_is_retried_and_known_to_have_failed(api):
    api.url = "http://127.0.0.1:1"
    made = item(api, "post")
    assert (made.outcome, made.attempts) == ("error", 3)


@pytest.mark.parametrize(("method", "status"), [("get", 302), ("post", 307)])
def test_a_redirect_to_another_origin_is_not_followed(api, other_host, method, status):
    api.reply(status, Location=other_host.url)
    assert item(api, method).outcome == "error"
    assert other_host.requests == []


def test_a_redirect_loop_ends(api):
    for _ in range(20):
        api.reply(302, Location="/items/1")
    assert (item(api).outcome, len(api.requests)) == ("error", 6)


@pytest.mark.parametrize(("method", "outcome"), [("get", "error"), ("post", "ok")])
def test_a_response_has_a_size_limit_that_never_makes_a_write_look_failed(api, method, outcome):
    api.reply(200, gzip.compress(b" " * 6_000_000), Content_Encoding="gzip")
    made = item(api, method)
    assert made.outcome == outcome
    assert "larger than 5 MB" in made.result


def test_responses_that_are_not_json(api):
    api.reply(204)
    api.reply(200, "żółw".encode("iso-8859-2"), Content_Type="text/plain; charset=iso-8859-2")
    api.reply(200, b"\x89PNG\0", Content_Type="image/png")
    api.reply(200, b"abc")
    assert json.loads(item(api, "delete").result) == {"status": 204}
    assert item(api).result == "żółw"
    assert json.loads(item(api).result)["content-type"] == "image/png"
    assert json.loads(item(api, "head").result)["content-length"] == "3"
