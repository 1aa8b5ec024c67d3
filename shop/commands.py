"""The shop owner's commands."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

import sqlalchemy as sa
import typer
from rich.console import Console
from rich.text import Text

from shop import following, indexing, notices, schema, sync
from shop.database import ShopError, reading, writing
from shop.download import is_address
from shop.importing import followed
from shop.inbox import as_text, cancellations_of, close_tickets, closed_tickets, tickets_of
from shop.pages import documents, library
from shop.text import one_line, shorten


def import_files(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="CSV or XLSX exports, XML feeds, or their addresses."
        ),
    ],
    currency: Annotated[
        str | None, typer.Option(help="Such as PLN. Default: the first that a file names.")
    ] = None,
    encoding: Annotated[str, typer.Option(help="Polish Excel saves CSV as cp1250.")] = "utf-8",
    columns: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            metavar="FIELD=HEADER",
            help="Name a column, such as name, sku, price, sale_price, sale_ends or quantity.",
        ),
    ] = None,
    ignored: Annotated[
        list[str] | None, typer.Option("--ignore", metavar="HEADER", help="Leave a column unread.")
    ] = None,
    prices: Annotated[
        Literal["net", "gross"] | None,
        typer.Option(help="Whether prices are before tax, where a file leaves it open."),
    ] = None,
    zero_is_free: Annotated[
        bool, typer.Option("--zero-is-free", help="A price of 0 is meant, and not a missing one.")
    ] = False,
    decimal: Annotated[
        Literal["point", "comma"] | None, typer.Option(help="The decimal mark, to settle 1.299.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="What comes first in 01/02/2027.")
    ] = None,
    retire_missing: Annotated[
        bool, typer.Option("--retire-missing", help="Remove products that the files do not list.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, and save nothing.")] = False,
    site: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Your shop's address, for links that an export lacks."),
    ] = None,
) -> None:
    """Import products and orders from your platform's export. They replace the demo shop.

    A file may have 200 MB (XLSX: unpacked) and 500,000 rows. `serve` reads an address again.
    """
    from shop.importing.layouts import Options, parse_mapping
    from shop.importing.run import run_import
    from shop.importing.terms import currency_code
    from shop.importing.values import web_address

    code = currency_code(currency.strip()) if currency else None
    if currency and not code:
        raise ShopError(f"--currency takes a code such as PLN or EUR, not {currency!r}.")
    address = web_address(site.strip().rstrip("/")) if site else None
    if site and not address:
        raise ShopError(f"--site takes an address such as https://example.com, not {site!r}.")
    options = Options(
        encoding=encoding,
        currency=code,
        mapping=parse_mapping(columns or []),
        decimal=None if decimal is None else "." if decimal == "point" else ",",
        date_order=date_order,
        site=address,
        ignored=ignored or [],
        tax=prices,
        zero_is_free=zero_is_free,
    )
    if sync.is_connected():
        raise ShopError(
            "Products and orders come from the live shop. To import, `disconnect` first."
        )
    addresses = list(dict.fromkeys(filter(is_address, files)))
    if addresses and not all(map(is_address, files)):
        raise ShopError("Import files and addresses in two commands: only addresses are followed.")
    with _progress("Importing") as progress:
        how: dict[str, Any] = {"dry_run": dry_run, "retire": retire_missing, "progress": progress}
        if addresses:
            report = following.start(addresses, asdict(options), **how)
        else:
            report = run_import(list(map(Path, files)), options, **how)
    typer.echo("\n".join(report))


def inbox(
    close: Annotated[
        list[int] | None,
        typer.Option(min=1, max=2**31 - 1, metavar="TICKET", help="Close a finished ticket."),
    ] = None,
    closed: Annotated[bool, typer.Option("--closed", help="List the closed tickets.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the tickets, and the orders that customers cancelled here."""
    if close:
        close_tickets(close)
    with reading() as db:
        found = {"tickets": tickets_of(db), "cancellations": cancellations_of(db)}
        if closed:
            found = {"tickets": closed_tickets(db), "cancellations": []}
        unsent = db.scalar(sa.select(sa.func.count()).select_from(schema.notices))
    if as_json:
        typer.echo(json.dumps(found, indent=2, ensure_ascii=False, default="{:%FT%TZ}".format))
        return
    for row in found["tickets"] + found["cancellations"]:
        typer.echo(as_text(row))
    if not any(found.values()):
        typer.echo("No ticket is closed." if closed else "The inbox is empty.")
    if unsent:
        typer.echo(f"Notices not sent yet: {unsent}. `notify` tries them now.")


