"""What the tools need of a shop. The imported copy fills it, and so does each live platform."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any, Protocol

from shop.database import ShopError
from shop.pages.sections import Section
from shop.schema import Product


@dataclass
class Family:
    """A product, and its variants if it has any."""

    product: Product
    variants: list[Product] = field(default_factory=list)
    pooled: frozenset[str] = frozenset()
    """The keys of the variants whose count is the product's own, which they share."""


@dataclass(kw_only=True)
class Order:
    key: str
    """What the backend knows it by."""
    number: str
    """What the customer knows it by."""
    status: str
    items: list[dict[str, Any]]
    total: Decimal | None
    currency: str | None
    order_date: date | None
    delivery_date: date | None = None
    carrier: str | None = None
    tracking_number: str | None = None
    tracking_url: str | None = None
    paid: bool = False


class UnreachableError(ShopError):
    """The shop gave no usable answer. The message is for the customer, `cause` for the owner."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(
            "The shop cannot be reached right now, so its prices, stock and orders are unknown."
            " Nothing was changed. Ask the customer to try again later.",
            code="SHOP_UNREACHABLE",
        )
        self.cause, self.status = cause, status


class NotPermittedError(ShopError):
    """The shop lets us read and not write. Nothing took effect."""


class Backend(Protocol):
    def current(self, families: list[Family]) -> list[Family]:
        """These indexed products as they are now, without those that are gone."""

    def order(self, email: str, number: str) -> Order | None:
        """The order, if it is this customer's. `number` is as `order_key` gives it."""

    def orders(self, email: str) -> list[Order]:
        """The customer's own, newest first."""

    def cancel(self, order: Order, reason: str, call_key: str | None) -> bool:
        """Cancel an order that was just read. False where staff still have to carry it out."""

    def cancelled_by(self, order: Order) -> str | None:
        """The key of the call that cancelled it, where that is known."""


class LiveBackend(Backend, Protocol):
    url: str

    def inspect(self) -> dict[str, Any]:
        """Check the address and keys. Returns the `facts` to keep, which have the currency."""

    def catalogue(self, progress: Callable[[str], None]) -> Iterator[Family]:
        """Every product, once."""

    def pages(self) -> list[Section] | None:
        """The site's pages, or None where it does not give them out."""
