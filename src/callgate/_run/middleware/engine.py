"""The `graph` engine with middleware: a real `create_agent`, with one of ours at each end.

The first sees what the user's middleware has left, and records it. The last stands where the
model and the tools would, and leads to the backend and the gate.
"""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, cast

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware, hook_config
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool

from callgate._core.ledger import LeaseLostError
from callgate._errors import MiddlewareError, ModelError, StoreError, UsageError
from callgate._run.middleware.calls import Stop
from callgate._run.middleware.checkpoints import Checkpointer
from callgate._run.middleware.progress import GraphProgress
from callgate._run.middleware.threads import awaitable
from callgate._run.progress import Progress
from callgate._run.settings import Settings
from callgate._util.logs import without_secrets

_progress: ContextVar[GraphProgress] = ContextVar("graph_progress")


def tools_of(settings: Settings) -> list[BaseTool]:
    """The tools that an agent's middleware adds. Raises where some of it cannot work."""
    given, own = settings.middleware, {tool.name for tool in settings.tools}
    if not all(isinstance(each, AgentMiddleware) for each in given):
        raise UsageError("middleware must be a list of LangChain's AgentMiddleware instances.")
    if any(isinstance(each, HumanInTheLoopMiddleware) for each in given):
        raise UsageError(
            "HumanInTheLoopMiddleware cannot pause an Agent. Put @policy(approval=True) on the "
            "tools, and decide with agent.resume."
        )
    names = [each.name for each in given]
    if "GateMiddleware" in names:
        raise UsageError("An Agent has the gate already. GateMiddleware is for create_agent.")
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise UsageError(f"Several middleware have the same name: {repeated}.")
    added = [tool for each in given for tool in getattr(each, "tools", ())]
    if taken := sorted(own & {tool.name for tool in added}):
        raise UsageError(f"Middleware adds tools whose names the agent has already: {taken}.")
    return added


class _First(AgentMiddleware[Any, Any]):
    name = "callgate"

    @hook_config(can_jump_to=["end", "tools"])
    async def abefore_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        destination = await _progress.get().before_step(state["messages"])
        return {"jump_to": destination} if destination else None

    async def awrap_model_call(self, request: Any, handler: Any) -> Any:
        return await _progress.get().step(request, handler)

    async def awrap_tool_call(self, request: Any, handler: Any) -> Any:
        progress = _progress.get()
        await progress.record(request.state["messages"])
        return await progress.calls.follow(request, handler)


class _Last(AgentMiddleware[Any, Any]):
    name = "gate"

    async def awrap_model_call(self, request: Any, handler: Any) -> Any:
        return await _progress.get().ask(request)

    async def awrap_tool_call(self, request: Any, handler: Any) -> Any:
        return await _progress.get().calls.answer(request)


class Engine:
    def __init__(self, model: Any, tools: Sequence[BaseTool], middleware: Sequence[Any]) -> None:
        self._nodes = 2 * len(middleware) + 4
        self._graph: Any = create_agent(
            model,
            # The graph would end on these whatever the agent's `return_direct` says.
            [
                t.model_copy(update={"return_direct": False}) if t.return_direct else t
                for t in tools
            ],
            middleware=[_First(), *map(awaitable, middleware), _Last()],
            checkpointer=Checkpointer(lambda: _progress.get().state),
        )

    async def drive(self, progress: Progress) -> None:
        progress = cast(GraphProgress, progress)
        run, config = progress.run, self._config(progress)
        tokens = _progress.set(progress), var_child_runnable_config.set(None)
        try:
            async with run.in_time() as limit:
                result = await self._graph.ainvoke(
                    progress.input, config, context=run.context, durability="sync"
                )
            if result.get("__interrupt__"):
                raise UsageError("interrupt() cannot pause an Agent. Use @policy(approval=True).")
            await progress.finish(result["messages"])
        except (ModelError, StoreError, LeaseLostError) as error:
            raise getattr(error, "plain", error) from error.__cause__
        except Exception as error:
            if not isinstance(error, Stop) and not limit.expired():
                said = without_secrets(f"{type(error).__name__}: {error}", run.context)
                raise MiddlewareError(f"Middleware failed. {said[:1000]}") from error
            await progress.stop()
        finally:
            _progress.reset(tokens[0])
            var_child_runnable_config.reset(tokens[1])
            await progress.wrap_up()

    def _config(self, progress: GraphProgress) -> RunnableConfig:
        """The graph is a root of its own, also where the agent is a node of another."""
        saved, config = progress.run.saved, ensure_config(progress.run.config)
        given = config["configurable"].items()
        own = {key: v for key, v in given if not str(key).startswith(("__", "checkpoint_"))}
        config["configurable"] = {"thread_id": saved.conversation or saved.id, **own}
        config["callbacks"] = progress.other_models.added_to(config.get("callbacks"))
        config["recursion_limit"] = (progress.run.limits.steps + 4) * self._nodes
        return config
