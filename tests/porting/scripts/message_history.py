"""Sessions kept by RunnableWithMessageHistory, invoked and streamed."""

from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI


@tool
def forecast(city: str) -> dict:
    """Get tomorrow's weather in a city."""
    return {"city": city, "celsius": 4, "sky": "sleet"}


tools = [forecast]
llm = ChatOpenAI(model="gpt-4o-mini")
prompt = ChatPromptTemplate.from_messages(
    [
        ("system", "You are a helpful assistant."),
        ("placeholder", "{history}"),
        ("human", "{input}"),
        ("placeholder", "{agent_scratchpad}"),
    ]
)
agent = create_tool_calling_agent(llm, tools, prompt)
executor = AgentExecutor(agent=agent, tools=tools)

store = {}


def get_session_history(session_id: str):
    return store.setdefault(session_id, InMemoryChatMessageHistory())


chat = RunnableWithMessageHistory(
    executor, get_session_history, input_messages_key="input", history_messages_key="history"
)
ola, tom = ({"configurable": {"session_id": name}} for name in ("ola", "tom"))
print(chat.invoke({"input": "I live in Gdańsk."}, ola)["output"])
print(chat.invoke({"input": "Where do I live?"}, tom)["output"])
for chunk in chat.stream({"input": "What is my weather tomorrow?"}, ola):
    print([step.observation for step in chunk.get("steps", [])], chunk.get("output"))
print([(message.type, message.content) for message in store["ola"].messages])
