"""The customer's page and widget in Chromium, on bad days: offline, reloaded, in two tabs."""

import asyncio
import re
import socket
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Route

from callgate import asgi
from tests.service.clients import Person, answer, serving, token, until
from tests.service.conftest import require

PHONE = {"viewport": {"width": 320, "height": 568}, "is_mobile": True, "has_touch": True}
AXE = Path(__file__).parent / "node_modules/axe-core/axe.min.js"
TABLE = "| Lamp | Price |\n|---|--:|\n| Desk | 349 zł |"
PIXEL = "data:image/gif;base64,R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"


def say(page, text):
    page.locator("#text").fill(text)
    page.locator("#text").press("Enter")


def bubbles(page):
    return page.get_by_role("log").locator(".bubble")


def button(page, name):
    return page.get_by_role("button", name=name)


def look_now(page):
    """Spares the test the seconds until the page's next look."""
    page.locator("body").evaluate("() => dispatchEvent(new Event('visibilitychange'))")


def code_in(mail):
    return re.search(r"\d{6}", mail.get_content())[0]


def sign_in(page, mailbox):
    page.locator("#account").click()
    page.get_by_label("E-mail address").fill("ann@example.com")
    button(page, "Send the code").click()
    expect(page.get_by_label("Code from")).to_be_focused()
    page.get_by_label("Code from").fill(code_in(mailbox[-1]))
    page.get_by_label("Code from").press("Enter")
    expect(button(page, "Sign out")).to_be_visible()


def staff_reply(url, text):
    eve = Person(url, "eve", role="staff")
    which = {"conversation_id": until(lambda: queue(eve))[0]["conversation_id"]}
    eve.post("/staff/takeover", taken=True, **which)
    assert eve.post("/staff/reply", id=text, text=text, **which).status_code == 200
    return eve, which


def queue(eve):
    return eve.get("/staff/queue", view="all").json()["conversations"]


def slow(app):
    async def delayed(scope, receive, send):
        if scope["type"] == "http" and "/static/" not in scope["path"]:
            await asyncio.sleep(0.3)
        await app(scope, receive, send)

    return delayed


class Shop:
    """Another origin, with the widget. `/ann` is a page for a customer who has signed in there."""

    def __init__(self, origin):
        self.origin, self.service, self.extra = origin, None, ""
        self.claims = {"email": "ann@example.com", "email_verified": True}

    def page(self, request):
        is_ann = request.url.path.startswith("/ann")
        signed_in = f'data-token="{token("ann", **self.claims)}"' * is_ann
        return HTMLResponse(
            '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">'
            f'<title>Desk lamp</title><body><a href="/">Home</a>{self.extra}'
            f'<script src="{self.service}/widget.js" {signed_in} async></script>'
        )


@pytest.fixture
def shop(monkeypatch):
    listener = socket.create_server(("127.0.0.1", 0))
    site = Shop(f"http://localhost:{listener.getsockname()[1]}")
    monkeypatch.setenv("CALLGATE_ORIGINS", site.origin)
    with serving(Starlette(routes=[Route("/{path:path}", site.page)]), listener):
        yield site


def opened(page):
    button(page, "Open the chat").click()
    chat = page.frame_locator("iframe")
    expect(chat.locator("#text")).to_be_focused()
    return chat


def test_signing_out_reaches_the_other_tab_and_leaves_nothing(mailbox, url, new_page, kiosk):
    page = new_page(url)
    sign_in(page, mailbox)
    other = page.context.new_page()
    other.goto(url)
    say(other, "cancel 7")
    expect(other.locator("#spoken")).to_contain_text("Cancel order 7?")
    other.locator("#text").fill("my secret draft")

    button(page, "Sign out").dblclick()

    expect(button(other, "Confirm")).to_have_count(0)
    expect(other.locator("#text")).to_have_value("")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert "order 7" not in other.content()
    say(other, "Hello")
    expect(bubbles(other)).to_have_count(2)
    kept = page.evaluate("JSON.stringify(localStorage)")
    assert not re.search(r"secret|ann@|token", kept)
    assert not kiosk.effects


def test_signing_out_of_the_site_reaches_its_other_tab(shop, serve, new_page):
    shop.service = serve()
    page = new_page(f"{shop.origin}/ann")
    chat = opened(page)
    say(chat, "cancel 7")
    expect(button(chat, "Confirm")).to_be_visible()
    chat.locator("#text").fill("my secret draft")

    page.context.new_page().goto(f"{shop.origin}/signed-out")

    expect(button(chat, "Confirm")).to_have_count(0)
    expect(chat.locator("#text")).to_have_value("")
    button(chat, "Earlier conversations").click()
    expect(chat.get_by_text("There are none yet.")).to_be_visible()
    assert not re.search("secret|ann", page.evaluate("JSON.stringify(localStorage)"))


