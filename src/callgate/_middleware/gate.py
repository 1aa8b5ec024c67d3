"""`GateMiddleware`: the gate, in a `create_agent` graph of the user's own."""

import asyncio
import dataclasses
import hashlib
import json
import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, NotRequired
from weakref import WeakValueDictionary

from langchain.agents.middleware import AgentMiddleware, AgentState, ExtendedModelResponse
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, ToolCall
from langchain_core.tools import BaseTool
from langgraph.types import Command
from pydantic import BaseModel

from callgate._core.arguments import as_json_object
from callgate._core.policy import Context, user_of
from callgate._core.records import Limits
from callgate._core.results import refusal
from callgate._core.schema import Json
from callgate._errors import UsageError
from callgate._gate.commands import for_graph
from callgate._gate.gate import as_twin
from callgate._gate.tools import GatedTool
from callgate._middleware.approval import ask, question_about
from callgate._middleware.calls import GraphCall, Keeper
from callgate._middleware.stand_ins import lasting, model_stand_in, tool_stand_in
from callgate._middleware.turns import Turnstile
from callgate._models.backend import Backend
from callgate._run.settings import Settings, check_settings
from callgate._store.memory import MemoryLedger
from callgate._util.background import in_thread, wait

if TYPE_CHECKING:
    from callgate._store.store import Store

_TOOLS_REMEMBERED = 10_000


class GateState(AgentState[Any]):
    callgate: NotRequired[Annotated[Json, PrivateStateAttr]]
    """The turn's `id` and `user`, and by record id the tool of each of its `calls` so far.

    Of the latest reply, by call id: `records`, `unreadable`. By record id: `questions`.
    """


class GateMiddleware(AgentMiddleware[GateState, Any]):
    """Passes every tool call of a `create_agent` graph through the gate.

    The caller is the graph's `context`. Approval is an `interrupt`, with the request and the
    decisions of `HumanInTheLoopMiddleware`.

    Args:
        store: Where each write is claimed and its result kept. Without one they are kept in
            memory, and a write that another process may have started is reported as unknown.
        name: The agent's name in that store.
        result_chars: Characters of one result.
    """

    state_schema = GateState

    def __init__(
        self, store: "Store | None" = None, *, name: str = "graph", result_chars: int = 20_000
    ) -> None:
        settings = Settings(name=name, store=store, limits=Limits(result_chars=result_chars))
        check_settings(settings)
        self._keeper = Keeper(
            ledger=store._ledger if store else MemoryLedger(),
            settings=settings,
            token=None if store else secrets.token_hex(8),
        )
        self._backend: Backend | None = None
        self._tools: dict[str, GatedTool] = {}
        self._turnstiles: WeakValueDictionary[str, Turnstile] = WeakValueDictionary()

    def before_agent(self, state: GateState, runtime: Any) -> Json:
        turn = _new_turn(_turn_id(state, runtime), runtime)
        return {"callgate": turn | {"token": self._keeper.token}}

    def wrap_model_call(self, request: Any, handler: Any) -> Any:
        response = handler(lasting(request, self._through_backend))
        return wait(self._with_plan(request, response))

    async def awrap_model_call(self, request: Any, handler: Any) -> Any:
        return await self._with_plan(
            request, await handler(lasting(request, self._through_backend))
        )

    def after_model(self, state: GateState, runtime: Any) -> Json:
        """One interrupt for the whole reply, before any of its calls starts."""
        turn = _turn(state, runtime)
        if questions := turn.get("questions"):
            _caller(turn, runtime)
            answers = dict(zip(questions, ask(list(questions.values())), strict=True))
            turn = turn | {"questions": {}, "answers": answers}
        return {"callgate": turn | {"token": self._keeper.token}}

    async def abefore_agent(self, state: GateState, runtime: Any) -> Json:
        return self.before_agent(state, runtime)

    async def aafter_model(self, state: GateState, runtime: Any) -> Json:
        return self.after_model(state, runtime)

    def wrap_tool_call(self, request: Any, handler: Any) -> Any:
        return _unreadable(request) or handler(lasting(request, self._through_gate))

    async def awrap_tool_call(self, request: Any, handler: Any) -> Any:
        return _unreadable(request) or await handler(lasting(request, self._through_gate))

    def _gated(self, tool: BaseTool) -> GatedTool:
        known = self._tools.get(tool.name)
        if known is None or not known.stands_for(tool):
            if len(self._tools) >= _TOOLS_REMEMBERED:
                self._tools.clear()
            known = self._tools[tool.name] = GatedTool.of(tool)
        return known

    def _through_backend(self, request: Any) -> Any:
        """LangChain would complete cut-off arguments, and drop calls that it cannot read."""
        self._backend = self._backend or Backend(request.model)
        stand_in = model_stand_in(self._backend, request.model, lambda t: self._gated(t).definition)
        return request.override(model=stand_in)

    def _through_gate(self, request: Any) -> Any:
        if request.tool is None:  # LangChain tells the model that there is none
            return request.override()
        return request.override(tool=tool_stand_in(request.tool, partial(self._call, request)))

    async def _with_plan(self, request: Any, response: Any) -> Any:
        """Name the reply's calls, and note which need a decision: a resume has no tools to ask."""
        turn, runtime = _turn(request.state, request.runtime), request.runtime
        reply = next((m for m in response.result if isinstance(m, AIMessage)), AIMessage(""))
        tools = {tool.name: tool for tool in request.tools if isinstance(tool, BaseTool)}
        unreadable = reply.response_metadata.get("callgate", {}).get("unreadable", {})
        calls, records, questions = dict(turn["calls"]), dict[str, str](), {}
        for asked in reply.tool_calls:
            gated = self._gated(tools[asked["name"]]) if asked["name"] in tools else None
            record = await _record_id(turn, asked, gated, calls, list(records.values()))
            records[str(asked["id"])], is_twin = record, record in calls
            calls[record] = asked["name"]
            if gated and gated.policy.approval and not is_twin and asked["id"] not in unreadable:
                trial = self._graph_call(gated, record, asked["args"], turn, runtime)
                if not await trial.stored():
                    await trial.judge(_namesakes(turn["calls"], record, asked["name"]))
                if trial.call.outcome == "pending":
                    questions[record] = question_about(trial.call)
        plan = {"calls": calls, "records": records, "questions": questions, "answers": {}}
        update = {"callgate": turn | plan | {"unreadable": dict(unreadable)}}
        return ExtendedModelResponse(response, Command(update=update))

    async def _call(self, request: Any, given: Json) -> Any:
        gated, runtime, call_id = (
            self._gated(request.tool),
            request.runtime,
            request.tool_call["id"],
        )
        turn, name = _turn(request.state, runtime), request.tool.name
        records = turn.get("records", {})
        record = records.get(call_id) or _digest(turn["id"], call_id)
        try:
            own = {key: v for key, v in given.items() if key not in gated.invoker.injected}
            arguments = as_json_object(own)
        except ValueError as error:
            return for_graph(refusal("INVALID_JSON", str(error)), name, call_id)
        call = self._graph_call(gated, record, arguments, turn, runtime)
        if runtime.context is None and call.context:  # a resume that left it out
            runtime = dataclasses.replace(runtime, context=call.context)
        answered = dict(turn.get("answers", {}).get(record, {}))
        earlier = _namesakes(turn["calls"], record, name)
        turnstile = self._turnstiles.setdefault(turn["id"], Turnstile())
        async with turnstile.passing(name, gated.policy):
            result = await call.result(runtime, earlier, answered, turn.get("token"))
        first = next((other for other, its in records.items() if its == record), call_id)
        return for_graph(result if first == call_id else as_twin(result), name, call_id)

    def _graph_call(
        self, gated: GatedTool, record: str, arguments: Json, turn: Json, runtime: Any
    ) -> GraphCall:
        thread = runtime.execution_info.thread_id
        return GraphCall(self._keeper, gated, record, arguments, _caller(turn, runtime), thread)


