"""What a tool declares about itself, and what it can learn about its call."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from inspect import getdoc, iscoroutinefunction, isroutine
from typing import Any, Literal, TypeAlias, TypeVar, cast, get_args, overload
from uuid import UUID

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool

from callgate._core.guard import guarded, unguarded
from callgate._core.records import Approver
from callgate._errors import UsageError

T = TypeVar("T")
ToolT = TypeVar("ToolT", bound=BaseTool)
Context: TypeAlias = Mapping[str, Any]
Rule: TypeAlias = Callable[[Context, dict[str, Any]], T | Awaitable[T]]
"""A function, sync or async, of the caller's context and a call's validated arguments."""

_METADATA_KEY = "callgate_policy"
_UNCHANGED: Any = object()


class ReadOnlyContext(Mapping[str, Any]):
    """No tool can become another user. Keys are attributes too, as LangChain's scripts expect."""

    __slots__ = ("_facts",)

    def __init__(self, facts: Context) -> None:
        self._facts = dict(facts)

    def __getitem__(self, key: str) -> Any:
        return self._facts[key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._facts:
            raise AttributeError(f"The context has no {name!r}.")
        return self._facts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._facts)

    def __len__(self) -> int:
        return len(self._facts)

    def __or__(self, other: Context) -> dict[str, Any]:
        return {**self._facts, **other}

    def __repr__(self) -> str:
        return repr(self._facts)

    def copy(self) -> dict[str, Any]:
        return dict(self._facts)


@dataclass(frozen=True)
class Policy:
    read_only: bool = False
    approval: bool | Rule[bool] | None = None
    """`None` where the author did not say. It counts as False, and the linter asks about it."""
    approver: Approver = "staff"
    authorize: Rule[bool] | None = None
    check: Rule[object] | None = None
    describe: Rule[str] | None = None
    once: bool | Literal["user"] = False
    undone: Rule[bool] | None = None
    exclusive: bool = False
    timeout: float = 30
    retries: int = 2

    def __post_init__(self) -> None:
        for name in ("read_only", "exclusive"):
            if not isinstance(getattr(self, name), bool | None):
                raise UsageError(f"policy({name}=...) must be True or False.")
        if not isinstance(self.once, bool | None) and self.once != "user":
            raise UsageError('policy(once=...) must be True or False, or "user".')
        for name in ("authorize", "check", "describe", "undone"):
            if getattr(self, name) is not None and not callable(getattr(self, name)):
                raise UsageError(f"policy({name}=...) must be a function of (context, arguments).")
        if not isinstance(self.approval, bool | None) and not callable(self.approval):
            raise UsageError("policy(approval=...) must be True or False, or a function.")
        if self.approver not in get_args(Approver):
            raise UsageError('policy(approver=...) must be "staff" or "user".')
        if not isinstance(self.timeout, int | float) or not 0 < self.timeout < float("inf"):
            raise UsageError("policy(timeout=...) must be a number of seconds above 0.")
        if not isinstance(self.retries, int) or self.retries < 0:
            raise UsageError("policy(retries=...) must be a whole number, 0 or more.")


@dataclass(frozen=True)
class _Decorator:
    changes: dict[str, Any]

    @overload
    def __call__(self, tool: ToolT) -> ToolT: ...
    @overload
    def __call__(self, tool: Callable[..., Any]) -> BaseTool: ...
    def __call__(self, tool: object) -> BaseTool:
        made = as_tool(tool)
        rules = replace(policy_of(made), **self.changes)
        copy = made.model_copy(update={"metadata": {**(made.metadata or {}), _METADATA_KEY: rules}})
        vars(copy)[_METADATA_KEY] = rules  # giving the tool other metadata must not drop its rules
        return (
            guarded(copy)
            if rules.approval or rules.authorize or rules.check or rules.once
            else unguarded(copy)
        )


