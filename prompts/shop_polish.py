"""The shop's Polish, for the embedded model, which reads the language but writes it badly."""

import re
from decimal import Decimal
from typing import Any

from prompts.polish import COURTESIES, Record, day, failed, number, tell

_STATUSES = {
    "pending": "czeka na realizację",
    "on-hold": "jest wstrzymane",
    "processing": "jest w realizacji",
    "shipped": "zostało wysłane",
    "completed": "zostało zrealizowane",
    "cancelled": "zostało anulowane",
    "refunded": "zostało zwrócone",
}
# A tool's error, by a phrase in it.
_ERRORS = {
    "Product not found": "Niestety, nie mamy takiego produktu.",
    "Order not found": "Nie widzę takiego zamówienia na Twoim koncie. Sprawdź proszę numer.",
    "not signed in": "Zaloguj się proszę, a sprawdzę Twoje zamówienia.",
    "offer request_return": "Tego zamówienia nie da się już anulować, ale mogę zgłosić jego zwrot.",
    "cannot be cancelled": "To zamówienie jest już zamknięte, więc nie da się go anulować.",
    "nothing is to return": "To zamówienie zostało już anulowane lub zwrócone.",
    "cannot be reached": "Nie mogę teraz połączyć się ze sklepem. Spróbuj proszę za chwilę.",
    "not given the order_id": "Podaj proszę numer zamówienia.",
}
_ORDERS_TOLD = 3


def answer(question: str, calls: list[Record]) -> str | None:
    # A call that failed needs no word where a later one made up for it.
    calls = [call for call in calls if not _was_made_up_for(call, calls[-1])]
    text = tell(calls, _BY_TOOL, _error)
    return text and " ".join([text, *_sums(question, calls)])


def _was_made_up_for(call: Record, last: Record) -> bool:
    return failed(call) and not failed(last) and call["name"] != last["name"]


def _error(call: Record) -> str | None:
    message = call["result"]["error"]
    said = next((said for phrase, said in _ERRORS.items() if phrase in message), None)
    if said and "Product not found" in message and (asked := call["args"].get("product")):
        said = f"Niestety, nie mamy produktu „{asked}”."
    similar = message.partition("Other products: ")[2]
    return f"{said} Mamy za to: {similar}" if similar else said


def _money(amount: object, currency: str | None) -> str:
    return f"{number(amount)} {'zł' if currency == 'PLN' else currency or ''}".strip()


def _name(product: Record) -> str:
    return str(product["name"])


def _offer(product: Record) -> str:
    # The verb agrees with "produkt", since a name may be plural.
    name, currency = f"Produkt {_name(product)}", product.get("currency")
    if "price_from" in product:
        lowest, highest = (_money(product[key], currency) for key in ("price_from", "price_to"))
        text = f"{name} kosztuje od {lowest} do {highest}"
    elif product["price"] is None:
        text = f"{name} nie ma podanej ceny"
    else:
        text = f"{name} kosztuje {_money(product['price'], currency)}"
    if "tax" in product:
        text += " netto"
    if "regular_price" in product:
        text += f" w promocji, zamiast {_money(product['regular_price'], currency)}"
    if product.get("backorder"):
        return f"{text}. Sprowadzamy go na zamówienie."
    if product.get("available") is False:
        return f"{text}, ale teraz nie ma go w magazynie."
    if product.get("quantity"):
        return f"{text}. W magazynie mamy {product['quantity']} szt."
    return f"{text} i jest dostępny." if product.get("available") else f"{text}."


def _product(result: Record) -> str:
    if "results" in result:
        return _search(result)
    if "candidates" in result:
        return "\n".join([*map(_offer, result["candidates"]), "O który produkt chodzi?"])
    variants = [{"currency": result.get("currency")} | v for v in result.get("variants", ())]
    features = "; ".join(f"{name}: {value}" for name, value in result.get("attributes", {}).items())
    more = {
        "Do wyboru są": result.get("options"),
        "Wyprzedane są": result.get("sold_out"),
        "Cechy produktu to": features,
        "Opis produktu": result.get("description"),
        "Więcej o produkcie": result.get("details"),
    }
    said = [f"{label}: {str(text).rstrip('.')}." for label, text in more.items() if text]
    return "\n".join([_offer(result), *map(_offer, variants), *said])


