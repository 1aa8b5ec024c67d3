"""Choosing and sorting products by the price that holds now."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal

import sqlalchemy as sa

from tools.shop.offers import Sort, Wanted, inherit, price_now
from tools.shop.schema import Product, products
from tools.shop.search import Index

_PRICING = ("price", "surcharge", "sale_price", "sale_percent", "sale_starts", "sale_ends")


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

    def _priced(self) -> tuple[datetime, list[Decimal], list[int], set[int]]:
        """Until when it holds; the prices, and whose they are; what is on sale."""
        now = datetime.now()
        turns = (m for p in self._reduced.values() for m in (p.sale_starts, p.sale_ends) if m)
        until = min((moment for moment in turns if moment >= now), default=datetime.max)
        reduced = [(x, i) for i, p in self._reduced.items() if (x := price_now(p)) is not None]
        on_sale = {i for price, i in reduced if price != self._reduced[i].price}
        rows = sorted(self._steady + reduced)
        return until, [price for price, _ in rows], [i for _, i in rows], on_sale

    def within(self, wanted: Wanted) -> list[int]:
        """The products and variants at such a price, cheapest first."""
        if datetime.now() >= self._table[0]:
            self._table = self._priced()
        _, prices, positions, on_sale = self._table
        start = bisect_left(prices, wanted.lowest or 0)
        end = len(prices) if wanted.highest is None else bisect_right(prices, wanted.highest)
        found = positions[start:end]
        return [i for i in found if i in on_sale] if wanted.on_sale else found

    def ordered(self, fits: set[int], wanted: Wanted, sort: Sort) -> Iterator[int]:
        """A product with variants stands where its cheapest or dearest one does."""
        priced, seen = self.within(wanted), set()
        parent = self._index.parent
        for i in priced if sort == "cheapest" else reversed(priced):
            shown = i if i in fits else parent.get(i)
            if shown in fits and shown not in seen:
                seen.add(shown)
                yield shown
