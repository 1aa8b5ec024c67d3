"""`mcp_tools` against a server built on the official SDK."""

import asyncio
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from starlette.requests import Request
from starlette.responses import Response

from callgate import Agent, OutcomeUnknownError, UsageError, mcp_tools, policy
from callgate.testing import ScriptedModel, call
from tests.sources.conftest import serving
from tests.sources.notes_server import make_server

COMMAND = [sys.executable, str(Path(__file__).with_name("notes_server.py"))]
NOTE = {"note": {"text": "żółw", "replies": [{"text": "a"}]}, "config": "c"}


def approved(tools, name, **arguments):
    return Agent(tools).call(name, arguments, approve=lambda call: True)


def pid_of(tools):
    return json.loads(approved(tools, "pid").result)["result"]


@pytest.fixture(scope="module")
def url():
    with serving(make_server().streamable_http_app()) as address:
        yield f"{address}/mcp"


@pytest.fixture(scope="module")
def over_stdio():
    with mcp_tools(COMMAND, env={"NOTES_TOKEN": "hunter2", "NOTES_HOME": "/srv/notes"}) as tools:
        yield tools


def test_a_call_waits_for_approval_and_works_from_any_loop(over_stdio, engine):
    model = ScriptedModel([call("notes_add", **NOTE), "Added."])
    agent = Agent(over_stdio, model=model, engine=engine)
    run = agent.run("Add a note.")
    assert run.status == "paused"
    run = asyncio.run(agent.aresume(run.id, {run.pending[0].id: True}))
    assert json.loads(run.calls[0].result) == {"text": "żółw", "config": "c"}
    assert approved(over_stdio, "notes_add", note={}, config="c").outcome == "refused"


@pytest.mark.parametrize(("trust", "outcome"), [(False, "refused"), (True, "ok")])
def test_hints_count_only_when_trusted(url, trust, outcome):
    with mcp_tools(url, trust_hints=trust) as tools:
        assert Agent(tools).call("pid", {}).outcome == outcome
        assert Agent(tools).call("notes_add", NOTE).outcome == "refused"


def test_include_takes_the_server_s_names_and_patterns(url):
    with mcp_tools(url, include=["notes.add", "pi*"]) as tools:
        assert [tool.name for tool in tools] == ["pid", "notes_add", "picture"]
    with pytest.raises(UsageError, match="nothing matches"):
        mcp_tools(url, include="nope")


def test_an_error_is_a_tool_error_without_the_credential(over_stdio, url):
    made = approved(over_stdio, "whoami")
    assert made.outcome == "error"
    assert "Bad key [redacted], home /srv/notes" in made.result
    with mcp_tools(url, headers={"Authorization": "Bearer hunter2"}) as tools:
        assert "Bad key [redacted]," in approved(tools, "whoami").result


def test_a_picture_is_named_and_not_pasted(over_stdio):
    assert approved(over_stdio, "picture").result == "[image/png content, not shown]"


def test_async_code_closes_with_async_with(url):
    async def main():
        async with mcp_tools(url, trust_hints=True) as tools:
            agent = Agent(tools)
            calls = await asyncio.gather(*(agent.acall("pid", {}) for _ in range(5)))
        return [made.outcome for made in calls], await agent.acall("pid", {})

    outcomes, late = asyncio.run(main())
    assert outcomes == ["ok"] * 5
    assert "has been closed" in late.result


def test_a_server_that_dies_gives_a_tool_error_and_the_next_call_starts_it_again():
    with mcp_tools(COMMAND) as tools:
        first = pid_of(tools)
        assert approved(tools, "crash").outcome == "unknown"
        second = pid_of(tools)
        assert second != first

        psutil.Process(second).kill()
        while psutil.pid_exists(second):
            time.sleep(0.01)
        made = approved(tools, "notes_add", **NOTE)
        assert (made.outcome, "not sent" in made.result) == ("error", True)
        third = pid_of(tools)
    assert not psutil.pid_exists(third)


def older(app):
    """The application as a server from before protocol 2026-07-28, which keeps sessions."""

    async def without_discovery(scope, receive, send):
        is_probe = (b"mcp-method", b"server/discover") in scope.get("headers", ())
        await (Response(status_code=400) if is_probe else app)(scope, receive, send)

    return without_discovery


@pytest.mark.parametrize("age", [lambda app: app, older])
def test_an_http_server_may_go_and_come_back(age):
    with serving(age(make_server().streamable_http_app())) as address:
        tools = mcp_tools(f"{address}/mcp")
    with tools:
        assert "cannot be reached" in approved(tools, "pid").result
        with serving(age(make_server().streamable_http_app()), int(address.rpartition(":")[2])):
            made = approved(tools, "pid")
    assert made.outcome == "ok"


def test_a_call_that_times_out_leaves_the_connection_usable(over_stdio):
    [hang] = [policy(timeout=0.1)(tool) for tool in over_stdio if tool.name == "hang"]
    before = pid_of(over_stdio)
    assert approved([hang], "hang").outcome == "unknown"
    with pytest.raises(OutcomeUnknownError, match="in time"):  # with no gate
        hang.invoke({})
    assert pid_of(over_stdio) == before


def test_a_program_that_forgets_to_close_leaves_no_process_even_a_stubborn_one():
    program = (
        "from callgate import mcp_tools\n"
        f"print(mcp_tools({[*COMMAND, '--linger']})[0].invoke({{}})['result'])"
    )
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", program], capture_output=True, text=True, timeout=50
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert not psutil.pid_exists(int(done.stdout))


