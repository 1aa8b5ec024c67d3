"""Choosing a backend, and what each is sent."""

import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.messages import HumanMessage, ToolMessage

from callgate import Agent, ModelError, load_model
from tests.gauntlet.server import Reply, Server, find_violation
from tests.models.conftest import KEY, model_at
from tests.models.wire import Raw, chat, deltas, fn

HOSTED = ["deepseek", "gemini", "groq", "mistral", "openrouter", "openai"]


def test_the_default_is_the_setting_then_openai_then_local(monkeypatch):
    assert load_model()._llm_type == "local"
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert load_model()._llm_type == "openai-chat"
    monkeypatch.setenv("CALLGATE_MODEL", " Ollama:qwen3:8b ")
    assert (load_model()._llm_type, load_model().model_name) == ("ollama", "qwen3:8b")


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("gpt-4o", {}, "openai:gpt-4o"),
        ("groq", {}, "groq:NAME"),
        ("opnai:gpt-4o", {}, "no provider 'opnai'"),
        ("openai:gpt-4o", {}, "OPENAI_API_KEY is not set"),
        ("anthropic:claude", {}, "ANTHROPIC_API_KEY is not set"),
        ("gemini:m", {}, "GEMINI_API_KEY is not set"),
        ("azure:shop", {"api_key": KEY}, "AZURE_OPENAI_ENDPOINT"),
        ("compatible:m", {}, "CALLGATE_BASE_URL"),
        ("compatible:m", {"base_url": "localhost:8000"}, "must look like"),
        ("vllm:m", {"base_url": "http://me:pw@localhost/v1", "api_key": KEY}, "not both"),
        ("cohere:command", {}, "pip install langchain-cohere"),
        ("groq:m", {"api_key": f"{KEY}\nmore"}, "Copy it again"),
        ("groq:m", {"api_key": KEY, "timeout": "soon"}, "timeout"),
        ("groq:m", {"api_key": KEY, "max_retries": -1}, "max_retries"),
    ],
)
def test_a_model_that_cannot_be_set_up_says_why(spec, options, message):
    with pytest.raises(ModelError, match=message) as raised:
        load_model(spec, **options)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("provider", [*HOSTED, "compatible", "ollama", "vllm", "lmstudio"])
def test_each_provider_is_sent_its_own_key_or_none(serve, monkeypatch, provider):
    for name in [*HOSTED, "callgate"]:
        monkeypatch.setenv(f"{name.upper()}_API_KEY", f"key-of-{name}")
    server = serve(chat("Done."))
    model = load_model(f"{provider}:m", base_url=server.url)
    assert Agent([], model=model).run("Hello").output == "Done."
    expected = f"Bearer key-of-{provider}" if provider in HOSTED else None
    assert server.seen[0].headers.get("authorization") == expected
    assert not server.seen[0].body.keys() & {"tools", "tool_choice", "parallel_tool_calls"}
    assert "key-of" not in repr(model)


