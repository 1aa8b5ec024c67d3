"""What the service itself says, in each language."""

import json
from functools import cache
from pathlib import Path

from callgate._service.site import LANGUAGES


@cache
def words(part: str, language: str) -> dict[str, str]:
    """One part of words.json: `chat`, `console`, or `refusals` by their codes."""
    everything = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))
    return {key: texts[LANGUAGES.index(language)] for key, texts in everything[part].items()}
