"""Comparing engines, or whole agents, on one question."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

from langchain_core.tools import BaseTool

from callgate import Agent, EngineName, ModelError, UsageError
from callgate._evals.comparison import Comparison, Fault, ending
from callgate._evals.sandbox import SIMULATED, Sandbox, StandIn, detached
from callgate._seams import Recording, as_template, policy_of, record


def compare(
    agents: Agent | Mapping[str, Agent],
    text: str,
    *,
    context: Mapping[str, Any] | None = None,
    variables: Mapping[str, Any] | None = None,
    fault: Fault | None = None,
) -> Comparison:
    """Show, request by request, how `text` is answered. Nothing is written to a store.

    Args:
        agents: One agent compares the engines: it runs once, tools and all, and the other
            engines are given the same replies and results. Several, by label, each run for
            themselves; only their `read_only` tools really run.
        context: Facts about the caller, as for `Agent.run`.
        variables: Values for the prompt's other fields.
        fault: Give one agent's engines, the stock `AgentExecutor` and the textbook loop a scripted
            reply with this fault. No model is asked, and no tool runs.
    """

    def filled(agent: Agent) -> Agent:
        return agent.replace(prompt=as_template(agent.prompt).partial(**variables or {}))

    if fault is not None:
        from callgate._evals.faults import compare_on_fault

        if not isinstance(agents, Agent):
            raise UsageError("A fault is scripted, so it takes one agent, model and prompt.")
        return compare_on_fault(filled(agents), text, context, fault)
    if isinstance(agents, Agent):
        return _engines(filled(agents), text, context)
    if not isinstance(agents, Mapping) or not agents:
        raise UsageError("compare takes an Agent, or a dict of agents by label.")
    comparison, sandbox = Comparison(requests={}, endings={}, runs={}, seconds={}), Sandbox()
    for label, agent in agents.items():
        try:
            _record(comparison, label, sandbox.of(filled(agent)), text, context)
        except ModelError as error:  # the other sides are still worth seeing
            comparison.endings[label] = f"failed: {error}"
            if error.run:
                comparison.runs[label] = error.run
    return replace(comparison, note=f"Each side ran for itself. {sandbox.note}")


def _engines(agent: Agent, text: str, context: Mapping[str, Any] | None) -> Comparison:
    others = [engine for engine in get_args(EngineName) if engine != agent.engine]
    note = f"The {agent.engine} ran, and the others were given the same replies and results."
    if agent.middleware:
        others, note = [], f"The {agent.engine} ran. The other engines take no middleware."
    comparison = Comparison(requests={}, endings={}, runs={}, seconds={}, note=note)
    agent = detached(agent, _safe_without_a_store)
    recording = _record(comparison, agent.engine, agent, text, context)
    for other in others:
        comparison.requests[other] = []
        run = recording.replay(agent.replace(engine=other), comparison.requests[other])
        comparison.runs[other], comparison.endings[other] = run, ending(run)
    return comparison


def _safe_without_a_store(tool: BaseTool) -> BaseTool:
    """Only the store knows what took effect once for a user, so such a write is simulated."""
    rules = policy_of(tool)
    if rules.once == "user" and not rules.read_only:
        return StandIn.of(tool, lambda _: SIMULATED)
    return tool


def _record(
    into: Comparison, label: str, agent: Agent, text: str, context: Mapping[str, Any] | None
) -> Recording:
    into.requests[label], started = [], time.perf_counter()
    recording = record(agent, text, context, into.requests[label])
    into.runs[label], into.endings[label] = recording.run, ending(recording.run)
    into.seconds[label] = time.perf_counter() - started
    return recording
