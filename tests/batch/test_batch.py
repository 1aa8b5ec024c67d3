"""A batch on one machine."""

import signal
import subprocess
import threading
import time

import pytest
from langchain.agents.middleware import PIIMiddleware
from langchain_core.prompts import ChatPromptTemplate
from pydantic import BaseModel

from callgate import Limits
from callgate.testing import ScriptedModel, call
from tests.batch.rig import results, until

NOW = {"Retry-After": "0"}


def test_each_record_gets_its_result_in_order_and_a_second_attempt_repeats_nothing(office, batch):
    path = office.file({"id": "a", "question": "write x", "context": {"user": "ann"}}, "hello")
    first = batch(path)
    assert first.exit_code == 0
    assert [(r["id"], r["status"], r["output"]) for r in first.results] == [
        ("a", "done", "x for ann"),
        (2, "done", "hello"),
    ]
    assert "2 done, 30 tokens, $0.0300." in first.stderr
    assert "earlier attempt" not in first.stderr
    second = batch(path)
    assert second.results == first.results
    assert "2 came from an earlier attempt" in second.stderr
    assert (office.writes(), office.model.requests) == (["x"], 3)


def test_an_agent_s_middleware_runs_in_a_batch(office, batch):
    path = office.file("write ann@example.com", "refund a")
    for _ in range(2):
        ended = batch(path, "--budget", 1, engine="graph", middleware=[PIIMiddleware("email")])
        assert (ended.statuses, office.writes()) == (["done", "paused"], ["[REDACTED_EMAIL]"])


def test_twins_are_two_runs_and_lines_may_be_added_and_moved(office, batch):
    batch(office.file("write a", "write a", "write b"))
    assert office.writes() == ["a", "a", "b"]
    batch(office.file("write c", "write b", "write a", "write a", "write a"))
    assert office.writes() == ["a", "a", "a", "b", "c"]


def test_an_id_never_brings_back_another_answer(office, batch):
    record = {"id": 1, "question": "write a"}
    path = office.file(record)
    attempts = [
        batch(path),
        batch(path, "--context", "user=ann"),
        batch(path, "--context", "user=ann", "--context", "shop=2"),
        batch(path, default_context=lambda: {"user": "cy"}),
        batch(path, "--name", "tomorrow"),
        batch(path, name="another-agent"),
        batch(office.file(record, name="other.jsonl")),
        batch(office.file(record | {"question": "write b"})),
        batch(office.file(record | {"context": {"user": "bob"}})),
    ]
    assert len({attempt.results[0]["run_id"] for attempt in attempts}) == len(office.writes()) == 9
    assert attempts[-1].outputs == ["a for bob"]


def test_a_named_batch_survives_a_move_a_new_model_and_a_new_token(office, batch):
    def attempt(name):
        path = office.file("write a", name=name)
        model = f"compatible:{name}"
        return batch(path, "--name", "may", "--model", model, default_context=lambda: {"t": name})

    assert attempt("here").results == attempt("there").results
    assert office.writes() == ["a"]
    # Ids are stored: were they made in another way, an upgrade would repeat writes.
    assert attempt("here").results[0]["run_id"] == "3112edc66eeeab668910e7790d7fb32f"


def test_variables_fill_the_prompt_and_a_typed_answer_is_json(office, batch):
    class Invoice(BaseModel):
        total: int

    parts = [("system", "Speak {tongue}."), ("human", "{input}")]
    prompt = ChatPromptTemplate([*parts, ("placeholder", "{agent_scratchpad}")])
    model = ScriptedModel([call("final_answer", total=5)])
    path = office.file("unfilled", {"question": "Sum?", "variables": {"tongue": "Polish"}})
    ended = batch(path, prompt=prompt, model=model, output_type=Invoice)
    assert "Line 1: Nothing fills ['tongue']" in ended.stderr
    assert ended.results[0]["value"] == {"total": 5}
    assert model.requests[0].messages[0].text == "Speak Polish."
    assert batch(path, prompt=prompt, model=model, output_type=Invoice).results == ended.results


def test_a_paused_run_waits_in_pending(office, clerk, batch):
    path = office.file("refund 5", "hello")
    first = batch(path)
    run_id = first.results[0]["run_id"]
    assert (first.exit_code, first.statuses) == (3, ["paused", "done"])
    assert batch(path).results == first.results
    assert run_id in clerk("pending").stdout
    assert clerk("approve", run_id).exit_code == 0
    assert batch(path).outputs == ["paid 5", "hello"]
    assert office.writes() == ["5"]


def test_a_decision_that_came_too_late_is_settled_by_the_next_attempt(office, batch):
    path, limits = office.file("refund 5"), Limits(approval_seconds=0.001)
    batch(path, limits=limits)
    assert (batch(path, limits=limits).statuses, office.writes()) == (["done"], [])


def test_no_more_runs_go_at_once_than_allowed(office, batch):
    together, inside, seen = threading.Barrier(3, timeout=60), set(), []

    def meet(question):
        inside.add(question)
        together.wait()
        seen.append(len(inside))
        together.wait()
        inside.discard(question)

    office.model.fault = meet
    assert batch(office.file(*"abcdefghi"), "--concurrency", 3).exit_code == 0
    assert max(seen) == 3


