"""Copies of a model and of a tool that lead to the gate.

Middleware that is listed after `GateMiddleware` passes them on like the real ones, and one that it
puts in their place gets a stand-in too. So the gate is innermost wherever it stands in the list.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence, Set
from typing import Any, TypeVar

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import LLMResult
from langchain_core.runnables import ensure_config
from langchain_core.runnables.config import merge_configs
from langchain_core.tools import BaseTool
from pydantic import BaseModel

from callgate._core.schema import Json
from callgate._errors import ModelError
from callgate._models.backend import Backend
from callgate._models.blocks import with_text
from callgate._models.faults import for_middleware
from callgate._models.request import Request, choice_of, with_refusal_block
from callgate._util.background import wait

T = TypeVar("T")


def lasting(request: Any, with_stand_in: Callable[[Any], Any]) -> Any:
    """The request with its stand-in, as is each one that `override` makes of it."""
    changed = with_stand_in(request)

    def override(**changes: Any) -> Any:
        new = {name: v for name, v in changes.items() if v is not getattr(changed, name, None)}
        return lasting(request.override(**new), with_stand_in)

    vars(changed)["override"] = override
    return changed


def tool_stand_in(tool: BaseTool, call: Callable[[Json], Awaitable[Any]]) -> BaseTool:
    async def ainvoke(asked: Json, *_: Any, **__: Any) -> Any:
        return await call(asked["args"])

    return _with(tool, ainvoke=ainvoke, invoke=lambda asked, *_, **__: wait(ainvoke(asked)))


def model_stand_in(backend: Backend, model: Any, define: Callable[[BaseTool], Json]) -> Any:
    def bind_tools(tools: Sequence[Any] = (), *, tool_choice: Any = None, **settings: Any) -> Any:
        offered = [tool if isinstance(tool, dict) else define(tool) for tool in tools]
        return _Bound(backend, model, offered, choice_of(tool_choice), settings)

    return _with(model, bind_tools=bind_tools, bind=bind_tools)


def _with(original: T, **methods: Any) -> T:
    """Of the same class, as LangChain and middleware go by that."""
    if isinstance(original, BaseModel):
        copy: Any = original.model_copy()
    else:
        vars(copy := object.__new__(type(original))).update(vars(original))
    vars(copy).update(methods)
    return copy  # type: ignore[no-any-return]


class _Bound:
    def __init__(
        self,
        backend: Backend,
        model: Any,
        tools: list[Json],
        choice: str | None,
        settings: Mapping[str, Any],
    ) -> None:
        self._backend, self._model = backend, model
        self._tools, self._choice, self._settings = tools, choice, settings

    def invoke(self, messages: Sequence[BaseMessage]) -> AIMessage:
        return wait(self.ainvoke(messages))

    async def ainvoke(self, messages: Sequence[BaseMessage]) -> AIMessage:
        taken: Set[str] = {c["id"] for m in messages for c in getattr(m, "tool_calls", ())}
        request = Request(
            messages=messages,
            tools=self._tools,
            tool_choice=self._choice,
            parallel_tool_calls=True,
            taken_ids=taken,
            model=self._model,
            settings=self._settings,
        )
        original = _Original()
        config = merge_configs(ensure_config(), {"callbacks": [original]})
        try:
            reply = await self._backend.ask(request, config=config)
        except ModelError as error:  # the graph's own code expects the provider's exceptions
            raise for_middleware(error) from error.__cause__
        # By its id, a stream knows that it has shown this message already.
        reply.id = original.id
        if blocks := reply.response_metadata.pop("blocks", None):
            reply.content = with_text(blocks, reply.text) or reply.text
            if version := reply.response_metadata.get("blocks_version"):
                reply.response_metadata["output_version"] = version
        return with_refusal_block(reply)


class _Original(BaseCallbackHandler):
    """Notes the reply as the model itself gave it."""

    run_inline = True
    id: str | None = None

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        message = getattr(response.generations[0][0], "message", AIMessage(""))
        self.id = message.id
