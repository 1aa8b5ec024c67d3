"""`once="user"`: the same arguments take effect once for a user, whatever the run."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from callgate import Agent, Approve, Store, ToolError, policy
from callgate.testing import ScriptedModel, call
from tests.store import workers
from tests.store.bank import ANN, BOB, approve_all, outcomes

REFUND = call("refund", order="A1")


def desk(pay, store, *replies, **rules):
    @policy(once="user", **rules)
    def refund(order: str, amount: float = 10) -> str:
        """Refund an order."""
        pay(order)
        return "Refunded."

    return Agent([refund], model=ScriptedModel(replies), store=store, engine="loop")


def test_a_later_run_gets_the_first_result_and_nobody_is_asked(any_store, bank, engine):
    respelt = call("refund", amount="10.0", order="A1")
    script = [REFUND, "Done.", respelt, "Done already.", REFUND]
    agent = desk(bank.record, any_store, *script, approval=True).replace(engine=engine)
    first = agent.run("Refund A1", context=ANN, conversation="one")
    agent.resume(first.id, approve_all(first))

    second = agent.run("Refund A1 again", context=ANN, conversation="two")
    assert (second.status, bank.effects) == ("done", ["A1"])
    assert second.calls[0].result.startswith("Refunded.") and not second.calls[0].attempts
    assert agent.run("Refund A1", context=BOB).status == "paused"


def test_a_twin_of_a_call_that_waits_is_not_put_to_a_person(any_store, bank):
    agent = desk(bank.record, any_store, REFUND, REFUND, "It waits.", "Done.", approval=True)
    first, second = (agent.run("Refund A1", context=ANN) for _ in range(2))
    assert (second.status, second.calls[0].code) == ("done", "APPROVAL_REQUIRED")
    assert (agent.resume(first.id, approve_all(first)).status, bank.effects) == ("done", ["A1"])


@pytest.mark.parametrize("decision", [False, Approve({"order": "A2"})], ids=["declined", "edited"])
def test_a_call_that_did_not_run_as_asked_can_be_asked_for_again(any_store, bank, decision):
    agent = desk(bank.record, any_store, REFUND, "Done.", REFUND, approval=True)
    agent.resume(agent.run("Refund A1", context=ANN).id, {"call_1": decision})
    assert agent.run("Refund A1", context=ANN).status == "paused"


def test_of_two_that_paused_at_the_same_moment_one_is_paid(any_store, bank):
    together = threading.Barrier(2)
    rules = {"approval": True, "describe": lambda *_: together.wait(60)}
    agent = desk(bank.record, any_store, REFUND, REFUND, "Done.", "Done.", **rules)
    handles = [agent.start("Refund A1", context=ANN) for _ in range(2)]
    runs = [handle.result() for handle in handles][::-1]
    assert [outcomes(agent.resume(run.id, approve_all(run))) for run in runs] == [["ok"]] * 2
    assert bank.effects == ["A1"]


def test_racing_threads_pay_once(any_store, bank):
    agent, together = (
        desk(lambda o: (time.sleep(0.1), bank.record(o)), any_store),
        threading.Barrier(8),
    )

    def race(_):
        together.wait(60)
        return agent.call("refund", {"order": "A1"}, context=ANN).outcome

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(race, range(8))) == {"ok"}
    assert bank.effects == ["A1"]


def race_in_a_process(url, bank, barrier):
    agent = desk(bank.record, Store(url), REFUND, "Done.")
    barrier.wait(60)
    assert outcomes(agent.run("Refund A1", context=ANN)) == ["ok"]


def test_racing_processes_pay_once(url, bank):
    barrier = workers.processes.Barrier(4)
    assert workers.run_together(4, race_in_a_process, url, bank, barrier) == [0] * 4
    assert bank.effects == ["A1"]


def die_paying(url, bank):
    desk(lambda o: (bank.record(o), workers.die()), Store(url), timeout=0.5).call(
        "refund", {"order": "A1"}, context=ANN
    )


def test_a_call_whose_process_died_is_not_run_again(url, store, bank):
    workers.run_together(1, die_paying, url, bank)
    again = desk(bank.record, store).call("refund", {"order": "A1"}, context=ANN)
    assert (again.code, bank.effects) == ("OUTCOME_UNKNOWN", ["A1"])


@pytest.mark.parametrize(
    ("error", "code", "times"),
    [(ToolError("No funds."), None, 2), (OSError(), "OUTCOME_UNKNOWN", 1)],
)
def test_only_a_plain_failure_allows_another_try(any_store, bank, error, code, times):
    def pay(order):
        bank.record(order)
        if len(bank.effects) == 1:
            raise error

    agent = desk(pay, any_store)
    *_, second = (agent.call("refund", {"order": "A1"}, context=ANN) for _ in range(2))
    assert (second.code, len(bank.effects)) == (code, times)


def test_forget_covers_the_record(any_store, bank):
    agent = desk(bank.record, any_store)
    for forgotten in ("bob", "ann", "bob"):
        agent.call("refund", {"order": "A1"}, context=ANN)
        agent.forget(user=forgotten)
    assert bank.effects == ["A1"] * 2


def test_a_caller_with_no_user_id_is_refused(bank):
    """Else one customer would be given another's result."""
    made = desk(bank.record, None).call("refund", {"order": "A1"}, context={"user_id": 7})
    assert (made.outcome, bank.effects) == ("refused", [])


def test_a_call_whose_effect_was_undone_takes_effect_once_more(any_store, bank):
    reopened = []
    agent = desk(
        lambda o: (reopened.clear(), bank.record(o)), any_store, undone=lambda *_: bool(reopened)
    )
    for times in (1, 2, 3):
        with ThreadPoolExecutor(4) as pool:
            made = pool.map(lambda _: agent.call("refund", {"order": "A1"}, context=ANN), range(4))
            assert {each.outcome for each in made} == {"ok"}
        assert len(bank.effects) == times
        reopened.append(True)
