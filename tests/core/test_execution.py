"""Failures, retries, timeouts and results of tools that the gate admitted."""

import asyncio
import json
import subprocess
import sys
import threading
from datetime import date
from decimal import Decimal

import pytest
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import ToolException, tool
from pydantic import SecretStr

from callgate import Limits, OutcomeUnknownError, ToolError, idempotency_key, policy
from callgate.testing import call
from tests.core.sample import error_of, get_price, outcomes


def raising(error, ran):
    @tool
    def work(config: RunnableConfig) -> str:
        """Work."""
        ran.append(idempotency_key(config))
        raise error

    return work


def returning(value):
    @tool
    def work() -> object:
        """Work."""
        return value

    return work


@pytest.fixture
def hanging(ran):
    released = threading.Event()

    @tool("pay")
    def sync_pay(amount: float, currency: str = "PLN") -> str:
        """Pay."""
        ran.append(amount)
        released.wait(30)
        return "paid"

    @tool("pay")
    async def async_pay(amount: float, currency: str = "PLN") -> str:
        """Pay."""
        ran.append(amount)
        await asyncio.sleep(30)
        return "paid"

    yield {"sync": sync_pay, "async": async_pay}
    released.set()


@pytest.mark.parametrize("error", [ToolError("Sold out."), ToolException("Sold out.")])
def test_the_model_reads_a_tool_error(scripted, ran, error):
    run = scripted([raising(error, ran)], [call("work"), "Sorry."]).run("Work")
    assert error_of(run.calls[0]) == {"error": "Sold out.", "code": "TOOL_ERROR"}
    assert (run.status, len(ran)) == ("done", 1)


def test_a_retryable_error_is_retried_under_one_idempotency_key(scripted, ran):
    work = raising(ToolError("Busy.", retryable=True), ran)
    run = scripted([work], [call("work"), call("work"), "Sorry."]).run("Work")
    assert [made.attempts for made in run.calls] == [3, 3]
    assert [len(set(keys)) for keys in (ran[:3], ran[3:], ran)] == [1, 1, 2]


@pytest.mark.parametrize("kind", [RuntimeError, TimeoutError, SystemExit, StopIteration])
def test_an_unexpected_exception_is_logged_and_kept_from_the_model(scripted, ran, caplog, kind):
    agent = scripted([raising(kind("disk 7 is on fire"), ran)], [call("work"), "Sorry."])
    run = agent.run("Work")
    assert (run.status, error_of(run.calls[0])["code"], len(ran)) == ("done", "INTERNAL_ERROR", 1)
    assert "on fire" not in repr(agent.model.requests) + repr(run)
    assert "disk 7 is on fire" in caplog.text


def test_known_secrets_are_left_out_of_a_logged_exception(scripted, ran, caplog, monkeypatch):
    secrets = ["from-the-environment", "from-the-context", "from-a-url"]
    monkeypatch.setenv("COURIER_API_KEY", secrets[0])
    error = RuntimeError("refused {} {} db://app:{}@host/db".format(*secrets))
    agent = scripted([raising(error, ran)], [call("work"), "Sorry."])
    agent.run("Work", context={"pass": SecretStr(secrets[1])})
    assert "RuntimeError: refused *** *** db://app:***@host/db" in caplog.text


@pytest.mark.parametrize("kind", ["sync", "async"])
def test_a_write_that_timed_out_never_runs_again(scripted, hanging, ran, kind):
    pay = policy(timeout=0.2)(hanging[kind])
    replies = [call("pay", amount=5), call("pay", amount="5.0", currency="PLN"), "Unsure."]
    run = scripted([pay], replies).run("Pay")
    assert (outcomes(run), ran) == (["unknown", "refused"], [5])
    assert [error_of(made)["code"] for made in run.calls] == ["OUTCOME_UNKNOWN"] * 2


