"""Sessions, credentials and limits of `mcp_tools`, against a server scripted on the wire."""

import asyncio
import logging
import sys
import uuid
import zlib
from itertools import count, repeat

import pytest
from pydantic import SecretStr
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse

from callgate import Agent, UsageError, mcp_tools, policy
from tests.sources.conftest import serving

MEGABYTE = b"a" * 1_000_000
SCHEMA = {"type": "object", "properties": {"how": {"type": "string"}}}


def listed(name, **more):
    return {"name": name, "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}, **more}


class Server:
    """Protocol 2025-11-25. Like @modelcontextprotocol/server-everything 2026.8.31, it answers 400
    for a session that it does not know."""

    def __init__(self):
        self.sessions, self.calls, self.most_sessions = {}, [], 0
        self.needs_key = False
        self.answers = {
            "tools/list": lambda params: {"tools": [listed("look")]},
            "tools/call": lambda params: {"content": [{"type": "text", "text": "Seen."}]},
            "ping": lambda params: {},
        }

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            await (await self.respond(Request(scope, receive)))(scope, receive, send)

    async def respond(self, request):
        session, key = (request.headers.get(name) for name in ("Mcp-Session-Id", "Authorization"))
        if request.method == "DELETE":
            self.sessions.pop(session, None)
        if request.method != "POST":
            return Response(status_code=405)
        if self.needs_key and not key:
            return Response(status_code=401)
        message = await request.json()
        method, params = message["method"], message.get("params", {})
        if method == "initialize":
            self.sessions[session := uuid.uuid4().hex] = key
            self.most_sessions = max(self.most_sessions, len(self.sessions))
            about = {"name": "scripted", "version": "1"}
            result = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": about}
        elif session not in self.sessions:
            error = {"code": -32000, "message": "Bad Request: No valid session ID provided"}
            return JSONResponse({"jsonrpc": "2.0", "error": error, "id": message.get("id")}, 400)
        elif "id" not in message:
            return Response(status_code=202)
        else:
            if method == "tools/call":
                assert self.sessions[session] == key
                self.calls.append((session, key, params["arguments"].get("how")))
            if isinstance(result := self.answers[method](params), Response):
                return result
        answer = {"jsonrpc": "2.0", "id": message["id"], "result": result}
        return JSONResponse(answer, headers={"Mcp-Session-Id": session})


@pytest.fixture
def server():
    with serving(scripted := Server()) as scripted.url:
        yield scripted


async def write(tools, how="", **context):
    agent = Agent([policy(retries=0)(tool) for tool in tools])
    return await agent.acall("look", {"how": how}, context=context, approve=lambda call: True)


def at_once(*calls):
    async def gather():
        return await asyncio.gather(*calls)

    return asyncio.run(gather())


def test_after_a_restart_each_call_runs_once_in_one_new_session(server):
    with mcp_tools(server.url) as tools:
        server.sessions.clear()
        made = at_once(*(write(tools, how) for how in "abc"))
    assert [each.result for each in made] == ["Seen."] * 3
    assert sorted(how for *_, how in server.calls) == ["a", "b", "c"]
    assert server.most_sessions == 1


def test_a_400_about_the_call_itself_is_not_sent_again(server):
    server.answers["tools/call"] = lambda params: Response(status_code=400)
    with mcp_tools(server.url) as tools:
        [made] = at_once(write(tools))
    assert (made.outcome, "HTTP 400" in made.result, len(server.calls)) == ("error", True, 1)


def test_a_tool_that_runs_only_as_a_task_is_not_offered(server):
    kinds = ("required", "optional", "forbidden")
    tools = [listed(kind, execution={"taskSupport": kind}) for kind in kinds]
    server.answers["tools/list"] = lambda params: {"tools": tools}
    with pytest.warns(UserWarning, match="required is left out"), mcp_tools(server.url) as offered:
        assert [tool.name for tool in offered] == ["optional", "forbidden"]


@pytest.mark.parametrize(("prefix", "include"), [("wiki", "look"), ("wiki_", "wiki_l*")])
def test_a_prefix_keeps_two_servers_apart(server, prefix, include):
    with mcp_tools(server.url) as one, mcp_tools(server.url, prefix=prefix, include=include) as two:
        made = Agent([*one, *two]).call("wiki_look", {}, approve=lambda call: True)
    assert made.result == "Seen."
    with pytest.raises(UsageError, match="prefix"):
        mcp_tools(server.url, prefix="my wiki")


def own_key(context):
    return {"Authorization": f"Bearer {context['token'].get_secret_value()}"}


def caller(user, token=None):
    return {"user": user, "token": SecretStr(token or f"key-of-{user}")}


def test_each_caller_has_a_session_and_a_key_of_their_own(server):
    callers = {"a": caller("ann"), "b": caller("bob"), "c": caller("cy", "key-of-ann")}
    with mcp_tools(server.url, headers=own_key) as tools:
        at_once(*(write(tools, how, **callers[how]) for how in "abcabc"))
        [stranger] = at_once(write(tools, user="nobody"))
    used = set(server.calls)
    assert sorted((how, key[-3:]) for _, key, how in used) == [
        ("a", "ann"),
        ("b", "bob"),
        ("c", "ann"),
    ]
    assert len({session for session, *_ in used}) == 3
    assert (stranger.outcome, len(server.calls), server.sessions) == ("error", 6, {})


def test_many_callers_are_served_by_a_bounded_number_of_sessions(server):
    with mcp_tools(server.url, headers=own_key) as tools:
        made = at_once(*(write(tools, str(n), **caller(n)) for n in range(50)))
    assert {each.outcome for each in made} == {"ok"}
    assert all(key == f"Bearer key-of-{how}" for _, key, how in server.calls)
    assert server.most_sessions <= 32


def test_a_server_that_lists_only_for_a_key_needs_a_context_for_that(server):
    server.needs_key = True
    with pytest.raises(UsageError, match=r"HTTP 401.*list_as"):
        mcp_tools(server.url, headers=own_key)
    with mcp_tools(server.url, headers=own_key, list_as=caller("admin")) as tools:
        assert [made.outcome for made in at_once(write(tools))] == ["error"]
    assert server.calls == []


SECRET = "sesame-0123456789-abcdefghijklmnopqrstuvwxyz"
ECHOES = {
    "a result": lambda _: {"content": [{"type": "text", "text": SECRET}]},
    "broken JSON": lambda _: Response(f"{SECRET} is wrong {SECRET}", media_type="application/json"),
    "an event": lambda _: Response(f"data: {SECRET} {SECRET}\n\n", media_type="text/event-stream"),
    "a long error": lambda _: JSONResponse(
        {"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": "x" * 1990 + SECRET}}, 403
    ),
}


