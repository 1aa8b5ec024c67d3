"""Importing from addresses, which `serve` then reads again and again."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from hashlib import file_digest, sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from shop import settings
from shop.database import ShopError, reading, writing
from shop.download import download, host_of
from shop.importing import followed
from shop.importing.followed import Feed

REREAD_SECONDS = 15 * 60
STALE_SECONDS = 24 * 60 * 60


def start(
    addresses: list[str],
    options: dict[str, Any],
    *,
    dry_run: bool,
    retire: bool,
    progress: Callable[[str], None],
) -> list[str]:
    """Import these addresses, and follow them in place of any others. Returns the report."""
    with reading() as db:
        before = followed.current(db)
    report = _read(Feed(addresses, options, ""), dry_run=dry_run, retire=retire, progress=progress)
    if before and (dropped := sorted(set(before.addresses) - set(addresses))):
        hosts = ", ".join(map(host_of, dropped))
        report.append(f"It replaces the feed at {hosts}. To follow both, give them in one command.")
    again = f"`serve` reads it again every {REREAD_SECONDS // 60} minutes, until `disconnect`."
    return report if dry_run else [*report, again]


def reread(progress: Callable[[str], None] = lambda step: None) -> list[str] | None:
    """A job for the service. Returns the report, or None where no feed is followed."""
    with reading() as db:
        feed = None if settings.get(db, "connection") else followed.current(db)
    if not feed:
        return None
    try:
        return _read(feed, dry_run=False, retire=False, progress=progress)
    except ShopError as error:
        if time.time() - feed.read_at < STALE_SECONDS:
            raise ShopError(f"The feed was not read, and nothing was changed. {error}") from None
        with writing() as db:
            followed.check(db, feed)
            followed.withdraw(db, feed)
        raise ShopError(
            f"The feed has not been read for a day, so its prices and stock are withdrawn. {error}"
        ) from None


def _read(feed: Feed, *, dry_run: bool, retire: bool, progress: Callable[[str], None]) -> list[str]:
    from shop.importing.layouts import Options
    from shop.importing.run import run_import
    from shop.importing.sheets import MAX_BYTES

    with TemporaryDirectory() as folder:
        paths, digest = [], sha256()
        for number, address in enumerate(feed.addresses, 1):
            host = "".join(c if c.isalnum() or c in ".-" else "_" for c in host_of(address)[:100])
            progress(f"Fetching {host}")
            paths.append(path := Path(folder, f"{host} (address {number})"))
            with path.open("w+b") as file:
                download(address, file, MAX_BYTES)
                file.seek(0)
                digest.update(file_digest(file, "sha256").digest())
        now = replace(feed, digest=digest.hexdigest(), read_at=time.time())
        if now.digest != feed.digest:
            options = Options(**feed.options)
            return run_import(
                paths, options, dry_run=dry_run, retire=retire, progress=progress, feed=now
            )
    with writing() as db:
        followed.check(db, feed)
        settings.put(db, "feed", asdict(now))
    return ["The feed has not changed."]
