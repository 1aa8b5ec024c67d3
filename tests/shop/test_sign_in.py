"""Which tokens open a customer's orders, tickets and conversations."""

from contextlib import ExitStack

import pytest

from agents.shop import agent
from callgate import Site, Store, asgi
from callgate.testing import ScriptedModel, call
from shop.site import SITE
from tests.service.clients import SECRET, Person, answer, serving

DEMO = "demo@example.com"
CANCEL = call("cancel_order", order_id="ORD-123456", reason="other")
UNVERIFIED = [
    {"user": DEMO},
    {"user": " Demo@Example.com"},
    {"user": DEMO, "email": DEMO, "email_verified": False},
    {"user": DEMO, "email_verified": "true"},
    {"user": DEMO, "email_verified": 1},
    {"user": DEMO, "role": "staff"},
    {"user": DEMO, "guest": True},
    {"user": DEMO, "email": "other@example.com", "email_verified": True},
    {"user": DEMO, "email": "", "email_verified": True},
    {"user": "42", "email": DEMO},
    {"user": "42", "email": [DEMO], "email_verified": True},
]


@pytest.fixture
def assistant(shop):
    with Store(f"sqlite:///{shop.folder}/runs.db") as store:
        yield lambda *replies: agent.replace(model=ScriptedModel(replies), store=store)


@pytest.fixture
def serve(assistant, monkeypatch):
    monkeypatch.setenv("CALLGATE_SECRET", SECRET)
    with ExitStack() as servers:
        yield lambda *replies, site=SITE: servers.enter_context(
            serving(asgi(assistant(*replies), site=site))
        )


@pytest.mark.parametrize("site", [SITE, Site(guests=True)], ids=["its own site", "another"])
def test_an_unverified_address_opens_no_order_and_no_conversation(assistant, serve, site):
    assistant("Hello").run("My secret", context={"user": DEMO}, conversation="t1")
    url = serve(*[CANCEL, "Sorry"] * len(UNVERIFIED), site=site)

    for claims in UNVERIFIED:
        stranger = Person(url, **claims)
        heard = stranger.say("Cancel it")
        assert (heard.interrupts, heard.texts) == ([], ["Sorry"]), claims
        assert "My secret" not in stranger.reload().texts, claims
    assert Person(url, DEMO, email_verified=True).reload().texts == ["My secret", "Hello"]


@pytest.mark.parametrize(
    ("stored_under", "claims"),
    [
        (DEMO, {"user": DEMO}),
        (DEMO, {"user": "42", "email": DEMO}),
        ("Demo@Example.com", {"user": "Demo@Example.com", "email": DEMO}),
    ],
)
def test_a_verified_address_opens_both(shop, assistant, serve, stored_under, claims):
    assistant("Hello").run("Earlier", context={"user": stored_under}, conversation="t1")
    customer = Person(serve(CANCEL, "Done"), email_verified=True, **claims)

    assert customer.reload().texts == ["Earlier", "Hello"]
    customer.decide(answer(customer.say("Cancel it").interrupts[0]))
    assert shop.order("ORD-123456", DEMO)["status"] == "cancelled"


def test_the_token_command_vouches_for_an_address(shop, serve):
    customer = Person(serve(CANCEL), bearer=shop.command("token", DEMO).stdout.strip())

    assert customer.say("Cancel it").interrupts


def test_an_unverified_account_keeps_its_chat_and_a_ticket_of_its_own(shop, serve):
    url = serve(call("hand_off", summary="Mine"), "OK", call("hand_off", summary="Not hers"), "OK")
    Person(url, DEMO, email_verified=True).say("Help")
    guest = Person.guest(url)
    guest.say("Hello")

    Person(url, DEMO).post("/adopt", guest=guest.token)

    assert Person(url, DEMO).reload().texts == ["Hello", "OK"]
    tickets = [(each["summary"], each["contact"]) for each in shop.inbox()["tickets"]]
    assert tickets == [("Mine", DEMO), ("Not hers", None)]
