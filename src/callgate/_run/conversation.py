"""The earlier turns of a conversation."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, dropwhile, islice
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from callgate._core.ledger import LeaseLostError, Ledger, SavedRun
from callgate._core.view import answering_call, transcript
from callgate._run.settings import Scratchpad, Settings
from callgate._run.window import Turn, as_if_grown, room_for_history, within


class EarlierTurnError(Exception):
    """A worker is still on an earlier turn of the conversation, so this one has to wait."""


def earlier_turns(
    ledger: Ledger, run: SavedRun, settings: Settings, model: str, refused: int | None
) -> list[Turn]:
    """The whole turns before this run that the model is to see, oldest first.

    This also sets `run.window`. `refused` is the size that was too long for this caller's own
    history; a conversation remembers that itself.
    """
    most, scratchpad = settings.limits.history_tokens, settings.scratchpad
    window: dict[str, Any] = {"basis": [model, most], "refused": refused}
    if run.conversation is None:
        given = [_formatted(t, scratchpad) for t in turns_of(run.variables.get("chat_history", ()))]
        turns = as_if_grown(given, room_for_history(most, refused))
    else:
        earlier = runs_before(ledger, run)
        previous = next(earlier, None)
        earlier = chain([previous] if previous else [], earlier)
        # A resume shows what the run was shown, and a new turn also the one before it.
        last, more = (run.window, 0) if run.window else (previous and previous.window, 1)
        if last and last["basis"] == window["basis"]:
            earlier, window["refused"] = islice(earlier, last["turns"] + more), last["refused"]
        turns = within((as_turn(each, scratchpad) for each in earlier), most)
    run.window = window | {"turns": len(turns)}
    return turns


def is_latest(ledger: Ledger, run: SavedRun) -> bool:
    if run.conversation is None:
        return True
    return next(ledger.turns(run.agent, run.user, run.conversation), run).id == run.id


def close(ledger: Ledger, run_id: str) -> SavedRun | None:
    """Interrupt a run that waits, with its sub-agents. `None` if another worker is on it."""
    if run := ledger.acquire(run_id):
        try:
            close_children(ledger, run)
            with suppress(LeaseLostError):
                ledger.save(run, calls=[] if run.has_ended else run.interrupt(), release=True)
        finally:
            ledger.let_go(run)
    return run


def close_children(ledger: Ledger, run: SavedRun) -> None:
    for call in run.calls.values():
        if call.child and call.result is None:
            close(ledger, call.child)


def turns_of(messages: Iterable[BaseMessage]) -> list[Turn]:
    turns: list[Turn] = []
    for message in messages:
        if not turns or message.type == "human":
            turns.append([])
        turns[-1].append(message)
    return turns


def runs_before(ledger: Ledger, run: SavedRun) -> Iterator[SavedRun]:
    """Newest first, with a result for every call. Raises `EarlierTurnError`."""
    if run.is_first_turn:
        return
    newest_first = ledger.turns(run.agent, run.user, str(run.conversation))
    for turn in islice(dropwhile(lambda turn: turn.id != run.id, newest_first), 1, None):
        # Left open, its call could be approved beside the same call asked for again.
        if not (ended := turn if turn.has_ended else close(ledger, turn.id)):
            raise EarlierTurnError
        yield ended


def as_turn(run: SavedRun, scratchpad: Scratchpad | None = None) -> Turn:
    if run.reason == "refusal":  # sent again, it would have each later turn refused too
        return _writes_of(run)
    if len(run.messages) == 1 and not isinstance(run.messages[0].content, str):
        # Its image may be what the model could not take, and would fail each later turn.
        return [HumanMessage(run.messages[0].text or "(an attachment)")]
    turn = _formatted(transcript(run), scratchpad)
    if answer := answering_call(run):
        turn += [AIMessage(m.text) for m in turn if getattr(m, "tool_call_id", None) == answer.id]
    return turn


def _writes_of(refused: SavedRun) -> Turn:
    """Only which tools ran, so that the model does not take that work for undone."""
    ran = ", ".join(dict.fromkeys(c.name for c in refused.calls.values() if c.may_have_acted))
    said = AIMessage(f"(This turn was withheld. These tools had already run: {ran}.)")
    return [HumanMessage("(withheld)"), said] if ran else []


def _formatted(turn: Turn, scratchpad: Scratchpad | None) -> Turn:
    """The formatter gets what it got while that turn ran: the replies with their results."""
    end = max((n + 1 for n, message in enumerate(turn) if message.type == "tool"), default=0)
    if scratchpad is None or not end:
        return turn
    start = int(turn[0].type == "human")
    return [*turn[:start], *scratchpad(turn[start:end]), *turn[end:]]
