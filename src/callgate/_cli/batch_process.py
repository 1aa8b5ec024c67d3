"""A batch and a worker as processes: their output, their signals and their exit codes."""

import asyncio
import json
import signal
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager, redirect_stdout
from dataclasses import replace
from functools import partial
from typing import TextIO

from tqdm import tqdm  # type: ignore[import-untyped]

from callgate import Agent, CallgateError, Limits, Store, UsageError
from callgate._batch.batch import Batch, LocalRunner, Result, Runner
from callgate._batch.budget import Budget
from callgate._batch.plan import Job, Plan
from callgate._batch.records import BadLine, Record, read_records
from callgate._cli.common import printable, program, say
from callgate._seams import check_model, usages
from callgate._util.background import in_thread

_EXIT_CODES = {"bad": 1, "failed": 1, "skipped": 4, "stopped": 4, "paused": 3}  # the first wins
_IGNORED_NAMED = 20


def run_batch(
    plan: Plan, store: Store, limits: Limits, concurrency: int, temporal: str | None
) -> int:
    """Returns the exit code."""
    total, budget = _survey(plan), Budget(limits, usages(store, plan.prefix))
    counts: Counter[str] = Counter()
    out = sys.stdout
    if temporal is None:
        _prepare(plan.agent, limits)

    async def work() -> tuple[int, bool]:
        runner = await _runner(plan, total, limits, temporal)
        batch = Batch(plan.agent, runner, budget, concurrency)
        with _on_signal(batch.suspend) as signalled, _bar("Answering", total) as bar:
            async with aclosing(batch.results(plan)) as results:
                async for result in results:
                    counts[result.status if isinstance(result, Result) else "bad"] += 1
                    # A reader that is slow to take it must not hold up the calls under way.
                    await in_thread(partial(_report, result, out))
                    bar.update()
        return batch.reused, signalled.is_set()

    with redirect_stdout(sys.stderr):  # a verbose agent, or a tool that prints
        reused, interrupted = asyncio.run(work())
    _sum_up(counts, Budget(limits, usages(store, plan.prefix)))  # with what other processes spent
    if reused:
        say(f"{reused:,} came from an earlier attempt. A new --name asks afresh.", err=True)
    if interrupted:
        say("Interrupted. Repeat the command to get the rest.", err=True)
        return 130
    return next((code for status, code in _EXIT_CODES.items() if counts[status]), 0)


def run_worker(agent: Agent, address: str, concurrency: int) -> None:
    from callgate._batch.temporal import connect, worker

    async def work() -> None:
        working = worker(await connect(address), agent, concurrency)
        stopping: list[asyncio.Task[None]] = []
        with _on_signal(lambda: stopping.append(asyncio.create_task(working.shutdown()))):
            say(f"Taking runs of {agent.name} from {address}.", err=True)
            try:
                await working.run()
            except RuntimeError as error:  # such as a namespace that does not exist
                raise CallgateError(f"Temporal failed: {error}") from None

    agent.warm()
    asyncio.run(work())


def _prepare(agent: Agent, limits: Limits) -> None:
    """So that a missing key or price is one error, and not one a line."""
    agent.warm()
    try:
        if limits.cost:
            check_model(agent.replace(limits=replace(agent.limits, cost=limits.cost)))
    except UsageError as error:
        problem = str(error).replace("Limits.cost", "--budget")
        raise UsageError(f"{problem} Or use --token-budget.") from None


async def _runner(plan: Plan, total: int, limits: Limits, temporal: str | None) -> Runner:
    if temporal is None:
        return LocalRunner(plan.agent)

    from callgate._batch.temporal import TemporalRunner, connect

    workers = TemporalRunner(await connect(temporal), plan.agent)
    if not (limits.cost or limits.tokens):  # a budget lets runs out only as others end
        with _bar("Queueing", total) as bar:
            counted = (job for job in plan if bar.update() or True)
            await workers.queue_all(job for job in counted if isinstance(job, Job))
    say(f"Waiting for `{program()} worker --temporal {temporal}`.", err=True)
    return workers


def _survey(plan: Plan) -> int:
    """Count the records, and name the fields that will be ignored, before any run starts."""
    total, ignored = 0, dict[str, None]()
    for record in read_records(plan.path, plan.encoding):
        total += 1
        if isinstance(record, Record) and len(ignored) < _IGNORED_NAMED:
            ignored |= dict.fromkeys(name[:40] for name in record.ignored[:_IGNORED_NAMED])
    if ignored:
        read = "id, question, context, variables, context.KEY and variables.KEY"
        say(f"Ignoring {list(ignored)}: only {read} are read.", style="yellow", err=True)
    return total


def _bar(doing: str, total: int) -> tqdm:
    return tqdm(desc=doing, total=total, unit="run", leave=False, disable=None)


def _report(result: Result | BadLine, out: TextIO) -> None:
    if isinstance(result, BadLine):
        with tqdm.external_write_mode(sys.stderr):
            say(f"Line {result.line}: {result.problem}", style="red", err=True)
        return
    with tqdm.external_write_mode(sys.stderr if out.isatty() else out, nolock=not out.isatty()):
        print(printable(json.dumps(vars(result), ensure_ascii=False)), file=out, flush=True)


def _sum_up(counts: Counter[str], budget: Budget) -> None:
    facts = [f"{count:,} {status}" for status, count in counts.most_common()] or ["No records"]
    facts += [f"{budget.tokens:,} tokens"] if budget.tokens else []
    facts += [f"${budget.cost:.4f}"] if budget.cost else []
    say(f"{', '.join(facts)}.", err=True)
    if counts["paused"]:
        say(f"`{program()} pending` lists the calls that wait for a decision.", err=True)
    if counts["skipped"] and budget.problem:
        say(f"{budget.problem} Raise it, and repeat the command.", err=True)
    elif counts["failed"]:
        say('Each failed result has an "error". Repeat the command to try those again.', err=True)


@contextmanager
def _on_signal(stop: Callable[[], object]) -> Iterator[threading.Event]:
    """Stop gently at Ctrl-C or SIGTERM. A second one kills, which is safe: nothing is cancelled."""
    loop, signalled = asyncio.get_running_loop(), threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    before = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM) if is_main}

    def announce() -> None:
        stop()
        say("Stopping, once the calls under way are over.", style="yellow", err=True)

    def handle(*_: object) -> None:
        for number in before:
            signal.signal(number, signal.SIG_DFL)
        signalled.set()
        loop.call_soon_threadsafe(announce)

    for number in before:
        signal.signal(number, handle)
    try:
        yield signalled
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
