import asyncio

import pytest
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool

from callgate import Agent, load_model, policy
from callgate._models.backend import Backend
from callgate._models.request import Request
from tests.models.wire import Wire

KEY = "made-up-key-0123456789"


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("callgate._models.faults.FIRST_WAIT", 0.001)


@pytest.fixture
def serve():
    """Starts servers that give these answers."""
    started = []

    def start(*answers):
        started.append(Wire(answers))
        return started[-1]

    yield start
    for server in started:
        server.shutdown()
        server.server_close()


def model_at(server, spec="compatible:m", **options):
    url = server.root if spec.startswith(("anthropic", "azure")) else server.url
    return load_model(spec, base_url=url, api_key=KEY, **options)


def ask(model, /, *messages, listener=None, fallback=None, **fields):
    """One request, with no run around it to recover from what it raises."""
    request = Request(
        messages=messages or [HumanMessage("Hello")],
        **{"tools": [], "tool_choice": None, "parallel_tool_calls": True, "taken_ids": set()}
        | fields,
    )
    backend = model if isinstance(model, Backend) else Backend(model, fallback=fallback)
    return asyncio.run(backend.ask(request, config={}, listener=listener))


class Desk:
    """Three tools, a record of what ran, and a way to run an agent that has them."""

    def __init__(self, engine, stream):
        self.engine, self.stream = engine, stream
        self.ran, self.events = [], []

        @tool
        def pay(amount: int) -> str:
            """Pay an amount."""
            self.ran.append(("pay", amount))
            return f"paid {amount}"

        @tool
        def list_shops() -> str:
            """List the shops."""
            self.ran.append(("list_shops",))
            return "north, south"

        @policy(read_only=True)
        @tool
        def get_order(number: str) -> str:
            """Look an order up."""
            self.ran.append(("get_order", number))
            return f"order {number} is shipped"

        self.tools = [pay, list_shops, get_order]

    def agent(self, model, **settings):
        model = model_at(model) if isinstance(model, Wire) else model
        return Agent(self.tools, model=model, engine=self.engine, **settings)

    def run(self, agent, text="Hello", **options):
        """`agent` may be just a model, or just its server."""
        agent = agent if isinstance(agent, Agent) else self.agent(agent)
        if not self.stream:
            return agent.run(text, **options)
        *self.events, run = agent.stream(text, **options)
        return run


@pytest.fixture(params=["executor", "loop"])
def engine(request):
    """The engines share one backend, and the gauntlet runs on them all."""
    return request.param


@pytest.fixture
def desk(engine):
    """Plain on one engine and streamed on the other. The gauntlet has all four pairings."""
    return Desk(engine, stream=engine == "loop")


@pytest.fixture
def streaming_desk(engine):
    return Desk(engine, stream=True)
