import os
import runpy

import pytest
from typer.testing import CliRunner

from callgate import cli
from tests.batch.rig import CLERK, TEMPORAL, Model, Office, results, temporal_server


@pytest.fixture
def office(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Model() as model, Office(tmp_path, model) as office:
        yield office


@pytest.fixture
def clerk(office, monkeypatch):
    """Runs one of the clerk's commands in this process. Keywords change the agent."""

    def run(*arguments, default_context=None, **changes):
        for name, value in office.settings.items():
            monkeypatch.setenv(name, value)
        agent = runpy.run_path(str(CLERK))["agent"].replace(**changes)
        app = cli(agent, default_context=default_context)
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    return run


@pytest.fixture
def batch(clerk):
    def run(*arguments, **changes):
        ended = clerk("batch", *arguments, **changes)
        ended.results = results(ended.stdout)
        ended.statuses = [result["status"] for result in ended.results]
        ended.outputs = [result["output"] for result in ended.results]
        return ended

    return run


@pytest.fixture(scope="session")
def temporal_address():
    if TEMPORAL is None:
        reason = "Temporal's dev server is not installed. Run .ci/temporal"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with temporal_server() as server:
        yield server.address
