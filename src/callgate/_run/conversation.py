"""The earlier turns of a conversation."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile, islice

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.messages.utils import count_tokens_approximately

from callgate._core.ledger import HoldLostError, Ledger, SavedRun
from callgate._core.view import answering_call, transcript

Turn = list[BaseMessage]


def earlier_turns(ledger: Ledger, run: SavedRun, most_tokens: int | None) -> list[Turn]:
    """The newest whole turns before this run that fit, oldest first."""
    kept, tokens = [], 0
    for turn in _given(run) if run.conversation is None else _stored(ledger, run):
        size = count_tokens_approximately(turn) if most_tokens else 0
        if most_tokens and size > most_tokens:
            continue  # one long paste must not hide all that came before it
        tokens += size
        if most_tokens and tokens > most_tokens:
            break
        kept.append(turn)
    return kept[::-1]


def is_latest(ledger: Ledger, run: SavedRun) -> bool:
    if run.conversation is None:
        return True
    return next(ledger.turns(run.agent, run.user, run.conversation), run).id == run.id


def close(ledger: Ledger, run_id: str) -> SavedRun | None:
    """Interrupt a run that waits, with its sub-agents. `None` if another worker is on it."""
    if run := ledger.acquire(run_id):
        try:
            close_children(ledger, run)
            with suppress(HoldLostError):
                ledger.save(run, calls=[] if run.has_ended else run.interrupt(), release=True)
        finally:
            ledger.let_go(run)
    return run


def close_children(ledger: Ledger, run: SavedRun) -> None:
    for call in run.calls.values():
        if call.child and call.result is None:
            close(ledger, call.child)


def _given(run: SavedRun) -> Iterable[Turn]:
    turns: list[Turn] = []
    for message in run.variables.get("chat_history", ()):
        if not turns or message.type == "human":
            turns.append([])
        turns[-1].append(message)
    return reversed(turns)


def _stored(ledger: Ledger, run: SavedRun) -> Iterator[Turn]:
    """Newest first, with a result for every call."""
    newest_first = ledger.turns(run.agent, run.user, str(run.conversation))
    for turn in islice(dropwhile(lambda turn: turn.id != run.id, newest_first), 1, None):
        # Left open, its call could be approved beside the same call asked for again.
        ended = turn if turn.has_ended else close(ledger, turn.id) or _as_if_lost(turn)
        if len(ended.messages) == 1 and not isinstance(ended.messages[0].content, str):
            # Its image may be what the model could not take, and would fail each later turn.
            ended.messages = [HumanMessage(ended.messages[0].text or "(an attachment)")]
        answer = answering_call(ended)
        said = [AIMessage(answer.result.text)] if answer and answer.result else []
        yield [*transcript(ended), *said]


def _as_if_lost(turn: SavedRun) -> SavedRun:
    """Another worker is on it, so any call that lacks a result may yet take effect."""
    for call in turn.calls.values():
        if call.result is None:
            call.outcome = "running"
    turn.interrupt()
    return turn
