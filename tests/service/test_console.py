"""The console in Chromium, under the conditions of a working day."""

import asyncio
import re
import time
from pathlib import Path
from typing import Literal

import pytest
from langchain_core.tools import tool
from playwright.sync_api import expect
from starlette.responses import JSONResponse

from callgate import Agent, asgi, policy
from callgate.testing import ScriptedModel, call
from tests.service.clients import Person, serving, token, until
from tests.service.conftest import require

MARKUP = '<img src=/seen onerror="alert(1)">'
ANNS = {"user": "ann", "conversation": "t1"}
AXE = Path(__file__).parent / "node_modules/axe-core/axe.min.js"


def slow(app):
    """300 ms of latency for whatever staff change."""

    async def delayed(scope, receive, send):
        if scope.get("method") == "POST" and scope["path"].startswith("/staff/"):
            await asyncio.sleep(0.3)
        await app(scope, receive, send)

    return delayed


def sign_in(page, bearer=None):
    page.locator("#by-token input").fill(bearer or token("eve", role="staff"))
    page.locator("#by-token input").press("Enter")


@pytest.fixture
def console(new_page):
    def open_console(url, place="conversations", bearer=None, **options):
        page = new_page(f"{url}/console#{place}", **options)
        sign_in(page, bearer)
        expect(page.locator("#view > section")).to_be_visible()
        return page

    return open_console


def anns(console, url, **options):
    page = console(url, "conversations?user=ann&conversation=t1", **options)
    expect(page.get_by_role("log")).to_be_visible()
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def click_again_and_again(page, target):
    """At one spot: as a double click, and again once the page has caught up."""
    box = target.bounding_box()
    for pause in (300, 900, 0):
        page.mouse.click(box["x"] + 10, box["y"] + 10)
        page.wait_for_timeout(pause)


def assert_accessible(page):
    require(AXE.exists(), "axe-core")
    page.evaluate(AXE.read_text(encoding="utf-8"))
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
    parts = page.locator("html, .sheet, .turns, .finder, .reader")
    assert parts.evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth)")


def test_a_double_click_reaches_no_second_card(url, console, kiosk):
    kiosk.tickets |= {"1": "First", "2": "Second"}
    for name in ("ann", "bob"):
        Person(url, name).say("refund 7")
    page = console(url, "approvals")
    expect(page).to_have_title(re.compile(r"^\(4\) Console"))

    click_again_and_again(page, button(page, "Approve").first)
    expect(page.get_by_role("article").first).to_contain_text("Decided by: eve")
    page.get_by_role("link", name="Inbox").click()
    click_again_and_again(page, button(page, "Mark as done").first)

    assert (kiosk.effects, list(kiosk.tickets)) == (["refund 7 for ann"], ["2"])
    assert_accessible(page)


def test_typing_on_after_enter_with_latency_offline_and_a_reload(serve, console):
    url = serve(wrap=slow)
    ann = Person(url)
    ann.post("/person", conversation="t1", text="Help")
    page = anns(console, url)
    box = page.get_by_label("Reply to the customer")

    box.press_sequentially("One\nOne\nTwo words\nHalf a", delay=20)
    until(lambda: len(ann.reload().texts) == 4 or page.wait_for_timeout(50))
    page.context.set_offline(True)
    box.press_sequentially(" line\nA draft")
    expect(page.locator(".unsent")).to_have_text("Not sent yet. Trying…Half a line")
    page.context.set_offline(False)
    page.reload()

    expect(box).to_have_value("A draft")
    expect(page.locator(".bubble.own")).to_have_count(4)
    assert ann.reload().texts == ["Help", "One", "One", "Two words", "Half a line"]


def test_a_reply_outlasts_a_restart_behind_a_proxy_that_answers_in_json(serve, console):
    down = []

    def proxy(app):
        async def forward(scope, receive, send):
            if down:
                down.append(scope.get("path"))
            await (JSONResponse({"message": "No upstream"}, 502) if down else app)(
                scope, receive, send
            )

        return forward

    url = serve(wrap=proxy)
    ann = Person(url)
    ann.post("/person", conversation="t1", text="Help")
    page = anns(console, url)

    down.append(True)
    page.get_by_label("Reply to the customer").press_sequentially("Here\n")
    until(lambda: "/staff/reply" in down or page.wait_for_timeout(50))
    down.clear()

    expect(page.locator(".unsent")).to_have_count(0, timeout=15_000)
    assert ann.reload().texts == ["Help", "Here"]


