"""The agent: what users build, and the ways to run it."""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

from langchain_core.language_models import BaseChatModel
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool

from callgate._core.background import iterate, wait
from callgate._core.errors import UsageError
from callgate._core.events import Event
from callgate._core.policy import Context
from callgate._core.records import Call, Decision, Limits, Price, Run
from callgate._run.direct import Approver, call_directly
from callgate._run.progress import Scratchpad
from callgate._run.question import Options, question
from callgate._run.runner import Runner
from callgate._run.view import run_view
from callgate._store.memory import MemoryLedger

if TYPE_CHECKING:
    from callgate._store.store import Store


@dataclass(eq=False, repr=False)
class Agent:
    """A model, a prompt and tools, with the gate between the model and the tools.

    Building one loads no model and opens nothing. It can serve many runs at once, from any thread
    or event loop. Each method has an async twin, whose name starts with `a`.
    """

    tools: Sequence[BaseTool] = ()
    _: KW_ONLY
    prompt: ChatPromptTemplate | str | None = None
    """A template with `input`, `agent_scratchpad` and maybe `chat_history`, or a system message."""
    model: BaseChatModel | str | None = None
    """A chat model, or what `load_model` takes."""
    name: str = "agent"
    """Agents that share a store see only the runs and conversations of their own name."""
    engine: Literal["executor", "loop"] = "executor"
    limits: Limits = field(default_factory=Limits)
    scratchpad: Scratchpad | None = None
    store: "Store | None" = None
    """Without one, the agent keeps its latest runs in memory."""
    parallel_tool_calls: bool = True
    verbose: bool = False
    fallback: BaseChatModel | str | None = None
    """Asked when `model` fails for good. No tool runs again."""
    recover_calls: bool = False
    """Take a reply that is nothing but a call, written as text, for that call."""
    prices: Mapping[str, Price] | None = None
    """By model name. They go before the bundled price list."""
    on_stop: Callable[[Run, Context], object] | None = None
    """Called, sync or async, as a run stops by itself. A crash can repeat it: key on `run.id`."""

    def __post_init__(self) -> None:
        self._memory = MemoryLedger()
        self._runner()  # mistakes show where they were made

    def __setattr__(self, name: str, value: object) -> None:
        if name == "tools":
            if not isinstance(value, Iterable) or isinstance(value, BaseTool | str):
                raise UsageError("tools must be a list of LangChain tools.")
            value = list(value)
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
        for name, value in changes.items():
            setattr(changed, name, value)
        changed._runner()
        return changed

    def run(self, text: str, **options: Unpack[Options]) -> Run:
        """Answer `text`, calling tools as needed. Raises `ModelError` if the backend fails.

        Args:
            context: Facts about the caller, for tools and never for the model. The run belongs
                to `context["user"]`.
            conversation: Continue this conversation of the user's. A run that it left paused or
                failed is closed as interrupted.
            tools: The names of the only tools to offer and admit.
            tool_choice: "auto" or "none"; or, for the first step, "required" or a tool's name.
            config: LangChain's, for callbacks, tags and metadata.
        """
        return wait(self.arun(text, **options))

    async def arun(self, text: str, **options: Unpack[Options]) -> Run:
        return await self._start(text, options, None)

    def stream(self, text: str, **options: Unpack[Options]) -> Iterator[Event | Run]:
        """Like `run`, but yield events and then the `Run`. Leaving early interrupts the run."""
        return iterate(self.astream(text, **options))

    async def astream(
        self, text: str, **options: Unpack[Options]
    ) -> AsyncGenerator[Event | Run, None]:
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        running = asyncio.create_task(self._start(text, options, events.put_nowait))
        running.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
        finally:
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
        yield running.result()

    def resume(
        self,
        run_id: str,
        decisions: Mapping[str, Decision] | None = None,
        *,
        context: Context | None = None,
        config: RunnableConfig | None = None,
    ) -> Run:
        """Go on with a paused, failed or crashed run. A finished one is just returned.

        Decisions go by call id. They are kept, and the reply's calls run once all are decided.
        With no `context` this acts for the stored caller; with one, `user` must be the same.
        """
        return wait(self.aresume(run_id, decisions, context=context, config=config))

    async def aresume(
        self,
        run_id: str,
        decisions: Mapping[str, Decision] | None = None,
        *,
        context: Context | None = None,
        config: RunnableConfig | None = None,
    ) -> Run:
        return await self._runner().resume(run_id, decisions or {}, context, config)

    def load(self, run_id: str, *, context: Context | None = None) -> Run:
        """Read a run. With a `context`, another user's raises `RunNotFoundError`."""
        return wait(self.aload(run_id, context=context))

    async def aload(self, run_id: str, *, context: Context | None = None) -> Run:
        return run_view(await self._runner().find(run_id, context))

    def call(
        self,
        name: str,
        arguments: Mapping[str, object] | str,
        *,
        context: Context | None = None,
        approve: Approver | None = None,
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
        approve: Approver | None = None,
    ) -> Call:
        return await call_directly(self._runner(), name, arguments, context, approve)

    async def _start(
        self, text: str, options: Options, emit: Callable[[Event], None] | None
    ) -> Run:
        runner = self._runner()
        run = question(runner, text, options)
        return await runner.start(run, options.get("context"), options.get("config"), emit)

    def _runner(self) -> Runner:
        built: Runner | None = vars(self).get("_built")
        if built is None or built.tools != self.tools:  # the list may have been changed in place
            self._check()
            built = Runner(self, self.store._ledger if self.store else self._memory)
            vars(self)["_built"] = built
        return built

    def _check(self) -> None:
        prices = self.prices or {}
        priced = isinstance(prices, Mapping) and all(isinstance(p, Price) for p in prices.values())
        for name, fits, wanted in (
            ("engine", self.engine in ("executor", "loop"), "'executor' or 'loop'"),
            ("name", isinstance(self.name, str) and self.name, "a string, and not empty"),
            ("limits", isinstance(self.limits, Limits), "a Limits(...)"),
            ("store", self.store is None or hasattr(self.store, "_ledger"), "a Store(url)"),
            ("prices", priced, "a mapping of model names to Price(...)"),
            ("scratchpad", self.scratchpad is None or callable(self.scratchpad), "a function"),
            ("on_stop", self.on_stop is None or callable(self.on_stop), "a function"),
        ):
            if not fits:
                raise UsageError(f"An agent's {name} must be {wanted}.")
        if strays := [tool for tool in self.tools if not isinstance(tool, BaseTool)]:
            raise UsageError(f"These are not LangChain tools; declare them with @tool: {strays}.")
        names = Counter(tool.name for tool in self.tools)
        if repeated := [name for name, count in names.items() if count > 1]:
            raise UsageError(f"Several tools have the same name: {repeated}.")
