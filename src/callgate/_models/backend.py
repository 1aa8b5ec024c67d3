"""Gets a usable reply: tries again, corrects the model, and falls back on another."""

import asyncio
import logging
from dataclasses import replace
from functools import reduce

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, UsageMetadata
from langchain_core.messages.ai import add_usage
from langchain_core.runnables import RunnableConfig

from callgate._core.errors import ModelError
from callgate._models import faults
from callgate._models.channel import Channel
from callgate._models.draft import Draft
from callgate._models.faults import ForcingRefusedError, MistakeError, TransientError
from callgate._models.leaks import leaked_calls
from callgate._models.loading import load_model
from callgate._models.request import Listener, Remarks, Request

CORRECTIONS = 2
"""How often one request is sent again with feedback on a mistake."""

logger = logging.getLogger("callgate.models")


class Backend:
    """A model and its fallback. It keeps no state, so threads and event loops can share it."""

    def __init__(
        self,
        model: BaseChatModel | str | None,
        *,
        fallback: BaseChatModel | str | None = None,
        recover_calls: bool = False,
    ) -> None:
        self._channels = [
            Channel(load_model(each) if each is None or isinstance(each, str) else each)
            for each in ([model] if fallback is None else [model, fallback])
        ]
        self._recover_calls = recover_calls
        self.identities = [(channel.provider, channel.name) for channel in self._channels]

    async def ask(
        self, request: Request, *, config: RunnableConfig, listener: Listener | None = None
    ) -> AIMessage:
        """Streams if there is a listener. Raises nothing but `ModelError`."""
        spent: list[UsageMetadata | None] = []
        failures: list[str] = []
        cause = None
        for channel in self._in_order(request):
            if failures:
                logger.warning("%s Falling back on %s.", failures[-1], channel.name)
            try:
                reply = await self._persist(channel, request, config, listener, spent)
            except ModelError as error:
                failures.append(f"{channel.provider}:{channel.name}: {error}")
                cause = error.__cause__
                continue
            reply.usage_metadata = reduce(add_usage, spent) if all(spent) else None
            return reply
        raise ModelError(" Then ".join(failures)) from cause

    def _in_order(self, request: Request) -> list[Channel]:
        """A fallback that has taken over goes on to the end of the turn."""
        first, last = self._channels[0], self._channels[-1]
        if first.origin != last.origin:
            earlier = (m for m in reversed(request.messages) if m.type != "tool")
            if (said := next(earlier, None)) and said.response_metadata.get(
                "origin"
            ) == last.origin:
                return [last, first]
        return self._channels

    async def _persist(
        self,
        channel: Channel,
        request: Request,
        config: RunnableConfig,
        listener: Listener | None,
        spent: list[UsageMetadata | None],
    ) -> AIMessage:
        retries = corrections = 0
        while True:
            draft = Draft(request.taken_ids, listener, hide_calls=bool(request.tools))
            try:
                await channel.fill(draft, request, config, stream=listener is not None)
                spent.append(draft.usage)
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
        remarks = Remarks(
            provider=channel.provider, model=channel.name, ending=ending, unreadable=unreadable
        )
        metadata |= {"finish_reason": draft.finish or None, "origin": channel.origin}
        return AIMessage(
            text,
            tool_calls=calls,
            additional_kwargs=draft.fields,
            response_metadata=metadata | {"callgate": remarks},
        )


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
