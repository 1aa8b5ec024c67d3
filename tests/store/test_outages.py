"""A database that goes away, hangs or is shared with a fork. A relay stands for the network."""

import multiprocessing
import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property

import pytest
import sqlalchemy as sa

from callgate import Agent, Database, Limits, Store, StoreError, policy
from callgate._store import database, leases
from callgate.testing import ScriptedModel, call
from tests.store.bank import approve_all, outcomes


class Relay:
    def __init__(self, url):
        self.mode = "up"  # or "down", "silent", "losing a commit's answer"
        self._target = sa.make_url(url)
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = self._target.set(port=self._server.getsockname()[1])
        self._sockets = [self._server]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._server.accept()[0]
                server = socket.create_connection(("127.0.0.1", self._target.port))
                self._sockets += [client, server]
                for ends in ((client, server, False), (server, client, True)):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink, answers):
        with suppress(OSError):
            while (data := source.recv(65536)) and self.mode != "down":
                if self.mode == "losing a commit's answer" and answers and b"COMMIT" in data:
                    self.mode = "up"
                    break
                if self.mode != "silent":
                    sink.sendall(data)
        self._shut(source, sink)

    def _shut(self, *sockets):
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._shut(*self._sockets)
        for each in self._sockets:
            each.close()


@pytest.fixture
def relay(postgres_url):
    relay = Relay(postgres_url)
    yield relay
    relay.close()


@pytest.fixture
def paying(relay):
    """An agent whose tool pays, and puts the relay in the given mode as it returns."""

    def build(mode, **options):
        def pay() -> str:
            relay.mode = mode
            paid.set()
            return "paid"

        model = ScriptedModel([call("pay"), "Paid."])
        return Agent([pay], model=model, store=store, engine="loop", **options)

    paid = build.paid = threading.Event()
    with Store(relay.url) as store:
        yield build
        relay.close()


def test_a_result_is_saved_once_the_database_is_back(paying, relay):
    agent = paying("down")
    handle = agent.start("Pay")
    paying.paid.wait(30)
    time.sleep(1)
    relay.mode = "up"

    assert handle.result().output == "Paid."
    assert outcomes(agent.load(handle.id)) == ["ok"]


def test_a_result_is_kept_when_it_comes_after_the_lease_was_taken(postgres_url, relay, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0.5)
    paid = threading.Event()

    @policy(timeout=1)
    def pay() -> str:
        relay.mode = "down"
        paid.set()
        return "paid"

    with Store(relay.url) as cut_off, Store(postgres_url) as store:
        first = Agent([pay], model=ScriptedModel([call("pay"), "Paid."]), store=cut_off)
        handle = first.start("Pay")
        paid.wait(30)
        other = first.replace(store=store, model=ScriptedModel(["Please check."]))
        while other.resume(handle.id).status != "done":
            time.sleep(0.2)
        relay.mode = "up"
        handle.result()
        assert [(c.outcome, c.result) for c in other.load(handle.id).calls] == [("ok", "paid")]


@pytest.mark.parametrize("mode", ["down", "silent"])
def test_the_time_limit_ends_a_run_whose_store_is_away_and_the_error_has_the_run(paying, mode):
    with pytest.raises(StoreError) as failure:
        paying(mode, limits=Limits(seconds=2)).run("Pay")
    assert [made.result for made in failure.value.run.calls] == ["paid"]


def test_cancelling_ends_a_run_whose_store_is_silent(paying):
    handle = paying("silent").start("Pay")
    paying.paid.wait(30)
    assert handle.cancel().reason == "interrupted"


def test_a_query_gives_up_on_a_silent_server(relay):
    database = Database(relay.url, wait_seconds=0.1)
    with pytest.raises(StoreError, match="in time"), database.reading() as connection:
        relay.mode = "silent"
        connection.execute(sa.select(1))


def test_a_reply_whose_commit_was_not_acknowledged_is_stored_once(relay, bank):
    def lose_the_next_answer(steps):
        relay.mode = "up" if steps else "losing a commit's answer"
        return steps

    with Store(relay.url) as store:
        agent = bank.agent(call("send_mail", text="hi"), "Sent.", store=store, engine="loop")
        run = agent.replace(scratchpad=lose_the_next_answer).run("Mail")
        assert agent.load(run.id).messages == run.messages
    assert bank.effects == ["mail"]


def test_a_worker_that_froze_inside_a_write_is_taken_over(postgres_url, bank, monkeypatch):
    monkeypatch.setattr(database, "IDLE_SECONDS", 1)
    monkeypatch.setattr(leases, "LEASE_SECONDS", 1.0)
    frozen, thaw = threading.Event(), threading.Event()
    with Store(postgres_url) as store, ThreadPoolExecutor() as pool:
        run = bank.agent(call("refund", amount=5), store=store).run("Refund")
        writing, writes = store._database.writing, iter(range(1000))

        @contextmanager
        def freezing():
            with writing() as connection:
                yield connection
                renews = threading.current_thread().name == "callgate-leases"
                if not renews and next(writes) == 1:  # the first took the hold
                    store._ledger.leases._stop.set()
                    frozen.set()
                    thaw.wait(60)

        store._database.writing = freezing
        first = pool.submit(bank.agent(store=store).resume, run.id, approve_all(run))
        frozen.wait(30)
        with Store(postgres_url) as other:
            taken = bank.agent("Done.", store=other).resume(run.id, approve_all(run))
        thaw.set()

        assert taken.status == first.result(60).status == "done"
    assert bank.effects == ["refund 5"]


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_fork_can_use_a_store_that_another_thread_was_using(store, bank):
    stop = threading.Event()

    def send():
        agent = bank.agent(call("find_ticket"), "Found.", store=store, engine="loop")
        assert agent.load(agent.run("Find").id).output == "Found."

    def keep_busy():
        while not stop.is_set():
            send()

    send()
    with ThreadPoolExecutor() as pool:
        busy = pool.submit(keep_busy)
        children = [multiprocessing.get_context("fork").Process(target=send) for _ in range(6)]
        for child in children:
            time.sleep(0.013)
            child.start()
        stop.set()
        busy.result(60)
    for child in children:
        child.join(25)
        child.kill()
    assert [child.exitcode for child in children] == [0] * 6


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_fork_does_not_wait_for_a_property_that_another_thread_was_computing():
    """Python 3.11 has one lock for all instances, and LangChain has such properties."""
    inside, leave, parent = threading.Event(), threading.Event(), os.getpid()

    class Catalogue:
        @cached_property
        def size(self):
            inside.set()
            return os.getpid() != parent or leave.wait(60)

    def count() -> int:
        """Count the products."""
        return Catalogue().size

    agent = Agent([policy(timeout=60)(count)])
    with ThreadPoolExecutor() as pool:
        pool.submit(agent.call, "count", {})
        inside.wait(60)
        child = multiprocessing.get_context("fork").Process(target=agent.call, args=["count", {}])
        child.start()
        leave.set()
    child.join(25)
    child.kill()
    assert child.exitcode == 0
