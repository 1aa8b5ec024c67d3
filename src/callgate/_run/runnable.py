"""An agent in the place of an `AgentExecutor`, with its inputs, outputs, chunks and callbacks."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping, Sequence
from typing import Any

from langchain_classic.agents.output_parsers.tools import parse_ai_message_to_tool_action
from langchain_core.agents import AgentAction, AgentFinish, AgentStep
from langchain_core.callbacks import (
    AsyncCallbackHandler,
    AsyncCallbackManagerForChainRun,
    BaseCallbackHandler,
)
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages
from langchain_core.runnables import AddableDict, Runnable, RunnableConfig, ensure_config
from langchain_core.runnables.config import get_async_callback_manager_for_config, patch_config
from langchain_core.tools import Tool
from langchain_core.tracers.base import AsyncBaseTracer, BaseTracer
from pydantic import BaseModel, create_model

from callgate._core.ledger import SavedCall, SavedRun
from callgate._core.policy import Context, context
from callgate._core.records import Run
from callgate._errors import UsageError
from callgate._models.request import Request
from callgate._run.caller import Caller, Watcher
from callgate._run.question import new_run
from callgate._run.runner import Runner
from callgate._util.background import iterate, wait

Json = dict[str, Any]
Chunks = asyncio.Queue[Json | None]

_DEAF = BaseCallbackHandler.on_llm_new_token, AsyncCallbackHandler.on_llm_new_token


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
        # The stock executor's sync methods run calls one by one, and scripts rely on that.
        return wait(self._invoke(input, config, in_turn=True))

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Json:
        return await self._invoke(input, config, in_turn=False)

    async def _invoke(self, input: Any, config: RunnableConfig | None, in_turn: bool) -> Json:
        given = _as_dict(input)
        ending = await self._answer(input, config, None, in_turn)
        if "messages" in given:  # as from `create_agent`: all of them, with the answer last
            run, said = ending["run"], _said(ending["run"])
            steps = run.messages[1:]
            if said and steps and steps[-1].type == "ai" and steps[-1].text == said[0].text:
                said = []
            given["messages"] = [*convert_to_messages(given["messages"]), *steps, *said]
        return given | ending

    def stream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[Json]:
        return iterate(self._stream(input, config, in_turn=True))

    def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncGenerator[Json, None]:
        return self._stream(input, config, in_turn=False)

    async def _stream(
        self, input: Any, config: RunnableConfig | None, in_turn: bool
    ) -> AsyncGenerator[Json, None]:
        chunks = Chunks()
        running = asyncio.create_task(self._answer(input, config, chunks, in_turn))
        running.add_done_callback(lambda _: chunks.put_nowait(None))
        try:
            while chunk := await chunks.get():
                yield chunk
                chunks.task_done()
            ending = running.result()
            yield AddableDict(ending, messages=_said(ending["run"]))
        finally:
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)

    async def _answer(
        self, given: Any, config: RunnableConfig | None, chunks: Chunks | None, in_turn: bool
    ) -> Json:
        runner, config, inputs = self._runner(), ensure_config(config), _as_dict(given)
        trace = await get_async_callback_manager_for_config(config).on_chain_start(
            None, inputs, config.pop("run_id", None), name=config.get("run_name") or self.get_name()
        )
        try:
            steps, who = _Steps(runner, trace, chunks), context(config) or self._context
            inner = patch_config(config, callbacks=trace.get_child())
            caller = Caller(context=who, config=inner, watcher=steps)
            asked = _asked(runner, dict(inputs), who)
            asked.writes_in_turn = in_turn
            run = await runner.start(asked, caller)
            ending = await steps.end(run)
        except BaseException as error:
            await trace.on_chain_error(error)
            raise
        # RunnableWithMessageHistory saves what is traced, and logs an error unless it is messages.
        remembered = {"output": _said(run)} if "message_history" in config["configurable"] else {}
        await trace.on_chain_end(ending | remembered)
        return ending


class _Steps(Watcher):
    """Puts out a reply's actions as it comes, and their steps once all have run."""

    def __init__(
        self, runner: Runner, trace: AsyncCallbackManagerForChainRun, chunks: Chunks | None
    ) -> None:
        self.streaming = any(map(_wants_tokens, trace.inheritable_handlers))
        self._tools = {tool.name: tool for tool in runner.tools}
        # That engine's own AgentExecutor tells the handlers of actions and of the finish.
        self._trace = None if runner.settings.engine == "executor" else trace
        self._chunks = chunks
        self._open: dict[str, AgentAction] = {}
        self._steps: list[tuple[AgentAction, Any]] = []

    def began(self, run: SavedRun) -> None:
        self._calls = run.calls

    def replied(self, reply: AIMessage) -> None:
        actions: Any = parse_ai_message_to_tool_action(reply) if reply.tool_calls else []
        for asked, action in zip(reply.tool_calls, actions, strict=True):
            tool = self._tools.get(asked["name"])
            if isinstance(tool, Tool) and not tool.args_schema and len(asked["args"]) == 1:
                [action.tool_input] = asked["args"].values()  # such a tool takes a bare string
            self._open[str(asked["id"])] = action
            self._put(actions=[action], messages=action.messages)

    async def acting(self, reply: AIMessage) -> None:
        if self._chunks:  # so that a reader who leaves at an action keeps it from running
            await self._chunks.join()
        if self._trace:
            for action in self._open.values():
                await self._trace.on_agent_action(action)

    def step(self, request: Request, calls: Sequence[SavedCall]) -> None:
        self._close()

    async def end(self, run: Run) -> Json:
        self._close()
        said = _said(run)
        output = None if not said else said[0].content if run.value is None else run.value
        if self._trace and said:
            await self._trace.on_agent_finish(AgentFinish({"output": output}, run.output))
        return {"output": output, "intermediate_steps": self._steps, "run": run}

    def _close(self) -> None:
        for call in [self._calls[call_id] for call_id in self._open]:
            if not (result := call.result):
                continue
            action, seen = self._open.pop(call.id), result.text
            if result.outcome == "ok":
                seen = result.value
            elif result.code == "TOOL_ERROR" and self._tools[call.name].handle_tool_error:
                seen = result.message
            self._steps.append((action, seen))
            if self._chunks:
                step = AgentStep(action=action, observation=seen)
                self._put(steps=[step], messages=step.messages)

    def _put(self, **chunk: Any) -> None:
        if self._chunks:
            self._chunks.put_nowait(AddableDict(chunk))


