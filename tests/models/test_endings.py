"""Replies that a filter blocked, or that ended for a reason that is no success."""

import pytest

from callgate import ModelError, ReplyDiscarded
from tests.models.conftest import model_at
from tests.models.wire import (
    Raw,
    chat,
    chat_events,
    claude,
    failure,
    fn,
    responses,
    sse,
    tool_use,
)

PAY = [fn("pay", '{"amount": 1}')]
AZURE = {"message": "The response was filtered", "code": "content_filter", "status": 400}
FLAGGED = "Invalid prompt: your prompt was flagged as potentially violating our usage policy."


def failed(code, message="No."):
    return responses(status="failed", error={"code": code, "message": message})


def blocked_part_way(body):
    begun = list(chat_events("Here is how", PAY))[:-3]
    return sse([*begun, {"error": AZURE}]) if body.get("stream") else Raw({"error": AZURE})


@pytest.mark.parametrize(
    ("spec", "answer"),
    [
        ("azure:shop", failure(400, "The response was filtered", code="content_filter")),
        ("azure:shop", blocked_part_way),
        ("compatible:m", blocked_part_way),
        ("compatible:m", chat("Here is how", PAY, finish="content_filter")),
        ("openai:m", failure(400, FLAGGED, code="invalid_prompt")),
        ("openai:gpt-6-luna", failed("invalid_prompt", FLAGGED)),
        ("openai:gpt-6-luna", failed("bio_policy")),
        ("openai:gpt-6-luna", failed("image_content_policy_violation")),
        ("anthropic:claude", failure(400, "Output blocked by content filtering policy")),
        ("anthropic:claude", claude(tool_use("pay", amount=1), stop="refusal")),
        ("deepseek:m", failure(400, "Content Exists Risk")),
        ("openrouter:a/b", failure(403, 'It requires moderation. Your input was flagged for "x"')),
    ],
)
def test_a_block_is_a_refusal_that_shows_nothing_and_runs_nothing(serve, desk, spec, answer):
    server = serve(answer)
    run = desk.run(model_at(server, spec))
    assert (run.reason, run.output, desk.ran, len(server.seen)) == ("refusal", "", [], 1)
    assert run.usage.total_tokens is not None  # or a limit on tokens would stop the conversation
    assert not desk.events or isinstance(desk.events[-1], ReplyDiscarded)


def test_a_blocked_question_is_not_sent_with_the_next(serve, desk):
    server = serve(failure(400, "The response was filtered", code="content_filter"), chat("Hi."))
    agent = desk.agent(model_at(server, "azure:shop"))
    desk.run(agent, "Something vile", conversation="c")
    assert desk.run(agent, conversation="c").output == "Hi."
    assert "vile" not in str(server.history)


@pytest.mark.parametrize("code", ["invalid_prompt", "data_residency_mismatch"])
def test_a_failed_response_that_blames_the_request_is_sent_once(serve, desk, code):
    server = serve(failed(code, "Not here."))
    with pytest.raises(ModelError, match="Not here"):
        desk.run(model_at(server, "openai:gpt-6-luna"))
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    ("spec", "answer"),
    [
        ("deepseek:m", chat("Half", PAY, finish="aborted")),
        ("openai:m", chat("Half", PAY, finish="never_heard_of")),
        ("anthropic:claude", claude(tool_use("pay", amount=1), stop="schema_enforcement_failed")),
    ],
)
def test_an_unknown_finish_reason_is_no_success(serve, desk, spec, answer):
    with pytest.raises(ModelError, match="gave up on the reply"):
        desk.run(model_at(serve(answer), spec))
    assert desk.ran == []


def test_a_reply_that_was_given_up_on_is_paid_for(serve, desk):
    run = desk.run(serve(chat("Half", finish="aborted"), chat("Done.")))
    assert (run.output, run.usage.total_tokens) == ("Done.", 60)
