"""Text as people type it."""

import unicodedata

# Unicode has no decomposition for a letter with a stroke.
_STROKES = str.maketrans("łŁđĐøØ", "lLdDoO")


def unaccented(text: str) -> str:
    """`Żółw` as `Zolw`. Letter case is kept."""
    letters = unicodedata.normalize("NFKD", text).translate(_STROKES)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
