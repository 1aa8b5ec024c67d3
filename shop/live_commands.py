"""The commands that prepare a live shop for its customers."""

from typing import Annotated

import typer

from shop import chosen_pages, sync
from shop.database import ShopError, reading


def pages(
    add: Annotated[
        list[str] | None, typer.Option(metavar="PAGE", help="Read it: a number, address or title.")
    ] = None,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="PAGE", help="Do not read it.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the default.")] = False,
) -> None:
    """List the live shop's pages and posts, and choose those that the assistant answers from.

    By default: the terms, delivery, returns and contact pages.
    """
    with reading() as db:
        choice = {} if reset else chosen_pages.stored(db)
    with sync.for_the_owner(" Nothing was changed."):
        found = sync.connected().pages(posts=True)
    if found is None:
        raise ShopError("The site does not give out its pages. Use `import-policies`.")
    for typed, wanted in ((add, True), (remove, False)):
        choice |= {chosen_pages.key_of(chosen_pages.named(found, t)): wanted for t in typed or ()}
    if add or remove or reset:
        sync.choose_pages(choice)
    for page in sorted(found, key=lambda each: not chosen_pages.is_read(each, choice)):
        mark = "read" if chosen_pages.is_read(page, choice) else "-"
        typer.echo(f"{mark:4} {page.id:>6}  {page.title}  {page.url}")
