"""The hand-rolled engine."""

import asyncio

from langchain_core.messages import BaseMessage
from langchain_core.prompts import ChatPromptTemplate

from callgate._run.progress import Progress
from callgate._run.settings import Scratchpad


class Engine:
    def __init__(self, prompt: ChatPromptTemplate, scratchpad: Scratchpad, _: object) -> None:
        self._prompt = prompt
        self._scratchpad = scratchpad

    async def drive(self, progress: Progress) -> None:
        steps: list[BaseMessage] = []
        while True:
            shown = list(self._scratchpad(list(steps)))
            messages = self._prompt.format_messages(**progress.inputs, agent_scratchpad=shown)
            reply = await progress.reply(messages)
            if not reply.tool_calls:
                return
            calls = [progress.call(str(call["id"])) for call in reply.tool_calls]
            results = await asyncio.gather(*calls) if calls[1:] else [await calls[0]]
            steps += [reply, *results]