@pytest.mark.parametrize(("flag", "unit"), [("--budget", 0.01), ("--token-budget", 10)])
def test_the_budget_counts_earlier_attempts_wherever_their_lines_are(office, batch, flag, unit):
    first = batch(office.file(*"abc"), flag, 2 * unit, "--concurrency", 1)
    assert (first.exit_code, first.statuses) == (4, ["done", "done", "skipped"])
    assert "The budget is spent" in first.stderr
    second = batch(office.file(*"dcba"), flag, 3 * unit, "--concurrency", 1)
    assert second.statuses == ["done", "skipped", "done", "done"]
    assert office.model.requests == 3


def test_a_budget_is_not_kept_blindly(office, batch):
    path = office.file(*"ab")
    assert "needs a price" in batch(path, "--budget", 1, prices={}).stderr
    assert "above 0" in batch(path, "--budget", "nan").stderr
    silent = batch(path, "--token-budget", 99, "--concurrency", 1, model=ScriptedModel("A"))
    assert silent.statuses == ["done", "skipped"]
    assert "cannot be kept" in silent.stderr


def test_a_failed_run_stops_no_other_and_goes_on_later(office, batch):
    office.model.fault = lambda question: "a" in office.writes() and "a" in question and (400, {})
    path = office.file("write a", "write b")
    first = batch(path)
    assert (first.exit_code, first.statuses) == (1, ["failed", "done"])
    assert "HTTP 400" in first.results[0]["error"]
    office.model.fault = lambda _: None
    assert (batch(path).statuses, office.writes()) == (["done", "done"], ["a", "b"])


def test_a_model_that_fails_every_run_ends_the_attempt_but_hides_no_later_line(office, batch):
    office.model.fault = lambda question: question != "good" and (401, {})
    path = office.file(*["bad"] * 51, "good")
    assert batch(path, "--concurrency", 1).statuses == ["failed"] * 50 + ["skipped"] * 2
    assert batch(path).statuses == ["failed"] * 51 + ["done"]


def test_a_missing_key_is_one_error(office, batch):
    ended = batch(office.file(*"ab"), "--model", "groq:any")
    assert (ended.exit_code, ended.results, ended.stderr.count("GROQ_API_KEY")) == (1, [], 1)


def test_a_429_to_one_run_holds_back_the_others(office, batch):
    arrivals = {}

    def limit(question):
        arrivals.setdefault(question, []).append(time.monotonic())
        if question == "b":  # its place goes to c, once the client has read the 429
            until(lambda: "a" in arrivals)
            time.sleep(0.5)
        return question == "a" and len(arrivals["a"]) == 1 and (429, {"Retry-After": "1"})

    office.model.fault = limit
    assert batch(office.file(*"abc"), "--concurrency", 2).exit_code == 0
    assert arrivals["c"][0] >= arrivals["a"][0] + 1


def test_a_rate_limit_that_outlasts_the_retries_fails_no_run(office, batch):
    office.model.fault = lambda _: office.model.requests <= 5 and (429, NOW)
    assert batch(office.file("a")).statuses == ["done"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_lets_writes_finish_and_leaves_the_runs_to_a_second_attempt(office, batch, number):
    answer = threading.Event()
    office.model.fault = lambda question: question == "think" and not answer.wait(120) and None
    path = office.file("write slow", "think", "write later")
    process = office.start("batch", path, "--concurrency", 2)
    until(lambda: office.writes() and office.model.requests == 2)
    process.send_signal(number)
    until(lambda: "Stopping" in process.err.read_text())
    (office.folder / "go").touch()
    assert process.wait(60) == 130
    assert [result["status"] for result in results(process.out.read_text())] == ["running"] * 2
    answer.set()
    assert batch(path).outputs == ["slow for None", "think", "later for None"]
    assert office.writes() == ["later", "slow"]


def test_a_write_that_a_kill_cut_short_is_not_repeated(office, batch):
    office.settings["CLERK_TIMEOUT"] = "2"
    path = office.file("write a", "write slow", "write b")
    process = office.start("batch", path, "--concurrency", 1)
    until(lambda: "slow" in office.writes())
    process.kill()
    process.wait()
    assert batch(path).statuses == ["done"] * 3
    assert office.writes() == ["a", "b", "slow"]


def test_a_reader_that_leaves_interrupts_no_run(office, batch):
    path = office.file(*(f"write {n:02}" for n in range(30)))
    process = office.start("batch", path, stdout=subprocess.PIPE)
    process.stdout.close()
    process.wait(120)
    assert process.err.read_text().replace("Tools may print.", "").strip() == ""
    assert batch(path).statuses == ["done"] * 30
    assert office.writes() == [f"{n:02}" for n in range(30)]


def test_two_attempts_at_once_share_the_runs(office):
    path = office.file(*(f"write {n:02}" for n in range(40)))
    both = [office.start("batch", path) for _ in range(2)]
    assert [process.wait(120) for process in both] == [0, 0]
    assert both[0].out.read_text() == both[1].out.read_text()
    assert office.writes() == [f"{n:02}" for n in range(40)]
