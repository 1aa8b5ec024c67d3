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

from callgate import Agent, CallgateError, Run, RunNotFoundError, StoreError, UsageError
from callgate._batch.batch import ENDED, explained, stored
from callgate._batch.pace import Pace
from callgate._batch.plan import Job
from callgate._seams import LONGEST_WAIT, TransientError, enqueue, resume_until
from callgate._util.logs import logger

_ACTIVITY = "callgate.resume"
_GIVE_UP_AFTER = timedelta(days=7)
_HEARTBEAT = timedelta(seconds=2)
_DEAD_AFTER = timedelta(seconds=15)  # by then a dead worker's lease has lapsed too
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


class TemporalRunner:
    """The batch's side: it queues runs, and waits for them."""

    def __init__(self, client: Client, agent: Agent) -> None:
        self._client, self._agent = client, agent
        self._all_queued = False

    async def queue_all(self, jobs: Iterable[Job]) -> None:
        async def take(shared: Iterator[Job]) -> None:
            for job in shared:
                with suppress(UsageError):  # `work` raises it again, in the file's order
                    await self._queue(job)

        await asyncio.gather(*map(take, [iter(jobs)] * _QUEUED_AT_ONCE))
        self._all_queued = True

    async def work(self, job: Job, suspend: asyncio.Event) -> Run:
        if not (self._all_queued and await stored(self._agent, job)):
            await self._queue(job)
        ending = asyncio.create_task(self._ending(job.run_id))
        try:
            while True:
                # A paused run's workflow goes on, so only the store tells of a pause.
                over, _ = await asyncio.wait([ending], timeout=_POLL_SECONDS)
                run = await self._agent.aload(job.run_id)
                if run.status in (*ENDED, "paused") or suspend.is_set():
                    return run
                if over:
                    problem = _ENDINGS.get(ending.result(), "Its workflow was ended or timed out.")
                    raise _NotFinishedError(problem, run)
        finally:
            if not ending.cancel():
                ending.exception()

    async def _queue(self, job: Job) -> None:
        is_new = await enqueue(self._agent, job.question, job.options)
        if not is_new and (await self._agent.aload(job.run_id)).status in ENDED:
            return
        with _plain_errors():
            await self._client.start_workflow(
                RunWorkflow.run,
                job.run_id,
                id=job.run_id,
                task_queue=_task_queue(self._agent),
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
    def __init__(self, agent: Agent) -> None:
        self._agent, self._pace = agent, Pace(LONGEST_WAIT)
        self._last_outage = ""

    @activity.defn(name=_ACTIVITY)
    async def resume(self, run_id: str) -> str:
        suspend = asyncio.Event()
        working = asyncio.create_task(self._attempt(run_id, suspend))
        while not working.done():
            try:
                if not (await asyncio.wait([working], timeout=_HEARTBEAT.seconds))[0]:
                    activity.heartbeat()
            except asyncio.CancelledError:  # passing this on would interrupt the run for good
                suspend.set()
        status, delay = working.result()
        if status in ("paused", "running", "waiting"):
            benign = ApplicationErrorCategory.BENIGN
            raise ApplicationError(status, type=status, next_retry_delay=delay, category=benign)
        return status

    async def _attempt(self, run_id: str, suspend: asyncio.Event) -> tuple[str, timedelta | None]:
        """A status, and when to look again. An error's words may quote the run, and stay here."""
        try:
            run = await resume_until(suspend, self._agent, run_id, pacer=self._pace)
        except RunNotFoundError:
            return "missing", None
        except (TransientError, StoreError) as error:
            if str(error) != self._last_outage:
                self._last_outage = str(error)
                logger.warning("%s Temporal will try again.", error)
            seconds = getattr(error, "wait", None)
            return "waiting", timedelta(seconds=min(seconds, 3600)) if seconds else None
        except Exception as error:
            logger.warning("Run %s failed: %s", run_id, explained(error, {}))
            return "failed", None
        if run.status == "paused":
            waited = datetime.now(UTC) - activity.info().scheduled_time
            return run.status, min(max(waited / 4, _LOOK_AGAIN[0]), _LOOK_AGAIN[1])
        return run.status, _LOOK_AGAIN[0]


def worker(client: Client, agent: Agent, concurrency: int) -> Worker:
    """Its shutdown cancels the activities, and waits while they let go of their runs."""
    return Worker(
        client,
        task_queue=_task_queue(agent),
        workflows=[RunWorkflow],
        activities=[_Activity(agent).resume],
        max_concurrent_activities=concurrency,
        # Left alone, the SDK holds a heartbeat back for 80% of the timeout.
        max_heartbeat_throttle_interval=_HEARTBEAT,
        max_cached_workflows=0,  # a cached one would wait for its worker, were that to die
    )


def _task_queue(agent: Agent) -> str:
    return f"callgate-{agent.name}"


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        raise TemporalError(f"Temporal failed: {error.message}") from None
