"""The tools that read, cancel and return orders. Each sees only the caller's own."""

from contextlib import suppress
from typing import Any, Literal

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from pydantic import BaseModel, ConfigDict, Field

from callgate import OutcomeUnknownError, context, idempotency_key, policy
from shop import orders
from shop.backend import NotPermittedError
from shop.database import ShopError
from shop.tickets import file_for

ORDERS_SHOWN = 10
Reason = Literal["changed_mind", "wrong_order", "other"]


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
    _, order = orders.own_order(context(config), order_id)
    return orders.shown(order)


@policy(read_only=True)
@tool
def list_orders(config: RunnableConfig) -> dict[str, Any]:
    """List the customer's orders and parcels, newest first. Use when no order number is given."""
    shop, owner = orders.signed_in(context(config))
    found = shop.orders(owner)
    result: dict[str, Any] = {"orders": [orders.shown(order) for order in found[:ORDERS_SHOWN]]}
    if not found:
        result["note"] = "The customer has no orders."
    elif len(found) > ORDERS_SHOWN:
        result["note"] = "There are older ones too. Ask for the number."
    return result


@policy(
    approval=True,
    approver="user",
    check=orders.check_cancellation,
    describe=orders.describe_cancellation,
    once="user",
    undone=orders.may_cancel_again,
    exclusive=True,
    timeout=60,  # longer than the backend's own deadlines together
)
@tool(args_schema=CancelArguments)
def cancel_order(order_id: str, reason: Reason, config: RunnableConfig) -> dict[str, Any]:
    """Cancel an order, only when asked to. Not for returns."""
    call_key = idempotency_key(config)
    shop, order = orders.own_order(context(config), order_id)
    result = {"order_id": order.number, "status": "cancelled", "reason": reason}
    if order.status == "cancelled" and call_key and shop.cancelled_by(order) == call_key:
        return result | (orders.UNCONFIRMED if order.unconfirmed else {})
    orders.refuse_unless_cancellable(order)

    def tell_staff(what: str) -> int:
        summary = f"The customer asked to cancel order {order.number} ({reason}). {what}"
        return int(file_for(config, summary, kind="cancellation", order_id=order.number)["id"])

    def leave_to_staff(why: str) -> dict[str, Any]:
        note = "Not cancelled yet. The staff have the request."
        return result | {
            "status": "cancellation requested",
            "ticket": tell_staff(why),
            "note": note,
        }

    if not orders.cancels_at_once(order):
        return leave_to_staff("It is not paid for, and the shop shows no shipment.")
    try:
        done = shop.cancel(order, reason, call_key)
    except NotPermittedError:
        return leave_to_staff("The assistant may not change orders, so please cancel it.")
    except OutcomeUnknownError:
        with suppress(ShopError):  # which would claim that nothing took effect
            tell_staff("The shop did not confirm it, so please check.")
        raise
    if not done:
        return result | orders.UNCONFIRMED
    if order.paid:
        with suppress(ShopError):
            tell_staff("It is cancelled. It was paid for, and nothing has been refunded.")
        return result | {"note": "Nothing is refunded yet. The staff will see to that."}
    return result


@policy(
    approval=True,
    approver="user",
    check=orders.check_return,
    describe=orders.describe_return,
    once="user",
    undone=orders.may_return_again,
    timeout=60,
)
@tool(args_schema=ReturnArguments)
def request_return(order_id: str, reason: str, config: RunnableConfig) -> dict[str, Any]:
    """Send back an order's unwanted or faulty goods. Only with its number."""
    _, order = orders.own_order(context(config), order_id)
    orders.refuse_unless_returnable(order)
    summary = orders.return_summary(order, reason)
    ticket = file_for(config, summary, kind="return", order_id=order.number)
    return {"order_id": order.number, "status": "return requested", "ticket": ticket["id"]}
