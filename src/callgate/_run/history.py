"""The earlier turns of a conversation."""

from contextlib import suppress
from itertools import dropwhile, islice

from langchain_core.messages import BaseMessage
from langchain_core.messages.utils import count_tokens_approximately

from callgate._core.ledger import HoldLostError, Ledger, SavedRun
from callgate._run.endings import has_ended, interrupt
from callgate._run.view import transcript


def history(ledger: Ledger, run: SavedRun, most_tokens: int | None) -> list[BaseMessage]:
    """The newest whole turns before this run that fit, with a result for every call."""
    if run.conversation is None:
        return []
    newest_first = ledger.turns(run.agent, run.user, run.conversation)
    kept: list[list[BaseMessage]] = []
    tokens = 0
    for turn in islice(dropwhile(lambda turn: turn.id != run.id, newest_first), 1, None):
        messages = transcript(turn if has_ended(turn) else _superseded(ledger, turn))
        if most_tokens is not None:
            tokens += count_tokens_approximately(messages)
            if tokens > most_tokens:
                break
        kept.append(messages)
    return [message for messages in reversed(kept) for message in messages]


def is_latest(ledger: Ledger, run: SavedRun) -> bool:
    if run.conversation is None:
        return True
    return next(ledger.turns(run.agent, run.user, run.conversation), run).id == run.id


def _superseded(ledger: Ledger, turn: SavedRun) -> SavedRun:
    """Close a turn that the conversation has moved past.

    Left open, its call could be approved beside the same call asked for again.
    """
    if (held := ledger.acquire(turn.id)) is None:
        # Another worker is on it, so any call that lacks a result may yet take effect.
        for call in turn.calls.values():
            if call.result is None:
                call.outcome = "running"
        interrupt(turn)
        return turn
    with suppress(HoldLostError):
        ledger.save(held, calls=[] if has_ended(held) else interrupt(held), release=True)
    return held
