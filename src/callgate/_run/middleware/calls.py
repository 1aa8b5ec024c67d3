"""The calls of a reply, as they come through the middleware to the gate.

Each takes its own way there, and may be changed, answered or sent again on that way. The gate
waits for all of them, since none may start while one needs a decision.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any, cast

from langchain_core.callbacks import Callbacks
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import ensure_config
from langgraph.errors import GraphBubbleUp

from callgate._core.arguments import as_json_object
from callgate._core.ledger import LeaseLostError, SavedCall
from callgate._core.output import FINAL_ANSWER
from callgate._core.policy import has_policy
from callgate._core.results import Result, failure, refusal
from callgate._errors import StoreError, UsageError
from callgate._gate.commands import for_graph
from callgate._gate.gate import unknown_tool
from callgate._gate.tools import GatedTool
from callgate._gate.values import result_of
from callgate._run.active import ActiveRun
from callgate._run.middleware.checkpoints import Notes, is_storable
from callgate._run.rounds import Round
from callgate._util.logs import without_secrets

_GATHER_SECONDS = 2
"""Middleware may hold one call back until another is over, so the gate cannot wait for ever."""
_SKIPPED = refusal("NOT_ALLOWED", "Middleware left this call out, so it did not run.")


class Stop(GraphBubbleUp):
    """Leaves the graph where it is. LangChain's own middleware lets this kind through."""


