"""A run's progress under middleware, which may change any request and any reply.

So a resume cannot replay the run. It goes on from the graph's checkpoint, which is stored in the
same write as the reply that it holds.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any, Self
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage, RemoveMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import ensure_config
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool
from langgraph.constants import TAG_NOSTREAM
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from callgate._core.output import FINAL_ANSWER
from callgate._core.records import Reason, Status
from callgate._core.schema import Json, definition
from callgate._core.view import transcript
from callgate._errors import MiddlewareError, ModelError, UsageError
from callgate._gate.gate import Gate
from callgate._models.backend import Backend
from callgate._models.blocks import with_text
from callgate._models.faults import for_middleware
from callgate._models.request import choice_of, name_of, remarks, with_refusal_block
from callgate._run.active import ActiveRun
from callgate._run.conversation import turns_of
from callgate._run.middleware.calls import Calls, Stop
from callgate._run.middleware.checkpoints import GraphState
from callgate._run.middleware.history import beginning
from callgate._run.middleware.usage import OtherModels
from callgate._run.progress import Listener, Progress
from callgate._run.prompt import framed
from callgate._run.rounds import new_call
from callgate._run.window import ContextWindow

_NO_REMARKS = {"provider": "", "model": "", "ending": "stop", "unreadable": {}}


class GraphProgress(Progress):
    def __init__(
        self, run: ActiveRun, backend: Backend, prompt: ChatPromptTemplate, state: GraphState
    ) -> None:
        super().__init__(run, backend, prompt, [])
        run.gate = Gate(run.gate.tools)  # its own, as middleware may supply a call's tool
        run.state = self.state = state
        self.input: dict[str, Any] | None = None
        """For the graph. `None` where it goes on from its checkpoint."""
        self.other_models = OtherModels()
        self.calls = Calls(run, state.notes, self.other_models.removed_from)
        self._notes = state.notes
        self._question_id = f"question-{run.saved.id}"
        self._listener = Listener(run, None)
        self._recording = asyncio.Lock()
        self._jumped_to: str | None = None

    @classmethod
    async def load(
        cls, run: ActiveRun, backend: Backend, prompt: ChatPromptTemplate, refused: int | None
    ) -> Self:
        saved, ledger = run.saved, run.ledger
        if saved.window and (stored := await run.consult(partial(ledger.state, saved.id))):
            return cls(run, backend, prompt, GraphState(stored))
        model, most = backend.identities[0][1], run.limits.history_tokens
        state, past = await run.consult(partial(beginning, ledger, saved, model, most, refused))
        progress = cls(run, backend, prompt, state)
        progress._begin(past)
        return progress

    def _begin(self, past: list[BaseMessage]) -> None:
        """The run may have replies, if it began before the agent had middleware."""
        question, *steps = transcript(self.run.saved)
        own = [question.model_copy(update={"id": self._question_id})]
        own += [step.model_copy(update={"id": str(uuid4())}) for step in steps]
        past = [m if m.id else m.model_copy(update={"id": str(uuid4())}) for m in past]
        self._notes.steps = len(self.run.saved.messages) - 1
        last_reply = [m for m in past if m.type == "ai"][-1:]
        self._notes.recorded = [str(m.id) for m in (*last_reply, *own)]
        self.input = {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), *past, *own]}

    async def before_step(self, messages: Sequence[BaseMessage]) -> str | None:
        """Where the graph is to go, if not to the model."""
        saved = self.run.saved
        taken_over = self.input and not self._notes.asked and not self._jumped_to
        if taken_over and any(call.result is None for call in saved.calls.values()):
            self._jumped_to = "tools"
            return self._jumped_to
        if not self._notes.asked and messages:  # `before_agent` may have given the past new ids
            self._notes.recorded.append(str(messages[-1].id))
        await self.record(messages)
        await self.calls.close(saved.calls.values(), messages)
        await self._count_others()
        if (ending := self._reached()) and self._jumped_to != "end":
            self._jumped_to = "end"
            return self._jumped_to
        self.ending = ending
        if self._must_end():
            raise Stop
        return None

    async def step(self, request: Any, handler: Any) -> Any:
        """Give the request the agent's prompt, and send it through the middleware."""
        saved = self.run.saved
        system, messages = framed(self.prompt, saved, request.messages, self._question_id)
        withheld = {t.name for t in self.run.settings.tools} - self.run.gate.tools.keys()
        tools = [t for t in request.tools if getattr(t, "name", None) not in withheld]
        self._step = self._notes.steps + 1
        self._failed_rounds = 0
        for calls in map(saved.calls_of, reversed(saved.messages)):
            if not calls or any(call.outcome == "ok" for call in calls):
                break
            self._failed_rounds += 1
        self._taken_ids.update(m.tool_call_id for m in messages if isinstance(m, ToolMessage))
        response = await handler(
            request.override(system_message=system, messages=messages, tools=tools)
        )
        if self.ending or self.calls.fatal:  # hand-written middleware may have caught it
            raise Stop
        self._notes.steps, self._notes.closing = self._step, self._closing()
        return response

    async def ask(self, request: Any) -> AIMessage:
        """The model's reply to a request, as the middleware has left it."""
        if request.response_format is not None:
            raise UsageError("An Agent takes no response_format. Give it an output_type.")
        run, notes, config = self.run, self._notes, ensure_config()
        closing, asked = self._request([*filter(None, [request.system_message]), *request.messages])
        tools = list(map(self._definition, request.tools))
        if run.saved.output_type:
            tools.append(run.gate.tools[FINAL_ANSWER].definition)
        choice = asked.tool_choice or choice_of(request.tool_choice)
        asked = replace(
            asked,
            tools=tools,
            tool_choice=choice if tools or closing else None,
            model=request.model,
            settings=request.model_settings,
        )
        *earlier, _ = turns_of(request.messages) or [[]]
        self._window = ContextWindow(earlier, (run.saved.window or {}).get("refused"))
        self._turns = len(earlier)
        if self._listener.said:
            self._listener.discard("Middleware asked the model again.")
        tags = (*config.get("tags", ()), *getattr(config.get("callbacks"), "tags", ()))
        self._listener.listening = run.watcher.streaming and TAG_NOSTREAM not in tags
        with self.calls.stopping_on_failure():
            await self._count_others()
            notes.asked = True
            self.state.seal()  # so that a summary is paid for once, whatever happens now
            await run.save()
            run.watcher.step(asked, run.saved.calls_of(run.saved.messages[-1]))
            callbacks = self.other_models.removed_from(config.get("callbacks"))
            # A bound model adds the ambient callbacks to those that it is given.
            ambient = var_child_runnable_config.set(config | {"callbacks": callbacks})
            try:
                reply = await self._ask(asked, callbacks, self._listener)
            except ModelError as error:
                raise for_middleware(error) from error.__cause__
            finally:
                var_child_runnable_config.reset(ambient)
        if reply is None:
            raise Stop
        reply.id = notes.reply_id = str(uuid4())
        notes.remarks, notes.tool_choice = dict(remarks(reply)), asked.tool_choice
        notes.unreadable |= remarks(reply)["unreadable"]
        offered = set(map(name_of, tools))
        unknown = [str(call["id"]) for call in reply.tool_calls if call["name"] not in offered]
        notes.not_offered |= {call_id: list(asked.functions) for call_id in unknown}
        self._taken_ids.update(str(call["id"]) for call in reply.tool_calls)
        return with_refusal_block(reply)

    async def record(self, messages: Sequence[BaseMessage]) -> None:
        """Store the model's latest reply, and any that middleware has added after it."""
        saved, notes = self.run.saved, self._notes
        async with self._recording:
            new = takewhile(lambda message: message.id not in notes.recorded, reversed(messages))
            replies = [message for message in new if isinstance(message, AIMessage)][::-1]
            own = next((n for n, reply in enumerate(replies) if reply.id == notes.reply_id), -1)
            for reply in replies[own:]:
                calls = list(map(new_call, reply.tool_calls))
                if len({call.id for call in calls} - saved.calls.keys() - {"None"}) < len(calls):
                    raise UsageError("Each tool call needs an id that the run has not used.")
                await self.calls.close(saved.calls.values(), messages)
                said = notes.remarks or _NO_REMARKS
                metadata = {"callgate": said, **reply.response_metadata}
                if blocks := metadata.get("blocks"):
                    metadata["blocks"] = with_text(blocks, reply.text)
                self._stream_as_left(reply)
                notes.recorded.append(str(reply.id))
                notes.remarks = notes.reply = None
                try:
                    self.state.seal()
                except MiddlewareError:
                    notes.recorded.pop()
                    raise
                self.calls.begin_reply()
                await self._append(reply.model_copy(update={"response_metadata": metadata}), calls)

    async def finish(self, messages: Sequence[BaseMessage]) -> None:
        """The graph has come to its end."""
        turn = (self._question_id, self._notes.reply_id)
        if self._notes.reply and not any(message.id in turn for message in messages):
            messages = [self._notes.reply]  # `after_agent` has compacted the conversation
        await self.record(messages)
        await self.calls.close(self.run.saved.calls.values(), messages)
        await self._record_direct_answer(messages)
        last = self.run.saved.messages[-1]
        in_words = isinstance(last, AIMessage) and not last.tool_calls and self._ending_of(last)
        self.ending = self._reached() or in_words or ("stopped", "interrupted")

    async def stop(self) -> None:
        """The graph was left where it stood: for a decision, a limit or another worker."""
        await self.calls.settle()
        if self.calls.fatal:
            raise self.calls.fatal
        outcomes = {call.outcome for call in self.run.saved.calls.values()}
        if "pending" in outcomes and "running" not in outcomes:
            self.ending = "paused", None
        elif self.ending is None and not self._must_end():
            self.ending = "running", None
        if self.ending and self.ending[0] == "stopped":
            await self.calls.close(self.run.saved.calls.values(), ())

    async def wrap_up(self) -> None:
        await self._count_others()
        with suppress(MiddlewareError):  # the last state that could be stored still stands
            self.state.seal()

    async def settle(self) -> None:
        await self.calls.settle()

    async def abandon(self) -> None:
        await self.calls.abandon()

    async def _record_direct_answer(self, messages: Sequence[BaseMessage]) -> None:
        """Under `return_direct`, the answer is the result as middleware has left it."""
        saved = self.run.saved
        call = None if saved.output_type else self._answer(saved.calls_of(saved.messages[-1]))
        left = (m for m in reversed(messages) if isinstance(m, ToolMessage))
        if call and call.result and (last := next(left, None)) and last.text != call.result.text:
            await self.record([AIMessage(last.text, id=str(uuid4()))])

    def _reached(self) -> tuple[Status, Reason | None] | None:
        """The ending that allows no further step."""
        saved = self.run.saved
        if self._notes.closing:
            return "stopped", self._notes.closing
        return ("done", None) if self._answer(saved.calls_of(saved.messages[-1])) else None

    def _definition(self, tool: BaseTool | Json) -> Json:
        if isinstance(tool, dict):
            return tool
        known = self.run.gate.tools.get(tool.name)
        return known.definition if known and known.stands_for(tool) else definition(tool)

    def _stream_as_left(self, reply: AIMessage) -> None:
        listener = self._listener
        if self.run.watcher.streaming and "".join(listener.said).strip() != reply.text.strip():
            if listener.said:
                listener.discard("Middleware changed the reply.")
            if reply.text:
                listener.text(reply.text)
        listener.said.clear()

    async def _count_others(self) -> None:
        answered_by = self.run.saved.model
        while self.other_models.replies:
            await self.run.count(self.other_models.replies.pop(0))
        self.run.saved.model = answered_by
