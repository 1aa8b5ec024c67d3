"""What a batch costs and what it survives, with a scripted model on loopback.

python -m benchmarks.batch local RUNS [--store URL] [--no-write]   CPU time and memory
python -m benchmarks.batch temporal RUNS --store URL [--calm]      three workers, a kill, an outage
"""

import argparse
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import sqlalchemy as sa

from tests.batch.rig import Model, Office, results, temporal_server, until

OUTAGE_SECONDS = 30


def cpu_seconds(pid: int) -> float:
    """With the children that it has waited for, and those that still run."""
    process, seconds = psutil.Process(pid), 0.0
    for each in (process, *process.children()):
        with suppress(psutil.Error):
            seconds += sum(each.cpu_times()[:4])
    return seconds


def ended(process) -> bool:
    """Without reaping it, so that its CPU time can still be read."""
    return psutil.Process(process.pid).status() == psutil.STATUS_ZOMBIE


def database(url: str) -> tuple[float, int]:
    """A PostgreSQL server's CPU seconds, if it is on this machine, and the bytes of the store."""
    if url.startswith("sqlite"):
        return 0, Path(sa.make_url(url).database).stat().st_size
    engine = sa.create_engine(sa.make_url(url).set(drivername="postgresql+psycopg"))
    with engine.connect() as connection:
        facts = sa.text("SELECT pg_backend_pid(), pg_database_size(current_database())")
        pid, size = connection.execute(facts).one()
        return cpu_seconds(psutil.Process(pid).ppid()), size


def start_up(office: Office, *options: str) -> float:
    """The CPU seconds of a batch of no runs, which also makes the store."""
    process = office.start("batch", office.file(name="empty.jsonl"), *options)
    until(lambda: ended(process))
    return cpu_seconds(process.pid)


def report(office: Office, batch, runs: int, cpu: dict[str, float], before, began: float) -> None:
    seconds, size = database(office.settings["CALLGATE_STORE"])
    statuses = Counter(result["status"] for result in results(batch.out.read_text()))
    writes = office.writes()
    print(f"{dict(statuses)} in {time.monotonic() - began:.0f} s, at load {psutil.getloadavg()[0]}")
    print(f"{len(writes)} writes, {len(writes) - len(set(writes))} repeated")
    print(f"{(size - before[1]) / runs:.0f} bytes a run in the store")
    for name, used in {**cpu, "PostgreSQL": seconds - before[0]}.items():
        print(f"{name}: {used / runs * 1000:.1f} ms of CPU a run")


def local(office: Office, runs: int, verb: str) -> None:
    idle = start_up(office)
    before, began = database(office.settings["CALLGATE_STORE"]), time.monotonic()
    batch = office.start("batch", office.file(*(f"{verb} {n}" for n in range(runs))))
    done, mark = 0, runs // 10
    with batch.out.open() as output:
        while not ended(batch):
            done += output.read().count("\n")
            if done >= mark and (memory := psutil.Process(batch.pid).memory_info().rss):
                print(f"{done} runs: {memory / 1e6:.1f} MB", flush=True)
                mark += runs // 10
            time.sleep(0.05)
    report(office, batch, runs, {"batch": cpu_seconds(batch.pid) - idle}, before, began)


def temporal(office: Office, runs: int, calm: bool) -> None:
    with temporal_server() as server:
        address = "--temporal", server.address
        idle = {"batch": start_up(office, *address)}
        workers = [office.start("worker", *address) for _ in range(3)]
        until(lambda: all("Taking" in worker.err.read_text() for worker in workers))

        def used() -> dict[str, float]:
            together = sum(cpu_seconds(worker.pid) for worker in workers)
            return {"workers": together, "Temporal": cpu_seconds(server.pid)}

        idle |= used()
        before, began = database(office.settings["CALLGATE_STORE"]), time.monotonic()
        batch = office.start("batch", office.file(*(f"write {n}" for n in range(runs))), *address)
        if not calm:
            until(lambda: len(office.writes()) >= runs // 4, runs)
            psutil.Process(workers[0].pid).kill()
            print(f"A worker was killed at {len(office.writes())} writes", flush=True)
            until(lambda: len(office.writes()) >= runs // 2, runs)
            office.model.fault, asked = lambda _: (503, {}), office.model.requests
            time.sleep(OUTAGE_SECONDS)
            office.model.fault = lambda _: None
            print(f"The model refused {office.model.requests - asked} requests", flush=True)
        until(lambda: ended(batch), runs + 300)
        now = used() | {"batch": cpu_seconds(batch.pid)}
        report(office, batch, runs, {name: now[name] - idle[name] for name in now}, before, began)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("where", choices=["local", "temporal"])
    parser.add_argument("runs", type=int)
    parser.add_argument("--store", help="An empty database. The default is a SQLite file.")
    parser.add_argument("--no-write", action="store_true", help="Runs of one reply and no call.")
    parser.add_argument("--calm", action="store_true", help="No kill and no outage.")
    parser.add_argument("--engine", default="executor")
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Model() as model,
        Office(Path(folder), model) as office,
    ):
        office.settings["CLERK_ENGINE"] = given.engine
        if given.store:
            office.settings["CALLGATE_STORE"] = given.store
        if given.where == "local":
            local(office, given.runs, "say" if given.no_write else "write")
        else:
            temporal(office, given.runs, given.calm)


if __name__ == "__main__":
    main()
