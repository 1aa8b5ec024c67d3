"""callgate through its public interface, with its defaults."""

import os
from functools import partial

from langchain_core.tools import tool

import callgate
from callgate import Agent, Limits, load_model, policy


def _assemble(setup, engine, provider="compatible", store=None):
    timeout = {"timeout": setup.tool_timeout} if setup.tool_timeout else {}
    declare = policy(read_only=setup.read_only, **timeout)
    agent = Agent(
        tools=[declare(tool(function)) for function in setup.tools],
        model=load_model(f"{provider}:{setup.model}", base_url=setup.base_url, api_key="unused"),
        engine=engine,
        limits=Limits(steps=setup.max_steps),
        store=store,
    )

    async def run(question):
        conversation = os.urandom(8).hex() if store else None
        if setup.stream:
            result = [e async for e in agent.astream(question, conversation=conversation)][-1]
        else:
            result = await agent.arun(question, conversation=conversation)
        return result.output, result

    return run


loop = partial(_assemble, engine="loop")
executor = partial(_assemble, engine="executor")
graph = partial(_assemble, engine="graph")
loop_on_openai = partial(loop, provider="openai")
executor_on_openai = partial(executor, provider="openai")


def stored(setup):
    """Each run is the first of a conversation."""
    return loop(setup, store=callgate.Store(setup.database))
