"""`AgentExecutor` on `ChatOpenAI`. By default it always streams. It has no timeout for a tool."""

from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI


def _assemble(setup, tools, **options):
    model = ChatOpenAI(model=setup.model, base_url=setup.base_url, api_key="unused")
    prompt = ChatPromptTemplate([("human", "{input}"), ("placeholder", "{agent_scratchpad}")])
    agent = create_tool_calling_agent(model, tools, prompt)
    executor = AgentExecutor(agent=agent, tools=tools, max_iterations=setup.max_steps, **options)

    async def run(question):
        result = await executor.ainvoke({"input": question})
        return result["output"], result

    return run


def default(setup):
    return _assemble(setup, [tool(function) for function in setup.tools])


def tuned(setup):
    """With its options for errors on, and streaming only when asked to."""
    tools = [tool(function) for function in setup.tools]
    for each in tools:
        each.handle_validation_error = str
        each.handle_tool_error = True
    return _assemble(
        setup,
        tools,
        handle_parsing_errors=True,
        return_intermediate_steps=True,
        stream_runnable=setup.stream,
    )
