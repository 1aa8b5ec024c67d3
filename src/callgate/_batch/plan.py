"""Which run each record is, in a way that a later attempt arrives at again."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from callgate import Agent
from callgate._batch.records import BadLine, Record, read_records
from callgate._seams import Options

_COUNT = "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET n = n + 1 RETURNING n"


@dataclass(frozen=True)
class Job:
    line: int
    id: str | int
    run_id: str
    """The run may be in the store already."""
    question: str
    context: Mapping[str, Any]
    variables: Mapping[str, Any]

    @property
    def options(self) -> Options:
        return Options(context=self.context, variables=self.variables, run_id=self.run_id)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A run's id stands for the batch, all that its record says, and how often that came before.

    The line's number is no part of it, so that lines may be added, mended and sorted between
    attempts. Changing how ids are made would repeat the writes of every unfinished batch.
    """

    agent: Agent
    path: Path
    encoding: str
    name: str
    context: Mapping[str, Any]
    """What the command line gives."""
    default_context: Mapping[str, Any]
    """The script's. Only its user tells runs apart, as the rest may hold a time or a token."""

    @property
    def prefix(self) -> str:
        """What the ids of all the batch's runs start with."""
        return _digest(self.agent.name, self.name)[:12]

    def __iter__(self) -> Iterator[Job | BadLine]:
        # A database without a name is a temporary file, so memory does not grow with the batch.
        with closing(sqlite3.connect("")) as seen:
            seen.execute("CREATE TABLE seen (digest PRIMARY KEY, n) WITHOUT ROWID")
            for record in read_records(self.path, self.encoding):
                try:
                    yield record if isinstance(record, BadLine) else self._job(record, seen)
                except RecursionError:
                    yield BadLine(record.line, "It is nested too deeply.")

    def _job(self, record: Record, seen: sqlite3.Connection) -> Job:
        given = {**self.context, **record.context}
        context = {k: v for k, v in {**self.default_context, **given}.items() if v != ""}
        name = None if record.id is None else str(record.id)
        user = None if context.get("user") is None else str(context["user"])
        said = _digest(name, record.question, user, given, record.variables)
        (times,) = seen.execute(_COUNT, [bytes.fromhex(said)[:16]]).fetchone()
        run_id = self.prefix + _digest(said, times)[:20]
        shown = record.line if record.id is None else record.id
        return Job(record.line, shown, run_id, record.question, context, record.variables)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
