"""What long conversations and many tools cost: python -m benchmarks.cost [tools|turns|cpu]

The model is a mock on loopback. It counts four bytes as a token, has a window of 32,000, and bills
a tenth for the messages that a request shares with the beginning of the one before.
"""

import argparse
import asyncio
import json
import statistics
import tempfile
import threading
import time
import warnings
from itertools import takewhile

from langchain.agents import create_agent
from langchain.agents import middleware as mw
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from callgate import Agent, Limits, Store, policy
from tests.gauntlet.server import Call, Failure, Reply, Server

WINDOW = 32_000
CACHED_SHARE = 0.1
SHORTEST_CACHED = 1024


class Mock:
    """Answers each question with one call, after a search if the tool is not on offer."""

    def __init__(self, server):
        self.sizes, self.billed, self.turns, self.changes = [], 0, 0, 0
        self.cpu_clock, self._last = None, []
        url = server.mount(self._answer, record=False).base_url
        self.model = ChatOpenAI(model="gpt-4o", base_url=url, api_key="unused")

    def _answer(self, body, position):
        self.cpu_clock = time.pthread_getcpuclockid(threading.get_ident())
        parts = [json.dumps(part) for part in (body.get("tools"), *body["messages"])]
        self.sizes.append(size := sum(map(len, parts)))
        if size // 4 > WINDOW:
            return Failure(400, f"This model's maximum context length is {WINDOW} tokens.")
        if not body.get("tools"):
            self.billed += size // 4
            return Reply("The customer has asked about many orders.")
        shared = list(
            takewhile(lambda pair: pair[0] == pair[1], zip(parts, self._last, strict=False))
        )
        cached = sum(len(part) for part, _ in shared) // 4
        self.billed += size // 4 - (cached >= SHORTEST_CACHED) * cached * (1 - CACHED_SHARE)
        self.changes += len(shared) < len(self._last)
        self._last, last = parts, body["messages"][-1]
        if "order_status" not in parts[0]:
            return Reply(calls=(Call("tool_search", '{"query": "order status"}', f"c{position}"),))
        if last["role"] == "tool" and last["content"].startswith("Order"):
            self.turns += 1
            return Reply("It is on its way.")
        return Reply(calls=(Call("order_status", f'{{"order": "A{position}"}}', f"c{position}"),))


@policy(read_only=True)
async def order_status(order: str) -> str:
    """Give an order's status."""
    return f"Order {order}: " + "packed, labelled and handed to the carrier. " * 45


def many_tools(count):
    def report(region: str, year: int, include_archived: bool = False) -> str:
        return "Nothing."

    about = "Give the figures of report {} for a region and a year. Use it for questions on sales."
    made = (
        StructuredTool.from_function(report, name=f"report_{n}", description=about.format(n))
        for n in range(count - 1)
    )
    return [order_status, *made]


def ours(mock, tools, **options):
    agent = Agent(tools, model=mock.model, **options)
    return lambda question: agent.arun(question, conversation="1")


def stock(mock, tools, middleware=()):
    graph = create_agent(mock.model, tools, middleware=middleware, checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    return lambda question: graph.ainvoke({"messages": [("user", question)]}, thread)


async def talk(mock, ask, turns):
    """The CPU seconds of each turn, without the mock's own. It ends at the first failure."""

    def cpu():
        return time.process_time() - (time.clock_gettime(mock.cpu_clock) if mock.cpu_clock else 0)

    seconds = []
    for n in range(turns):
        began = cpu()
        try:
            await ask(f"Where is order {n}?")
        except Exception:
            break
        seconds.append(cpu() - began)
    return seconds


def header(*names):
    print(f"| {' | '.join(names)} |\n{'|---' * len(names)}|")


async def tools(server):
    every = many_tools(250)
    header("250 tools", "Largest request, kB", "Requests")
    for build in (ours, stock):
        for search in (False, True):
            mock = Mock(server)
            added = [mw.ToolSearchMiddleware(searchable_tools=[t.name for t in every])] * search
            await talk(mock, build(mock, every, middleware=added), 1)
            name = build.__name__ + ", with tool search" * search
            print(f"| {name} | {max(mock.sizes) / 1000:.1f} | {len(mock.sizes)} |")


async def turns(server):
    def summary(mock):
        sizes = {"trigger": ("tokens", 24_000), "keep": ("messages", 20)}
        return {"middleware": [mw.SummarizationMiddleware(mock.model, **sizes)]}

    header("200 turns", "Answered", "Requests", "New beginnings", "Tokens billed")
    for name, build, options in (
        ("ours", ours, lambda _: {}),
        ("ours, history_tokens=8000", ours, lambda _: {"limits": Limits(history_tokens=8000)}),
        ("ours, with summaries", ours, summary),
        ("stock", stock, lambda _: {}),
        ("stock, with summaries", stock, summary),
    ):
        mock = Mock(server)
        await talk(mock, build(mock, [order_status], **options(mock)), 200)
        print(
            f"| {name} | {mock.turns} | {len(mock.sizes)} | {mock.changes} | {mock.billed:,.0f} |"
        )


async def cpu(server):
    header("history_tokens=4000", "CPU ms, turns 51-150", "Turns 901-1,000", "Ratio")
    with tempfile.TemporaryDirectory() as folder, Store(f"sqlite:///{folder}/runs.db") as store:
        for name, options in {
            "in memory": {},
            "on SQLite": {"store": store, "name": "plain"},
            "on SQLite, with middleware": {"store": store, "middleware": [mw.AgentMiddleware()]},
        }.items():
            mock = Mock(server)
            ask = ours(mock, [order_status], limits=Limits(history_tokens=4000), **options)
            seconds = await talk(mock, ask, 1000)
            early, late = (1000 * statistics.mean(seconds[n : n + 100]) for n in (50, 900))
            print(f"| {name} | {early:.1f} | {late:.1f} | {late / early:.2f} |")


def main():
    cases = {case.__name__: case for case in (tools, turns, cpu)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(cases)}; default: all")
    warnings.simplefilter("ignore")  # tool search says that it is in beta
    with Server() as server, asyncio.Runner() as runner:
        for name in parser.parse_args().cases or cases:
            runner.run(cases[name](server))
            print(flush=True)


if __name__ == "__main__":
    main()
