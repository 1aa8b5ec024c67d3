"""Each message is stored, and answered once and in its turn."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from langchain.agents.middleware import SummarizationMiddleware, dynamic_prompt
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from pydantic import SecretStr
from typer.testing import CliRunner

from callgate import Agent, InboxItem, asgi, cli, context, policy
from callgate.testing import ScriptedModel, call
from tests.service.clients import Person, answer, serving, until
from tests.service.conftest import everywhere, stored
from tests.service.kiosk import Clerk


def tokens_charged(url):
    return Person(url, "eve", role="staff").get("/staff/stats").json()["today"]["tokens"]["used"]


@stored
def test_twelve_messages_at_once_are_answered_in_turn_and_charged_once(serve, kiosk):
    urls = [serve(DAILY_COST=1000, VISITOR_RATE=100), serve()]

    with ThreadPoolExecutor(24) as pool:  # each goes to both workers
        heard = list(
            pool.map(lambda n: Person(urls[n % 2]).say(f"M{n // 2}", f"{n // 2}"), range(24))
        )

    assert all(f"You said: M{n // 2}" in each.texts for n, each in enumerate(heard))
    texts = Person(urls[0]).reload().texts
    assert sorted(texts[::2]) == sorted(f"M{n}" for n in range(12))
    assert texts[1::2] == [f"You said: {text}" for text in texts[::2]]
    assert [[m.text for m in sent] for sent in kiosk.model.heard] == [
        texts[:n] for n in range(1, 24, 2)
    ]
    assert tokens_charged(urls[0]) == 12_000


@stored
def test_a_message_sent_during_an_answer_needs_no_connection(serve, kiosk):
    here, there = Person(serve()), Person(serve())
    here.say_and_leave("hold on")
    until(lambda: kiosk.holding)

    there.say_and_leave("And then?")

    waiting = there.get("/conversation", conversation="t1").json()["entries"][-1]
    assert (waiting["open"], waiting["messages"][0]["content"]) == (True, "And then?")
    kiosk.release()
    assert there.reload().texts == [
        "hold on",
        "That went well.",
        "And then?",
        "You said: And then?",
    ]


@stored
def test_what_is_told_of_a_confirmation_that_raced_a_message_is_what_happened(serve, kiosk):
    urls = [serve(DAILY_COST=1000), serve()]

    for number in range(4):
        ann = Person(urls[0], f"user{number}")
        (asked,) = ann.say(f"cancel {number}").interrupts
        with ThreadPoolExecutor() as pool:
            typed = pool.submit(Person(urls[number % 2], f"user{number}").say, "Hello")
            confirmed = ann.decide(answer(asked))

        was_done = f"cancel {number} for user{number}" in kiosk.effects
        told = {event["content"]["state"] for event in typed.result().of("ACTIVITY_SNAPSHOT")}
        assert told <= {"approved" if was_done else "dropped"}
        assert confirmed.code == (None if was_done else "expired")


@stored
@pytest.mark.parametrize("text", ["Hello", "hold on"])
def test_any_worker_stops_an_answer_and_the_next_message_is_answered(serve, kiosk, text):
    ann, elsewhere = Person(serve()), Person(serve())
    kiosk.model.seconds = 0 if "hold" in text else 600

    with ThreadPoolExecutor() as pool:
        heard = pool.submit(ann.say, text)
        until(lambda: ann.get("/conversations").json()["conversations"])
        until(lambda: kiosk.holding or kiosk.model.seconds)
        assert Person(ann.url, "bob").post("/stop", conversation="t1").json() == {"stopping": False}
        assert elsewhere.post("/stop", conversation="t1").json() == {"stopping": True}

    assert heard.result().last["outcome"] == {"type": "cancelled"}
    kiosk.model.seconds = 0
    assert ann.say("Again").texts == ["You said: Again"]


def test_a_write_that_has_started_outlasts_stop(kiosk):
    @policy(approval=False)
    @tool
    async def pay() -> str:
        """Pay."""
        (kiosk.folder / "paying").touch()
        await asyncio.sleep(1)
        return "paid"

    agent = Agent([pay], model=ScriptedModel([call("pay"), "Paid."]))
    with serving(asgi(agent)) as url:
        Person(url).say_and_leave("Pay")
        until((kiosk.folder / "paying").exists)
        Person(url).post("/stop", conversation="t1")
        Person(url).reload()
        (listed,) = Person(url, "eve", role="staff").get("/staff/conversations").json()["runs"]

    run = agent.load(listed["id"])  # with no store, the agent still sees what was served
    assert (run.status, run.calls[0].outcome) == ("stopped", "ok")
    assert agent.forget(user="ann") == 1


def test_a_silent_model_ends_in_words_and_can_be_tried_again_but_a_slow_tool_does_not(serve, kiosk):
    ann = Person(serve(SILENCE_SECONDS=1))
    Person(ann.url, "bob").say_and_leave("hold on")
    until(lambda: kiosk.holding)
    kiosk.model.seconds = 600

    for heard in (ann.say("Hello", "m1"), ann.reload()):
        assert (heard.code, "not responding" in heard.last["message"]) == ("silent", True)

    kiosk.model.seconds = 0
    kiosk.release()
    assert ann.say("Hello", "m1").texts == ["Hello", "You said: Hello"]
    assert Person(ann.url, "bob").reload().texts == ["hold on", "That went well."]


class Deliberate(Clerk):
    """Takes its time over a call's arguments, and says nothing meanwhile."""

    async def _astream(self, messages, stop=None, run_manager=None, **options):
        if messages[-1].type == "tool":
            yield ChatGenerationChunk(message=AIMessageChunk("Done."))
            return
        for place, part in enumerate(['{"item": "', *["lamp"] * 30, '"}']):
            self.heard.append(part)
            named = {} if place else {"id": "call_1", "name": "price"}
            chunks = [{"index": 0, "args": part, **named}]
            yield ChatGenerationChunk(message=AIMessageChunk("", tool_call_chunks=chunks))
            await asyncio.sleep(0.1)


