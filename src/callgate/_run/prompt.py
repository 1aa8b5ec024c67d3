"""What an agent accepts as its prompt, and what a run fills it with."""

import re
from collections.abc import Sequence
from typing import Any, cast

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_core.prompts import (
    ChatPromptTemplate,
    MessagesPlaceholder,
    SystemMessagePromptTemplate,
)

from callgate._core.ledger import SavedRun
from callgate._errors import UsageError

# A template would write content blocks out as text, so it gets this mark in their place.
_QUESTION = "\ue000question\ue001"
_FIELD = re.compile(r"(?<!\{)\{([A-Za-z_]\w*)\}(?!\})")
FILLED = {"input", "chat_history", "agent_scratchpad"}
"""The fields of a prompt that the run fills."""


def as_template(prompt: ChatPromptTemplate | str | None) -> ChatPromptTemplate:
    if prompt is None or isinstance(prompt, str):
        template = ChatPromptTemplate.from_messages(
            [
                *([_system(prompt)] if prompt else []),
                MessagesPlaceholder("chat_history"),
                ("human", "{input}"),
                MessagesPlaceholder("agent_scratchpad"),
            ]
        )
        return template.partial(**{n: f"{{{n}}}" for n in set(template.input_variables) - FILLED})
    if not isinstance(prompt, ChatPromptTemplate):
        raise UsageError("The prompt must be a ChatPromptTemplate or a string.")
    if "messages" in placeholders(prompt) and not fields(prompt) & {"input", "chat_history"}:
        prompt = _with_messages_spelt_out(prompt)
    if missing := {"input", "agent_scratchpad"} - fields(prompt):
        raise UsageError(f"The prompt lacks the variables {sorted(missing)}.")
    if "agent_scratchpad" not in placeholders(prompt):  # in a text, the model would get a repr
        raise UsageError('Give the prompt ("placeholder", "{agent_scratchpad}") as a message.')
    return prompt


def _system(text: str) -> SystemMessage | SystemMessagePromptTemplate:
    """Braces stay text, but for a `{name}` that a run's variables fill."""
    names = set(_FIELD.findall(text)) - FILLED
    if not names:
        return SystemMessage(text)
    parts = [
        part.replace("{", "{{").replace("}", "}}") if n % 2 == 0 else f"{{{part}}}"
        for n, part in enumerate(re.split(rf"(?<!\{{)\{{({'|'.join(names)})\}}(?!\}})", text))
    ]
    return SystemMessagePromptTemplate.from_template("".join(parts))


def _with_messages_spelt_out(prompt: ChatPromptTemplate) -> ChatPromptTemplate:
    """Chat-bot prompts have one `messages` placeholder for the history and the question."""
    both = [MessagesPlaceholder("chat_history", optional=True), ("human", "{input}")]
    parts: list[Any] = []
    for part in prompt.messages:
        parts += both if getattr(part, "variable_name", None) == "messages" else [part]
    preset = {name: v for name, v in prompt.partial_variables.items() if name != "messages"}
    return ChatPromptTemplate(parts, partial_variables=preset)


def fields(prompt: ChatPromptTemplate) -> set[str]:
    return {*prompt.input_variables, *prompt.optional_variables, *prompt.partial_variables}


def placeholders(prompt: ChatPromptTemplate) -> set[str]:
    return {m.variable_name for m in prompt.messages if isinstance(m, MessagesPlaceholder)}


def inputs(
    prompt: ChatPromptTemplate, run: SavedRun, past: list[BaseMessage], question: BaseMessage
) -> dict[str, Any]:
    """All but the scratchpad. A history that is part of the prompt comes before the run's own."""
    given: Any = question.content if isinstance(question.content, str) else _QUESTION
    preset = prompt.partial_variables.get("chat_history", [])
    preset = preset() if callable(preset) else preset
    return run.variables | {
        "input": [question] if "input" in placeholders(prompt) else given,
        "chat_history": [*preset, *past]
        if past and not isinstance(preset, str)
        else past or preset,
    }


def framed(
    prompt: ChatPromptTemplate, run: SavedRun, messages: Sequence[BaseMessage], question_id: str
) -> tuple[SystemMessage | None, list[BaseMessage]]:
    """A graph's messages inside the prompt, with the prompt's system message apart.

    Where a summary has replaced the question, the first human message stands for it, if any.
    """
    human = [n for n, message in enumerate(messages) if message.type == "human"]
    at = next((n for n in human if messages[n].id == question_id), human[0] if human else None)
    past, steps = ([], list(messages)) if at is None else (list(messages[:at]), messages[at + 1 :])
    question = HumanMessage(_QUESTION) if at is None else messages[at]
    filled = prompt.format_messages(**inputs(prompt, run, past, question), agent_scratchpad=steps)
    theirs, shown = set(map(id, messages)), []
    for message in with_blocks(filled, question):
        if id(message) in theirs:
            shown.append(message)
        elif at is None and _QUESTION in message.text:
            without = message.model_copy(update={"content": message.text.replace(_QUESTION, "")})
            shown += [without] if message.type != "human" else []
        else:
            is_question = (message.type, message.content) == ("human", question.content)
            shown.append(question if is_question else message)
    own = shown and isinstance(shown[0], SystemMessage) and id(shown[0]) not in theirs
    system = cast(SystemMessage, shown.pop(0)) if own else None
    return system, shown if "chat_history" in fields(prompt) else [*past, *shown]


def unfilled(prompt: ChatPromptTemplate) -> list[BaseMessage]:
    lists = placeholders(prompt)
    return prompt.format_messages(**{n: [] if n in lists else "" for n in prompt.input_variables})


def with_blocks(messages: Sequence[BaseMessage], question: BaseMessage) -> list[BaseMessage]:
    """Put a question of content blocks, such as images, where the template has its mark."""

    def filled(message: BaseMessage) -> BaseMessage:
        before, mark, after = message.text.partition(_QUESTION)
        if not mark:
            return message
        if not isinstance(message, HumanMessage):
            content: Any = message.text.replace(_QUESTION, question.text)
        else:
            own = [] if isinstance(message.content, str) else message.content
            content = [
                *_text(before),
                *question.content,
                *_text(after.replace(_QUESTION, question.text)),
                *(block for block in own if isinstance(block, dict) and block["type"] != "text"),
            ]
        return message.model_copy(update={"content": content})

    return list(messages if isinstance(question.content, str) else map(filled, messages))


def _text(text: str) -> list[dict[str, str]]:
    return [{"type": "text", "text": text}] if text.strip() else []
