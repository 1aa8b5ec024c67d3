"""What a customer or the staff read that no model wrote, in English and Polish."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from shop.backend import Order
from shop.text import one_line, shorten

_POLISH = {
    "Cancel order {number} ({contents})?": "Anulować zamówienie {number} ({contents})?",
    "Ask to return order {number} ({contents})?": "Zgłosić zwrot zamówienia {number} ({contents})?",
    "Reason": "Powód",
    "I changed my mind": "rezygnacja z zakupu",
    "ordered by mistake": "pomyłka w zamówieniu",
    "Order": "Zamówienie",
    "Total": "Razem",
    "Ordered": "Data zamówienia",
    "Delivery": "Dostawa",
    "Carrier": "Przewoźnik",
    "Tracking number": "Numer przesyłki",
    "Regular price": "Cena regularna",
    "In stock": "Dostępny",
    "Out of stock": "Niedostępny",
    "On backorder": "Na zamówienie",
    "before tax": "netto",
    "Refunded": "Zwrócono",
    "Delivery costs": "Koszty dostawy",
    "all other places": "pozostałe miejsca",
    "free": "bezpłatnie",
    "free for orders from {amount}": "bezpłatnie przy zamówieniu od {amount}",
    "free with a coupon": "bezpłatnie z kuponem",
    "free for orders from {amount}, or with a coupon": (
        "bezpłatnie przy zamówieniu od {amount} lub z kuponem"
    ),
    "free for orders from {amount} with a coupon": (
        "bezpłatnie przy zamówieniu od {amount} z kuponem"
    ),
    "the cost depends on the order, and the cart shows it": (
        "koszt zależy od zamówienia i widać go w koszyku"
    ),
    "at the standard tax rate": "przy podstawowej stawce VAT",
    "pending": "oczekujące",
    "processing": "w realizacji",
    "on-hold": "wstrzymane",
    "shipped": "wysłane",
    "completed": "zrealizowane",
    "cancelled": "anulowane",
    "refunded": "zwrócone",
    "failed": "nieudane",
    "cancellation requested": "zgłoszono anulowanie",
    "return requested": "zgłoszono zwrot",
    "Ticket {id}: Hand-off": "Zgłoszenie {id}: Prośba o kontakt",
    "Ticket {id}: Return {order_id}": "Zgłoszenie {id}: Zwrot {order_id}",
    "Ticket {id}: Cancellation {order_id}": "Zgłoszenie {id}: Anulowanie {order_id}",
    "{summary}\nContact: {who}": "{summary}\nKontakt: {who}",
    "Cancel order {order_id}": "Anuluj zamówienie {order_id}",
    "Reason: {reason}. Your shop's data still says {imported_status}.": (
        "Powód: {reason}. W danych sklepu nadal ma status {imported_status}."
    ),
}
_REASONS = {"changed_mind": "I changed my mind", "wrong_order": "ordered by mistake"}


def say(english: str, language: str) -> str:
    return _POLISH.get(english, english) if language == "pl" else english


def in_both(english: str, fields: Mapping[str, Any]) -> dict[str, str]:
    return {language: say(english, language).format_map(fields) for language in ("en", "pl")}


def money(amount: Decimal | str, currency: str | None, language: str) -> str:
    if language == "pl":
        amount, currency = str(amount).replace(".", ","), "zł" if currency == "PLN" else currency
    return f"{amount} {currency or ''}".strip()


def items(lines: list[dict[str, Any]]) -> str:
    named = (f"{n} × {i['name']}" if (n := i["quantity"] or 1) != 1 else i["name"] for i in lines)
    return shorten(", ".join(named), 200)


def confirm_cancellation(caller: Mapping[str, Any], order: Order, reason: str) -> str:
    why = _REASONS.get(reason, "")
    return _ask(
        caller, "Cancel order {number} ({contents})?", order, lambda tongue: say(why, tongue)
    )


def confirm_return(caller: Mapping[str, Any], order: Order, reason: str) -> str:
    question = "Ask to return order {number} ({contents})?"
    return _ask(caller, question, order, lambda _: one_line(reason).rstrip("."))


def _ask(caller: Mapping[str, Any], question: str, order: Order, why: Callable[[str], str]) -> str:
    """In `context["language"]`, or in both where that does not say."""
    stated = str(caller.get("language") or "").lower()[:2]
    sentences = []
    for language in [stated] if stated else ["en", "pl"]:
        total = "" if order.total is None else money(order.total, order.currency, language)
        contents = "; ".join(filter(None, (items(order.items), total)))
        text = say(question, language).format(number=order.number, contents=contents)
        reason = f" {say('Reason', language)}: {why(language)}." if why(language) else ""
        sentences.append(text.replace(" ()", "") + reason)
    return " / ".join(sentences)
