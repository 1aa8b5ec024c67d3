"""A batch on a real Temporal dev server, with workers that share PostgreSQL."""

import asyncio
import json
import re
import signal
import threading

import httpx2
import pytest
from temporalio.client import Client

from callgate import Store
from tests.batch.rig import free_port, results, until


@pytest.fixture
def on_temporal(office, temporal_address, postgres_url):
    office.settings["CALLGATE_STORE"] = postgres_url
    return "--temporal", temporal_address


def with_workflow(address, run_id, action):
    async def act():
        client = await Client.connect(address)
        return await asyncio.wait_for(action(client.get_workflow_handle(run_id)), 120)

    return asyncio.run(act())


def test_no_run_is_lost_and_no_write_repeated_through_a_kill_and_an_outage(office, on_temporal):
    office.settings["CLERK_TIMEOUT"] = "3"
    notes = ["slow", *(f"{n:02}" for n in range(40))]
    doomed = office.start("worker", *on_temporal, "--concurrency", 1)
    batch = office.start("batch", office.file("write slow"), *on_temporal)
    until(office.writes)
    batch.kill()
    doomed.kill()
    doomed.wait()

    refusals = []
    office.model.fault = lambda question: refusals.append(question) or (503, {"Retry-After": "0"})
    for _ in range(2):
        office.start("worker", *on_temporal)
    batch = office.start("batch", office.file(*(f"write {n}" for n in notes)), *on_temporal)
    until(lambda: refusals.count("write 00") > 4)  # more than one activity's attempts
    office.model.fault = lambda _: None

    assert batch.wait(180) == 0
    assert [result["status"] for result in results(batch.out.read_text())] == ["done"] * 41
    assert office.writes() == sorted(notes)
    assert "41 done, 820 tokens" in batch.err.read_text()


def test_approve_finishes_a_paused_run_and_temporal_learns_only_ids(
    office, on_temporal, clerk, batch
):
    office.start("worker", *on_temporal)
    office.model.fault = lambda question: (
        (400, {})
        if "wrong" in question
        else office.model.requests < 9 and (503, {"Retry-After": "0"})
    )
    questions = ["refund private", "write private", "wrong private", "refund private too"]
    path = office.file(*({"question": q, "context": {"user": "private"}} for q in questions))
    first = batch(path, *on_temporal)
    assert first.statuses == ["paused", "done", "failed", "paused"]
    run_ids = [result["run_id"] for result in first.results]

    assert clerk("approve", run_ids[0]).exit_code == 0
    assert with_workflow(on_temporal[1], run_ids[0], lambda w: w.result()) == "done"
    assert office.writes() == ["private"] * 2
    office.model.fault = lambda _: None
    assert batch(path, *on_temporal).statuses == ["done", "done", "done", "paused"]

    assert clerk("forget", "--user", "private", "--yes").exit_code == 0
    assert with_workflow(on_temporal[1], run_ids[3], lambda w: w.result()) == "missing"
    for run_id in run_ids:
        history = with_workflow(on_temporal[1], run_id, lambda w: w.fetch_history())
        stored = b"".join(event.SerializeToString() for event in history.events)
        assert run_id.encode() in stored
        assert b"private" not in stored


def test_the_console_finishes_a_paused_run(office, on_temporal, clerk, batch):
    office.start("worker", *on_temporal)
    service, path = office.start("serve", "--port", 0), office.file("refund 5")
    (paused,) = batch(path, *on_temporal).results
    url = until(lambda: re.search(r"(http\S+)/console", service.err.read_text()))[1]
    staff = {"Authorization": f"Bearer {clerk('token', 'ola', '--staff').stdout.strip()}"}
    with httpx2.Client(base_url=url, headers=staff, timeout=120, trust_env=False) as console:
        (run,) = console.get("/staff/pending").json()["runs"]
        verdict = {"run": paused["run_id"], "call": run["calls"][0]["id"], "approved": True}
        console.post("/staff/decide", json=verdict).raise_for_status()
    assert with_workflow(on_temporal[1], paused["run_id"], lambda w: w.result()) == "done"
    assert (batch(path, *on_temporal).outputs, office.writes()) == (["paid 5"], ["5"])


def test_a_worker_that_is_stopped_hands_its_runs_over(office, on_temporal):
    leaving = office.start("worker", *on_temporal)
    batch = office.start("batch", office.file("write slow"), *on_temporal)
    until(office.writes)
    leaving.send_signal(signal.SIGTERM)
    until(lambda: "Stopping" in leaving.err.read_text())
    (office.folder / "go").touch()
    assert leaving.wait(60) == 0
    office.start("worker", *on_temporal)
    assert batch.wait(120) == 0
    assert results(batch.out.read_text())[0]["output"] == "slow for None"
    assert office.writes() == ["slow"]


def test_heartbeats_reach_the_server_long_before_it_would_give_up(office, on_temporal, clerk):
    async def three_heartbeats(workflow):
        seen = set()
        while len(seen - {0}) < 3:
            (pending,) = (await workflow.describe()).raw_description.pending_activities
            seen.add(pending.last_heartbeat_time.seconds)
            await asyncio.sleep(0.2)
        return sorted(seen - {0})

    office.start("worker", *on_temporal)
    office.start("batch", office.file("write slow"), *on_temporal)
    until(office.writes)
    (run,) = json.loads(clerk("log", "--json").stdout)
    first, _, third = with_workflow(on_temporal[1], run["id"], three_heartbeats)
    assert third - first < 15  # the timeout; the SDK's default spaces two gaps over 24 s


def test_a_cancelled_workflow_leaves_its_run_to_the_next_attempt(office, on_temporal, clerk, batch):
    answer, path = threading.Event(), office.file("write a")
    office.model.fault = lambda _: office.writes() and not answer.wait(120) and None
    office.start("worker", *on_temporal)
    waiting = office.start("batch", path, *on_temporal)
    until(lambda: office.model.requests == 2)
    (run,) = json.loads(clerk("log", "--json").stdout)
    with_workflow(on_temporal[1], run["id"], lambda w: w.cancel())
    assert waiting.wait(60) == 1
    with Store(office.settings["CALLGATE_STORE"]) as store:
        until(lambda: store.runs()[0].abandoned)
    answer.set()
    assert (batch(path).outputs, office.writes()) == (["a for None"], ["a"])


def test_a_budget_holds_runs_back_and_a_worker_needs_the_same_store(office, on_temporal, batch):
    office.start("worker", *on_temporal)
    held = batch(office.file(*"abc"), *on_temporal, "--token-budget", 20, "--concurrency", 1)
    assert (held.statuses, office.model.requests) == (["done", "done", "skipped"], 2)
    office.settings["CALLGATE_STORE"] = f"sqlite:///{office.folder / 'other.db'}"
    elsewhere = batch(office.file("d", " "), *on_temporal)
    assert ["the same store" in result["error"] for result in elsewhere.results] == [True]
    assert "Line 2: " in elsewhere.stderr


def test_a_server_that_is_not_there_is_one_line(office, clerk):
    address = f"127.0.0.1:{free_port()}"
    for command in (["worker"], ["batch", office.file("a")]):
        ended = clerk(*command, "--temporal", address)
        assert ended.exit_code == 1
        assert ended.stderr.startswith(f"Error: Cannot reach Temporal at {address}")
