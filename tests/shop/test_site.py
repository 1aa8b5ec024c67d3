import pytest

from agents.shop import agent
from callgate import CallgateError, Card, Source
from shop.site import SITE
from tools.shop import TOOLS

DEMO = "demo@example.com"


def shown(tool, language, **arguments):
    call = agent.call(tool, arguments, context={"user": DEMO}, approve=lambda _: True)
    return list(SITE.show(call, language))


def test_results_become_cards_and_sources_in_the_visitors_language(shop):
    assert shown("get_price", "pl", product="powerbank") == [
        Card(
            title="Powerbank (Power bank)",
            highlight="119,00 zł",
            text="Dostępny",
            facts={"Cena regularna": "149,00 zł"},
        )
    ]
    assert len(shown("check_stock", "en", product="monitor")) == 2
    assert shown("search_products", "en", query="mouse")[0].text == "Out of stock"
    parcel = shown("list_orders", "en")[1]
    assert (parcel.highlight, parcel.facts["Carrier"]) == ("shipped", "InPost")
    assert parcel.url == "https://example.com/track/620012345678"
    assert shown("search_policies", "en", query="warranty")[0] == Source(
        title="Warranty and complaints"
    )
    assert set(SITE.status) == {tool.name for tool in TOOLS}


def test_a_cancellation_that_the_shop_has_not_seen_is_shown_as_a_request(shop):
    shop.load(f"order,status,email\n7,pending,{DEMO}")
    [card] = shown("cancel_order", "pl", order_id="7", reason="other")
    assert (card.title, card.highlight) == ("Zamówienie 7", "zgłoszono anulowanie")


def test_staff_close_tickets_but_not_cancellations(shop):
    shop.call("hand_off", "Guest-1", summary="Broken")
    shop.cancel("ORD-123456", DEMO)
    ticket, cancellation = SITE.inbox()
    assert (ticket.user, cancellation.closable) == ("Guest-1", False)
    assert cancellation.title["pl"] == "Anuluj zamówienie ORD-123456"
    SITE.adopt("Guest-1", DEMO)
    assert (SITE.inbox()[0].user, SITE.inbox()[0].text["en"]) == (DEMO, f"Broken\nContact: {DEMO}")
    SITE.close(ticket.id)
    with pytest.raises(CallgateError, match="Only a ticket"):
        SITE.close(cancellation.id)
    assert SITE.inbox() == [cancellation]


def test_staff_close_a_cancellation_that_came_too_late(shop):
    export = f"order,status,email,date\n7,{{}},{DEMO},2026-12-28".format
    shop.load(export("pending"))
    shop.cancel("7", DEMO)
    shop.load(export("shipped"))
    [late] = SITE.inbox()
    assert late.closable and "wysłano mimo anulowania" in late.title["pl"]
    SITE.close(late.id)
    assert SITE.inbox() == []
    [card] = shown("list_orders", "pl")
    assert (card.highlight, card.facts) == ("wysłane", {"Data zamówienia": "28.12.2026"})
