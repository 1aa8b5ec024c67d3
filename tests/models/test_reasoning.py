"""Reasoning in a reply's text does not reach the reader."""

import pytest

from callgate import ReplyDiscarded, TextDelta
from tests.models.conftest import model_at
from tests.models.wire import chat, fn

ANSWER = "It is 159 zł."


def shown(desk):
    return "".join(event.text for event in desk.events if isinstance(event, TextDelta))


@pytest.mark.parametrize("spec", ["compatible:m", "openai:m"])
@pytest.mark.parametrize(
    "thought",
    [
        "<think>The margin is <b>40%</b>.</think>",
        "\n<think>\n\n</think>\n\n",
        "<thought>One.</thought> <think>Two.</think>",
        "[THINK]Hmm.[/THINK]",
    ],
)
def test_only_the_answer_is_shown(serve, desk, spec, thought):
    assert desk.run(model_at(serve(chat(thought + ANSWER)), spec)).output == ANSWER
    assert shown(desk) == (ANSWER if desk.stream else "")


def test_reasoning_whose_tag_the_template_opened_is_taken_back(serve, desk):
    assert desk.run(serve(chat(f"The margin is 40%.\n</think>\n\n{ANSWER}"))).output == ANSWER
    if desk.stream:
        assert (type(desk.events[-2]), desk.events[-1]) == (ReplyDiscarded, TextDelta(ANSWER))


@pytest.mark.parametrize(
    "text", ["Qwen writes <think>this</think> first.", "End it with `</think>`.", "<thin", "<b>Hi"]
)
def test_an_answer_may_speak_of_the_tags(serve, desk, text):
    model = model_at(serve(chat(text)))
    assert desk.run(model).output == "".join(chunk.text for chunk in model.stream("Hi")) == text
    assert shown(desk) == (text if desk.stream else "")


def test_reasoning_that_is_cut_off_is_no_answer(serve, desk):
    run = desk.run(serve(chat("<think>The margin is", finish="length")))
    assert (run.reason, "margin" in run.output + shown(desk)) == ("length", False)


def test_a_call_counts_after_reasoning_and_not_inside_it(serve, desk):
    written = '<tool_call>{"name": "pay", "arguments": {"amount": %d}}</tool_call>'
    server = serve(
        chat(f"<think>Perhaps {written % 9}</think>{written % 1}"),
        chat("<think>Again.</think>", [fn("pay", '{"amount": 2}')]),
        chat("Done."),
    )
    desk.run(desk.agent(server, recover_calls=True))
    assert desk.ran == [("pay", 1), ("pay", 2)]
    assert "think" not in str(server.history) + shown(desk)