def test_a_model_that_streams_arguments_is_not_silent(serve):
    assert Person(serve(model=Deliberate(), SILENCE_SECONDS=1.5)).say("Hello").texts == ["Done."]


def test_a_reply_that_is_stopped_counts_against_the_visitors_share(serve):
    model = Deliberate()
    ann = Person(serve(model=model, DAILY_COST=0.5))  # her 5 cents buy 500 tokens
    ann.say_and_leave("lamp " * 600)
    until(lambda: model.heard)

    ann.post("/stop", conversation="t1")
    ann.reload()

    until(
        lambda: (
            Person(ann.url, "eve", role="staff").get("/staff/stats").json()["today"]["cost"]["used"]
        )
    )
    assert ann.say("Again").code == "share_spent"


@everywhere
def test_a_sign_in_during_an_answer_takes_all_that_follows(serve, kiosk):
    moves = []
    url = serve(site=kiosk.site(adopt=lambda guest, user: moves.append(len(kiosk.model.heard))))
    guest, ann, eve = Person.guest(url), Person(url), Person(url, "eve", role="staff")
    guest.say_and_leave("hold on")
    guest.say_and_leave("cancel 7")
    until(lambda: kiosk.holding)

    ann.post("/adopt", guest=guest.token)
    kiosk.release()

    eve.decide(answer(ann.reload().interrupts[0]))
    assert kiosk.effects == ["cancel 7 for ann"]
    assert moves[:2] == [1, 2]  # again once the answer was over, for what its tools had filed
    assert eve.post("/staff/forget", user="ann").json() == {"runs": 2}
    assert eve.get("/staff/conversations").json()["runs"] == []


@everywhere
def test_staff_keep_a_conversation_whose_guest_signs_in(url):
    guest, ann, eve = Person.guest(url), Person(url), Person(url, "eve", role="staff")
    guest.say("Hello")
    (listed,) = eve.get("/staff/conversations").json()["runs"]
    as_opened = {"user": listed["user"], "conversation": "t1"}
    eve.post("/staff/takeover", **as_opened, taken=True)

    ann.post("/adopt", guest=guest.token)

    for which in (as_opened, {"conversation_id": listed["conversation_id"]}):
        seen = eve.get("/staff/conversation", **which).json()
        assert (seen["user"], seen["taken_by"], len(seen["entries"])) == ("ann", "eve", 1)
    eve.post("/staff/reply", **as_opened, id="r1", text="Welcome back")
    assert ann.reload().texts[-1] == "Welcome back"
    assert guest.post("/rating", conversation="t1", rating=1).status_code == 404


