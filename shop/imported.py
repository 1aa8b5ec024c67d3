"""The backend of a shop that was imported from files: the copy is all that we know."""

from dataclasses import fields

import sqlalchemy as sa

from shop import notices
from shop.backend import Family, Order
from shop.database import ShopError, reading, utc_now, writing
from shop.schema import cancellations, orders, state

_IS_DEMO = sa.select(state.c.demo).scalar_subquery().label("demo")
_ORDERS = sa.select(orders, cancellations, _IS_DEMO).outerjoin(
    cancellations, cancellations.c.order_key == orders.c.key
)


class ImportedShop:
    def current(self, families: list[Family]) -> list[Family]:
        return families

    def order(self, email: str, number: str) -> Order | None:
        return next(iter(_read(email, orders.c.key == number)), None)

    def orders(self, email: str) -> list[Order]:
        return _read(email)

    def cancel(self, order: Order, reason: str, call_key: str | None) -> bool:
        with writing() as db:
            row = db.execute(_ORDERS.where(orders.c.key == order.key)).mappings().first()
            if (status := _order(row).status if row else "unknown") != order.status:
                raise ShopError(f"Order {order.number} cannot be cancelled: it is now {status}.")
            if row and row["reason"]:
                raise ShopError(f"The staff already have the request to cancel {order.number}.")
            db.execute(
                cancellations.insert().values(
                    order_key=order.key, reason=reason, call_key=call_key, created_at=utc_now()
                )
            )
            notices.queue(db, order_key=order.key)
            demo = db.scalar(sa.select(state.c.demo))
        notices.deliver()
        return bool(demo)  # there, this database is the shop

    def cancelled_by(self, order: Order) -> str | None:
        with reading() as db:
            c = cancellations.c
            key: str | None = db.scalar(sa.select(c.call_key).where(c.order_key == order.key))
        return key


def _read(email: str, *which: sa.ColumnElement[bool]) -> list[Order]:
    o = orders.c
    query = _ORDERS.where((o.email == email) | (o.account_email == email), *which).order_by(
        o.order_date.desc().nulls_last(), sa.func.length(o.key).desc(), o.key.desc()
    )
    with reading() as db:
        return list(map(_order, db.execute(query).mappings()))


def _order(row: sa.RowMapping) -> Order:
    order = Order(**{each.name: row[each.name] for each in fields(Order) if each.name in row})
    # A cancellation made here outranks the imported status, until that says it came too late.
    if row["reason"] and order.status not in ("shipped", "completed", "refunded"):
        order.unconfirmed = order.status != "cancelled" and not row["demo"]
        order.status = "cancelled"
    return order
