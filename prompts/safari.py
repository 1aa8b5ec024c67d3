"""The safari assistant's prompt."""

from langchain_core.messages import SystemMessage
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder

SYSTEM = """\
You help travellers plan a safari in East and Southern Africa.
Take every distance and all weather from a tool's result, and never guess a figure.
Distances are measured in a straight line. Name the source of any weather that you give.
If a place is missing or unclear, ask. Answer briefly, in the traveller's language."""

PROMPT = ChatPromptTemplate.from_messages(
    [
        SystemMessage(SYSTEM),
        MessagesPlaceholder("chat_history", optional=True),
        ("human", "{input}"),
        MessagesPlaceholder("agent_scratchpad"),
    ]
)
