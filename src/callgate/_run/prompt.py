"""What an agent accepts as its prompt."""

from langchain_core.messages import SystemMessage
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder

from callgate._core.errors import UsageError


def as_template(prompt: ChatPromptTemplate | str | None) -> ChatPromptTemplate:
    if prompt is None or isinstance(prompt, str):
        return ChatPromptTemplate.from_messages(
            [
                *([SystemMessage(prompt)] if prompt else []),  # braces in it stay text
                MessagesPlaceholder("chat_history"),
                ("human", "{input}"),
                MessagesPlaceholder("agent_scratchpad"),
            ]
        )
    if not isinstance(prompt, ChatPromptTemplate):
        raise UsageError("The prompt must be a ChatPromptTemplate or a string.")
    if missing := {"input", "agent_scratchpad"} - variables(prompt):
        raise UsageError(f"The prompt lacks the variables {sorted(missing)}.")
    slots = [m.variable_name for m in prompt.messages if isinstance(m, MessagesPlaceholder)]
    if "agent_scratchpad" not in slots:  # inside a text, the model would get Python's repr
        raise UsageError('Give the prompt ("placeholder", "{agent_scratchpad}") as a message.')
    if unfilled := set(prompt.input_variables) - {"input", "agent_scratchpad", "chat_history"}:
        raise UsageError(f"Nothing fills {sorted(unfilled)} in the prompt: use prompt.partial().")
    return prompt


def variables(prompt: ChatPromptTemplate) -> set[str]:
    return {*prompt.input_variables, *prompt.optional_variables}
