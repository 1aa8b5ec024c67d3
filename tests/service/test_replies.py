"""What reaches a customer besides plain text: Markdown, mail, and the owner's settings."""

import pytest

from callgate import InboxItem
from tests.service.clients import Person, answer, http, until, user_message
from tests.service.conftest import everywhere, stored

SHOP = "https://shop.example"
VERIFIED = {"email": "ann@example.com", "email_verified": True}


def markdown(person, *texts):
    heard = person.send(*map(user_message, texts), forwardedProps={"markdown": True})
    trees = [event["value"] for event in heard.of("CUSTOM") if event["name"] == "markdown"]
    return next(iter(trees[-1].values()))


def tags(nodes):
    return [(n[0], n[1]) for node in nodes if isinstance(node, list) for n in _within(node)]


def _within(node):
    return [node, *(n for child in node[2:] if isinstance(child, list) for n in _within(child))]


def links(nodes):
    return [properties["href"] for tag, properties in tags(nodes) if tag == "a"]


def test_only_a_link_to_the_site_is_live_and_nothing_is_html(serve, kiosk):
    ann = Person(serve(ORIGINS=SHOP))
    dead = [f"{SHOP}.evil.example", f"{SHOP}@evil.example", f"{SHOP}:8/", "//evil.example", "/x"]
    dead += ["javascript:alert(1)", "mailto:a@evil.example", rf"{SHOP}\@evil.example"]
    kiosk.model.says = " ".join(f"[here]({each}) <{each}>" for each in dead)
    kiosk.model.says += f" <b>x</b> ![picture]({SHOP}/a.png) [Lamp]({SHOP}/lamp), {SHOP}/desk."

    tree = markdown(ann, "Hello")

    assert links(tree) == [f"{SHOP}/lamp", f"{SHOP}/desk"]
    assert {tag for tag, _ in tags(tree)} == {"p", "a"}
    assert tree == markdown(ann)
    kiosk.model.says = f"{'*' * 4000}deep{'*' * 4000}"
    assert "deep" in str(markdown(ann, "And now?"))


def test_a_tools_link_is_live_later_too_unless_the_model_gave_it_the_address(url, kiosk):
    ann, tracking = Person(url), "https://post.example/śledź?n=1&m=2"
    kiosk.link = tracking
    ann.say("price lamp price https://evil.example/pay")
    kiosk.model.says = f"[Track]({tracking}) [More]({tracking}3) https://evil.example/pay"

    assert links(markdown(ann, "Where?")) == ["https://post.example/%C5%9Bled%C5%BA?n=1&m=2"]
    assert len(links(markdown(ann))) == 1
    assert links(markdown(Person(url, "bob"), "Where?")) == []


def test_escaping_a_tools_link_does_not_turn_it_to_another_host(url, kiosk):
    ann, kiosk.link = Person(url), "https://post.example/@evil.example"
    ann.say("price lamp")
    kiosk.model.says = f"[Track](https://post.example%2F@evil.example) [Track]({kiosk.link})"

    assert links(markdown(ann, "Where?")) == [kiosk.link]


@pytest.mark.parametrize("page", [{"url": "https://evil.example/"}, {"url": None}, [], "x"])
def test_a_page_of_another_site_does_not_reach_the_model(serve, kiosk, page):
    Person(serve(ORIGINS=SHOP)).say("Hello", forwardedProps={"page": page})

    assert kiosk.model.heard[-1][-1].text == "Hello"


