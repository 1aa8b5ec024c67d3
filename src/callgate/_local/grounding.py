"""Tells the arguments that come from the conversation from those that the model made up."""

import re
from decimal import Decimal
from typing import Any

from callgate._local.figures import numbers, quotes
from callgate._local.schemas import Function, Schema, resolved
from callgate._util.text import unaccented

_IDENTIFIER = re.compile(r"(?:^|[_-])(?:id|email|phone|token|password)$|[a-z]I[dD]$|^ID$")
_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+\.[\w.-]+|\+\d[\d ()-]{7,}")  # an e-mail or a phone


def invented(function: Function, arguments: dict[str, Any], sources: str) -> list[str]:
    """Identifiers that `sources` lacks, and optional values of which it has no trace."""
    root, found = function.get("parameters") or {}, []
    for place, (name, value) in enumerate(arguments.items()):
        schema = resolved(root.get("properties", {}).get(name), root)
        if "enum" in schema or "const" in schema or isinstance(value, bool | list | dict):
            continue
        if value is not None and (_is_identifier(name, schema) or _ADDRESS.fullmatch(str(value))):
            # The user may have typed "the last one", but the examples show that an id has digits.
            unlike = _has_digit(schema.get("examples")) and not _has_digit(value)
            made_up = unlike or not quotes(sources, str(value))
        else:  # the first argument says what the call is about, perhaps in translation
            optional = place > 0 and name not in (root.get("required") or ())
            made_up = optional and not _has_trace(value, schema, sources)
        if made_up:
            found.append(name)
    return found


def _is_identifier(name: str, schema: Schema) -> bool:
    """Whether the value can only be copied from somewhere, judging by its name or pattern."""
    numbered = re.search(r"(?:\\d|9\])(?:\+|\{[3-9])", schema.get("pattern", ""))
    dated = re.search("date|time|day|year", name, re.IGNORECASE)
    return bool(_IDENTIFIER.search(name) or (numbered and not dated))


def _has_trace(value: object, schema: Schema, sources: str) -> bool:
    if isinstance(value, int | float):  # 5% is 0.05, and 2 million is 2000000
        known = numbers(sources)
        return any(abs(Decimal(str(value))).scaleb(n) in known for n in (0, 2, -3, -6, -9))
    if not isinstance(value, str) or re.fullmatch("[A-Z]{3,4}", value):  # CAD from "Canada"
        return value is not None
    text = unaccented(f"{sources} {schema.get('description', '')}").lower()
    return any(word[:4] in text for word in re.findall(r"[^\W_]+", unaccented(value).lower()))


def _has_digit(value: object) -> bool:
    return bool(re.search(r"\d", str(value)))
