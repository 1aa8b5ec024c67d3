"""An agent in the place of an `AgentExecutor`, with its inputs, outputs and chunks."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping, Sequence
from typing import Any

from langchain_classic.agents.output_parsers.tools import parse_ai_message_to_tool_action
from langchain_core.agents import AgentAction, AgentStep
from langchain_core.messages import AIMessage
from langchain_core.runnables import AddableDict, Runnable, RunnableConfig, ensure_config
from pydantic import BaseModel, create_model

from callgate._core.background import iterate, wait
from callgate._core.ledger import SavedCall
from callgate._core.policy import Context, context
from callgate._core.records import Call, Run
from callgate._core.view import call_view
from callgate._models.request import Request
from callgate._run.observer import Watcher
from callgate._run.question import new_run
from callgate._run.runner import Runner
from callgate._run.scope import Caller

Json = dict[str, Any]


class _Steps(Watcher):
    """Puts out a reply's actions as it comes, and their steps once all have run."""

    def __init__(self) -> None:
        self.chunks: asyncio.Queue[Json | None] = asyncio.Queue()
        self.steps: list[tuple[AgentAction, Any]] = []
        self._open: dict[str, AgentAction] = {}

    def replied(self, reply: AIMessage) -> None:
        actions: Any = parse_ai_message_to_tool_action(reply) if reply.tool_calls else []
        for asked, action in zip(reply.tool_calls, actions, strict=True):
            self._open[str(asked["id"])] = action
            self.chunks.put_nowait(AddableDict(actions=[action], messages=action.messages))

    def step(self, request: Request, calls: Sequence[SavedCall]) -> None:
        self.close([call_view(call) for call in calls])

    def close(self, calls: Sequence[Call]) -> None:
        for call in calls:
            if call.result is not None and (action := self._open.pop(call.id, None)):
                seen = call.value if call.outcome == "ok" else call.result
                self.steps.append((action, seen))
                step = AgentStep(action=action, observation=seen)
                self.chunks.put_nowait(AddableDict(steps=[step], messages=step.messages))


class AgentRunnable(Runnable[Json, Json]):
    def __init__(self, runner: Callable[[], Runner], context: Context | None) -> None:
        self._runner = runner
        self._context = context
        self.name = runner().settings.name

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        names = set(self._runner().prompt.input_variables) - {"agent_scratchpad", "chat_history"}
        fields: Json = dict.fromkeys(sorted(names), (Any, ...))
        return create_model("AgentInput", chat_history=(list[Any], []), **fields)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Json:
        return wait(self.ainvoke(input, config))

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Json:
        async def answer(given: Any, config: RunnableConfig) -> Json:
            return _as_dict(given) | await self._answer(given, config, _Steps())

        return await self._acall_with_config(answer, input, config)  # type: ignore[arg-type]

    def stream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[Json]:
        return iterate(self.astream(input, config))

    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncGenerator[Json, None]:
        async def given() -> AsyncIterator[Any]:
            yield input

        async def chunks(inputs: AsyncIterator[Any], config: RunnableConfig) -> AsyncIterator[Json]:
            (only,) = [each async for each in inputs]
            running.append(asyncio.create_task(self._answer(only, config, steps)))
            running[0].add_done_callback(lambda _: steps.chunks.put_nowait(None))
            while chunk := await steps.chunks.get():
                yield chunk
            ending = running[0].result()
            said = [] if ending["output"] is None else [AIMessage(ending["run"].output)]
            yield AddableDict(ending, messages=said)

        steps = _Steps()
        running: list[asyncio.Task[Json]] = []
        try:
            traced = self._atransform_stream_with_config(given(), chunks, config)  # type: ignore[arg-type]
            async for chunk in traced:
                yield chunk
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    async def _answer(self, given: Any, config: RunnableConfig, steps: _Steps) -> Json:
        runner, config, variables = self._runner(), ensure_config(config), _as_dict(given)
        text, history = variables.pop("input", None), variables.pop("chat_history", None)
        variables.pop("agent_scratchpad", None)
        caller = Caller(context=context(config) or self._context, config=config, watcher=steps)
        asked = new_run(
            runner.settings,
            runner.prompt,
            text,
            {"context": caller.context, "history": history, "variables": variables},
        )
        asked.return_direct = True
        run = await runner.start(asked, caller)
        steps.close(run.calls)
        return {"output": _output(run), "intermediate_steps": steps.steps, "run": run}


def _as_dict(given: Any) -> Json:
    return dict(given) if isinstance(given, Mapping) else {"input": given}


def _output(run: Run) -> Any:
    """`None` while the run waits: text would be shown, piped or remembered as an answer."""
    if run.status not in ("done", "stopped"):
        return None
    return run.output if run.value is None else run.value
