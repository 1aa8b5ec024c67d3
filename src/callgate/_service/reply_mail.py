"""Mailing a customer who has not seen a reply from staff."""

import time
from functools import partial
from urllib.parse import quote

from callgate._seams import History, Unseen
from callgate._service.accounts import is_address
from callgate._service.service import Service
from callgate._service.site import LANGUAGES, in_language
from callgate._service.words import words
from callgate._util.background import in_thread
from callgate._util.logs import logger

LOOK_SECONDS = 5
_AT_ONCE = 200
RETRY_SECONDS = 300
_GIVE_UP_SECONDS = 3 * 86400


async def send_due(service: Service) -> None:
    record, limiter = service.record, service.limiter
    replies = record.conversations.unseen
    for unseen in await record.ask(replies.older_than, limiter.quotas.unseen_seconds, _AT_ONCE):
        # One worker tries, and if it fails or dies, any tries again later.
        if await limiter.wait_for((f"reply mail {unseen.id} {unseen.since}", 1, RETRY_SECONDS)):
            continue
        began = time.time()
        try:
            if began - unseen.since < _GIVE_UP_SECONDS:
                await _send(service, unseen)
        except OSError as error:  # its text may hold the address
            logger.error("Could not mail a reply to a customer: %s", type(error).__name__)
        else:
            await record.ask(replies.settle, unseen, began)


async def _send(service: Service, unseen: Unseen) -> None:
    reach, record = unseen.reach or {}, service.record
    verified = reach.get("email")
    if not service.mailer or not is_address(to := verified or unseen.contact or ""):
        return
    history = await record.ask(record.conversations.read_by_id, unseen.id)
    if not (found := history.conversation) or found.customer_unread is None:
        return
    language = reach.get("language") or service.site.language or LANGUAGES[0]
    said, name = words("chat", language), in_language(service.site.name, language)
    # Anyone can type a stranger's address, or mistype their own.
    text = said["reply_notice"].format(name=name)
    if verified:
        link = f"{reach['url']}#callgate={quote(found.name, safe='')}"
        text = said["reply_body"].format(text="\n\n".join(_texts(history, unseen)), link=link)
    subject = " ".join(said["reply_subject"].format(name=name).split())
    key = f"reply.{unseen.id}.{unseen.position}"
    await in_thread(partial(service.mailer.send, to, subject, text, key=key))


def _texts(history: History, unseen: Unseen) -> list[str]:
    """Staff's replies, and what the assistant said after staff had decided a call."""
    texts = {}
    for entry in history.entries:
        if entry.created < unseen.since or entry.position > unseen.position:
            continue
        if entry.kind == "staff":
            texts[entry.id] = entry.text
        elif entry.kind == "decision" and (answer := history.answers.get(entry.run or "")):
            texts[answer.id] = answer.output
    return list(filter(None, texts.values()))