def test_signing_out_clears_every_tab(url, console):
    Person(url).say("refund 7")
    first = anns(console, url)
    second = first.context.new_page()
    second.goto(first.url)
    second.get_by_label("Reply to the customer").fill("A private draft")

    button(first, "Sign out").click()

    expect(second.get_by_label("Staff token")).to_be_visible()
    expect(second.locator("#view")).to_be_empty()
    assert second.evaluate("Object.values(localStorage)") == ["{}"]


def test_a_wrong_token_is_said_so_and_an_expired_one_keeps_the_draft(url, new_page):
    Person(url).say("Hello")
    page = new_page(f"{url}/console#conversations?user=ann&conversation=t1")
    for wrong, said in (("hasło", "not a valid"), (token("bob"), "Only our staff")):
        sign_in(page, wrong)
        expect(page.get_by_role("alert")).to_contain_text(said)
        page.reload()

    sign_in(page)
    page.get_by_label("Reply to the customer").fill("A draft")
    expired = {"authorization": f"Bearer {token('eve', role='staff', exp=time.time() - 1)}"}
    page.route("**/staff/counts*", lambda route: route.continue_(headers=expired), times=1)
    expect(page.get_by_role("alert")).to_contain_text("session has ended")
    expect(page.locator("#view")).to_be_empty()
    sign_in(page)

    expect(page.get_by_label("Reply to the customer")).to_have_value("A draft")


def test_a_call_is_edited_beside_what_the_customer_wrote_since(url, console, kiosk):
    ann = Person(url)
    ann.say("refund 7")
    page = console(url, "approvals")
    button(page, "Edit").click()
    page.get_by_label("item").fill("8")

    held = []  # so that the page cannot learn of the message before the click
    page.route("**/staff/pending*", lambda route: held.append(route))
    ann.say(f"Not 7! {MARKUP}")
    button(page, "Approve as edited").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("just written again")
    page.unroute_all()
    expect(page.locator(".since")).to_contain_text(f"Not 7! {MARKUP}")
    assert kiosk.effects == []
    expect(page.locator("[aria-busy]")).to_have_count(0)
    button(page, "Approve as edited").press("Enter")

    expect(page.get_by_role("article")).to_contain_text("refunddoneedited by staffitem8")
    assert kiosk.effects == ["refund 8 for ann"]
    assert not any("seen" in address for address in page.requested)


def test_the_edit_form_follows_the_tools_schema(console):
    paid = []

    @policy(approval=True)
    @tool
    def pay(account: int, amount: float, way: Literal["card", "cash"], now: bool, to: list[str]):
        """Pay."""
        paid.append((account, amount, way, now, to))

    asked = call("pay", account=2**60 + 1, amount=5, way="card", now=False, to=["a"])
    with serving(asgi(Agent([pay], model=ScriptedModel([asked, "Paid."])))) as url:
        Person(url).say("Pay")
        page = console(url, "approvals")
        button(page, "Edit").click()
        page.get_by_label("amount").fill("2.5")
        page.get_by_role("combobox", name="way").select_option("cash")
        page.get_by_role("combobox", name="now").select_option("yes")
        page.get_by_role("textbox", name="to", exact=True).fill("[oops")
        assert_accessible(page)
        expect(page.locator("textarea:invalid")).to_have_count(1)
        page.locator("textarea").fill('["b"]')
        button(page, "Approve as edited").click()

        assert until(lambda: paid) == [(2**60 + 1, 2.5, "cash", True, ["b"])]


def test_the_queue_follows_a_conversation_by_itself(url, console):
    ann, page = Person(url), console(url)
    ann.post("/person", conversation="t1", text=MARKUP)
    expect(page).to_have_title(re.compile(r"^\(1\)"))
    page.get_by_role("link", name=MARKUP).click()
    button(page, "Take over").dblclick(delay=150)
    page.get_by_label("Internal note").check()
    page.get_by_label("only staff see").press_sequentially("A regular\n")
    expect(page.locator(".bubble.note")).to_have_text("Internal note: eveA regular")
    page.get_by_role("link", name="Conversations").click()
    expect(page).to_have_title(re.compile("^Console"))

    ann.say("Still there?")
    page.get_by_role("button", name="Mine 1").click()
    expect(page).to_have_title(re.compile(r"^\(1\)"))
    page.get_by_role("link", name="new message").click()
    button(page, "Close").click()
    button(page, "Reopen").press("Enter")
    page.get_by_label("Assigned to").select_option("Not assigned")

    expect(button(page, "Mine")).to_be_visible()
    expect(page.locator(".event")).to_contain_text(["Taken over", "Closed by eve", "Taken over"])
    assert ann.reload().texts == [MARKUP, "Still there?"]


