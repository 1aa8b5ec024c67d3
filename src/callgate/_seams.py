"""All that the add-ons need of the kernel beyond its public names.

Outside the kernel, only this module may touch the private attributes of an `Agent` or a `Store`.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

from langchain_core.messages import BaseMessage, convert_to_openai_messages
from langchain_core.tools import BaseTool

from callgate._core.arguments import InvalidArgumentsError, validator
from callgate._core.ledger import LeaseLostError, RunExistsError, SavedCall, SavedRun
from callgate._core.monitoring import FLAGGED_ABOVE
from callgate._core.output import FINAL_ANSWER
from callgate._core.patterns import is_checkable
from callgate._core.policy import Context, Policy, policy_of, user_of
from callgate._core.records import Run, Usage
from callgate._core.schema import Json, definition, flattened, mended
from callgate._errors import ToolError
from callgate._models.backend import PACER, Backend
from callgate._models.faults import LONGEST_WAIT, TransientError
from callgate._models.request import Pacer, Request
from callgate._run.caller import Caller, Watcher
from callgate._run.conversation import close
from callgate._run.handle import Handle
from callgate._run.prompt import as_template
from callgate._run.question import Options, new_run
from callgate._run.subagent import SubAgent
from callgate._store.record import (
    Allowance,
    Answer,
    Conversation,
    Entry,
    History,
    Job,
    Member,
    Reply,
    State,
    Unseen,
    adopted,
    served_run_id,
)
from callgate._util.background import in_thread, wait

if TYPE_CHECKING:
    from callgate._agent import Agent
    from callgate._store.conversations import Conversations
    from callgate._store.counters import Counters
    from callgate._store.members import Members
    from callgate._store.overview import Overview
    from callgate._store.settings import Settings
    from callgate._store.store import Store
    from callgate._store.turns import Turns

T = TypeVar("T")

# Names that are passed on as they are: for tools and schemas, for runs, and for the service.
__all__ = ["FINAL_ANSWER", "Json", "Policy", "definition", "policy_of"]
__all__ += ["flattened", "is_checkable", "mended"]
__all__ += ["FLAGGED_ABOVE", "LONGEST_WAIT", "Options", "TransientError", "as_template"]
__all__ += ["Allowance", "Answer", "Context", "Conversation", "Entry", "History", "Job", "Reply"]
__all__ += ["Member", "State", "Unseen", "adopted", "served_run_id", "user_of"]


# Tools and models


def all_tools(agent: Agent) -> list[BaseTool]:
    """An agent's own tools, and those that its middleware declares."""
    return [gated.tool for gated in agent._runner().gate.tools.values()]


def checked_arguments(tool: BaseTool, arguments: Json) -> Json:
    """Validate arguments as the gate would. Raises `ToolError`."""
    try:
        return validator(tool, {})(arguments)
    except InvalidArgumentsError as error:
        raise ToolError(f"Invalid arguments for {tool.name}. {error}") from None


def sub_agent(tool: BaseTool) -> Agent | None:
    """The agent behind a tool that `Agent.as_tool` made."""
    return cast("Agent", tool.runner().settings) if isinstance(tool, SubAgent) else None


def check_model(agent: Agent) -> None:
    """Raise now what the first run would, such as for a model that is misnamed."""
    agent._runner().parts()


def model_name(model: Any) -> str:
    """A chat model's `provider:name`."""
    return ":".join(Backend(model).identities[0])


# Runs that another process can take over


async def run_until(
    suspend: asyncio.Event, agent: Agent, question: str, options: Options, *, pacer: Pacer
) -> Run:
    """`Agent.arun`, which comes back `running` if `suspend` is set before it ends.

    A `Handle` can be suspended too, but makes the model stream, which costs CPU for each token.
    """
    runner = agent._runner()
    start = partial(runner.start, new_run(agent, runner.prompt, question, options))
    return await _until(suspend, pacer, start, Caller(context=options.get("context")))


async def resume_until(suspend: asyncio.Event, agent: Agent, run_id: str, *, pacer: Pacer) -> Run:
    """The same for `Agent.aresume`."""
    return await _until(suspend, pacer, partial(agent._runner().resume, run_id, {}), Caller())


async def enqueue(agent: Agent, question: str, options: Options) -> bool:
    """Store a run without starting it. `False` if one of this id exists."""
    runner = agent._runner()
    try:
        await runner.enqueue(new_run(agent, runner.prompt, question, options))
    except RunExistsError:
        return False
    return True


async def _until(
    suspend: asyncio.Event, pacer: Pacer, work: Callable[[Caller], Awaitable[Run]], caller: Caller
) -> Run:
    async def hand_over() -> None:
        await suspend.wait()
        caller.hand_over.request()

    PACER.set(pacer)
    watching = asyncio.create_task(hand_over())
    try:
        return await work(caller)
    finally:
        watching.cancel()


# Recording a run's requests


@dataclass(frozen=True)
class Recording:
    run: Run
    replay: Callable[[Agent, list[Json]], Run]
    """Gives another agent this run's replies and results, and adds its requests to the list. It
    asks no model, and starts no tool."""


