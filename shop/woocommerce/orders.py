"""A customer's orders in WooCommerce.

The API ignores filters that it does not know, and its search matches parts of words. So a filter
only narrows what is fetched, and whose order it is gets decided here.
"""

from collections.abc import Collection
from datetime import datetime
from decimal import Decimal

from shop.backend import Order
from shop.customers import account_id, customer
from shop.text import order_key
from shop.woocommerce.api import Api
from shop.woocommerce.replies import Account, Fulfilment, Purchase, link, text

_NO_ORDERS = ("trash", "auto-draft", "checkout-draft")


def numbered(api: Api, owner: str, number: str) -> Order | None:
    is_id = number.isascii() and number.isdecimal() and len(number) < 19
    if is_id and (record := api.find(f"orders/{int(number)}")):
        direct = Purchase.model_validate(record)
        if _is_own(direct, owner) and order_key((order := _order(direct)).number) == number:
            return order
    # Plugins number orders their own way, and an account may bill another address.
    return next((each for each in owned(api, owner) if order_key(each.number) == number), None)


def owned(api: Api, owner: str) -> list[Order]:
    """Those of the account, or those billed to the address and of its account. Newest first."""
    if account := account_id(owner):
        accounts, records = [account], []
    else:
        users = map(Account.model_validate, api.optional("customers", email=owner, role="all"))
        accounts = [user.id for user in users if user.id and customer(user.email) == owner]
        records = api.every("orders", search=owner)
    for account in accounts:
        records += api.every("orders", customer=account)
    found = {each.id: each for each in map(Purchase.model_validate, records)}
    own = [each for each in found.values() if _is_own(each, owner, accounts)]
    own.sort(key=lambda each: (each.date_created or datetime.min, each.id), reverse=True)
    return list(map(_order, own))


def with_parcel(api: Api, order: Order) -> Order:
    if not order.tracking_number and order.status != "cancelled":
        for record in api.optional(f"orders/{order.key}/fulfillments"):
            parcel = Fulfilment.model_validate(record)
            if parcel.is_fulfilled and not parcel.date_deleted:
                order.shipped = True
                keys = ("_shipment_provider", "_tracking_number", "_tracking_url")
                _track(order, *map(parcel.meta, keys))
    return order


def _is_own(record: Purchase, owner: str, accounts: Collection[int] = ()) -> bool:
    if account := account_id(owner):
        own = record.customer_id == account
    else:
        own = customer(record.billing.email) == owner or record.customer_id in accounts
    return own and record.status not in _NO_ORDERS


def _order(record: Purchase) -> Order:
    on_delivery = record.payment_method == "cod" and record.status == "processing"
    paid = record.date_paid is not None and not on_delivery
    order = Order(
        key=str(record.id),
        number=record.number or str(record.id),
        status=record.status,
        items=[
            {"name": line.name, "sku": line.sku or None, "quantity": line.quantity}
            for line in record.line_items
        ],
        total=record.total,
        currency=record.currency or None,
        order_date=record.date_created.date() if record.date_created else None,
        paid=paid,
        pays_later=on_delivery or (record.status == "on-hold" and not paid),
        payment_url=record.payment_url if record.needs_payment else None,
        refunded=sum((abs(r.total) for r in record.refunds if r.total), Decimal(0)) or None,
    )
    parcels = record.meta("_wc_shipment_tracking_items")  # the Shipment Tracking plugins
    parcels = list(parcels.values()) if isinstance(parcels, dict) else parcels
    for parcel in parcels if isinstance(parcels, list) else ():
        if isinstance(parcel, dict):
            carrier = parcel.get("custom_tracking_provider") or parcel.get("tracking_provider")
            _track(
                order, carrier, parcel.get("tracking_number"), parcel.get("custom_tracking_link")
            )
    return order


def _track(order: Order, carrier: object, number: object, address: object) -> None:
    """Of several parcels, the last one stands."""
    if number:
        order.carrier, order.tracking_number = text(carrier) or None, text(number)
        order.tracking_url = link(address)
