"""One run's progress, with the two seams that an engine sequences: `reply` and `call`.

Both hand back what is stored before they do anything new. So a resume is a replay, and the
engines know nothing of pauses, limits or crashes.
"""

from dataclasses import replace
from typing import cast

from langchain_core.callbacks import Callbacks
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.prompts import ChatPromptTemplate

from callgate._core.events import ReplyDiscarded, TextDelta
from callgate._core.ledger import SavedCall
from callgate._core.output import FINAL_ANSWER
from callgate._core.records import Reason, Status
from callgate._core.results import with_note
from callgate._core.view import result_message
from callgate._errors import TooLongError
from callgate._models.backend import Backend
from callgate._models.request import Request, remarks
from callgate._run.conversation import Turn
from callgate._run.overflow import Room
from callgate._run.prompt import inputs, with_blocks
from callgate._run.rounds import Round
from callgate._run.scope import Scope

_LAST_STEP_NOTE = "No more tools can be called. Tell the user what was done and what was not."
_WANTS_VALUE = f"Give your answer by calling {FINAL_ANSWER}."


class Progress:
    def __init__(
        self, scope: Scope, backend: Backend, prompt: ChatPromptTemplate, turns: list[Turn]
    ) -> None:
        past = [message for turn in turns for message in turn]
        self.scope = scope
        self.inputs = inputs(prompt, scope.run, past)
        self.ending: tuple[Status, Reason | None] | None = None
        self.round = Round(scope)
        self.replaying = False
        """Whether the last reply, and all that followed from it, happened before this resume."""
        self._backend = backend
        self._room = Room(turns)
        self._taken_ids = {m.tool_call_id for m in past if isinstance(m, ToolMessage)}
        self._step = 0
        self._stored = len(scope.run.messages)
        self._ran_before = {call.id for call in scope.run.calls.values() if call.attempts}
        self._failed_rounds = 0

    async def reply(self, messages: list[BaseMessage], callbacks: Callbacks = None) -> AIMessage:
        """The model's next reply. It has no calls once the run is over or has to wait."""
        scope, run, self.replaying = self.scope, self.scope.run, False
        if waiting := self.round.left_waiting():
            return self._end(waiting)
        if answer := self._answer():
            return self._end("done", None, result_message(answer))

        closing, request = self._next_step(messages)
        if self._step < self._stored:
            reply = cast(AIMessage, run.messages[self._step])
            await self.round.take_over(run.calls_of(reply))
            started = any(call.id in self._ran_before for call in self.round.calls)
            over = all(call.result for call in self.round.calls)
            self.replaying = self._step < self._stored - 1 or (started and over)
        elif scope.caller.hand_over.wanted:
            return self._end("running")
        elif spent := scope.spent():
            return self._end("stopped", spent)
        elif asked := await self._ask(request, callbacks):
            reply = asked
        else:
            return (
                self._end("running") if scope.spent() is None else self._end("stopped", "seconds")
            )
        self._taken_ids.update(call.id for call in self.round.calls)

        if waiting := await self.round.hold_up():
            return self._end(waiting)
        is_last = closing and self._step == len(run.messages) - 1
        if is_last and all(call.result for call in self.round.calls):
            return self._end("stopped", closing, reply)
        if reply.tool_calls:
            await scope.observer.watcher.acting(reply)
            return reply
        ending = remarks(reply)["ending"]
        if ending == "stop" and not run.output_type:
            return self._end("done", None, reply)
        return self._end("stopped", "failed_rounds" if ending == "stop" else ending, reply)

    async def call(self, call_id: str, callbacks: Callbacks = None) -> ToolMessage:
        """The result of one call of the last reply."""
        call = self.scope.run.calls[call_id]
        await self.round.finish(call, callbacks)
        return result_message(call)

    def _answer(self) -> SavedCall | None:
        """The call that ends the run. An answer that was written beside a failure does not."""
        run, calls = self.scope.run, self.round.calls
        if self._step < self._stored - 1 or any(call.outcome != "ok" for call in calls):
            return None
        if run.output_type:
            return next((call for call in calls if call.name == FINAL_ANSWER), None)
        gated = self.scope.gate.tools.get(calls[0].name) if len(calls) == 1 else None
        return calls[0] if run.return_direct and gated and gated.tool.return_direct else None

    def _next_step(self, messages: list[BaseMessage]) -> tuple[Reason | None, Request]:
        """Move on. Returns the limit that makes this step the last, if any, and its request."""
        scope, run, calls = self.scope, self.scope.run, self.round.calls
        failed = calls and all(call.outcome != "ok" for call in calls)
        self._failed_rounds = self._failed_rounds + 1 if failed else 0
        self._step += 1
        closing: Reason | None = None
        if self._failed_rounds >= scope.limits.failed_rounds:
            closing = "failed_rounds"
        elif self._step > scope.limits.steps:
            closing = "steps"
        # Forced for a whole run, a model could never answer.
        choice = run.tool_choice if self._step == 1 or run.tool_choice == "none" else None
        choice = "none" if closing else choice or ("required" if run.output_type else None)
        self.round = Round(scope, choice)
        messages = with_blocks(messages, run.messages[0])
        request = Request(
            messages=_with_last_note(messages) if closing else messages,
            tools=scope.gate.definitions,
            tool_choice=choice,
            parallel_tool_calls=scope.settings.parallel_tool_calls,
            taken_ids=self._taken_ids,
        )
        scope.observer.watcher.step(request, calls)
        return closing, request

    def _end(
        self, status: Status, reason: Reason | None = None, last: BaseMessage | None = None
    ) -> AIMessage:
        self.ending = status, reason
        return AIMessage(last.text if last else "")

    async def _ask(self, request: Request, callbacks: Callbacks) -> AIMessage | None:
        """Get a reply, admit its calls and save it. `None` if it could not be waited for."""
        scope, listener = self.scope, _Listener(self)
        wants_value = scope.run.output_type and request.tool_choice != "none"
        for tries_left in reversed(range(scope.limits.failed_rounds)):
            try:
                async with scope.in_time():
                    reply = await self._send(request, callbacks, listener)
            except TimeoutError:
                return None
            await scope.count(reply)
            in_words = not reply.tool_calls and remarks(reply)["ending"] == "stop"
            if not (wants_value and in_words and tries_left) or scope.spent():
                break
            listener.discard("The answer was in words, where a value is wanted.")
            request = replace(
                request, messages=[*request.messages, reply, HumanMessage(_WANTS_VALUE)]
            )
        await self.round.admit(reply.tool_calls, remarks(reply)["unreadable"])
        await scope.held.append(reply, self.round.calls)
        scope.observer.replied(self._step, reply)
        scope.observer.finished(self.round.calls)
        return reply

    async def _send(
        self, request: Request, callbacks: Callbacks, listener: "_Listener"
    ) -> AIMessage:
        while True:
            messages = self._room.fit(list(request.messages))
            try:
                return await self._backend.ask(
                    replace(request, messages=messages),
                    config=self.scope.config_under(callbacks),
                    listener=listener if self.scope.observer.watcher.streaming else None,
                )
            except TooLongError:
                if not self._room.shrink(messages):
                    raise


class _Listener:
    def __init__(self, progress: Progress) -> None:
        self._round = progress.round
        self._run_id = progress.scope.run.id
        self._emit = progress.scope.observer.watcher.event

    def text(self, delta: str) -> None:
        self._emit(TextDelta(delta, run_id=self._run_id))

    def call(self, call: ToolCall) -> None:
        self._round.start_early(call)

    def discard(self, reason: str) -> None:
        self._round.forget_early()
        self._emit(ReplyDiscarded(reason, run_id=self._run_id))


def _with_last_note(messages: list[BaseMessage]) -> list[BaseMessage]:
    """The note goes inside the last result, as some providers refuse a message after one."""
    *before, last = messages
    if not isinstance(last, ToolMessage):
        return messages
    return [*before, last.model_copy(update={"content": with_note(last.text, _LAST_STEP_NOTE)})]
