"""Asks one model until its reply can be used: waits out faults, and corrects its mistakes."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from callgate._errors import ModelError, TooLongError
from callgate._models import faults
from callgate._models.adapters import Adapter
from callgate._models.draft import Draft, Piece
from callgate._models.faults import (
    ChoiceRefusedError,
    EmptyReplyError,
    FilteredError,
    ImageRefusedError,
    MistakeError,
    StaleReasoningError,
    TransientError,
)
from callgate._models.fitting import NO_TEXT, RESTARTED, without_stale_reasoning
from callgate._models.images import has_images, without_images
from callgate._models.request import Listener, Pacer, Remarks, Request, name_of
from callgate._models.wrappers import Wrapping
from callgate._models.written_calls import before_calls, calls_in

CORRECTIONS = 2
"""How often one request is sent again with feedback on a mistake."""

logger = logging.getLogger("callgate.models")


class Attempts:
    """All the attempts at one request, on whichever models."""

    def __init__(self, listener: Listener | None, pacer: Pacer | None, recover_calls: bool) -> None:
        self.paid_for: list[Draft] = []
        """Every reply that came to its end, whether or not it was of use."""
        self.last_error: Exception = ModelError("it was not asked.")
        """As the model raised it."""
        self._listener = listener
        self._pacer = pacer
        self._recover_calls = recover_calls

    async def get_reply(self, adapter: Adapter, wrapping: Wrapping, request: Request) -> AIMessage:
        given, offered = request.messages, request.functions
        if not adapter.sees_images:
            request = _without_images(request, given, "the model cannot see images.")
        if not adapter.can_force and request.tool_choice not in (None, "none"):
            request = _chosen_in_words(request)
        request = replace(
            request, messages=without_stale_reasoning(request.messages, adapter.origin)
        )
        retries = corrections = 0
        restarted = False
        while True:
            if self._pacer:
                await self._pacer.wait(adapter.origin)
            draft = Draft(request.taken_ids, self._listener, adapter.closer)
            try:
                async with asyncio.timeout(adapter.seconds) as deadline:
                    await adapter.fill(draft, request, wrapping, self._listener is not None)
                self.paid_for.append(draft)
                if restarted:
                    draft.metadata[RESTARTED] = adapter.origin
                return self._reply(draft, request, adapter, offered)
            except Exception as error:
                self.last_error, fault = error, adapter.diagnosis.of_exception(error)
            if deadline.expired():
                fault = ModelError(f"no whole reply came within {adapter.seconds:g} s.")
            draft.withdraw(str(fault))
            if isinstance(fault, FilteredError):
                logger.info("%s gave no reply: %s", adapter.name, fault)
                blocked = Draft(request.taken_ids)
                blocked.add(Piece(finish="content_filter"))
                return self._reply(blocked, request, adapter, offered)
            if isinstance(fault, MistakeError) and corrections < CORRECTIONS:
                corrections += 1
                request = _corrected(request, fault, last=corrections == CORRECTIONS)
            elif isinstance(fault, StaleReasoningError) and not restarted:
                messages = without_stale_reasoning(request.messages, adapter.origin, all_stale=True)
                request, restarted = replace(request, messages=messages), True
            elif isinstance(fault, ChoiceRefusedError) and request.tool_choice:
                request = _chosen_in_words(request)
            elif isinstance(fault, ImageRefusedError) and any(map(has_images, request.messages)):
                request = _without_images(
                    request, given, f"the model cannot see the image: {fault}"
                )
            elif not adapter.drop_refused_default(fault, request, wrapping):
                await asyncio.sleep(self._wait_before_retry(fault, retries, adapter, wrapping))
                # After a result, or twice in a row, a model is silent because it thinks it is done.
                if isinstance(fault, EmptyReplyError) and (
                    retries or request.messages[-1].type == "tool"
                ):
                    request = _with_feedback(request, "Please continue.", NO_TEXT)
                retries += 1
            logger.info("Asking %s again: %s", adapter.name, fault)

    def _wait_before_retry(
        self, fault: ModelError, retries: int, adapter: Adapter, wrapping: Wrapping
    ) -> float:
        """Raises where there is to be no retry."""
        asked_for = wrapping.also_retried and wrapping.also_retried(self.last_error)
        if isinstance(fault, TooLongError) or not (asked_for or isinstance(fault, TransientError)):
            raise faults.reworded(fault, str(fault)) from fault.__cause__
        wait, status = getattr(fault, "wait", None), getattr(fault, "status", 0)
        if self._pacer and status == 429:
            self._pacer.slow_down(adapter.origin, wait)
        allowed = 0 if adapter.retries_itself and status else adapter.retries
        if wait is not None and wait > faults.LONGEST_WAIT:
            advice = f"The server asks to wait {wait:.0f} s: resume after that."
            raise faults.reworded(fault, f"{fault} {advice}")
        if retries >= (allowed if wrapping.retries is None else wrapping.retries):
            tried = f" Gave up after {retries + 1} attempts." if retries else ""
            raise faults.reworded(fault, f"{fault}{tried}") from fault.__cause__
        return faults.backoff(retries) if wait is None else wait

    def _reply(
        self, draft: Draft, request: Request, adapter: Adapter, offered: Mapping[str, Any]
    ) -> AIMessage:
        draft.check_finish()
        if draft.has_rejected_call:
            raise faults.bad_call(f"the server could not read it ({draft.finish})")
        (_, text, closer), ending, metadata = draft.parts, draft.ending, draft.metadata
        if ending == "stop" and (text or closer):
            adapter.closer = closer
        if ending == "refusal":
            text = draft.refusal or ("" if draft.filtered else before_calls(text, offered))
            draft.joiner.calls.clear()
            metadata.pop("blocks", None)
        elif ending == "length" or draft.joiner.calls:
            text = before_calls(text, offered)
        elif not text.strip():
            raise EmptyReplyError("the reply was empty.")
        else:
            recover = self._recover_calls and bool(request.tools) and request.tool_choice != "none"
            for call in calls_in(text, offered, recover=recover):
                draft.joiner.add(call)
                text = ""
                metadata.pop("blocks", None)
        calls, unreadable = draft.read_calls()
        draft.settle(text, calls, unreadable)
        served = metadata.get("model_name") or metadata.get("model")
        named = isinstance(served, str) and served.isprintable()
        remarks = Remarks(
            provider=adapter.provider,
            model=adapter.name,
            answered_by=(named and str(served)[:200]) or adapter.name,
            ending=ending,
            unreadable=unreadable,
        )
        metadata |= {"finish_reason": draft.finish or None, "origin": adapter.origin}
        return AIMessage(
            text,
            tool_calls=calls,
            additional_kwargs=draft.fields,
            response_metadata=metadata | {"callgate": remarks},
        )


def _corrected(request: Request, mistake: MistakeError, *, last: bool) -> Request:
    if request.tools and request.tool_choice != "none":
        return _with_feedback(request, mistake.feedback, mistake.said)
    if (
        last and request.tools
    ):  # some models call any tool that they can see, whatever they are told
        request = _chosen_in_words(request)
    return _with_feedback(request, "No tool can be called now. Answer in words.", mistake.said)


def _with_feedback(request: Request, feedback: str, said: str = "") -> Request:
    """For the next attempt only: the conversation keeps neither the mistake nor the feedback."""
    added: list[BaseMessage] = [AIMessage(said[:2000])] if said.strip() else []
    return replace(request, messages=[*request.messages, *added, HumanMessage(feedback)])


def _chosen_in_words(request: Request) -> Request:
    """The nearest thing to a `tool_choice`: offer nothing else, and ask for the call."""
    choice = request.tool_choice
    if choice == "none":
        return replace(request, tools=(), tool_choice=None)
    tools = [tool for tool in request.tools if choice in ("required", name_of(tool))]
    wanted = "a tool" if choice == "required" else choice
    return _with_feedback(replace(request, tools=tools, tool_choice=None), f"Call {wanted} now.")


def _without_images(request: Request, given: Sequence[BaseMessage], problem: str) -> Request:
    """Only the question's own images are an error, or one image would end a conversation."""
    question = next((message for message in reversed(given) if message.type == "human"), None)
    if question and has_images(question):
        raise ModelError(f"{problem} Ask without the image, or use a model that takes it.")
    return replace(request, messages=[without_images(message) for message in request.messages])