def test_a_failure_has_its_cause_and_an_unknown_price_is_not_zero(serve, console, kiosk):
    url = serve(prices={})
    Person(url, "bob").say("crash now")
    kiosk.model.broken = True
    Person(url).say("Hello")
    page = anns(console, url)
    expect(page.locator(".tag.failed")).to_contain_text("is down")

    page.clock.install()
    page.get_by_role("link", name="Statistics").click()
    expect(page.locator(".figure")).to_have_text(
        ["50%", "–", "–", "Not known", "Not known", "2,000"]
    )
    expect(page.locator(".bar.flagged")).to_have_text("crash100%")
    Person(url, "bob").post("/rating", conversation="t1", rating=4)
    page.clock.fast_forward(16_000)
    expect(page.get_by_text("4 / 5")).to_be_visible()


def test_an_owner_adds_a_member_who_signs_in_by_link_then_by_code(mailbox, url, console, new_page):
    owner = console(url, "team")
    owner.locator("#view").get_by_label("E-mail address").fill("Fay@example.com")
    owner.keyboard.press("Enter")
    expect(owner.get_by_text("was mailed")).to_be_visible()
    assert_accessible(owner)
    link = re.search(r"http\S+", mailbox[0].get_content())[0]

    page = new_page(link)
    button(page, "Sign in").click()
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_count(4)
    button(page, "Sign out").click()
    page.goto(link)
    button(page, "Sign in").click()
    expect(page.get_by_role("alert")).to_contain_text("has been used")
    page.get_by_label("E-mail address").fill("fay@example.com")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Code from")).to_be_focused()
    page.reload()
    page.get_by_label("Code from").fill(re.search(r"\d{6}", mailbox[1].get_content())[0])
    page.keyboard.press("Enter")
    expect(page.locator("#me")).to_have_text("fay@example.com")

    button(owner, "Remove: fay@example.com").click()
    assert_accessible(owner)
    button(owner, "Remove").press("Enter")
    expect(page.get_by_label("Staff token")).to_be_visible()


def test_the_owner_sets_the_chats_greeting(url, console):
    page = console(url, "appearance")
    english = page.get_by_role("region", name="In English")
    english.get_by_label("Greeting").fill(MARKUP)
    english.get_by_label("Starter").fill("Delivery?\n\nReturns?")
    logo = {"name": "logo.svg", "mimeType": "image/svg+xml", "buffer": b"<svg/>"}
    page.get_by_label("Logo").set_input_files(logo)
    expect(page.locator("img.logo")).to_have_count(1)
    button(page, "Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()

    stored = Person(url, "eve", role="staff").get("/staff/appearance").json()
    assert (stored["greeting"]["en"], stored["starters"]["en"]) == (
        MARKUP,
        ["Delivery?", "Returns?"],
    )
    assert stored["logo"] == "data:image/svg+xml;base64,PHN2Zy8+"


@pytest.mark.parametrize(
    ("scheme", "width", "locale"), [("dark", 320, "pl"), ("light", 1280, "en")]
)
def test_the_pages_fit_and_are_accessible(url, new_page, kiosk, scheme, width, locale):
    kiosk.tickets["1"] = MARKUP
    Person(url).say("price lamp refund 7")
    Person(url).say("No" * 100)
    size = {"width": width, "height": 640}
    page = new_page(f"{url}/console", color_scheme=scheme, viewport=size, locale=locale)
    expect(page.locator("#by-token")).to_be_visible()
    assert_accessible(page)
    sign_in(page)
    expect(page.locator(".found a")).to_have_count(2)
    assert_accessible(page)
    for place, sign in {
        "conversations?user=ann&conversation=t1": ".turns .since",
        "stats": ".figure",
        "appearance": "[type=url]",
    }.items():
        page.goto(f"{url}/console#{place}")
        expect(page.locator(sign).first).to_be_visible()
        assert_accessible(page)
