"""Which media type an operation is sent in, and which it asks for."""

import re
from collections.abc import Mapping
from typing import Any

from callgate._sources.keywords import Schema, as_text
from callgate._sources.schemas import UnusableError, resolve

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+*-]+( ?;[ -+\--~]+)?", re.ASCII)


def is_json(media_type: str) -> bool:
    return media_type.partition(";")[0].strip().lower().endswith(("/json", "+json", "*/*"))


def accept(document: Mapping[str, Any], spec: Schema, sent: str) -> str:
    """The types of a success, JSON first. Where it has no body, the API's other kinds of JSON."""
    successes: list[str] = []
    others = [sent] if "/vnd." in sent else []
    for status, answer in (resolve(document, spec.get("responses")) or {}).items():
        content = resolve(document, (resolve(document, answer) or {}).get("content")) or {}
        kinds = filter(MEDIA_TYPE.fullmatch, map(as_text, content))
        (successes if as_text(status).startswith("2") else others).extend(kinds)
    wanted = successes or [kind for kind in others if is_json(kind) and "problem" not in kind]
    if not wanted or "application/json" in wanted:
        return "application/json, */*;q=0.5"
    # An API that has versions in its types wants the same one both ways.
    best = max(wanted, key=lambda kind: (is_json(kind), kind == sent))
    return ", ".join([best, *(f"{kind};q=0.5" for kind in dict.fromkeys(wanted) if kind != best)])


def body_type(content: Mapping[str, Any], document: Mapping[str, Any]) -> str:
    """The form of body that a model can best write. Empty if the operation takes none."""

    def is_text(kind: str) -> bool:
        schema = resolve(document, (content[kind] or {}).get("schema")) or {}
        if kind.startswith("text/") and "xml" not in kind:
            return True
        textual = re.search("xml|yaml|json|graphql|sql", kind)
        return bool(textual) and schema.get("type", "string") == "string"

    for suits in (
        lambda kind: kind == "application/json",
        lambda kind: is_json(kind) and "*" not in kind,
        lambda kind: kind.startswith(FORM),
        lambda kind: kind.startswith(MULTIPART),
        is_json,
        is_text,
    ):
        if found := next(filter(suits, content), None):
            return found
    if content:
        raise UnusableError(f"a model cannot write its {', '.join(content)} body")
    return ""
