"""The default model works and is current, and the provider keeps no conversation."""

import re
from decimal import Decimal
from pathlib import Path

import pytest
from langchain.chat_models import init_chat_model
from langchain_openai import AzureChatOpenAI, ChatOpenAI

from callgate import Limits, ModelError, load_model
from tests.models.conftest import KEY, model_at
from tests.models.wire import chat, failure, function_call, output_text, responses

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", ".env.example", "docs/*.md", "notebooks/*.ipynb", "examples/**/*.py"]
PAGES += ["src/callgate/_cli/template/**/*.txt"]
NAMED = re.compile(
    r"\b(gpt-\d[\w.-]*\w|claude-[a-z]+-\d[\w-]*)"
    r"|\b((?:groq|gemini|mistral|deepseek|openrouter):[a-z][\w./-]+)"
)
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAA"}
STEPS = responses(REASONING, function_call("pay", '{"amount": 7}')), responses(output_text("Done."))


def is_current(name):
    """By the profiles of LangChain's packages, which leave out a model that is gone."""
    if ":" in name:
        return False  # its package is not installed, so write PROVIDER:NAME in the docs
    profile = init_chat_model(name, api_key=KEY).profile
    return bool(profile) and profile.get("status") != "deprecated"


def test_the_default_and_every_documented_model_are_current(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    texts = [path.read_text("utf-8") for pattern in PAGES for path in ROOT.glob(pattern)]
    names = {"".join(groups) for text in texts for groups in NAMED.findall(text)}
    assert load_model().model_name in names
    assert [name for name in names if not is_current(name)] == []
    assert not any(map(is_current, ["gpt-4o-mini", "claude-sonnet-4-5"]))


def test_the_default_calls_tools_on_responses_and_has_a_price(serve, desk, monkeypatch):
    server = serve(*STEPS)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    run = desk.run(desk.agent(load_model(temperature=0), limits=Limits(cost=1)))
    assert (run.output, desk.ran) == ("Done.", [("pay", 7)])
    assert run.usage.cost == (40 * Decimal("0.1") + 20 * Decimal("0.5")) / 10**6
    assert {seen.path for seen in server.seen} == {"/v1/responses"}
    assert "temperature" not in server.seen[0].body  # it is refused while the model reasons


@pytest.mark.parametrize(
    "make",
    [
        lambda server: model_at(server, "openai:gpt-6-luna"),
        lambda server: model_at(server, "azure:shop", use_responses_api=True),
        lambda server: model_at(server, "azure:gpt-6-luna", api_version="2025-04-01-preview"),
        lambda server: ChatOpenAI(model="gpt-6-luna", base_url=server.url, api_key=KEY),
        lambda server: AzureChatOpenAI(
            model="gpt-6-luna", azure_endpoint=server.root, api_key=KEY, api_version="preview"
        ),
    ],
)
def test_responses_stores_nothing_and_still_gets_its_reasoning_back(serve, desk, make):
    server = serve(*STEPS)
    desk.run(make(server))
    for seen in server.seen:
        assert (seen.body["store"], seen.body["include"]) == (
            False,
            ["reasoning.encrypted_content"],
        )
    assert REASONING in server.seen[1].body["input"]


def test_nothing_is_stored_outside_an_agent_either():
    assert load_model("openai:gpt-6-luna", api_key=KEY).store is False
    assert load_model("openai:gpt-5.4", api_key=KEY).store is False


@pytest.mark.parametrize("options", [{"store": True}, {"use_previous_response_id": True}])
def test_who_asks_for_storage_gets_it(serve, desk, options):
    server = serve(STEPS[1])
    desk.run(model_at(server, "openai:gpt-6-luna", **options))
    assert server.seen[0].body.get("store", True) is True


def test_a_server_that_does_not_know_store_is_sent_it_once(serve, desk):
    unknown = failure(400, 'Invalid JSON payload received. Unknown name "store"')
    server = serve(lambda body: unknown if "store" in body else chat("Done.")(body))
    agent = desk.agent(model_at(server, "openai:m"))
    assert [desk.run(agent).output for _ in range(2)] == ["Done."] * 2
    assert [seen.body.get("store") for seen in server.seen] == [False, None, None]
    with pytest.raises(ModelError, match="Unknown name"):
        desk.run(model_at(server, "openai:m", store=False))
