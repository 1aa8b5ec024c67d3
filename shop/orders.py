"""Finding a customer's own order, and the rules for cancelling or returning it."""

import os
import re
from typing import Any

from callgate import ToolError
from shop.backend import Backend, Order
from shop.customers import Caller, email_of
from shop.database import reading
from shop.platforms import backend_of
from shop.text import order_key, words
from shop.wording import confirm_cancellation, confirm_return

_OVER = ("cancelled", "refunded")
# What a customer types around the number: "order no. 1001."
_LABEL = re.compile(r"^(?:(?:order|zam[oó]wieni[ea]|number|numer|n[or])\b[.: ]*)+|[.,?!]+$", re.I)


def signed_in(caller: Caller) -> tuple[Backend, str]:
    if not (email := email_of(caller)):
        raise ToolError(
            "The customer is not signed in, and must sign in to see orders.", code="NOT_SIGNED_IN"
        )
    with reading() as db:
        return backend_of(db), email


def own_order(caller: Caller, number: str) -> tuple[Backend, Order]:
    shop, email = signed_in(caller)
    for key in dict.fromkeys(map(order_key, (number, _LABEL.sub("", number)))):
        if key and (order := shop.order(email, key)):
            return shop, order
    # Another customer's order reads the same.
    raise ToolError("Order not found.", code="ORDER_NOT_FOUND")


def refuse_unless_cancellable(order: Order) -> None:
    refusal = f"Order {order.number} cannot be cancelled: its status is {order.status}."
    if order.status in _OVER:
        raise ToolError(refusal, code="ORDER_CLOSED")
    allowed = (os.environ.get("SHOP_CANCELLABLE") or "pending").split(",")
    if words(order.status) not in [words(each.strip().removeprefix("wc-")) for each in allowed]:
        raise ToolError(
            f"{refusal} The customer may still ask to return it: offer request_return.",
            code="TOO_LATE_TO_CANCEL",
        )


def refuse_unless_returnable(order: Order) -> None:
    if order.status in _OVER:
        raise ToolError(
            f"Order {order.number} is already {order.status}: nothing is to return.",
            code="ORDER_CLOSED",
        )


def shown(order: Order) -> dict[str, Any]:
    delivery = None if order.status == "cancelled" else order.delivery_date
    parcel = {name: getattr(order, name) for name in ("carrier", "tracking_number", "tracking_url")}
    return {
        "order_id": order.number,
        "status": order.status,
        "items": order.items,
        "total": order.total,
        "currency": order.currency,
        "order_date": order.order_date and order.order_date.isoformat(),
        "delivery_date": delivery and delivery.isoformat(),
    } | {name: value for name, value in parcel.items() if value}


def check_cancellation(caller: Caller, arguments: dict[str, Any]) -> None:
    refuse_unless_cancellable(own_order(caller, arguments["order_id"])[1])


def describe_cancellation(caller: Caller, arguments: dict[str, Any]) -> str:
    _, order = own_order(caller, arguments["order_id"])
    return confirm_cancellation(caller, order, arguments["reason"])


def check_return(caller: Caller, arguments: dict[str, Any]) -> None:
    refuse_unless_returnable(own_order(caller, arguments["order_id"])[1])


def describe_return(caller: Caller, arguments: dict[str, Any]) -> str:
    _, order = own_order(caller, arguments["order_id"])
    return confirm_return(caller, order, arguments["reason"])
