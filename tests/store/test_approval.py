"""A call that needs approval runs as it was reviewed, once, or not at all."""

import time

import pytest

from callgate import Approve, Decline, Limits, ModelError, RunNotFoundError, UsageError
from callgate.testing import call
from tests.store.bank import ANN, BOB, approve_all, assert_paired, code, outcomes


@pytest.mark.parametrize("order", [1, -1], ids=["sibling first", "sibling last"])
def test_a_sibling_of_an_approved_call_runs_once(make, bank, order):
    agent = make([call("send_mail", text="hi"), call("refund", amount=5)][::order], "Done.")
    paused = agent.run("Refund me")
    assert (paused.status, [c.name for c in paused.pending]) == ("paused", ["refund"])
    assert bank.effects == []

    done = agent.resume(paused.id, approve_all(paused))

    assert (done.status, done.output) == ("done", "Done.")
    assert sorted(bank.effects) == ["mail", "refund 5"]
    assert_paired(done.messages)


@pytest.mark.parametrize("order", [1, -1], ids=["approval first", "refusal first"])
def test_each_decision_reaches_its_own_call_in_any_order(make, bank, order):
    agent = make([call("refund", amount=1), call("refund", amount=2)], "Done.")
    run = agent.run("Refund both")
    a, b = run.pending
    first, second = [{a.id: True}, {b.id: False}][::order]

    halfway = agent.resume(run.id, first)
    assert (halfway.status, [c.id for c in halfway.pending]) == ("paused", list(second))
    done = agent.resume(run.id, second)

    assert outcomes(done) == ["ok", "declined"]
    assert bank.effects == ["refund 1"]


def test_a_saved_decision_survives_a_change_of_context(make, bank):
    agent = make([call("refund", amount=1), call("refund", amount=2)], "Done.")
    run = agent.run("Refund both", context={**ANN, "session": "old"})
    a, b = run.pending
    agent.resume(run.id, {a.id: True})

    done = agent.resume(run.id, {b.id: True}, context={**ANN, "session": "new"})

    assert done.status == "done"
    assert sorted(bank.effects) == ["refund 1", "refund 2"]


def test_an_edit_runs_and_the_model_is_told_of_it(make, bank):
    agent = make(call("refund", amount=100), "Done.")
    run = agent.run("Refund me")

    done = agent.resume(run.id, {run.pending[0].id: Approve({"amount": 60})})

    assert bank.effects == ["refund 60"]
    assert agent.load(run.id).calls[0].arguments == {"amount": 60}
    told = agent.model.requests[-1].messages[-1].content
    assert told == done.calls[0].result
    assert "_note" in told


@pytest.mark.parametrize("edit", [{"amount": "lots"}, {"amount": 5000}, {"amount": 1, "to": "x"}])
def test_an_edit_is_validated_and_authorised_and_a_bad_one_changes_nothing(make, bank, edit):
    agent = make(call("refund", amount=100), "Done.")
    run = agent.run("Refund me")

    with pytest.raises(UsageError):
        agent.resume(run.id, {run.pending[0].id: Approve(edit)})

    assert agent.load(run.id).pending == run.pending
    assert agent.resume(run.id, approve_all(run)).status == "done"
    assert bank.effects == ["refund 100"]


def test_a_declined_call_is_refused_without_asking_again(make, bank):
    agent = make(call("refund", amount=5), call("refund", amount="5"), "I cannot.")
    run = agent.run("Refund me")

    done = agent.resume(run.id, {run.pending[0].id: Decline("too late")})

    assert done.status == "done"
    assert [code(c) for c in done.calls] == ["DECLINED", "DECLINED"]
    assert "too late" in agent.model.requests[1].messages[-1].content
    assert agent.resume(run.id, approve_all(run)) == done
    assert bank.effects == []


def test_an_approval_can_be_repeated_after_the_next_request_fails(make, bank):
    agent = make(call("refund", amount=5), ModelError("HTTP 500"), "Done.")
    run = agent.run("Refund me")
    with pytest.raises(ModelError) as failure:
        agent.resume(run.id, approve_all(run))
    assert (failure.value.run.status, outcomes(agent.load(run.id))) == ("failed", ["ok"])

    done = agent.resume(run.id, approve_all(run))

    assert (done.status, done.output) == ("done", "Done.")
    assert bank.effects == ["refund 5"]