class Calls:
    def __init__(self, run: ActiveRun, notes: Notes, own: Callable[[Callbacks], Callbacks]) -> None:
        self._run, self._notes, self._own_callbacks = run, notes, own
        self.fatal: Exception | None = None
        """The store's failure, which no middleware may take for a tool's."""
        self._expected: set[str] | None = None
        self._all_here = asyncio.Event()
        self._gathered: dict[str, Callbacks] = {}
        self._gathering: asyncio.Task[Round] | None = None
        self._gathered_in: dict[str, asyncio.Task[Round]] = {}
        self._rounds: list[Round] = []
        self._tasks: list[asyncio.Task[Round]] = []
        self._seen: set[str] = set()
        self._one_by_one: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @contextmanager
    def stopping_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (StoreError, LeaseLostError) as error:
            self.fatal = self.fatal or error
            raise Stop from None

    def begin_reply(self) -> None:
        self._expected, self._rounds, self._tasks = None, [], []
        self._all_here.clear()

    async def follow(self, request: Any, handler: Any) -> Any:
        """Send a call through the middleware, and record any answer that it gets on the way."""
        saved = self._run.saved
        if (call := saved.calls.get(request.tool_call["id"])) is None:
            raise UsageError("A tool call is in no reply of this run.")
        if self._expected is None:
            answered = _results(request.state["messages"])
            own = saved.calls_of(saved.messages[-1])
            self._expected = {c.id for c in own if c.result is None and c.id not in answered}
        is_answer = call.name == FINAL_ANSWER and saved.output_type
        try:
            # A hook may change the call in place, and a resume must find it as it was.
            own_copy = request.override(tool_call=deepcopy(request.tool_call))
            output = await (self.answer if is_answer else handler)(own_copy)
        except Exception as error:
            if not call.result or error is not call.result.error:
                raise
            output = self._output(call)
        finally:
            self._no_longer_expect(call)
        if call.result is None and (gathering := self._gathered_in.get(call.id)):
            with self.stopping_on_failure():  # middleware has given up waiting, or caught `Stop`
                calls = await asyncio.shield(gathering)
                if not (self._run.gate.policy(call).read_only and await calls.drop(call)):
                    await calls.started(call)
                    if call.result is None:
                        raise Stop
                    output = self._output(call)  # the model must know what became of a write
        if self.fatal:
            raise Stop
        if call.result is None:
            call.end(_given_by_middleware(output))
            await self._run.save_and_report([call])
        elif call.result.code == "INTERNAL_ERROR" and isinstance(output, ToolMessage):
            output.content = without_secrets(output.text, self._run.context)
        return output

    async def answer(self, request: Any) -> Any:
        """The gate's answer to a call, as the middleware has left it."""
        call = self._run.saved.calls[request.runtime.tool_call_id]
        async with self._one_by_one[call.id]:
            with self.stopping_on_failure():
                await self._take(call, request)
                if call.result is None:
                    callbacks = self._own_callbacks(ensure_config().get("callbacks"))
                    config = {**request.runtime.config, "callbacks": callbacks}
                    self._run.tool_runtimes[call.id] = replace(request.runtime, config=config)
                    calls = await self._gather(call, callbacks)
                    await calls.started(call)
        if call.result is None:
            raise Stop
        failed = call.result.code == "INTERNAL_ERROR" and self._run.gate.policy(call).read_only
        if failed and isinstance(call.result.error, Exception):
            raise call.result.error  # for middleware that retries a read, or words its errors
        return self._output(call)

    async def close(self, calls: Iterable[SavedCall], messages: Sequence[Any]) -> None:
        """End those that never came, with the result that middleware wrote for them, if any."""
        left = [call for call in calls if call.result is None]
        answers = [c for c in left if c.name == FINAL_ANSWER and self._run.saved.output_type]
        if answers and messages:  # it is no tool, so a limit on calls does not keep it back
            self._rounds.append(own := Round(self._run, self._notes.tool_choice))
            await own.take_over(answers, self._notes.unreadable)
            await asyncio.gather(*map(own.finish, answers))
        if left := [call for call in left if call.result is None]:
            given = _results(messages)
            for call in left:
                call.end(_given_by_middleware(given[call.id]) if call.id in given else _SKIPPED)
            await self._run.save_and_report(left)

    async def settle(self) -> None:
        await asyncio.gather(*map(asyncio.shield, self._tasks), return_exceptions=True)
        for calls in self._rounds:
            await calls.settle()

    async def abandon(self) -> None:
        if cancelled := [task for task in self._tasks if task.cancel()]:
            await asyncio.gather(*cancelled, return_exceptions=True)
        for calls in self._rounds:
            await calls.abandon()

    async def _take(self, call: SavedCall, request: Any) -> None:
        """Make the call what has arrived, unless it is past changing."""
        name, gate, again = request.tool_call["name"], self._run.gate, call.id in self._seen
        self._seen.add(call.id)
        try:
            arguments = as_json_object(request.tool_call["args"])
        except ValueError as error:
            raise UsageError(f"The arguments for {name} are not JSON data: {error}") from None
        changed = (name, arguments) != (call.name, call.unedited if call.edited else call.arguments)
        policy = gate.policy(call)
        is_read = policy.read_only and not policy.once and call.outcome not in _DECIDED
        no_effect = not call.may_have_acted and call.outcome not in _DECIDED
        if call.result and again and is_read:
            renewed = changed or call.outcome != "ok"
        else:
            renewed = changed and no_effect and (again or call.result is None)
        if renewed:
            call.result, call.outcome, call.deadline, call.twin_of = None, "queued", None, None
        if renewed and changed:  # an approval was for the call as it was
            call.name, call.arguments, call.once_key, call.decided_by = name, arguments, None, None
            call.shown = call.unedited = call.description = call.approver = None
            call.approved = call.edited = False
        if call.result is None:
            self._use(call, request.tool)
        if renewed:
            await self._run.save(call)

    def _use(self, call: SavedCall, tool: Any) -> None:
        """Middleware may supply the tool. One with no rules gets those of its namesake."""
        gate, known = self._run.gate, self._run.gate.tools.get(call.name)
        withheld = known is None and any(t.name == call.name for t in self._run.settings.tools)
        if tool is None or withheld or (known and known.stands_for(tool)):
            gate.supplied.pop(call.id, None)
        else:
            inherited = known.policy if known and not has_policy(tool) else None
            gate.supplied[call.id] = GatedTool.of(tool, inherited)

    async def _gather(self, call: SavedCall, callbacks: Callbacks) -> Round:
        self._gathered[call.id] = callbacks
        if self._gathering is None:
            self._gathering = asyncio.create_task(self._judge(self._tasks[-1:]))
            self._tasks.append(self._gathering)
        self._gathered_in[call.id] = self._gathering
        self._no_longer_expect(call)
        return await asyncio.shield(self._gathering)

    async def _judge(self, before: list[asyncio.Task[Round]]) -> Round:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._all_here.wait(), _GATHER_SECONDS)
        self._all_here.set()
        for earlier in before:
            await (await earlier).settle()
        gathered, self._gathered, self._gathering = self._gathered, {}, None
        run, notes = self._run, self._notes
        reply = cast(AIMessage, run.saved.messages[-1])
        own = [call for call in run.saved.calls_of(reply) if call.id in gathered]
        for call in own:
            if call.id in notes.not_offered and call.outcome == "queued":
                call.end(unknown_tool(call.name, notes.not_offered[call.id]))
                await run.save_and_report([call])
        self._rounds.append(calls := Round(run, notes.tool_choice))
        await calls.take_over(own, notes.unreadable)
        others = (call for call in run.saved.calls_of(reply) if call.id not in gathered)
        held = any(c.outcome == "pending" and c.id in self._seen for c in others)
        if not held and not await calls.must_wait():
            if not before:
                await run.watcher.acting(reply)
            for call in own:
                calls.start(call, gathered[call.id])
        return calls

    def _no_longer_expect(self, call: SavedCall) -> None:
        if self._expected:
            self._expected.discard(call.id)
        if not self._expected:
            self._all_here.set()

    def _output(self, call: SavedCall) -> Any:
        result = cast(Result, call.result)
        if result.returned and not is_storable(result.artifact):
            result = replace(result, returned=None)  # its JSON form, as after a resume
        return for_graph(result, call.name, call.id)


_DECIDED = ("declined", "expired")


def _results(messages: Iterable[Any]) -> dict[str, ToolMessage]:
    return {m.tool_call_id: m for m in messages if isinstance(m, ToolMessage)}


def _given_by_middleware(output: Any) -> Result:
    result = result_of(output)
    return failure("refused", "NOT_ALLOWED", result.message) if result.code else result
