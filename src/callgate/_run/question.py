"""Checking a question and its options, before anything is stored or sent."""

from collections.abc import Iterable
from typing import TypedDict

from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig

from callgate._core.errors import UsageError
from callgate._core.ledger import SavedRun
from callgate._core.policy import Context
from callgate._run.prompt import variables
from callgate._run.runner import Runner

MOST_CHARS = 1_000_000


class Options(TypedDict, total=False):
    context: Context | None
    conversation: str | None
    tools: Iterable[str] | None
    tool_choice: str | None
    config: RunnableConfig | None


def question(runner: Runner, text: str, options: Options) -> SavedRun:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"A run takes {sorted(Options.__optional_keys__)}, not {sorted(unknown)}.")
    if not isinstance(text, str) or not text.strip():
        raise UsageError("The question must be text, and not empty.")
    if len(text) > MOST_CHARS:
        raise UsageError(f"The question has {len(text):,} characters; the limit is {MOST_CHARS:,}.")
    conversation = options.get("conversation")
    if conversation is not None and "chat_history" not in variables(runner.prompt):
        raise UsageError("A conversation needs a chat_history placeholder in the prompt.")
    names = list(runner.gate.tools)
    offered = _offered(options.get("tools"), names)
    return runner.new_run(
        options.get("context"),
        conversation=None if conversation is None else str(conversation),
        offered=offered,
        tool_choice=_tool_choice(options.get("tool_choice"), names if offered is None else offered),
        messages=[HumanMessage(text.encode(errors="replace").decode())],
    )


def _offered(wanted: Iterable[str] | None, names: list[str]) -> list[str] | None:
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
