"""A retriever as a tool, under a prompt with variables."""

from datetime import date

from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import create_retriever_tool
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_openai import ChatOpenAI

pages = ["Leave is 26 days a year.", "The office opens at eight."]
index = InMemoryVectorStore.from_texts(pages, DeterministicFakeEmbedding(size=8))
retriever = index.as_retriever(search_kwargs={"k": 2})
tools = [create_retriever_tool(retriever, "handbook", "Search the staff handbook.")]
llm = ChatOpenAI(model="gpt-4o-mini")
prompt = ChatPromptTemplate.from_messages(
    [
        ("system", "You work for {company}. Today is {today:%d %B}. Answer in {language}."),
        ("placeholder", "{chat_history}"),
        ("human", "{name} asks: {input}"),
        ("placeholder", "{agent_scratchpad}"),
    ]
).partial(company="Acme", today=lambda: date(2026, 3, 2))
agent = create_tool_calling_agent(llm, tools, prompt)
executor = AgentExecutor(agent=agent, tools=tools, return_intermediate_steps=True)

result = executor.invoke({"input": "How much leave?", "language": "Polish", "name": "Ola"})
print(result["language"], result["output"])
print([(action.tool, action.tool_input, found) for action, found in result["intermediate_steps"]])
