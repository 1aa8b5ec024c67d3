"""Keeps this process's leases on runs or conversations alive, and tells when another's has died.

A lease only decides who may work on a run. Were one taken from a living worker, nothing would run
twice: that worker's next write, such as a claim on a call, would be refused.
"""

import hashlib
import logging
import os
import secrets
import socket
import threading
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from callgate._errors import StoreError
from callgate._store.database import Database
from callgate._store.tables import runs
from callgate._util.forks import after_fork

LEASE_SECONDS = 10.0
_RENEWALS_PER_LEASE = 4
_RUNS_PER_STATEMENT = 500

logger = logging.getLogger("callgate.store")


class Leases:
    """A token reads `machine:process:store:random`."""

    def __init__(self, database: Database, table: sa.Table = runs) -> None:
        self._database = database
        self._table = table
        self._machine = _machine()
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._prefix = f"{self._machine}:{os.getpid()}:{secrets.token_hex(4)}:"
        self._run_ids: dict[str, str] = {}
        self._lock = threading.Lock()
        self._renewer: threading.Thread | None = None
        self._stop = threading.Event()

    def add(self, run_id: str) -> str:
        """Make a token, and renew it until it is dropped."""
        token = self._prefix + secrets.token_hex(8)
        with self._lock:
            self._run_ids[token] = run_id
            if self._renewer is None:
                self._stop = threading.Event()
                self._renewer = threading.Thread(
                    target=self._keep_renewing,
                    args=[self._stop],
                    name="callgate-leases",
                    daemon=True,
                )
                self._renewer.start()
        return token

    def drop(self, token: str) -> None:
        with self._lock:
            self._run_ids.pop(token, None)

    def close(self) -> None:
        with self._lock:
            renewer, self._renewer = self._renewer, None
            self._run_ids.clear()
            self._stop.set()
        if renewer:
            renewer.join()

    def is_abandoned(self, token: str) -> bool:
        """Whether its holder is known to be gone, so that the lease need not be waited out."""
        if token.startswith(self._prefix):
            return token not in self._run_ids
        machine, process, *_ = token.split(":")
        # On Windows, os.kill ends the process whatever the signal.
        if machine != self._machine or os.name != "posix":
            return False
        try:
            os.kill(int(process), 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
        return False

    def _keep_renewing(self, stop: threading.Event) -> None:
        while not stop.wait(LEASE_SECONDS / _RENEWALS_PER_LEASE):
            with self._lock:
                held = list(self._run_ids.items())
                if not held:
                    self._renewer = None
                    return
            try:
                for start in range(0, len(held), _RUNS_PER_STATEMENT):
                    self._renew(dict(held[start : start + _RUNS_PER_STATEMENT]))
            except StoreError as error:
                logger.warning("Could not renew the leases on %d runs. %s", len(held), error)

    def _renew(self, run_ids: dict[str, str]) -> None:
        # A locked row is being saved, which renews it too, or deleted.
        table = self._table
        ours = (
            sa.select(table.c.id)
            .where(table.c.id.in_(run_ids.values()), table.c.hold.in_(run_ids))
            .with_for_update(skip_locked=True)
        )
        until = self._database.now + LEASE_SECONDS
        with self._database.writing() as connection:
            connection.execute(table.update().where(table.c.id.in_(ours)).values(held_until=until))


def _machine() -> str:
    """The same for processes that see each other's ids. Containers may share a host name."""
    marks = [socket.gethostname()]
    with suppress(OSError):
        marks.append(Path("/proc/sys/kernel/random/boot_id").read_text())
        marks.append(str(Path("/proc/self/ns/pid").readlink()))
    return hashlib.sha256(repr(marks).encode()).hexdigest()[:16]
