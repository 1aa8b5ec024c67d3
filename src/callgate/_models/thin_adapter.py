"""One attempt at a request through the thin client."""

from collections.abc import Callable
from contextlib import aclosing
from typing import Any

from langchain_core.callbacks import AsyncCallbackManager
from langchain_core.globals import get_llm_cache
from langchain_core.language_models import BaseChatModel
from langchain_core.load import dumpd
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import RunnableConfig, ensure_config

from callgate._models.adapters import Adapter
from callgate._models.draft import Draft
from callgate._models.messages import Chunker, as_message
from callgate._models.request import Request
from callgate._models.wrappers import Wrapping


class ThinAdapter(Adapter):
    """Reads the thin client's pieces itself, as LangChain's machinery costs more than a request.

    Callbacks are told of the same reading. Only a cache needs the machinery.
    """

    def __init__(self, model: BaseChatModel, when_gone: Callable[[Any], object]) -> None:
        super().__init__(model, when_gone)
        self.origin, self.diagnosis = self.model.origin, self.model.diagnosis
        self.seconds = None  # its own timeout is for the whole request

    async def fill(self, draft: Draft, request: Request, wrapping: Wrapping, stream: bool) -> None:
        model = self.model
        if model.cache or (model.cache is None and get_llm_cache() is not None):
            await super().fill(draft, request, wrapping, stream)
            return
        options = dict(wrapping.options)
        if request.tools:
            options["tools"], options["tool_choice"] = request.tools, request.tool_choice
            options["parallel_tool_calls"] = request.parallel_tool_calls
        if request.settings:  # `bind_tools` knows which of them are about the tools
            options |= self._bound(request, {})[1]
        disabled = model.disable_streaming is True or (model.disable_streaming and request.tools)
        stream = stream or self._would_stream(wrapping.config)
        options["stream"] = stream and not disabled
        draft.metadata["model_name"] = self.name
        if model.rate_limiter:
            await model.rate_limiter.aacquire()
        callbacks = ensure_config(wrapping.config).get("callbacks")
        watchers = AsyncCallbackManager.configure(callbacks, model.callbacks, model.verbose)
        watcher: Any = None
        if watchers.handlers:
            watcher = await self._announce(watchers, wrapping.config, request, options)
        chunker = Chunker(draft, watcher.run_id) if watcher and options["stream"] else None
        try:
            async with aclosing(model.pieces(request.messages, **options)) as pieces:
                async for piece in pieces:
                    draft.add(piece)
                    if chunker and (chunk := chunker.after(piece)):
                        await watcher.on_llm_new_token(chunk.text, chunk=chunk)
        except BaseException as error:
            if watcher:
                await watcher.on_llm_error(error)
            raise
        if chunker:
            chunk = chunker.last()
            await watcher.on_llm_new_token(chunk.text, chunk=chunk)
        if watcher:
            reply = ChatGeneration(message=as_message(draft, watcher.run_id))
            await watcher.on_llm_end(LLMResult(generations=[[reply]]))

    async def _announce(
        self, watchers: AsyncCallbackManager, config: RunnableConfig, request: Request, options: Any
    ) -> Any:
        config, model = ensure_config(config), self.model
        watchers.add_tags([*config.get("tags", ()), *(model.tags or ())])
        watchers.add_metadata(config.get("metadata", {}) | model.metadata | self._described)
        [watcher] = await watchers.on_chat_model_start(
            dumpd(model),
            [list(request.messages)],
            invocation_params=model.asdict() | options,
            name=config.get("run_name"),
            batch_size=1,
        )
        return watcher
