"""The engine made of LangChain's `create_agent`. One middleware leads it to the two seams."""

from dataclasses import dataclass
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import ensure_config

from callgate._run.progress import Progress
from callgate._run.settings import Scratchpad


@dataclass
class _Run:
    progress: Any


class _Seams(AgentMiddleware[Any, _Run]):
    """The graph gives each message an id of its own, so the real ones ride inside stand-ins."""

    def __init__(self, prompt: ChatPromptTemplate, scratchpad: Scratchpad) -> None:
        self._prompt = prompt
        self._scratchpad = scratchpad

    async def awrap_model_call(self, request: Any, handler: Any) -> AIMessage:
        progress: Progress = request.runtime.context.progress
        steps = [message.additional_kwargs["real"] for message in request.messages[1:]]
        shown = list(self._scratchpad(steps))
        messages = self._prompt.format_messages(**progress.inputs, agent_scratchpad=shown)
        reply = await progress.reply(messages, ensure_config().get("callbacks"))
        return AIMessage(reply.text, tool_calls=reply.tool_calls, additional_kwargs={"real": reply})

    async def awrap_tool_call(self, request: Any, handler: Any) -> ToolMessage:
        progress: Progress = request.runtime.context.progress
        result = await progress.call(request.tool_call["id"], ensure_config().get("callbacks"))
        return result.model_copy(update={"additional_kwargs": {"real": result}})


class Engine:
    def __init__(self, prompt: ChatPromptTemplate, scratchpad: Scratchpad, _: object) -> None:
        self._graph: Any = create_agent(
            GenericFakeChatModel(messages=iter(())),  # required, and never asked
            middleware=[_Seams(prompt, scratchpad)],
            context_schema=_Run,
            checkpointer=False,  # the store keeps the run, also inside another graph
        )

    async def drive(self, progress: Progress) -> None:
        run = progress.run
        steps = max(run.limits.steps, len(run.saved.messages)) + 2
        config = {**run.config, "recursion_limit": 2 * steps + 2}
        question = HumanMessage(run.saved.messages[0].text)
        await self._graph.ainvoke({"messages": [question]}, config, context=_Run(progress))
