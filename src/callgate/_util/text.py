"""Text as people type it."""

import re
import unicodedata

# Unicode has no decomposition for a letter with a stroke.
_STROKES = dict(zip("łŁđĐøØ", "lLdDoO", strict=True))
_ACCENTED = re.compile(f"[\u0300-\u036f{''.join(_STROKES)}]")


def unaccented(text: str) -> str:
    """`Żółw` as `Zolw`. Letter case is kept."""
    letters = unicodedata.normalize("NFKD", text)
    return _ACCENTED.sub(lambda found: _STROKES.get(found[0], ""), letters)
