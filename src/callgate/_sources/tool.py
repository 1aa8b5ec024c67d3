"""The LangChain tool that stands for one remote operation."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeAlias

from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool
from pydantic import Field

from callgate import OutcomeUnknownError, ToolError, policy
from callgate._seams import checked_arguments, policy_of
from callgate._sources.keywords import Schema
from callgate._util.background import wait

Send: TypeAlias = Callable[[dict[str, Any], RunnableConfig], Coroutine[Any, Any, Any]]


class AnswerTooLargeError(OutcomeUnknownError):
    """The answer was not read, so nobody knows what it said."""


class RemoteTool(BaseTool):
    """Hands its arguments to `send` as one dict.

    LangChain passes arguments as keywords, and overwrites those that share a name with a `config`
    or `run_manager` parameter. These methods have no named parameter, so any name is safe.
    """

    send: Send = Field(exclude=True, repr=False)

    def _run(self, /, **arguments: Any) -> Any:
        return wait(self._send(arguments, ensure_config()))

    async def _arun(self, /, **arguments: Any) -> Any:
        return await self._send(arguments, ensure_config())

    async def _send(self, arguments: dict[str, Any], config: RunnableConfig) -> Any:
        """With no gate before it, nothing else would check the arguments or time the call."""
        checked = checked_arguments(self, arguments)
        try:
            async with asyncio.timeout(policy_of(self).timeout + 1):  # a gate's comes first
                return await self.send(checked, config)
        except AnswerTooLargeError as error:
            if policy_of(self).read_only:  # the gate would try a read again
                raise ToolError(f"{error} Ask for less.") from None
            raise
        except TimeoutError:
            raise OutcomeUnknownError(f"{self.name} gave no answer in time.") from None


def remote_tool(name: str, description: str, schema: Schema, send: Send, reads: bool) -> BaseTool:
    tool = RemoteTool(name=name, description=description, args_schema=schema, send=send)
    return (policy(read_only=True) if reads else policy(approval=True))(tool)


def http_failure(status: int, words: str, retry_after: str) -> ToolError:
    """After a 5xx the work may be done. Below that, and for "not implemented", it was refused."""
    when = retry_after and f" (Retry-After: {retry_after[:40]})"
    kind = ToolError if status < 500 or status == 501 else OutcomeUnknownError
    return kind(f"HTTP {status}{words and ': '}{words[:2_000]}{when}")
