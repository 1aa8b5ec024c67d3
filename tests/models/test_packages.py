"""OpenAI's Responses, Azure, Anthropic, and chat models that the user made."""

import pytest
from langchain_core.language_models import FakeListChatModel, FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI

from callgate import ModelError, load_model
from tests.models.conftest import KEY, model_at
from tests.models.wire import (
    Raw,
    chat,
    claude,
    failure,
    fn,
    function_call,
    output_text,
    responses,
    sse,
    tool_use,
)

ANSWER = responses(output_text("Done."))


@pytest.mark.parametrize(
    ("name", "options", "path"),
    [
        ("gpt-4o", {}, "chat/completions"),
        ("gpt-5.4", {}, "chat/completions"),
        ("gpt-5.4", {"reasoning_effort": "low"}, "responses"),
        ("gpt-5.6-luna", {}, "responses"),
        ("gpt-6-astra", {}, "responses"),
        ("o3-pro", {}, "responses"),
        ("gpt-4o", {"use_responses_api": True}, "responses"),
    ],
)
def test_responses_is_used_where_tools_need_it(serve, desk, name, options, path):
    server = serve(ANSWER if path == "responses" else chat("Done."))
    run = desk.run(model_at(server, f"openai:{name}", **options))
    assert (run.output, run.usage.total_tokens) == ("Done.", 30)
    assert server.seen[0].path == f"/v1/{path}"


def test_responses_replays_reasoning_and_calls_together_and_in_order(serve, desk):
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAA"}
    calls = [function_call("pay", "amount=5", "a"), function_call("pay", '{"amount": 7}', "a")]
    calls[1]["id"] = "fc_b"
    server = serve(responses(reasoning, *calls), ANSWER)
    desk.run(model_at(server, "openai:gpt-6"))
    thought, bad, good, refused, paid = server.seen[1].body["input"][-5:]
    assert [thought["id"], bad["id"], good["id"]] == ["rs_1", "fc_a", "fc_b"]
    assert (bad["arguments"], desk.ran) == ("{}", [("pay", 7)])
    assert refused["call_id"] == bad["call_id"] != good["call_id"] == paid["call_id"]
    assert all(tool["strict"] is False for tool in server.seen[0].body["tools"])


@pytest.mark.parametrize("arguments", ["[5]", "null"])
def test_responses_survives_arguments_that_are_no_object(serve, desk, arguments):
    server = serve(responses(function_call("pay", arguments)), ANSWER)
    assert (desk.run(model_at(server, "openai:gpt-6")).output, desk.ran) == ("Done.", [])


def test_responses_runs_no_call_of_an_incomplete_reply(serve, desk):
    why = {"reason": "max_output_tokens"}
    cut = responses(function_call("list_shops", ""), status="incomplete", incomplete_details=why)
    run = desk.run(model_at(serve(cut, ANSWER), "openai:gpt-6"))
    assert ("cut off" in run.calls[0].result, desk.ran) == (True, [])


@pytest.mark.parametrize("code", ["server_error", "rate_limit_exceeded"])
def test_responses_retries_a_failed_reply_and_reads_a_refusal(serve, desk, code):
    failed = responses(status="failed", error={"code": code, "message": "Oops"})
    refused = output_text("") | {"content": [{"type": "refusal", "refusal": "No."}]}
    run = desk.run(model_at(serve(failed, responses(refused)), "openai:gpt-6"))
    assert (run.reason, run.output) == ("refusal", "No.")


@pytest.mark.parametrize(
    ("version", "path"),
    [
        ("", "/openai/v1/chat/completions"),
        ("2024-10-21", "/openai/deployments/shop/chat/completions?api-version=2024-10-21"),
    ],
)
@pytest.mark.parametrize(
    ("variable", "header"), [("API_KEY", "api-key"), ("AD_TOKEN", "authorization")]
)
def test_azure_is_set_up_from_its_variables(
    serve, desk, monkeypatch, version, path, variable, header
):
    server = serve(chat(calls=[fn("pay", '{"amount": 1}')]), chat("Done."))
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{server.root}/")
    monkeypatch.setenv(f"AZURE_OPENAI_{variable}", KEY)
    monkeypatch.setenv("OPENAI_API_VERSION", version)
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-azure")
    assert (desk.run(load_model("azure:shop")).output, desk.ran) == ("Done.", [("pay", 1)])
    assert server.seen[0].path == path
    assert server.seen[0].headers[header].endswith(KEY)
    assert "not-for-azure" not in str(server.seen)
    assert KEY not in repr(load_model("azure:shop"))


