"""Reasoning in a reply's text does not reach the reader."""

import pytest

from callgate import ReplyDiscarded, TextDelta
from tests.models.conftest import ask, model_at
from tests.models.wire import chat, claude, fn, function_call, output_text, responses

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
        "<seed:think>Hmm.</seed:think>",
        "◁think▷Hmm.◁/think▷",
        "<|channel>thought\nHmm.<channel|>",
        "<|START_THINKING|>Hmm.<|END_THINKING|><|START_RESPONSE|>",
        "<|channel|>analysis<|message|>Hmm.<|end|><|start|>assistant<|channel|>final<|message|>",
        "<|start|>assistant<|channel|>commentary<|message|>So.<|end|><|channel|>final<|message|>",
        "<|channel|>final<|message|>",
        "analysisThe margin is 40%.assistantfinal",
    ],
)
def test_only_the_answer_is_shown(serve, desk, spec, thought):
    assert desk.run(model_at(serve(chat(thought + ANSWER)), spec)).output == ANSWER
    assert shown(desk) == (ANSWER if desk.stream else "")


@pytest.mark.parametrize(
    "end", ["\n</think>\n\n", "<channel|>", "<|end|><|start|>assistant<|channel|>final<|message|>"]
)
def test_reasoning_whose_tag_the_template_opened_is_shown_at_most_once(serve, desk, end):
    agent = desk.agent(serve(*[chat(f"The margin is 40%.{end}{ANSWER}")] * 2, chat("Plain.")))
    assert desk.run(agent).output == ANSWER
    if desk.stream:
        kinds = [type(event) for event in desk.events]
        assert (ReplyDiscarded in kinds, desk.events[-1]) == (True, TextDelta(ANSWER))
    for answer in (ANSWER, "Plain."):
        assert (desk.run(agent).output, shown(desk)) == (answer, answer if desk.stream else "")


@pytest.mark.parametrize(
    "text",
    [
        "Qwen writes <think>this</think> first.",
        "End it with `</think>`.",
        "<thin",
        "<b>Hi",
        "analysisResult = 1",
        "It starts with `<|channel|>`.",
        "[1] a",
        "<reasons>Two.</reasons>",
    ],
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


class Reader:
    """A listener that also wants the reasoning."""

    def __init__(self):
        self.said = {"reasoning": "", "text": ""}

    def reasoning(self, delta):
        self.said["reasoning"] += delta

    def text(self, delta):
        self.said["text"] += delta


THOUGHT = "Let me see."
PARTS = [{"type": "text", "text": THOUGHT}]
SUMMARY = {
    "type": "reasoning",
    "id": "rs_1",
    "summary": [{"type": "summary_text", "text": THOUGHT}],
}
COMMENTARY = output_text(THOUGHT, phase="commentary", id="msg_0")
MISTRAL = [{"type": "thinking", "thinking": PARTS}, {"type": "text", "text": ANSWER}]


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize(
    ("spec", "answer"),
    [
        ("deepseek:m", chat(ANSWER, reasoning_content=THOUGHT)),
        ("openai:m", chat(ANSWER, reasoning_content=THOUGHT)),
        ("openrouter:a/b", chat(ANSWER, reasoning=THOUGHT, reasoning_details=PARTS)),
        ("openrouter:a/b", chat(ANSWER, reasoning_details=PARTS)),
        ("mistral:m", chat(content=MISTRAL)),
        ("vllm:m", chat(f"<think>{THOUGHT}</think>{ANSWER}")),
        (
            "anthropic:m",
            claude({"type": "thinking", "thinking": THOUGHT, "signature": "s"}, ANSWER),
        ),
        ("openai:gpt-6-luna", responses(SUMMARY, output_text(ANSWER))),
        ("openai:gpt-6-luna", responses(COMMENTARY, output_text(ANSWER, phase="final_answer"))),
    ],
)
def test_a_listener_gets_the_reasoning_apart_from_the_answer(serve, spec, answer, whole):
    reader = Reader()
    reply = ask(model_at(serve(answer), spec, disable_streaming=whole), listener=reader)
    assert (reply.text, reader.said) == (ANSWER, {"reasoning": THOUGHT, "text": ANSWER})


def test_commentary_is_no_answer_and_goes_back_with_its_phase(serve, desk):
    server = serve(
        responses(COMMENTARY, function_call("list_shops", "{}")),
        responses(COMMENTARY),
        responses(COMMENTARY, output_text(ANSWER, phase="final_answer")),
    )
    assert desk.run(model_at(server, "openai:gpt-6-luna")).output == ANSWER
    [said] = (item for item in server.seen[1].body["input"] if item.get("role") == "assistant")
    assert (said["phase"], said["content"][0]["text"]) == ("commentary", THOUGHT)
