"""Count the scenarios of tests/gauntlet that each library passes: python -m benchmarks.score"""

import argparse
import asyncio
import multiprocessing
import os
import sys
import tempfile

from benchmarks.contenders import OTHERS, OURS, TUNED, Setup, load
from tests.gauntlet.scenarios import MAX_STEPS, PRICE, PROMPT, SCENARIOS, Outcome, Trace, executions
from tests.gauntlet.server import Server

CHOICES = [*OURS, *OTHERS, *TUNED]
BY_NAME = {scenario.name: scenario for scenario in SCENARIOS}
START_SECONDS = 120
SCENARIO_SECONDS = 9  # shorter than any wait in the scenarios' tools


def shows_history(result):
    """Whether a tool's result shows in the repr of `result`, or of a public attribute of it."""
    public = (getattr(result, name, None) for name in dir(result) if not name.startswith("_"))
    return PRICE in repr(result) or any(PRICE in repr(value) for value in public)


async def attempt(build, scenario, url):
    executions.clear()
    text, error, typed = None, None, False
    setup = Setup(
        url, scenario.tools, MAX_STEPS, scenario.model, scenario.stream, scenario.tool_timeout
    )
    try:
        text, result = await build(setup)(PROMPT)
    except Exception as exception:
        result = exception
        error = f"raised {type(exception).__name__}: {' '.join(str(exception).split())[:110]}"
        package = type(exception).__module__.partition(".")[0]
        typed = package not in {*sys.stdlib_module_names, "pydantic", "pydantic_core"}
    history = scenario.name == "endless_loop" and shows_history(result)
    return Outcome(text, error, history, list(executions), error_is_typed=typed)


def serve(contender, pipe, folder):
    tempfile.tempdir = folder  # a killed process cannot clean up
    build = load(contender)
    silence = os.open(os.devnull, os.O_WRONLY)  # the libraries log each fault that they are dealt
    for stream in (sys.stdout, sys.stderr):
        os.dup2(silence, stream.fileno())
    with asyncio.Runner() as runner:
        while True:
            name, url = pipe.recv()
            pipe.send(runner.run(attempt(build, BY_NAME[name], url)))


class Worker:
    """A contender in a process of its own, so that any hang can be ended."""

    def __init__(self, contender, server):
        self._server, self._folder = server, tempfile.TemporaryDirectory()
        spawn = multiprocessing.get_context("spawn")
        self._pipe, far_end = spawn.Pipe()
        arguments = contender, far_end, self._folder.name
        self._process = spawn.Process(target=serve, args=arguments, daemon=True)
        self._process.start()
        far_end.close()
        # The plainest scenario first, to keep lazy imports out of the others' time.
        if problem := self.play(SCENARIOS[0], START_SECONDS):
            self.close()
            sys.exit(f"{contender} does not run ({problem}). See benchmarks/requirements.txt.")

    @property
    def is_alive(self):
        return self._process.is_alive()

    def play(self, scenario, seconds=SCENARIO_SECONDS):
        """Why the scenario failed, or None."""
        endpoint = self._server.mount(scenario.script)
        try:
            self._pipe.send((scenario.name, endpoint.base_url))
            if self._pipe.poll(seconds):
                return scenario.verdict(Trace(endpoint.requests, self._pipe.recv()))
            problem = f"no result within {seconds} s"
        except (EOFError, ConnectionError):
            problem = "its process ended"
        self.close()
        return problem

    def close(self):
        self._process.kill()
        self._process.join()
        self._folder.cleanup()


def failures(contender, scenarios, server):
    found, worker = {}, None
    for scenario in scenarios:
        if not (worker and worker.is_alive):
            worker = Worker(contender, server)
        if reason := worker.play(scenario):
            found[scenario.name] = reason
    worker.close()
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contenders", nargs="*", help=f"default: {' '.join(CHOICES)}")
    parser.add_argument("--only", action="append", choices=BY_NAME, metavar="SCENARIO")
    options = parser.parse_args()
    if unknown := set(options.contenders) - set(CHOICES):
        parser.error(f"no contender {min(unknown)}. Choose from: {' '.join(CHOICES)}")

    scenarios = [BY_NAME[name] for name in options.only or BY_NAME]
    with Server() as server:
        for contender in options.contenders or CHOICES:
            failed = failures(contender, scenarios, server)
            print(f"{contender}: {len(scenarios) - len(failed)} of {len(scenarios)}")
            for name, reason in failed.items():
                print(f"    {name}: {reason}")
            sys.stdout.flush()


if __name__ == "__main__":
    main()