def record(agent: Agent, text: str, context: Context | None, requests: list[Json]) -> Recording:
    """Run the agent apart from any store, and add each request to `requests` as it is made."""

    def play(player: Agent, saved: SavedRun, into: list[Json], *, again: bool = False) -> Run:
        caller = Caller(context=context, watcher=_Recorder(into))
        if again:
            caller.hand_over.request()
        run = wait(player._apart()._runner().start(saved, caller))
        del into[len(first.messages) - 1 :]  # a step that a limit stopped was never sent
        return run

    def replay(other: Agent, into: list[Json]) -> Run:
        calls = {call.id: replace(call) for call in first.calls.values()}
        stored = replace(first, status="running", reason=None, calls=calls)
        run = play(other, stored, into, again=True)  # a resume goes over all that is stored
        if run.status == "running" and first.reason in ("tokens", "cost", "seconds"):
            return replace(run, status="stopped", reason=first.reason)
        return run

    first = new_run(agent, agent._runner().prompt, text, {"context": context})
    return Recording(play(agent, first, requests), replay)


def request_json(messages: Sequence[BaseMessage], tools: Sequence[Json], **options: Any) -> Json:
    """A request in OpenAI's form."""
    return {"messages": convert_to_openai_messages(messages), "tools": list(tools), **options}


class _Recorder(Watcher):
    def __init__(self, requests: list[Json]) -> None:
        self._requests = requests

    def step(self, request: Request, calls: Sequence[SavedCall]) -> None:
        self._requests.append(
            request_json(
                request.messages,
                request.tools,
                tool_choice=request.tool_choice or "auto",
                parallel_tool_calls=request.parallel_tool_calls,
            )
        )


# The record of conversations


@dataclass(frozen=True)
class Record:
    """An agent's conversations. The methods of its parts block, so they go through `ask`."""

    conversations: Conversations
    turns: Turns
    counters: Counters
    settings: Settings
    members: Members
    overview: Overview
    store: Store
    is_temporary: bool
    """Whether it is in this process's memory, where nothing waits and no other worker looks."""

    async def ask(self, work: Callable[..., T], *arguments: Any, **options: Any) -> T:
        call = partial(work, *arguments, **options)
        return call() if self.is_temporary else await in_thread(call)

    def close_run(self, run_id: str) -> bool:
        """Interrupt a run for good. `False` if a worker is on it."""
        ledger = self.store._ledger
        return bool(close(ledger, run_id) or not ledger.load(run_id))

    def fail_run(self, run_id: str) -> None:
        """Leave a suspended run to be tried again by its user, and not by the next worker."""
        ledger = self.store._ledger
        if run := ledger.acquire(run_id):
            try:
                if run.status == "running":
                    run.set_status("failed")
                with suppress(LeaseLostError):
                    ledger.save(run, release=True)
            finally:
                ledger.let_go(run)

    def sweep(self) -> None:
        self.counters.sweep()
        if self.is_temporary:
            cast(Any, self.store).prune()


def record_of(agent: Agent) -> Record:
    """An agent with no store gets one in memory, in place of the runs that it kept there."""
    if (store := agent.store) is None:
        from callgate._store.temporary import TemporaryLedger, TemporaryStore

        if not isinstance(agent._memory, TemporaryLedger):
            agent._memory = cast(Any, TemporaryStore()._ledger)
        store = cast(TemporaryLedger, agent._memory).store
    members, overview = store._help_desk(agent.name)
    return Record(*store._record(agent.name), members, overview, store, agent.store is None)


def last_heard(handle: Handle) -> float:
    """When its model last sent anything or it last had an event, by `time.monotonic`."""
    return handle._log.last_heard


def unreported(handle: Handle) -> tuple[float, int]:
    """About how many dollars and tokens went on requests that were cut off."""
    return handle._log.unreported


def is_embedded(agent: Agent) -> bool:
    """Whether the model runs on this machine's CPU, where replies wait for each other."""
    return hasattr(type(agent._runner().parts()[0].first_model), "warm")


# Reading a store


def find_run(store: Store, run_id: str, **which: str | None) -> Run:
    """A run of this `agent`, `user` and `conversation`. Raises `RunNotFoundError`."""
    return store._run(run_id, **which)


def count_to_forget(store: Store, **which: Any) -> int:
    """How many runs `Store.forget` would delete, given all its keywords."""
    return store._to_forget(**which)[1]


def usages(store: Store, prefix: str) -> Iterator[Usage]:
    """The tokens and cost of each run whose id starts so, without loading its messages."""
    from callgate._store.tables import runs  # SQLAlchemy is slow to import

    query = runs.select().with_only_columns(runs.c.total_tokens, runs.c.cost)
    # A parent's usage includes its sub-agents'.
    query = query.where(runs.c.id.startswith(prefix), runs.c.parent.is_(None))
    with store._database.reading(slow=True) as connection:
        for tokens, cost in connection.execute(query.execution_options(yield_per=1000)):
            yield Usage(total_tokens=tokens, cost=cost and Decimal(cost))
