"""Which run each record is, in a way that a later attempt arrives at again."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from callgate import UsageError
from callgate._batch.records import BadLine, Record, read_records
from callgate._seams import Options, Runner, SavedRun, new_run, user_of

_COUNT = "INSERT INTO seen VALUES (?, 1) ON CONFLICT DO UPDATE SET n = n + 1 RETURNING n"


@dataclass(frozen=True)
class Job:
    line: int
    id: str | int
    run: SavedRun
    """As it would begin. It may be in the store already."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A run's id stands for the batch, all that its record says, and how often that came before.

    The line's number is no part of it, so that lines may be added, mended and sorted between
    attempts. Changing how ids are made would repeat the writes of every unfinished batch.
    """

    runner: Runner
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
        return _digest(self.runner.settings.name, self.name)[:12]

    def __iter__(self) -> Iterator[Job | BadLine]:
        # A database without a name is a temporary file, so memory does not grow with the batch.
        with closing(sqlite3.connect("")) as seen:
            seen.execute("CREATE TABLE seen (digest PRIMARY KEY, n) WITHOUT ROWID")
            for record in read_records(self.path, self.encoding):
                try:
                    yield record if isinstance(record, BadLine) else self._job(record, seen)
                except UsageError as error:
                    yield BadLine(record.line, str(error))
                except RecursionError:
                    yield BadLine(record.line, "It is nested too deeply.")

    def _job(self, record: Record, seen: sqlite3.Connection) -> Job:
        given = {**self.context, **record.context}
        context = {k: v for k, v in {**self.default_context, **given}.items() if v != ""}
        name = None if record.id is None else str(record.id)
        said = _digest(name, record.question, user_of(context), given, record.variables)
        (times,) = seen.execute(_COUNT, [bytes.fromhex(said)[:16]]).fetchone()
        run_id = self.prefix + _digest(said, times)[:20]
        options = Options(context=context, variables=record.variables, run_id=run_id)
        run = new_run(self.runner.settings, self.runner.prompt, record.question, options)
        return Job(record.line, record.line if record.id is None else record.id, run)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