def test_anthropic_gets_its_blocks_back_untouched(serve, desk):
    thinking = {"type": "thinking", "thinking": "Hmm.", "signature": "abc"}
    calling = claude(thinking, "Paying.", tool_use("pay", amount=3), stop="tool_use")
    server = serve(failure(529, type="overloaded_error"), calling, claude("Done."))
    run = desk.run(model_at(server, "anthropic:claude"))
    assert (run.output, run.usage.total_tokens, desk.ran) == ("Done.", 60, [("pay", 3)])
    thought, said, called = server.history[-2]["content"]
    assert (thought, said["text"], called["input"]) == (thinking, "Paying.", {"amount": 3})
    assert server.history[-1]["content"][0]["tool_use_id"] == called["id"]


@pytest.mark.parametrize(
    ("choice", "sent"),
    [
        (None, {"type": "auto", "disable_parallel_tool_use": True}),
        ("required", {"type": "any", "disable_parallel_tool_use": True}),
        ("pay", {"type": "tool", "name": "pay", "disable_parallel_tool_use": True}),
        ("none", {"type": "none"}),
    ],
)
def test_anthropic_gets_tool_choice_in_its_own_words(serve, desk, choice, sent):
    server = serve(claude("Done."))
    agent = desk.agent(model_at(server, "anthropic:claude"), parallel_tool_calls=False)
    desk.run(agent, tool_choice=choice)
    assert server.seen[0].body["tool_choice"] == sent


def test_anthropic_runs_no_call_cut_at_max_tokens(serve, desk):
    server = serve(claude(tool_use("pay", amount=12), stop="max_tokens"), claude(stop="refusal"))
    run = desk.run(model_at(server, "anthropic:claude"))
    assert (run.reason, desk.ran) == ("refusal", [])


def test_anthropic_retries_an_error_in_its_stream(serve, streaming_desk):
    busy = sse([{"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}])
    server = serve(busy, claude("Done."))
    assert streaming_desk.run(model_at(server, "anthropic:claude")).output == "Done."


def test_a_users_own_chat_openai_is_not_retried_twice_over(serve, desk):
    server = serve(failure(500, headers={"retry-after-ms": "1"}))
    with pytest.raises(ModelError):
        desk.run(ChatOpenAI(model="gpt-4o", base_url=server.url, api_key=KEY))
    assert len(server.seen) == 3


@pytest.mark.parametrize("streaming", [{}, {"streaming": True}])
@pytest.mark.parametrize("arguments", ['{"amount": 12', "[12]"])
def test_a_users_own_chat_openai_runs_no_bad_call(serve, desk, streaming, arguments):
    server = serve(chat(calls=[fn("pay", arguments)]), chat("Done."))
    model = ChatOpenAI(model="gpt-4o", base_url=server.url, api_key=KEY, **streaming)
    assert (desk.run(model).output, desk.ran) == ("Done.", [])


def test_a_model_whose_bind_tools_takes_only_tools_will_do(desk):
    class Simple(FakeMessagesListChatModel):
        def bind_tools(self, tools):
            return self

    asks = AIMessage("", tool_calls=[{"name": "pay", "args": {"amount": 1}, "id": None}])
    agent = desk.agent(Simple(responses=[asks, AIMessage("Done.")]), parallel_tool_calls=False)
    assert (desk.run(agent, tool_choice="pay").output, desk.ran) == ("Done.", [("pay", 1)])


def test_a_model_with_no_tool_support_is_named_as_such(desk):
    with pytest.raises(ModelError, match="cannot call tools"):
        desk.run(FakeListChatModel(responses=["Done."]))


@pytest.mark.parametrize("spec", ["compatible:m", "openai:gpt-4o"])
def test_options_bound_to_a_model_are_kept(serve, desk, spec):
    server = serve(chat("Done."))
    desk.run(model_at(server, spec).bind(temperature=0.25))
    assert server.seen[0].body["temperature"] == 0.25


def test_openai_still_gives_structured_output(serve):
    schema = {"title": "Order", "type": "object", "properties": {"number": {"type": "string"}}}
    server = serve(Raw(chat('{"number": "7"}')({}).body))
    model = model_at(server, "openai:gpt-4o").with_structured_output(schema)
    assert model.invoke("Which?") == {"number": "7"}
