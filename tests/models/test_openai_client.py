"""What stands between `ChatOpenAI` and its SDK changes no request, and hides none."""

import functools

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_openai import ChatOpenAI
from openai.resources.chat import AsyncCompletions

from callgate._seams import definition
from tests.models.conftest import KEY, ask, model_at
from tests.models.test_reasoning import Reader
from tests.models.wire import chat, fn, output_text, responses

HISTORY = [
    SystemMessage("Be brief."),
    HumanMessage([{"type": "text", "text": "Zapłać"}, {"type": "image", "url": "https://a.test"}]),
    AIMessage("", tool_calls=[{"name": "pay", "args": {"amount": 1}, "id": "call_1"}]),
    ToolMessage("paid 1", tool_call_id="call_1"),
]


@pytest.mark.parametrize("responses_api", [False, True])
@pytest.mark.parametrize("per_request", [{}, {"extra_headers": {"x-shop": "north"}}])
def test_the_request_is_langchains_own(serve, desk, monkeypatch, responses_api, per_request):
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "not-to-be-sent")
    server = serve(responses(output_text("Done.")) if responses_api else chat("Done."))
    options = {"use_responses_api": responses_api, "store": True, "stream_usage": True}
    options |= {"temperature": 0.5, "extra_body": {"top_k": 3}, "model_kwargs": per_request}
    options |= {"default_query": {"v": "1"}, "organization": "org", "timeout": 9}
    tools = list(map(definition, desk.tools))
    listener = Reader() if desk.stream else None
    ask(model_at(server, "openai:m", **options), *HISTORY, tools=tools, listener=listener)
    stock = ChatOpenAI(model="m", base_url=server.url, api_key=KEY, **options).bind_tools(tools)
    list(stock.stream(HISTORY)) if desk.stream else stock.invoke(HISTORY)
    ours, theirs = server.seen
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    for name in ("authorization", "content-type", "accept", "openai-organization", "x-shop"):
        assert ours.headers.get(name) == theirs.headers.get(name)


def test_a_tracer_that_wraps_the_sdk_sees_the_request(serve, desk, monkeypatch):
    seen, create = [], AsyncCompletions.create

    @functools.wraps(create)
    async def traced(self, **payload):
        seen.append(payload["messages"])
        return await create(self, **payload)

    monkeypatch.setattr(AsyncCompletions, "create", traced)
    assert desk.run(model_at(serve(chat("Done.")), "openai:m")).output == "Done."
    assert seen == [[{"role": "user", "content": "Hello"}]]


def test_a_users_own_model_reads_no_array_as_arguments_and_follows_changes(serve, desk):
    server = serve(chat(calls=[fn("list_shops", "[]")]), chat("Done."))
    model = ChatOpenAI(model="m", base_url=server.url, api_key=KEY)
    agent = desk.agent(model)
    assert (desk.run(agent).output, desk.ran) == ("Done.", [])
    model.temperature = 0.25
    desk.run(agent)
    assert server.seen[-1].body["temperature"] == 0.25


def test_a_cached_reply_is_read_as_the_first_was(serve):
    server = serve(chat("Paying.", [fn("pay", '{"amount": 1}'), fn("list_shops", "[]", "b")]))
    model = model_at(server, "openai:m", cache=InMemoryCache())
    first, second = ask(model), ask(model)
    assert (second.text, second.tool_calls, len(server.seen)) == ("Paying.", first.tool_calls, 1)
    assert list(second.response_metadata["callgate"]["unreadable"]) == ["b"]
