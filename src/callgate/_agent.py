"""The agent: what users build, and the ways to run it."""

from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping
from contextlib import aclosing, suppress
from copy import copy
from dataclasses import dataclass, fields
from datetime import date
from functools import partial
from typing import Any, Self, Unpack

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool

from callgate._core.events import Event
from callgate._core.output import OutputType
from callgate._core.policy import Context, as_tool, policy, user_of
from callgate._core.records import Call, Forgotten, Run
from callgate._core.view import run_view
from callgate._errors import CallgateError, StoreError, UsageError
from callgate._gate.decisions import Decisions
from callgate._run.caller import Caller
from callgate._run.direct import Ask, call_directly
from callgate._run.handle import Handle, started
from callgate._run.question import Options, Question, new_run
from callgate._run.recovery import recover
from callgate._run.runner import Runner
from callgate._run.settings import Settings, check_settings
from callgate._store.memory import MemoryLedger
from callgate._util.background import call_hook, in_thread, iterate, wait

_SUB_AGENT_SECONDS = 3600


@dataclass(eq=False, repr=False)
class Agent(Settings):
    """A model, a prompt and tools, with the gate between the model and the tools.

    Building one loads no model and opens nothing. It can serve many runs at once, from any thread
    or event loop. Each method that waits has an async twin, whose name starts with `a`.
    """

    def __post_init__(self) -> None:
        self._memory = MemoryLedger()
        self._runner()  # mistakes show where they were made

    def __setattr__(self, name: str, value: object) -> None:
        if name == "tools":
            if not isinstance(value, Iterable) or isinstance(value, BaseTool | str):
                raise UsageError("tools must be a list of LangChain tools or functions.")
            value = list(map(as_tool, value))
        vars(self).pop("_built", None)
        vars(self)[name] = value

    def __repr__(self) -> str:
        tools = [tool.name for tool in self.tools]
        return f"Agent(name={self.name!r}, engine={self.engine!r}, tools={tools})"

    def replace(self, **changes: Any) -> Self:
        """A copy with some arguments changed, which can go on with this agent's conversations."""
        if unknown := changes.keys() - {field.name for field in fields(self)}:
            raise UsageError(f"Agent has no arguments {sorted(unknown)}.")
        changed = copy(self)
        vars(changed).pop("_built", None)
        for name, value in changes.items():
            setattr(changed, name, value)
        changed._runner()
        return changed

    def run(self, text: Question, **options: Unpack[Options]) -> Run:
        """Answer `text`, calling tools as needed. Raises `ModelError` if the backend fails.

        Args:
            text: A string, a `HumanMessage`, or a list of content blocks such as images.
            context: Facts about the caller, for tools and never for the model. The run belongs
                to `context["user"]`.
            conversation: Continue this conversation of the user's. A run that it left paused or
                failed is closed as interrupted.
            history: Earlier messages that the caller keeps. They are shown, and never run.
            variables: Values for the prompt's other fields.
            output_type: The type of `Run.value`: a model, dataclass, TypedDict, list or union.
            tools: The names of the only tools to offer and admit.
            tool_choice: "auto" or "none"; or, for the first step, "required" or a tool's name.
            run_id: An id of your own. Where the user has that run, it goes on, and none is added.
            config: LangChain's, for callbacks, tags and metadata.
        """
        return wait(self.arun(text, **options))

    async def arun(self, text: Question, **options: Unpack[Options]) -> Run:
        runner = self._runner()
        return await runner.start(new_run(self, runner.prompt, text, options), _caller(options))

    def start(self, text: Question, **options: Unpack[Options]) -> Handle:
        """Like `run`, but return once the run exists. It goes on with nobody reading."""
        return wait(self.astart(text, **options))

    async def astart(self, text: Question, **options: Unpack[Options]) -> Handle:
        """The run is a task of the calling loop, and is interrupted if that loop ends first."""
        runner = self._runner()
        run = new_run(self, runner.prompt, text, options)
        return await started(run.id, partial(runner.start, run), _caller(options))

    def stream(self, text: Question, **options: Unpack[Options]) -> Iterator[Event | Run]:
        """Like `run`, but yield events and then the `Run`. Leaving early interrupts the run."""
        return iterate(self.astream(text, **options))

    async def astream(
        self, text: Question, **options: Unpack[Options]
    ) -> AsyncGenerator[Event | Run, None]:
        handle = await self.astart(text, **options)
        try:
            async with aclosing(handle.aevents()) as events:
                async for event in events:
                    yield event
        finally:
            with suppress(Exception):  # the reader has had it, or has left
                await handle.acancel()

    def resume(
        self,
        run_id: str,
        decisions: Decisions | None = None,
        *,
        context: Context | None = None,
        config: RunnableConfig | None = None,
        by: str | None = None,
    ) -> Run:
        """Go on with a paused, failed or crashed run. A finished one is just returned.

        Decisions go by call id. They are kept, and the reply's calls run once all are decided.
        With no `context` this acts for the stored caller; with one, `user` must be the same.
        `by` is stored as who decided, and is that `user` by default.
        """
        return wait(self.aresume(run_id, decisions, context=context, config=config, by=by))

    async def aresume(
        self,
        run_id: str,
        decisions: Decisions | None = None,
        *,
        context: Context | None = None,
        config: RunnableConfig | None = None,
        by: str | None = None,
    ) -> Run:
        caller = Caller(context=context, config=config)
        return await self._runner().resume(run_id, decisions or {}, caller, _decider(by, context))

    def start_resume(
        self,
        run_id: str,
        decisions: Decisions | None = None,
        *,
        context: Context | None = None,
        config: RunnableConfig | None = None,
        by: str | None = None,
    ) -> Handle:
        """Like `resume`, but return a handle once the decisions are stored."""
        return wait(self.astart_resume(run_id, decisions, context=context, config=config, by=by))

    async def astart_resume(
        self,
        run_id: str,
        decisions: Decisions | None = None,
        *,
        context: Context | None = None,
        config: RunnableConfig | None = None,
        by: str | None = None,
    ) -> Handle:
        work = partial(self._runner().resume, run_id, decisions or {}, by=_decider(by, context))
        return await started(run_id, work, Caller(context=context, config=config))

    def recover(self, *, attempts: int = 3, limit: int = 100) -> list[Handle]:
        """Take over up to `limit` runs whose worker has died or suspended them.

        A run that has been taken from a dead worker `attempts` times is stopped instead. One whose
        context could not be stored is left for its user to resume.
        """
        return wait(self.arecover(attempts=attempts, limit=limit))

    async def arecover(self, *, attempts: int = 3, limit: int = 100) -> list[Handle]:
        return await recover(self._runner(), attempts, limit)

    def load(self, run_id: str, *, context: Context | None = None) -> Run:
        """Read a run. With a `context`, another user's raises `RunNotFoundError`."""
        return wait(self.aload(run_id, context=context))

    async def aload(self, run_id: str, *, context: Context | None = None) -> Run:
        return run_view(await self._runner().find(run_id, Caller(context=context)))

    def call(
        self,
        name: str,
        arguments: Mapping[str, object] | str,
        *,
        context: Context | None = None,
        approve: Ask | None = None,
    ) -> Call:
        """Pass one call through the gate, with no model. `arguments` may be JSON text.

        `approve` is asked, sync or async, where approval is needed. Without it the call is refused.
        """
        return wait(self.acall(name, arguments, context=context, approve=approve))

    async def acall(
        self,
        name: str,
        arguments: Mapping[str, object] | str,
        *,
        context: Context | None = None,
        approve: Ask | None = None,
    ) -> Call:
        return await call_directly(self._runner(), name, arguments, context, approve)

    def forget(
        self,
        *,
        conversation: str | None = None,
        user: str | None = None,
        before: date | None = None,
        keep: Iterable[tuple[str | None, str]] = (),
    ) -> Forgotten:
        """Delete this agent's runs as `Store.forget` does, and call `on_forget`."""
        return wait(self.aforget(conversation=conversation, user=user, before=before, keep=keep))

    async def aforget(
        self,
        *,
        conversation: str | None = None,
        user: str | None = None,
        before: date | None = None,
        keep: Iterable[tuple[str | None, str]] = (),
    ) -> Forgotten:
        which: dict[str, Any] = {"conversation": conversation, "user": user, "before": before}
        forget = self.store.forget if self.store else self._memory.forget
        store, said = self.store or getattr(self._memory, "store", None), []
        try:
            # First, since a repeat could not find the guests once their conversations are gone.
            if store and self.on_forget and isinstance(user, str) and "@" in user:
                for guest in await in_thread(partial(store._guests, self.name, user, conversation)):
                    said.append(await self._tell_tools(which | guest, ""))
            forgotten = await in_thread(partial(forget, agent=self.name, keep=keep, **which))
        except StoreError:  # what the tools keep can go all the same
            await self._tell_tools(which, "")
            raise
        said.append(await self._tell_tools(which, f"Deleted the runs ({forgotten}). "))
        forgotten.notes += tuple(each for each in said if isinstance(each, str))
        return forgotten

    async def _tell_tools(self, which: dict[str, Any], done: str) -> object:
        try:
            return self.on_forget and await call_hook(partial(self.on_forget, **which))
        except CallgateError as error:
            left = "What the tools keep is still there, and a repeat will finish it."
            raise StoreError(f"{done}{left} {error}") from error

    def warm(self) -> None:
        """Load the model now, and let an embedded one read the prompt. Others get no request."""
        wait(self.awarm())

    async def awarm(self) -> None:
        await in_thread(self._runner().warm)

    def as_runnable(self, *, context: Context | None = None) -> Runnable[Any, dict[str, Any]]:
        """A LangChain `Runnable` to stand where an `AgentExecutor` stood.

        It takes `input`, `chat_history` and the prompt's variables, and adds `output`,
        `intermediate_steps` and `run`. The `output` of a paused run is `None`. The caller is
        `config["configurable"]["context"]`, or else `context`.
        """
        from callgate._run.runnable import AgentRunnable

        return AgentRunnable(self._runner, context)

    def as_tool(self, *, name: str | None = None, description: str) -> BaseTool:
        """This agent as another's tool, of one argument: `input`.

        It acts for the other's caller, within the other's limits, and pauses the other's run when
        it needs a decision.
        """
        from callgate._run.subagent import SubAgent

        tool = SubAgent(name=name or self.name, description=description, runner=self._runner)
        return policy(approval=False, timeout=_SUB_AGENT_SECONDS)(tool)

    def _apart(self, **changes: Any) -> Self:
        """A copy that shares no run with this agent."""
        changed = self.replace(store=None, **changes)
        changed._memory = MemoryLedger()
        return changed

    def _runner(self) -> Runner:
        built: Runner | None = vars(self).get("_built")
        # The lists may have been changed in place.
        if built is None or (built.tools, built.middleware) != (self.tools, [*self.middleware]):
            self.tools[:] = map(as_tool, self.tools)  # type: ignore[index]
            check_settings(self)
            if self.output_type is not None:
                OutputType.of(self.output_type)
            built = vars(self)["_built"] = Runner(self, self._memory)
        return built


def _caller(options: Options) -> Caller:
    return Caller(context=options.get("context"), config=options.get("config"))


def _decider(by: str | None, context: Context | None) -> str | None:
    return user_of(context) if by is None else str(by)
