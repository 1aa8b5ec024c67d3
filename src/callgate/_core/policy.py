"""What a tool declares about itself, and what it can learn about its call."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar
from uuid import UUID

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool

from callgate._core.errors import UsageError

Context: TypeAlias = Mapping[str, Any]
Authorize: TypeAlias = Callable[[Context, dict[str, Any]], bool | Awaitable[bool]]
ToolT = TypeVar("ToolT", bound=BaseTool)

_METADATA_KEY = "callgate_policy"
_UNCHANGED: Any = object()


@dataclass(frozen=True)
class Policy:
    read_only: bool = False
    approval: bool | None = None
    """`None` where the author did not say. It counts as False, and the linter asks about it."""
    authorize: Authorize | None = None
    exclusive: bool = False
    timeout: float = 30
    retries: int = 2

    def __post_init__(self) -> None:
        for name in ("read_only", "approval", "exclusive"):
            if not isinstance(getattr(self, name), bool | None):
                raise UsageError(f"policy({name}=...) must be True or False.")
        if self.authorize is not None and not callable(self.authorize):
            raise UsageError("policy(authorize=...) must be a function of (context, arguments).")
        if not isinstance(self.timeout, int | float) or not 0 < self.timeout < float("inf"):
            raise UsageError("policy(timeout=...) must be a number of seconds above 0.")
        if not isinstance(self.retries, int) or self.retries < 0:
            raise UsageError("policy(retries=...) must be a whole number, 0 or more.")


def policy(
    *,
    read_only: bool = _UNCHANGED,
    approval: bool = _UNCHANGED,
    authorize: Authorize | None = _UNCHANGED,
    exclusive: bool = _UNCHANGED,
    timeout: float = _UNCHANGED,
    retries: int = _UNCHANGED,
) -> Callable[[ToolT], ToolT]:
    """Return a decorator that copies a LangChain tool and changes the named rules on the copy.

    Args:
        read_only: The tool changes nothing, so it may start early and run again. Default False.
        approval: Each call waits for a person's decision. Default False.
        authorize: Gets the caller's context and the validated arguments; only `True` admits.
        exclusive: The tool never runs beside another call of its run. Default False.
        timeout: Seconds for one attempt. Default 30.
        retries: Further attempts after a retryable failure. Default 2.
    """
    given: dict[str, Any] = {
        "read_only": read_only,
        "approval": approval,
        "authorize": authorize,
        "exclusive": exclusive,
        "timeout": timeout,
        "retries": retries,
    }
    changes = {name: value for name, value in given.items() if value is not _UNCHANGED}

    def apply(tool: ToolT) -> ToolT:
        if not isinstance(tool, BaseTool):
            raise UsageError("@policy takes a LangChain tool: write it above @tool.")
        metadata = {**(tool.metadata or {}), _METADATA_KEY: replace(policy_of(tool), **changes)}
        return tool.model_copy(update={"metadata": metadata})

    return apply


def user_of(context: Context | None) -> str | None:
    if context is not None and not isinstance(context, Mapping):
        raise UsageError('The context must be a mapping, such as {"user": "ann@example.com"}.')
    user = (context or {}).get("user")
    # Other things may read alike for different people, as every SecretStr does.
    if not isinstance(user, str | int | UUID | None) or isinstance(user, bool):
        kind = type(user).__name__
        raise UsageError(f'context["user"] must be a string, an int or a UUID, not a {kind}.')
    return None if user is None else str(user)


def policy_of(tool: BaseTool) -> Policy:
    found: Policy = (tool.metadata or {}).get(_METADATA_KEY) or Policy()
    return found


def context(config: RunnableConfig) -> Context:
    """The facts about the caller that were given to `run`. Empty outside a run."""
    found: Context = ((config or {}).get("configurable") or {}).get("context") or {}
    return found


def idempotency_key(config: RunnableConfig) -> str | None:
    """A key for this call alone, the same in every attempt and process. `None` outside a run."""
    found: str | None = ((config or {}).get("configurable") or {}).get("idempotency_key")
    return found
