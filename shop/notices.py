"""Telling the owner of a ticket or a cancellation, by e-mail or a webhook, until that succeeds.

A notice is queued in the transaction that files its subject. It holds no text of its own, so a
ticket that is closed or forgotten is never sent.
"""

import hmac
import json
import logging
import os
import time
from datetime import timedelta
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from callgate import CallgateError
from shop.database import ShopError, reading, utc_now, writing
from shop.inbox import as_item, as_text, cancellations_of, tickets_of
from shop.schema import cancellations, notices, tickets
from shop.text import one_line
from shop.web import exchange
from shop.wording import say

SEND_SECONDS = 4
_FIRST_WAIT, _LONGEST_WAIT = 30, 3600
_SETTINGS = {"email": "SHOP_NOTIFY_EMAIL", "webhook": "SHOP_WEBHOOK_URL"}

log = logging.getLogger("callgate.shop")


def queue(db: sa.Connection, *, ticket: int | None = None, order_key: str | None = None) -> None:
    subject = {"ticket": ticket, "order_key": order_key}
    for channel in _channels():
        # One that still waits would only say the same again.
        db.execute(notices.delete().filter_by(channel=channel, **subject))
        new = {"id": uuid4().hex, "channel": channel, "attempts": 0, "due": utc_now()}
        db.execute(notices.insert().values(new | subject))


def deliver(*, early: bool = False, seconds: float = SEND_SECONDS) -> list[str]:
    """Send what is due, or with `early` all that waits. Returns the failures, and never raises."""
    failures = []
    try:
        for channel in _channels():
            deadline = time.monotonic() + seconds
            for notice_id in _waiting(channel, early):
                if time.monotonic() > deadline:
                    break
                if failure := _attempt(notice_id, early):
                    failures.append(f"{_SETTINGS[channel]}: {failure}")
    except ShopError as error:
        failures.append(str(error))
    for failure in failures:
        log.warning("The owner was not told yet. %s", failure)
    return failures


def alert(text: str) -> None:
    """Pass one of the service's warnings on. It asks again if this raises."""
    for channel in _channels():
        send = _mail if channel == "email" else _post
        send(uuid4().hex, "warning", {"text": text})


def _channels() -> list[str]:
    return [channel for channel, setting in _SETTINGS.items() if os.environ.get(setting)]


def _due(early: bool) -> sa.ColumnElement[bool]:
    return sa.true() if early else notices.c.due <= utc_now()


def _waiting(channel: str, early: bool) -> list[str]:
    n = notices.c
    query = sa.select(n.id).where(n.channel == channel, _due(early)).order_by(n.attempts, n.due)
    with reading() as db:
        return list(db.scalars(query))


def _attempt(notice_id: str, early: bool) -> str | None:
    this = notices.c.id == notice_id
    with writing() as db:  # moving `due` on keeps other processes off it, and survives a crash
        if not (notice := db.execute(notices.select().where(this, _due(early))).first()):
            return None
        wait = timedelta(seconds=min(_FIRST_WAIT * 2 ** min(notice.attempts, 10), _LONGEST_WAIT))
        later = {"attempts": notice.attempts + 1, "due": utc_now() + wait}
        db.execute(notices.update().where(this).values(later))
        if notice.ticket:
            event, rows = "ticket", tickets_of(db, tickets.c.id == notice.ticket)
        else:
            which = cancellations.c.order_key == notice.order_key
            event, rows = "cancellation", cancellations_of(db, which)
    try:
        for row in rows:
            (_mail if notice.channel == "email" else _post)(notice_id, event, row)
    except CallgateError as error:
        return str(error)
    except Exception as error:  # its text may quote an address that holds a secret
        return f"sending failed ({type(error).__name__})."
    with writing() as db:
        db.execute(notices.delete().where(this))
    return None


def _post(notice_id: str, event: str, row: dict[str, Any]) -> None:
    import httpx2

    text = row["text"] if event == "warning" else as_text(row)
    # Chat services show `text`, and read <...> in it as a mention or a link.
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    message = {"id": notice_id, "event": event, "text": text, event: row}
    body = json.dumps(message, default="{:%FT%TZ}".format).encode()
    headers = {"Content-Type": "application/json"}
    if secret := os.environ.get("SHOP_WEBHOOK_SECRET"):
        headers["X-Callgate-Signature"] = hmac.new(secret.encode(), body, "sha256").hexdigest()
    with httpx2.Client() as client:
        url = os.environ["SHOP_WEBHOOK_URL"]
        reply = exchange(client, "POST", url, SEND_SECONDS, content=body, headers=headers)
    if not 200 <= reply.status < 300:
        raise ShopError(f"it answered HTTP {reply.status}.")


def _mail(notice_id: str, event: str, row: dict[str, Any]) -> None:
    from callgate import Mailer

    owner = os.environ["SHOP_NOTIFY_EMAIL"]
    if not (mailer := Mailer.from_env(sender=owner.split(",")[0])):
        raise ShopError("CALLGATE_SMTP_URL is not set.")
    language = os.environ.get("CALLGATE_SITE_LANGUAGE", "").strip() or "en"
    name = os.environ.get("CALLGATE_SITE_NAME", "").strip() or say("Shop assistant", language)
    if event == "warning":
        title, text = say("Warning", language), row["text"]
    else:
        item = as_item(row)
        title, text = (
            each if isinstance(each, str) else each.get(language, each["en"])
            for each in (item.title, item.text)
        )
        if url := os.environ.get("CALLGATE_URL", "").strip().rstrip("/"):
            text += f"\n\n{url}/console#inbox"
    mailer.send(owner, one_line(f"{name}: {title}"), text, key=notice_id, timeout=SEND_SECONDS)
