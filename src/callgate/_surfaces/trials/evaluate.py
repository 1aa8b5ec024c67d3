"""Running a suite's conversations, and summing up how a model did."""

import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.language_models import BaseChatModel

from callgate._agent import Agent
from callgate._core.errors import ModelError
from callgate._core.records import Run
from callgate._models.backend import Backend
from callgate._models.loading import load_model
from callgate._surfaces.trials.judge import problems
from callgate._surfaces.trials.sandbox import sandboxed
from callgate._surfaces.trials.suite import Conversation


@dataclass
class Attempt:
    """One conversation, played once."""

    name: str
    runs: list[Run] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    seconds: float = 0.0


def with_models(agent: Agent, specs: Sequence[str] | None) -> dict[str, Agent]:
    """The agent with each model, by name. Loading them first finds a missing key at once."""
    agents = {}
    chosen: Sequence[Any] = specs or [agent.model]
    for spec in chosen:
        model = spec if isinstance(spec, BaseChatModel) else load_model(spec)
        name = spec if isinstance(spec, str) else ":".join(Backend(model).identities[0])
        agents[name] = agent.replace(model=model)
    return agents


def play(agent: Agent, conversation: Conversation, context: Mapping[str, Any]) -> Attempt:
    agent = sandboxed(agent, conversation.results)
    attempt, key, started = Attempt(conversation.title), uuid.uuid4().hex, time.perf_counter()
    for number, turn in enumerate(conversation.turns, 1):
        where = f"turn {number}: " if len(conversation.turns) > 1 else ""
        try:
            run = agent.run(turn.ask, context=context, conversation=key)
        except ModelError as error:
            if error.run is None:  # the model cannot be set up, so no conversation could pass
                raise
            attempt.runs.append(error.run)
            attempt.problems.append(f"{where}the model failed: {error}")
            break
        attempt.runs.append(run)
        attempt.problems += [where + problem for problem in problems(turn, run)]
    attempt.seconds = time.perf_counter() - started
    return attempt


def report(model: str, attempts: Sequence[Attempt]) -> dict[str, Any]:
    """Totals over the attempts, and each of them. A total is `None` if any part is unknown."""
    passed = sum(not attempt.problems for attempt in attempts)
    return {
        "model": model,
        "passed": passed,
        "total": len(attempts),
        "pass_rate": passed / len(attempts),
        **_totals(attempts),
        "conversations": [_details(attempt) for attempt in attempts],
    }


def _details(attempt: Attempt) -> dict[str, Any]:
    return {
        "name": attempt.name,
        "passed": not attempt.problems,
        "problems": attempt.problems,
        **_totals([attempt]),
        "calls": [
            {"name": call.name, "arguments": call.arguments, "outcome": call.outcome}
            for run in attempt.runs
            for call in run.calls
        ],
        "answers": [run.output for run in attempt.runs],
    }


def _totals(attempts: Sequence[Attempt]) -> dict[str, Any]:
    usages = [run.usage for attempt in attempts for run in attempt.runs]
    return {
        "steps": sum(usage.requests for usage in usages),
        "seconds": round(sum(attempt.seconds for attempt in attempts), 3),
        "tokens": _known_sum(usage.total_tokens for usage in usages),
        "cost": _known_sum(usage.cost for usage in usages),
    }


def _known_sum(parts: Iterable[Any]) -> Any:
    values = list(parts)
    return None if None in values else sum(values)
