"""Listing and polling conversations, asking for a person, and the staff's queue."""

import pytest

from tests.service.clients import Person
from tests.service.conftest import everywhere

ANNS = {"user": "ann", "conversation": "t1"}


@pytest.fixture
def eve(url):
    return Person(url, "eve", role="staff")


def queue(eve, view):
    return [each["user"] for each in eve.get("/staff/queue", view=view).json()["conversations"]]


@everywhere
def test_the_queue_shows_what_the_customer_wants_now(url, eve):
    ann = Person(url)
    ann.say("Hello")
    ann.post("/person", conversation="t1", text="Where is my refund?")
    eve.post("/staff/note", **ANNS, id="n1", text="A regular")
    [row] = eve.get("/staff/queue", view="waiting").json()["conversations"]
    assert (row["title"], row["latest"]) == ("Hello", "Where is my refund?")


@everywhere
def test_a_visitor_lists_their_own_conversations_latest_first(url):
    for thread in ("a", "b", "a"):
        Person(url, thread=thread).say(f"About {thread}")
    Person(url, "bob", thread="c").say("Hello")

    listed = Person(url).get("/conversations").json()["conversations"]

    assert [(c["conversation"], c["title"]) for c in listed] == [("a", "About a"), ("b", "About b")]
    assert Person(url).get("/conversation", conversation="c").status_code == 404
    assert Person(url).get("/conversations", before="nan_x").status_code == 400


@everywhere
def test_a_poll_gives_what_has_changed_since_a_position(url, eve):
    def poll(after):
        found = Person(url).get("/conversation", conversation="t1", after=after).json()
        said = [m for entry in found["entries"] for m in entry["messages"] if m["role"] != "tool"]
        texts = [m["content"] for m in said if isinstance(m.get("content"), str)]
        return found["position"], texts

    Person(url).say("Hello")
    Person(url).say("refund 7")
    position, texts = poll(0)
    assert texts == ["Hello", "You said: Hello", "refund 7"]
    assert poll(position) == (position, [])

    (run,) = eve.get("/staff/pending").json()["runs"]
    eve.post(f"/runs/{run['id']}/decisions", decisions={run["calls"][0]["id"]: True})

    assert poll(position)[1] == ["refund 7", "That went well."]


@everywhere
def test_a_person_is_reached_with_the_day_spent_and_no_model(serve, kiosk):
    url = serve(DAILY_COST=0)
    ann, eve = Person(url), Person(url, "eve", role="staff")
    assert ann.say("Hello").code == "spent"

    for person in (ann, ann, Person(url, "bob")):
        asked = person.post("/person", conversation="t1", text="Broken", contact="555 0100")

    assert asked.json()["state"] == "waiting"
    assert ann.say("Badly").texts == ["Broken", "Badly"]
    assert (queue(eve, "waiting"), kiosk.model.heard) == (["ann", "bob"], [])
    assert eve.get("/staff/conversation", **ANNS).json()["contact"] == "555 0100"


@everywhere
def test_asking_for_a_person_again_in_the_same_words_reaches_staff(url, eve):
    ann = Person(url)
    ann.post("/person", conversation="t1", text="Help")
    eve.post("/staff/close", **ANNS)

    ann.post("/person", conversation="t1", text="Help")

    assert (queue(eve, "waiting"), ann.reload().texts) == (["ann"], ["Help", "Help"])


@everywhere
def test_a_conversation_goes_through_the_queue_and_closing_deletes_nothing(url, eve):
    ann = Person(url)
    seen = ann.post("/person", conversation="t1", text="Broken").json()["position"]
    eve.post("/staff/takeover", **ANNS, taken=True)
    eve.post("/staff/note", **ANNS, id="n1", text="A regular")
    eve.post("/staff/reply", **ANNS, id="r1", text="Sorry")
    ann.say("Badly")
    eve.post("/staff/read", **ANNS, position=seen)
    assert [queue(eve, view) for view in ("waiting", "mine", "unread")] == [[], ["ann"], ["ann"]]

    now = ann.get("/conversation", conversation="t1")
    assert now.json()["unread"]
    assert not any(word in now.text + ann.reload().raw for word in ("A regular", '"eve"'))
    ann.post("/read", conversation="t1", position=now.json()["position"])
    eve.post("/staff/read", **ANNS, position=now.json()["position"])
    eve.post("/staff/assign", **ANNS, assignee="fay")
    assert queue(eve, "mine") == queue(eve, "unread") == []

    eve.post("/staff/close", **ANNS)
    ann.post("/rating", conversation="t1", rating=4)
    closed = eve.get("/staff/conversation", **ANNS).json()
    assert (closed["rating"], closed["customer_unread"], len(closed["entries"])) == (4, False, 4)
    assert queue(eve, "closed") == ["ann"]
    assert ann.say("One more thing").texts == ["You said: One more thing"]
    assert queue(eve, "closed") == []


def test_the_inbox_comes_a_page_at_a_time(url, eve, kiosk):
    kiosk.tickets.update({str(number): "Broken" for number in range(70)})

    first = eve.get("/staff/inbox").json()
    second = eve.get("/staff/inbox", start=first["next"]).json()

    assert [item["id"] for item in first["items"] + second["items"]] == list(kiosk.tickets)
    assert (len(first["items"]), second["next"]) == (50, None)
