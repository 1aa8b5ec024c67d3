"""Reading a conversation: its runs, and what staff and the customer wrote between them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from langchain_core.messages import HumanMessage

from callgate import Run
from callgate._seams import Desk, Note, as_of_now
from callgate._util.background import in_thread

T = TypeVar("T")

TURNS_SHOWN = 100
_NOTES_TOLD = 30


@dataclass(frozen=True)
class Conversation:
    """The latest turns, oldest first."""

    runs: list[Run]
    notes: list[Note]

    @property
    def latest(self) -> Run | None:
        return self.runs[-1] if self.runs else None

    @property
    def taken_by(self) -> str | None:
        """The member of staff who has it, while the assistant must keep silent."""
        return taken_by(self.notes)

    def said_after(self, run: Run) -> list[Note]:
        return [note for note in self.notes if note.run == run.id and note.text]

    def question(self, message_id: str, text: str) -> HumanMessage:
        """The next question. What the assistant has missed goes before it, as a block."""
        missed = self.said_after(self.latest)[-_NOTES_TOLD:] if self.latest else []
        if not missed:
            return HumanMessage(text, id=message_id)
        lines = "".join(f"{note.kind.capitalize()}: {note.text}\n" for note in missed)
        blocks = f"(Meanwhile, the user and the staff wrote:\n{lines})\n\n", text
        return HumanMessage([{"type": "text", "text": block} for block in blocks], id=message_id)


def taken_by(notes: list[Note]) -> str | None:
    changes = [note for note in notes if note.kind in ("taken", "returned")]
    return changes[-1].author if changes and changes[-1].kind == "taken" else None


def typed(run: Run) -> str:
    """A run's question, without what `Conversation.question` put before it."""
    first = run.messages[0]
    if first.id and isinstance(first.content, list) and isinstance(first.content[-1], dict):
        return str(first.content[-1].get("text", run.question))
    return run.question


class Conversations:
    """Reads and adds to one agent's conversations."""

    def __init__(self, desk: Desk, agent: str) -> None:
        self.desk = desk
        self.agent = agent

    async def consult(self, work: Callable[..., T], *arguments: Any) -> T:
        """Call one of the desk's methods, off the event loop if it waits."""
        if self.desk.ledger.blocking:
            return await in_thread(partial(work, *arguments))
        return work(*arguments)

    async def read(self, user: str | None, name: str) -> Conversation:
        def read() -> Conversation:
            newest = islice(self.desk.ledger.turns(self.agent, user, name), TURNS_SHOWN)
            runs = [as_of_now(run) for run in newest][::-1]
            return Conversation(runs, self.desk.notes([run.id for run in runs]))

        return await self.consult(read)

    async def run(self, run_id: str) -> Run | None:
        found = await self.consult(self.desk.ledger.load, run_id)
        return as_of_now(found) if found and found.agent == self.agent else None

    async def around(self, run: Run) -> Conversation:
        if run.conversation is None:
            return Conversation([run], [])
        return await self.read(run.user, run.conversation)

    async def note(self, after: Run, **fields: Any) -> None:
        await self.consult(self.desk.add_note, Note(run=after.id, created=time.time(), **fields))