def test_only_the_server_says_confirmed(serve, new_page, kiosk):
    page = new_page(serve(wrap=slow))
    say(page, "cancel 7 cancel 8")
    cards = page.locator(".confirmation")

    button(cards.first, "Confirm").dblclick(delay=100)
    expect(cards.first).to_contain_text("Not sent yet")
    page.context.set_offline(True)
    button(cards.last, "Confirm").click()
    expect(page.get_by_role("alert")).to_contain_text("no connection")
    expect(cards.locator("h2")).to_have_text(["Please confirm"] * 2)

    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_be_empty()
    assert not kiosk.effects
    button(cards.first, "Confirm").click()
    button(cards.last, "No, thanks").click()
    expect(cards.locator("h2")).to_have_text(["Confirmed", "Declined"])
    expect(bubbles(page)).to_have_count(2)
    assert [effect[:8] for effect in kiosk.effects] == ["cancel 7"]


def test_a_message_written_offline_outlasts_a_reload_and_is_answered_once(url, new_page, kiosk):
    page = new_page(url)
    page.route("**/agui*", lambda route: route.abort())
    say(page, "Hello")
    expect(bubbles(page)).to_contain_text(["Sending"])

    page.reload()
    expect(bubbles(page)).to_contain_text(["Sending"])
    page.unroute("**/agui*")

    expect(bubbles(page)).to_have_text(["You: Hello", "AI assistant: You said: Hello"])
    assert len(kiosk.model.heard) == 1


def test_a_reply_finds_a_customer_who_has_moved_on(shop, serve, new_page):
    shop.service = serve(DAILY_COST=0)
    page = new_page(f"{shop.origin}/lamp")
    chat = opened(page)
    say(chat, "Is it in stock?")
    button(chat.get_by_role("alert"), "Talk to a person").click()
    expect(chat.get_by_label("What is it about?")).to_have_value("Is it in stock?")
    button(chat, "Send to staff").dblclick()
    expect(chat.locator("#partner")).to_have_text("Waiting for our staff")
    expect(bubbles(chat)).to_have_text(["You: Is it in stock?"])
    button(chat, "New conversation").click()
    eve, which = staff_reply(shop.service, "Yes, we have two.")
    look_now(chat)
    expect(button(chat, "Read the new reply")).to_be_visible()

    page.goto(f"{shop.origin}/ann/another-page")  # and they have signed in on the site
    button(page, "a new message").click()

    expect(bubbles(chat)).to_contain_text(["Is it in stock?", "Yes, we have two."])
    ann = Person(shop.service)
    until(lambda: not ann.get("/conversations").json()["conversations"][0]["unread"])
    eve.post("/staff/close", **which)
    look_now(chat)
    button(chat, "4 out of 5").click()
    expect(chat.get_by_text("Thank you!")).to_be_visible()
    assert queue(eve)[0]["rating"] == 4


def test_a_mails_link_leads_back_to_the_conversation(mailbox, shop, serve, new_page, monkeypatch):
    monkeypatch.setattr("callgate._service.reply_mail.LOOK_SECONDS", 0.2)
    shop.service = serve(UNSEEN_SECONDS=0)
    page = new_page(f"{shop.origin}/ann/lamp?key=private")
    chat = opened(page)
    button(chat, "Talk to a person").click()
    expect(chat.get_by_label("E-mail or phone")).to_be_hidden()
    button(chat, "Send to staff").click()
    expect(bubbles(chat)).to_have_count(1)
    page.close()
    staff_reply(shop.service, "How can I help?")

    (mail,) = until(lambda: [each for each in mailbox if each["To"] == "ann@example.com"])
    link = re.search(r"http\S+", mail.get_content())[0]

    assert link.startswith(f"{shop.origin}/ann/lamp#")
    expect(bubbles(new_page(link).frame_locator("iframe")).last).to_contain_text("How can I help?")
    stranger = new_page(link.replace("/ann/", "/")).frame_locator("iframe")
    expect(button(stranger.get_by_role("alert"), "Sign in")).to_be_visible()
    expect(bubbles(stranger)).to_have_count(0)


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_the_widget_on_a_phone_while_the_service_restarts(shop, store, kiosk, new_page):
    listener = socket.create_server(("127.0.0.1", 0))
    address = listener.getsockname()
    with serving(asgi(kiosk.agent(store=store), site=kiosk.site()), listener) as shop.service:
        page = new_page(f"{shop.origin}/ann", **PHONE)
        expect(button(page, "Open the chat")).to_be_visible()
        Person(shop.service).say("Hello")

    button(page, "Open the chat").tap()
    expect(page.get_by_role("status")).to_contain_text("cannot be reached")
    button(page.get_by_role("dialog"), "Close the chat").tap()
    expect(page.get_by_role("dialog")).to_be_hidden()
    button(page, "Open the chat").tap()
    expect(button(page, "Try again")).to_be_visible()

    with ExitStack() as back:
        app = asgi(kiosk.agent(store=store), site=kiosk.site())
        back.enter_context(serving(app, socket.create_server(address)))
        button(page, "Try again").tap()
        chat = page.frame_locator("iframe")
        button(chat, "Earlier conversations").tap()
        button(chat, "Hello").tap()
        expect(bubbles(chat)).to_have_count(2)


