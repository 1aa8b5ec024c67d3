"""Who may decide what, over AG-UI."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from callgate import Agent, Limits, asgi
from callgate.testing import ScriptedModel, call
from tests.service.clients import Person, answer, serving, user_message
from tests.service.conftest import everywhere


@everywhere
def test_a_confirmation_sent_many_times_acts_once(url, kiosk):
    ann = Person(url)
    (asked,) = ann.say("cancel 7").interrupts
    assert (asked["message"], kiosk.effects) == ("Cancel order 7?", [])
    assert ann.reload().interrupts == [asked]

    with ThreadPoolExecutor(5) as pool:
        heard = list(pool.map(lambda _: ann.decide(answer(asked)), range(5)))
    heard.append(ann.decide(answer(asked, False)))

    assert {each.texts[-1] for each in heard} == {"That went well."}
    assert kiosk.effects == ["cancel 7 for ann"]


def test_a_resume_sends_only_the_result_under_the_first_id(url):
    ann = Person(url)
    paused = ann.say("cancel 7", "m1")

    resumed = ann.say("cancel 7", "m1", resume=[answer(paused.interrupts[0])])

    (started,), (result,) = paused.of("TOOL_CALL_START"), resumed.of("TOOL_CALL_RESULT")
    assert started["toolCallId"] == result["toolCallId"] == paused.interrupts[0]["toolCallId"]
    assert resumed.of("TOOL_CALL_START") == []


def test_a_refusal_stands(url, kiosk):
    ann = Person(url)
    (asked,) = ann.say("cancel 7").interrupts

    assert ann.decide(answer(asked, False)).texts == ["That went badly."]
    ann.decide(answer(asked))

    assert kiosk.effects == []


@everywhere
def test_only_staff_decide_a_refund_and_it_runs_for_its_owner(url, kiosk):
    ann = Person(url)
    (asked,) = ann.say("refund 7").interrupts

    assert ann.decide(answer(asked)).code == "forbidden"
    assert kiosk.effects == []
    assert Person(url, "eve", role="staff").decide(answer(asked)).texts == ["That went well."]
    assert kiosk.effects == ["refund 7 for ann"]
    assert ann.reload().texts == ["refund 7", "That went well."]


def test_nobody_confirms_for_another(url, kiosk):
    (asked,) = Person(url, "ann").say("cancel 7").interrupts

    assert Person(url, "bob").decide(answer(asked)).code == "unknown_interrupt"
    assert Person.guest(url).decide(answer(asked)).code == "unknown_interrupt"
    assert kiosk.effects == []


def test_only_staff_may_edit_the_arguments(url, kiosk):
    ann = Person(url)
    edit = answer(ann.say("cancel 7").interrupts[0], editedArgs={"item": "8"})

    assert ann.decide(edit).code == "forbidden"
    Person(url, "eve", role="staff").decide(edit)

    assert kiosk.effects == ["cancel 8 for ann"]


@pytest.mark.parametrize("payload", [None, True, {}, {"approved": "false"}, {"approved": 1}])
def test_an_unclear_answer_decides_nothing(url, payload):
    ann = Person(url)
    (asked,) = ann.say("cancel 7").interrupts

    assert ann.decide(answer(asked) | {"payload": payload}).code == "invalid"
    assert ann.reload().interrupts == [asked]


def test_each_side_answers_all_of_its_own(url, kiosk):
    ann = Person(url)
    first, second, refund = ann.say("cancel 1 cancel 2 refund 3").interrupts

    assert ann.decide(answer(first)).code == "unanswered"
    assert ann.decide(answer(first), answer(second, False)).interrupts == [refund]
    assert kiosk.effects == []
    Person(url, "eve", role="staff").decide(answer(refund))

    assert sorted(kiosk.effects) == ["cancel 1 for ann", "refund 3 for ann"]


@everywhere
def test_typing_in_place_of_confirming_is_answered_and_closes_the_request(url, kiosk):
    ann = Person(url)
    (asked,) = ann.say("cancel 7").interrupts

    heard = ann.say("Wait, is it shipped?")

    assert heard.texts == ["You said: Wait, is it shipped?"]
    assert heard.of("ACTIVITY_SNAPSHOT")[0]["content"]["state"] == "dropped"
    assert ann.reload().texts == ["cancel 7", "Wait, is it shipped?", heard.texts[0]]
    assert (ann.decide(answer(asked)).code, kiosk.effects) == ("expired", [])


def test_a_message_beside_a_confirmation_is_asked_after_it(url, kiosk):
    ann = Person(url)
    (asked,) = ann.say("cancel 7").interrupts

    heard = ann.send(user_message("Thanks"), resume=[answer(asked)])

    assert heard.texts == ["That went well.", "You said: Thanks"]
    assert kiosk.effects == ["cancel 7 for ann"]


@everywhere
def test_typing_does_not_lose_a_request_that_waits_for_staff(url, kiosk):
    ann = Person(url)
    (asked,) = ann.say("refund 7").interrupts

    heard = ann.say("It came broken")

    assert (heard.texts, heard.interrupts) == (["refund 7", "It came broken"], [asked])
    assert ann.decide({"interruptId": asked["id"], "status": "cancelled"}).interrupts == []
    Person(url, "eve", role="staff").decide(answer(asked))
    assert kiosk.effects == []


def test_an_expired_request_cannot_be_confirmed_and_holds_nothing_up(serve, kiosk):
    ann = Person(serve(limits=Limits(approval_seconds=0.01)))
    asked, _ = ann.say("cancel 7 refund 8").interrupts
    time.sleep(0.02)

    assert ann.decide(answer(asked)).code == "expired"
    cancelled = [{"interruptId": asked["id"], "status": "cancelled"}]
    assert ann.say("Hello", resume=cancelled).texts[-1] == "You said: Hello"
    assert kiosk.effects == []


def test_a_sub_agents_request_reaches_the_customer(kiosk):
    helper = kiosk.agent().as_tool(name="helper", description="Does things.")
    agent = Agent([helper], model=ScriptedModel([call("helper", input="cancel 7"), "Done."]))

    with serving(asgi(agent)) as url:
        ann = Person(url)
        (asked,) = ann.say("Cancel it").interrupts

        assert ann.decide(answer(asked)).texts[-1] == "Done."
        assert ann.decide(answer(asked)).texts == ["Cancel it", "Done."]
    assert kiosk.effects == ["cancel 7 for ann"]
