"""The page and the widget, in Chromium."""

import re
import socket

import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route

from tests.service.clients import Person, serving, token, until

MARKUP = '<img src=/seen onerror="alert(1)"> ![x](/seen) [here](http://127.0.0.1/seen)'


def say(page, text):
    page.locator("#text").fill(text)
    page.locator("#text").press("Enter")


def bubbles(page):
    return page.get_by_role("log").locator(".bubble")


def test_the_page_says_what_it_does_and_rejoins_after_a_reload(serve, new_page, kiosk):
    root = serve(wrap=lambda app: Starlette(routes=[Mount("/help", app)]))
    page = new_page(f"{root}/help", locale="pl-PL", viewport={"width": 320, "height": 600})
    expect(page.get_by_role("heading", name="Kiosk & Co")).to_be_visible()
    expect(page.get_by_text("Rozmawiasz ze sztuczną inteligencją")).to_be_visible()

    say(page, "hold on")
    expect(page.get_by_role("status")).to_have_text("Szukam…")
    page.reload()
    expect(page.get_by_role("status")).to_have_text("Szukam…")
    say(page, f"price {'lamp' * 30}")  # waits its turn
    kiosk.release()

    expect(bubbles(page)).to_contain_text(["hold on", "went well", "price lamp", "went well"])
    expect(page.get_by_role("article")).to_contain_text("349 zł")
    expect(page.get_by_text("Cennik")).to_be_visible()
    expect(page.get_by_role("status")).to_be_empty()
    expect(page.locator("#spoken")).to_have_text("That went well.")
    assert page.locator("#scroll").evaluate("e => e.scrollWidth <= e.clientWidth")
    assert all(address.startswith(f"{root}/help") for address in page.requested)


def test_a_message_typed_during_an_answer_outlasts_a_reload_and_stop(url, new_page, kiosk):
    page = new_page(url)
    say(page, "hold on")
    until(lambda: kiosk.holding)
    say(page, "And then?")
    expect(bubbles(page)).to_have_text(["You: hold on", "You: And then?"])

    page.reload()
    expect(bubbles(page)).to_have_text(["You: hold on", "You: And then?"])
    page.get_by_role("button", name="Stop").click()

    expect(bubbles(page)).to_contain_text(
        ["hold on", "was stopped", "And then?", "said: And then?"]
    )
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()
    page.get_by_role("button", name="New conversation").click()
    expect(bubbles(page)).to_have_count(0)
    page.get_by_role("button", name="Earlier conversations").click()
    page.get_by_role("button", name="hold on").click()
    expect(bubbles(page)).to_have_count(4)


def test_text_stays_text_and_only_a_cards_web_address_is_a_link(url, new_page):
    page = new_page(url)

    say(page, MARKUP)
    say(page, "price javascript:alert(1) price https://shop.example/lamp")

    expect(bubbles(page).first).to_contain_text(MARKUP)
    expect(bubbles(page).nth(1)).to_contain_text('"alert(1)"> x here (http://127.0.0.1/seen)')
    expect(page.get_by_role("article")).to_have_count(2)
    expect(page.get_by_role("link")).to_have_attribute("href", "https://shop.example/lamp")
    expect(page.locator("img")).to_have_count(0)
    assert not any("seen" in address for address in page.requested)


def test_many_cards_leave_the_answer_in_sight_on_a_phone(url, new_page):
    page = new_page(url, viewport={"width": 360, "height": 600})

    say(page, " ".join(f"price lamp{number}" for number in range(8)))

    expect(page.get_by_role("article")).to_have_count(8)
    expect(bubbles(page).last).to_contain_text("That went well.")
    expect(bubbles(page).last).to_be_in_viewport()
    assert page.locator("#scroll").evaluate("e => e.scrollWidth <= e.clientWidth")


