"""Choosing and sorting products by the price that holds now."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal

import sqlalchemy as sa

from shop.offers import Sort, Wanted, inherit, price_now
from shop.postings import Stored
from shop.schema import Product, products
from shop.search import Index

_PRICING = ("price", "surcharge", "sale_price", "sale_percent", "sale_starts", "sale_ends")
_ALWAYS = 0


class PriceList:
    """What can be bought, by its position in the index, in the order of its price.

    A product with a sale stands in it twice, and each price has the term in which it holds:
    during or outside some dates, or always.
    """

    def __init__(self, stored: Stored, index: Index) -> None:
        self._parent = index.parent
        self._prices: list[str] = stored["prices"]
        self._owners: Sequence[int] = stored["owners"]
        self._terms: Sequence[int] = stored["terms"]
        self._dates = [tuple(map(datetime.fromisoformat, pair)) for pair in stored["dates"]]

    @staticmethod
    def build(db: sa.Connection, index: Index, position: dict[str, int]) -> Stored:
        rows: list[tuple[Decimal, int, int]] = []
        dates: dict[tuple[datetime, datetime], int] = {}
        query = sa.select(products.c.key, *(products.c[name] for name in _PRICING))
        parents: dict[int, Product] = {}
        for key, *pricing in db.execute(query.order_by(products.c.parent_key.is_not(None))):
            if (i := position.get(key)) is None:
                continue
            product = Product(**dict(zip(_PRICING, pricing, strict=True)))
            if i in index.children:
                parents[i] = product
                continue
            if i in index.parent:
                product = inherit(product, parents[index.parent[i]])
            if product.price is None:
                continue
            sale = _on_sale(product)
            if sale is None or sale == product.price:
                rows.append((product.price, i, _ALWAYS))
                continue
            span = product.sale_starts or datetime.min, product.sale_ends or datetime.max
            during = 2 * dates.setdefault(span, len(dates)) + 1
            rows += [(sale, i, during), (product.price, i, during + 1)]
        rows.sort()
        return {
            "prices": [str(price) for price, _, _ in rows],
            "owners": array("i", (owner for _, owner, _ in rows)),
            "terms": array("i", (term for _, _, term in rows)),
            "dates": [[moment.isoformat() for moment in span] for span in dates],
        }

    def ordered(self, fits: set[int], wanted: Wanted, sort: Sort) -> list[int]:
        """Those that can be had at such a price. A product comes once for each fitting variant."""
        now = datetime.now()
        holds = [not wanted.on_sale]  # by term
        for starts, ends in self._dates:
            running = starts <= now <= ends
            holds += [running, not running and not wanted.on_sale]
        start, end = bisect_left(self._prices, wanted.lowest or 0, key=Decimal), len(self._prices)
        if wanted.highest is not None:
            end = bisect_right(self._prices, wanted.highest, key=Decimal)
        found = []
        for owner, term in zip(self._owners[start:end], self._terms[start:end], strict=True):
            if holds[term]:
                if owner in fits:
                    found.append(owner)
                if (parent := self._parent.get(owner, -1)) in fits:
                    found.append(parent)
        return found[::-1] if sort == "dearest" else found


def _on_sale(product: Product) -> Decimal | None:
    """Its price while its sale runs."""
    if product.sale_price is None and not product.sale_percent:
        return None
    return price_now(replace(product, sale_starts=None, sale_ends=None))
