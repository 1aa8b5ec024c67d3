"""Gets a usable reply: tries again, corrects the model, and falls back on another."""

import asyncio
import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import reduce
from typing import Any, TypeAlias

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.messages.ai import add_usage
from langchain_core.runnables import Runnable, RunnableConfig

from callgate._core.errors import ModelError, TooLongError
from callgate._core.monitoring import span
from callgate._models import faults
from callgate._models.channel import Channel
from callgate._models.draft import Draft
from callgate._models.faults import ForcingRefusedError, MistakeError, TransientError
from callgate._models.leaks import leaked_calls
from callgate._models.loading import load_model
from callgate._models.providers import CONVENTIONAL_NAMES, reports_cost
from callgate._models.request import Listener, Remarks, Request, remarks

Model: TypeAlias = Runnable[Any, Any] | str
"""A chat model, bare or wrapped, or a name for `load_model`."""

CORRECTIONS = 2
"""How often one request is sent again with feedback on a mistake."""

logger = logging.getLogger("callgate.models")


class Backend:
    """A model and its fallbacks. It keeps no state, so threads and event loops can share it."""

    def __init__(
        self,
        model: Model | Sequence[Model] | None,
        *,
        fallback: Model | Sequence[Model] | None = None,
        recover_calls: bool = False,
    ) -> None:
        if not (models := _listed(model)):
            raise ModelError("model= is an empty list. Name at least one model.")
        self._channels = [
            Channel(load_model(each) if each is None or isinstance(each, str) else each)
            for each in models + ([] if fallback is None else _listed(fallback))
        ]
        self._recover_calls = recover_calls
        self.identities = [(channel.provider, channel.name) for channel in self._channels]
        self.provider_name = _conventional(self._channels[0].provider)
        """The first model's provider, as OpenTelemetry's conventions spell it."""

    async def ask(
        self, request: Request, *, config: RunnableConfig, listener: Listener | None = None
    ) -> AIMessage:
        """Streams if there is a listener. Raises nothing but `ModelError`.

        That is a `TooLongError` if no model answered and the request was too long for one of them.
        """
        spent: list[Draft] = []
        failures: list[str] = []
        kind, cause = ModelError, None
        for channel in self._in_order(request):
            if failures:
                logger.warning("%s Falling back on %s.", failures[-1], channel.name)
            asked = {
                "provider.name": _conventional(channel.provider),
                "request.model": channel.name,
            }
            try:
                with span("chat", channel.name, asked) as current:
                    reply = await self._persist(channel, request, config, listener, spent)
                    _bill(reply, spent)
                    if current.is_recording():
                        current.set_attributes(_span_attributes(reply))
                    return reply
            except ModelError as error:
                failures.append(f"{channel.provider}:{channel.name}: {error}")
                kind = TooLongError if isinstance(error, TooLongError) else kind
                cause = error.__cause__
        raise kind(" Then ".join(failures)) from cause

    def _in_order(self, request: Request) -> list[Channel]:
        """A fallback that has taken over goes on to the end of the turn."""
        if len(self._channels) == 1:
            return self._channels
        said = next((m for m in reversed(request.messages) if m.type != "tool"), None)
        noted = said.response_metadata if said else {}
        last = noted.get("origin"), noted.get("callgate", {}).get("model")
        return sorted(self._channels, key=lambda channel: (channel.origin, channel.name) != last)

    async def _persist(
        self,
        channel: Channel,
        request: Request,
        config: RunnableConfig,
        listener: Listener | None,
        spent: list[Draft],
    ) -> AIMessage:
        retries = corrections = 0
        while True:
            draft = Draft(request.taken_ids, listener, hide_calls=bool(request.tools))
            try:
                await channel.fill(draft, request, config, stream=listener is not None)
                spent.append(draft)
                return self._reply(draft, request, channel)
            except Exception as error:
                fault = channel.diagnosis.of_exception(error)
            draft.withdraw(str(fault))
            if isinstance(fault, MistakeError) and corrections < CORRECTIONS:
                corrections += 1
                request = _corrected(request, fault, last=corrections == CORRECTIONS)
            elif isinstance(fault, ForcingRefusedError) and _forces(request):
                request = _asking_nicely(request)
            elif isinstance(fault, TransientError):
                await asyncio.sleep(_wait_before_retry(fault, retries, channel))
                retries += 1
            else:
                raise fault
            logger.info("Asking %s again: %s", channel.name, fault)

    def _reply(self, draft: Draft, request: Request, channel: Channel) -> AIMessage:
        text, ending = draft.text, draft.ending
        metadata = draft.metadata
        if ending == "refusal":
            text = draft.refusal or text
            draft.joiner.calls.clear()
            metadata.pop("blocks", None)
        elif ending == "stop" and not draft.joiner.calls:
            if not text.strip():
                raise TransientError("the reply was empty.")
            recover = self._recover_calls and request.tool_choice != "none"
            for call in leaked_calls(text, request.tools, recover=recover) if request.tools else ():
                draft.joiner.add(call)
                text = ""
                metadata.pop("blocks", None)
        calls, unreadable = draft.read_calls()
        draft.settle(text, calls, unreadable)
        noted = Remarks(
            provider=channel.provider,
            model=channel.name,
            answered_by=_answered_by(metadata) or channel.name,
            ending=ending,
            unreadable=unreadable,
        )
        metadata |= {"finish_reason": draft.finish or None, "origin": channel.origin}
        return AIMessage(
            text,
            tool_calls=calls,
            additional_kwargs=draft.fields,
            response_metadata=metadata | {"callgate": noted},
        )


