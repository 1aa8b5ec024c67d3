"""Time the engines beside other libraries: python -m benchmarks.speed

A scripted server runs here. Each measurement is a fresh process, and the rounds are interleaved.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
from collections import defaultdict
from operator import truediv
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.contenders import CONTENDERS, LIBRARIES, OURS, STORED
from benchmarks.speed.probe import ANSWER
from tests.gauntlet.server import Call, Reply, Server

KINDS = ["steps", "concurrent", "streamed", "cold"]
INSTALLED = [*OURS, "sdk_loop", "stock_executor", "create_agent"]
"""The contenders that need nothing from benchmarks/requirements.txt."""
RATIOS = [
    ("loop", "sdk_loop"),
    ("loop_openai", "sdk_loop"),
    ("loop", "stock_executor"),
    ("executor", "stock_executor"),
    ("executor_openai", "stock_executor"),
    ("graph", "create_agent"),
    ("loop_stored", "create_agent_stored"),
]


def steps(total, latency=0.0):
    """One call in each reply, then the answer as reply number `total`."""

    def script(body, _):
        done = sum(message["role"] == "tool" for message in body["messages"])
        if done >= total - 1:
            return Reply(ANSWER, latency=latency)
        arguments = json.dumps({"query": f"item {done}", "limit": 3})
        call = Call(f"lookup_{done % 10}", arguments, f"call_{done}")
        return Reply(calls=(call,), latency=latency)

    return script


def streamed(body, _):
    """Calls arrive at 0, 0.3 and 0.6 s, and take 0.9, 0.6 and 0.3 s."""
    if body["messages"][-1]["role"] == "tool":
        return Reply(ANSWER)
    calls = (Call("wait", json.dumps({"milliseconds": ms}), f"call_{ms}") for ms in (900, 600, 300))
    return Reply(calls=tuple(calls), call_gap=0.3)


SCRIPTS = {
    "one": steps(1),
    "two": steps(2),
    "three": steps(3, latency=0.05),
    "ten": steps(10),
    "hundred": steps(100),
    "streamed": streamed,
}


def named_script(body, position):
    return SCRIPTS[body["messages"][0]["content"]](body, position)


def probe(contender, kind, url, database):
    command = [sys.executable, "-m", "benchmarks.speed.probe", contender, kind, url, database]
    before = children_cpu()
    done = subprocess.run(command, stdout=subprocess.PIPE, timeout=600)
    if done.returncode:
        sys.exit(f"{contender} failed. Is all of benchmarks/requirements.txt installed?")
    if kind == "cold":
        return {"Cold start, CPU s": children_cpu() - before}
    return json.loads(done.stdout)


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def print_row(*cells):
    print("|", " | ".join(f"{c:.2f}" if isinstance(c, float) else c for c in cells), "|")


def report(samples):
    """A ratio is taken within each round, since a machine's speed drifts."""
    metrics = list(next(iter(samples.values())))
    print_row("Median", *metrics)
    print_row(*["---"] * (1 + len(metrics)))
    for name, values in samples.items():
        print_row(name, *(median(values[metric]) for metric in metrics))
    for ours, theirs in RATIOS:
        if ours in samples and theirs in samples:
            ratios = (map(truediv, samples[ours][each], samples[theirs][each]) for each in metrics)
            print_row(f"{ours} / {theirs}", *map(median, ratios))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contenders", nargs="*", help=f"default: {' '.join(INSTALLED)}")
    parser.add_argument("--all", action="store_true", help="add the other libraries")
    parser.add_argument("--postgres", metavar="URL", help="add stored runs, in a spare database")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", action="append", choices=[*KINDS, "memory"])
    options = parser.parse_args()
    if unknown := set(options.contenders) - set(CONTENDERS):
        parser.error(f"no contender {min(unknown)}. Choose from: {' '.join(CONTENDERS)}")
    if set(options.contenders) & set(STORED) and not options.postgres:
        parser.error("a stored run needs --postgres")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    added = [*(LIBRARIES if options.all else ()), *(STORED if options.postgres else ())]
    names = list(dict.fromkeys([*(options.contenders or INSTALLED), *added]))

    samples = {name: defaultdict(list) for name in names}
    with Server() as server, TemporaryDirectory() as bytecode:
        addresses = server.mount(named_script, record=False).base_url, options.postgres or ""
        # An unmeasured start compiles each contender, so that none is timed without bytecode.
        os.environ.update(PYTHONPYCACHEPREFIX=bytecode, PYTHONDONTWRITEBYTECODE="")
        for name in names:
            probe(name, "cold", *addresses)
        for number in range(options.rounds):
            print(f"round {number + 1} of {options.rounds}", file=sys.stderr)
            for kind in options.only or KINDS:
                for name in names[:: -1 if number % 2 else 1]:
                    for metric, value in probe(name, kind, *addresses).items():
                        samples[name][metric].append(value)
    report(samples)


if __name__ == "__main__":
    main()
