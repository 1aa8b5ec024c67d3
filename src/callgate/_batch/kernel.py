"""All that batches need of the kernel beyond its public names."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from decimal import Decimal
from functools import partial

import sqlalchemy as sa

from callgate import Agent, Run, Store, Usage
from callgate._batch.pace import Pace
from callgate._seams import (
    LONGEST_WAIT,
    PACER,
    Caller,
    Options,
    RunExistsError,
    TooLongError,
    TransientError,
    new_run,
    runs,
)

__all__ = ["LONGEST_WAIT", "Options", "TooLongError", "TransientError"]


async def run(
    agent: Agent, question: str, options: Options, *, pacer: Pace, suspend: asyncio.Event
) -> Run:
    """`Agent.arun`, until `suspend` is set. A `Handle` can be suspended too, but makes the model
    stream, which costs CPU for each token."""
    runner = agent._runner()
    start = partial(runner.start, new_run(agent, runner.prompt, question, options))
    return await _until(suspend, pacer, start, Caller(context=options.get("context")))


async def resume(agent: Agent, run_id: str, *, pacer: Pace, suspend: asyncio.Event) -> Run:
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


def usages(store: Store, prefix: str) -> Iterator[Usage]:
    """The tokens and cost of each run whose id starts so, without loading its messages."""
    query = sa.select(runs.c.total_tokens, runs.c.cost).where(
        runs.c.id.startswith(prefix),
        runs.c.parent.is_(None),  # a parent's usage includes its sub-agents'
    )
    with store._database.reading(slow=True) as connection:
        for tokens, cost in connection.execute(query.execution_options(yield_per=1000)):
            yield Usage(total_tokens=tokens, cost=cost and Decimal(cost))


async def _until(
    suspend: asyncio.Event, pacer: Pace, work: Callable[[Caller], Awaitable[Run]], caller: Caller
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
