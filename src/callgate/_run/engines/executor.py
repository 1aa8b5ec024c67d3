"""The engine made of LangChain's own `create_tool_calling_agent` and `AgentExecutor`.

Their model is a stand-in for `Progress.reply`, and their tools are stand-ins for `Progress.call`.
"""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, Self

from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_classic.agents.agent import RunnableMultiActionAgent
from langchain_core.agents import AgentAction, AgentFinish
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool

from callgate._core.output import FINAL_ANSWER
from callgate._run.progress import Progress
from callgate._run.settings import Scratchpad

_UNKNOWN = "unknown tool"  # no real tool has a space in its name
_progress: ContextVar[Progress] = ContextVar("progress")
_replayed: ContextVar[list[tuple[Any, Any]]] = ContextVar("replayed")


class Engine:
    def __init__(
        self, prompt: ChatPromptTemplate, scratchpad: Scratchpad, tools: Sequence[BaseTool]
    ) -> None:
        agent = create_tool_calling_agent(
            _Model(),  # type: ignore[arg-type]
            tools,
            prompt,
            message_formatter=lambda steps: list(scratchpad(_as_messages(steps))),
        )
        names = {*(tool.name for tool in tools), FINAL_ANSWER, _UNKNOWN}
        self._executor = _Pausable(
            name="AgentExecutor",
            # Streaming here would complete cut-off JSON and run it.
            agent=RunnableMultiActionAgent(runnable=_Routed(agent), stream_runnable=False),
            tools=[_ToGate(name=name, description=name) for name in names],
            max_iterations=None,  # the limits are in `Progress.reply`
        )

    async def drive(self, progress: Progress) -> None:
        tokens = _progress.set(progress), _replayed.set([])
        try:
            await self._executor.ainvoke(progress.inputs, progress.run.config)
        finally:
            _progress.reset(tokens[0])
            _replayed.reset(tokens[1])


class _Pausable(AgentExecutor):
    async def _areturn(self, output: Any, intermediate_steps: Any, run_manager: Any = None) -> Any:
        """The executor has one way out, and would tell callbacks that a pause is a finish."""
        status, _ = _progress.get().ending or (None, None)
        finished = status in ("done", "stopped")
        return await super()._areturn(output, intermediate_steps, run_manager if finished else None)


def _as_messages(steps: Sequence[tuple[Any, Any]]) -> list[BaseMessage]:
    """The stock formatter compares each message with all before it, at every step."""
    messages: list[BaseMessage] = []
    for action, result in steps:
        reply = action.message_log[0].additional_kwargs["reply"]
        if action.tool_call_id == reply.tool_calls[0]["id"]:
            messages.append(reply)
        messages.append(result)
    return messages


class _AsyncOnly(Runnable[Any, Any]):
    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        raise TypeError("The executor runs sync tools one by one, so it is only ever awaited.")


class _Model(_AsyncOnly):
    def bind_tools(self, tools: Sequence[BaseTool]) -> Self:
        return self  # tools and tool_choice are bound anew at each step

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        reply = await _progress.get().reply(input.to_messages(), (config or {}).get("callbacks"))
        # The output parser unwraps any argument named __arg1, and rereads a vendor's raw calls.
        calls = [{**call, "args": {"__arg1": call["args"]}} for call in reply.tool_calls]
        return AIMessage(reply.text, tool_calls=calls, additional_kwargs={"reply": reply})


class _Arguments(dict[str, Any]):
    """The executor hands a tool its input and nothing else, so the id rides on that."""

    call_id: str


class _Routed(_AsyncOnly):
    """Sends each of the agent's actions to the gate, which the executor skips for unknown tools."""

    def __init__(self, agent: Runnable[Any, Any]) -> None:
        self._agent = agent

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> list[AgentAction] | AgentFinish:
        progress, replayed = _progress.get(), _replayed.get()
        while True:  # the executor would announce the actions of a resumed run a second time
            steps = {"intermediate_steps": [*replayed, *input["intermediate_steps"]]}
            planned: list[Any] | AgentFinish = await self._agent.ainvoke(input | steps, config)
            if not progress.replaying or not isinstance(planned, list):
                break
            replayed += [(action, await progress.call(action.tool_call_id)) for action in planned]
        for action in planned if isinstance(planned, list) else []:
            action.tool_input = _Arguments(action.tool_input)
            action.tool_input.call_id = action.tool_call_id
            if action.tool not in progress.run.gate.tools:
                action.tool = _UNKNOWN
        return planned


class _ToGate(BaseTool):
    """Fires no callbacks of its own: they see the real tool, once, when the gate runs it."""

    async def arun(self, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        return await _progress.get().call(tool_input.call_id, kwargs.get("callbacks"))

    def _run(self) -> None:
        raise TypeError("The gate is only ever awaited.")
