"""A chatbot whose prompt takes the whole conversation as messages."""

from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI


@tool
def name_day(name: str) -> str:
    """Give the date of a name day."""
    return "26 July"


tools = [name_day]
llm = ChatOpenAI(model="gpt-4o-mini")
prompt = ChatPromptTemplate.from_messages(
    [
        ("system", "You may not need a tool: the user may just want to chat."),
        ("placeholder", "{messages}"),
        ("placeholder", "{agent_scratchpad}"),
    ]
)
agent = create_tool_calling_agent(llm, tools, prompt)
executor = AgentExecutor(agent=agent, tools=tools, return_intermediate_steps=True)

messages = [HumanMessage("I am Anna."), AIMessage("Hello, Anna."), HumanMessage("My name day?")]
result = executor.invoke({"messages": messages})
print(result["output"], [(a.tool, a.tool_input, seen) for a, seen in result["intermediate_steps"]])

history = InMemoryChatMessageHistory()
chat = RunnableWithMessageHistory(
    executor, lambda _: history, input_messages_key="messages", output_messages_key="output"
)
for text in ["I am Anna.", "My name day?"]:
    chat.invoke({"messages": [HumanMessage(text)]}, {"configurable": {"session_id": "one"}})
print([message.content for message in history.messages])
