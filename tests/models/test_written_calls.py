"""Calls that arrive as text."""

import pytest

from callgate import Limits, ModelError, TextDelta
from tests.models.conftest import ask, model_at
from tests.models.wire import chat, fn

CALL = '{"name": "get_order", "arguments": {"number": "7"}}'
LEAKS = [
    CALL,
    f"\n[{CALL}]\n",
    f"```json\n{CALL}\n```",
    f"<tool_call>\n{CALL}\n</tool_call>",
    f"<tool_call>[{CALL}]",
    f"[TOOL_REQUEST]{CALL}[END_TOOL_REQUEST]",
    f"[TOOL_CALLS] [{CALL}]",
    '[TOOL_CALLS]get_order[ARGS]{"number": "7"}',
    '<|python_tag|>{"type": "function", "name": "get_order", "parameters": {"number": "7"}}',
    '{"function": {"name": "get_order", "arguments": "{\\"number\\": \\"7\\"}"}}',
    "<function=get_order><parameter=number>7",
    '<function=get_order>{"number": "7"}</function>',
    "<tool_call>\n<function=get_order>\n<parameter=number>\n7\n</parameter>\n</function>\n"
    "</tool_call>",
    "<|channel|>analysis<|message|>Look it up.<|end|><|start|>assistant<|channel|>commentary "
    'to=functions.get_order <|constrain|>json<|message|>{"number": "7"}<|call|>',
    '<|start|>assistant to=functions.get_order<|channel|>commentary<|message|>{"number": "7"}',
    f"<TOOLCALL>[{CALL}]</TOOLCALL>",
]


def shown(desk):
    return "".join(event.text for event in desk.events if isinstance(event, TextDelta))


@pytest.mark.parametrize("text", LEAKS)
def test_a_leaked_call_is_hidden_and_asked_for_again(serve, desk, text):
    server = serve(chat(text), chat(calls=[fn("pay", '{"amount": 1}')]), chat("Done."))
    assert (desk.run(server).output, desk.ran) == ("Done.", [("pay", 1)])
    assert "as text" in server.seen[1].body["messages"][-1]["content"]
    assert [message["role"] for message in server.history[-3:]] == ["user", "assistant", "tool"]
    assert shown(desk) == ("Done." if desk.stream else "")


@pytest.mark.parametrize("text", LEAKS)
def test_a_leaked_call_can_be_recovered(serve, desk, text):
    run = desk.run(desk.agent(serve(chat(text), chat("Done.")), recover_calls=True))
    assert (run.output, desk.ran) == ("Done.", [("get_order", "7")])
    assert shown(desk) == ("Done." if desk.stream else "")


def test_recovered_calls_pass_the_gate(serve, desk):
    text = "<function=pay><parameter=amount>5</function><function=pay><parameter=amount>lots"
    run = desk.run(desk.agent(serve(chat(text), chat("Done.")), recover_calls=True))
    assert desk.ran == [("pay", 5)]
    assert "amount" in run.calls[1].result


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "drop_tables", "arguments": {}}',
        f"Let me look.\n<tool_call>{CALL}</tool_call>",
        f"<tool_call>{CALL[:-4]}",
        CALL[:-4],
        f"{CALL}\nOne moment.",
        'commentary to=functions.get_order json{"number": "7"}',
        'analysisLook it up.assistantcommentary to=functions.get_order json{"number": "7"}',
        '<|channel|>analysis to=browser.search<|message|>{"query": "7"}<|call|>',
        'Wait.<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>get_order<｜tool▁sep｜>{"number": "7"} Ok',
        '<|tool_calls_section_begin|><|tool_call_begin|>functions.get_order:0{"number": "7"}',
        '<|tool_call>call:get_order{number:<|"|>7<|"|>}<tool_call|>',
        'One moment.<minimax:tool_call><invoke name="get_order">{}</invoke></minimax:tool_call>',
        "Wait.<tool_call>get_order<arg_key>number</arg_key><arg_value>{</arg_value></tool_call>",
        '[get_order(number="{")]',
    ],
)
def test_a_doubtful_call_is_never_recovered(serve, desk, text):
    run = desk.run(desk.agent(serve(chat(text), chat("Done.")), recover_calls=True))
    assert (run.output, desk.ran) == ("Done.", [])
    assert "{" not in shown(desk)


@pytest.mark.parametrize(
    "text",
    [
        f"You could send {CALL} to the API.",
        f"A call looks like this:\n```json\n{CALL}\n```",
        f"Write <tool_call>{CALL}</tool_call> to look it up.",
        f"Like so: `<tool_call>{CALL}</tool_call>`",
        '{"name": "Anna", "age": 31}',
        '{"name": "Lamp", "parameters": {"watts": 40}}',
        "[1] says that 2 < 3 <",
        "```python\nprint(1)\n```",
    ],
)
def test_an_answer_that_quotes_a_call_is_an_answer(serve, desk, text):
    run = desk.run(desk.agent(serve(chat(text)), recover_calls=True))
    assert (run.output, desk.ran) == (text, [])
    assert shown(desk) == (text if desk.stream else "")


def test_nothing_is_recovered_where_calls_are_forbidden(serve, desk):
    agent = desk.agent(serve(chat(CALL), chat("Done.")), recover_calls=True)
    assert desk.run(agent, tool_choice="none").output == "Done."
    assert desk.ran == []


def test_a_model_that_calls_whatever_it_sees_can_still_explain_a_stop(serve, desk):
    server = serve(lambda body: chat(CALL if "tools" in body else "Out of steps.")(body))
    run = desk.run(desk.agent(server, recover_calls=True, limits=Limits(steps=1)))
    assert (run.reason, run.output, desk.ran) == ("steps", "Out of steps.", [("get_order", "7")])


def test_a_model_that_keeps_leaking_fails_with_advice(serve, desk):
    server = serve(chat(CALL))
    with pytest.raises(ModelError, match="recover_calls=True"):
        desk.run(server)
    assert len(server.seen) == 3


def test_a_raw_call_is_no_text_beside_a_real_call_or_when_cut_off(serve, desk):
    leak = f"Looking.<tool_call>{CALL}</tool_call>"
    cut = chat('<|channel|>commentary to=functions.pay<|message|>{"amo', finish="length")
    run = desk.run(serve(chat(leak, [fn("list_shops", "")]), cut))
    assert ([reply.text for reply in run.messages[1::2]], run.reason) == (
        ["Looking.", ""],
        "length",
    )
    assert "{" not in shown(desk)


def test_a_raw_call_is_no_answer_where_there_are_no_tools(serve):
    server = serve(chat("<|channel|>analysis to=python<|message|>print(1)<|call|>"), chat(CALL))
    assert ask(model_at(server)).text == CALL
