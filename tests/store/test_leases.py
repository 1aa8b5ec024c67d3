"""One worker at a time holds a run, and a worker that has lost its hold can do no harm."""

import os
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from callgate import CallgateError, Store, StoreError
from callgate._store import leases
from callgate.testing import call
from tests.store.bank import Bank, approve_all, outcomes

LEASE = 2.0


class StallingBank(Bank):
    """Stops in the authorisation of an approved refund, just short of claiming it."""

    def __init__(self, path):
        super().__init__(path)
        self.armed, self.stalled, self.go_on = False, threading.Event(), threading.Event()

    def allows(self, caller, arguments):
        if self.armed:
            self.stalled.set()
            self.go_on.wait(30)
        return True


@pytest.fixture
def stalled(url, bank, monkeypatch):
    """A worker's store, its paused run, and a function that lets its approval go on."""
    monkeypatch.setattr(leases, "LEASE_SECONDS", LEASE)
    slow = StallingBank(bank.path)
    with Store(url) as store, ThreadPoolExecutor() as pool:
        agent = slow.agent(call("refund", amount=5), "Done.", store=store, engine="loop")
        run = agent.run("Refund me", context={"user": "ann"})
        slow.armed = True
        approving = pool.submit(agent.resume, run.id, approve_all(run))
        assert slow.stalled.wait(30)

        def go_on():
            slow.go_on.set()
            return approving.result(30)

        yield store, run, go_on
        slow.go_on.set()


def test_a_hold_is_renewed_while_its_worker_lives(stalled, url, bank):
    _, run, go_on = stalled
    time.sleep(1.3 * LEASE)

    with Store(url) as other:
        assert bank.agent(store=other).resume(run.id, approve_all(run)).status == "running"

    assert go_on().status == "done"
    assert bank.effects == ["refund 5"]


def test_a_worker_whose_lease_lapsed_is_replaced_and_cannot_claim_the_call(stalled, url, bank):
    store, run, go_on = stalled
    store._ledger.leases._stop.set()  # as if its host had been suspended
    time.sleep(1.1 * LEASE)

    with Store(url) as other:
        taken_over = bank.agent("Done.", store=other).resume(run.id, approve_all(run))

    assert outcomes(taken_over) == ["ok"]
    assert go_on() == taken_over
    assert bank.effects == ["refund 5"]


def test_a_run_that_is_forgotten_midway_stays_forgotten(stalled, bank):
    store, _, go_on = stalled

    assert store.forget(user="ann") == 1

    with pytest.raises(CallgateError):
        go_on()
    assert bank.effects == []
    assert store.forget(user="ann") == 0


def test_a_store_that_fails_at_any_write_repeats_nothing_and_frees_the_run(store, engine, tmp_path):
    writing = store._database.writing
    for failing in range(20):
        bank = Bank(tmp_path / f"effects {failing}", timeout=0.5)
        agent = bank.agent(call("refund", amount=5), "Done.", "Done.", store=store, engine=engine)
        run = agent.run("Refund me")
        writes = iter(range(100))

        def full_disk(writes=writes, failing=failing):
            if next(writes) >= failing:
                raise StoreError("The disk is full.")
            return writing()

        store._database.writing = full_disk
        try:
            agent.resume(run.id, approve_all(run))
            break
        except StoreError:
            pass
        finally:
            store._database.writing = writing

        deadline = time.monotonic() + leases.LEASE_SECONDS / 2
        while (done := agent.resume(run.id, approve_all(run))).status == "running":
            assert time.monotonic() < deadline
            time.sleep(0.05)
        assert (done.status, bank.effects) == ("done", ["refund 5"])
    assert 3 < failing < 19


def test_a_forked_worker_can_use_the_store_that_it_inherited(store, bank):
    agent = bank.agent(call("refund", amount=5), "Done.", store=store, engine="loop")
    run = agent.run("Refund me")

    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        try:
            agent.resume(run.id, approve_all(run))
        finally:
            os._exit(0)
    os.waitpid(child, 0)

    assert agent.load(run.id).status == "done"
    assert bank.effects == ["refund 5"]


def test_a_result_whose_write_fails_once_is_not_lost(store, bank):
    agent = bank.agent(call("refund", amount=5), "Done.", store=store)
    run = agent.run("Refund me")
    writing = store._database.writing

    def fail_once_paid():
        if bank.effects:
            store._database.writing = writing
            raise StoreError("The connection dropped.")
        return writing()

    store._database.writing = fail_once_paid
    with pytest.raises(StoreError):
        agent.resume(run.id, approve_all(run))

    assert outcomes(agent.resume(run.id)) == ["ok"]
