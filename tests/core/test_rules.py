"""The rules of `policy` that look at a call's arguments: once, check, describe and approval."""

import json

import pytest
from langchain_core.tools import tool

from callgate import Agent, Approve, Decline, Limits, ToolError, UsageError, policy
from callgate.testing import call
from tests.core.sample import error_of, outcomes


@pytest.fixture
def refund(ran):
    def refund(amount: int) -> dict:
        """Pay money back."""
        ran.append(amount)
        return {"paid": amount}

    return refund


def approve_all(agent, run):
    return agent.resume(run.id, {made.id: True for made in run.pending})


def test_twins_in_one_reply_are_put_to_a_person_once_and_paid_once(scripted, refund, ran):
    twins = [call("refund", amount=5), call("refund", amount="5"), call("refund", amount=6)]
    agent = scripted([policy(approval=True, once=True)(refund)], [twins, "Done."])

    paused = agent.run("Refund")
    run = approve_all(agent, paused)

    assert [made.arguments["amount"] for made in paused.pending] == [5, 6]
    assert (sorted(ran), outcomes(run)) == ([5, 6], ["ok"] * 3)
    assert run.calls[1].value == {"paid": 5}
    assert "not run again" in json.loads(run.calls[1].result)["_note"]


def test_a_twin_in_a_later_reply_gets_the_first_result(scripted, refund, ran):
    again = call("refund", amount=5)
    agent = scripted([policy(approval=True, once=True)(refund)], [again, again, "Done."])

    run = approve_all(agent, agent.run("Refund"))

    assert (run.status, ran, [made.attempts for made in run.calls]) == ("done", [5], [1, 0])


@pytest.mark.parametrize(("decision", "paid"), [(False, []), (Approve({"amount": 2}), [2])])
def test_a_twin_never_runs_in_place_of_a_declined_or_edited_call(
    scripted, refund, ran, decision, paid
):
    twins = [call("refund", amount=5)] * 2
    agent = scripted([policy(approval=True, once=True)(refund)], [twins, "Done."])
    run = agent.run("Refund")

    run = agent.resume(run.id, {run.pending[0].id: decision})

    assert (run.status, ran) == ("done", paid)


def test_an_edit_that_makes_a_twin_is_paid_once(scripted, refund, ran):
    calls = [call("refund", amount=5), call("refund", amount=6)]
    agent = scripted([policy(approval=True, once=True)(refund)], [calls, "Done."])
    run = agent.run("Refund")

    agent.resume(run.id, {run.calls[0].id: Approve({"amount": 6}), run.calls[1].id: True})

    assert ran == [6]


def test_once_lets_a_call_that_plainly_failed_be_made_again(scripted, ran):
    @policy(once=True)
    def pay() -> str:
        ran.append("tried")
        if len(ran) == 1:
            raise ToolError("The bank is closed.")
        return "paid"

    run = scripted([pay], [call("pay")] * 3 + ["Done."]).run("Pay")

    assert (outcomes(run), len(ran)) == (["error", "ok", "ok"], 2)


def test_a_check_refuses_before_anyone_is_asked_and_again_before_the_call_runs(
    scripted, refund, ran
):
    refundable = {5}

    def check(context, arguments):
        if arguments["amount"] not in refundable:
            raise ToolError("No such payment.")

    calls = [call("refund", amount=9), call("refund", amount=5)]
    agent = scripted([policy(approval=True, check=check)(refund)], [calls, "Sorry."])

    run = agent.run("Refund")
    assert outcomes(run) == ["refused", "pending"]
    with pytest.raises(UsageError, match="No such payment"):
        agent.resume(run.id, {run.pending[0].id: Approve({"amount": 9})})
    refundable.clear()
    run = approve_all(agent, run)

    assert [error_of(made)["error"] for made in run.calls] == ["No such payment."] * 2
    assert ran == []


def test_a_predicate_picks_the_calls_that_wait_and_describe_words_them(scripted, refund):
    async def describe(context, arguments):
        return f"Pay {arguments['amount']} zł to {context['user']}?"

    rules = policy(approval=lambda _, a: a["amount"] > 10, describe=describe, approver="user")
    agent = scripted([rules(refund)], [call("refund", amount=10), call("refund", amount="11")])

    small, large = agent.run("Refund", context={"user": "ann"}).calls

    assert (small.outcome, small.approver) == ("ok", None)
    assert (large.outcome, large.approver) == ("pending", "user")
    assert large.description == "Pay 11 zł to ann?"


@pytest.mark.parametrize(
    ("rules", "outcome"),
    [
        ({"approval": lambda *_: None}, "pending"),
        ({"approval": lambda *_: 1 / 0}, "refused"),
        ({"check": lambda *_: 1 / 0}, "refused"),
        ({"approval": True, "describe": lambda *_: 1 / 0}, "refused"),
    ],
)
def test_a_faulty_rule_lets_nothing_through(scripted, refund, ran, rules, outcome):
    run = scripted([policy(**rules)(refund)], [call("refund", amount=5), "Sorry."]).run("Refund")
    assert (outcomes(run), ran) == ([outcome], [])


def test_the_reason_of_a_decline_is_cut_like_any_result(scripted, refund):
    agent = scripted(
        [policy(approval=True)(refund)],
        [call("refund", amount=5), "Sorry."],
        limits=Limits(result_chars=300),
    )
    run = agent.run("Refund")
    (made,) = agent.resume(run.id, {run.pending[0].id: Decline("no " * 1000)}).calls
    assert len(made.result) <= 300
    assert (made.code, error_of(made)["code"]) == ("DECLINED", "DECLINED")


def test_a_policy_written_under_tool_is_never_lost_in_silence(refund):
    with pytest.raises((ValueError, TypeError)):
        Agent([tool(policy(approval=True)(refund))])
