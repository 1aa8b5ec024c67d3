"""The LangChain tool that stands for one remote operation."""

from collections.abc import Callable, Coroutine
from typing import Any

from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool
from pydantic import Field

from callgate._core.arguments import InvalidArgumentsError, validator
from callgate._core.background import wait
from callgate._core.errors import ToolError


class RemoteTool(BaseTool):
    """Hands its arguments to `send` as one dict.

    LangChain passes arguments as keywords, and overwrites those that share a name with a `config`
    or `run_manager` parameter. These methods have no named parameter, so any name is safe.
    """

    send: Callable[[dict[str, Any], RunnableConfig], Coroutine[Any, Any, Any]] = Field(
        exclude=True, repr=False
    )

    def _run(self, /, **arguments: Any) -> Any:
        return wait(self.send(self._checked(arguments), ensure_config()))

    async def _arun(self, /, **arguments: Any) -> Any:
        return await self.send(self._checked(arguments), ensure_config())

    def _checked(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The tool may be used with no gate before it, and LangChain checks no JSON Schema."""
        assert isinstance(self.args_schema, dict)
        try:
            return validator(self, self.args_schema)(arguments)
        except InvalidArgumentsError as error:
            raise ToolError(f"Invalid arguments for {self.name}. {error}") from None
