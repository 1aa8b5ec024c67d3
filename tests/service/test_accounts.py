"""Staff accounts, what only an owner may do, and the mail about customers who wait."""

import re

import pytest
from typer.testing import CliRunner

from callgate import InboxItem, cli
from tests.service.clients import Person, answer, http, until
from tests.service.conftest import everywhere, stored

ANNS = {"user": "ann", "conversation": "t1"}
FAY = "fay@example.com"


@pytest.fixture
def eve(url):
    return Person(url, "eve", role="staff")


@pytest.fixture
def run(kiosk, store):
    def run_command(*arguments):
        result = CliRunner().invoke(cli(kiosk.agent(store=store)), arguments)
        assert result.exit_code == 0, result.output
        return result.stdout.strip()

    return run_command


def follow(url, link):
    secret = re.search(r"#link=(\S+)", link)[1]
    return http.post(f"{url}/staff/sign-in/link", json={"link": secret})


def member(url, link):
    return Person(url, bearer=follow(url, link).json()["token"])


@stored
def test_a_link_signs_in_once_and_removal_stops_every_token(url, run):
    link, spare = (run("staff", "add", "Fay@Example.com") for _ in range(2))
    assert Person(url, bearer=link.partition("=")[2]).get("/staff/me").status_code == 401
    fay = member(url, link)
    by_hand = Person(url, "FAY@example.com", role="staff")
    assert follow(url, link).json()["code"] == "used_link"
    Person(url).say("Hello")
    fay.post("/staff/takeover", **ANNS, taken=True)

    run("staff", "remove", FAY)

    assert (fay.get("/staff/me").status_code, by_hand.say("Hi").status) == (401, 401)
    again = member(url, run("staff", "add", FAY))
    assert [each.get("/staff/me").status_code for each in (fay, by_hand, again)] == [401, 401, 200]
    assert follow(url, spare).json()["code"] == "no_account"
    assert again.get("/staff/counts").json() == {"waiting": 1, "unread": 0, "mine": 0, "open": 1}
    assert Person(url, bearer=run("token", FAY, "--staff")).get("/staff/me").status_code == 200


@stored
def test_only_an_owner_forgets_sets_or_manages(url, run, eve):
    def statuses(person):
        return {
            person.post("/staff/forget", user="ann").status_code,
            person.post("/staff/appearance").status_code,
            person.post("/staff/members", email="gil@example.com").status_code,
            person.post("/staff/members/remove", email="gil@example.com").status_code,
            person.get("/staff/figures").status_code,
        }

    fay = member(url, run("staff", "add", FAY))
    assert (statuses(fay), statuses(eve)) == ({403}, {200})

    run("staff", "add", FAY, "--owner")
    run("staff", "add", FAY)  # for a new link

    assert (statuses(fay), statuses(eve)) == ({200}, {403})
    assert eve.get("/staff/queue").status_code == 200
    assert fay.post("/staff/members/remove", email=FAY.upper()).json()["code"] == "own_account"


def test_a_code_makes_nobody_staff_who_has_no_account(mailbox, url):
    challenge = http.post(f"{url}/sign-in/code", json={"email": FAY}).json()
    code = re.search(r"\d{6}", mailbox[0].get_content())[0]

    assert http.post(f"{url}/staff/sign-in", json=challenge | {"code": code}).status_code == 403


def test_nobody_approves_their_own_call_as_staff(url, kiosk):
    fay = Person(url, FAY, role="staff")
    (asked,) = fay.say("refund 7").interrupts
    run_id, call = asked["id"].split(":")

    for her in (fay, Person(url, FAY.upper(), role="staff")):
        assert her.decide(answer(asked)).code == "own_call"
        assert her.post(f"/runs/{run_id}/decisions", decisions={call: True}).status_code == 403
        assert her.post("/staff/decide", run=run_id, call=call, approved=True).status_code == 403
    assert fay.post("/staff/decide", run=run_id, call=call, approved=False).status_code == 200
    (asked,) = fay.say("cancel 7").interrupts
    assert fay.decide(answer(asked, editedArgs={"item": "8"})).code == "own_call"
    fay.decide(answer(asked))

    assert kiosk.effects == [f"cancel 7 for {FAY}"]


def test_a_refused_edit_says_why_and_a_late_approval_is_not_passed_off_as_done(url, eve, kiosk):
    (asked,) = Person(url).say("refund 7").interrupts
    verdict = dict(zip(("run", "call"), asked["id"].split(":"), strict=True), approved=True)

    assert "item" in eve.post("/staff/decide", **verdict, arguments={"item": []}).json()["message"]
    eve.post("/staff/decide", **verdict, arguments={"item": "8"})

    assert until(lambda: kiosk.effects) == ["refund 8 for ann"]
    assert Person(url, "gil", role="staff").post("/staff/decide", **verdict).status_code == 409
    repeats = [{"item": "8"}, {"item": "9"}, None]  # as from her other tabs
    statuses = [eve.post("/staff/decide", **verdict, arguments=e).status_code for e in repeats]
    assert statuses == [200, 409, 409]


