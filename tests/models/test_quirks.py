"""What particular providers say and refuse."""

import pytest
from langchain_core.exceptions import OutputParserException
from pydantic import BaseModel

from callgate import ModelError, load_model
from tests.models.conftest import KEY, model_at
from tests.models.wire import USAGE, Raw, chat, claude, failure, fn, tool_use

PAY = chat(calls=[fn("pay", '{"amount": 1}')])


@pytest.mark.parametrize("spec", ["gemini:m", "openai:m"])
@pytest.mark.parametrize("finish", ["content_filter: PROHIBITED_CONTENT", "BLOCKLIST"])
def test_geminis_filter_is_a_refusal(serve, desk, spec, finish):
    server = serve(chat(finish=finish))
    assert (desk.run(model_at(server, spec)).reason, len(server.seen)) == ("refusal", 1)


@pytest.mark.parametrize(
    "botched",
    [
        chat("I will pay.", finish="function_call_filter: MALFORMED_FUNCTION_CALL"),
        chat(finish="MALFORMED_FUNCTION_CALL"),
        chat(calls=[fn("pay", '{"amount": 9}')], finish="UNEXPECTED_TOOL_CALL"),
        failure(400, "Parsing failed.", code="output_parse_failed", failed_generation="We need"),
    ],
)
def test_a_call_that_the_server_could_not_read_is_corrected(serve, desk, botched):
    server = serve(botched, PAY, chat("Done."))
    assert (desk.run(server).output, desk.ran) == ("Done.", [("pay", 1)])
    assert "did not run" in server.seen[1].body["messages"][-1]["content"]


@pytest.mark.parametrize("spec", ["gemini:m", "openai:m"])
def test_geminis_wait_is_read_from_the_body(serve, desk, spec):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "86.5s"}]
    server = serve(Raw([{"error": {"code": 429, "message": "Quota", "details": details}}], 429))
    with pytest.raises(ModelError, match="wait 86 s"):
        desk.run(model_at(server, spec))
    assert len(server.seen) == 1


def test_claude_is_asked_to_continue_after_an_empty_turn(serve, desk):
    server = serve(claude(tool_use("pay", amount=1)), claude(), claude("Done."))
    run = desk.run(model_at(server, "anthropic:claude"))
    assert [message["role"] for message in server.history[-3:]] == ["user", "assistant", "user"]
    assert server.history[-1]["content"] == "Please continue."
    assert (run.output, len(run.messages)) == ("Done.", 4)


def test_a_model_that_stays_silent_is_asked_in_other_words(serve, desk):
    server = serve(chat(""), chat(""), chat("Done."))
    assert desk.run(server).output == "Done."
    assert server.seen[0].body == server.seen[1].body != server.seen[2].body


NO_ENDPOINT = failure(404, "No endpoints found that support the provided 'tool_choice' value.")


def offered(body):
    return [tool.get("name") or tool["function"]["name"] for tool in body.get("tools", [])]


@pytest.mark.parametrize(("choice", "tools"), [("pay", ["pay"]), ("none", [])])
def test_a_choice_that_openrouter_cannot_route_is_made_by_the_offer(serve, desk, choice, tools):
    server = serve(NO_ENDPOINT, chat("Done."))
    assert desk.run(model_at(server, "openrouter:a/b"), tool_choice=choice).output == "Done."
    assert (offered(server.seen[1].body), "tool_choice" in server.seen[1].body) == (tools, False)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("spec", "options", "reply"),
    [
        ("anthropic:claude", {"thinking": {"type": "adaptive"}}, claude("Done.")),
        ("ollama:m", {}, chat("Done.")),
    ],
)
def test_a_model_that_would_ignore_a_choice_is_asked_in_words(serve, desk, spec, options, reply):
    server = serve(reply)
    desk.run(model_at(server, spec, **options), tool_choice="pay")
    assert offered(server.seen[0].body) == ["pay"]
    assert "Call pay now." in str(server.history[-1])


