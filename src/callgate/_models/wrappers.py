"""Takes apart what `bind`, `with_retry`, `configurable_fields` and the like make of a chat model.

Calling the wrappers themselves would not do: some hide `bind_tools`, some forget their settings
when it is called, and none retries a stream or tells which model answered.
"""

from collections.abc import Callable, Iterator, Mapping
from contextvars import Context
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.config import ensure_config, merge_configs
from langchain_core.runnables.configurable import DynamicRunnable

from callgate._errors import ModelError


@dataclass(frozen=True)
class Wrapping:
    """What the wrappers around one chat model ask for."""

    config: RunnableConfig
    options: Mapping[str, Any] = field(default_factory=dict)
    retries: int | None = None
    also_retried: Callable[[Exception], bool] | None = None
    """Tells the errors that are retried besides the passing faults."""
    tried_after: tuple[type[BaseException], ...] = (Exception,)
    """The errors of the model before it that this one stands in for."""


def unwrapped(model: Any, so_far: Wrapping) -> Iterator[tuple[BaseChatModel, Wrapping]]:
    """The chat models in `model`, in the order in which they are tried."""
    if isinstance(model, BaseChatModel):
        yield model, so_far
    elif isinstance(model, RunnableBindingBase):
        from langchain_core.runnables.retry import RunnableRetry  # it imports tenacity

        config = merge_configs(model.config, so_far.config)
        config = merge_configs(config, *(factory(config) for factory in model.config_factories))
        so_far = replace(so_far, config=config, options={**model.kwargs, **so_far.options})
        if isinstance(model, RunnableRetry):
            kinds = model.retry_exception_types
            wanted = kinds if callable(kinds) else lambda error: isinstance(error, kinds)
            so_far = replace(so_far, retries=model.max_attempt_number - 1, also_retried=wanted)
        yield from unwrapped(model.bound, so_far)
    elif isinstance(model, RunnableWithFallbacks):
        *earlier, last = model.runnable, *model.fallbacks
        for each in earlier:  # as in LangChain, the next one takes over at the first failure
            yield from unwrapped(each, replace(so_far, retries=0))
            so_far = replace(so_far, tried_after=model.exceptions_to_handle)
        yield from unwrapped(last, so_far)
    elif isinstance(model, DynamicRunnable):
        chosen, config = model.prepare(so_far.config)
        yield from unwrapped(chosen, replace(so_far, config=config))
    elif type(model).__module__.startswith("langchain") and hasattr(type(model), "bind_tools"):
        # In an empty context, or `with_config` would add the callbacks of the run around it.
        yield from unwrapped(Context().run(_chosen, model, ensure_config(so_far.config)), so_far)
    else:
        raise ModelError(
            "model= takes a LangChain chat model or a name such as 'openai:gpt-6-luna', "
            f"not {type(model).__name__}."
        )


def _chosen(configurable: Any, config: RunnableConfig) -> Any:
    """`init_chat_model`'s stand-in passes unknown attributes on to the model that it would ask."""
    # With `configurable_fields="any"`, LangGraph's own keys would be sent to the provider.
    given = config.get("configurable", {})
    fields = {k: v for k, v in given.items() if not k.startswith(("__", "checkpoint_"))}
    if copy := getattr(configurable.with_config(configurable=fields), "model_copy", None):
        return copy()
    raise LookupError('name it in the run, with config={"configurable": {"model": ...}}.')
