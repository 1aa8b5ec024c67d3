import hmac
import json
import socket
import threading
from datetime import timedelta
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller

from agents.shop import agent
from callgate import Limits, Store, StoreError, asgi
from callgate.testing import ScriptedModel, call
from shop import notices
from shop.site import SITE
from tests.service.clients import SECRET, Person, serving

DEMO = "demo@example.com"


@pytest.fixture
def assistant(shop):
    return agent.replace(store=Store(f"sqlite:///{shop.folder}/runs.db"))


def hands_off(assistant, user, conversation, **arguments):
    scripted = assistant.replace(model=ScriptedModel([call("hand_off", **arguments), "Done"]))
    return scripted.run("Help", context={"user": user}, conversation=conversation)


@pytest.fixture
def webhook(monkeypatch):
    hook = SimpleNamespace(status=200, received=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            hook.received.append((body, self.headers))
            self.send_response(hook.status)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("SHOP_WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}/t0ken")
        yield hook
        server.shutdown()


@pytest.fixture
def mail(monkeypatch):
    """A mail server that is not started yet."""
    received = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            received.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = Controller(Handler(), "127.0.0.1", port, server_hostname="test", ready_timeout=60)
    monkeypatch.setenv("CALLGATE_SMTP_URL", f"smtp://127.0.0.1:{port}")
    monkeypatch.setenv("SHOP_NOTIFY_EMAIL", "owner@example.com")
    yield SimpleNamespace(start=server.start, received=received)
    server.stop(no_assert=True)


def test_a_conversation_has_one_ticket_which_leads_back_to_it(any_shop, assistant):
    first = hands_off(assistant, DEMO, "a", summary="Broken box")
    hands_off(assistant, DEMO, "a", summary="And it is late")
    hands_off(assistant, DEMO, "b", summary="Another matter")
    hands_off(assistant, "anna@example.com", "a", summary="Mine")
    one, *others = any_shop.inbox()["tickets"]
    assert (one["conversation"], one["run_id"], one["contact"]) == ("a", first.id, DEMO)
    assert one["summary"] == "Broken box\nAnd it is late" and len(others) == 2


def test_a_stop_at_a_limit_joins_the_conversations_ticket(shop, assistant):
    hands_off(assistant, DEMO, "a", summary="Broken box")
    model = ScriptedModel([call("get_price", product="mysz"), "Sorry"])
    limited = assistant.replace(model=model, limits=Limits(steps=1))
    limited.run("And the mouse?", context={"user": DEMO}, conversation="a")
    [ticket] = shop.inbox()["tickets"]
    assert ticket["summary"].endswith("The customer wrote: And the mouse?")


@pytest.mark.parametrize(
    ("given", "filed"),
    [
        ("Please provide your email or phone number", None),
        ("order ORD-12345678 of 2026-12-01", None),
        (None, None),
        ("Write to <ola@x.pl>, please. " * 9, "ola@x.pl"),
        (600100200, "600100200"),
    ],
)
def test_a_contact_is_an_address_or_a_number(shop, given, filed):
    assert ("note" in shop.call("hand_off", summary="Call me", contact=given)) == (not filed)
    assert shop.inbox()["tickets"][0]["contact"] == filed


def test_a_guest_is_asked_how_to_reach_them_and_the_ticket_waits(shop, assistant):
    asked = hands_off(assistant, "guest-1", "a", summary="Call me", contact="unknown")
    assert "Ask for an e-mail or phone" in asked.calls[0].result
    given = hands_off(assistant, "guest-1", "a", summary="Call me", contact="tel. +48 600 100 200")
    assert "note" not in given.calls[0].value
    [ticket] = shop.inbox()["tickets"]
    assert (ticket["summary"], ticket["contact"]) == ("Call me", "+48 600 100 200")


def test_forget_covers_a_customers_tickets_however_the_address_is_spelt(any_shop, assistant):
    asking = [("Żaneta@x.pl", "a"), ("Żaneta@x.pl", "b"), ("jan@x.pl", "a"), ("ID", "c")]
    for user, conversation in asking:
        hands_off(assistant, user, conversation, summary=f"{user} {conversation}")
    hands_off(assistant, "guest-1", "d", summary="Guest", contact="ŻANETA@x.pl")

    def left(**which):
        assistant.forget(**which)
        return [ticket["summary"] for ticket in any_shop.inbox()["tickets"]]

    assert left(user="żaneta@X.pl", conversation="a")[0] == "Żaneta@x.pl b"
    gone = assistant.forget(user="żaneta@x.pl")
    assert (gone, gone.notes) == (1, ("Deleted 2 open tickets.",))
    assert left(user="id") == ["jan@x.pl a", "ID c"]
    assert not any(b"aneta" in file.read_bytes() for file in any_shop.folder.glob("*.db*"))


def test_forgetting_an_address_takes_a_guest_who_wrote_it_and_their_ticket(any_shop, assistant):
    for guest, text in (("guest-1", "I am Ola@x.pl."), ("guest-2", "I am jola@x.pl")):
        model = ScriptedModel([call("hand_off", summary=text), "Done"])
        assistant.replace(model=model).run(text, context={"user": guest}, conversation="a")

    assert assistant.forget(user="@x.pl") == 0
    assert assistant.forget(user="ola@x.pl") == 1

    assert [ticket["user"] for ticket in any_shop.inbox()["tickets"]] == ["guest-2"]


def test_forgetting_by_age_keeps_open_work_and_counts_it(any_shop):
    any_shop.call("request_return", DEMO, order_id="ORD-123400", reason="Paid, nothing refunded")
    any_shop.cancel("ORD-123456", DEMO)

    report = any_shop.command("forget", "--before", "2099-01-01", "--yes").stdout

    assert "Kept 1 open ticket. Kept 1 cancellation" in report
    assert [len(found) for found in any_shop.inbox().values()] == [1, 1]


def test_a_closed_ticket_is_kept_until_it_is_forgotten(any_shop):
    for user in (DEMO, "anna@example.com"):
        any_shop.call("hand_off", user, summary="Broken box")

    def closed():
        listed = json.loads(any_shop.command("inbox", "--closed", "--json").stdout)
        return [(ticket["id"], ticket["summary"]) for ticket in listed["tickets"]]

    for number in (1, 1, 2):
        SITE.close(f"ticket:{number}")
    any_shop.call("hand_off", DEMO, summary="Still broken")
    any_shop.command("forget", "--before", "2020-01-01", "--yes")
    assert closed() == [(1, "Broken box"), (2, "Broken box")]
    assert [item.id for item in SITE.inbox()] == ["ticket:3"]

    any_shop.command("forget", "--user", "anna@example.com", "--yes")
    assert closed() == [(1, "Broken box")]
    report = any_shop.command("forget", "--before", "2099-01-01", "--yes").stdout
    assert "Deleted 1 closed ticket. Kept 1 open ticket." in report and closed() == []


def test_a_forget_that_fails_says_what_is_left_and_a_repeat_finishes(shop, assistant, monkeypatch):
    hands_off(assistant, DEMO, "a", summary="Broken box")
    with monkeypatch.context() as broken:
        broken.setenv("SHOP_DATABASE_URL", f"sqlite:///{shop.file('no database ' * 99, 'x')}")
        with pytest.raises(StoreError, match=r"Deleted the runs \(1\).*still there.*shop's data"):
            assistant.forget(user=DEMO)

    assert assistant.forget(user=DEMO).notes == ("Deleted 1 open ticket.",)


def test_a_second_message_does_not_ask_for_the_same_return_again(shop, assistant):
    def asks(conversation):
        model = ScriptedModel([call("request_return", order_id="ORD-123400", reason="XL"), "OK"])
        scripted = assistant.replace(model=model)
        return scripted, scripted.run("Return", context={"user": DEMO}, conversation=conversation)

    scripted, first = asks("a")
    scripted.resume(first.id, {first.pending[0].id: True})
    _, second = asks("b")
    assert second.status == "done" and "as ticket 1" in second.calls[0].result


def test_the_owner_gets_a_signed_webhook(shop, webhook, monkeypatch):
    monkeypatch.setenv("SHOP_WEBHOOK_SECRET", "s3cret")
    shop.call("hand_off", DEMO, summary="<!channel> Zepsuty głośnik")
    shop.cancel("ORD-123456", DEMO)
    (body, headers), (second, _) = webhook.received
    assert headers["X-Callgate-Signature"] == hmac.new(b"s3cret", body, "sha256").hexdigest()
    message = json.loads(body)
    assert message["ticket"]["summary"] == "<!channel> Zepsuty głośnik"
    assert "&lt;!channel&gt;" in message["text"]
    assert json.loads(second)["cancellation"]["order_id"] == "ORD-123456"


def test_a_failed_notice_loses_no_ticket_and_is_retried_when_due(
    any_shop, webhook, monkeypatch, caplog
):
    webhook.status = 500
    assert any_shop.call("hand_off", DEMO, summary="Help")["ticket"] == 1
    assert "not sent yet: 1" in any_shop.command("inbox").stdout
    assert "HTTP 500" in caplog.text and "t0ken" not in caplog.text
    webhook.status = 204
    notices.deliver()
    assert len(webhook.received) == 1
    later = notices.utc_now() + timedelta(minutes=1)
    monkeypatch.setattr(notices, "utc_now", lambda: later)
    assert notices.deliver() == notices.deliver(early=True) == []
    first, second = (json.loads(body) for body, _ in webhook.received)
    assert first == second


def test_mail_waits_for_its_server_and_a_closed_ticket_is_not_sent(shop, mail, webhook):
    shop.call("hand_off", DEMO, summary="Closed meanwhile")
    shop.call("request_return", DEMO, order_id="ORD-123400", reason="Za małe\r\nBcc: x@example.com")
    shop.command("inbox", "--close", 1)
    failed = shop.command("notify")
    assert failed.exit_code == 1 and "SHOP_NOTIFY_EMAIL" in failed.output
    mail.start()
    assert "No notice is waiting" in shop.command("notify").stdout
    [message] = mail.received
    assert (message["To"], message["Bcc"]) == ("owner@example.com", None)
    assert "ORD-123400. Reason: Za małe" in message.get_content()
    assert len(webhook.received) == 2


def test_the_owners_mail_is_in_the_sites_language_and_leads_to_the_console(shop, mail, monkeypatch):
    monkeypatch.setenv("CALLGATE_SITE_LANGUAGE", "pl")
    monkeypatch.setenv("CALLGATE_SITE_NAME", "Kuchnia Oli")
    monkeypatch.setenv("CALLGATE_URL", "https://chat.shop.example/")
    mail.start()
    shop.call("cancel_order", DEMO, order_id="ORD-123456", reason="changed_mind")
    [message] = mail.received
    assert message["Subject"] == "Kuchnia Oli: Anuluj zamówienie ORD-123456"
    for part in ("rezygnacja z zakupu", DEMO, "https://chat.shop.example/console#inbox"):
        assert part in message.get_content()


def test_guests_at_one_address_cannot_flood_the_inbox_or_the_owner(
    shop, assistant, webhook, monkeypatch
):
    monkeypatch.setenv("CALLGATE_SECRET", SECRET)
    replies = [r for n in range(14) for r in (call("hand_off", summary=f"Help {n}"), "Done")]

    with serving(asgi(assistant.replace(model=ScriptedModel(replies)), site=SITE)) as url:
        first, *others = (Person.guest(url) for _ in range(7))
        for guest in [first] * 7 + others:
            guest.say("Help")
        assert (len(shop.inbox()["tickets"]), len(webhook.received)) == (5, 4 + 4)

        Person(url, DEMO, email_verified=True).say("Help")
        page = Person(url, "eve", role="staff").get("/staff/inbox", start=4, limit=1).json()

    assert len(shop.inbox()["tickets"]) == 6
    assert ([item["id"] for item in page["items"]], page["next"]) == (["ticket:5"], 5)


def test_the_services_warning_reaches_the_owner(shop, webhook, mail):
    mail.start()

    SITE.alert("Nearly spent")

    assert mail.received[0].get_content().strip() == "Nearly spent"
    assert json.loads(webhook.received[0][0])["text"] == "Nearly spent"
