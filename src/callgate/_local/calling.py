"""Has the model write calls, under a grammar made from the tools' schemas."""

import json
import secrets
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from langchain_core.messages.tool import ToolCall, tool_call

from callgate._local import schemas
from callgate._local.completion import Completer
from callgate._local.dialect import Dialect

Functions = Mapping[str, schemas.Function]


def propose(
    completer: Completer, dialect: Dialect, functions: Functions, prompt: str, most: int
) -> list[ToolCall]:
    """Valid calls: the first in any case, and more for as long as the model goes on."""
    calls: list[ToolCall] = []
    prompt += dialect.opening
    while call := _write(completer, dialect, functions, prompt):
        if any((call["name"], call["args"]) == (c["name"], c["args"]) for c in calls):
            break
        calls.append(call)
        arguments = json.dumps(call["args"], ensure_ascii=False)
        prompt += call["name"] + dialect.middle + arguments + dialect.closing
        if len(calls) == most or completer.odds(prompt, dialect.joint)[0] < 0.5:
            break
        prompt += dialect.joint
    return calls


def _write(
    completer: Completer, dialect: Dialect, functions: Functions, prompt: str
) -> ToolCall | None:
    end = "}\n" if dialect.closing.startswith("}\n") else "}"  # one token with the arguments' end
    options: dict[str, Any] = {}
    # llama.cpp ignores a grammar that it cannot compile. The prompt's outlines always compile.
    for offered in (functions.values(), map(schemas.describe, functions.values())):
        options["grammar"] = schemas.grammar([*offered], dialect.middle, end)
        text = "".join(completer.write(prompt, **options))
        if completer.cut_off:  # asked in the same way, it would run into the same loop
            options["repeat_penalty"] = 1.3
        name, _, rest = text.partition(dialect.middle)
        with suppress(ValueError, KeyError):
            arguments = json.JSONDecoder().raw_decode(rest)[0]
            if schemas.accepts(functions[name], arguments):
                return tool_call(name=name, args=arguments, id=secrets.token_hex(12))
    return None
