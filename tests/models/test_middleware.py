"""What LangChain's middleware changes in a request reaches the provider as it does in LangChain."""

import gc
import weakref

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from callgate._models.backend import Backend
from callgate._seams import definition
from tests.models.conftest import KEY, ask, model_at
from tests.models.wire import chat, claude, failure, function_call, output_text, responses, tool_use

CACHED = {"type": "ephemeral"}
PARAMETERS = {"type": "object", "properties": {"amount": {"type": "integer"}}}
PARAMETERS |= {"required": ["amount"], "additionalProperties": False}


def pay_with(**extras):
    @tool(args_schema=PARAMETERS, extras=extras or None)
    def pay(amount):
        """Pay an amount."""
        return "paid"

    return pay


def stock(server, spec):
    provider, name = spec.split(":")
    if provider == "anthropic":
        return ChatAnthropic(model=name, base_url=server.root, api_key=KEY)
    return ChatOpenAI(model=name, base_url=server.url, api_key=KEY)


def test_a_chosen_model_is_asked_with_retries_and_not_kept(serve):
    own, other = serve(chat("Own.")), serve(failure(503), chat("Chosen."))
    backend, chosen = Backend(model_at(own)), model_at(other, "openai:m")
    assert ask(backend, model=chosen).text == "Chosen."
    reference = weakref.ref(chosen)
    del chosen
    gc.collect()
    assert (reference(), own.seen) == (None, [])


def test_the_first_model_stands_for_its_wrappers_and_fallbacks(serve):
    down = serve(failure(401))
    first = model_at(down)
    backend = Backend(first.bind(seed=1), fallback=model_at(serve(chat("Spare."))))
    assert backend.first_model is first
    assert (ask(backend, model=first).text, down.seen[0].body["seed"]) == ("Spare.", 1)


@pytest.mark.parametrize("spec", ["compatible:m", "openai:m"])
@pytest.mark.parametrize("tools", [[], [pay_with()]])
def test_settings_are_sent_as_langchain_sends_them(serve, spec, tools):
    server = serve(chat("Done."))
    settings = {"temperature": 0.5} | (
        {"strict": True, "parallel_tool_calls": False} if tools else {}
    )
    model = model_at(server, spec).bind(temperature=1)
    ask(model, tools=list(map(definition, tools)), settings=settings)
    theirs = stock(server, spec)
    (theirs.bind_tools(tools, **settings) if tools else theirs.bind(**settings)).invoke("Hello")
    ours, expected = (seen.body for seen in server.seen)
    assert {name: ours.get(name, False) for name in expected} == expected


@pytest.mark.parametrize(
    ("spec", "answer", "native"),
    [
        ("openai:gpt-6-luna", responses(output_text("Done.")), {"type": "tool_search"}),
        (
            "anthropic:claude",
            claude("Done."),
            {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"},
        ),
    ],
)
def test_extras_and_native_tools_are_sent_as_langchain_sends_them(serve, spec, answer, native):
    server, pay = serve(answer), pay_with(defer_loading=True, cache_control=CACHED, mine=1)
    ask(model_at(server, spec), tools=[definition(pay), native])
    stock(server, spec).bind_tools([pay, native]).invoke("Hello")
    ours, expected = server.seen
    assert ours.body["tools"] == expected.body["tools"]
    assert ours.body["tools"][0]["defer_loading"] is True
    assert ours.headers.get("anthropic-beta") == expected.headers.get("anthropic-beta")


def test_extras_stay_away_from_other_servers(serve):
    server = serve(chat("Done."))
    ask(model_at(server, "mistral:m"), tools=[definition(pay_with(cache_control=CACHED))])
    assert server.seen[0].body["tools"][0].keys() == {"type", "function"}


def test_blocks_of_a_providers_own_tools_go_back_to_it(serve, desk):
    search = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"q": "x"}}
    found = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": []}
    server = serve(claude(search, found, tool_use("pay", amount=1), stop="tool_use"), claude("Ok."))
    desk.run(model_at(server, "anthropic:claude"))
    assert (server.history[-2]["content"][:2], desk.ran) == ([search, found], [("pay", 1)])

    search = {"type": "web_search_call", "id": "ws_1", "status": "completed"}
    server = serve(
        responses(search, function_call("list_shops", "{}")), responses(output_text("Ok."))
    )
    desk.run(model_at(server, "openai:gpt-6-luna"))
    assert search in server.seen[1].body["input"]