def test_gemini_is_not_sent_the_options_that_it_refuses(serve, desk):
    server = serve(chat("Done."))
    desk.run(model_at(server, "gemini:m", seed=1, frequency_penalty=0, top_p=0.5))
    assert server.seen[0].body.keys() & {"seed", "frequency_penalty", "top_p"} == {"top_p"}


@pytest.mark.parametrize(("limit", "ran"), [(10, []), (11, [("pay", 1)])])
def test_a_call_that_vllm_cut_and_closed_does_not_run(serve, desk, limit, ran):
    closed = chat(calls=[fn("pay", '{"amount": 1}')], finish="tool_calls", usage=USAGE)
    desk.run(model_at(serve(closed, chat("Done.")), "vllm:m", max_tokens=limit))
    assert desk.ran == ran


@pytest.mark.parametrize(("context", "ran"), [(30, []), (31, [("pay", 1)])])
def test_a_call_that_vllm_cut_at_the_end_of_its_context_does_not_run(serve, desk, context, ran):
    def closed(body):
        reply = chat(calls=[fn("pay", '{"amount": 1}')], finish="tool_calls", usage=USAGE)(body)
        reply.headers["Server"] = "uvicorn"
        return reply

    models = Raw({"object": "list", "data": [{"id": "m", "max_model_len": context}]})
    server = serve(closed, models, chat("Done."))
    assert desk.run(model_at(server, "vllm:m")).output == "Done."
    assert (server.seen[1].path, desk.ran) == ("/v1/models", ran)


DATED = "/openai/deployments/shop/chat/completions?api-version=2025-01-01-preview"


@pytest.mark.parametrize(
    ("spec", "given", "path", "model"),
    [
        ("azure:gpt-4o", DATED, DATED, "gpt-4o"),
        ("azure:gpt-4o", "/openai/deployments/shop/", "/openai/v1/chat/completions", "shop"),
        ("azure:m", "/gate/openai/v1/chat/completions", "/gate/openai/v1/chat/completions", "m"),
        ("openai:m", "/v1/chat/completions", "/v1/chat/completions", "m"),
        ("anthropic:m", "/v1/messages", "/v1/messages", "m"),
        ("anthropic:m", "/v1/", "/v1/messages", "m"),
    ],
)
def test_a_whole_target_will_do_as_a_base_url(serve, spec, given, path, model):
    server = serve(claude("Done.") if spec.startswith("anthropic") else chat("Done."))
    assert load_model(spec, base_url=server.root + given, api_key=KEY).invoke("Hi").text == "Done."
    assert (server.seen[0].path, server.seen[0].body["model"]) == (path, model)


class Order(BaseModel):
    number: int


@pytest.mark.parametrize(
    ("method", "reply", "asked"),
    [
        ("json_schema", chat('<think>Hmm.</think>{"number": 7}'), "json_schema"),
        ("json_mode", chat('```json\n{"number": 7}\n```'), "json_object"),
        ("function_calling", chat(calls=[fn("Order", '{"number": 7}')]), None),
    ],
)
def test_the_thin_model_gives_structured_output(serve, method, reply, asked):
    server = serve(reply)
    model = model_at(server).with_structured_output(Order, method=method)
    assert model.invoke("Which?") == Order(number=7)
    sent = server.seen[0].body.get("response_format", {})
    assert sent.get("type") == asked
    if method == "json_schema":
        assert sent["json_schema"]["schema"]["required"] == ["number"]


@pytest.mark.parametrize("method", ["json_schema", "function_calling"])
@pytest.mark.parametrize("text", ["Seven.", '{"number": 12', '{"number": "many"}'])
def test_a_reply_that_is_not_the_value_is_an_error(serve, method, text):
    model = model_at(serve(chat(text)))
    with pytest.raises(OutputParserException):
        model.with_structured_output(Order, method=method).invoke("Which?")
    both = model.with_structured_output(Order, method=method, include_raw=True).invoke("Which?")
    assert (both["raw"].text, both["parsed"], bool(both["parsing_error"])) == (text, None, True)
