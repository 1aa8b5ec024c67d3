"""What the live shop says has changed, kept until a sync has read it.

Each change has a number. A whole sync takes minutes, and may write over what was read meanwhile,
so it marks the changes that came after its start as unread again.
"""

import re
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import sqlalchemy as sa

from shop import settings
from shop.database import ShopError, writing

MOST_CHANGES = 5_000
"""Past this, the whole shop is read."""
EVERYTHING = "all"
_CHANGE = re.compile(rf"(?:product|page|post):[1-9][0-9]{{0,17}}|delivery|{EVERYTHING}")
_SILENCE_SECONDS = 3 * 3600  # the plugin reports each hour
_WHOLE_SYNC_SECONDS = 24 * 3600


@dataclass
class Log:
    numbers: dict[str, int] = field(default_factory=dict)
    last: int = 0
    read: int = 0
    heard_at: float = 0
    synced_at: float = 0

    def unread(self) -> set[str]:
        return {change for change, number in self.numbers.items() if number > self.read}

    def is_reporting(self) -> bool:
        return time.time() - self.heard_at < _SILENCE_SECONDS

    def needs_whole_sync(self) -> bool:
        return not self.is_reporting() or time.time() - self.synced_at > _WHOLE_SYNC_SECONDS


def load(db: sa.Connection) -> Log:
    return Log(**settings.get(db, "changes") or {})


def receive(notice: Mapping[str, Any]) -> None:
    """The site's hook for the plugin. A notice only says what to read, so a repeat is harmless."""
    listed = notice.get("changed")
    if not isinstance(listed, list) or not all(_CHANGE.fullmatch(str(each)) for each in listed):
        raise ShopError('A notice has "changed": a list such as ["product:12", "page:3"].')
    with writing() as db:
        if not settings.get(db, "connection"):
            raise ShopError("No shop is connected. Run `callgate shop connect woocommerce URL`.")
        log = load(db)
        log.last, log.heard_at = log.last + 1, time.time()
        log.numbers |= dict.fromkeys(listed, log.last)
        if len(log.numbers) > MOST_CHANGES:
            log.numbers = {EVERYTHING: log.last}
        _save(db, log)


def mark_read(db: sa.Connection, up_to: int, *, whole_sync_owed: bool = False) -> None:
    log = load(db)
    log.read = max(log.read, up_to)
    log.synced_at = 0 if whole_sync_owed else log.synced_at
    _save(db, log)


def mark_synced(db: sa.Connection, up_to: int) -> None:
    """`up_to` is the last change that had come when the whole sync began."""
    log = load(db)
    log.numbers = {change: number for change, number in log.numbers.items() if number > up_to}
    log.read, log.synced_at = up_to, time.time()
    _save(db, log)


def clear(db: sa.Connection) -> None:
    settings.put(db, "changes", None)


def _save(db: sa.Connection, log: Log) -> None:
    settings.put(db, "changes", asdict(log))