def _listed(models: Any) -> list[Any]:
    return list(models) if isinstance(models, list | tuple) else [models]


def _conventional(provider: str) -> str:
    return CONVENTIONAL_NAMES.get(provider, provider)


def _answered_by(metadata: dict[str, Any]) -> str:
    name = metadata.get("model_name") or metadata.get("model")
    return name[:200] if isinstance(name, str) and name.isprintable() else ""


def _bill(reply: AIMessage, spent: list[Draft]) -> None:
    """Replies that were discarded are paid for too."""
    used = [draft.usage for draft in spent]
    reply.usage_metadata = reduce(add_usage, used) if all(used) else None
    if reports_cost(remarks(reply)["provider"]):
        costs: list[Any] = [draft.metadata.get("cost") for draft in spent]
        if all(isinstance(cost, int | float) and 0 <= cost < math.inf for cost in costs):
            remarks(reply)["cost"] = str(sum(Decimal(str(cost)) for cost in costs))


def _span_attributes(reply: AIMessage) -> dict[str, Any]:
    attributes: dict[str, Any] = {
        "gen_ai.response.model": remarks(reply)["answered_by"],
        "gen_ai.response.finish_reasons": [remarks(reply)["ending"]],
    }
    if used := reply.usage_metadata:
        attributes["gen_ai.usage.input_tokens"] = used["input_tokens"]
        attributes["gen_ai.usage.output_tokens"] = used["output_tokens"]
    return attributes


def _wait_before_retry(fault: TransientError, retries: int, channel: Channel) -> float:
    """Raises where there is to be no retry."""
    if fault.wait is not None and fault.wait > faults.LONGEST_WAIT:
        raise ModelError(f"{fault} The server asks to wait {fault.wait:.0f} s: resume after that.")
    if retries >= channel.retries or (channel.retries_itself and fault.status):
        raise ModelError(
            f"{fault} Gave up after {retries + 1} attempts." if retries else str(fault)
        )
    return faults.backoff(retries) if fault.wait is None else fault.wait


def _corrected(request: Request, mistake: MistakeError, *, last: bool) -> Request:
    if request.tool_choice != "none":
        return _with_feedback(request, mistake.feedback, mistake.said)
    if last:  # some models call any tool that they can see, whatever they are told
        request = replace(request, tools=(), tool_choice=None)
    return _with_feedback(request, "No tool can be called now. Answer in words.", mistake.said)


def _with_feedback(request: Request, feedback: str, said: str = "") -> Request:
    """For the next attempt only: the conversation keeps neither the mistake nor the feedback."""
    added: list[BaseMessage] = [AIMessage(said[:2000])] if said.strip() else []
    return replace(request, messages=[*request.messages, *added, HumanMessage(feedback)])


def _forces(request: Request) -> bool:
    return request.tool_choice not in (None, "none")


def _asking_nicely(request: Request) -> Request:
    """The nearest thing to a forced call: offer nothing else, and ask for it."""
    tools = [t for t in request.tools if request.tool_choice in ("required", t["function"]["name"])]
    wanted = "a tool" if request.tool_choice == "required" else request.tool_choice
    return _with_feedback(replace(request, tools=tools, tool_choice=None), f"Call {wanted} now.")
