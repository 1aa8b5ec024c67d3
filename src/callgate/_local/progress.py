"""The progress bar of a download or a conversion."""

import sys
from typing import Any

from tqdm import tqdm  # type: ignore[import-untyped]


def bar(*items: Any, **options: Any) -> Any:
    """On stderr. In a log or a notebook, where the Hub's own bar hides, it moves less often."""
    seconds = 0.2 if sys.stderr.isatty() else 5
    return tqdm(*items, **options | {"mininterval": seconds, "disable": False})
