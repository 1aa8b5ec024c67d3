"""The store that the commands use for an agent that has none."""

import json
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from callgate import Store, StoreError
from callgate._util.projects import Project, user_folder


def default_store(project: Project, agent: str, tell: Callable[[str], None]) -> Store:
    """`CALLGATE_STORE`, or else a SQLite file that no other project's agent of this name uses."""
    if url := os.environ.get("CALLGATE_STORE"):
        return Store(url)
    try:
        return Store(_url(_file(project, agent, tell)))
    except (OSError, ValueError) as error:
        raise StoreError(f"Set CALLGATE_STORE, as there is no place for a store: {error}") from None


def _file(project: Project, agent: str, tell: Callable[[str], None]) -> Path:
    shared, own = user_folder() / "store.db", project.own_file("store.db")
    left_there = not _has_runs(own, agent) and _has_runs(shared, agent)
    claim = project.claim(f"runs of {agent}", if_free=left_there)
    if claim == "new" and not project.is_bundled:
        tell(f"This project goes on with the runs of {agent} in {shared}.")
    elif not claim and left_there and not own.exists():
        tell(
            f"This project's runs go to {own}. To open the other runs of {agent}, "
            f"set CALLGATE_STORE={_url(shared)}"
        )
    return shared if claim else own


def _has_runs(path: Path, agent: str) -> bool:
    """Not through `Store`, which would migrate a file that may be another project's."""
    query = "SELECT 1 FROM callgate_runs WHERE agent = ? LIMIT 1"
    as_stored = json.dumps(agent, ensure_ascii=False)[1:-1]
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=30)) as db:
            return bool(db.execute(query, [as_stored]).fetchone())
    except sqlite3.Error:  # there is no such file, or it is no store
        return False


def _url(path: Path) -> str:
    return sa.URL.create("sqlite", database=str(path)).render_as_string()