def _search(result: Record) -> str:
    found, note = result["results"], result.get("note", "")
    if not found:
        return f"Niestety, nie mamy takich produktów{' w takiej cenie' * ('price' in note)}."
    lines = [_product(found[0])] if len(found) == 1 else [_offer(each) for each in found]
    if note:
        lines.insert(0, "Nie mamy dokładnie tego, ale mamy coś podobnego.")
    if result.get("total", 0) > len(found):
        lines.append(f"Wszystkich pasujących produktów jest {result['total']}.")
    return "\n".join(lines)


def _sums(question: str, calls: list[Record]) -> list[str]:
    """Which of several products is the cheapest, or what a number of one comes to."""
    priced: dict[str, Any] = {}
    for result in (call["result"] for call in calls):
        found = result.get("results", [result])
        if len(found) == 1 and found[0].get("price"):
            priced[_name(found[0])] = found[0]
    if len({product["currency"] for product in priced.values()}) != 1:
        return []
    first, *others = sorted(priced.values(), key=lambda product: Decimal(product["price"]))
    if others:
        cheaper = Decimal(first["price"]) < Decimal(others[0]["price"])
        return [f"Najmniej kosztuje produkt {_name(first)}."] if cheaper else []
    # A count stands before "szt.", "x" or the product, as the shop or the customer spells it.
    starts = re.findall(r"\b[^\W\d]{3}", f"{_name(first)} {[*calls[-1]['args'].values()]}")
    units = "|".join([r"x\b", "szt", *starts])
    count = re.search(rf"(?<![\w.,-])(\d{{1,3}}) ?(?:{units})", question, re.IGNORECASE)
    times = int(count[1]) if count else 0
    if times < 2 or str(times) in re.findall(r"\d+", _name(first)):
        return []
    total = _money(times * Decimal(first["price"]), first["currency"])
    return [f"Za {times} szt. zapłacisz {total}."]


def _order(order: Record) -> str:
    status = _STATUSES.get(order["status"], f"ma status „{order['status']}”")
    text = f"Zamówienie {order['order_id']} {status}."
    if items := ", ".join(f"{item['quantity'] or 1} × {_name(item)}" for item in order["items"]):
        text += f" Jest w nim {items}"
        text += (
            f", razem za {_money(order['total'], order['currency'])}." if order["total"] else "."
        )
    if order.get("delivery_date"):
        text += f" Termin dostawy to {day(order['delivery_date'])}."
    if order.get("tracking_number"):
        parcel = " ".join(filter(None, ["przesyłki", order.get("carrier")]))
        text += f" Numer {parcel} to {order['tracking_number']}."
    if order.get("tracking_url"):
        text += f" Paczkę można śledzić tutaj: {order['tracking_url']}"
    return text


def _orders(result: Record) -> str:
    lines = [_order(order) for order in result["orders"][:_ORDERS_TOLD]]
    if len(result["orders"]) > _ORDERS_TOLD:
        lines.append("Jeśli chodzi o starsze zamówienie, podaj proszę jego numer.")
    return "\n".join(lines) or "Nie masz jeszcze żadnych zamówień."


def _cancelled(result: Record) -> str:
    order, note = result["order_id"], result.get("note", "")
    if result["status"] != "cancelled" or "confirm" in note:
        return f"Prośba o anulowanie zamówienia {order} jest przyjęta. Obsługa musi ją potwierdzić."
    refund = " Zwrotem pieniędzy zajmie się obsługa." if note else ""
    return f"Zamówienie {order} zostało anulowane.{refund}"


def _return(result: Record) -> str:
    return f"Zwrot zamówienia {result['order_id']} jest zgłoszony pod numerem {result['ticket']}."


def _handed_off(result: Record) -> str:
    contact = " Podaj proszę e-mail lub telefon do kontaktu." if "note" in result else ""
    return f"Przekazuję sprawę obsłudze sklepu. Numer zgłoszenia to {result['ticket']}.{contact}"


def _policy(result: Record) -> str:
    if not result["results"]:
        return "Strony sklepu o tym nie mówią. Czy przekazać pytanie obsłudze?"
    best = result["results"][0]
    link = f"\nWięcej: {best['source']}" if best["source"].startswith("http") else ""
    return f"{best['text']}{link}"


_BY_TOOL = {
    "get_price": _product,
    "check_stock": _product,
    "search_products": _search,
    "get_order_status": _order,
    "list_orders": _orders,
    "cancel_order": _cancelled,
    "request_return": _return,
    "hand_off": _handed_off,
    "search_policies": _policy,
}

SENTENCES = {"pl": {"results": answer, "replies": COURTESIES}}
