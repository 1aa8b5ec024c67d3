"""CPU a run, and memory with 1,000 open streams, of the service and pydantic-ai's AG-UI adapter.

    python -m benchmarks.service {cpu,memory} [--peer PYTHON] [--postgres URL]

PYTHON has `pydantic-ai-slim[openai,ag-ui]` and `uvicorn`. URL names an empty database.
"""

import argparse
import asyncio
import json
import os
import secrets
import socket
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import aiohttp
import jwt
import psutil

from benchmarks.service import servers

STREAMS, RUNS, AT_ONCE, ROUNDS = 1000, 100, 25, 3
SECRET = secrets.token_hex(32)
SETTINGS = {
    "CALLGATE_SECRET": SECRET,
    "CALLGATE_ADDRESS_RATE": "100000",
    "CALLGATE_DAILY_COST": "1000",
    "CALLGATE_SILENCE_SECONDS": "600",  # the first streams are held until the last has begun
    "OPENAI_API_KEY": "unused",
    "PYDANTIC_AI_NO_BANNER": "1",
}


@contextmanager
def started(python, kind, *urls):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [python, servers.__file__, kind, str(port), *urls]
    process = subprocess.Popen(command, env=os.environ | SETTINGS)
    try:
        while process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.2)
        else:
            sys.exit(f"The {kind} server did not start.")
        yield psutil.Process(process.pid), f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


async def ask(session, url, speaking=None):
    name = secrets.token_hex(8)
    token = jwt.encode({"sub": name, "exp": time.time() + 3600}, SECRET)
    message = {"id": name, "role": "user", "content": "How much is the lamp?"}
    body = {"threadId": name, "runId": name, "messages": [message]}
    body |= {"tools": [], "context": [], "state": {}, "forwardedProps": {}}
    events = []
    headers = {"Authorization": f"Bearer {token}"}
    async with session.post(f"{url}/agui", json=body, headers=headers) as response:
        response.raise_for_status()
        async for line in response.content:
            if line.startswith(b"data: "):
                events.append(json.loads(line[6:]))
                if speaking is not None and events[-1]["type"] == "TEXT_MESSAGE_CONTENT":
                    speaking.add(name)
    text = "".join(e["delta"] for e in events if e["type"] == "TEXT_MESSAGE_CONTENT")
    assert (events[-1]["type"], len(text.split())) == ("RUN_FINISHED", servers.WORDS), events[-1]
    assert sum(event["type"] == "TOOL_CALL_RESULT" for event in events) == 1


async def cpu_ms(session, process, url, runs):
    async def customer():
        for _ in range(runs // AT_ONCE):
            await ask(session, url)

    before = sum(process.cpu_times()[:2])
    await asyncio.gather(*(customer() for _ in range(AT_ONCE)))
    return (sum(process.cpu_times()[:2]) - before) * 1000 / runs


async def megabytes(session, process, url, model_url):
    """Resident memory at a moment when every stream is in the middle of its answer."""
    speaking = set()
    await session.get(f"{model_url}/hold")
    streams = asyncio.gather(*(ask(session, url, speaking) for _ in range(STREAMS)))
    while len(speaking) < STREAMS and not streams.done():
        await asyncio.sleep(0.1)
    resident = process.memory_info().rss / 1e6
    await session.get(f"{model_url}/free")
    await streams
    return resident


async def compare_cpu(session, servers_by_name):
    times = {name: [] for name in servers_by_name}
    for runs in [AT_ONCE, *[RUNS] * ROUNDS]:  # the first warms up
        for name, server in servers_by_name.items():
            times[name].append(await cpu_ms(session, *server, runs))
    for name, (_, *rounds) in times.items():
        spread = f"{min(rounds):.1f} to {max(rounds):.1f}"
        print(f"{name:22} {statistics.median(rounds):5.1f} CPU ms a run ({spread})")


async def main(measure, peer, postgres):
    contenders = {"executor": (sys.executable, "executor", ["compatible"])}
    if postgres:
        contenders["executor, PostgreSQL"] = sys.executable, "executor", ["compatible", postgres]
    if measure == "cpu":
        contenders["loop"] = sys.executable, "loop", ["compatible"]
        contenders["executor, OpenAI's SDK"] = sys.executable, "executor", ["openai"]
    if peer:
        contenders["pydantic-ai"] = peer, "pydantic-ai", []
    connector = aiohttp.TCPConnector(limit=0)
    timeout = aiohttp.ClientTimeout(total=600)
    async with aiohttp.ClientSession(connector=connector, timeout=timeout) as session:
        with ExitStack() as stack:
            _, model_url = stack.enter_context(started(sys.executable, "model"))
            running = {
                name: stack.enter_context(started(python, kind, f"{model_url}/v1", *more))
                for name, (python, kind, more) in contenders.items()
            }
            if measure == "cpu":
                await compare_cpu(session, running)
                return
            for name, server in running.items():
                resident = await megabytes(session, *server, model_url)
                print(f"{name:22} {resident:4.0f} MB with {STREAMS} open streams", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["cpu", "memory"])
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--postgres", metavar="URL")
    servers.allow_many_connections()
    asyncio.run(main(**vars(parser.parse_args())))
