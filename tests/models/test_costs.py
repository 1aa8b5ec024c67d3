"""What a reply cost, and which model gave it."""

from decimal import Decimal

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from callgate import Limits, Price
from tests.models.conftest import ask, model_at
from tests.models.wire import USAGE, Raw, chat, claude, delta, failure, output_text, responses, sse

DETAILED = {"prompt_tokens": 1000, "completion_tokens": 500, "total_tokens": 1500}
DETAILED["prompt_tokens_details"] = {"cached_tokens": 600}
DETAILED["completion_tokens_details"] = {"reasoning_tokens": 400}


@pytest.mark.parametrize(("lifetime", "cost"), [("5m", "0.375"), ("1h", "0.6")])
def test_a_write_to_claudes_cache_costs_more_than_input(serve, desk, lifetime, cost):
    written = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 0}
    written[f"ephemeral_{lifetime}_input_tokens"] = 100_000
    usage = {"input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 100_000}
    server = serve(claude("Done.", **usage, cache_creation=written))
    assert desk.run(model_at(server, "anthropic:claude-sonnet-4-5")).usage.cost == Decimal(cost)
    own = desk.agent(model_at(server, "anthropic:m"), prices={"m": Price(input=3, output=15)})
    assert desk.run(own).usage.cost == Decimal(cost)


@pytest.mark.parametrize(
    ("reported", "cost"),
    [
        ({"cost": 0.0021, "cost_details": {"upstream_inference_cost": 0.002}}, "0.0042"),
        ({"cost": 0.1, "is_byok": True, "cost_details": {"upstream_inference_cost": 2}}, "4.2"),
        ({"cost": 0}, "0"),
    ],
)
def test_openrouters_own_figure_is_the_cost_of_each_attempt(serve, desk, reported, cost):
    server = serve(chat(" ", usage=USAGE | reported), chat("Done.", usage=USAGE | reported))
    agent = desk.agent(model_at(server, "openrouter:new/unlisted"), limits=Limits(cost=10))
    assert desk.run(agent).usage.cost == Decimal(cost)


@pytest.mark.parametrize(
    ("spec", "cost"), [("compatible:m", 3), ("openrouter:a/b", -1), ("openrouter:a/b", "free")]
)
def test_a_figure_that_may_not_be_dollars_is_no_cost(serve, desk, spec, cost):
    server = serve(chat("Done.", usage=USAGE | {"cost": cost}))
    assert desk.run(model_at(server, spec)).usage.cost is None


def test_the_users_price_comes_before_the_servers(serve, desk):
    model = model_at(serve(chat("Done.", usage=USAGE | {"cost": 3})), "openrouter:a/b")
    agent = desk.agent(model, prices={"a/b": Price(input=1, output=2)})
    assert desk.run(agent).usage.cost == Decimal("0.00004")


@pytest.mark.parametrize("spec", ["gemini:m", "openai:m", "azure:m"])
@pytest.mark.parametrize(("said", "noted"), [("m-2026-01", "m-2026-01"), (None, "m")])
def test_a_reply_names_the_model_that_answered(serve, desk, spec, said, noted):
    def answer(body):
        if body.get("stream"):  # OpenRouter repeats the finish reason in the event with the usage
            return sse(e | {"model": said} for e in [delta("stop", content="Hi."), delta("stop")])
        return Raw(chat("Hi.")(body).body | {"model": said})

    reply = desk.run(model_at(serve(answer), spec)).messages[-1]
    assert reply.response_metadata["callgate"]["answered_by"] == noted


def test_each_model_that_is_asked_gets_a_span_by_the_conventions(serve, monkeypatch):
    exporter, tracing = InMemorySpanExporter(), TracerProvider()
    tracing.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr("opentelemetry.trace.get_tracer_provider", lambda: tracing)
    monkeypatch.setattr("callgate._core.monitoring._tracer", tracing.get_tracer("test"))
    down, up = (
        serve(failure(401)),
        serve(Raw(chat("Hi.", usage=DETAILED)({}).body | {"model": "gpt-4o-2024"})),
    )
    ask([model_at(down, "gemini:g"), model_at(down, "mistral:m"), model_at(up, "azure:shop")])
    spans = [span.attributes for span in exporter.get_finished_spans()]
    names = [span["gen_ai.provider.name"] for span in spans]
    assert names == ["gcp.gemini", "mistral_ai", "azure.ai.openai"]
    assert [span.get("error.type") for span in spans] == ["ModelError", "ModelError", None]
    models = spans[2]["gen_ai.request.model"], spans[2]["gen_ai.response.model"]
    assert models == ("shop", "gpt-4o-2024")
    assert spans[2]["gen_ai.usage.cache_read.input_tokens"] == 600
    assert spans[2]["gen_ai.usage.reasoning.output_tokens"] == 400


@pytest.mark.parametrize("responses_api", [False, True])
@pytest.mark.parametrize(("tier", "factor"), [("default", 1), ("flex", "0.5"), ("priority", 2)])
def test_the_tier_that_served_a_reply_sets_its_price(serve, desk, responses_api, tier, factor):
    usage = {"input_tokens": 1000, "output_tokens": 500, "total_tokens": 1500}
    usage["input_tokens_details"] = DETAILED["prompt_tokens_details"]
    usage["output_tokens_details"] = DETAILED["completion_tokens_details"]

    def completion(body):
        whole = chat("Hi.", usage=DETAILED)({}).body | {"service_tier": tier}
        return sse([whole | delta("stop", content="Hi.")]) if body.get("stream") else Raw(whole)

    response = responses(output_text("Hi."), usage=usage, service_tier=tier)
    options = {"service_tier": "priority", "use_responses_api": responses_api}
    server = serve(response if responses_api else completion)
    run = desk.run(model_at(server, "openai:gpt-6-luna", **options))
    standard = 400 * Decimal("0.1") + 600 * Decimal("0.01") + 500 * Decimal("0.5")
    assert run.usage.cost == standard * Decimal(factor) / 10**6
    used = run.messages[-1].usage_metadata
    assert used["input_token_details"]["cache_read"] == 600
    assert used["output_token_details"]["reasoning"] == 400
    assert (run.usage.cached_tokens, run.usage.reasoning_tokens) == (600, 400)