def _as_dict(given: Any) -> Json:
    return dict(given) if isinstance(given, Mapping) else {"input": given}


def _asked(runner: Runner, variables: Json, who: Context | None) -> SavedRun:
    text, history = variables.pop("input", None), variables.pop("chat_history", None)
    variables.pop("agent_scratchpad", None)
    if text is None and "messages" not in variables:
        raise UsageError(f'The question goes under "input", and there is only {[*variables]}.')
    if text is None or (isinstance(text, list) and text and isinstance(text[-1], BaseMessage)):
        messages = convert_to_messages(variables.pop("messages") if text is None else text)
        if not messages or not isinstance(text := messages.pop(), HumanMessage):
            raise UsageError("The last of the messages must be the user's.")
        history = [*(history or ()), *messages]
    options: Any = {"context": who, "history": history, "variables": variables}
    asked = new_run(runner.settings, runner.prompt, text, options)
    asked.return_direct = True
    return asked


def _said(run: Run) -> list[BaseMessage]:
    """Nothing while the run waits: any text would be shown, piped or remembered as an answer."""
    if run.status == "stopped":
        return [AIMessage(run.output or f"Agent stopped before it was done ({run.reason}).")]
    return [AIMessage(run.output)] if run.status == "done" else []


def _wants_tokens(handler: BaseCallbackHandler) -> bool:
    """The stock executor always streams its model. A tracer has the method, and can do without."""
    listens = getattr(type(handler), "on_llm_new_token", _DEAF[0]) not in _DEAF
    return listens and not isinstance(handler, BaseTracer | AsyncBaseTracer)
