"""The folder in which llama.cpp keeps computed prompt prefixes, within a fixed size."""

import hashlib
import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from callgate._local.files import cache_folder

MOST_BYTES = 2**30


def prepare() -> str:
    """The folder as llama.cpp wants it, or "" where there can be none."""
    try:
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return ""
    return f"{_folder()}{os.sep}"


def name_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32] + ".kv"


def use(name: str) -> bool:
    """Whether the prefix is there. Marks it as recently used."""
    try:
        os.utime(_folder() / name)
    except OSError:
        return False
    return True


def save(name: str, write: Callable[[str], bool]) -> None:
    """Writes under another name first, so that no other process reads half a file."""
    unfinished = _folder() / f"{secrets.token_hex(8)}.part"
    with suppress(OSError):  # the write failed, or another process is tidying too
        if write(unfinished.name):
            unfinished.replace(_folder() / name)
        unfinished.unlink(missing_ok=True)
        room = MOST_BYTES
        for file in sorted(_folder().iterdir(), key=lambda file: -file.stat().st_mtime_ns):
            if (room := room - file.stat().st_size) < 0:
                file.unlink()


def _folder() -> Path:
    return cache_folder() / "prefixes"
