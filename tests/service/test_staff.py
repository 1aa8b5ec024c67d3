"""The routes behind the console."""

import pytest

from tests.service.clients import Person, answer, until
from tests.service.conftest import everywhere, stored

ANNS = {"user": "ann", "conversation": "t1"}


@pytest.fixture
def eve(url):
    return Person(url, "eve", role="staff")


def found(eve, text):
    return [run["user"] for run in eve.get("/staff/conversations", q=text).json()["runs"]]


@everywhere
def test_search_finds_words_and_customers_in_any_case(url, eve):
    Person(url, "ann").say('Czy ŻÓŁTA lampa "Luna" ma 100% (C:\\x)?')
    Person(url, "bob").say("Hello")

    assert found(eve, "") == ["bob", "ann"]
    for text in ("żółta", '"luna"', "100% (c:\\x", "ANN"):
        assert found(eve, text) == ["ann"]
    for text in ("content", "%%", ".*", "[", "ß", "\x00"):
        assert found(eve, text) == []


@everywhere
def test_older_conversations_come_a_page_at_a_time(url, eve, monkeypatch):
    monkeypatch.setattr("callgate._service.staff._PAGE", 2)
    for name in "abc":
        Person(url, name).say("Hello")

    first = eve.get("/staff/conversations").json()
    second = eve.get("/staff/conversations", before=first["before"]).json()

    assert [run["user"] for run in first["runs"] + second["runs"]] == ["c", "b", "a"]
    assert second["before"] is None


@everywhere
def test_staff_decide_once_and_are_named(url, eve, kiosk):
    Person(url).say("refund 7")
    (run,) = eve.get("/staff/pending").json()["runs"]
    verdict = {"run": run["id"], "call": run["calls"][0]["id"], "approved": True}

    assert [eve.post("/staff/decide", **verdict).status_code for _ in range(2)] == [200, 200]
    assert eve.post("/staff/decide", **verdict | {"approved": False}).status_code == 409

    assert Person(url).reload().texts == ["refund 7", "That went well."]
    assert kiosk.effects == ["refund 7 for ann"]
    (entry,) = eve.get("/staff/conversation", **ANNS).json()["entries"]
    assert (entry["steps"][1]["decided_by"], entry["steps"][1]["result"]) == ("eve", "refunded")
    assert eve.get("/staff/pending").json() == {"runs": []}


@everywhere
def test_the_assistant_is_silent_while_staff_have_the_conversation(url, eve, kiosk):
    ann = Person(url)
    (asked,) = ann.say("cancel 7").interrupts
    assert eve.post("/staff/reply", **ANNS, id="r1", text="Early").status_code == 409

    eve.post("/staff/takeover", **ANNS, taken=True)
    for _ in range(2):
        eve.post("/staff/reply", **ANNS, id="r1", text="Eve here.")
        heard = ann.say("Is it shipped?", "m2")

    assert heard.texts == ["cancel 7", "Eve here.", "Is it shipped?"]
    assert "eve" not in heard.raw
    assert ann.decide(answer(asked)).code == "taken_over"
    assert len(kiosk.model.heard) == 1
    assert found(eve, "shipped") == ["ann"]

    eve.post("/staff/takeover", **ANNS, taken=False)

    assert ann.say("Thanks").texts == ["You said: Thanks"]
    assert "Staff: Eve here.\nUser: Is it shipped?" in kiosk.model.heard[-1][-1].text
    assert ann.reload().texts == [*heard.texts, "Thanks", "You said: Thanks"]


@everywhere
def test_forgetting_a_customer_takes_what_staff_wrote_too(serve, tmp_path):
    forgotten = []
    url = serve(on_forget=lambda **whom: forgotten.append(whom["user"]))
    eve = Person(url, "eve", role="staff")
    for name in ("ann", "bob"):
        Person(url, name).say("Hello")
    eve.post("/staff/takeover", **ANNS, taken=True)
    eve.post("/staff/reply", **ANNS, id="r1", text="Your IBAN ends in 4242")

    assert eve.post("/staff/forget", user="ann").json() == {"runs": 1}

    assert (found(eve, ""), forgotten) == (["bob"], ["ann"])
    assert not any(b"IBAN" in file.read_bytes() for file in tmp_path.glob("store.db*"))
    assert Person(url).say("Hello").texts == ["You said: Hello"]


@stored
def test_workers_share_a_job_and_a_failing_one_runs_again(serve, kiosk):
    daily, often = [], []

    def failing():
        often.append(1)
        raise RuntimeError

    site = kiosk.site(jobs={(lambda: daily.append(1)): 86400, failing: 0.05})
    for _ in range(2):
        Person(serve(site=site)).reload()

    until(lambda: daily and len(often) > 3)
    assert daily == [1]
