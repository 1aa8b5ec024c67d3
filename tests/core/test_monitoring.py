import logging
from datetime import date

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import tool
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import SecretStr

from callgate import context
from callgate.testing import call
from tests.core.sample import get_price, metered, order

REPLIES = [metered(call("get_price", product="private")), metered("A private answer.")]


class Recorder(BaseCallbackHandler):
    def __init__(self):
        self.seen = []
        self.chains = []

    def on_chain_start(self, serialized, inputs, **kwargs):
        self.chains.append(kwargs["name"])

    def on_chat_model_start(self, serialized, messages, **kwargs):
        self.seen.append("model")

    def on_tool_start(self, serialized, input_str, *, inputs, **kwargs):
        self.seen.append((serialized["name"], inputs))


@pytest.fixture(scope="module")
def exporter():
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)  # for good: once shut down, it would warn in later tests
    yield exporter
    exporter.shutdown()


def test_callbacks_see_each_request_and_each_tool_once_under_its_real_name(scripted, engine):
    recorder = Recorder()
    replies = [call("order", product="pen"), call("nope"), "Done."]
    scripted([order], replies).run("Order", config={"callbacks": [recorder]})
    assert recorder.seen == ["model", ("order", {"product": "pen"}), "model", "model"]
    assert ("AgentExecutor" in recorder.chains) == (engine == "executor")


def test_verbose_shows_each_step_as_plain_text(scripted, capsys):
    scripted([order], [call("order", product="pen"), "\x1b[2JDone."], verbose=True).run("Order")
    shown = capsys.readouterr().out
    for part in ('call order {"product": "pen"}', "ordered 1 x pen", "step 2: \\x1b[2JDone."):
        assert part in shown


@pytest.mark.parametrize(
    "caller",
    [
        {"api": {"token": "s3cret-value"}},
        {"credentials": {"shop": "s3cret-value"}},
        {"logins": [SecretStr("s3cret-value")]},
        {"headers": {"Authorization": "Bearer s3cret-value"}},
    ],
)
def test_a_secret_deep_in_the_context_is_blanked_in_a_traceback(scripted, caplog, caller):
    @tool
    def sign_in() -> str:
        """Sign in."""
        raise RuntimeError("Refused: s3cret-value")

    scripted([sign_in], [call("sign_in"), "Sorry."]).run("Sign in", context=caller)
    assert "Refused: ***" in caplog.text
    assert "s3cret-value" not in caplog.text


def test_the_log_has_each_call_but_not_its_content(scripted, caplog):
    with caplog.at_level(logging.DEBUG, "callgate"):
        run = scripted([get_price], REPLIES).run("A private question")
    (record,) = [record for record in caplog.records if hasattr(record, "call_id")]
    (made,) = run.calls
    assert (record.call_id, record.tool, record.outcome) == (made.id, "get_price", "ok")
    assert (record.attempts, record.result_chars) == (1, len(made.result))
    assert "private" not in caplog.text


def test_spans_follow_the_genai_conventions_and_hold_no_content(scripted, exporter):
    exporter.clear()
    scripted([get_price], REPLIES, name="shop").run("A private question", conversation="c")
    chat, called, _, whole = spans = exporter.get_finished_spans()
    assert [span.name for span in (chat, called, whole)] == [
        "chat scripted",
        "execute_tool get_price",
        "invoke_agent shop",
    ]
    assert {span.parent.span_id for span in spans[:3]} == {whole.context.span_id}
    assert chat.attributes["gen_ai.usage.input_tokens"] == 20
    assert called.attributes["gen_ai.tool.name"] == "get_price"
    assert whole.attributes["gen_ai.conversation.id"] == "c"
    assert not any("private" in span.to_json() for span in spans)


@pytest.mark.parametrize("callbacks", [[], [Recorder()]], ids=["unwatched", "watched"])
def test_a_tool_gets_the_same_whether_or_not_callbacks_listen(scripted, callbacks):
    def seen(day, size, config):
        return [day.isoformat(), size, context(config)["user"], context(ensure_config())["user"]]

    @tool
    def book(day: date, config: RunnableConfig, size: int = 2) -> list:
        """Book."""
        return seen(day, size, config)

    @tool
    async def abook(day: date, config: RunnableConfig, size: int = 2) -> list:
        """Book."""
        return seen(day, size, config)

    calls = [call(name, day="2031-05-17") for name in ("book", "abook")]
    agent = scripted([book, abook], [calls, "Booked."])
    run = agent.run("Book", context={"user": "ann"}, config={"callbacks": callbacks})
    assert [made.result for made in run.calls] == ['["2031-05-17",2,"ann","ann"]'] * 2
