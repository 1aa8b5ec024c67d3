"""Models inside LangChain's wrappers, and lists of models."""

import asyncio

import pytest
from langchain.chat_models import init_chat_model
from langchain_core.caches import InMemoryCache
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import ConfigurableField, RunnableLambda

from callgate import Agent, ModelError
from callgate.testing import ScriptedModel, call
from tests.models.conftest import KEY, model_at
from tests.models.wire import chat, claude, failure, fn

both_clients = pytest.mark.parametrize("spec", ["compatible:m", "openai:m"])
PAY = chat(calls=[fn("pay", '{"amount": 1}')])


def configured(**values):
    return {"config": {"configurable": values}}


def last_model(run):
    return run.messages[-1].response_metadata["callgate"]["model"]


@both_clients
def test_each_run_sets_its_own_fields(serve, desk, spec):
    server = serve(PAY, chat("Done."))
    model = model_at(server, spec, temperature=0).configurable_fields(
        temperature=ConfigurableField("heat"), model_name=ConfigurableField("name")
    )
    agent = desk.agent(model)
    assert last_model(desk.run(agent, **configured(heat=0.5, name="big"))) == "big"
    desk.run(agent)
    sent = [(seen.body["model"], seen.body["temperature"]) for seen in server.seen]
    assert (sent, desk.ran) == ([("big", 0.5), ("big", 0.5), ("m", 0)], [("pay", 1)])


def test_a_run_chooses_among_alternatives(serve, desk):
    other = model_at(serve(claude("Claude.")), "anthropic:claude")
    model = model_at(serve(chat("Thin."))).configurable_alternatives(
        ConfigurableField("llm"), claude=lambda: other
    )
    assert desk.run(model).output == "Thin."
    assert desk.run(model, **configured(llm="claude")).output == "Claude."
    assert desk.run(model.with_config(configurable={"llm": "claude"})).output == "Claude."
    with pytest.raises(ModelError, match="Unknown alternative: gpt"):
        desk.run(model, **configured(llm="gpt"))


@pytest.mark.parametrize("default", [None, "openai:small"])
def test_a_run_names_the_model_of_init_chat_model(serve, desk, default):
    server = serve(PAY, chat("Done."))
    model = init_chat_model(
        default, configurable_fields=["model"], base_url=server.url, api_key=KEY
    )
    run = desk.run(model, **configured(model="openai:big"))
    assert (last_model(run), server.seen[1].body["model"], desk.ran) == ("big", "big", [("pay", 1)])


def test_the_graphs_own_settings_do_not_reach_a_model_that_takes_any(serve):
    address = {"base_url": serve(chat("Done.")).url, "api_key": KEY}
    model = init_chat_model("openai:m", configurable_fields="any", **address)
    assert Agent([], model=model, engine="graph").run("Hello").output == "Done."


def test_a_model_that_the_run_had_to_name_says_so(desk):
    with pytest.raises(ModelError, match=r"Cannot configure the model.*model"):
        desk.run(init_chat_model())


def test_with_retry_sets_which_errors_are_retried_and_how_often(desk):
    def flaky(*replies):
        model = ScriptedModel(replies)
        return model.with_retry(retry_if_exception_type=(KeyError,), stop_after_attempt=2)

    assert desk.run(flaky(KeyError(), call("pay", amount=1), KeyError(), "Done.")).output == "Done."
    assert desk.ran == [("pay", 1)]
    with pytest.raises(ModelError, match="after 2 attempts"):
        desk.run(flaky(KeyError(), KeyError(), "Done."))
    with pytest.raises(ModelError, match="IndexError"):
        desk.run(flaky(IndexError(), "Done."))


def test_with_fallbacks_moves_on_at_the_first_failure_that_it_handles(serve, desk):
    down, spare = serve(failure(503)), serve(PAY, chat("Done."))
    run = desk.run(model_at(down).with_fallbacks([model_at(spare, "groq:spare")]))
    assert (run.output, last_model(run), len(down.seen)) == ("Done.", "spare", 1)
    choosy = ScriptedModel([KeyError(), IndexError()]).with_fallbacks(
        [ScriptedModel(["Spare."] * 2)], exceptions_to_handle=(KeyError,)
    )
    assert desk.run(choosy).output == "Spare."
    with pytest.raises(ModelError, match="IndexError"):
        desk.run(choosy)


def test_a_list_is_tried_in_order_and_who_took_over_keeps_the_turn(serve, desk):
    servers = [serve(failure(401)), serve(failure(402)), serve(PAY, chat("Done.")), serve()]
    first, *rest = (model_at(server, f"groq:m{n}") for n, server in enumerate(servers))
    assert last_model(desk.run(desk.agent(first, fallback=rest))) == "m2"
    assert [len(server.seen) for server in servers] == [1, 1, 2, 0]


class Watcher(BaseCallbackHandler):
    def __init__(self):
        self.seen = []

    def on_chat_model_start(self, serialized, messages, *, tags, metadata, **kwargs):
        self.seen.append((metadata["ls_model_name"], "mine" in tags))

    def on_llm_error(self, error, **kwargs):
        self.seen.append("error")

    def on_llm_end(self, response, **kwargs):
        self.seen.append(response.generations[0][0].text)


@both_clients
def test_wrappers_can_be_stacked(serve, desk, spec):
    server, watcher = serve(failure(400), chat("Done.")), Watcher()
    model = model_at(server, spec).bind(top_p=0.1, seed=1).with_retry().bind(top_p=0.9)
    desk.run(model.with_config(callbacks=[watcher], tags=["mine"]))
    assert (server.seen[1].body["top_p"], server.seen[1].body["seed"]) == (0.9, 1)
    assert watcher.seen == [("m", True), "error", ("m", True), "Done."]


@both_clients
def test_tokens_reach_astream_events(serve, spec):
    agent = Agent([], model=model_at(serve(chat("Done at last.")), spec), engine="loop")

    async def ask(text, config):
        return await agent.arun(text, config=config)

    async def tokens():
        events = RunnableLambda(ask).astream_events("Hello")
        return [e["data"]["chunk"].text async for e in events if "model_stream" in e["event"]]

    assert [token for token in asyncio.run(tokens()) if token] == ["Don", "e a", "t l", "ast", "."]


def test_the_thin_model_can_have_a_cache(serve):
    server = serve(chat("First."), chat("Second."))
    agent = Agent([], model=model_at(server, cache=InMemoryCache()))
    assert [agent.run("Hello").output for _ in range(2)] == ["First.", "First."]


@pytest.mark.parametrize("model", [[], RunnableLambda(str).with_retry()])
def test_what_holds_no_chat_model_is_refused(desk, model):
    with pytest.raises(ModelError, match="model="):
        desk.run(model)
