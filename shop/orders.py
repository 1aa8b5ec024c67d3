"""Finding a customer's own order, and the rules for cancelling or returning it."""

import os
import re
from typing import Any

from callgate import ToolError
from shop import settings
from shop.backend import Backend, Order
from shop.customers import Caller, account_id, customer, email_of
from shop.database import reading
from shop.inbox import tickets_of
from shop.platforms import backend_of
from shop.schema import tickets
from shop.text import one_line, order_key, words
from shop.wording import confirm_cancellation, confirm_return

UNCONFIRMED = {
    "confirmed": False,
    "note": "Only recorded so far. The staff still have to confirm the cancellation.",
}
_OVER = ("cancelled", "refunded")
# What a customer types around the number: "order no. 1001."
_LABEL = re.compile(r"^(?:(?:order|zam[oó]wieni[ea]|number|numer|n[or])\b[.: ]*)+|[.,?!]+$", re.I)


def signed_in(caller: Caller) -> tuple[Backend, str]:
    """The backend, and whose orders to ask it for: a verified address, or a live shop's account."""
    with reading() as db:
        shop, live = backend_of(db), settings.get(db, "connection")
    account = caller["user"] if live and account_id(caller.get("user")) else None
    if not (owner := email_of(caller) or account):
        raise ToolError(
            "The customer is not signed in, and must sign in to see orders.", code="NOT_SIGNED_IN"
        )
    return shop, owner


def own_order(caller: Caller, number: str) -> tuple[Backend, Order]:
    shop, owner = signed_in(caller)
    for key in dict.fromkeys(map(order_key, (number, _LABEL.sub("", number)))):
        if key and (order := shop.order(owner, key)):
            return shop, order
    # Another customer's order reads the same.
    raise ToolError("Order not found.", code="ORDER_NOT_FOUND")


def _refuse_if_unconfirmed(order: Order) -> None:
    if order.unconfirmed:
        raise ToolError(
            f"The staff already have the request to cancel order {order.number}, and still have to"
            " confirm it.",
            code="ALREADY_REQUESTED",
        )


def refuse_unless_cancellable(order: Order) -> None:
    _refuse_if_unconfirmed(order)
    refusal = f"Order {order.number} cannot be cancelled: its status is {order.status}."
    if order.status in _OVER:
        raise ToolError(refusal, code="ORDER_CLOSED")
    if cancels_at_once(order) or order.pays_later:
        if not _has_shipped(order):
            return
        refusal = f"Order {order.number} cannot be cancelled: it has been shipped."
    offer = " The customer may still ask to return it: offer request_return."
    if _was_never_placed(order):
        raise ToolError(
            f"{refusal} It was not paid for, and will not be sent.", code="ORDER_CLOSED"
        )
    raise ToolError(refusal + offer, code="TOO_LATE_TO_CANCEL")


def cancels_at_once(order: Order) -> bool:
    """Otherwise staff decide. The default is what WooCommerce's own account page allows."""
    allowed = (os.environ.get("SHOP_CANCELLABLE") or "pending,failed").split(",")
    return words(order.status) in [words(each.strip().removeprefix("wc-")) for each in allowed]


def _has_shipped(order: Order) -> bool:
    return order.shipped or bool(order.tracking_number)


def _was_never_placed(order: Order) -> bool:
    return order.status == "failed" and not _has_shipped(order)


def refuse_unless_returnable(order: Order) -> None:
    _refuse_if_unconfirmed(order)
    if order.status in _OVER:
        raise ToolError(
            f"Order {order.number} is already {order.status}: nothing is to return.",
            code="ORDER_CLOSED",
        )
    if _was_never_placed(order):
        raise ToolError(
            f"Order {order.number} failed and was not sent: nothing is to return.",
            code="ORDER_CLOSED",
        )


def shown(order: Order) -> dict[str, Any]:
    delivery = None if order.status == "cancelled" else order.delivery_date
    optional = ("carrier", "tracking_number", "tracking_url", "payment_url", "refunded")
    return {
        "order_id": order.number,
        "status": order.status,
        "items": order.items,
        "total": order.total,
        "currency": order.currency,
        "order_date": order.order_date and order.order_date.isoformat(),
        "delivery_date": delivery and delivery.isoformat(),
        **{name: value for name in optional if (value := getattr(order, name))},
        **(UNCONFIRMED if order.unconfirmed else {}),
    }


def check_cancellation(caller: Caller, arguments: dict[str, Any]) -> None:
    refuse_unless_cancellable(own_order(caller, arguments["order_id"])[1])


def describe_cancellation(caller: Caller, arguments: dict[str, Any]) -> str:
    _, order = own_order(caller, arguments["order_id"])
    return confirm_cancellation(caller, order, arguments["reason"])


def may_cancel_again(caller: Caller, arguments: dict[str, Any]) -> bool:
    """Staff may have reopened the order. If not, the customer hears how it stands now."""
    check_cancellation(caller, arguments)
    return cancels_at_once(own_order(caller, arguments["order_id"])[1])


def may_return_again(caller: Caller, arguments: dict[str, Any]) -> bool:
    """Staff may have closed the first request."""
    check_return(caller, arguments)
    return True


def check_return(caller: Caller, arguments: dict[str, Any]) -> None:
    _, order = own_order(caller, arguments["order_id"])
    refuse_unless_returnable(order)
    t, summary = tickets.c, one_line(return_summary(order, arguments["reason"]))
    theirs = t.kind == "return", t.order_id == order.number, t.customer == customer(caller["user"])
    with reading() as db:
        waiting = tickets_of(db, *theirs)
    for ticket in waiting:
        if summary in ticket["summary"].splitlines():
            raise ToolError(
                f"The staff already have this request, as ticket {ticket['id']}.",
                code="ALREADY_REQUESTED",
            )


def return_summary(order: Order, reason: str) -> str:
    return f"The customer asks to return order {order.number}. Reason: {reason or 'none given'}"


def describe_return(caller: Caller, arguments: dict[str, Any]) -> str:
    _, order = own_order(caller, arguments["order_id"])
    return confirm_return(caller, order, arguments["reason"])
