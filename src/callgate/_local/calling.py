"""Has the model write calls, under a grammar made from the tools' schemas."""

import json
import secrets
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from langchain_core.messages.tool import ToolCall, tool_call

from callgate._local import schemas
from callgate._local.completion import Completer
from callgate._local.template import ChatTemplate

Functions = Mapping[str, schemas.Function]


def propose(
    completer: Completer, template: ChatTemplate, functions: Functions, prompt: str, most: int
) -> list[ToolCall]:
    """Up to `most` valid calls. The first is forced, and the model decides whether more follow."""
    calls: list[ToolCall] = []
    prompt += template.opening
    while call := _write(completer, template, functions, prompt):
        if any((call["name"], call["args"]) == (c["name"], c["args"]) for c in calls):
            break
        calls.append(call)
        arguments = json.dumps(call["args"], ensure_ascii=False)
        prompt += call["name"] + template.middle + arguments + template.closing
        if len(calls) == most or completer.probabilities(prompt, template.separator)[0] < 0.5:
            break
        prompt += template.separator
    return calls


def _write(
    completer: Completer, template: ChatTemplate, functions: Functions, prompt: str
) -> ToolCall | None:
    # The tokenizer has one token for the last braces and the line break, so the grammar allows it.
    end = "}\n" if template.closing.startswith("}\n") else "}"
    options: dict[str, Any] = {}
    # llama.cpp ignores a grammar that it cannot compile, so the second try uses simplified schemas.
    for offered in (functions.values(), map(schemas.describe, functions.values())):
        options["grammar"] = schemas.grammar([*offered], template.middle, end)
        text = "".join(completer.write(prompt, **options))
        if completer.cut_off:  # with the same settings, it would repeat itself again
            options["repeat_penalty"] = 1.3
        name, _, rest = text.partition(template.middle)
        with suppress(ValueError, KeyError):
            arguments = json.JSONDecoder().raw_decode(rest)[0]
            if schemas.accepts(functions[name], arguments):
                return tool_call(name=name, args=arguments, id=secrets.token_hex(12))
    return None
