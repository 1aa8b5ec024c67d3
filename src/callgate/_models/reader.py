"""Hands a draft to the client under `ChatOpenAI`, which LangChain gives no way to pass one to."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from callgate._models.draft import Draft, Piece
from callgate._models.faults import Diagnosis
from callgate._models.wire_in import read_event


@dataclass
class Reader:
    """Adds the server's events to a draft."""

    draft: Draft
    diagnosis: Diagnosis
    used: bool = False
    """False for Responses, structured output and a cached reply, which LangChain reads."""

    def read(self, event: Any) -> Piece:
        self.used = True
        piece = read_event(event, self.diagnosis)
        self.draft.add(piece)
        return piece


READER: ContextVar[Reader] = ContextVar("reader")