@stored
def test_unseen_replies_are_mailed_once_and_only_a_verified_address_gets_the_text(
    mailbox, serve, monkeypatch
):
    monkeypatch.setattr("callgate._service.reply_mail.LOOK_SECONDS", 0.1)
    url, _ = serve(UNSEEN_SECONDS=2), serve()
    eve = Person(url, "eve", role="staff")
    ann, cy = Person(url, **VERIFIED), Person(url, "cy", email="cy@example.com")
    dee = Person(url, "dee", email="dee@example.com", email_verified=True)
    fay = Person(url, "fay", email="fay@example.com", email_verified=True)
    for person in (ann, cy, dee):
        person.post("/person", conversation="t1", text="Help", contact="typed@example.com")
    eve.decide(answer(fay.say("refund 7").interrupts[0]))
    for user in ("dee", "cy", "ann"):
        which = {"user": user, "conversation": "t1"}
        eve.post("/staff/takeover", taken=True, **which)
        eve.post("/staff/reply", id="1", text="Your <b>lamp</b> is here.", **which)
        eve.post("/staff/note", id="2", text="A difficult one", **which)
        eve.post("/staff/reply", id="3", text="Come today.", **which)
        if user == "dee":
            position = dee.get("/conversation", conversation="t1").json()["position"]
            dee.post("/read", conversation="t1", position=position)

    until(lambda: len(mailbox) >= 3)

    mails = {mail["To"]: mail.get_content().replace("\r", "") for mail in mailbox}
    assert sorted(mail["To"] for mail in mailbox) == [
        f"{name}@example.com" for name in ("ann", "fay", "typed")
    ]
    assert "Your <b>lamp</b> is here.\n\nCome today." in mails["ann@example.com"]
    assert f"{url}/#callgate=t1" in mails["ann@example.com"]
    assert "difficult" not in mails["ann@example.com"]
    assert "That went well." in mails["fay@example.com"]
    assert not any(word in mails["typed@example.com"] for word in ("lamp", "http", "t1"))


def test_a_reply_finds_a_guest_who_gave_their_address_to_the_assistant(
    mailbox, serve, kiosk, monkeypatch
):
    monkeypatch.setattr("callgate._service.reply_mail.LOOK_SECONDS", 0.1)
    items = []
    url = serve(UNSEEN_SECONDS=0, site=kiosk.site(inbox=lambda: items))
    eve = Person(url, "eve", role="staff")
    Person.guest(url).say("Write to me")
    (found,) = eve.get("/staff/conversations").json()["runs"]
    which = {"user": found["user"], "conversation": "t1"}
    items.append(InboxItem(id="1", title="Hand-off", contact="typed@example.com", **which))

    eve.post("/staff/takeover", taken=True, **which)
    eve.post("/staff/reply", id="1", text="Your lamp is here.", **which)

    (mail,) = until(lambda: mailbox)
    assert mail["To"] == "typed@example.com" and "lamp" not in mail.get_content()


@everywhere
def test_the_owner_sets_the_look_and_a_customer_cannot(url):
    eve = Person(url, "eve", role="staff")

    assert Person(url).post("/staff/appearance", corner="left").status_code == 403
    for bad in ({"privacy": "javascript:alert(1)"}, {"logo": "data:text/html,x"}, {"corner": "up"}):
        assert next(iter(bad)) in eve.post("/staff/appearance", **bad).json()["message"]
    eve.post("/staff/appearance", greeting={"pl": "Stare"})
    eve.post("/staff/appearance", corner="left", greeting={"pl": "Cześć", "en": " "})

    assert eve.get("/staff/appearance").json()["corner"] == "left"
    assert '"corner": "left"' in http.get(f"{url}/widget.js").text
    assert "Cześć" in http.get(f"{url}/?lang=pl").text
    assert "How can I help?" in http.get(f"{url}/?lang=en").text


def test_a_mail_that_the_server_refused_is_sent_later(mailbox, serve, monkeypatch, caplog):
    monkeypatch.setattr("callgate._service.reply_mail.LOOK_SECONDS", 0.1)
    monkeypatch.setattr("callgate._service.reply_mail.RETRY_SECONDS", 1)
    url, mailbox.is_full = serve(UNSEEN_SECONDS=0, URL="https://chat.shop.example"), True
    refund = Person(url, **VERIFIED).say("refund 7").interrupts[0]
    Person(url, "eve", role="staff").decide(answer(refund))
    until(lambda: "Could not mail a reply" in caplog.text)

    mailbox.is_full = False

    assert "https://chat.shop.example/#callgate=t1" in until(lambda: mailbox)[0].get_content()
