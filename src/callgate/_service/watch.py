"""Watching a run of this process, to end it when its model is silent or its visitor says stop."""

import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from callgate import CallFinished, CallStarted, Run
from callgate._seams import Record, last_heard, policy_of, sub_agent
from callgate._service.refusals import as_refusal

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

    from callgate import Agent, Handle

_YIELD_SECONDS = 3


class Watch:
    def __init__(self, agent: "Agent", record: Record, handle: "Handle") -> None:
        self.handle = handle
        self.problem: Literal["stopped", "silent", "failed"] | None = None
        self.error: Exception | None = None
        self.run: Run | None = None
        self._agent, self._record = agent, record
        self._calls: dict[tuple[str, str], str] = {}
        """The names of the tools that are running."""
        self._ending: asyncio.Task[None] | None = None

    async def until_over(self) -> None:
        try:
            async for event in self.handle.aevents():
                if isinstance(event, CallStarted):
                    self._calls[event.run_id, event.call.id] = event.call.name
                elif isinstance(event, CallFinished):
                    self._calls.pop((event.run_id, event.call.id), None)
                elif isinstance(event, Run):
                    self.run = event
        except Exception as error:
            as_refusal(error)  # logs it
            self.problem, self.error, self.run = "failed", error, getattr(error, "run", None)
        if self._ending:
            await self._ending
            self.run = None  # the store has its final state

    def check_silence(self, seconds: float) -> None:
        """A tool has a time limit of its own, but a sub-agent may be waiting for its model."""
        if time.monotonic() - last_heard(self.handle) > seconds and not self._running_tools():
            self._end("silent")

    def stop(self) -> None:
        self._end("stopped")

    def _end(self, problem: Literal["stopped", "silent"]) -> None:
        if self._ending is None and self.run is None and self.problem is None:
            self.problem = problem
            self._ending = asyncio.create_task(self._interrupt())

    async def _interrupt(self) -> None:
        """A write that has started gets to finish, so that its result is known."""
        with suppress(Exception):  # `until_over` has the run's error
            suspending = asyncio.ensure_future(self.handle.asuspend())
            suspending.add_done_callback(lambda task: task.cancelled() or task.exception())
            seconds = 0.2 if self.problem == "stopped" else _YIELD_SECONDS
            while not (await asyncio.wait([suspending], timeout=seconds))[0]:
                if all(tool and policy_of(tool).read_only for tool in self._running_tools()):
                    await self.handle.acancel()
            if (run := suspending.result()).status == "running":
                record = self._record
                end = record.close_run if self.problem == "stopped" else record.fail_run
                await record.ask(end, run.id)
            elif run.status != "stopped":  # it was too late
                self.problem = None

    def _running_tools(self) -> list["BaseTool | None"]:
        """`None` stands for one that is not the agent's own."""
        own = {tool.name: tool for tool in self._agent.tools}
        found = [own.get(name) for name in self._calls.values()]
        return [tool for tool in found if tool is None or not sub_agent(tool)]
