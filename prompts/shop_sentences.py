"""The shop's set sentences, for the embedded model, which reads Polish but writes it badly."""

from prompts.polish import COURTESIES, ByCode, Record, day, number, state

_STATUSES = {
    "pending": "czeka na realizację",
    "on-hold": "jest wstrzymane",
    "processing": "jest w realizacji",
    "shipped": "zostało wysłane",
    "completed": "zostało zrealizowane",
    "cancelled": "zostało anulowane",
    "refunded": "zostało zwrócone",
}
_ORDERS_TOLD = 3


def answer(calls: list[Record]) -> str | None:
    return state(calls, _BY_TOOL, _BY_CODE)


def _unknown_product(call: Record) -> str:
    said = f"Niestety, nie mamy produktu „{call['args']['product']}”."
    similar = call["result"]["error"].partition(" Other products: ")[2]
    return f"{said} Mamy za to: {similar}" if similar else said


def _money(amount: object, currency: str | None) -> str:
    return f"{number(amount)} {'zł' if currency == 'PLN' else currency or ''}".strip()


def _offer(product: Record) -> str:
    # The verb agrees with "produkt", since a name may be plural.
    name, currency = f"Produkt {product['name']}", product.get("currency")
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
    if "total_for" in product:
        text += f" (razem {_money(product['total'], currency)} za {product['total_for']} szt.)"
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
    found = result["results"]
    if not found:
        return "Niestety, nie mamy produktów, które spełniają te warunki."
    lines = [_product(found[0])] if len(found) == 1 else [_offer(each) for each in found]
    if "note" in result:
        lines.insert(0, "Nie mamy dokładnie tego, ale mamy coś podobnego.")
    if result.get("total", 0) > len(found):
        lines.append(f"Wszystkich pasujących produktów jest {result['total']}.")
    return "\n".join(lines)


def _order(order: Record) -> str:
    status = _STATUSES.get(order["status"], f"ma status „{order['status']}”")
    if order.get("confirmed") is False:
        status = "czeka, aż obsługa potwierdzi anulowanie"
    text = f"Zamówienie {order['order_id']} {status}."
    if items := ", ".join(f"{item['quantity'] or 1} × {item['name']}" for item in order["items"]):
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
    if order.get("refunded"):
        text += f" Zwróciliśmy {_money(order['refunded'], order['currency'])}."
    if order.get("payment_url"):
        text += f" Zapłacić można tutaj: {order['payment_url']}"
    return text


def _orders(result: Record) -> str:
    lines = [_order(order) for order in result["orders"][:_ORDERS_TOLD]]
    if len(result["orders"]) > _ORDERS_TOLD:
        lines.append("Jeśli chodzi o starsze zamówienie, podaj proszę jego numer.")
    return "\n".join(lines) or "Nie masz jeszcze żadnych zamówień."


def _cancelled(result: Record) -> str:
    order = result["order_id"]
    if result["status"] != "cancelled" or result.get("confirmed") is False:
        return f"Prośba o anulowanie zamówienia {order} jest przyjęta. Obsługa musi ją potwierdzić."
    refund = " Zwrotem pieniędzy zajmie się obsługa." if "note" in result else ""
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
_BY_CODE: ByCode = {
    "PRODUCT_NOT_FOUND": _unknown_product,
    "ORDER_NOT_FOUND": "Nie widzę takiego zamówienia na Twoim koncie. Sprawdź proszę numer.",
    "NOT_SIGNED_IN": "Zaloguj się proszę, a sprawdzę Twoje zamówienia.",
    "TOO_LATE_TO_CANCEL": "Tego zamówienia nie da się już anulować, ale mogę zgłosić jego zwrot.",
    "ORDER_CLOSED": "To zamówienie zostało już anulowane lub zwrócone.",
    "ALREADY_REQUESTED": "Obsługa ma już Twoją prośbę w sprawie tego zamówienia.",
    "SHOP_UNREACHABLE": "Nie mogę teraz połączyć się ze sklepem. Spróbuj proszę za chwilę.",
    # The embedded model made an identifier up, and an order's number is the only one here.
    "NOT_GIVEN": "Podaj proszę numer zamówienia.",
}

SENTENCES = {
    # With set replies, the model must pick one or call a tool. It cannot just promise to check.
    "en": {
        "replies": {
            "greet_back": "Hello! How can I help?",
            "thank_and_end_chat": "You're welcome. Goodbye!",
        }
    },
    "pl": {"results": answer, "replies": COURTESIES},
}
