"""Gets a usable reply from the first of an agent's models that can give one."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from decimal import Decimal
from functools import partial, reduce
from typing import Any, TypeAlias

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, UsageMetadata
from langchain_core.messages.ai import add_usage
from langchain_core.runnables import Runnable, RunnableConfig

from callgate._core.monitoring import span
from callgate._errors import ModelError, TooLongError
from callgate._models.adapters import Adapter
from callgate._models.attempts import Attempts, logger
from callgate._models.draft import Draft
from callgate._models.faults import Diagnosis, TransientError, reworded
from callgate._models.loading import load_model
from callgate._models.providers import PROVIDERS, conventional_name, row_of
from callgate._models.request import Listener, Pacer, Request, remarks
from callgate._models.thin_adapter import ThinAdapter
from callgate._models.wrappers import Wrapping, unwrapped

Model: TypeAlias = Runnable[Any, Any] | str
"""A chat model, bare or wrapped, or a name for `load_model`."""

PACER: ContextVar[Pacer | None] = ContextVar("pacer", default=None)
_NOTHING = UsageMetadata(input_tokens=0, output_tokens=0, total_tokens=0)


class Backend:
    """A model and its fallbacks. Threads and event loops can share it."""

    def __init__(
        self,
        model: Model | Sequence[Model] | None,
        *,
        fallback: Model | Sequence[Model] | None = None,
        recover_calls: bool = False,
    ) -> None:
        if not (models := _listed(model)):
            raise ModelError("model= is an empty list. Name at least one model.")
        self._models = [
            load_model(each) if each is None or isinstance(each, str) else each
            for each in models + ([] if fallback is None else _listed(fallback))
        ]
        self._recover_calls = recover_calls
        self._adapters: dict[int, Adapter] = {}  # by the id of the model, for as long as it lives
        self.first_model: Any = self._models[0]
        """The first chat model, out of its wrappers unless each run has to name it."""
        self.identities = [("", "configurable")]
        """The provider and name of each model, as they are where a run configures nothing."""
        with suppress(_UnconfiguredError):
            found = [model for model, _ in _configured(self._models, {})]
            self.first_model = found[0]
            self.identities = [(each.provider, each.name) for each in map(self._adapter, found)]
        self.provider_name = conventional_name(self.identities[0][0])
        """The first model's provider, as OpenTelemetry's conventions spell it."""

    async def ask(
        self, request: Request, *, config: RunnableConfig, listener: Listener | None = None
    ) -> AIMessage:
        """Streams if there is a listener. Raises nothing but `ModelError`.

        That is a `TooLongError` if the request was too long for one of the models, and else a
        `TransientError` if waiting may help one.
        """
        attempts = Attempts(listener, PACER.get(), self._recover_calls)
        failures: list[str] = []
        errors: list[ModelError] = []
        own = request.model is None or request.model is self.first_model
        found = _configured(self._models if own else [request.model], config)
        for adapter, wrapping in _in_order([(self._adapter(m), w) for m, w in found], request):
            if failures:
                if not isinstance(attempts.last_error, wrapping.tried_after):
                    continue
                logger.warning("%s Falling back on %s.", failures[-1], adapter.name)
            provider = conventional_name(adapter.provider)
            asked = {"provider.name": provider, "request.model": adapter.name}
            try:
                with span("chat", adapter.name, asked) as current:
                    reply = await attempts.get_reply(adapter, wrapping, request)
                    _bill(reply, attempts.paid_for)
                    _note_tier(
                        reply, partial(adapter.asked_for, request=request, wrapping=wrapping)
                    )
                    if current.is_recording():
                        current.set_attributes(_span_attributes(reply))
                    return reply
            except ModelError as error:
                failures.append(f"{adapter.provider}:{adapter.name}: {error}")
                errors.append(error)
        kinds = TooLongError, TransientError
        telling = (error for kind in kinds for error in errors if isinstance(error, kind))
        failure = reworded(next(telling, errors[-1]), " Then ".join(failures))
        failure.original = attempts.last_error
        raise failure from errors[-1].__cause__

    def _adapter(self, model: BaseChatModel) -> Adapter:
        if not (adapter := self._adapters.get(id(model))):
            when_gone = partial(self._adapters.pop, id(model))
            is_thin = (model.metadata or {}).get("callgate_provider") in PROVIDERS
            adapter = (ThinAdapter if is_thin else Adapter)(model, when_gone)
            self._adapters[id(model)] = adapter
        return adapter


def _configured(
    models: Sequence[Any], config: RunnableConfig
) -> list[tuple[BaseChatModel, Wrapping]]:
    try:
        return [each for model in models for each in unwrapped(model, Wrapping(config))]
    except ModelError:
        raise
    except Exception as error:
        given = config.get("configurable", {})
        keys = tuple(str(value) for name, value in given.items() if "key" in name and value)
        problem = Diagnosis(secrets=keys).of_setting_up(error)
        raise _UnconfiguredError(f"Cannot configure the model: {problem}") from None


class _UnconfiguredError(ModelError):
    """A configurable model cannot be made from this config. Another may have what it lacks."""


def _listed(models: Any) -> list[Any]:
    return list(models) if isinstance(models, list | tuple) else [models]


def _in_order(
    chosen: list[tuple[Adapter, Wrapping]], request: Request
) -> list[tuple[Adapter, Wrapping]]:
    """A fallback that has taken over goes on to the end of the turn."""
    if len(chosen) == 1:
        return chosen
    noted = next((m.response_metadata for m in reversed(request.messages) if m.type != "tool"), {})
    last = noted.get("origin"), noted.get("callgate", {}).get("model")
    return sorted(chosen, key=lambda each: (each[0].origin, each[0].name) != last)


def _bill(reply: AIMessage, paid_for: list[Draft]) -> None:
    used = [draft.usage for draft in paid_for]
    reply.usage_metadata = reduce(add_usage, used or [_NOTHING.copy()]) if all(used) else None
    if row_of(remarks(reply)["provider"]).reports_cost:
        costs: list[Any] = [draft.metadata.get("cost") for draft in paid_for]
        if all(isinstance(cost, int | float) and 0 <= cost < math.inf for cost in costs):
            remarks(reply)["cost"] = str(sum(Decimal(str(cost)) for cost in costs))


def _note_tier(reply: AIMessage, asked_for: Callable[[str], Any]) -> None:
    """The server's word counts, as it can serve a request at a lower tier than was asked for."""
    metadata = reply.response_metadata
    served = {**usage, **metadata} if isinstance(usage := metadata.get("usage"), dict) else metadata
    found = {name: served.get(name) or asked_for(name) for name in ("service_tier", "speed")}
    if tier := {name: value for name, value in found.items() if isinstance(value, str)}:
        remarks(reply)["tier"] = tier


def _span_attributes(reply: AIMessage) -> dict[str, Any]:
    attributes: dict[str, Any] = {
        "gen_ai.response.model": remarks(reply)["answered_by"],
        "gen_ai.response.finish_reasons": [remarks(reply)["ending"]],
    }
    if used := reply.usage_metadata:
        attributes["gen_ai.usage.input_tokens"] = used["input_tokens"]
        attributes["gen_ai.usage.output_tokens"] = used["output_tokens"]
        sent, received = used.get("input_token_details", {}), used.get("output_token_details", {})
        parts = {
            "cache_read.input_tokens": sent.get("cache_read"),
            "cache_creation.input_tokens": sent.get("cache_creation"),
            "reasoning.output_tokens": received.get("reasoning"),
        }
        attributes |= {f"gen_ai.usage.{name}": n for name, n in parts.items() if n is not None}
    return attributes