def test_a_confirmation_by_keyboard_and_typing_in_its_place(url, new_page, kiosk):
    page = new_page(url)
    asked = page.get_by_role("group", name="Please confirm")

    say(page, "cancel 6")
    expect(asked.get_by_role("button")).to_have_text(["Confirm", "No, thanks"])
    say(page, "I meant cancel 7")
    expect(page.get_by_role("group", name="Not confirmed")).to_contain_text("Cancel order 6?")
    expect(asked).to_contain_text("Cancel order 7?")
    page.reload()
    expect(asked.get_by_role("button")).to_have_count(2)
    page.locator("#text").focus()
    for key in ("Shift+Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)

    expect(bubbles(page).last).to_contain_text("That went well.")
    assert [effect[:8] for effect in kiosk.effects] == ["cancel 7"]


def test_a_failure_can_be_tried_again_and_a_refused_message_is_given_back(serve, new_page, kiosk):
    page = new_page(serve(MESSAGE_CHARS=10))
    kiosk.model.broken = True

    say(page, "Hello")
    expect(page.get_by_role("alert")).to_contain_text("something went wrong")
    kiosk.model.broken = False
    page.get_by_role("button", name="Try again").click()
    expect(bubbles(page)).to_contain_text(["Hello", "You said: Hello"])

    say(page, "Far too long a message")
    expect(page.get_by_role("alert")).to_contain_text("10 characters")
    expect(page.locator("#text")).to_have_value("Far too long a message")
    expect(bubbles(page)).to_have_count(2)


def test_a_stream_that_breaks_off_is_asked_for_again_and_answered_once(url, new_page, kiosk):
    page = new_page(url)

    def cut_short(route):
        whole = route.fetch()
        route.fulfill(response=whole, body=whole.text().partition("said")[0])

    page.route("**/agui*", cut_short, times=1)
    say(page, "Hello")

    expect(bubbles(page)).to_have_text(["You: Hello", "AI assistant: You said: Hello"])
    assert len(kiosk.model.heard) == 1


def test_a_guest_signs_in_by_mail_and_keeps_the_conversation(mailbox, url, new_page, kiosk):
    page = new_page(url)
    say(page, "cancel 7")
    expect(page.get_by_role("button", name="Confirm")).to_be_visible()

    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("E-mail address").fill("ann@example.com")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Code from")).to_be_focused()
    page.keyboard.type(re.search(r"\d{6}", mailbox[0].get_content())[0] + "\n")
    page.get_by_role("button", name="Confirm").click()

    expect(bubbles(page).last).to_contain_text("That went well.")
    assert kiosk.effects == ["cancel 7 for ann@example.com"]
    page.get_by_role("button", name="Sign out").click()
    expect(bubbles(page)).to_have_count(0)


@pytest.fixture
def shop(serve):
    """Another origin, with rough styles. `/ann` is its page for a customer who has signed in."""
    listener = socket.create_server(("127.0.0.1", 0))
    origin = f"http://localhost:{listener.getsockname()[1]}"
    url = serve(ORIGINS=origin)

    def page(request):
        signed_in = f'data-token="{token("ann")}"' * (request.path_params["who"] == "ann")
        return HTMLResponse(
            '<!doctype html><html lang="pl"><style>* { background: red !important; font-size: 60px'
            " !important } body > *, button, iframe { display: none !important }"
            " body { transform: scale(1); height: 3000px }</style><body>"
            + f'<script src="{url}/widget.js" {signed_in} async></script>'
            * 2
        )

    with serving(Starlette(routes=[Route("/{who}", page)]), listener):
        yield origin


def test_the_widget_on_another_origin_follows_a_guest_who_signs_in_there(shop, new_page, kiosk):
    page = new_page(f"{shop}/guest")
    launcher, chat = page.get_by_role("button", name="Otwórz czat"), page.frame_locator("iframe")
    expect(launcher).to_have_css("background-color", "rgb(79, 70, 229)")
    expect(launcher).to_be_in_viewport()

    launcher.press("Enter")
    expect(chat.locator("#text")).to_be_focused()
    page.keyboard.type("cancel 7\n")
    expect(chat.get_by_role("button", name="Potwierdzam")).to_have_css("font-size", "15px")
    page.keyboard.press("Escape")
    expect(launcher).to_be_focused()

    page.goto(f"{shop}/ann")
    launcher.click()
    chat.get_by_role("button", name="Potwierdzam").click()

    expect(bubbles(chat).last).to_contain_text("That went well.")
    assert kiosk.effects == ["cancel 7 for ann"]
    assert not any("eyJ" in address.partition("#")[0] for address in page.requested)


def test_a_closed_widget_shows_that_staff_have_answered(shop, new_page):
    page = new_page(f"{shop}/ann")
    page.get_by_role("button").click()
    chat = page.frame_locator("iframe")
    say(chat, "refund 7")
    expect(chat.get_by_role("button", name="Wycofaj")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Otwórz czat", exact=True)).to_be_focused()

    eve = Person(
        page.locator("iframe").get_attribute("src").partition("/?")[0], "eve", role="staff"
    )
    (run,) = eve.get("/staff/pending").json()["runs"]
    eve.post("/staff/decide", run=run["id"], call=run["calls"][0]["id"], approved=True)

    page.get_by_role("button", name="nowa wiadomość").click()
    expect(bubbles(chat).last).to_contain_text("That went well.")


def test_a_site_that_is_not_listed_cannot_show_the_chat(shop, new_page):
    page = new_page(f"{shop.replace('localhost', '127.0.0.1')}/guest")

    with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
        page.get_by_role("button").click()

    assert not any("chat.js" in address for address in page.requested)
