"""What is tried again, what fails at once, and what the user is told."""

import asyncio
import itertools
import socket
import threading
import traceback

import pytest

from callgate import ModelError, load_model
from callgate._models.backend import PACER
from callgate._models.faults import TransientError
from callgate.testing import ScriptedModel
from tests.models.conftest import KEY, ask, model_at
from tests.models.wire import Raw, chat, delta, event, failure, fn, sse

both_clients = pytest.mark.parametrize("spec", ["compatible:m", "openai:gpt-4o"])
PAY = chat(calls=[fn("pay", '{"amount": 1}')])


def in_a_200(**error):
    body = {"error": {"message": "It failed", **error}}
    return lambda request: sse([delta(content=""), body]) if request.get("stream") else Raw(body)


PASSING = {
    "408": failure(408),
    "429": failure(429, code="rate_limit_exceeded"),
    "529": failure(529),
    "a proxy's page": Raw(b"<html>Bad gateway</html>", 502),
    "Gemini's list": Raw([{"error": {"code": 503, "message": "Busy"}}], 503),
    "told to retry": failure(400, headers={"x-should-retry": "true"}),
    "429 in a 200": in_a_200(code=429),
    "no code in a 200": in_a_200(),
    "half a body": Raw(b'{"choices": [{"mess'),
    "no choices": Raw({"choices": []}),
    "odd choices": Raw({"choices": "yes"}),
    "blank reply": chat(" \n"),
    "finish reason": chat("Half", finish="error"),
}


@both_clients
@pytest.mark.parametrize("fault", PASSING.values(), ids=PASSING)
def test_a_passing_fault_is_retried(serve, desk, fault, spec):
    server = serve(fault, chat("Done."))
    assert desk.run(model_at(server, spec)).output == "Done."
    assert server.seen[0].body == server.seen[1].body


LASTING = {
    "key was refused.*Check api_key": failure(401, f"Incorrect API key provided: {KEY}"),
    "key was refused": Raw([{"error": {"code": 400, "message": "API key not valid."}}], 400),
    "key was refused.*401": in_a_200(code=401, message=f"No user for {KEY}"),
    "no credit.*429": failure(429, type="insufficient_quota"),
    "no credit": failure(429, code="project_spend_limit_exceeded"),
    "no credit.*402": in_a_200(code=402),
    "access was denied": failure(403),
    "model's name": failure(404),
    "refused.*Unknown field": Raw({"error": "Unknown \x1b\nfield"}, 400),
    "server failed": failure(500, headers={"x-should-retry": "false"}),
    "wait 3600 s": failure(429, headers={"Retry-After": "3600"}),
    r"wait \d+ s": failure(503, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}),
}


@both_clients
@pytest.mark.parametrize(("advice", "fault"), LASTING.items(), ids=LASTING)
def test_a_lasting_fault_fails_at_once_with_advice(serve, desk, advice, fault, spec):
    server = serve(fault)
    with pytest.raises(ModelError, match=advice) as raised:
        desk.run(model_at(server, spec))
    assert (len(server.seen), raised.value.run.status) == (1, "failed")
    assert str(raised.value).isprintable()
    assert KEY not in "".join(traceback.format_exception(raised.value))


@both_clients
@pytest.mark.parametrize(("options", "requests"), [({}, 4), ({"max_retries": 0}, 1)])
def test_retries_are_bounded(serve, desk, spec, options, requests):
    server = serve(failure(503, headers={"Retry-After": "soon"}))
    with pytest.raises(ModelError, match="503"):
        desk.run(model_at(server, spec, **options))
    assert len(server.seen) == requests


@both_clients
def test_retry_after_in_milliseconds_comes_first(serve, desk, spec):
    limited = failure(429, headers={"retry-after-ms": "1", "Retry-After": "3600"})
    assert desk.run(model_at(serve(limited, chat("Done.")), spec)).output == "Done."


@both_clients
def test_a_server_that_is_down_is_a_model_error(desk, spec):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
        with pytest.raises(ModelError, match=r"connect.*4 attempts"):
            desk.run(load_model(spec, base_url=url, api_key=KEY))


@both_clients
def test_a_silent_server_times_out(serve, desk, spec):
    over = threading.Event()
    server = serve(lambda _: over.wait(10) and chat("Late.")({}))
    with pytest.raises(ModelError, match=r"(?i)within 0.05 s|time"):
        desk.run(model_at(server, spec, timeout=0.05, max_retries=0))
    over.set()