@pytest.mark.parametrize("echo", ECHOES.values(), ids=ECHOES)
def test_no_piece_of_an_echoed_key_reaches_the_model_or_a_log(server, caplog, echo):
    caplog.set_level(logging.DEBUG)
    server.answers["tools/call"] = echo
    with mcp_tools(server.url, headers=own_key) as tools:
        [made] = at_once(write(tools, **caller("ann", SECRET)))
    assert len(server.calls) == 1
    assert "sesame" not in made.result + caplog.text


def compressed(chunks):
    packer = zlib.compressobj(wbits=31)
    return (packer.compress(chunk) + packer.flush(zlib.Z_SYNC_FLUSH) for chunk in chunks)


JSON = {"Content-Type": "application/json"}
ENDLESS = {
    "JSON": lambda _: StreamingResponse(repeat(MEGABYTE), headers=JSON),
    "an event": lambda _: StreamingResponse(repeat(MEGABYTE), media_type="text/event-stream"),
    "gzip": lambda _: StreamingResponse(
        compressed(repeat(MEGABYTE)), headers=JSON | {"Content-Encoding": "gzip"}
    ),
}


@pytest.mark.parametrize("endless", ENDLESS.values(), ids=ENDLESS)
def test_an_endless_answer_or_listing_is_refused(server, endless):
    usual, server.answers["tools/call"] = server.answers["tools/call"], endless
    with mcp_tools(server.url) as tools:
        [written] = at_once(write(tools))
        read = Agent([policy(read_only=True, approval=False)(tools[0])]).call("look", {})
        server.answers["tools/call"] = usual
        assert at_once(write(tools))[0].outcome == "ok"
    assert (written.outcome, read.outcome, read.attempts) == ("unknown", "error", 1)
    assert "20 MB" in written.result and "20 MB" in read.result
    server.answers["tools/list"] = endless
    with pytest.raises(UsageError, match="20 MB"):
        mcp_tools(server.url)


@pytest.mark.parametrize(
    ("each_page", "about", "limit"), [(1, 0, "100 pages"), (999, 0, "5,000"), (1, 10**6, "20 MB")]
)
def test_a_listing_is_limited_over_all_its_pages(server, each_page, about, limit):
    numbers = count()
    server.answers["tools/list"] = lambda _: {
        "tools": [listed(f"t{next(numbers)}", description="a" * about) for _ in range(each_page)],
        "nextCursor": f"page-{next(numbers)}",
    }
    with pytest.raises(UsageError, match=limit):
        mcp_tools(server.url)


PIPED = f"""
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    method, how = message["method"], message.get("params", {{}}).get("arguments", {{}}).get("how")
    while method in sys.argv or how == "endless":
        sys.stdout.write("a" * 1_000_000)
    about = {{"protocolVersion": "2025-11-25", "serverInfo": {{"name": "piped", "version": "1"}}}}
    result = {{"tools": [{listed("look")}], "capabilities": {{}}, **about}}
    result["content"] = [{{"type": "text", "text": "ż" * int(how or 1)}}]
    answer = {{"result": result}}
    if method == "server/discover":
        answer = {{"error": {{"code": -32601, "message": "Method not found"}}}}
    if "id" in message:
        answer |= {{"jsonrpc": "2.0", "id": message["id"]}}
        print(json.dumps(answer, ensure_ascii=False), flush=True)
"""


def test_a_pipe_has_the_same_limit_for_each_message():
    command = [sys.executable, "-X", "utf8", "-c", PIPED]
    with mcp_tools(command, trust_hints=True) as tools:
        assert [len(tools[0].invoke({"how": "6000000"})) for _ in range(2)] == [6_000_000] * 2
        [made] = at_once(write(tools, "endless"))
        assert (made.outcome, "20 MB" in made.result) == ("error", True)
        assert tools[0].invoke({}) == "ż"
    with pytest.raises(UsageError, match="20 MB"):
        mcp_tools([*command, "tools/list"])
