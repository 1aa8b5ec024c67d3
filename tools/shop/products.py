"""The tools that read the catalogue. Anyone may use them."""

import re
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from langchain_core.tools import tool
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from callgate import ToolError, policy
from shop import settings
from shop.backend import Backend
from shop.database import reading
from shop.indexing import index_of, overview_of, shelves_of
from shop.offers import Choice, Sort, Wanted, about, families_of, links, narrowed, offer, total
from shop.platforms import backend_of
from shop.search import FILLER
from shop.text import words

CANDIDATES_SHOWN = 8
MAX_QUANTITY = 1_000_000
_AGAIN = "Call once more, with a synonym in the catalogue's language. Else say it was not found."
_SPARE = 5  # read beyond the limit, since a live shop may have hidden or repriced some
# The results of one search share these.
_DETAILS_CHARS, _ATTRIBUTES = 1_500, 40
# A model may leave the customer's words about the price in the query.
_AMOUNT = r" \$?(\d{1,9}(?:[.,]\d\d)?)"
_CURRENCY = r" ?(?:z[lł]\w*|pln|eur\w*|usd|gbp|dollars|pounds|[€$£])(?!\w)"
_AT_MOST = re.compile(
    rf"(?i)\b(?:under|below|poni[zż]ej|(?:do|up to)(?= [\d.,]+{_CURRENCY}))"
    rf"{_AMOUNT}(?:{_CURRENCY}|$)"
)
_SALE = re.compile(r"(?i)\b(?:on sale|sales?|discount\w*|promo[ct]\w*|przecen\w*|wyprzeda\w*)\b")
_ON_SALE = re.compile(r"(?i)\b(?:on sale|w promocji)\b")
_ORDERING = re.compile(r"(?i)\b(?:cheap\w*|dearest|most expensive|naj(?:ta[nń]|dro[zż])sz\w*)\b")
_ANYTHING = FILLER.union(
    words(
        "all any anything do everything have item items now product products there what whats you"
        " co coś jakie jakieś produkt produkty teraz wszystko"
    )
)


