"""Agno. Its only limit is `tool_call_limit`, and it has no timeout for a tool."""

import tempfile
from inspect import iscoroutinefunction

from agno.agent import Agent
from agno.models.openai import OpenAIChat
from agno.run.agent import RunErrorEvent, RunOutput
from pydantic import ValidationError


def _assemble(setup, provider, **options):
    model = provider(id=setup.model, base_url=setup.base_url, api_key="unused")
    agent = Agent(model=model, telemetry=False, tool_call_limit=setup.max_steps, **options)

    async def run(question):
        if setup.stream:
            async for event in agent.arun(question, stream=True, yield_run_output=True):
                if isinstance(event, RunOutput | RunErrorEvent):
                    result = event
        else:
            result = await agent.arun(question)
        return result.content, result

    return run


def default(setup):
    return _assemble(setup, OpenAIChat, tools=list(setup.tools))


def tuned(setup):
    """With retries of the run, an error hook, its DeepSeek class, and large results offloaded."""
    from agno.db.sqlite import SqliteDb
    from agno.models.deepseek import DeepSeek
    from agno.tools import tool

    def hide_errors(function_call, arguments):
        try:
            return function_call(**arguments)
        except ValidationError:
            raise
        except Exception:
            return "The tool failed."

    hooked = tool(tool_hooks=[hide_errors])
    return _assemble(
        setup,
        DeepSeek if setup.model.startswith("deepseek") else OpenAIChat,
        tools=[each if iscoroutinefunction(each) else hooked(each) for each in setup.tools],
        retries=2,
        db=SqliteDb(db_file=f"{tempfile.mkdtemp()}/agno.db"),
        offload_tool_results=True,
    )