@everywhere
def test_staff_are_mailed_once_for_each_wait(mailbox, serve):
    url = serve(WAIT_MINUTES=0)
    eve, ann = Person(url, "eve", role="staff"), Person(url)
    for address in (FAY, "gil@example.com"):
        eve.post("/staff/members", email=address)
    mailbox.clear()

    ann.say("refund 7")
    until(lambda: len(mailbox) == 2)
    found = eve.get("/staff/queue").json()["conversations"][0]["conversation_id"]
    assert f"{url}/console#conversations?conversation_id={found}" in mailbox[0].get_content()
    (waiting,) = eve.get("/staff/pending").json()["runs"]
    eve.post("/staff/decide", run=waiting["id"], call=waiting["calls"][0]["id"], approved=False)
    Person(url, FAY, role="staff").post("/staff/takeover", **ANNS, taken=True)
    for text in ("Hello?", "Anyone?"):
        ann.say(text)
    until(lambda: len(mailbox) == 3)
    Person(url, "bob").post("/person", conversation="t1", text="Help")
    until(lambda: len(mailbox) >= 5)

    assert [mail["To"][:3] for mail in mailbox].count("fay") == 3
    assert all(mail["Subject"].endswith("(1)") for mail in mailbox)


def test_an_item_that_is_done_stays_in_its_conversation_and_frees_the_customer(serve, kiosk):
    items = {"1": InboxItem(id="1", title="Return", text="Too small", **ANNS)}
    url = serve(site=kiosk.site(inbox=items.values, close=items.pop))
    eve, ann = Person(url, "eve", role="staff"), Person(url)
    ann.say("Hello")
    eve.post("/staff/takeover", **ANNS, taken=True)

    eve.post("/staff/inbox/close", id="1")

    note = eve.get("/staff/conversation", **ANNS).json()["entries"][-1]["steps"][0]
    assert (note["kind"], note["text"]) == ("note", "Marked as done. Return\nToo small")
    assert ann.say("Thanks").texts == ["You said: Thanks"]


@everywhere
def test_forgetting_takes_a_guests_conversation_with_that_address(url, eve):
    Person.guest(url).post("/person", conversation="t1", text="Help", contact=FAY.upper())
    for text in (f"Write to {FAY}.", f"I am o{FAY}", f"I am {FAY}.au"):
        Person.guest(url).say(text)

    assert eve.get("/staff/forget", user=FAY).json()["guest_conversations"] == 2
    eve.post("/staff/forget", user=FAY)

    left = eve.get("/staff/conversations").json()["runs"]
    assert [each["title"] for each in left] == [f"I am {FAY}.au", f"I am o{FAY}"]


@everywhere
def test_the_owners_figures(serve, kiosk):
    def found(call):
        return call.arguments["item"] == "lamp" if call.name == "price" else None

    url = serve(site=kiosk.site(found=found, hand_offs=["hold"]))
    eve = Person(url, "eve", role="staff")
    kiosk.release()
    said = {"a": "price sofa", "b": "price sofa", "c": "price lmap price lamp", "d": "hold on"}
    for name, text in said.items():
        Person(url, name).say(text)
    Person(url).post("/person", conversation="t1", text="Help")
    eve.post("/staff/takeover", **ANNS, taken=True)
    eve.post("/staff/reply", **ANNS, id="r1", text="Here")
    for name, rating in (("a", 2), ("ann", 5)):
        Person(url, name).post("/rating", conversation="t1", rating=rating)

    figures = eve.get("/staff/figures").json()

    counted = [figures[name] for name in ("conversations", "settled", "ratings", "rating")]
    assert (counted, figures["unpriced_runs"]) == ([5, 3, 2, 3.5], 0)
    assert figures["first_reply_seconds"] > 0
    assert figures["cost"] == pytest.approx(len(kiosk.model.heard) * 0.1)
    assert [each["times"] for each in figures["unanswered"]] == [2]


def test_a_link_is_mailed_only_where_the_services_address_is_known(run, mailbox, monkeypatch):
    assert "#link=" in run("staff", "add", FAY) and not mailbox
    monkeypatch.setenv("CALLGATE_URL", "https://chat.shop.example")
    assert run("staff", "add", FAY) == ""
    assert "https://chat.shop.example/console#link=" in mailbox[0].get_content()