@stored
def test_a_context_that_cannot_be_stored_waits_for_its_own_worker(serve, store, kiosk):
    keys = []

    @policy(read_only=True)
    @tool
    def price(item: str, config: RunnableConfig) -> str:
        """Get a price."""
        keys.append(context(config)["key"].get_secret_value())
        return "5"

    def worker():
        agent = kiosk.agent(store=store)
        agent = agent.replace(tools=[price, *agent.tools[1:]])
        return serving(asgi(agent, lambda _: {"user": "ann", "key": SecretStr("hush")}))

    with worker() as first, worker() as second:
        Person(first).say_and_leave("hold on")
        Person(second).say_and_leave("price lamp")
        kiosk.release()

        assert Person(first).reload().texts[-2:] == ["price lamp", "That went well."]
    assert keys == ["hush"]


@stored
def test_a_programs_run_is_a_turn_of_the_same_conversation(url, store, kiosk):
    ann, program = Person(url), kiosk.agent(store=store)
    running = program.start("hold on", context={"user": "ann"}, conversation="t1")
    until(lambda: kiosk.holding)

    ann.say_and_leave("Hello")
    kiosk.release()

    assert running.result().status == "done"
    assert ann.reload().texts == ["hold on", "That went well.", "Hello", "You said: Hello"]
    assert kiosk.model.heard[-1][-2].text == "That went well."


@stored
def test_age_spares_a_conversation_that_waits_for_staff(url, store):
    Person(url, "ann").post("/person", conversation="t1", text="Call me")
    Person(url, "bob").say("Hello")

    assert store.forget(before=datetime.now(UTC) + timedelta(days=1)) == 1

    assert Person(url, "ann").reload().texts == ["Call me"]
    assert Person(url, "bob").get("/conversations").json()["conversations"] == []
    store.forget(user="ann")
    assert Person(url, "ann").reload().texts == []


@everywhere
def test_middleware_works_in_a_served_agent(serve, kiosk):
    @dynamic_prompt
    def greet(request):
        return f"Serve {request.runtime.context['user']}."

    writer = ScriptedModel(["They cancelled 7."] * 3)
    summaries = SummarizationMiddleware(writer, trigger=("messages", 5), keep=("messages", 1))
    ann = Person(serve(middleware=[greet, summaries]))

    (asked,) = ann.say("cancel 7").interrupts
    assert ann.decide(answer(asked)).texts == ["That went well."]
    assert ann.say("Thanks").texts == ["You said: Thanks"]

    prompt, summary, _ = (message.text for message in kiosk.model.heard[-1])
    assert (prompt, "They cancelled 7." in summary) == ("Serve ann.", True)
    assert ann.reload().texts == ["cancel 7", "That went well.", "Thanks", "You said: Thanks"]


def test_with_no_store_a_context_of_any_kind_outlasts_a_pause(serve, kiosk):
    def authenticate(request):
        name = request.headers["authorization"].split()[-1]
        return {"user": name, "role": name, "client": object()}

    url = serve(authenticate=authenticate)
    (asked,) = Person(url, bearer="ann").say("refund 7").interrupts

    assert Person(url, bearer="staff").decide(answer(asked)).texts == ["That went well."]
    assert kiosk.effects == ["refund 7 for ann"]


@stored
def test_forgetting_an_address_takes_the_guest_who_left_it(url, store):
    asker, other, bob = Person.guest(url), Person.guest(url), Person(url, "bob")
    left = {asker: "Ann@example.com", other: "joann@example.com", bob: "ann@example.com"}
    for person, contact in left.items():
        person.say("Hello")
        person.post("/person", conversation="t1", text="Help", contact=contact)

    assert store.forget(user="ann@example.com") == 1

    assert [bool(person.reload().texts) for person in left] == [False, True, True]


@stored
def test_age_spares_the_conversation_of_an_item_in_the_inbox(url, kiosk, store):
    people = Person(url), Person(url, "bob")
    for person in people:
        person.say("Hello")
    ticket = InboxItem(id="1", title="Broken lamp", user="ann", conversation="t1")
    app = cli(kiosk.agent(store=store), site=kiosk.site(inbox=lambda: [ticket]))

    done = CliRunner().invoke(app, ["forget", "--before", "2999-01-01", "--yes"])

    assert "Kept 1 run" in done.output
    assert [bool(person.reload().texts) for person in people] == [True, False]
