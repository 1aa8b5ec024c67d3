"""Choosing and sorting products by the price that holds now."""

from bisect import bisect_left, bisect_right
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from shop.offers import Sort, Wanted, inherit, price_now
from shop.schema import Product, products
from shop.search import Index

_PRICING = ("price", "surcharge", "sale_price", "sale_percent", "sale_starts", "sale_ends")


class _Table(NamedTuple):
    until: datetime
    """When a sale next starts or ends."""
    prices: list[Decimal]
    owners: NDArray[np.intp]
    """For each price, the position of what has it, and of its parent or -1."""
    on_sale: NDArray[np.bool_]


class PriceList:
    """What can be bought, by its position in the index, in the order of its price now."""

    def __init__(self, db: sa.Connection, index: Index) -> None:
        self._index = index
        self._steady: list[tuple[Decimal, int]] = []
        self._reduced: dict[int, Product] = {}
        query = sa.select(products.c.key, *(products.c[name] for name in _PRICING))
        parents: dict[int, Product] = {}
        for key, *pricing in db.execute(query.order_by(products.c.parent_key.is_not(None))):
            if (i := index.position.get(key)) is None:
                continue
            product = Product(**dict(zip(_PRICING, pricing, strict=True)))
            if i in index.children:
                parents[i] = product
                continue
            if i in index.parent:
                product = inherit(product, parents[index.parent[i]])
            if product.sale_price is not None or product.sale_percent:
                self._reduced[i] = product
            elif product.price is not None:
                self._steady.append((product.price, i))
        self._steady.sort()
        self._table = self._priced()

    def _priced(self) -> _Table:
        now = datetime.now()
        turns = (m for p in self._reduced.values() for m in (p.sale_starts, p.sale_ends) if m)
        until = min((moment for moment in turns if moment >= now), default=datetime.max)
        reduced = [(x, i) for i, p in self._reduced.items() if (x := price_now(p)) is not None]
        rows = sorted(self._steady + reduced)
        sales = {i for price, i in reduced if price != self._reduced[i].price}
        owners = [(i, self._index.parent.get(i, -1)) for _, i in rows]
        return _Table(
            until,
            [price for price, _ in rows],
            np.array(owners, dtype=np.intp).reshape(-1, 2),
            np.array([i in sales for _, i in rows], dtype=bool),
        )

    def ordered(self, fits: set[int], wanted: Wanted, sort: Sort) -> list[int]:
        """Those that can be had at such a price. A product comes once for each fitting variant."""
        if datetime.now() >= self._table.until:
            self._table = self._priced()
        _, prices, owners, on_sale = self._table
        start = bisect_left(prices, wanted.lowest or 0)
        end = len(prices) if wanted.highest is None else bisect_right(prices, wanted.highest)
        owners = owners[start:end][on_sale[start:end] if wanted.on_sale else slice(None)]
        asked = np.zeros(len(self._index.rows) + 1, dtype=bool)  # the last stands for no parent
        asked[np.fromiter(fits, np.intp, len(fits))] = True
        found: list[int] = owners[asked[owners]].tolist()
        return found[::-1] if sort == "dearest" else found
