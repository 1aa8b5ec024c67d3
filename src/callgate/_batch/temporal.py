"""Runs on Temporal, which is told their ids and statuses and nothing else.

A run's workflow is one activity, which resumes the run from the store. Every wait is a retry of
that activity, so the history stays a few events long however long the wait.
"""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from temporalio import activity, workflow
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import RetryPolicy, WorkflowIDConflictPolicy
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import Worker

from callgate import CallgateError, Run, RunNotFoundError, StoreError
from callgate._batch.batch import explained
from callgate._batch.pace import Pace
from callgate._seams import (
    PACER,
    Caller,
    HandOver,
    RunExistsError,
    Runner,
    SavedRun,
    TransientError,
    run_view,
)
from callgate._util.logs import logger

_ACTIVITY = "callgate.resume"
_GIVE_UP_AFTER = timedelta(days=7)
_HEARTBEAT_SECONDS = 2
_DEAD_AFTER = timedelta(seconds=15)  # by then a dead worker's hold has lapsed too
_RETRIES = RetryPolicy(maximum_interval=timedelta(seconds=60))
_LOOK_AGAIN = timedelta(seconds=2), timedelta(minutes=15)  # for a decision: at least, at most
_CONNECT_SECONDS = 30
_QUEUED_AT_ONCE = 16
_POLL_SECONDS = 1
_ENDINGS = {
    "failed": "The run failed on a worker, whose output says why.",
    "missing": "The worker has no such run. Give the batch and its workers the same store.",
}


@workflow.defn(name="callgate.run", sandboxed=False)
class RunWorkflow:
    @workflow.run
    async def run(self, run_id: str) -> str:
        status: str = await workflow.execute_activity(
            _ACTIVITY,
            run_id,
            schedule_to_close_timeout=_GIVE_UP_AFTER,
            heartbeat_timeout=_DEAD_AFTER,
            retry_policy=_RETRIES,
        )
        return status


async def connect(address: str) -> Client:
    """The namespace, TLS and key are Temporal's own settings, such as `TEMPORAL_NAMESPACE`."""
    try:
        settings = ClientConfig.load_client_connect_config()
        settings["target_host"] = address
        async with asyncio.timeout(_CONNECT_SECONDS):
            return await Client.connect(**settings)
    except (RuntimeError, ValueError, TimeoutError) as error:
        raise CallgateError(
            f"Cannot reach Temporal at {address}, which should be HOST:PORT. {error}"
        ) from None


class TemporalError(StoreError):
    """Like a failure of the store, it ends the whole attempt."""


class Workers:
    """The batch's side: it queues runs, and waits for them."""

    def __init__(self, client: Client, runner: Runner) -> None:
        self._client, self._runner = client, runner
        self._all_queued = False

    async def queue_all(self, runs: Iterable[SavedRun]) -> None:
        async def take(shared: Iterator[SavedRun]) -> None:
            for run in shared:
                await self._queue(run)

        await asyncio.gather(*map(take, [iter(runs)] * _QUEUED_AT_ONCE))
        self._all_queued = True

    async def work(self, run: SavedRun, hand_over: HandOver) -> Run:
        if not self._all_queued:
            await self._queue(run)
        ending = asyncio.create_task(self._ending(run.id))
        try:
            while True:
                # A paused run's workflow goes on, so only the store tells of a pause.
                over, _ = await asyncio.wait([ending], timeout=_POLL_SECONDS)
                saved = await self._runner.find(run.id, Caller())
                if saved.has_ended or saved.status == "paused" or hand_over.wanted:
                    return run_view(saved)
                if over:
                    problem = _ENDINGS.get(ending.result(), "Its workflow was ended or timed out.")
                    raise _NotFinishedError(problem, run_view(saved))
        finally:
            if not ending.cancel():
                ending.exception()

    async def _queue(self, run: SavedRun) -> None:
        try:
            await self._runner.enqueue(run)
        except RunExistsError:
            if (await self._runner.find(run.id, Caller())).has_ended:
                return
        with _plain_errors():
            await self._client.start_workflow(
                RunWorkflow.run,
                run.id,
                id=run.id,
                task_queue=_task_queue(self._runner),
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            )

    async def _ending(self, run_id: str) -> str:
        with _plain_errors(), suppress(WorkflowFailureError):
            try:
                return str(await self._client.get_workflow_handle(run_id).result())
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:
                    raise
        return "ended"


class _NotFinishedError(CallgateError):
    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message)
        self.run = run


class _Activity:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._pace = runner, Pace()
        self._last_outage = ""

    @activity.defn(name=_ACTIVITY)
    async def resume(self, run_id: str) -> str:
        hand_over = HandOver()
        working = asyncio.create_task(self._attempt(run_id, hand_over))
        while not working.done():
            try:
                if not (await asyncio.wait([working], timeout=_HEARTBEAT_SECONDS))[0]:
                    activity.heartbeat()
            except asyncio.CancelledError:  # passing this on would interrupt the run for good
                hand_over.request()
        status, delay = working.result()
        if status in ("paused", "running", "waiting"):
            benign = ApplicationErrorCategory.BENIGN
            raise ApplicationError(status, type=status, next_retry_delay=delay, category=benign)
        return status

    async def _attempt(self, run_id: str, hand_over: HandOver) -> tuple[str, timedelta | None]:
        """A status, and when to look again. An error's words may quote the run, and stay here."""
        PACER.set(self._pace)
        try:
            run = await self._runner.resume(run_id, {}, Caller(hand_over=hand_over))
        except RunNotFoundError:
            return "missing", None
        except (TransientError, StoreError) as error:
            if str(error) != self._last_outage:
                self._last_outage = str(error)
                logger.warning("%s Temporal will try again.", error)
            seconds = getattr(error, "wait", None)
            return "waiting", timedelta(seconds=min(seconds, 3600)) if seconds else None
        except Exception as error:
            logger.warning("Run %s failed: %s", run_id, explained(error))
            return "failed", None
        if run.status == "paused":
            waited = datetime.now(UTC) - activity.info().scheduled_time
            return run.status, min(max(waited / 4, _LOOK_AGAIN[0]), _LOOK_AGAIN[1])
        return run.status, _LOOK_AGAIN[0]


def worker(client: Client, runner: Runner, concurrency: int) -> Worker:
    """Its shutdown cancels the activities, and waits while they let go of their runs."""
    return Worker(
        client,
        task_queue=_task_queue(runner),
        workflows=[RunWorkflow],
        activities=[_Activity(runner).resume],
        max_concurrent_activities=concurrency,
        max_cached_workflows=0,  # a cached one would wait for its worker, were that to die
    )


def _task_queue(runner: Runner) -> str:
    return f"callgate-{runner.settings.name}"


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        raise TemporalError(f"Temporal failed: {error.message}") from None
