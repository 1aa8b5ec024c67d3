"""A request that does not fit is told from other faults, in whatever words a server says so."""

import pytest
from langchain_core.exceptions import ContextOverflowError

from callgate._errors import ModelError, TooLongError
from callgate.testing import ScriptedModel
from tests.models.conftest import ask, model_at
from tests.models.wire import Raw, chat, failure

GEMINI = "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)."
VLLM = "The decoder prompt (length 8357) is longer than the maximum model length of 8192."
TOO_LONG = {
    "OpenAI": failure(400, code="context_length_exceeded"),
    "OpenAI, one message": failure(400, "Invalid 'messages[1].content': string too long."),
    "OpenAI, over the rate": failure(429, "Request too large for gpt-4o on tokens per min (TPM)"),
    "Gemini": Raw([{"error": {"code": 400, "message": GEMINI}}], 400),
    "Anthropic": failure(400, "prompt is too long: 213462 tokens > 200000 maximum"),
    "Anthropic, with output": failure(400, "input length and `max_tokens` exceed context limit"),
    "vLLM": Raw({"object": "error", "message": VLLM, "code": 400}, 400),
    "Ollama": failure(400, "prompt too long; exceeded max context length by 12 tokens"),
    "llama.cpp": failure(500, type="exceed_context_size_error"),
    "Mistral": failure(400, "too large for model with 32768 maximum context length"),
    "Groq": failure(400, "Please reduce the length of the messages or completion."),
    "Groq, over the rate": failure(413, "Limit 6000, Requested 14368", code="rate_limit_exceeded"),
    "a proxy": Raw(b"<html>Request Entity Too Large</html>", 413),
}


@pytest.mark.parametrize("spec", ["compatible:m", "openai:gpt-4o", "anthropic:claude"])
@pytest.mark.parametrize("refusal", TOO_LONG.values(), ids=TOO_LONG)
def test_an_overflow_is_recognised_and_not_retried(serve, spec, refusal):
    server = serve(refusal)
    with pytest.raises(TooLongError, match="does not fit"):
        ask(model_at(server, spec))
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    "error", [ContextOverflowError("No room"), ValueError("Input is too long for requested model")]
)
def test_an_overflow_in_any_chat_model_is_recognised(error):
    with pytest.raises(TooLongError):
        ask(ScriptedModel([error]))


def test_a_rate_limit_that_speaks_of_tokens_is_no_overflow(serve):
    server = serve(failure(429, "Too many tokens, please wait"), chat("Done."))
    assert ask(model_at(server)).text == "Done."


def test_an_overflow_counts_only_if_no_fallback_answers(serve):
    small, down = model_at(serve(TOO_LONG["vLLM"])), model_at(serve(failure(401)))
    assert ask([small, down], fallback=[model_at(serve(chat("Done.")))]).text == "Done."
    with pytest.raises(TooLongError):
        ask([small, down])
    with pytest.raises(ModelError) as raised:
        ask(down)
    assert type(raised.value) is ModelError


@pytest.mark.parametrize("spec", ["compatible:m", "openai:m", "anthropic:claude"])
@pytest.mark.parametrize(
    ("refusal", "limit"),
    [
        (
            failure(
                400,
                "This model's maximum context length is 128000 tokens. However, your "
                "messages resulted in 130000 tokens.",
                code="context_length_exceeded",
            ),
            128000,
        ),
        (failure(400, "Input tokens exceed the configured limit of 272000 tokens."), 272000),
        (failure(400, type="exceed_context_size_error", n_prompt_tokens=9000, n_ctx=4096), 4096),
        (TOO_LONG["Gemini"], 1048575),
        (TOO_LONG["Anthropic"], 200000),
        (TOO_LONG["vLLM"], 8192),
        (TOO_LONG["Mistral"], 32768),
        (TOO_LONG["Ollama"], None),
        (TOO_LONG["Groq, over the rate"], None),
    ],
)
def test_the_error_has_the_limit_that_the_server_states(serve, spec, refusal, limit):
    with pytest.raises(TooLongError) as raised:
        ask(model_at(serve(refusal), spec))
    assert raised.value.limit == limit