def _turn_id(state: Any, runtime: Any) -> str:
    """Differs for each new input, and stays the same when LangGraph runs a step again."""
    where, messages = runtime.execution_info, state["messages"]
    parent = where.checkpoint_ns.rpartition("|")[0]
    if tasks := [part for part in parent.split("|") if ":" in part]:
        # A sub-graph. A retry of the parent's task looks like a second call with the same input.
        return _digest(where.thread_id, tasks, [(m.type, m.content) for m in messages])
    if where.thread_id is not None and messages:
        return _digest(where.thread_id, parent, len(messages), messages[-1].id, messages[-1].text)
    return _digest(where.task_id)


def _new_turn(turn_id: str, runtime: Any) -> Json:
    context = _as_mapping(runtime.context)
    user, has_more = user_of(context), bool(context.keys() - {"user"})
    return {"id": _digest(turn_id, user), "calls": {}, "user": user, "has_more": has_more}


def _turn(state: Any, runtime: Any) -> Json:
    """A thread that was paused before its graph had the gate has no turn yet."""
    return state.get("callgate") or _new_turn(str(runtime.execution_info.thread_id), runtime)


def _caller(turn: Json, runtime: Any) -> Context:
    """LangGraph keeps no context, so a resume may come with none, or with the reviewer's."""
    context = _as_mapping(runtime.context)
    if not context and not turn["has_more"]:
        return {} if turn["user"] is None else {"user": turn["user"]}
    if not context or user_of(context) != turn["user"]:
        raise UsageError("Resume with the context of the user who asked: the rules go by it.")
    return context


def _as_mapping(context: Any) -> Context:
    if context is None or isinstance(context, Mapping):
        return context or {}
    if dataclasses.is_dataclass(context):
        return {field.name: getattr(context, field.name) for field in dataclasses.fields(context)}
    return dict(context) if isinstance(context, BaseModel) else vars(context)


async def _record_id(
    turn: Json, asked: ToolCall, gated: GatedTool | None, used: Json, in_reply: list[str]
) -> str:
    """Counts the like calls of the turn. Under `once`, the twins in one reply share a record."""
    same: Any = asked["args"]
    if gated and (gated.policy.once or not gated.policy.read_only):
        digest = partial(gated.digest, same)
        with suppress(Exception):  # the gate will refuse them
            async with asyncio.timeout(gated.policy.timeout):
                same = await in_thread(digest) if gated.may_block else digest()
    like, count = _digest(turn["id"], asked["name"], same), 0
    while (record := f"{like}-{count}") in used:
        if gated and gated.policy.once and record in in_reply:
            break
        count += 1
    return record


def _namesakes(calls: Json, record: str, name: str) -> list[str]:
    return [other for other, tool in calls.items() if tool == name and other != record]


def _unreadable(request: Any) -> Any:
    asked = request.tool_call
    problem = (request.state.get("callgate") or {}).get("unreadable", {}).get(asked["id"])
    return problem and for_graph(refusal("INVALID_JSON", problem), asked["name"], asked["id"])


def _digest(*parts: Any) -> str:
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:24]
