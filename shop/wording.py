"""What a customer or the staff read that no model wrote, in English and Polish."""

import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from shop.backend import Order
from shop.text import one_line, shorten

# The title and text of a recorded cancellation.
TO_CANCEL = (
    "Cancel order {order_id}",
    "Reason: {reason}. Your shop's data still says {imported_status}.\n"
    "Cancel it in your shop. This leaves the inbox when an import of orders shows that.\n"
    "Contact: {customer}",
)
SENT_ANYWAY = (
    "Order {order_id} was sent after its cancellation",
    "Reason: {reason}. Ask the customer whether they want to return it.\nContact: {customer}",
)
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
    TO_CANCEL[0]: "Anuluj zamówienie {order_id}",
    TO_CANCEL[1]: (
        "Powód: {reason}. W danych sklepu nadal ma status {imported_status}.\n"
        "Anuluj je w sklepie. Zgłoszenie zniknie, gdy pokaże to import zamówień.\n"
        "Kontakt: {customer}"
    ),
    SENT_ANYWAY[0]: "Zamówienie {order_id} wysłano mimo anulowania",
    SENT_ANYWAY[1]: "Powód: {reason}. Zapytaj klienta, czy chce je zwrócić.\nKontakt: {customer}",
    "Shop assistant": "Asystent sklepu",
    "Warning": "Ostrzeżenie",
}
# Sentences that are made in English, and put into Polish only when staff read them.
_FOR_STAFF = {
    "The customer asked to cancel order {} ({}). {}": (
        "Klient prosi o anulowanie zamówienia {} ({}). {}"
    ),
    "The customer asks to return order {}. Reason: {}": (
        "Klient zgłasza zwrot zamówienia {}. Powód: {}"
    ),
    "The assistant stopped at a limit ({}). The customer wrote: {}": (
        "Asystent zatrzymał się na limicie ({}). Klient napisał: {}"
    ),
    "It is not paid for, and the shop shows no shipment.": (
        "Nie jest opłacone, a sklep nie pokazuje wysyłki."
    ),
    "The assistant may not change orders, so please cancel it.": (
        "Asystent nie może zmieniać zamówień, więc anuluj je ręcznie."
    ),
    "The shop did not confirm it, so please check.": (
        "Sklep tego nie potwierdził, więc sprawdź zamówienie."
    ),
    "It is cancelled. It was paid for, and nothing has been refunded.": (
        "Jest anulowane. Było opłacone, a pieniędzy jeszcze nie zwrócono."
    ),
    "none given": "nie podano",
}
ABOUT_FILES = {
    "{} is not read. Save it as .docx, .pdf, .html, .md or .txt.": (
        "Plik {} ma nieobsługiwany format. Zapisz go jako .docx, .pdf, .html, .md lub .txt."
    ),
    "{} is over {} MB, the limit for its kind.": "Plik {} przekracza limit {} MB.",
    "{} unpacks to over {} MB, the limit.": "Plik {} po rozpakowaniu przekracza limit {} MB.",
    "{} has over {} pages, the limit.": "Plik {} przekracza limit {} stron.",
    "{} has over {} characters, the limit.": "Plik {} przekracza limit {} znaków.",
    "{} has no text.": "Plik {} nie zawiera tekstu.",
    "{} is not utf-8 text. {}": (
        "Plik {} nie jest tekstem w UTF-8. Zapisz go w tym kodowaniu albo jako .docx."
    ),
    "{} is not a Word file, or is damaged or has a password.": (
        "Plik {} nie jest dokumentem Worda, jest uszkodzony albo ma hasło."
    ),
    "{} is not a PDF file, or is damaged or has a password.": (
        "Plik {} nie jest PDF-em, jest uszkodzony albo ma hasło."
    ),
    "{} has no text on {} of its {} pages, and seems to be a scan. {}": (
        "Plik {} wygląda na skan: nie ma tekstu na {} z {} stron. "
        "Dodaj plik, z którego go wydrukowano, albo najpierw użyj OCR."
    ),
}
LABELS = {
    "get_price": {"en": "Price check", "pl": "Sprawdzenie ceny"},
    "check_stock": {"en": "Stock check", "pl": "Sprawdzenie dostępności"},
    "search_products": {"en": "Product search", "pl": "Szukanie produktów"},
    "search_policies": {"en": "Search of the shop's pages", "pl": "Szukanie na stronach sklepu"},
    "get_order_status": {"en": "Order status", "pl": "Status zamówienia"},
    "list_orders": {"en": "List of orders", "pl": "Lista zamówień"},
    "cancel_order": {"en": "Cancellation", "pl": "Anulowanie zamówienia"},
    "request_return": {"en": "Return request", "pl": "Zgłoszenie zwrotu"},
    "hand_off": {"en": "Hand-off to staff", "pl": "Przekazanie obsłudze"},
    "order_id": {"en": "Order number", "pl": "Numer zamówienia"},
    "reason": {"en": "Reason", "pl": "Powód"},
    "product": {"en": "Product", "pl": "Produkt"},
    "quantity": {"en": "Quantity", "pl": "Liczba sztuk"},
    "query": {"en": "Search for", "pl": "Szukane słowa"},
    "summary": {"en": "Summary", "pl": "Opis sprawy"},
    "contact": {"en": "Contact", "pl": "Kontakt"},
    "changed_mind": {"en": "changed their mind", "pl": "rezygnacja z zakupu"},
    "wrong_order": {"en": "ordered by mistake", "pl": "pomyłka w zamówieniu"},
    "other": {"en": "another reason", "pl": "inny powód"},
}
_REASONS = {"changed_mind": "I changed my mind", "wrong_order": "ordered by mistake"}


def say(english: str, language: str) -> str:
    return _POLISH.get(english, english) if language == "pl" else english


def translated(sentence: str, language: str, known: Mapping[str, str] = _FOR_STAFF) -> str:
    """One of the `known` sentences, filled in. Any other text stays as it is."""
    for english, polish in known.items():
        if found := re.fullmatch("(.*?)".join(map(re.escape, english.split("{}"))), sentence):
            parts = [_part(part, language) for part in found.groups()]
            return (polish if language == "pl" else english).format(*parts)
    return sentence


def _part(part: str, language: str) -> str:
    if part in (*_REASONS, "other"):
        return LABELS[part][language]
    return _FOR_STAFF.get(part, part) if language == "pl" else part


def in_both(english: str, fields: Mapping[str, Any]) -> dict[str, str]:
    """A ticket or a cancellation, with its stored codes and sentences in each language."""

    def words(language: str) -> dict[str, Any]:
        lines = str(fields.get("summary", "")).splitlines()
        return {
            **fields,
            "summary": "\n".join(translated(line, language) for line in lines),
            "reason": _part(fields.get("reason", ""), language),
            "imported_status": say(fields.get("imported_status", ""), language),
        }

    return {each: say(english, each).format_map(words(each)) for each in ("en", "pl")}


def money(amount: Decimal | str, currency: str | None, language: str) -> str:
    if language == "pl":
        amount, currency = str(amount).replace(".", ","), "zł" if currency == "PLN" else currency
    return f"{amount} {currency or ''}".strip()


def day(iso_date: str | None, language: str) -> str | None:
    return ".".join(reversed(iso_date.split("-"))) if iso_date and language == "pl" else iso_date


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
