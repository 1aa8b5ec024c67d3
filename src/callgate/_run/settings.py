"""What an agent is built from, checked where it is given."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias, get_args

from langchain_core.messages import BaseMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool

from callgate._core.policy import Context
from callgate._core.records import EngineName, Limits, Price, Run
from callgate._errors import UsageError

if TYPE_CHECKING:
    from callgate._store.store import Store

Model: TypeAlias = Runnable[Any, Any] | str
Scratchpad: TypeAlias = Callable[[list[BaseMessage]], Sequence[BaseMessage]]
"""Turns a run's replies and results into the messages that the model is shown."""


class _Default(str):
    """Tells an engine that nobody chose from one that was named."""


_UNNAMED: Any = _Default("executor")


@dataclass(eq=False, repr=False)
class Settings:
    tools: Sequence[BaseTool | Any] = ()
    """LangChain tools, or plain functions, which become tools."""
    _: KW_ONLY
    prompt: ChatPromptTemplate | str | None = None
    """A template with `input`, `agent_scratchpad` and maybe `chat_history`, or a system message."""
    model: Model | Sequence[Model] | None = None
    """A chat model, or what `load_model` takes. In a list, the others are the first's fallbacks."""
    name: str = "agent"
    """Agents that share a store see only the runs and conversations of their own name."""
    engine: EngineName = _UNNAMED
    """By default "executor", or "graph" where there is middleware."""
    middleware: Sequence[Any] = ()
    """LangChain's `AgentMiddleware`, in the order of `create_agent`. The gate comes after it."""
    limits: Limits = field(default_factory=Limits)
    scratchpad: Scratchpad | None = None
    store: "Store | None" = None
    """Without one, the agent keeps its latest runs in memory."""
    parallel_tool_calls: bool = True
    verbose: bool = False
    fallback: Model | Sequence[Model] | None = None
    """Asked, in order, when `model` fails for good. No tool runs again."""
    recover_calls: bool = False
    """Take a reply that is nothing but a call, written as text, for that call."""
    return_direct: bool = False
    """Honour a tool's `return_direct`: its result is the answer, if it is its reply's only call."""
    output_type: Any = None
    """For runs that name none."""
    prices: Mapping[str, Price] | None = None
    """By model name. They go before the bundled price list."""
    metadata: Mapping[str, Any] | None = None
    """Added to the `metadata` of LangChain's config, for the model, the tools and callbacks."""
    on_stop: Callable[[Run, Context], object] | None = None
    """Called, sync or async, as a run stops by itself. A crash can repeat it: key on `run.id`."""
    on_forget: Callable[..., object] | None = None
    """Called by `forget` with its keywords, to delete what the tools have kept elsewhere."""


def check_settings(settings: Settings) -> None:
    engines, prices, store = get_args(EngineName), settings.prices or {}, settings.store
    priced = isinstance(prices, Mapping) and all(isinstance(p, Price) for p in prices.values())
    hooks = {name: getattr(settings, name) for name in ("scratchpad", "on_stop", "on_forget")}
    for name, fits, wanted in (
        ("engine", settings.engine in engines, " or ".join(map(repr, engines))),
        ("name", isinstance(settings.name, str) and settings.name, "a string, and not empty"),
        ("limits", isinstance(settings.limits, Limits), "a Limits(...)"),
        ("store", store is None or hasattr(store, "pending"), "a Store(url)"),
        ("middleware", isinstance(settings.middleware, list | tuple), "a list"),
        ("metadata", isinstance(settings.metadata, Mapping | None), "a mapping"),
        ("prices", priced, "a mapping of model names to Price(...)"),
        *((name, hook is None or callable(hook), "a function") for name, hook in hooks.items()),
    ):
        if not fits:
            raise UsageError(f"An agent's {name} must be {wanted}.")
    if settings.middleware:
        if isinstance(settings.engine, _Default):
            vars(settings)["engine"] = _Default("graph")
        if settings.engine != "graph":
            raise UsageError(f'Middleware runs on engine="graph", not on {settings.engine!r}.')
        if settings.scratchpad:
            raise UsageError(
                "A scratchpad formatter cannot be combined with middleware. Change the messages "
                "in a wrap_model_call hook."
            )
    names = Counter(tool.name for tool in settings.tools)
    if repeated := [name for name, count in names.items() if count > 1]:
        raise UsageError(f"Several tools have the same name: {repeated}.")
