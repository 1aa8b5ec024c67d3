"""One run's progress, with the two seams that an engine sequences: `reply` and `call`.

Both hand back what is stored before they do anything new. So a resume is a replay, and the
engines know nothing of pauses, limits or crashes.
"""

import asyncio
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias, cast

from langchain_core.callbacks import Callbacks
from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage

from callgate._core.events import ReplyDiscarded, TextDelta
from callgate._core.monitoring import span
from callgate._core.records import Price, Reason, Status
from callgate._gate.results import noted
from callgate._models.backend import Backend
from callgate._models.request import Request, remarks
from callgate._run.budget import Meter, exhausted
from callgate._run.rounds import Round
from callgate._run.scope import Scope
from callgate._run.view import calls_of, result_message

Scratchpad: TypeAlias = Callable[[list[BaseMessage]], Sequence[BaseMessage]]
"""Turns a run's replies and results into the messages that the model is shown."""

_LAST_STEP_NOTE = "No more tools can be called. Tell the user what was done and what was not."


class Progress:
    def __init__(
        self, scope: Scope, backend: Backend, prices: Mapping[str, Price], past: list[BaseMessage]
    ) -> None:
        self.scope = scope
        self.inputs = {"input": scope.run.messages[0].content, "chat_history": past}
        self.ending: tuple[Status, Reason | None] | None = None
        self.round = Round(scope)
        self._backend = backend
        self._meter = Meter(scope.run.usage, prices)
        self._taken_ids = {m.tool_call_id for m in past if isinstance(m, ToolMessage)}
        self._step = 0
        self._failed_rounds = 0
        self._tool_choice: str | None = None

    async def reply(self, messages: list[BaseMessage], callbacks: Callbacks = None) -> AIMessage:
        """The model's next reply. It has no calls once the run is over or has to wait."""
        scope, closing = self.scope, self._next_step()
        if self._step < len(scope.run.messages):
            reply = cast(AIMessage, scope.run.messages[self._step])
            await self.round.take_over(calls_of(scope.run, reply))
        elif spent := self._spent():
            return self._end("stopped", spent)
        elif asked := await self._ask(
            _with_last_note(messages) if closing else messages, callbacks
        ):
            reply = asked
        else:
            return self._end("stopped", "seconds")
        self._taken_ids.update(call.id for call in self.round.calls)

        if waiting := await self.round.hold_up():
            return self._end(waiting)
        if any(call.result is None for call in self.round.calls):
            return reply
        if closing and self._step == len(scope.run.messages) - 1:
            return self._end("stopped", closing, reply)
        if reply.tool_calls:
            return reply
        ending = remarks(reply)["ending"]
        return (
            self._end("done", None, reply)
            if ending == "stop"
            else self._end("stopped", ending, reply)
        )

    async def call(self, call_id: str, callbacks: Callbacks = None) -> ToolMessage:
        """The result of one call of the last reply."""
        call = self.scope.run.calls[call_id]
        await self.round.finish(call, callbacks)
        return result_message(call)

    def _next_step(self) -> Reason | None:
        """Move on, and return the limit that makes this step the last, if one does."""
        limits, calls = self.scope.limits, self.round.calls
        failed = calls and all(call.outcome != "ok" for call in calls)
        self._failed_rounds = self._failed_rounds + 1 if failed else 0
        self._step += 1
        closing: Reason | None = None
        if self._failed_rounds >= limits.failed_rounds:
            closing = "failed_rounds"
        elif self._step > limits.steps:
            closing = "steps"
        choice = self.scope.run.tool_choice
        if closing or choice == "none":
            self._tool_choice = "none"
        else:  # forced for a whole run, a model could never answer
            self._tool_choice = choice if self._step == 1 else None
        self.round = Round(self.scope, self._tool_choice)
        return closing

    def _spent(self) -> Reason | None:
        if time.monotonic() >= self.scope.deadline:
            return "seconds"
        return exhausted(self.scope.run.usage, self.scope.limits)

    def _end(
        self, status: Status, reason: Reason | None = None, last: AIMessage | None = None
    ) -> AIMessage:
        self.ending = status, reason
        return AIMessage(last.text if last else "")

    async def _ask(self, messages: list[BaseMessage], callbacks: Callbacks) -> AIMessage | None:
        """Get a reply, admit its calls and save it. `None` if time ran out first."""
        scope = self.scope
        request = Request(
            messages=messages,
            tools=scope.gate.definitions,
            tool_choice=self._tool_choice,
            parallel_tool_calls=scope.parallel,
            taken_ids=self._taken_ids,
        )
        left = scope.deadline - time.monotonic()
        try:
            async with asyncio.timeout(left if left < math.inf else None):
                reply = await self._send(request, callbacks)
        except TimeoutError:
            return None
        scope.run.usage = self._meter.add(reply)
        await self.round.admit(reply.tool_calls, remarks(reply)["unreadable"])
        await scope.journal.append(reply, self.round.calls)
        scope.observer.replied(self._step, reply)
        scope.report(self.round.calls)
        return reply

    async def _send(self, request: Request, callbacks: Callbacks) -> AIMessage:
        provider, model = self._backend.identities[0]
        with span("chat", model, {"provider.name": provider, "request.model": model}) as current:
            reply = await self._backend.ask(
                request,
                config=self.scope.config_under(callbacks),
                listener=_Listener(self) if self.scope.observer.streaming else None,
            )
            if current.is_recording():
                current.set_attribute("gen_ai.response.model", remarks(reply)["model"])
                current.set_attribute("gen_ai.response.finish_reasons", [remarks(reply)["ending"]])
                if used := reply.usage_metadata:
                    current.set_attribute("gen_ai.usage.input_tokens", used["input_tokens"])
                    current.set_attribute("gen_ai.usage.output_tokens", used["output_tokens"])
        return reply


class _Listener:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._emit = progress.scope.observer.emit

    def text(self, delta: str) -> None:
        self._emit(TextDelta(delta))

    def call(self, call: ToolCall) -> None:
        self._progress.round.start_early(call)

    def discard(self, reason: str) -> None:
        self._progress.round.forget_early()
        self._emit(ReplyDiscarded(reason))


def _with_last_note(messages: list[BaseMessage]) -> list[BaseMessage]:
    """The note goes inside the last result, as some providers refuse a message after one."""
    *before, last = messages
    if not isinstance(last, ToolMessage):
        return messages
    return [*before, last.model_copy(update={"content": noted(last.text, _LAST_STEP_NOTE)})]
