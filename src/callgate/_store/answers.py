"""Reading runs for a transcript, without building LangChain's messages."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from callgate._core.view import call_view
from callgate._store import rows
from callgate._store.record import Answer, Reply
from callgate._store.sql_ledger import SqlLedger
from callgate._store.tables import calls, messages, runs

_NUMBERS = sa.bindparam("numbers", type_=sa.BigInteger, expanding=True, literal_execute=True)
_IS_QUESTION = sa.type_coerce(messages.c.body, sa.Text).like('{"type":"human"%')
_REPLIES = (
    sa.select(messages.c.run, messages.c.body)
    .where(messages.c.run.in_(_NUMBERS), ~_IS_QUESTION)
    .order_by(messages.c.number)
)
_CALLS = calls.select().where(calls.c.run.in_(_NUMBERS)).order_by(calls.c.number)


def columns(ledger: SqlLedger) -> list[Any]:
    """What `read` needs of each run."""
    named = runs.c.number, runs.c.id, runs.c.status, runs.c.reason, runs.c.hold
    return [*(column.label(f"run_{column.name}") for column in named), ledger.lapsed]


def read(
    connection: sa.Connection, ledger: SqlLedger, found: Sequence[Sequence[Any]]
) -> dict[str, Answer]:
    """By id, the runs whose `columns` these are."""
    answers: dict[int, Answer] = {}
    for number, run_id, status, reason, hold, lapsed in found:
        if number is not None:
            left = status == "running" and not ledger.is_attended({"hold": hold, "lapsed": lapsed})
            answers[number] = Answer(id=run_id, status=status, reason=reason, abandoned=left)
    if not answers:
        return {}
    which, now = {"numbers": list(answers)}, time.time()
    for number, body in connection.execute(_REPLIES, which).all():
        data = body["data"]
        asked = [call["id"] for call in data.get("tool_calls", ())]
        answers[number].replies.append(Reply(_text(data["content"]), asked))
    for row in connection.execute(_CALLS, which).mappings().all():
        call = rows.saved_call(row)
        for each in call.to_decide:
            each.outcome = "expired" if each.has_expired(now) else each.outcome
        answers[row["run"]].calls += map(call_view, (call, *call.inner))
    return {answer.id: answer for answer in answers.values()}


def _text(content: str | list[Any]) -> str:
    """As `BaseMessage.text`."""
    if isinstance(content, str):
        return content
    return "".join(
        block if isinstance(block, str) else block.get("text", "")
        for block in content
        if isinstance(block, str) or block.get("type") == "text"
    )