def policy(
    *,
    read_only: bool = _UNCHANGED,
    approval: bool | Rule[bool] = _UNCHANGED,
    approver: Approver = _UNCHANGED,
    authorize: Rule[bool] | None = _UNCHANGED,
    check: Rule[object] | None = _UNCHANGED,
    describe: Rule[str] | None = _UNCHANGED,
    once: bool | Literal["user"] = _UNCHANGED,
    undone: Rule[bool] | None = _UNCHANGED,
    exclusive: bool = _UNCHANGED,
    timeout: float = _UNCHANGED,
    retries: int = _UNCHANGED,
) -> _Decorator:
    """Return a decorator that copies a tool and changes the named rules on the copy.

    It goes above `@tool`, or on a plain function. A rule that is a function gets the caller's
    context and the validated arguments.

    Args:
        read_only: The tool changes nothing, so it may start early and run again. Default False.
        approval: Whether a call waits for a person's decision. Default False.
        approver: Who may decide over HTTP: "staff" (the default), or also the run's "user".
        authorize: Only `True` admits.
        check: Raises `ToolError` to refuse, before anyone is asked and again before the call runs.
        describe: Gives the sentence that a person confirms.
        once: The same arguments take effect once: in one run (True), or for one user in all the
            runs of a store ("user"). Default False.
        undone: Under `once="user"`, `True` says that an earlier success has been undone since, so
            that its twin is a new call. It may raise `ToolError` to refuse the twin.
        exclusive: The tool never runs beside another call of its run. Default False.
        timeout: Seconds for one attempt. Default 30.
        retries: Further attempts after a retryable failure. Default 2.
    """
    return _Decorator({name: rule for name, rule in locals().items() if rule is not _UNCHANGED})


def as_tool(given: object) -> BaseTool:
    """A LangChain tool as it is, and a plain function as `@tool` would declare it."""
    if isinstance(given, BaseTool):
        return given
    if not isroutine(given) or not given.__name__.isidentifier():
        raise UsageError(f"A tool is a LangChain @tool or a named function, not {given!r}.")
    function = cast(Callable[..., Any], given)
    return StructuredTool.from_function(
        func=None if iscoroutinefunction(function) else function,
        coroutine=function if iscoroutinefunction(function) else None,
        description=getdoc(function) or function.__name__.replace("_", " "),
    )


def user_of(context: Context | None) -> str | None:
    if context is not None and not isinstance(context, Mapping):
        raise UsageError('The context must be a mapping, such as {"user": "ann@example.com"}.')
    user = (context or {}).get("user")
    # Other things may read alike for different people, as every SecretStr does.
    if not isinstance(user, str | int | UUID | None) or isinstance(user, bool):
        kind = type(user).__name__
        raise UsageError(f'context["user"] must be a string, an int or a UUID, not a {kind}.')
    return None if user is None else str(user)


def has_policy(tool: BaseTool) -> bool:
    return _METADATA_KEY in (tool.metadata or {}) or _METADATA_KEY in vars(tool)


def policy_of(tool: BaseTool) -> Policy:
    return (tool.metadata or {}).get(_METADATA_KEY) or vars(tool).get(_METADATA_KEY) or Policy()


def context(config: RunnableConfig) -> Context:
    """The facts about the caller that were given to `run`. Empty outside a run."""
    return cast(Context, _given(config, "context") or {})


def idempotency_key(config: RunnableConfig) -> str | None:
    """A key for this call alone, the same in every attempt and process. `None` outside a run."""
    return cast(str | None, _given(config, "idempotency_key"))


def run_id(config: RunnableConfig) -> str | None:
    """The id of the run that made this call. `None` outside a run."""
    return cast(str | None, _given(config, "callgate_run"))


def conversation_id(config: RunnableConfig) -> str | None:
    """The conversation in which this call was made, if there is one."""
    return cast(str | None, _given(config, "callgate_conversation"))


def _given(config: RunnableConfig, key: str) -> object:
    return ((config or {}).get("configurable") or {}).get(key)
