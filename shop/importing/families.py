"""A table's products, with each platform's way of tying variants to a parent."""

import re
from collections import defaultdict
from itertools import pairwise

from shop.importing import details, values, wix
from shop.importing.cells import Row
from shop.importing.formats import COMBINATIONS, GOOGLE, MAGENTO, MONEY, PLAIN, SHOPIFY, SPREE, WIX
from shop.importing.rows import NO_PRICE, Entry, entry, sku_key, source_id
from shop.importing.tables import Table
from shop.schema import Product
from shop.text import words

_SHARED = {"name", "brand", "category", "description", "visible", "hidden", "status"}
_SHARED |= {"long_description", "tags", "url", "image", "attribute_list"}
_OF_THE_WHOLE = {"name", "brand", "category", "description", "long_description", "tags", "url"}
_OF_THE_WHOLE |= {"image", "hidden", "currency", "before_tax", "parent_categories"}


def entries(table: Table) -> list[Entry]:
    rows = _in_one_currency(table)
    if table.format in (SHOPIFY, SPREE):
        return _by_handle(table, rows)
    if table.format is WIX:
        return _by_handle(table, wix.spelled_out(rows))
    if table.format is GOOGLE:
        return _by_item_group(table, rows)
    if table.format is MAGENTO:
        return _by_list_of_children(table, rows)
    if table.format is PLAIN:
        _complete_names(rows)
    found = [_by_parent_column(table, row) for row in rows]
    if "option_names" in table.layout.columns and table.format is not COMBINATIONS:
        _fill_open_choices(table, rows, found)
    return found


def _fill_open_choices(table: Table, rows: list[Row], found: list[Entry]) -> None:
    """A WooCommerce variation of "any size" leaves that blank, and comes in all its parent's."""
    offered = {
        reference: each.product.attributes
        for each in found
        if not each.parent
        for reference in (each.product.source_id, sku_key(each.product.sku or ""))
    }
    for row, each in zip(rows, found, strict=True):
        if isinstance(each.parent, str) and (parents := offered.get(each.parent)):
            for name in parents.keys() & set(row.each("option_names")):
                each.product.attributes.setdefault(name, parents[name])


def _complete_names(rows: list[Row]) -> None:
    """A typed list names a product once for all its sizes, or names two alike."""
    for above, row in pairwise(rows):
        sized = row.keys() & above.keys() & {"options", "measure"}
        if sized and "name" not in row and "parent" not in row and row.number == above.number + 1:
            row.update({k: above[k] for k in _SHARED if k in above and k not in row})
    namesakes = defaultdict(list)
    for row in rows:
        if "name" in row and ("brand" in row or "measure" in row):
            namesakes[row["name"].lower(), row["options"]].append(row)
    for group in namesakes.values():
        telling = [k for k in ("brand", "measure") if len({row[k] for row in group}) > 1]
        for row in group:
            details = " ".join(cell for k in telling for cell in row.each(k))
            row["name"] = named_with_options(row["name"], details)


def _in_one_currency(table: Table) -> list[Row]:
    """Spree repeats a product for each currency, and gives its details only once."""

    def identity(row: Row) -> tuple[str, str]:
        return row["handle"], row["sku"] or row["options"] + row["name"]

    named = table.money.currency_of
    foreign = {row.number for row in table.rows if named(row) not in (None, table.currency)}
    if not foreign:
        return table.rows
    ours = {identity(row): row for row in table.rows if row.number not in foreign}
    kept = []
    for row in table.rows:
        if row.number in foreign and (twin := ours.get(identity(row))):
            twin.update({k: v for k, v in row.items() if k not in (*twin, *MONEY, "currency")})
            why = f"the same product in {named(row)} (see --currency)"
            table.remark("Skipped", why, row.number)
        else:
            kept.append(row)
    return kept


def _by_parent_column(table: Table, row: Row) -> Entry:
    """WooCommerce, PrestaShop and plain lists: a variant names its parent."""
    found = entry(table, row)
    product, parent = found.product, row["parent"]
    if "parent_id" in row or parent.startswith("id:"):
        found.parent = source_id(table, row["parent_id"] or parent.removeprefix("id:").strip())
    elif parent and parent != "0" and parent != product.sku:
        found.parent = sku_key(parent)
    elif table.format is COMBINATIONS or row["type"].startswith("variation"):
        found.problem = found.problem or "it is a variant, and names no parent"
    elif table.format is PLAIN:
        summed = row is table.rows[-1] and row["sku"].isdigit()  # with the other columns
        if values.is_total(row["name"]) and (summed or not product.sku):
            found.problem = "it is a total"
        product.name = named_with_options(product.name, product.options) if product.name else ""
    else:
        product.options = ""  # a parent lists the options of all its variants
    return found


def named_with_options(name: str, options: str) -> str:
    if not options or set(words(options)) <= set(words(name)):
        return name
    return f"{name} - {options}"


