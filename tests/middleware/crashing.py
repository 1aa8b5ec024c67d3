"""Pays a refund, and is killed where it is told to be. Run again, it resumes.

Usage: KIND WHERE FOLDER URL
"""

import asyncio
import os
import signal
import sys
import time
from pathlib import Path

from langchain.agents import create_agent
from langchain.agents import middleware as mw
from langchain_core.tools import tool
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.types import Command

from callgate import Agent, GateMiddleware, Store, policy
from callgate.testing import ScriptedModel, call

kind, where, folder, url = sys.argv[1:]
THREAD = {"configurable": {"thread_id": "1"}}


def note(name):
    with (Path(folder) / name).open("a") as file:
        file.write("x")


def crash_if(place):
    if place == where:
        time.sleep(0.2)  # LangGraph saves its checkpoints in the background
        os.kill(os.getpid(), signal.SIGKILL)


@policy(approval=True, timeout=1)
@tool
def refund(order: str) -> str:
    """Refund an order."""
    note("paid")
    crash_if("in the tool")
    return "Refunded."


class After(mw.AgentMiddleware):
    def wrap_tool_call(self, request, handler):
        result = handler(request)
        crash_if("after the tool")
        return result

    async def awrap_tool_call(self, request, handler):
        result = await handler(request)
        crash_if("after the tool")
        return result


class Clerk(ScriptedModel):
    def _play(self, messages, options):
        last = messages[-1]
        if last.type == "human":
            reply = (
                call("tool_search", query="refund")
                if kind == "agent"
                else call("refund", order="A1")
            )
        else:
            reply = call("refund", order="A1") if last.name == "tool_search" else last.text
        if isinstance(reply, dict):
            reply["id"] = f"call_{len(messages)}"
        else:
            crash_if("in the model")
            assert "refund" in str(options["tools"])
        return ScriptedModel([reply])._play(messages, options)


def graph_with(saver):
    gate = GateMiddleware(None if kind == "no store" else Store(url))
    return create_agent(Clerk([]), [refund], middleware=[After(), gate], checkpointer=saver)


def inputs():
    approve = Command(resume={"decisions": [{"type": "approve"}]})
    return [None] if where == "nowhere" else [{"messages": [("user", "Refund A1")]}, approve]


async def awaited():
    async with AsyncPostgresSaver.from_conn_string(url) as saver:
        await saver.setup()
        return [await graph_with(saver).ainvoke(given, THREAD) for given in inputs()][-1]


if kind == "agent":
    middleware = [mw.ToolSearchMiddleware(searchable_tools=["refund"]), After()]
    agent = Agent([refund], model=Clerk([]), middleware=middleware, store=Store(url))
    run = agent.run("Refund A1", run_id="1")
    while run.status != "done":
        run = agent.resume("1", {each.id: True for each in run.pending})
        time.sleep(0.1)
    print(run.output)
elif kind == "async":
    print(asyncio.run(awaited())["messages"][-1].text)
else:
    with PostgresSaver.from_conn_string(url) as saver:
        saver.setup()
        print(
            [graph_with(saver).invoke(given, THREAD) for given in inputs()][-1]["messages"][-1].text
        )