class ProductArguments(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    product: str = Field(
        min_length=1, max_length=600, description="Its name or SKU.", examples=["monitor 27"]
    )


class PriceArguments(ProductArguments):
    quantity: int = Field(
        default=1, ge=1, le=MAX_QUANTITY, description="How many they want to buy.", examples=[3]
    )

    @field_validator("quantity", mode="before")
    @classmethod
    def _one_if_null(cls, given: object) -> object:
        """Models send null for an argument that they do not need."""
        return 1 if given is None else given


class SearchArguments(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    query: str = Field(
        default="", max_length=600, description="A few words, or empty.", examples=["cable"]
    )
    max_results: int = Field(default=5, ge=1, le=20, description="How many.", examples=[5])
    category: str | None = Field(
        default=None, max_length=600, description="Only if named.", examples=["audio"]
    )
    min_price: float | None = Field(default=None, ge=0, description="From.", examples=[50])
    max_price: float | None = Field(default=None, ge=0, description="Up to.", examples=[200])
    on_sale: bool = Field(default=False, description="Only reduced ones.", examples=[True])
    sort: Sort = Field(default="relevance", examples=["cheapest"])

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Models send null for the filters that they do not want."""
        return {name: value for name, value in given.items() if value is not None}


@policy(read_only=True)
@tool(args_schema=PriceArguments)
def get_price(product: str, quantity: int = 1) -> dict[str, Any]:
    """Get one product's price, and the total for a quantity of it.

    Call for each to compare or sum. Not for delivery.
    """
    return _look_up(product, quantity)


@policy(read_only=True)
@tool(args_schema=ProductArguments)
def check_stock(product: str) -> dict[str, Any]:
    """Check if one product is available, and how many are left. Not for orders."""
    return _look_up(product)


@policy(read_only=True)
@tool(args_schema=SearchArguments)
def search_products(
    query: str = "",
    max_results: int = 5,
    category: str | None = None,
    min_price: float | None = None,
    max_price: float | None = None,
    on_sale: bool = False,
    sort: Sort = "relevance",
) -> dict[str, Any]:
    """List products of one kind, by feature, budget or sale. Not for prices or comparisons."""
    query, wanted = _without_price_words(query, min_price, max_price, on_sale, sort)
    with reading() as db:
        shop, shelves = _catalogue(db), shelves_of(db)
        spare = _SPARE if wanted or sort != "relevance" else 0
        found = shelves.search(query, category or "", wanted, sort, max_results + spare)
        if found.fit == "none" and not category:
            found = index_of(db).several(query) or found
        stored, known = families_of(db, found.keys), overview_of(db)
    now = narrowed(found.keys, shop.current(stored), wanted)
    if sort != "relevance":
        now.sort(key=lambda each: each.rank(sort))
    shown = now[:max_results]
    results = [
        offer(each)
        | links(each, query, _ATTRIBUTES // len(shown))
        | about(each, query, _DETAILS_CHARS // len(shown))
        for each in shown
    ]
    if not results:
        note = "No such products at this price or on sale." if wanted else "No products found."
        unknown_words = found.fit == "none" and (query or category)
        return {"results": [], "note": f"{note} {_AGAIN}" if unknown_words else note} | known
    if found.fit == "none":
        note = f"No exact match. These are only similar. {_AGAIN}"
        return {"results": results, "note": note} | known
    return {"results": results, "total": found.total - (len(found.keys) - len(now))}


def _without_price_words(
    query: str, lowest: float | None, highest: float | None, on_sale: bool, sort: Sort
) -> tuple[str, Wanted]:
    if said := _AT_MOST.search(query):
        query = _AT_MOST.sub(" ", query)
        highest = float(said[1].replace(",", ".")) if highest is None else highest
    rest = _SALE.sub(" ", query)
    if on_sale or (rest != query and (_ANYTHING.issuperset(words(rest)) or _ON_SALE.search(query))):
        query, on_sale = rest, True
    if sort != "relevance":
        query = _ORDERING.sub(" ", query)
    if lowest and highest is not None and lowest > highest:
        raise ToolError("min_price is above max_price.")
    bounds = (None if each is None else Decimal(str(each)) for each in (lowest or None, highest))
    query = "" if _ANYTHING.issuperset(words(query)) else query
    return query, Wanted(next(bounds), next(bounds), on_sale)


def _look_up(product: str, quantity: int | None = None) -> dict[str, Any]:
    with reading() as db:
        shop, index = _catalogue(db), index_of(db)
        found = index.find(product, CANDIDATES_SHOWN)
        several = index.several(product) if found.fit == "none" else None
        found = several or found
        stored, known = families_of(db, found.keys), overview_of(db)
    now = narrowed(found.keys, stored if found.fit == "none" else shop.current(stored), Wanted())
    if found.fit == "none" or not now:
        similar = "; ".join(each.product.full_name for each in now[:3])
        others = f" Other products: {similar}." if similar else ""
        raise ToolError(f"Product not found.{_in_words(known)}{others}", code="PRODUCT_NOT_FOUND")
    if several:
        return {"results": [_with_total(each, quantity) | links(each) for each in now]}
    if found.fit == "clear":
        return _with_total(now[0], quantity, detail=True) | links(now[0])
    offers = [offer(each) for each in now]
    result = {"note": "No single match. Ask which one is meant.", "candidates": offers}
    return result | ({"matches": found.total} if found.total > len(found.keys) else {})


def _in_words(known: dict[str, Any]) -> str:
    """An error is only a text."""
    said = f" {_AGAIN}"
    if "language" in known:
        said += f" It is in {known['language']}."
    if "categories" in known:
        said += f" Its categories are {'; '.join(known['categories'])}."
    return said


def _with_total(choice: Choice, quantity: int | None, *, detail: bool = False) -> dict[str, Any]:
    """Only a single price has a total. The result's own `quantity` is the stock."""
    found = offer(choice, detail=detail)
    if not quantity or found.get("price") is None or "price_from" in found:
        return found
    found["total"] = total(choice, quantity) or found["price"] * quantity
    return found | ({"total_for": quantity} if quantity > 1 else {})


def _catalogue(db: sa.Connection) -> Backend:
    if settings.get(db, "connection") and not settings.get(db, "synced"):
        raise ToolError("The shop's products are not loaded yet (callgate shop sync).")
    return backend_of(db)
