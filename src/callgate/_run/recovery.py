"""Taking over the runs that a worker left."""

from contextlib import suppress
from functools import partial

from callgate._errors import RunNotFoundError
from callgate._run.caller import Caller
from callgate._run.conversation import close
from callgate._run.handle import Handle, started
from callgate._run.lease import consult
from callgate._run.runner import Runner
from callgate._util.logs import logger


async def recover(runner: Runner, attempts: int, limit: int) -> list[Handle]:
    ledger, handles = runner.ledger(), []
    for run_id in await consult(ledger, partial(ledger.abandoned, runner.settings.name, limit)):
        with suppress(RunNotFoundError):  # it was forgotten meanwhile
            run = await runner.find(run_id, Caller())
            if not run.abandoned:
                continue
            if run.takeovers < attempts:
                handles.append(await started(run_id, partial(runner.resume, run_id, {}), Caller()))
            elif closed := await consult(ledger, partial(close, ledger, run_id)):
                # It may be the run that kills its workers.
                logger.warning("Run %s lost %d workers, and was stopped.", run_id, attempts + 1)
                await runner.tell_of_stop(closed, run.context)
    return handles
