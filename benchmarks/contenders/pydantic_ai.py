"""Pydantic AI on `OpenAIChatModel`."""

from pydantic_ai import Agent, AgentRunResultEvent, ModelAPIError, ToolFailed, UsageLimits
from pydantic_ai.capabilities import Hooks, RetryOnModelErrors
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


def default(setup, **options):
    provider = OpenAIProvider(base_url=setup.base_url, api_key="unused")
    model = OpenAIChatModel(setup.model, provider=provider)
    agent = Agent(model, tools=setup.tools, tool_timeout=setup.tool_timeout, **options)
    limits = UsageLimits(request_limit=setup.max_steps)

    async def run(question):
        if setup.stream:
            async with agent.run_stream_events(question, usage_limits=limits) as events:
                async for event in events:
                    if isinstance(event, AgentRunResultEvent):
                        result = event.result
        else:
            result = await agent.run(question, usage_limits=limits)
        return result.output, result

    return run


def tuned(setup):
    """With more retries, retries of the model, and a hook that reports tools' errors."""

    def report_failure(*_, **__):
        raise ToolFailed("The tool failed.")

    retry = RetryOnModelErrors(retry_on=(ModelAPIError,), initial_delay=0.2)
    return default(setup, retries=3, capabilities=[retry, Hooks(tool_execute_error=report_failure)])