@both_clients
def test_a_redirect_is_not_followed(serve, desk, spec):
    elsewhere = serve(chat("Done."))
    moved = Raw({}, 307, {"Location": f"{elsewhere.url}/chat/completions"})
    with pytest.raises(ModelError, match="redirect"):
        desk.run(model_at(serve(moved), spec))
    assert elsewhere.seen == []


@both_clients
@pytest.mark.parametrize(
    "endless",
    [
        lambda _: Raw(itertools.repeat(b" " * 2**20)),
        lambda body: (
            sse(itertools.repeat(event(delta(content="a" * 10**5))))
            if body.get("stream")
            else chat("a" * 2_000_001)(body)
        ),
    ],
    ids=["bytes", "text"],
)
def test_a_reply_past_the_size_limit_is_refused(serve, desk, spec, endless):
    server = serve(endless)
    with pytest.raises(ModelError, match="too large"):
        desk.run(model_at(server, spec))
    assert len(server.seen) == 1


@pytest.mark.parametrize("said", ["I will pay now.", '{"name": "pay", "arguments": {}}', None])
@pytest.mark.parametrize("inside", [False, True], ids=["as a 400", "in a 200"])
def test_a_call_that_the_server_rejects_is_the_models_mistake(serve, desk, said, inside):
    error = {"message": "amount is missing", "code": "tool_use_failed", "failed_generation": said}
    rejected = in_a_200(**error, status_code=400) if inside else failure(400, **error)
    server = serve(rejected, PAY, chat("Done."))
    assert (desk.run(server).output, desk.ran) == ("Done.", [("pay", 1)])
    assert "amount is missing" in server.seen[1].body["messages"][-1]["content"]
    stubborn = serve(rejected)
    with pytest.raises(ModelError, match="invalid tool calls"):
        desk.run(stubborn)
    assert len(stubborn.seen) == 3


def test_a_model_that_cannot_be_forced_is_asked_instead(serve, desk):
    server = serve(failure(400, "This model does not support tool_choice"), PAY, chat("Done."))
    desk.run(server, tool_choice="pay")
    second = server.seen[1].body
    assert [tool["function"]["name"] for tool in second["tools"]] == ["pay"]
    assert ("tool_choice" in second, desk.ran) == (False, [("pay", 1)])


def test_the_fallback_finishes_the_turn_and_no_tool_runs_again(serve, desk):
    first = serve(PAY, failure(401), chat("Back."))
    second = serve(chat(calls=[fn("list_shops", "")]), chat("Done."))
    agent = desk.agent(first, fallback=model_at(second, "mistral:m"))
    assert desk.run(agent, conversation="c").output == "Done."
    assert (desk.ran, len(first.seen)) == ([("pay", 1), ("list_shops",)], 2)
    assert second.seen[0].body["messages"][-1]["content"] == "paid 1"
    assert desk.run(agent, conversation="c").output == "Back."


def test_when_both_models_fail_both_are_named(serve, desk):
    agent = desk.agent(serve(failure(500)), fallback=model_at(serve(failure(402)), "groq:spare"))
    with pytest.raises(ModelError, match=r"compatible:m.*500.*groq:spare.*no credit"):
        desk.run(agent)


@pytest.mark.parametrize("error", [TimeoutError(), ConnectionResetError(), KeyError("bug")])
def test_any_exception_of_a_chat_model_becomes_a_model_error(desk, error):
    with pytest.raises(ModelError, match=type(error).__name__):
        desk.run(ScriptedModel([error] * 4))


def test_a_pacer_and_the_caller_learn_of_a_rate_limit(serve):
    told = []

    class Pacer:
        async def wait(self, origin):
            told.append("wait")

        def slow_down(self, origin, seconds):
            told.append(seconds)

    limited = serve(failure(503), failure(429, headers={"Retry-After": "90"}))
    token = PACER.set(Pacer())
    with pytest.raises(TransientError) as raised:
        ask([model_at(limited), model_at(serve(failure(401)))])
    PACER.reset(token)
    assert (told, raised.value.status, raised.value.wait) == (["wait", "wait", 90, "wait"], 429, 90)


def test_cancelling_ends_the_wait_for_a_retry(serve, streaming_desk):
    server = serve(failure(429, headers={"Retry-After": "50"}))

    async def cancel():
        task = asyncio.create_task(streaming_desk.agent(server).arun("Hello"))
        while not server.seen:
            await asyncio.sleep(0.01)
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())
    assert len(server.seen) == 1
