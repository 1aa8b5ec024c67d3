"""Tokens, origins, mounting and sign-in."""

import base64
import re
import time

import jwt
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

from callgate import Site, UsageError, asgi
from tests.service.clients import SECRET, Person, answer, http, token, user_message
from tests.service.conftest import everywhere

STAFF_READS = ["conversations", "conversation", "queue", "pending", "inbox", "stats"]
STAFF_READS += ["me", "counts", "figures", "forget", "knowledge", "knowledge/search"]
STAFF_WRITES = ["decide", "takeover", "reply", "inbox/close", "forget"]
STAFF_WRITES += ["close", "assign", "read", "note", "members", "members/remove"]
STAFF_WRITES += ["knowledge/use", "knowledge/upload", "knowledge/answer"]


def test_a_token_must_be_signed_by_the_secret_name_a_user_and_expire(url, kiosk):
    later = time.time() + 60
    bad = [
        "nonsense",
        token("ann", secret="another secret, also of 32 bytes or more"),
        token("ann", exp=time.time() - 1),
        token(""),
        jwt.encode({"sub": "ann"}, SECRET),
        jwt.encode({"exp": later}, SECRET),
        jwt.encode({"sub": "ann", "exp": later}, None, "none"),
    ]

    assert {Person(url, bearer=each).say("Hello").status for each in bad} == {401}
    assert http.post(f"{url}/agui", json=Person(url).body(user_message("Hi"))).status_code == 401
    assert kiosk.model.heard == []


def test_a_sites_clock_may_be_a_little_ahead(url):
    def status(seconds):
        return Person(url, nbf=time.time() + seconds, iat=time.time() + seconds).reload().status

    assert (status(2), status(600)) == (200, 401)


def test_a_token_of_any_shape_is_refused_plainly(url):
    nested = base64.urlsafe_b64encode(b"[" * 9000).decode()

    assert Person(url, bearer=f"{nested}.e30.e30").reload().status == 401
    assert Person(url, exp=float("inf")).reload().status == 401


def test_guests_come_in_only_where_the_site_asks_for_them(serve, kiosk):
    earlier = Person.guest(serve())
    url = serve(site=Site())

    assert http.post(f"{url}/guest").status_code == 403
    assert Person(url, bearer=earlier.token).say("Hello").status == 401
    assert Person(url).post("/adopt", guest=earlier.token).json() == {"adopted": False}
    assert kiosk.model.heard == []


def test_every_staff_route_needs_staff(url):
    nobody = Person(url, bearer="none")
    for person, status in ((nobody, 401), (Person(url), 403), (Person.guest(url), 403)):
        assert {person.get(f"/staff/{path}").status_code for path in STAFF_READS} == {status}
        assert {person.post(f"/staff/{path}").status_code for path in STAFF_WRITES} == {status}


def test_each_guest_is_someone_new_whatever_they_ask_for(url):
    wish = {"user": "ann@example.com", "sub": "ann@example.com", "role": "staff"}
    tokens = [http.post(f"{url}/guest", json=wish).json()["token"] for _ in range(2)]

    first, second = (jwt.decode(each, SECRET, ["HS256"]) for each in tokens)
    assert first["sub"] != second["sub"]
    assert "@" not in first["sub"]
    assert "role" not in first


def test_with_no_secret_set_each_installation_makes_its_own(serve, monkeypatch, tmp_path):
    monkeypatch.delenv("CALLGATE_SECRET")
    guest = Person.guest(serve())
    assert Person(serve(), bearer=guest.token).reload().status == 200

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "another"))
    assert Person(serve(), bearer=guest.token).reload().status == 401
    assert (tmp_path / "another/callgate/secret").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CALLGATE_SECRET", "changeme"),
        ("CALLGATE_ORIGINS", "*"),
        ("CALLGATE_ORIGINS", "shop.example"),
        ("CALLGATE_DAILY_COST", "nan"),
        ("CALLGATE_VISITOR_RATE", "1.5"),
        ("CALLGATE_SMTP_URL", "mail.example:587"),
    ],
)
def test_a_bad_setting_is_named_at_the_start(kiosk, monkeypatch, name, value):
    monkeypatch.setenv(name, value)

    with pytest.raises(UsageError, match=name):
        asgi(kiosk.agent())


def test_only_listed_origins_may_call_or_frame(serve):
    url = serve(ORIGINS="HTTPS://Shop.Example:443/cart, http://localhost:3000")

    def guest_from(origin):
        return http.post(f"{url}/guest", headers={"Origin": origin})

    listed = guest_from("https://shop.example")
    assert listed.headers["access-control-allow-origin"] == "https://shop.example"
    assert listed.status_code == guest_from(url).status_code == 200
    for origin in ("https://shop.example.net", "http://shop.example", "null"):
        assert guest_from(origin).status_code == 403
    policy = http.get(url).headers["content-security-policy"]
    assert policy.endswith("frame-ancestors 'self' https://shop.example http://localhost:3000")
    assert http.get(f"{url}/console").headers["content-security-policy"].endswith("ors 'none'")


