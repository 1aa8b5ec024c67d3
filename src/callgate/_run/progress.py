"""One run's progress, with the two methods that an engine takes in turns: `reply` and `call`.

Both hand back what is stored before they do anything new. So a resume is a replay, and the
engines know nothing of pauses, limits or crashes.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from langchain_core.callbacks import Callbacks
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.prompts import ChatPromptTemplate

from callgate._core.events import ReasoningDelta, ReplyDiscarded, TextDelta
from callgate._core.ledger import SavedCall
from callgate._core.output import FINAL_ANSWER
from callgate._core.records import Reason, Status
from callgate._core.results import with_note
from callgate._core.view import result_message
from callgate._errors import TooLongError
from callgate._models.backend import Backend
from callgate._models.prices import estimate
from callgate._models.request import Request, remarks
from callgate._run.active import ActiveRun
from callgate._run.prompt import inputs, with_blocks
from callgate._run.rounds import Round
from callgate._run.window import ContextWindow, Turn

_LAST_STEP_NOTE = "No more tools can be called. Tell the user what was done and what was not."
_WANTS_VALUE = f"Give your answer by calling {FINAL_ANSWER}."


class Progress:
    def __init__(
        self, run: ActiveRun, backend: Backend, prompt: ChatPromptTemplate, turns: list[Turn]
    ) -> None:
        saved = run.saved
        run.earlier = past = [message for turn in turns for message in turn]
        self.run, self.backend, self.prompt = run, backend, prompt
        self.inputs = inputs(prompt, saved, past, saved.messages[0])
        self.ending: tuple[Status, Reason | None] | None = None
        self.round = Round(run)
        self.replaying = False
        """Whether the last reply, and all that followed from it, happened before this resume."""
        self._window = ContextWindow(turns, (saved.window or {}).get("refused"))
        self._turns = len(turns)
        self._taken_ids = {m.tool_call_id for m in past if isinstance(m, ToolMessage)}
        self._step = 0
        self._stored = len(saved.messages)
        self._ran_before = {call.id for call in saved.calls.values() if call.attempts}
        self._failed_rounds = 0

    async def reply(self, messages: list[BaseMessage], callbacks: Callbacks = None) -> AIMessage:
        """The model's next reply. It has no calls once the run is over or has to wait."""
        run, saved, self.replaying = self.run, self.run.saved, False
        if waiting := self.round.left_waiting():
            return self._end(waiting)
        if self._step >= self._stored - 1 and (answer := self._answer(self.round.calls)):
            return self._end("done", None, result_message(answer))

        calls = self.round.calls
        failed = calls and all(call.outcome != "ok" for call in calls)
        self._failed_rounds = self._failed_rounds + 1 if failed else 0
        self._step += 1
        closing, request = self._request(with_blocks(messages, saved.messages[0]))
        self.round = Round(run, request.tool_choice)
        run.watcher.step(request, calls)
        if self._step < self._stored:
            reply = cast(AIMessage, saved.messages[self._step])
            await self.round.take_over(saved.calls_of(reply))
            started = any(call.id in self._ran_before for call in self.round.calls)
            over = all(call.result for call in self.round.calls)
            self.replaying = self._step < self._stored - 1 or (started and over)
        elif asked := await self._ask(request, callbacks, Listener(run, self.round)):
            await self.round.admit(asked.tool_calls, remarks(asked)["unreadable"])
            await self._append(reply := asked, self.round.calls)
        else:
            return AIMessage("")
        self._taken_ids.update(call.id for call in self.round.calls)

        if waiting := await self.round.must_wait():
            return self._end(waiting)
        is_last = closing and self._step == len(saved.messages) - 1
        if is_last and all(call.result for call in self.round.calls):
            return self._end("stopped", closing, reply)
        if reply.tool_calls:
            await run.watcher.acting(reply)
            return reply
        return self._end(*self._ending_of(reply), reply)

    async def call(self, call_id: str, callbacks: Callbacks = None) -> ToolMessage:
        """The result of one call of the last reply."""
        call = self.run.saved.calls[call_id]
        await self.round.finish(call, callbacks)
        return result_message(call)

    async def settle(self) -> None:
        """Wait for the calls that have started."""
        await self.round.settle()

    async def abandon(self) -> None:
        await self.round.abandon()

    def _answer(self, calls: Sequence[SavedCall]) -> SavedCall | None:
        """The call that ends the run. An answer that was written beside a failure does not."""
        saved = self.run.saved
        if any(call.outcome != "ok" for call in calls):
            return None
        if saved.output_type:
            return next((call for call in calls if call.name == FINAL_ANSWER), None)
        gated = self.run.gate.tools.get(calls[0].name) if len(calls) == 1 else None
        return calls[0] if saved.return_direct and gated and gated.tool.return_direct else None

    def _closing(self) -> Reason | None:
        """The limit that makes this step the last."""
        if self._failed_rounds >= self.run.limits.failed_rounds:
            return "failed_rounds"
        return "steps" if self._step > self.run.limits.steps else None

    def _request(self, messages: list[BaseMessage]) -> tuple[Reason | None, Request]:
        saved, closing = self.run.saved, self._closing()
        # Forced for a whole run, a model could never answer.
        choice = saved.tool_choice if self._step == 1 or saved.tool_choice == "none" else None
        return closing, Request(
            messages=_with_last_note(messages) if closing else messages,
            tools=self.run.gate.definitions,
            tool_choice="none"
            if closing
            else choice or ("required" if saved.output_type else None),
            parallel_tool_calls=self.run.settings.parallel_tool_calls,
            taken_ids=self._taken_ids,
        )

    def _ending_of(self, reply: AIMessage) -> tuple[Status, Reason | None]:
        ending = reply.response_metadata.get("callgate", {}).get("ending", "stop")
        if ending == "stop" and not self.run.saved.output_type:
            return "done", None
        return "stopped", "failed_rounds" if ending == "stop" else ending

    def _end(
        self, status: Status, reason: Reason | None = None, last: BaseMessage | None = None
    ) -> AIMessage:
        self.ending = status, reason
        return AIMessage(last.text if last else "")

    def _must_end(self) -> bool:
        """Whether no request may be sent now. If so, this sets the ending."""
        if self.run.hand_over.wanted:
            self._end("running")
        elif spent := self.run.spent():
            self._end("stopped", spent)
        return self.ending is not None

    async def _ask(
        self, request: Request, callbacks: Callbacks, listener: "Listener"
    ) -> AIMessage | None:
        """A new reply. `None` if the run has to end without one."""
        run = self.run
        if self._must_end():
            return None
        wants_value = run.saved.output_type and request.tool_choice != "none"
        for tries_left in reversed(range(run.limits.failed_rounds)):
            try:
                async with run.in_time():
                    reply = await self._send(request, callbacks, listener)
            except TimeoutError:
                if listener.listening:
                    model, prices = self.backend.identities[0], run.settings.prices or {}
                    run.watcher.dropped(*estimate(model, request, listener.size, prices))
                self._end("running") if run.spent() is None else self._end("stopped", "seconds")
                return None
            await run.count(reply)
            in_words = not reply.tool_calls and remarks(reply)["ending"] == "stop"
            if not (wants_value and in_words and tries_left) or run.spent():
                break
            listener.discard("The answer was in words, where a value is wanted.")
            request = replace(
                request, messages=[*request.messages, reply, HumanMessage(_WANTS_VALUE)]
            )
        return reply

    async def _send(
        self, request: Request, callbacks: Callbacks, listener: "Listener"
    ) -> AIMessage:
        run, window = self.run, self._window
        while True:
            messages = window.fit(request.messages)
            try:
                reply = await self.backend.ask(
                    replace(request, messages=messages),
                    config=run.config_under(callbacks),
                    listener=listener if listener.listening else None,
                )
            except TooLongError:
                if not window.shrink(messages):
                    raise
            else:
                kept = {"refused": window.refused, "turns": self._turns - window.dropped(messages)}
                run.saved.window = (run.saved.window or {}) | kept
                return reply

    async def _append(self, reply: AIMessage, calls: Sequence[SavedCall]) -> None:
        await self.run.append(reply, calls)
        self.run.report_reply(reply)
        self.run.report_finished(calls)


