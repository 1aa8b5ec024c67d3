"""Signs that a layout we do not know keeps part of its prices where we do not read."""

import re

from shop.database import ShopError
from shop.importing.cells import Row, cell
from shop.importing.formats import PLAIN
from shop.importing.layouts import Layout, Options, plain
from shop.importing.terms import CURRENCY
from shop.text import one_line, shorten

ABOUT_A_SALE = re.compile(r"\b(promo\w*|rabat\w*|znizk\w+|wyprzed\w+|discount\w*|sale|special)\b")
_CHANGES_A_PRICE = re.compile(
    r"\b(surcharge|upcharge|supplement|extra|additional|adjust\w+|modifier|difference|fees?|deposit"
    r"|reduction|doplat\w+|kaucj\w+|obnizk\w+|przecen\w+|aufpreis|markdown|(percent|amount) off)\b"
    r"|^(offer|clearance)$"
)
_A_PRICE = re.compile(r"\b(prices?|cen[ay]|\w*preis|prix|prezzo|precio)\b")
_OF_VARIANTS = re.compile(r"\b(variants?|variations?|options?|warian\w+|opcj\w+|kombinacj\w+)\b")
# What the shop itself pays, or charges apart from the product.
_OTHER_DEALINGS = re.compile(
    r"\b(purchase|buy\w*|wholesale|trade|supplier|ship\w+|delivery|zakup\w*|hurt\w*|dostaw\w+"
    r"|wysyl\w+)\b"
)
_FOR_COMPARISON = re.compile(
    r"\b(cost|msrp|rrp|list|compare|lowest|net|tax|vat|katalog\w+|suger\w+|najnizsz\w+|netto"
    r"|(per|za) (k?g|m?l|100))\b"
)
# Such a column is unread only because a better one is there, or the owner said so.
_KNOWN = re.compile(
    "|".join(
        PLAIN.columns[name].replace(", ", "|")
        for name in ("price", "old_price", "sale_price", "discount_percent")
    )
)
_AMOUNT = re.compile(r"\D{0,8}\d[\d ,]*(\.\d*)?(,\d*)?\D{0,4}|.*\d ?%.*")
_VARIANTS_BELOW = (
    "the next row has its code and no name, and may be a variant at another price."
    " Name the column that tells them apart with --map options=HEADER"
)


class Doubts:
    """Is shown every row of a table, in order."""

    def __init__(self, layout: Layout, options: Options) -> None:
        self._layout = layout
        self._unknown = layout.format is PLAIN
        read = {i for found in layout.columns.values() for i in found} | layout.ignored
        names = {i: plain(h) for i, h in enumerate(layout.headers) if i not in read}
        self._watched: dict[int, bool] = {}
        """The unread columns that may bear on a price, and whether they do so by a figure."""
        for i, name in names.items() if self._unknown else ():
            if _OTHER_DEALINGS.search(name) or _KNOWN.fullmatch(name):
                continue
            if ABOUT_A_SALE.search(name) or _CHANGES_A_PRICE.search(name):
                self._watched[i] = True
            elif _A_PRICE.search(name):
                if "price" not in options.mapping and not _FOR_COMPARISON.search(name):
                    self._watched[i] = True
            elif _OF_VARIANTS.search(name) and "options" not in layout.columns:
                self._watched[i] = False
        self._filled: list[int] = []
        self._above: tuple[Row, str] | None = None

    def see(self, row: Row, cells: list[str]) -> None:
        if not self._unknown:
            return
        for i, by_figure in list(self._watched.items()):
            text = cell(cells[i])
            if _is_figure(text) if by_figure else text and "name" not in row:
                self._filled.append(i)
                del self._watched[i]
        code = row["sku"] or cell(cells[0])
        if "name" in row:
            self._above = row, code
        elif self._above and code and code == self._above[1]:
            told_apart = row.keys() & {"options", "measure", "parent"}
            if not told_apart and any(_is_figure(cell(text)) for text in cells[1:]):
                self._above[0].problem = _VARIANTS_BELOW

    def check(self, name: str) -> None:
        headers = [shorten(one_line(self._layout.headers[i]), 100) for i in sorted(self._filled)]
        if headers:
            listed = ", ".join(f'"{header}"' for header in headers[:20])
            raise ShopError(
                f"{name}: this layout is not known, and {listed} may change what customers pay."
                " Name each with --map (sale_price, discount_percent, discount_amount, price or"
                f' options), or leave it out, as in --ignore "{headers[0]}".'
            )


def _is_figure(text: str) -> bool:
    """An amount other than 0, such as "15%", "+5.00" or "[ADD]5", and not "2 pockets"."""
    if len(text) > 100 or not re.search("[1-9]", text):
        return False
    return bool(_AMOUNT.fullmatch(text) or CURRENCY.search(text))