def test_mounted_under_a_prefix_with_the_hosts_own_sign_in(serve, kiosk):
    people = {"a": {"user": "ann"}, "e": {"user": "eve", "role": "staff"}, "x": {"user": None}}

    async def authenticate(request):
        return people.get(request.headers["authorization"][-1])

    root = serve(authenticate=authenticate, wrap=lambda app: Starlette(routes=[Mount("/a/b", app)]))
    ann, eve, nameless, stranger = (Person(f"{root}/a/b", bearer=key) for key in "aexz")

    eve.decide(answer(ann.say("refund 7").interrupts[0]))

    assert kiosk.effects == ["refund 7 for ann"]
    assert nameless.reload().status == stranger.reload().status == 401
    assert ann.post("/guest").status_code == 404
    as_a_form = http.post(f"{ann.url}/agui", data={"a": "b"}, headers=ann.headers)
    assert as_a_form.status_code == 415


@everywhere
def test_a_guest_who_signs_in_keeps_the_conversation_and_its_open_request(url, kiosk):
    guest, ann = Person.guest(url), Person(url, "ann@example.com")
    guest.say("Hello", "m1")
    (asked,) = guest.say("cancel 7").interrupts

    assert ann.post("/adopt", guest=guest.token).json() == {"adopted": True}

    assert ann.say("Hello", "m1").texts == ["Hello", "You said: Hello", "cancel 7"]
    assert guest.reload().texts == []
    ann.decide(answer(asked))
    assert kiosk.effects == ["cancel 7 for ann@example.com"]


def test_only_a_guest_is_adopted_and_the_application_hears_of_it(serve, kiosk):
    moves = []
    url = serve(site=kiosk.site(adopt=lambda guest, user: moves.append((guest, user))))
    ann, bob, guest = Person(url, "ann"), Person(url, "bob"), Person.guest(url)
    ann.say("Hello")

    assert bob.post("/adopt", guest=ann.token).json() == {"adopted": False}
    assert bob.reload().texts == []
    bob.post("/adopt", guest=guest.token)
    assert moves == [(jwt.decode(guest.token, SECRET, ["HS256"])["sub"], "bob")]


def test_a_site_turns_claims_into_the_context_or_refuses_them(serve, kiosk):
    async def identify(claims):
        return {"user": f"{claims['firm']}/{claims['sub']}"} if "firm" in claims else None

    url = serve(site=kiosk.site(identify=identify))
    ann, eve = Person(url, "ann", firm="acme"), Person(url, "eve", firm="acme", role="staff")

    eve.decide(answer(ann.say("refund 7").interrupts[0]))

    assert kiosk.effects == ["refund 7 for acme/ann"]
    assert Person(url, "ann", firm="other").reload().texts == []
    assert Person(url, "ann").reload().status == 401


def ask_for_code(url, mailbox, email="Ann@Example.com"):
    challenge = http.post(f"{url}/sign-in/code?lang=pl", json={"email": email}).json()["challenge"]
    return {"challenge": challenge, "code": re.search(r"\d{6}", mailbox[-1].get_content())[0]}


@everywhere
def test_a_mailed_code_signs_in_once_and_never_as_staff(mailbox, url):
    attempt = ask_for_code(url, mailbox)
    assert mailbox[0]["To"] == "ann@example.com"
    assert mailbox[0]["Subject"] == "Kiosk & Co: Twój kod logowania"
    assert Person(url, bearer=attempt["challenge"]).reload().status == 401

    signed_in = http.post(f"{url}/sign-in", json=attempt).json()

    claims = jwt.decode(signed_in["token"], SECRET, ["HS256"])
    assert claims.pop("exp")
    assert claims == {"sub": "ann@example.com", "email": "ann@example.com", "email_verified": True}
    assert http.post(f"{url}/sign-in", json=attempt).json()["code"] == "wrong_code"


@pytest.mark.parametrize(("mistakes", "status"), [(4, 200), (5, 400)])
def test_a_code_allows_five_tries(mailbox, url, mistakes, status):
    attempt = ask_for_code(url, mailbox)
    for _ in range(mistakes):
        assert http.post(f"{url}/sign-in", json=attempt | {"code": "0"}).status_code == 400

    assert http.post(f"{url}/sign-in", json=attempt).status_code == status


def test_a_code_expires(mailbox, url, monkeypatch):
    monkeypatch.setattr("callgate._service.sign_in.CODE_SECONDS", 0)

    assert http.post(f"{url}/sign-in", json=ask_for_code(url, mailbox)).status_code == 400


def test_codes_go_to_one_mailbox_and_not_too_often(mailbox, url):
    def statuses(*emails):
        return [http.post(f"{url}/sign-in/code", json={"email": e}).status_code for e in emails]

    assert set(statuses("ann", "a@example.com, b@example.com", "a@example.com\nBcc: b")) == {400}
    assert statuses(*["ann@example.com"] * 3, "ANN@example.com") == [200, 200, 200, 429]
    assert len(mailbox) == 3


def test_neither_a_stranger_nor_a_mail_servers_refusals_lock_a_mailbox(mailbox, url):
    def ask(address):
        body, headers = {"email": "ann@example.com"}, {"X-Forwarded-For": address}
        return http.post(f"{url}/sign-in/code", json=body, headers=headers).status_code

    assert [ask("192.0.2.1") for _ in range(4)] == [200, 200, 200, 429]
    mailbox.is_full = True
    assert [ask("192.0.2.2") for _ in range(4)] == [502] * 4
    mailbox.is_full = False
    assert ask("192.0.2.2") == 200
