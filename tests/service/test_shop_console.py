"""The shop in its owner's console, in Polish."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from agents.shop import agent
from callgate import asgi
from callgate.testing import ScriptedModel, call
from shop.site import SITE
from tests.service.clients import Person, answer, serving
from tests.service.test_console import assert_accessible, button, sign_in
from tests.shop.conftest import live, shop, site  # noqa: F401 - fixtures
from tests.shop.test_documents import scan, word

DEMO = "demo@example.com"


@pytest.fixture
def serve_shop():
    def start(*replies):
        scripted = agent.replace(model=ScriptedModel(replies))
        return serving(asgi(scripted, site=replace(SITE, jobs={})))

    return start


def test_the_owner_controls_what_the_assistant_knows(live, serve_shop, new_page):  # noqa: F811
    question = "Czy pakujecie prezenty?"
    with serve_shop(call("search_policies", query=question), "Nie wiem.", "Tak, za 5 zł.") as url:
        Person(url).say(question)
        page = new_page(
            f"{url}/console#knowledge", locale="pl", viewport={"width": 320, "height": 640}
        )
        sign_in(page)

        expect(page.get_by_role("checkbox", name="Zwroty")).to_be_checked()
        page.get_by_role("checkbox", name="Sample Page").check()
        page.get_by_role("checkbox", name="Zwroty").uncheck()
        button(page, "Dodaj odpowiedź").click()
        page.keyboard.type("Pakujemy za 5 zł.")
        button(page, "Zapisz").click()
        expect(button(page, "Dodaj odpowiedź")).to_have_count(0)
        assert live.policies("bike messenger") and not live.policies("zwrot")

        picker, kind = page.get_by_label("Dodaj PDF"), {"mimeType": "application/octet-stream"}
        picker.set_input_files({"name": "skan.pdf", "buffer": scan(), **kind})
        expect(page.get_by_role("alert")).to_contain_text("skan.pdf wygląda na skan")
        picker.set_input_files({"name": "terms.docx", "buffer": word(styled=True), **kind})
        expect(button(page, "Usuń: terms.docx")).to_be_visible()
        assert live.policies("courier")[0]["source"] == "terms.docx"

        page.get_by_label("Pytanie").first.fill("pakowanie prezentów")
        page.keyboard.press("Enter")
        expect(page.locator(".bubble")).to_have_text("Tak, za 5 zł.")
        expect(page.locator("details")).to_contain_text(["Pakujemy za 5 zł."])
        assert_accessible(page)

        button(page, "Usuń: terms.docx").click()
        button(page, "Usuń").press("Enter")
        expect(button(page, "Usuń: terms.docx")).to_have_count(0)
        assert not live.policies("courier")


def test_staff_read_no_codes_and_forgetting_says_what_goes(shop, serve_shop, new_page):  # noqa: F811
    shop.load(f"order,status,email\n7,pending,{DEMO}\n8,completed,{DEMO}")
    cancel = call("cancel_order", order_id="7", reason="changed_mind")
    with serve_shop(cancel, "1. **Gotowe** [tu](http://127.0.0.1/x)") as url:
        shop.call("request_return", DEMO, order_id="8", reason="Za małe")
        customer = Person(url, DEMO, email_verified=True)
        customer.decide(answer(*customer.say("Anuluj 7").interrupts))
        page = new_page(f"{url}/console#inbox", locale="pl")
        sign_in(page)
        said = ["Klient zgłasza zwrot zamówienia 8. Powód: Za małe", "rezygnacja z zakupu"]
        expect(page.get_by_role("article")).to_contain_text(said)

        page.goto(f"{url}/console#conversations?user={DEMO}&conversation=t1")
        expect(page.locator("dl")).to_have_text("Numer zamówienia7Powódrezygnacja z zakupu")
        expect(page.locator(".bubble li strong")).to_have_text("Gotowe")
        expect(page.locator(".bubble a")).to_have_count(0)
        button(page, "Zapomnij klienta").click()
        expect(page.locator("dialog li")).to_have_text(
            ["Zgłoszenie 1: Zwrot 8", "Anuluj zamówienie 7"]
        )
        expect(page.get_by_role("dialog")).to_contain_text("Zamówienia i ich anulowania zostają")
        button(page, "Usuń na zawsze").press("Enter")

        expect(page.locator(".found a")).to_contain_text(["Anuluj zamówienie 7"])
        expect(page.get_by_text("zostały usunięte")).to_be_visible()
        assert customer.reload().texts == []
