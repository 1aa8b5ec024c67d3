"""LangChain's `create_agent`. It has no timeout for a tool."""

import os

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI


def _assemble(setup, limits, **options):
    model = ChatOpenAI(model=setup.model, base_url=setup.base_url, api_key="unused")
    agent = create_agent(model, setup.tools, **options)

    async def run(question, **config):
        state, config = {"messages": [{"role": "user", "content": question}]}, limits | config
        if setup.stream:
            async for mode, data in agent.astream(
                state, config, stream_mode=["messages", "values"]
            ):
                if mode == "values":
                    result = data
        else:
            result = await agent.ainvoke(state, config)
        return result["messages"][-1].text, result

    return run


def default(setup, **options):
    return _assemble(setup, {"recursion_limit": 2 * setup.max_steps}, **options)


def tuned(setup):
    """With its own middleware for limits, retries and tools' errors."""
    from langchain.agents.middleware import (
        ModelCallLimitMiddleware,
        ModelRetryMiddleware,
        ToolErrorMiddleware,
    )

    middleware = [
        ModelCallLimitMiddleware(run_limit=setup.max_steps),
        ModelRetryMiddleware(initial_delay=0.2),
        ToolErrorMiddleware(lambda error, _: f"The tool failed with {type(error).__name__}."),
    ]
    return _assemble(setup, {}, middleware=middleware)


def gated(setup):
    """With callgate's gate, and LangChain's own limit on steps."""
    from langchain.agents.middleware import ModelCallLimitMiddleware

    from callgate import GateMiddleware, policy

    tools = [policy(timeout=setup.tool_timeout or 30)(each) for each in setup.tools]
    middleware = [ModelCallLimitMiddleware(run_limit=setup.max_steps), GateMiddleware()]
    return _assemble(setup._replace(tools=tools), {}, middleware=middleware)


def stored(setup):
    """With the PostgreSQL checkpointer, at its default durability. Each run is a new thread."""
    from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver

    opening, checkpointed = AsyncPostgresSaver.from_conn_string(setup.database), None

    async def run(question):
        nonlocal checkpointed
        if checkpointed is None:  # the first run, which warms up
            saver = await opening.__aenter__()
            await saver.setup()
            checkpointed = default(setup, checkpointer=saver)
        return await checkpointed(question, configurable={"thread_id": os.urandom(8).hex()})

    return run