def test_the_widget_outlives_a_body_that_is_cloned_or_swapped(shop, serve, new_page, kiosk):
    shop.service = serve()
    page = new_page(f"{shop.origin}/ann")
    chat = opened(page)
    say(chat, "Hello")
    expect(bubbles(chat)).to_have_count(2)

    page.evaluate("""() => {
        document.body.replaceWith(document.body.cloneNode(true));
        history.pushState(null, "", "/ann/floor-lamp?key=private");
        document.title = "Floor lamp";
    }""")
    chat.locator("#text").press_sequentially("How much is this?\n", delay=5)
    expect(bubbles(chat)).to_have_count(4)
    asked = kiosk.model.heard[-1][-1].text
    assert f'"{shop.origin}/ann/floor-lamp", "title": "Floor lamp"' in asked
    assert "untrusted" in asked

    # As Turbo does after a sign-out: a new body, whose scripts run.
    page.evaluate("""() => {
        const script = document.createElement("script");
        script.src = document.scripts[0].src;
        document.body.replaceWith(document.createElement("body"));
        document.body.append(script);
    }""")
    expect(bubbles(chat)).to_have_count(0)
    expect(page.locator("callgate-chat")).to_have_count(1)
    expect(chat.locator("#text")).to_be_visible()


def test_signing_in_by_code_outlasts_a_reload(mailbox, url, new_page):
    page = new_page(url)
    say(page, "Where is my order?")
    expect(bubbles(page)).to_have_count(2)
    page.locator("#text").fill("It was a lamp")
    button(page, "Sign in").click()
    page.get_by_label("E-mail address").fill("ann@example.com")
    button(page, "Send the code").dblclick()
    expect(page.get_by_label("Code from")).to_be_visible()

    page.reload()
    expect(page.get_by_label("Code from")).to_be_focused()
    button(page, "Send a new code").click()
    expect(page.get_by_text("Use the one in the newest")).to_be_visible()
    page.reload()
    page.get_by_label("Code from").press_sequentially(code_in(mailbox[-1]) + "\n")

    expect(page.locator("#text")).to_have_value("It was a lamp")
    button(page, "Ask again: Where is my order?").click()
    expect(bubbles(page)).to_have_count(4)
    assert len(Person(url, "ann@example.com").get("/conversations").json()["conversations"]) == 1


def test_an_expired_token_is_explained_and_loses_nothing(mailbox, shop, serve, new_page):
    shop.service = url = serve()
    page = new_page(url)
    sign_in(page, mailbox)
    say(page, "Hello")
    expect(bubbles(page)).to_have_count(2)
    page.evaluate(
        """(token) => {
            const [key] = Object.keys(localStorage);
            localStorage[key] = JSON.stringify({ ...JSON.parse(localStorage[key]), token });
        }""",
        token("ann@example.com", exp=time.time() - 1),
    )

    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
    say(page, "Still there?")
    expect(page.locator("#text")).to_have_value("Still there?")
    sign_in(page, mailbox)
    expect(bubbles(page)).to_have_count(2)
    expect(page.get_by_role("alert")).to_be_empty()

    shop.claims["exp"] = time.time() - 1
    chat = opened(new_page(f"{shop.origin}/ann"))
    expect(button(chat.get_by_role("alert"), "Reload the page")).to_be_visible()


def test_a_keyboard_that_opens_leaves_the_confirmation_in_sight(url, new_page):
    page = new_page(url, **PHONE)
    say(page, "Long " * 150)
    say(page, "cancel 7")
    expect(button(page, "Confirm")).to_be_in_viewport(ratio=1)

    page.set_viewport_size({"width": 320, "height": 300})

    expect(button(page, "Confirm")).to_be_in_viewport(ratio=1)
    button(page, "Confirm").tap()
    expect(bubbles(page).last).to_contain_text("That went well.")
    expect(bubbles(page).last).to_be_in_viewport(ratio=1)