def _by_handle(table: Table, rows: list[Row]) -> list[Entry]:
    """Shopify, Spree and Wix: a product's rows share a handle, and the first has its details."""
    groups: dict[str, list[Row]] = defaultdict(list)
    blank_is_no = table.format is SHOPIFY and "tracker" in table.layout.columns
    pictures: dict[str, str] = {}
    for row in rows:
        if row.keys() & {"name", "price", "sku", "options"} or row.problem:  # else only an image
            groups[row["handle"] or row["name"] or row["sku"]].append(row)
        if "image" in row:
            pictures.setdefault(row["handle"], row["image"])
        # A shop that does not count a product exports 0 for it, and sells it all the same.
        if values.is_yes(row["tracker"]) is False or (blank_is_no and not row["tracker"]):
            _untracked(row)
    result = []
    for handle, group in groups.items():
        for row in group[1:]:  # Shopify names the options once
            if "option_names" in group[0]:
                row.setdefault("option_names", group[0]["option_names"])
        if handle in pictures:
            group[0]["image"] = pictures[handle]
        members = [entry(table, row) for row in group]
        head = next((member for member in members if member.product.name), members[0])
        identifier = source_id(table, handle)
        stands_apart = len(members) == 1 or table.format is SPREE or head.unpriced == NO_PRICE
        if stands_apart and not head.product.options:
            parent = head
        else:  # the first row is a variant too
            shared = Product(**{name: getattr(head.product, name) for name in _OF_THE_WHOLE})
            parent = Entry(table, head.number, shared, unpriced=NO_PRICE)
            parent.problem = None if _says_if_shown(group[members.index(head)]) else head.problem
            result.append(parent)
        parent.product.source_id = identifier
        parent.product.attributes = details.together(each.product.attributes for each in members)
        for row, member in zip(group, members, strict=True):
            if member is not parent:
                member.parent, own = parent, member.product
                own.name = own.description = own.long_description = own.tags = ""
                own.url = None
                if table.format is SHOPIFY:  # its other pictures are the whole product's gallery
                    own.image = details.picture(table, row, "variant_image")
        result += members
    return result


def _by_item_group(table: Table, rows: list[Row]) -> list[Entry]:
    """Google: each variant is a whole item. Those of one group and title get a parent."""
    groups: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for row in rows:
        if "sale_starts" in row:  # "2027-01-01T00:00+0100/2027-01-31T23:59+0100"
            row["sale_starts"], _, row["sale_ends"] = map(
                str.strip, row["sale_starts"].partition("/")
            )
            if not row["sale_ends"]:
                row.problem = "its sale_price_effective_date is not two dates with a slash between"
        if "subscription" in row:
            row.problem = "it comes with a subscription, so its price is not all that is paid"
        if row["parent_categories"].isdigit():  # a number in Google's own list
            del row["parent_categories"]
        groups[row["handle"] or f"row {row.number}", row["name"]].append(entry(table, row))
    found = []
    for (handle, name), members in groups.items():
        first = members[0]
        if len(members) > 1:
            shared = Product(**{each: getattr(first.product, each) for each in _OF_THE_WHOLE})
            shared.source_id, shared.hidden = source_id(table, f"{handle}/{name}"), False
            shared.attributes = details.together(each.product.attributes for each in members)
            found.append(parent := Entry(table, first.number, shared, unpriced=NO_PRICE))
            for member in members:
                member.parent = parent
        found += members
    return found


def _says_if_shown(row: Row) -> bool:
    return not row.problem and None not in map(values.is_shown, filter(None, row.each("visible")))


def _untracked(row: Row) -> None:
    if not re.match("0*[1-9]", row["quantity"]):
        row.pop("quantity", None)
    row.pop("backorders", None)
    row["in_stock"] = "1"


def _by_list_of_children(table: Table, rows: list[Row]) -> list[Entry]:
    """Magento: a parent lists its variants, which are not shown by themselves."""
    in_default_view = {row["sku"] for row in rows if "store_view" not in row}
    found: list[tuple[Row, Entry]] = []
    for row in rows:
        if "store_view" in row and row["sku"] in in_default_view:
            table.remark("Skipped", "another store view of a product", row.number)
            continue
        if row["tracker"] == row["default_tracker"] == "0":
            _untracked(row)
        if row["default_backorders"] == "1":  # the store's setting holds, which is not exported
            row.pop("backorders", None)
        elif row["backorders"] == "2":  # allowed, and the customer is told
            row["backorders"] = "1"
        found.append((row, each := entry(table, row)))
        each.product.options = ""
        if row["type"] in ("bundle", "grouped"):
            each.problem = f"the price of a {row['type']} product depends on its parts"
    by_sku = {row["sku"]: each for row, each in found}
    for row, parent in found:
        variants = []
        for child in filter(None, row["children"].split("|")):
            facts = dict(fact.partition("=")[::2] for fact in child.split(","))
            variant = by_sku.get(facts.pop("sku", "").strip())
            if variant and not variant.parent and not parent.product.hidden:
                variant.parent = parent
                variant.product.options = " ".join(
                    value for name, value in facts.items() if name not in ("default", "price")
                )
                variants.append(variant.product.attributes)
        if variants:
            parent.product.attributes = details.together(variants) | parent.product.attributes
    for row, each in found:
        if row["visibility"].lower() in ("not visible individually", "1"):
            each.product.hidden |= not each.parent
            each.product.url = None  # it has no page of its own
    return [each for _, each in found]
