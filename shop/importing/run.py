"""One import: read every file, write in one transaction, and report."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby, islice
from pathlib import Path
from tempfile import TemporaryFile

from shop import demo, indexing
from shop.database import ShopError, writing
from shop.importing import followed
from shop.importing.catalogue import save_products
from shop.importing.families import entries
from shop.importing.formats import COMBINATIONS, INVENTORY, INVENTORY_COLUMNS, SHOPIFY
from shop.importing.layouts import Options
from shop.importing.orders import save_orders
from shop.importing.spool import Spool
from shop.importing.tables import Table, read_tables
from shop.text import one_line, shorten

_LINES_SHOWN = 50
_RANGES_SHOWN = 20
_NO_STOCK = (
    "the file has no stock, as for any shop with several locations."
    " Import the file from Products, Inventory, Export with it"
)


def run_import(
    paths: list[Path],
    options: Options,
    *,
    dry_run: bool,
    retire: bool,
    progress: Callable[[str], None],
    feed: followed.Feed | None = None,
) -> list[str]:
    """Import the files, and return the lines of the report. `feed` is where they came from."""
    try:
        with TemporaryFile() as file:
            spool = Spool(file)
            tables = [
                table
                for path in dict.fromkeys(paths)
                for table in read_tables(path, options, spool, progress)
            ]
            _check_mapping(tables, options)
            report = _save(tables, spool, feed, dry_run=dry_run, retire=retire, progress=progress)
    except OSError as error:
        raise ShopError(f"The import could not use a temporary file: {error.strerror}.") from None
    if not dry_run:
        del tables  # large
        progress("Indexing")
        indexing.refresh()
    return report


def _save(
    tables: list[Table],
    spool: Spool,
    feed: followed.Feed | None,
    *,
    dry_run: bool,
    retire: bool,
    progress: Callable[[str], None],
) -> list[str]:
    of_orders = [table for table in tables if table.format.of_orders]
    of_stock = [table for table in tables if table.format in (INVENTORY, INVENTORY_COLUMNS)]
    of_products = [table for table in tables if table not in of_orders + of_stock]
    if retire and all(table.format is COMBINATIONS for table in of_products):
        raise ShopError("--retire-missing needs the files of your whole catalogue.")
    found = [entry for table in of_products for entry in entries(table)]
    for table in of_products:
        uncounted = "quantity" not in table.layout.columns and not of_stock
        if table.format is SHOPIFY and uncounted and any("tracker" in row for row in table.rows):
            table.remark("Warning", _NO_STOCK)
        table.rows = []  # read in full, and large

    progress("Checking" if dry_run else "Saving")
    with writing() as db, db.begin_nested() as changes:
        demo.remove(db)
        if feed:
            followed.check(db, feed)
        counts: dict[str, Counter[str]] = {}
        if of_products or of_stock:
            replaced = followed.keys(db) if feed and of_products else set()
            counts["Products"] = save_products(
                db, found, of_stock, spool, retire=retire, replaced=replaced
            )
        if of_orders:
            counts["Orders"] = save_orders(db, of_orders)
        if feed:
            followed.record(db, feed, {entry.product.key for entry in found})
        elif retire:  # a feed would bring its products back
            followed.stop(db)
        for entry in found:
            if entry.problem:
                entry.table.remark("Skipped", entry.problem, entry.number)
        used = {entry.table for entry in found if not entry.problem}
        for table in tables:
            if table not in used and {row.number for row in table.rows} <= _skipped(table):
                why = "; ".join(islice(_remarks(table, only="Skipped"), 3)) or "It has no rows."
                raise ShopError(f"{table.name} has no usable row, so nothing was imported. {why}")
        if dry_run:
            changes.rollback()

    report = [line for table in tables for line in _about(table)]
    for title, group in (("Products", of_products + of_stock), ("Orders", of_orders)):
        if (counted := counts.get(title)) is not None:
            report += _totals(title, counted, sum(len(_skipped(table)) for table in group))
    return [*report, "Dry run: nothing was saved."] if dry_run else report


def _check_mapping(tables: list[Table], options: Options) -> None:
    headers = {one_line(h).lower() for table in tables for h in table.layout.headers}
    named = {f"--map {name}": wanted for name, wanted in options.mapping.items()}
    for flag, wanted in (named | {"--ignore": options.ignored}).items():
        for header in wanted:
            if header and one_line(header).lower() not in headers:
                raise ShopError(f'{flag}: no file has a column "{header}".')


def _skipped(table: Table) -> set[int]:
    return {row for (kind, _), rows in table.remarks.items() if kind == "Skipped" for row in rows}


def _about(table: Table) -> Iterator[str]:
    priced = bool(table.layout.columns.keys() & {"price", "total"})
    price = f', prices from "{table.header("price")}"' if table.header("price") else ""
    currency = f", in {table.currency}" if table.currency and priced else ""
    yield one_line(f"{table.name}: {table.format.name}{price}{currency}")
    if priced and not table.currency:
        yield "  Warning: the file names no currency, so amounts have none. Use --currency PLN."
    if "sold_out" in table.layout.columns:
        yield (
            f'  Warning: PrestaShop\'s "{table.header("sold_out")}" here means sold out, and no'
            " column says which products are disabled. Filter the list by status before you export."
        )
    if table.unread:
        yield "  Columns not read: " + shorten(
            ", ".join(shorten(h, 60) for h in table.unread), 2000
        )
    for kind in dict.fromkeys(kind for kind, _ in table.remarks):
        yield from (f"  {line}" for line in _remarks(table, only=kind))


def _remarks(table: Table, *, only: str) -> Iterator[str]:
    unit = "row" if table.layout.height else "item"
    found = [(why, rows) for (kind, why), rows in table.remarks.items() if kind == only]
    for why, rows in sorted(found, key=lambda remark: remark[1][:1])[:_LINES_SHOWN]:
        yield one_line(f"{only}, {_ranges(rows, unit)}: {why}" if rows else f"{only}: {why}")
    if rest := [
        row for _, rows in sorted(found, key=lambda r: r[1][:1])[_LINES_SHOWN:] for row in rows
    ]:
        yield f"{only}, {_ranges(rest, unit)}: for other reasons"


def _ranges(rows: list[int], unit: str) -> str:
    """Such as "row 8", or "rows 3-5, 9"."""
    rows = sorted(set(rows))
    runs = [[row for _, row in run] for _, run in groupby(enumerate(rows), lambda p: p[1] - p[0])]
    shown = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs[:_RANGES_SHOWN]]
    more = sum(map(len, runs[_RANGES_SHOWN:]))
    return f"{unit}{'s' * (len(rows) > 1)} {', '.join(shown)}{f' and {more} more' if more else ''}"


def _totals(title: str, counts: Counter[str], skipped: int) -> Iterator[str]:
    parts = [f"{counts[name]} {name}" for name in ("added", "changed", "unchanged")]
    parts += [f"{counts['retired']} retired"] if counts["retired"] else []
    yield f"{title}: {', '.join(parts)}, {skipped} skipped."
    if counts["missing"]:
        yield f"Kept {counts['missing']} that these files do not list (see --retire-missing)."
