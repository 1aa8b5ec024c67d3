"""What the tools need of a shop. The imported copy fills it, and so does each live platform."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any, Protocol

from shop.database import ShopError
from shop.pages.sections import Section
from shop.schema import Product

DELIVERY = "shipping zones"


@dataclass
class Family:
    """A product, and its variants if it has any."""

    product: Product
    variants: list[Product] = field(default_factory=list)
    pooled: frozenset[str] = frozenset()
    """The keys of the variants whose count is the product's own, which they share."""
    totals: dict[str, Callable[[int], Decimal]] = field(default_factory=dict)
    """By key, what the cart charges for a count. Without it, that is the count times the price."""


@dataclass(frozen=True, kw_only=True)
class Page:
    """A published page or post of a live shop's site."""

    id: int
    kind: str
    title: str
    url: str
    by_default: bool
    """Whether it is read unless the owner says otherwise."""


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
    pays_later: bool = False
    """Placed and not paid for yet: by a bank transfer, or in cash on delivery."""
    payment_url: str | None = None
    refunded: Decimal | None = None
    shipped: bool = False
    """A parcel has left, whatever the status says. A tracking number says so too."""
    unconfirmed: bool = False
    """Cancelled only in our copy: the shop's own data does not say so yet."""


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

    def order(self, owner: str, number: str, /) -> Order | None:
        """The order, if it is this address's or account's. `number` is as `order_key` gives it."""

    def orders(self, owner: str, /) -> list[Order]:
        """The customer's own, newest first."""

    def cancel(self, order: Order, reason: str, call_key: str | None) -> bool:
        """Cancel an order that was just read. False where staff still have to carry it out."""

    def cancelled_by(self, order: Order) -> str | None:
        """The key of the call that cancelled it, where that is known."""


class LiveBackend(Backend, Protocol):
    url: str

    def check_keys(self) -> None:
        """Raise `UnreachableError` if this process lacks them. Makes no request."""

    def inspect(self) -> dict[str, Any]:
        """Check the address and keys. Returns the `facts` to keep, which have the currency."""

    def catalogue(self, progress: Callable[[str], None]) -> Iterator[Family]:
        """Every product, once."""

    def products(self, ids: Collection[int]) -> dict[str, Family | None]:
        """These products by their keys, with None for those that are gone."""

    def pages(self, *, posts: bool = False) -> list[Page] | None:
        """The site's pages, or None where it does not give them out."""

    def sections(self, chosen: list[Page]) -> list[Section]:
        """The text of these pages."""

    def delivery(self) -> list[Section]:
        """What delivery costs. Their source is `DELIVERY`."""
