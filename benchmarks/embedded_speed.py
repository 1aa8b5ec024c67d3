"""Plays a file of conversations in a warm process, and reports score, turn time and memory.

    python benchmarks/embedded_speed.py FILE.yaml [--agent safari] [--model SPEC] [--part 0:10]
        [--threads N]

It prints every call and answer, since the file's checks cannot tell if a sentence is sound.
"""

import argparse
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from statistics import median

import psutil
import yaml

from callgate import evaluate, load_model


def watch_memory(samples):
    own = psutil.Process()
    while True:
        with suppress(psutil.Error):
            samples.append(sum(each.memory_info().rss for each in [own, *own.children()]))
        time.sleep(1)


def play(agent, suite, conversation):
    """Whether it passed, and the seconds of each turn."""
    marks = [time.monotonic()]

    def show(case, run):
        marks.append(time.monotonic())
        print(f"> {case['ask']}  ({marks[-1] - marks[-2]:.1f} s)")
        for call in run.calls:
            print(f"  {call.name} {call.arguments}: {call.outcome}")
        print(f"  {run.output or run.status}", flush=True)

    results = suite.get("results", {}) | conversation.get("results", {})
    cases = [conversation | {"results": results}]
    [row] = evaluate(agent, cases, context=suite.get("context"), scorer=show).rows
    print("right" if row["passed"] else f"WRONG: {'; '.join(row['problems'])}", end="\n\n")
    return row["passed"], [marks[n] - marks[n - 1] for n in range(1, len(marks))]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--agent", default="shop")
    parser.add_argument("--model", default="local")
    parser.add_argument("--part", default=":", help="a slice of the conversations")
    parser.add_argument("--threads", type=int, help="for the embedded model")
    options = parser.parse_args()

    suite = yaml.load(options.file.read_text(encoding="utf-8"), yaml.BaseLoader)
    span = slice(*(int(end) if end else None for end in options.part.split(":")))
    model = load_model(options.model, threads=options.threads) if options.threads else options.model
    agent = import_module(f"agents.{options.agent}").agent.replace(model=model)
    memory, started = [], time.monotonic()
    threading.Thread(target=watch_memory, args=[memory], daemon=True).start()
    agent.warm()
    print(f"Warm after {time.monotonic() - started:.0f} s.\n", flush=True)

    plays = [play(agent, suite, conversation) for conversation in suite["conversations"][span]]
    turns = [seconds for _, turns in plays for seconds in turns]
    print(f"{sum(passed for passed, _ in plays)} of {len(plays)} right")
    print(f"{len(turns)} turns: median {median(turns):.1f} s, longest {max(turns):.1f} s")
    print(f"peak memory {max(memory) / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