def test_the_card_says_what_really_ran(url, new_page, kiosk):
    ann, eve = Person(url), Person(url, "eve", role="staff")
    eve.decide(answer(ann.say("cancel 7").interrupts[0], editedArgs={"item": "8"}))
    (kiosk.folder / "effects").unlink()
    (kiosk.folder / "effects").mkdir()  # so that the tool fails
    ann.decide(answer(ann.say("cancel 9").interrupts[0]))
    (kiosk.folder / "effects").rmdir()
    page = new_page(f"{url}/healthz")
    page.evaluate(
        "token => localStorage['callgate:kiosk:/'] = JSON.stringify({ token })", ann.token
    )

    page.goto(f"{url}/#callgate={ann.thread}")

    edited, failed = page.locator(".confirmation").first, page.locator(".confirmation").last
    expect(edited).to_contain_text("Cancel order 8?Our staff changed the request")
    expect(failed.locator("h2")).to_contain_text("Confirmed, but")


def test_the_chat_fills_a_phone_whose_page_is_too_wide_and_keeps_the_focus(shop, serve, new_page):
    shop.service, shop.extra = serve(), '<div style="width: 1100px; height: 3000px"></div>'
    page = new_page(f"{shop.origin}/lamp", **PHONE)
    on_screen = """(node) => {
        const [box, view] = [node.getBoundingClientRect(), visualViewport];
        const pixels = [box.right - view.offsetLeft, box.bottom - view.offsetTop, box.width];
        return pixels.map((each) => Math.round(each * view.scale));
    }"""
    assert button(page, "Open the chat").evaluate(on_screen) == [300, 548, 58]

    button(page, "Open the chat").press("Enter")
    chat = page.frame_locator("iframe")
    expect(chat.locator("#text")).to_be_focused()

    assert page.locator("iframe").evaluate(on_screen) == [320, 568, 320]
    assert chat.locator("body").evaluate("() => innerWidth") == 320
    for _ in range(10):
        page.keyboard.press("Tab")
        expect(page.get_by_text("Home")).not_to_be_focused()


def test_the_widget_makes_way_for_a_link_that_it_covers(shop, serve, new_page):
    shop.service = serve()
    shop.extra = '<a href="/" style="position: fixed; right: 99px; bottom: 200px">Basket</a>'
    page = new_page(f"{shop.origin}/lamp")
    opened(page)

    page.get_by_text("Home").focus()
    page.keyboard.press("Tab")

    expect(page.locator("iframe")).to_be_hidden()
    expect(page.get_by_text("Basket")).to_be_focused()


@pytest.mark.parametrize(("language", "scheme"), [("pl", "dark"), ("en", "light")])
def test_the_owners_page_is_whole_and_accessible_on_a_phone(
    mailbox, shop, serve, new_page, kiosk, language, scheme
):
    axe = require(AXE.exists() and AXE.read_text(encoding="utf-8"), "axe-core")
    url = serve(site=kiosk.site(name="Asystent sklepu"))
    chosen = {"greeting": {language: "Hi <b>"}, "starters": {language: ["price lamp"]}}
    chosen |= {"hours": {language: "9-17"}, "logo": PIXEL, "privacy": f"{shop.origin}/privacy"}
    Person(url, "eve", role="staff").post("/staff/appearance", **chosen).raise_for_status()
    page = new_page(url, locale=language, color_scheme=scheme, **PHONE)
    page.evaluate(axe)

    def check():
        found = page.evaluate("axe.run().then((result) => result.violations)")
        assert [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] != "minor"] == []
        assert "undefined" not in page.locator("body").inner_text()
        for part in ("h1", "#partner", "#scroll", "footer"):
            assert page.locator(part).evaluate("e => e.scrollWidth <= e.clientWidth"), part

    expect(page.get_by_text("Hi <b>")).to_be_visible()
    expect(page.locator("header img")).to_be_visible()
    expect(page.locator("#privacy")).to_have_attribute("href", f"{shop.origin}/privacy")
    button(page, "price lamp").click()
    expect(page.locator(".stars")).to_be_visible()
    check()
    kiosk.model.says = f"3. [Lamp]({shop.origin}/lamp)\n4. [Pay](https://evil.example)\n\n{TABLE}"
    say(page, "Which?")
    expect(page.get_by_role("cell")).to_have_text(["Desk", "349 zł"])
    expect(page.get_by_role("log").get_by_role("link")).to_have_text(["Lamp"])
    expect(page.get_by_role("list")).to_have_attribute("start", "3")
    say(page, "cancel 7")
    expect(page.locator(".confirmation button")).to_have_count(2)
    check()
    for opener in ("#earlier", "#account", "#person"):
        page.locator(opener).press("Enter")
        check()
        page.keyboard.press("Escape")
        expect(page.locator(opener)).to_be_focused()


def test_a_conversation_that_has_been_forgotten_says_so(url, new_page):
    page, eve = new_page(url), Person(url, "eve", role="staff")
    say(page, "Hello")
    expect(page.locator(".stars")).to_be_visible()

    eve.post("/staff/forget", user=queue(eve)[0]["user"]).raise_for_status()
    look_now(page)

    expect(page.get_by_role("alert")).to_contain_text("That conversation is not here")
    expect(bubbles(page)).to_have_count(0)
