import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(page):
    """Each fenced block of a page under docs/, as its language and its text."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
