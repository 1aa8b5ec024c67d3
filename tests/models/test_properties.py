"""Properties over seeded random replies."""

import json
import random

import pytest

from callgate import Limits, ModelError, ReplyDiscarded, TextDelta
from callgate._models.transport import EventReader
from tests.gauntlet.server import find_violation
from tests.models.conftest import Desk, model_at
from tests.models.wire import Raw, chat, chat_events, event, failure, fn

IDS = [None, "", "null", "0", "call_1", "call00001", "call00002", "x" * 46, "x" * 300, "a\x00b"]
CALLS = [
    ("pay", '{"amount": 1}'),
    ("pay", {"amount": 2}),
    ("pay", '{"amount": 12'),
    ("pay", '{"amount": 1}{"amount": 2}'),
    ("get_order", '{"number": "żółw 😀 \\\\"}'),
    ("get_order", '{"number": "}{\\"\u2028"}'),
    ("list_shops", ""),
    ("no.such tool", "[]"),
    (None, "{}"),
]
TEXTS = [None, "\n\n", "Zażółć 😀\r\ndata: [DONE]\n\n", "a < b [c]", '{"name": "Anna"}']


def random_reply(rng):
    calls = [fn(*rng.choice(CALLS), rng.choice(IDS)) for _ in range(rng.randint(1, 4))]
    finish = rng.choice(["stop", "tool_calls", "length", None])
    return {"text": rng.choice(TEXTS), "calls": calls, "finish": finish}


def stream_bytes(reply, rng):
    events = [
        each if isinstance(each, bytes) else f"data: {json.dumps(each, ensure_ascii=False)}\n\n"
        for each in chat_events(**reply)
    ]
    data = b": hello\n\n" + b"".join(e.encode() if isinstance(e, str) else e for e in events)
    return data.replace(b"\n", rng.choice([b"\n", b"\r\n", b"\r"]))


def cut_up(data, rng):
    longest = rng.choice([1, 3, 50, 1000])
    while data:
        size = rng.randint(1, longest)
        yield data[:size]
        data = data[size:]


def test_events_are_the_same_wherever_the_bytes_are_cut():
    """Below HTTP, because a socket may join what the server cut."""
    for seed in range(200):
        rng = random.Random(seed)
        reply, reader = random_reply(rng), EventReader()
        found = [e for chunk in cut_up(stream_bytes(reply, rng), rng) for e in reader.feed(chunk)]
        *expected, _ = chat_events(**reply)
        assert ([json.loads(data) for data in found[:-1]], found[-1]) == (expected, b"[DONE]")


@pytest.mark.parametrize("seed", range(40))
def test_a_stream_cut_anywhere_gives_the_run_of_a_plain_reply(serve, engine, seed):
    rng = random.Random(seed)
    reply = random_reply(rng)
    cut = Raw(cut_up(stream_bytes(reply, rng), rng), headers={"Content-Type": "text/event-stream"})
    plain_server, stream_server = serve(chat(**reply), chat("Done.")), serve(cut, chat("Done."))
    plain = Desk(engine, stream=False).run(plain_server)
    desk = Desk(engine, stream=True)
    streamed = desk.run(stream_server)

    assert stream_server.history == plain_server.history
    assert (streamed.output, streamed.usage) == (plain.output, plain.usage)
    shown = ""
    for each in desk.events:
        shown = "" if isinstance(each, ReplyDiscarded) else shown
        shown += each.text if isinstance(each, TextDelta) else ""
    assert shown == (reply["text"] or "") + "Done."


@pytest.mark.filterwarnings("ignore:Pydantic serializer")  # the SDK, on parsed arguments
@pytest.mark.parametrize("seed", range(15))
def test_no_sequence_of_replies_leaves_an_id_unanswered_or_repeated(serve, desk, seed):
    rng = random.Random(seed)
    others = [chat("Done."), chat(""), failure(500), failure(401), chat(refusal="No.")]
    others += [chat('{"name": "pay", "arguments": {"amount": 3}}'), Raw(event({"choices": []}))]
    answers = [
        chat(**random_reply(rng)) if rng.random() < 0.6 else rng.choice(others) for _ in range(40)
    ]
    server = serve(*answers)
    agent = desk.agent(server, limits=Limits(steps=3), recover_calls=seed % 2 == 0)
    ids = []
    for provider in rng.choices(["compatible", "mistral", "gemini", "openai"], k=4):
        try:
            swapped = agent.replace(model=model_at(server, f"{provider}:m"))
            run = desk.run(swapped, conversation="c")
        except ModelError as error:
            run = error.run
        assert all(call.result is not None for call in run.calls)
        if run.reason != "refusal":  # later turns are not shown it
            ids += [call.id for call in run.calls]
    assert len(set(ids)) == len(ids)
    assert {find_violation(seen.body) for seen in server.seen} == {None}
