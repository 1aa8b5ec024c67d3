"""The tools that read, cancel and return orders. Each sees only the caller's own."""

import os
import re
from contextlib import suppress
from typing import Any, Literal

import sqlalchemy as sa
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from pydantic import BaseModel, ConfigDict, Field

from callgate import OutcomeUnknownError, ToolError, context, idempotency_key, policy
from shop import demo
from shop.backend import Backend, NotPermittedError, Order
from shop.customers import Caller, email_of
from shop.database import ShopError, reading
from shop.platforms import backend_of
from shop.schema import state
from shop.text import order_key, words
from shop.wording import confirm_cancellation, confirm_return
from tools.shop.tickets import file_for

ORDERS_SHOWN = 10
Reason = Literal["changed_mind", "wrong_order", "other"]
_OVER = ("cancelled", "refunded")
# What a customer types around the number: "order no. 1001."
_LABEL = re.compile(r"^(?:(?:order|zam[oó]wieni[ea]|number|numer|n[or])\b[.: ]*)+|[.,?!]+$", re.I)


class OrderArguments(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    order_id: str = Field(
        min_length=1, max_length=100, description="The order number.", examples=["ORD-000123"]
    )


class CancelArguments(OrderArguments):
    reason: Reason = Field(examples=["changed_mind"])


class ReturnArguments(OrderArguments):
    reason: str = Field(
        max_length=1000, description="Why, in the customer's words.", examples=["Too small."]
    )


@policy(read_only=True)
@tool(args_schema=OrderArguments)
def get_order_status(order_id: str, config: RunnableConfig) -> dict[str, Any]:
    """Get an order's status, items, delivery date and tracking. Only with its number."""
    _, order = _own_order(context(config), order_id)
    return _shown(order)


@policy(read_only=True)
@tool
def list_orders(config: RunnableConfig) -> dict[str, Any]:
    """List the customer's orders and parcels, newest first. Use when no order number is given."""
    shop, email = _signed_in(context(config))
    found = shop.orders(email)
    result: dict[str, Any] = {"orders": [_shown(order) for order in found[:ORDERS_SHOWN]]}
    if not found:
        result["note"] = "The customer has no orders."
    elif len(found) > ORDERS_SHOWN:
        result["note"] = "There are older ones too. Ask for the number."
    return result


def _check_cancellation(caller: Caller, arguments: dict[str, Any]) -> None:
    _refuse_unless_cancellable(_own_order(caller, arguments["order_id"])[1])


def _describe_cancellation(caller: Caller, arguments: dict[str, Any]) -> str:
    _, order = _own_order(caller, arguments["order_id"])
    return confirm_cancellation(caller, order, arguments["reason"])


@policy(
    approval=True,
    approver="user",
    check=_check_cancellation,
    describe=_describe_cancellation,
    once=True,
    exclusive=True,
    timeout=60,  # longer than the backend's own deadlines together
)
@tool(args_schema=CancelArguments)
def cancel_order(order_id: str, reason: Reason, config: RunnableConfig) -> dict[str, Any]:
    """Cancel an order, only when asked to. Not for returns."""
    call_key = idempotency_key(config)
    shop, order = _own_order(context(config), order_id)
    result = {"order_id": order.number, "status": "cancelled", "reason": reason}
    if order.status == "cancelled" and call_key and shop.cancelled_by(order) == call_key:
        return result
    _refuse_unless_cancellable(order)

    def tell_staff(what: str) -> int:
        summary = f"The customer asked to cancel order {order.number} ({reason}). {what}"
        return int(file_for(config, summary, kind="cancellation", order_id=order.number)["id"])

    try:
        done = shop.cancel(order, reason, call_key)
    except NotPermittedError:
        ticket = tell_staff("The assistant may not change orders, so please cancel it.")
        note = "Not cancelled yet. The staff have the request."
        return result | {"status": "cancellation requested", "ticket": ticket, "note": note}
    except OutcomeUnknownError:
        with suppress(ShopError):  # which would claim that nothing took effect
            tell_staff("The shop did not confirm it, so please check.")
        raise
    if not done:
        note = "Only recorded so far. The staff still have to confirm it."
        return result | {"confirmed": False, "note": note}
    if order.paid:
        with suppress(ShopError):
            tell_staff("It is cancelled. It was paid for, and nothing has been refunded.")
        return result | {"note": "Nothing is refunded yet. The staff will see to that."}
    return result


def _check_return(caller: Caller, arguments: dict[str, Any]) -> None:
    _refuse_unless_returnable(_own_order(caller, arguments["order_id"])[1])


def _describe_return(caller: Caller, arguments: dict[str, Any]) -> str:
    _, order = _own_order(caller, arguments["order_id"])
    return confirm_return(caller, order, arguments["reason"])


@policy(
    approval=True,
    approver="user",
    check=_check_return,
    describe=_describe_return,
    once=True,
    timeout=60,
)
@tool(args_schema=ReturnArguments)
def request_return(order_id: str, reason: str, config: RunnableConfig) -> dict[str, Any]:
    """Send back an order's unwanted or faulty goods. Only with its number."""
    _, order = _own_order(context(config), order_id)
    _refuse_unless_returnable(order)
    summary = f"The customer asks to return order {order.number}. Reason: {reason or 'none given'}"
    ticket = file_for(config, summary, kind="return", order_id=order.number)
    return {"order_id": order.number, "status": "return requested", "ticket": ticket["id"]}


def demo_sign_in() -> dict[str, str]:
    """The command line's default context: a customer in the demo shop, nobody in a real one."""
    with reading() as db:
        return {"user": demo.CUSTOMER} if db.scalar(sa.select(state.c.demo)) else {}


def _signed_in(caller: Caller) -> tuple[Backend, str]:
    if not (email := email_of(caller)):
        raise ToolError(
            "The customer is not signed in, and must sign in to see orders.", code="NOT_SIGNED_IN"
        )
    with reading() as db:
        return backend_of(db), email


def _own_order(caller: Caller, number: str) -> tuple[Backend, Order]:
    shop, email = _signed_in(caller)
    for key in dict.fromkeys(map(order_key, (number, _LABEL.sub("", number)))):
        if key and (order := shop.order(email, key)):
            return shop, order
    # Another customer's order reads the same.
    raise ToolError("Order not found.", code="ORDER_NOT_FOUND")


def _refuse_unless_cancellable(order: Order) -> None:
    refusal = f"Order {order.number} cannot be cancelled: its status is {order.status}."
    if order.status in _OVER:
        raise ToolError(refusal, code="ORDER_CLOSED")
    allowed = (os.environ.get("SHOP_CANCELLABLE") or "pending").split(",")
    if words(order.status) not in [words(each.strip().removeprefix("wc-")) for each in allowed]:
        raise ToolError(
            f"{refusal} The customer may still ask to return it: offer request_return.",
            code="TOO_LATE_TO_CANCEL",
        )


def _refuse_unless_returnable(order: Order) -> None:
    if order.status in _OVER:
        raise ToolError(
            f"Order {order.number} is already {order.status}: nothing is to return.",
            code="ORDER_CLOSED",
        )


def _shown(order: Order) -> dict[str, Any]:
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
