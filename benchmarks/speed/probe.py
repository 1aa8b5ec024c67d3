"""One measurement of one contender, in a fresh process. Prints a line of JSON."""

import asyncio
import gc
import json
import sys
import time
from statistics import median

from benchmarks.contenders import Setup, load

ANSWER = "All done."
RESULT = ("A line of a tool result, long enough to be realistic.\n" * 40)[:2048]
AT_ONCE = 200
MOST_STEPS = 110

executions = 0


def lookup_tool(number):
    async def lookup(query: str, limit: int = 5) -> str:
        """Search a catalogue and return the matching entries."""
        global executions
        executions += 1
        return RESULT

    lookup.__name__ = lookup.__qualname__ = f"lookup_{number}"
    return lookup


async def wait(milliseconds: int) -> str:
    """Wait for a while."""
    global executions
    executions += 1
    await asyncio.sleep(milliseconds / 1000)
    return "waited"


async def timed(run, script, calls, runs=1):
    """CPU and wall seconds for that many runs at once, each checked to have done its work.

    The question is the name of the script that the server is to play.
    """

    async def answer():
        text, _ = await run(script)
        return text

    before, cpu, wall = executions, time.process_time(), time.perf_counter()
    answers = await asyncio.gather(*(answer() for _ in range(runs)))
    spent = time.process_time() - cpu, time.perf_counter() - wall
    if set(answers) != {ANSWER} or executions - before != calls * runs:
        raise RuntimeError(f"wrong outcome: {answers[0]!r} after {executions - before} calls")
    return spent


async def measure(contender, kind, url, database):
    # Only the streamed case has reads, which may start early. Other calls are claimed first.
    stream = kind == "streamed"
    tools = [wait] if stream else [lookup_tool(number) for number in range(10)]
    setup = Setup(url, tools, MOST_STEPS, stream=stream, read_only=stream, database=database)
    run = load(contender)(setup)

    if kind == "cold":
        await timed(run, "one", 0)
        return {}  # the parent times this whole process
    if kind == "steps":
        await timed(run, "ten", 9)
        ten = median([(await timed(run, "ten", 9))[0] for _ in range(15)])
        hundred, _ = await timed(run, "hundred", 99)
        return {"CPU ms a step, 10 steps": ten * 100, "CPU ms a step, 100 steps": hundred * 10}
    if kind == "concurrent":
        await timed(run, "three", 2)
        cpu, _ = await timed(run, "three", 2, AT_ONCE)
        return {f"CPU ms a run, {AT_ONCE} at once": cpu / AT_ONCE * 1000}
    if kind == "streamed":
        await timed(run, "streamed", 3)
        return {"Three streamed calls, wall s": (await timed(run, "streamed", 3))[1]}
    return await memory(run)


async def memory(run):
    import psutil

    sizes = {}
    for done in range(20, 10_001, 20):
        await timed(run, "two", 1, 20)
        if done in (2000, 6000, 10_000):
            gc.collect()
            sizes[f"MB after {done:,} runs"] = psutil.Process().memory_info().rss / 1e6
    return sizes


if __name__ == "__main__":
    print(json.dumps(asyncio.run(measure(*sys.argv[1:]))))