def notify() -> None:
    """Send the e-mails and webhooks about tickets that have not gone out yet."""
    if failures := notices.deliver(early=True, seconds=120):
        raise ShopError(f"{len(failures)} not sent, and kept for the next try. {failures[0]}")
    with reading() as db:
        unsent = db.scalar(sa.select(sa.func.count()).select_from(schema.notices))
    typer.echo(f"Notices not sent yet: {unsent}." if unsent else "No notice is waiting.")


def import_policies(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Word, PDF, HTML, Markdown or text, or addresses."),
    ],
    encoding: Annotated[str, typer.Option(help="Such as cp1250.")] = "utf-8",
    retire_missing: Annotated[
        bool, typer.Option("--retire-missing", help="Remove the pages of all other files.")
    ] = False,
) -> None:
    """Import your pages on delivery, returns, payment and contact.

    A file replaces the earlier one of its name. It may have 2 MB, or as Word or PDF 20 MB.
    """
    paths = list(dict.fromkeys(Path(each).absolute() for each in files if not is_address(each)))
    names = Counter(path.name for path in paths)
    try:
        found = [documents.read_address(each, encoding) for each in files if is_address(each)]
        pages = {sections[0].source: sections for sections in found}
        for path in paths:
            source = one_line(path.name if names[path.name] == 1 else "/".join(path.parts[-2:]))
            if source in pages:
                raise ShopError(f"Two files are called {source}.")
            pages[source] = documents.read_file(path, source, encoding)
    except ShopError as error:
        raise ShopError(f"{error} Nothing was imported.") from None
    with writing() as db:
        library.add(db, chain(*pages.values()), retire_missing=retire_missing)
    for source, sections in pages.items():
        titles = list(dict.fromkeys(section.title for section in sections))
        counted = f"{len(titles)} section{'s' * (len(titles) > 1)}"
        typer.echo(f"{source}: {counted} ({shorten('; '.join(titles), 300)})")


def connect(
    platform: Annotated[str, typer.Argument(help="woocommerce")],
    url: Annotated[str, typer.Argument(help="Such as https://shop.example.")],
) -> None:
    """Answer from your live shop, in place of the demo or of imported products and orders.

    The keys come from WOOCOMMERCE_KEY and WOOCOMMERCE_SECRET, and are not stored.
    """
    typer.echo(sync.connect(platform.lower(), url))


def disconnect() -> None:
    """Stop using the live shop, and delete the copy of its products and pages. Or leave a feed."""
    with writing() as db:
        was_followed = followed.stop(db)
    if was_followed and not sync.is_connected():
        typer.echo("The feed is no longer read. Its products stay as they are now.")
        return
    sync.disconnect()
    typer.echo("Disconnected. `import` your products, or `connect` again.")


def sync_shop() -> None:
    """Copy the live shop's catalogue and pages into the search index. `serve` does it by itself."""
    with _progress("Syncing") as progress:
        report = following.reread(progress) or sync.sync(progress)
        progress("Indexing")
        indexing.refresh()
    typer.echo("\n".join(report))


@contextmanager
def _progress(title: str) -> Iterator[Callable[[str], None]]:
    console = Console(stderr=True)
    with console.status(title) as status:
        show = status.update if console.is_terminal else console.print
        yield lambda step: show(Text(one_line(step)))