class Listener:
    """Passes a streamed reply on as events. With a round, it starts its reads early."""

    def __init__(self, run: ActiveRun, calls: Round | None) -> None:
        self.listening = run.watcher.streaming
        self.said: list[str] = []
        self.size = 0
        self._round, self._run_id, self._emit = calls, run.saved.id, run.watcher.event
        self._watcher = run.watcher

    def heard(self, size: int) -> None:
        self.size += size
        self._watcher.heard()

    def text(self, delta: str) -> None:
        self.said.append(delta)
        self._emit(TextDelta(delta, run_id=self._run_id))

    def reasoning(self, delta: str) -> None:
        self._emit(ReasoningDelta(delta, run_id=self._run_id))

    def call(self, call: ToolCall) -> None:
        if self._round:
            self._round.start_early(call)

    def discard(self, reason: str) -> None:
        self.said.clear()
        if self._round:
            self._round.forget_early()
        self._emit(ReplyDiscarded(reason, run_id=self._run_id))


def _with_last_note(messages: list[BaseMessage]) -> list[BaseMessage]:
    """The note goes inside the last result, as some providers refuse a message after one."""
    *before, last = messages
    if not isinstance(last, ToolMessage):
        return messages
    return [*before, last.model_copy(update={"content": with_note(last.text, _LAST_STEP_NOTE)})]
