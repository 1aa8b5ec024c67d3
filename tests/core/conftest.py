from contextvars import ContextVar

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook

from callgate import Agent
from callgate.testing import ScriptedModel

# As LangSmith's tracer does, this handler joins every run while the variable is set.
register_configure_hook(ContextVar("watcher", default=None), True, BaseCallbackHandler, "WATCHED")


@pytest.fixture(params=["executor", "loop", "graph", "loop, watched"])
def engine(request, monkeypatch):
    """LangChain's own way of calling a tool is taken only where a callback listens."""
    name, _, watched = request.param.partition(", ")
    if watched:
        monkeypatch.setenv("WATCHED", "true")
    return name


@pytest.fixture
def scripted(engine):
    """Builds an agent, on each engine in turn, whose model plays the given replies."""

    def build(tools, replies, **options):
        return Agent(tools=tools, model=ScriptedModel(replies), engine=engine, **options)

    return build


@pytest.fixture
def ran():
    """Where a test's tools record that they ran."""
    return []
