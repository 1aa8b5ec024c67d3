"""What `forget` takes, and what it must leave."""

import time
from datetime import datetime

import pytest

from callgate import StoreError
from callgate.testing import call
from tests.store.bank import ANN, BOB


def test_age_is_a_conversations_last_activity_and_open_work_stays(bank, any_store):
    agent = bank.agent("Hi.", "Hi.", call("refund", amount=5), "Again.", store=any_store)
    agent.run("Old and over", context=ANN, conversation="over")
    early = agent.run("Old", context=ANN, conversation="going on")
    waiting = agent.run("Refund", context=BOB, conversation="waiting")
    time.sleep(0.01)
    cut = datetime.now()
    agent.run("Today", context=ANN, conversation="going on")

    report = agent.forget(before=cut)
    assert (report, report.kept) == (1, 1)
    assert (agent.load(early.id).output, agent.load(waiting.id).status) == ("Hi.", "paused")


def test_an_address_matches_in_any_case_and_another_id_exactly(bank, any_store):
    agent = bank.agent("Hi.", "Hi.", store=any_store)
    agent.run("Hi", context={"user": "Bob@Example.com"})
    agent.run("Hi", context={"user": "aB3"})
    assert (agent.forget(user="bob@example.com"), agent.forget(user="ab3")) == (1, 0)


def test_a_failure_says_what_is_left_and_a_repeat_finishes_it(bank, any_store):
    tickets, away = ["ann's"], [True]

    def on_forget(**_):
        if away and away.pop():
            raise StoreError("The tickets' database is away.")
        tickets.clear()

    agent = bank.agent("Hi.", store=any_store, on_forget=on_forget)
    agent.run("Hi", context=ANN)
    with pytest.raises(StoreError, match=r"Deleted the runs \(1\).*a repeat will finish"):
        agent.forget(user="ann")
    assert (agent.forget(user="ann"), tickets) == (0, [])
