"""Checking a question and its options, before anything is stored or sent."""

import re
import secrets
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import deepcopy
from datetime import date
from decimal import Decimal
from typing import Any, TypeAlias, TypedDict

from langchain_core.messages import BaseMessage, HumanMessage, convert_to_messages
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableConfig

from callgate._core.ledger import SavedRun
from callgate._core.output import FINAL_ANSWER, OutputType
from callgate._core.policy import Context, user_of
from callgate._core.results import encodable
from callgate._errors import UsageError
from callgate._run.prompt import FILLED, fields, placeholders
from callgate._run.settings import Settings

MOST_CHARS = 1_000_000
MOST_BLOCK_CHARS = 30_000_000
_RUN_ID_CHARS = 200

Question: TypeAlias = str | HumanMessage | Sequence[str | dict[str, Any]]


class Options(TypedDict, total=False):
    context: Context | None
    conversation: str | None
    history: Sequence[Any] | None
    variables: Mapping[str, Any] | None
    output_type: Any
    tools: Iterable[str] | None
    tool_choice: str | None
    run_id: str | None
    config: RunnableConfig | None


def blank_run(agent: str, context: Context | None, run_id: str | None = None) -> SavedRun:
    if run_id is not None and not (isinstance(run_id, str) and 0 < len(run_id) <= _RUN_ID_CHARS):
        raise UsageError(f"run_id must be a string of 1 to {_RUN_ID_CHARS} characters.")
    return SavedRun(
        id=run_id or secrets.token_hex(8),
        agent=agent,
        user=user_of(context),
        context=dict(context or {}),
        created=time.time(),
    )


def new_run(
    settings: Settings, prompt: ChatPromptTemplate, text: Question, options: Options
) -> SavedRun:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"A run takes {sorted(Options.__optional_keys__)}, not {sorted(unknown)}.")
    run = blank_run(settings.name, options.get("context"), options.get("run_id"))
    run.messages = [_message(text)]
    run.variables = _variables(prompt, options.get("variables") or {})
    for name in (options.get("variables") or {}).keys() - fields(prompt):
        if isinstance(settings.prompt, str) and re.search(
            rf"\{{\s*{re.escape(name)}\b", settings.prompt
        ):
            raise UsageError(
                f"A string prompt fills only a plain {{{name}}}. Use a ChatPromptTemplate."
            )
    run.return_direct = settings.return_direct

    conversation, history = options.get("conversation"), options.get("history")
    if conversation is not None and history is not None:
        raise UsageError("Give a conversation, which the agent keeps, or your history: not both.")
    if (conversation is not None or history) and "chat_history" not in fields(prompt):
        raise UsageError(
            "A conversation or history needs a chat_history placeholder in the prompt."
        )
    run.conversation = None if conversation is None else str(conversation)
    if history:
        run.variables["chat_history"] = _messages("history", history)

    names = [tool.name for tool in settings.tools]
    run.offered = _offered(options.get("tools"), names)
    offered = names if run.offered is None else run.offered
    if shape := options.get("output_type") or settings.output_type:
        if FINAL_ANSWER in offered or options.get("tool_choice") == "none":
            raise UsageError(f"output_type needs the name {FINAL_ANSWER} free, and calls allowed.")
        run.output_type, offered = OutputType.of(shape), [*offered, FINAL_ANSWER]
    run.tool_choice = _tool_choice(options.get("tool_choice"), offered)
    return run


def _message(given: object) -> HumanMessage:
    if isinstance(given, list) and len(given) == 1 and isinstance(given[0], HumanMessage):
        given = given[0]
    content = given.content if isinstance(given, HumanMessage) else given
    if isinstance(content, list | tuple):
        content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in content]
        if not all(isinstance(block, dict) and "type" in block for block in content):
            raise UsageError('A content block is a dict with a "type". Messages go in history=.')
        if len(str(content)) > MOST_BLOCK_CHARS:
            raise UsageError(f"The question's blocks are over {MOST_BLOCK_CHARS:,} characters.")
    elif not isinstance(content, str):
        raise UsageError("The question must be text, a HumanMessage or a list of content blocks.")
    message = HumanMessage(encodable(content) if isinstance(content, str) else deepcopy(content))
    if isinstance(given, HumanMessage):
        message.id, message.name = given.id, given.name
    if len(message.text) > MOST_CHARS:
        size = f"{len(message.text):,} characters"
        raise UsageError(f"The question has {size}; the limit is {MOST_CHARS:,}.")
    if not message.text.strip() and all(isinstance(b, str) or b["type"] == "text" for b in content):
        raise UsageError("The question must be text or an image, and not empty.")
    return message


def _messages(name: str, given: Any) -> list[BaseMessage]:
    try:
        if isinstance(given, str | Mapping | BaseMessage):
            raise TypeError
        return [message.model_copy(deep=True) for message in convert_to_messages(given)]
    except (ValueError, TypeError, KeyError, NotImplementedError):
        raise UsageError(
            f"{name} must be a list of messages, (role, text) pairs or dicts of role and content."
        ) from None


def _variables(prompt: ChatPromptTemplate, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the prompt uses, in a form that a store gives back unchanged."""
    if not isinstance(given, Mapping) or given.keys() & FILLED:
        raise UsageError(f"variables must be a mapping, without {sorted(FILLED)}.")
    if unfilled := set(prompt.input_variables) - FILLED - given.keys():
        raise UsageError(
            f"Nothing fills {sorted(unfilled)} in the prompt: give them in variables=."
        )
    return {
        name: _messages(name, value) if name in placeholders(prompt) else _storable(value)
        for name, value in given.items()
        if name in fields(prompt)
    }


def _storable(value: Any) -> Any:
    """A template would write any other value as its text anyway."""
    return deepcopy(value) if isinstance(value, Decimal | date) or _is_json(value) else str(value)


def _is_json(value: Any, depth: int = 20) -> bool:
    if depth and type(value) is dict:
        return all(type(key) is str and _is_json(item, depth - 1) for key, item in value.items())
    if depth and type(value) is list:
        return all(_is_json(item, depth - 1) for item in value)
    return value is None or type(value) in (str, int, float, bool)


def _offered(wanted: Iterable[str] | None, names: Collection[str]) -> list[str] | None:
    if wanted is None:
        return None
    offered = [wanted] if isinstance(wanted, str) else list(wanted)
    if unknown := [name for name in offered if name not in names]:
        raise UsageError(f"The agent has no tools named {unknown}. It has {names}.")
    return offered


def _tool_choice(choice: str | None, offered: list[str]) -> str | None:
    allowed = ["auto", "none", *(["required"] if offered else []), *offered]
    if choice is not None and choice not in allowed:
        raise UsageError(f"tool_choice must be one of {allowed}, not {choice!r}.")
    return None if choice == "auto" else choice