@pytest.mark.parametrize(
    ("server", "message"),
    [
        ("no-such-program --flag", "No such file or directory: no-such-program"),
        ([sys.executable, "-c", "pass"], "stopped before it had answered"),
        ("http://127.0.0.1:1/mcp", "cannot be reached"),
        ("", "takes a URL, or a command"),
    ],
)
def test_a_server_that_cannot_be_had_is_a_clear_error(server, message):
    with pytest.raises(UsageError, match=message):
        mcp_tools(server)


def test_a_refused_key_is_told_by_its_status(api):
    api.reply(401)
    api.reply(401)
    with pytest.raises(UsageError, match="HTTP 401"):
        mcp_tools(api.url)


def text(words):
    return {"type": "text", "text": words}


IMAGE = {"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"}
NAMED = "[image/png content, not shown]"


@pytest.mark.parametrize(
    ("content", "structured", "expected"),
    [
        ([text("Body")], {"id": 7}, {"content": "Body", "structuredContent": {"id": 7}}),
        ([text('{\n "b": 1, "a": "\\u017c"}')], {"a": "ż", "b": 1}, {"a": "ż", "b": 1}),
        ([text("Body")], {"result": "Body"}, {"result": "Body"}),
        ([text("1"), text('{"a": 2}')], {"result": [1, {"a": 2}]}, {"result": [1, {"a": 2}]}),
        (
            [text('{"a": 1}'), text("Old")],
            {"a": 1},
            {"content": "Old", "structuredContent": {"a": 1}},
        ),
        ([text('{"a": 1}')], {}, {"a": 1}),
        ([], {"a": 1}, {"a": 1}),
        (
            [IMAGE],
            {"png": IMAGE["data"]},
            {"content": NAMED, "structuredContent": {"png": "[not shown]"}},
        ),
        ([], {"all": [IMAGE]}, {"all": [IMAGE | {"data": "[not shown]"}]}),
    ],
)
def test_a_result_keeps_text_and_data_but_no_repeat_or_bytes(
    over_stdio, content, structured, expected
):
    made = approved(over_stdio, "say", result={"content": content, "structuredContent": structured})
    assert json.loads(made.result) == expected


def test_a_long_body_or_an_error_keeps_its_data(over_stdio):
    result = {"content": [text("a" * 100_000)], "structuredContent": {"next": "page-2"}}
    for failed in (False, True):
        made = approved(over_stdio, "say", result=result | {"isError": failed})
        assert ("page-2" in made.result, made.outcome == "error") == (True, failed)


def test_a_large_picture_keeps_its_caption():
    with (
        serving(older(make_server().streamable_http_app())) as address,
        mcp_tools(f"{address}/mcp") as tools,
    ):
        assert approved(tools, "photograph").result == f"{NAMED}\nA roof."


@pytest.mark.parametrize("age", [lambda app: app, older])
def test_a_status_tells_whether_each_call_may_have_taken_effect(age):
    app = age(make_server().streamable_http_app())
    statuses = dict.fromkeys((400, 401, 403, 413, 429), "error") | {503: "unknown"}
    statuses |= {200: "unknown", 202: "unknown"}  # with no message

    async def behind_a_gateway(scope, receive, send):
        if scope.get("method") != "POST":
            return await app(scope, receive, send)
        body = await Request(scope, receive).body()
        if status := json.loads(body).get("params", {}).get("arguments", {}).get("config"):
            return await Response("No", int(status), {"Retry-After": "7"})(scope, receive, send)
        again = [{"type": "http.request", "body": body}]

        async def replay():
            return again.pop() if again else await receive()

        return await app(scope, replay, send)

    async def at_once(agent):
        calls = (NOTE | {"config": str(status)} for status in statuses)
        return await asyncio.gather(
            *(agent.acall("notes_add", each, approve=lambda call: True) for each in calls)
        )

    with serving(behind_a_gateway) as address, mcp_tools(f"{address}/mcp") as tools:
        made = dict(zip(statuses, asyncio.run(at_once(Agent(tools))), strict=True))
        assert approved(tools, "pid").outcome == "ok"
    assert {status: each.outcome for status, each in made.items()} == statuses
    assert all(f"HTTP {status}" in made[status].result for status in statuses if status >= 400)
    assert "Retry-After: 7" in made[429].result


FORKING = """
import gc, json, os, sys
from callgate import Agent, mcp_tools, openapi_tools

api = openapi_tools({"openapi": "3.0.0", "paths": {"/a": {"get": {}}}}, base_url=sys.argv[1])
piped, web = (mcp_tools(server, trust_hints=True) for server in (sys.argv[3:], sys.argv[2]))

def report():
    made = [Agent(tools).call(tools[0].name, {}) for tools in (piped, web, api)]
    assert [(each.outcome, each.attempts) for each in made] == [("ok", 1)] * 3, made
    print(json.loads(made[0].result)["result"], flush=True)

report()
if not os.fork():
    gc.collect()
    report()
    sys.exit()
assert os.wait()[1] == 0
report()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_a_forked_worker_connects_anew_and_leaves_its_parent_s_server_alone(api, url):
    command = [
        sys.executable,
        "-W",
        "ignore::DeprecationWarning",
        "-c",
        FORKING,
        api.url,
        url,
        *COMMAND,
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=110)
    assert (done.returncode, done.stderr) == (0, "")
    before, forked, after = map(int, done.stdout.split())
    assert before == after != forked
    assert not psutil.pid_exists(forked)


def test_a_command_is_split_as_a_shell_would():
    with pytest.raises(UsageError, match=r": my tools/a b#1\.$"):
        mcp_tools(r"'my tools'/a\ b#1 --c")
