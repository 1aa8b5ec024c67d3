"""The tags and special tokens that a model writes, where a server passes them on as text."""

import re
from collections.abc import Iterable

LONGEST_TAG = 48
_UNFINISHED = re.compile(rf"[<\[][^\s<>\[\]]{{0,{LONGEST_TAG}}}\Z")


def undecided_from(text: str, markers: Iterable[str] = ()) -> int:
    """Where the end of streamed `text` may be the start of a tag or a marker. Else its length."""
    start = max(0, len(text) - LONGEST_TAG - 1)
    end = tag.start() if (tag := _UNFINISHED.search(text, start)) else len(text)
    for marker in markers:
        at = text.find(marker[0], max(0, len(text) - len(marker)), end)
        while at >= 0 and not marker.startswith(text[at:]):
            at = text.find(marker[0], at + 1, end)
        end = end if at < 0 else at
    return end


def first_unquoted(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """The first match that is not in backticks."""
    ticks = counted = 0
    for found in pattern.finditer(text):
        ticks, counted = ticks + text.count("`", counted, found.start()), found.start()
        if ticks % 2 == 0:
            return found
    return None
