"""The OpenAI Agents SDK on Chat Completions. Only async tools take a timeout."""

import os
from inspect import iscoroutinefunction

from openai import AsyncOpenAI


def _assemble(setup, *, of_tools=None, of_model=None, of_agent=None, **options):
    from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool

    def wrap(function):
        timeout = setup.tool_timeout if iscoroutinefunction(function) else None
        return function_tool(function, timeout=timeout, **of_tools or {})

    client = AsyncOpenAI(base_url=setup.base_url, api_key="unused")
    model = OpenAIChatCompletionsModel(setup.model, client, **of_model or {})
    agent = Agent("Assistant", model=model, tools=[*map(wrap, setup.tools)], **of_agent or {})

    async def run(question):
        if setup.stream:
            result = Runner.run_streamed(agent, question, max_turns=setup.max_steps, **options)
            async for _ in result.stream_events():
                pass
        else:
            result = await Runner.run(agent, question, max_turns=setup.max_steps, **options)
        return result.final_output, result

    return run


default = _assemble


def tuned(setup):
    """With its options for unknown tools, tools' errors, retries and streams."""
    # Read as `agents` is imported. Without it, validation errors lose their details.
    os.environ["OPENAI_AGENTS_DONT_LOG_TOOL_DATA"] = "0"
    from agents import ModelBehaviorError, ModelRetrySettings, ModelSettings, RunConfig

    def describe(_, error):
        return str(error) if isinstance(error, ModelBehaviorError) else "The tool failed."

    retry = ModelRetrySettings(2, policy=lambda _: True)
    return _assemble(
        setup,
        of_tools={"failure_error_function": describe},
        of_model={"buffer_streamed_tool_calls": True},
        of_agent={"model_settings": ModelSettings(retry=retry)},
        run_config=RunConfig(tool_not_found_behavior="return_error_to_model"),
    )
