"""The shop on its chat page and in the staff's console."""

from collections.abc import Iterator
from typing import Any

from callgate import Call, Card, InboxItem, Site, Source
from shop import changes, following, indexing, knowledge, notices
from shop.customers import identify
from shop.database import ShopError
from shop.inbox import as_item, close_late_cancellation, close_tickets, page
from shop.sync import catch_up, check_keys, keep_fresh
from shop.tickets import adopt_tickets
from shop.wording import LABELS, day, items, money, say

SYNC_SECONDS = 15 * 60
NOTICE_SECONDS = 30
CATCH_UP_SECONDS = 10


def show(call: Call, language: str) -> Iterator[Card | Source]:
    result = call.value
    if call.name in ("get_price", "check_stock", "search_products"):
        found = result.get("results", result.get("candidates", [result]))
        yield from (_product(each, language) for each in found)
    elif call.name == "search_policies":
        for section in result["results"]:
            linked = section["source"].startswith(("https://", "http://"))
            yield Source(title=section["title"], url=section["source"] if linked else None)
    elif call.name in ("get_order_status", "list_orders", "cancel_order", "request_return"):
        yield from (_order(each, language) for each in result.get("orders", [result]))


def _product(offer: dict[str, Any], language: str) -> Card:
    def priced(name: str) -> str:
        return "" if offer.get(name) is None else money(offer[name], offer["currency"], language)

    price = " – ".join(filter(None, map(priced, ("price_from", "price_to")))) or priced("price")
    stock = {True: "In stock", False: "Out of stock"}.get(offer["available"], "")
    facts = {say("Regular price", language): priced("regular_price")} | offer.get("attributes", {})
    return Card(
        title=offer["name"],
        highlight=f"{price} {say('before tax', language)}" if "tax" in offer else price,
        text=say("On backorder" if "backorder" in offer else stock, language),
        facts={name: value for name, value in list(facts.items())[:5] if value},
        url=offer.get("url"),
        image=offer.get("image"),
    )


def _order(order: dict[str, Any], language: str) -> Card:
    total, refunded = order.get("total"), order.get("refunded")
    facts = {
        "Total": None if total is None else money(total, order["currency"], language),
        "Refunded": refunded and money(refunded, order["currency"], language),
        "Ordered": day(order.get("order_date"), language),
        "Delivery": day(order.get("delivery_date"), language),
        "Carrier": order.get("carrier"),
        "Tracking number": order.get("tracking_number"),
    }
    status = "cancellation requested" if order.get("confirmed") is False else order["status"]
    return Card(
        title=f"{say('Order', language)} {order['order_id']}",
        highlight=say(status, language),
        text=items(order.get("items", [])),
        facts={say(name, language): value for name, value in facts.items() if value},
        url=order.get("tracking_url") or order.get("payment_url"),
    )


def inbox(start: int = 0, limit: int | None = None) -> list[InboxItem]:
    tickets, cancellations = page(start, limit)
    return list(map(as_item, tickets + cancellations))


def close(item: str) -> None:
    kind, _, number = item.partition(":")
    if kind == "ticket" and number.isdecimal() and len(number) <= 9:
        close_tickets([int(number)])
    elif kind != "cancellation" or not close_late_cancellation(number):
        raise ShopError("Only a ticket can be closed. A cancellation goes when the shop shows it.")


_CATALOGUE = {"en": "Searching the catalogue", "pl": "Szukam w katalogu"}
_ORDERS = {"en": "Looking up your orders", "pl": "Sprawdzam zamówienia"}
_STAFF = {"en": "Writing to the staff", "pl": "Piszę do obsługi"}

SITE = Site(
    name={"en": "Shop assistant", "pl": "Asystent sklepu"},
    colour="#0f766e",
    guests=True,
    greeting={
        "en": "Hello! Ask me about products, delivery, returns or your orders.",
        "pl": "Dzień dobry! Zapytaj o produkty, dostawę, zwroty lub swoje zamówienia.",
    },
    after_refusal={
        "en": 'A person from the shop may be able to help. Write "I want to talk to a person".',
        "pl": "Może pomoże obsługa sklepu. Napisz: „Chcę porozmawiać z człowiekiem”.",
    },
    status={
        "get_price": {"en": "Checking the price", "pl": "Sprawdzam cenę"},
        "check_stock": {"en": "Checking the stock", "pl": "Sprawdzam dostępność"},
        "search_products": _CATALOGUE,
        "search_policies": {"en": "Reading the shop's pages", "pl": "Czytam strony sklepu"},
        "get_order_status": _ORDERS,
        "list_orders": _ORDERS,
        "cancel_order": {"en": "Cancelling the order", "pl": "Anuluję zamówienie"},
        "request_return": _STAFF,
        "hand_off": _STAFF,
    },
    show=show,
    inbox=inbox,
    close=close,
    labels=LABELS,
    hand_offs=["hand_off", "request_return"],
    found=knowledge.found,
    knowledge=knowledge.ShopKnowledge(),
    never_forgotten={
        "en": "Their tickets are deleted too. Orders and their cancellations stay.",
        "pl": "Zgłoszenia też zostaną usunięte. Zamówienia i ich anulowania zostają.",
    },
    identify=identify,
    adopt=adopt_tickets,
    check=check_keys,
    hooks={"changes": changes.receive},
    alert=notices.alert,
    jobs={
        keep_fresh: SYNC_SECONDS,
        notices.deliver: NOTICE_SECONDS,
        following.reread: following.REREAD_SECONDS,
        catch_up: CATCH_UP_SECONDS,
        indexing.refresh: indexing.REFRESH_SECONDS,
    },
)
