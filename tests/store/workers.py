"""What the tests' other processes do."""

import multiprocessing
import os
import signal
from contextlib import contextmanager

from callgate import Store
from callgate.testing import call
from tests.store.bank import ANN, Bank, approve_all

# Each worker is forked from a server that has made the slow imports, and has no threads.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    [
        __name__,
        "alembic.command",
        "callgate._run.engines.executor",
        "callgate._run.engines.graph",
        "genai_prices.data",
        "psycopg",
        "pytest",
        "sqlalchemy.dialects.postgresql",
        "sqlalchemy.dialects.sqlite",
    ]
)

SCRIPT = [
    call("find_ticket"),
    [call("send_mail", text="hi"), call("refund", amount=5)],
    "Done.",
]


def run_together(count, target, *arguments):
    """Start that many processes, and return their exit codes."""
    started = [processes.Process(target=target, args=arguments, daemon=True) for _ in range(count)]
    for process in started:
        process.start()
    for process in started:
        process.join(60)
    return [process.exitcode for process in started]


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def open_store(url, barrier):
    barrier.wait(60)
    with Store(url) as store:
        assert store.pending() == []


def approve(url, bank, engine, run_id, decisions, barrier):
    agent = bank.agent("Done.", store=Store(url), engine=engine)
    barrier.wait(60)
    assert agent.resume(run_id, decisions, context=ANN).status in ("done", "running")


def play(url, bank, engine, conversation, write=None, committed=False):
    """Play SCRIPT with its approval, dying just before or just after one write commits."""
    store = Store(url)
    writing, writes = store._database.writing, iter(range(1000))

    @contextmanager
    def fatal_writing():
        fatal = next(writes) == write
        with writing() as connection:
            yield connection
            if fatal and not committed:
                die()
        if fatal:
            die()

    store._database.writing = fatal_writing
    agent = bank.agent(*SCRIPT, store=store, engine=engine)
    run = agent.run("Refund me", context=ANN, conversation=conversation)
    assert agent.resume(run.id, approve_all(run)).status == "done"


class FatalBank(Bank):
    """Dies inside the refund, once the money has gone."""

    def record(self, effect):
        super().record(effect)
        if effect.startswith("refund"):
            die()
