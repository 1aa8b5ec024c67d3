"""An approved call runs as it was shown, against what it was asked under."""

from itertools import count

import pytest
from langchain_core.runnables import RunnableConfig
from pydantic import BaseModel, Field, SecretStr

from callgate import Agent, UsageError, policy
from callgate.testing import ScriptedModel, call
from tests.store.bank import approve_all


def paused(tool, asked, store, config=None, **options):
    model = ScriptedModel([asked, "Done."])
    agent = Agent([policy(approval=True)(tool)], model=model, store=store, **options)
    return agent, agent.run("Go", config=config)


def deploy(config: RunnableConfig) -> str:
    """Deploy."""
    return config["configurable"].get("env", "prod")


def test_the_callers_config_survives_a_pause(any_store, engine):
    staging = {"configurable": {"env": "staging"}}
    agent, run = paused(deploy, call("deploy"), any_store, staging, engine=engine)
    assert agent.resume(run.id, approve_all(run)).calls[0].result == "staging"


def test_a_config_that_cannot_be_stored_is_asked_for_again(store):
    config = {"configurable": {"env": "staging", "password": SecretStr("made-up")}}
    agent, run = paused(deploy, call("deploy"), store, config)
    with pytest.raises(UsageError, match="password"):
        agent.resume(run.id, approve_all(run))
    assert agent.resume(run.id, approve_all(run), config=config).calls[0].result == "staging"


def test_the_reviewer_sees_every_default_and_that_is_what_runs(any_store):
    numbers = count()

    class Window(BaseModel):
        minutes: int = 5
        ticket: int = Field(default_factory=lambda: next(numbers))

    def restart(host: str, window: Window, force: bool = True) -> dict:
        """Restart a host."""
        return {"host": host, "window": window.model_dump(), "force": force}

    agent, run = paused(restart, call("restart", host="db1", window={}), any_store)
    shown = run.pending[0].arguments
    assert (shown["force"], shown["window"]["minutes"]) == (True, 5)
    assert agent.resume(run.id, approve_all(run)).calls[0].value == shown


def test_a_default_that_changes_during_the_pause_runs_as_it_was_shown(store):
    def old(host: str, force: bool = False) -> bool:
        """Restart a host."""
        return force

    def new(host: str, force: bool = True) -> bool:
        """Restart a host."""
        return force

    new.__name__ = "old"
    agent, run = paused(old, call("old", host="db1"), store)
    later = agent.replace(tools=[policy(approval=True)(new)])
    assert later.resume(run.id, approve_all(run)).calls[0].value is False


class Note(BaseModel):
    text: str
    number: int = Field(default_factory=count().__next__)


def test_an_answers_default_is_the_same_at_each_load(any_store):
    model = ScriptedModel([call("final_answer", text="Hi")])
    agent = Agent(model=model, store=any_store, output_type=Note)
    run = agent.run("Write")
    assert agent.load(run.id).value == agent.load(run.id).value == run.value
