"""Deciding whether a call may run: look it up, validate it, authorise it."""

import asyncio
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from langchain_core.tools import BaseTool

from callgate._core.arguments import InvalidArgumentsError, Validator, validator
from callgate._core.background import call_hook
from callgate._core.errors import UsageError
from callgate._core.monitoring import log_exception
from callgate._core.policy import Context, Policy, policy_of
from callgate._core.schema import Json, definition
from callgate._gate.invoke import Invoker
from callgate._gate.results import Result, refusal

_VALID_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


@dataclass(frozen=True)
class GatedTool:
    """A tool, with all that the gate works out about it once."""

    policy: Policy
    definition: Json
    validate: Validator
    invoker: Invoker

    @classmethod
    def of(cls, tool: BaseTool) -> Self:
        offered = definition(tool)
        validate = validator(tool, offered["function"]["parameters"])
        return cls(policy_of(tool), offered, validate, Invoker(tool, validate))


class Gate:
    """The tools that one run may call."""

    def __init__(self, tools: Mapping[str, GatedTool]) -> None:
        self.tools = tools
        self.definitions = [gated.definition for gated in tools.values()]

    @classmethod
    def of(cls, tools: Sequence[BaseTool]) -> Self:
        return cls({tool.name: GatedTool.of(tool) for tool in tools})

    def only(self, names: Iterable[str] | None) -> "Gate":
        if names is None:
            return self
        wanted = set(names)
        return Gate({name: gated for name, gated in self.tools.items() if name in wanted})

    def check_names(self) -> None:
        """Raise for a name that providers refuse."""
        for name in self.tools:
            if not _VALID_NAME.fullmatch(name):
                raise UsageError(
                    f"Rename the tool {name!r}: providers accept up to 64 of a-z A-Z 0-9 _ -."
                )

    async def refusal(self, name: str, arguments: Json, context: Context) -> Result | None:
        """Why this call must not run, if there is a reason."""
        if (gated := self.tools.get(name)) is None:
            available = ", ".join(self.tools) or "none"
            message = f"There is no tool {name[:100]!r}. Available tools: {available}."
            return refusal("UNKNOWN_TOOL", message)
        try:
            values = gated.validate(arguments)
            if gated.policy.authorize is None:
                return None
            async with asyncio.timeout(gated.policy.timeout):
                if await call_hook(gated.policy.authorize, context, values) is True:
                    return None
        except InvalidArgumentsError as error:
            return refusal("INVALID_ARGUMENTS", f"Invalid arguments for {name}. {error}")
        except Exception as error:
            log_exception(f"Checking a call of {name} failed", error, context)
            return refusal("INTERNAL_ERROR", "The call could not be checked, so it did not run.")
        return refusal("NOT_AUTHORIZED", "The caller is not allowed to make this call.")

    def same(self, name: str, first: Json, second: Json) -> bool:
        """Whether the tool would get the same values, however the two calls spell them."""
        try:
            validate = self.tools[name].validate
            return first == second or validate(first) == validate(second)
        except Exception:
            return False