def test_the_stored_call_runs_whatever_the_model_would_say_now(make, bank):
    agent = make(call("refund", amount=1), call("refund", amount=999))
    run = agent.run("Refund me")
    run.pending[0].arguments["amount"] = 500

    again = agent.resume(run.id, approve_all(run))
    repeated = agent.resume(run.id, approve_all(run))

    assert [c.arguments for c in again.pending] == [{"amount": 999}]
    assert repeated.pending == again.pending
    assert bank.effects == ["refund 1"]


def test_resuming_a_finished_run_returns_it(make, bank):
    agent = make(call("refund", amount=5), "Done.")
    run = agent.run("Refund me")
    done = agent.resume(run.id, approve_all(run))

    assert agent.resume(run.id, approve_all(run)) == agent.resume(run.id) == done
    assert (bank.effects, len(agent.model.requests)) == (["refund 5"], 2)


def test_another_engine_can_resume(make, bank, engine):
    agent = make(call("find_ticket"), call("refund", amount=5), "Done.")
    run = agent.run("Refund me")
    other = agent.replace(engine={"loop": "executor", "executor": "graph", "graph": "loop"}[engine])

    assert outcomes(other.resume(run.id, approve_all(run))) == ["ok", "ok"]
    assert bank.effects == ["refund 5"]


def test_a_resume_authorises_again(make, bank):
    agent = make(call("refund", amount=50), "I cannot.")
    run = agent.run("Refund me", context=ANN)

    done = agent.resume(run.id, approve_all(run), context={**ANN, "ceiling": 10})

    assert (code(done.calls[0]), bank.effects) == ("NOT_AUTHORIZED", [])


def test_only_its_user_or_an_operator_can_read_or_resume_a_run(make, bank):
    agent = make(call("refund", amount=5), "Done.")
    run = agent.run("Refund me", context=ANN)

    for stranger in (BOB, {}, {"user": None}):
        with pytest.raises(RunNotFoundError):
            agent.load(run.id, context=stranger)
        with pytest.raises(RunNotFoundError):
            agent.resume(run.id, approve_all(run), context=stranger)
    with pytest.raises(RunNotFoundError):
        agent.replace(name="another").resume(run.id, approve_all(run))
    assert bank.effects == []

    assert '"ann"' in agent.resume(run.id, approve_all(run)).calls[0].result
    with pytest.raises(RunNotFoundError):
        agent.resume(run.id, context=BOB)


def test_a_late_approval_runs_nothing(make, bank):
    agent = make(call("refund", amount=5), "Too late.", limits=Limits(approval_seconds=0.02))
    run = agent.run("Refund me")
    time.sleep(0.03)

    done = agent.resume(run.id, approve_all(run))

    assert (done.status, outcomes(done), bank.effects) == ("done", ["expired"], [])


def test_a_decision_on_an_unknown_call_is_an_error_that_lists_the_pending_ones(make):
    agent = make(call("refund", amount=5))
    run = agent.run("Refund me")

    with pytest.raises(UsageError, match=run.pending[0].id):
        agent.resume(run.id, {"misspelt": True})


def test_one_of_two_identical_calls_can_be_approved_and_the_other_declined(make, bank):
    agent = make([call("refund", amount=5)] * 2, "Done.")
    run = agent.run("Refund me")
    a, b = run.pending

    assert outcomes(agent.resume(run.id, {a.id: True, b.id: False})) == ["ok", "declined"]
    assert bank.effects == ["refund 5"]


@pytest.mark.parametrize(
    ("later", "effects"), [(Approve({"amount": 9}), ["refund 7"]), (False, [])]
)
def test_an_approval_that_waits_can_be_withdrawn_but_not_replaced(make, bank, later, effects):
    agent = make([call("refund", amount=1), call("refund", amount=2)], "Done.")
    run = agent.run("Refund both")
    a, b = run.pending
    agent.resume(run.id, {a.id: Approve({"amount": 7})})

    assert agent.resume(run.id, {a.id: later, b.id: False}).status == "done"
    assert bank.effects == effects


def test_a_bad_edit_also_leaves_the_decisions_beside_it_unsaved(make):
    agent = make([call("refund", amount=1), call("refund", amount=2)])
    run = agent.run("Refund both")
    a, b = run.pending

    with pytest.raises(UsageError):
        agent.resume(run.id, {a.id: True, b.id: Approve({"amount": "lots"})})

    assert agent.load(run.id).pending == run.pending