def test_callgate_base_url_moves_only_the_users_own_servers(serve, monkeypatch):
    server = serve(chat("Done."))
    monkeypatch.setenv("CALLGATE_BASE_URL", f"{server.url}/?tenant=7")
    monkeypatch.setenv("CALLGATE_API_KEY", KEY)
    monkeypatch.setenv("GROQ_API_KEY", "key-of-groq")
    assert load_model("groq:m").base_url == "https://api.groq.com/openai/v1"
    assert load_model("vllm:m").base_url.startswith(server.url)
    assert load_model("compatible:m").invoke("Hello").content == "Done."
    assert server.seen[0].path == "/v1/chat/completions?tenant=7"
    assert server.seen[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_providers_key_is_not_set_up_for_anothers_address(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", "https://openrouter.ai/api/v1")
    with pytest.raises(ModelError, match="OPENAI_API_KEY is not sent to openrouter"):
        load_model("openai:gpt-4o")


NAMED = {"type": "function", "function": {"name": "pay"}}


@pytest.mark.parametrize(
    ("provider", "choice", "sent", "offered"),
    [
        ("compatible", "pay", NAMED, 3),
        ("openai", "pay", NAMED, 3),
        ("openai", "required", "required", 3),
        ("groq", "none", "none", 3),
        ("lmstudio", "pay", "required", 1),
        ("llamacpp", "pay", "required", 1),
    ],
)
def test_tool_options_reach_the_provider(serve, desk, provider, choice, sent, offered):
    server = serve(chat("Done."))
    agent = desk.agent(model_at(server, f"{provider}:m"), parallel_tool_calls=False)
    desk.run(agent, tool_choice=choice)
    body = server.seen[0].body
    assert (body["tool_choice"], len(body["tools"])) == (sent, offered)
    assert body["parallel_tool_calls"] is False
    assert body["tools"][0]["function"]["parameters"]["additionalProperties"] is False


def test_each_providers_dialect_is_spoken(serve, streaming_desk):
    def sent(spec, choice=None, **options):
        server = serve(chat("Done."))
        streaming_desk.run(model_at(server, spec, **options), tool_choice=choice)
        return server.seen[0].body

    mistral = sent("mistral:m", max_completion_tokens=50, seed=1, temperature=0)
    assert (mistral["max_tokens"], mistral["random_seed"], mistral["temperature"]) == (50, 1, 0)
    assert not mistral.keys() & {"stream_options", "seed", "max_completion_tokens"}
    assert "tools" not in sent("ollama:m", "none")
    assert sent("deepseek:m", "required")["thinking"] == {"type": "disabled"}
    assert "thinking" not in sent("deepseek:m")


def test_a_llama_server_that_drops_the_tools_fails_until_its_template_has_them(serve, desk):
    def answer(body):
        reply = chat("Done.")(body)
        reply.headers["Server"] = "llama.cpp"
        return reply

    without, with_tools = (
        Raw({"chat_template_caps": {"supports_tools": s}}) for s in (False, True)
    )
    server = serve(answer, without, answer, with_tools, answer)
    agent = desk.agent(server)
    with pytest.raises(ModelError, match="never sees them"):
        desk.run(agent)
    assert [desk.run(agent).output for _ in range(2)] == ["Done."] * 2
    assert [seen.path for seen in server.seen].count("/props") == 2


def test_the_thin_model_serves_a_plain_langchain_loop(serve, streaming_desk):
    calls = [fn("pay", '{"amount": 1}', ""), fn("pay", "amount=2", "")]
    glued = deltas(fn("pay", '{"amount": 3}', "a"), fn("pay", '{"amount": 4}', "b"))
    server = serve(chat(calls=calls, reasoning_content="Hmm."), glued)
    model = model_at(server).bind_tools(streaming_desk.tools)
    reply = model.invoke("Hello")
    assert (reply.tool_calls[0]["args"], reply.invalid_tool_calls[0]["args"]) == (
        {"amount": 1},
        "amount=2",
    )
    results = [ToolMessage("ok", tool_call_id=c["id"]) for c in reply.tool_calls]
    results += [ToolMessage("bad", tool_call_id=c["id"]) for c in reply.invalid_tool_calls]
    first, *rest = model.stream([HumanMessage("Hello"), reply, *results])
    assert [call["args"] for call in sum(rest, first).tool_calls] == [{"amount": 3}, {"amount": 4}]
    assert find_violation(server.seen[1].body) is None
    assert server.history[1]["reasoning_content"] == "Hmm."


def test_callbacks_see_the_model(serve, desk):
    counter = UsageMetadataCallbackHandler()
    desk.run(serve(chat("Done.")), config={"callbacks": [counter]})
    assert counter.usage_metadata["m"]["total_tokens"] == 30


@pytest.mark.parametrize("spec", ["compatible:m", "openai:gpt-4o"])
def test_proxy_variables_are_honoured(serve, monkeypatch, spec):
    proxy, server = serve(chat("By proxy.")), serve(chat("Directly."))
    monkeypatch.setenv("http_proxy", proxy.root)
    for exempt, answer in [("", "By proxy."), ("127.0.0.1", "Directly.")]:
        monkeypatch.setenv("no_proxy", exempt)
        monkeypatch.setenv("NO_PROXY", exempt)
        assert asyncio.run(model_at(server, spec).ainvoke("Hello")).content == answer


def test_a_proxy_can_be_given_to_one_model(serve):
    proxy, server = serve(chat("By proxy.")), serve(chat("Directly."))
    model = model_at(server, "openai:gpt-4o", openai_proxy=proxy.root)
    assert model.invoke("Hello").text == Agent([], model=model).run("Hello").output == "By proxy."


@pytest.mark.parametrize("spec", ["compatible:m", "openai:gpt-4o"])
def test_one_agent_serves_many_loops_and_threads(engine, spec):
    with Server() as server:
        url = server.mount(lambda *_: Reply("Done.")).base_url
        model = load_model(spec, base_url=url, api_key=KEY, max_retries=0)
        agent = Agent([], model=model, engine=engine)

        def alternate(_):
            return {agent.run("a").output, asyncio.run(agent.arun("b")).output}

        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(alternate, range(8))) == [{"Done."}] * 8


def test_over_a_hundred_requests_can_be_open_at_once(serve):
    all_there = threading.Barrier(120)
    server = serve(lambda body: (all_there.wait(20), chat("Done.")(body))[1])
    agent = Agent([], model=model_at(server, max_retries=0), engine="loop")

    async def crowd():
        return await asyncio.gather(*(agent.arun("Hello") for _ in range(120)))

    assert {run.output for run in asyncio.run(crowd())} == {"Done."}


def test_a_program_exits_quietly_and_without_the_openai_package():
    program = """
import asyncio, sys
from callgate import Agent, load_model
agent = Agent([], model=load_model("compatible:m", base_url=sys.argv[1]), engine="loop")
print(agent.run("a").output, asyncio.run(agent.arun("b")).output, "openai" in sys.modules)
"""
    with Server() as server:
        url = server.mount(lambda *_: Reply("Done.")).base_url
        command = [sys.executable, "-W", "always::ResourceWarning", "-c", program, url]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (ended.stdout, ended.stderr) == ("Done. Done. False\n", "")
