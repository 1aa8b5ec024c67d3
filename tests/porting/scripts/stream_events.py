"""Tokens and tool events from astream_events, those of a model inside a tool among them."""

import asyncio

from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_core.callbacks import Callbacks
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

llm = ChatOpenAI(model="gpt-4o-mini", streaming=True)


@tool
async def write_rhyme(topic: str, callbacks: Callbacks) -> str:
    """Write a rhyme about a topic."""
    poet = llm.with_config({"tags": ["poet"], "callbacks": callbacks})
    return "".join([chunk.content async for chunk in poet.astream(f"Rhyme on {topic}.")])


tools = [write_rhyme]
prompt = ChatPromptTemplate([("human", "{input}"), ("placeholder", "{agent_scratchpad}")])
agent = create_tool_calling_agent(llm, tools, prompt)
executor = AgentExecutor(agent=agent, tools=tools)
executor = executor.with_config({"run_name": "Agent"})


async def main():
    async for event in executor.astream_events({"input": "A rhyme, please."}, version="v2"):
        kind, data = event["event"], event["data"]
        if kind == "on_chain_start" and event["name"] == "Agent":
            print("started", data["input"])
        elif kind == "on_chain_end" and event["name"] == "Agent":
            print("finished", data["output"]["output"])
        elif kind == "on_chat_model_stream" and data["chunk"].content:
            print("poet" in event["tags"], data["chunk"].content)
        elif kind == "on_tool_start":
            print("tool", event["name"], data["input"])
        elif kind == "on_tool_end":
            print("tool", event["name"], "gave", data["output"])


asyncio.run(main())