@pytest.mark.parametrize("kind", ["sync", "async"])
def test_a_read_that_timed_out_is_retried(scripted, hanging, kind):
    pay = policy(timeout=0.05, read_only=True, retries=1)(hanging[kind])
    (made,) = scripted([pay], [call("pay", amount=5), "Sorry."]).run("Pay").calls
    assert (made.outcome, made.attempts, error_of(made)["code"]) == ("timeout", 2, "TIMEOUT")


def test_a_tool_can_say_that_its_outcome_is_unknown(scripted, ran):
    work = raising(OutcomeUnknownError("The line dropped."), ran)
    agent = scripted([work], [[call("work"), call("work")], "Unsure."], parallel_tool_calls=False)
    assert (outcomes(agent.run("Work")), len(ran)) == (["unknown", "refused"], 1)


def test_an_abandoned_thread_does_not_keep_the_program_alive():
    program = """
import threading
from langchain_core.tools import tool
from callgate import Agent, policy

@policy(timeout=0.1)
@tool
def hang() -> None:
    "Hang."
    threading.Event().wait()

print(Agent([hang]).call("hang", {}).outcome)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (done.stdout, done.stderr) == (b"unknown\n", b"")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("plain", "plain"),
        (None, "null"),
        ({"zł": Decimal("19.90"), "on": date(2031, 5, 17)}, '{"zł":"19.90","on":"2031-05-17"}'),
        ([float("nan")], '["NaN"]'),
        ("half \ud83d", "half ?"),
        ({"half": "\ud83d"}, '{"half":"?"}'),
    ],
)
def test_any_value_becomes_text(scripted, value, text):
    (made,) = scripted([returning(value)], [call("work"), "Done."]).run("Work").calls
    assert (made.outcome, made.result) == ("ok", text)


@pytest.mark.parametrize(("calls", "each"), [(1, 1000), (4, 1000), (20, 200)])
def test_each_result_and_each_round_is_capped(scripted, calls, each):
    replies = [[call("work")] * calls, "Done."]
    agent = scripted([returning("x" * 5_000_000)], replies, limits=Limits(result_chars=1000))
    run = agent.run("Work")
    assert [len(made.result) for made in run.calls] == [each] * calls
    assert "truncated: the whole result has 5000000 characters" in run.calls[0].result


def test_the_model_is_told_when_a_call_and_its_result_repeat(scripted):
    pen, ink = call("get_price", product="pen"), call("get_price", product="ink")
    run = scripted([get_price], [pen, ink, pen, pen, "Done."]).run("Prices")
    results = [json.loads(made.result) for made in run.calls]
    assert ["_note" in result for result in results] == [False, False, True, True]
    assert results[3]["price"] == 249


@pytest.mark.parametrize(("read_only", "second"), [(False, "refused"), (True, "error")])
def test_only_a_read_may_be_repeated_after_an_unexpected_exception(
    scripted, ran, read_only, second
):
    work = policy(read_only=read_only)(raising(ConnectionResetError(), ran))
    run = scripted([work], [call("work"), call("work"), "Sorry."]).run("Work")
    assert outcomes(run) == ["error", second]


@pytest.mark.parametrize("letter", ["e", '"', "\x01"])
def test_a_long_error_is_cut_inside_its_json(scripted, letter):
    @tool
    def fail() -> str:
        """Fail at length."""
        raise ToolError(letter * 100_000)

    (made,) = scripted([fail], [call("fail"), "Sorry."]).run("Go").calls
    assert len(made.result) <= 20_000
    assert error_of(made)["code"] == "TOOL_ERROR"
    assert "truncated" in error_of(made)["error"]


def test_a_small_cap_does_not_let_a_broken_write_run_again(scripted, ran):
    @tool
    def pay() -> str:
        """Pay."""
        ran.append("paid")
        raise ConnectionResetError

    scripted([pay], [call("pay"), call("pay"), "Sorry."], limits=Limits(result_chars=50)).run("Pay")
    assert ran == ["paid"]
