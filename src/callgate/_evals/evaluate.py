"""Playing conversations on several models, and scoring them."""

import math
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from inspect import iscoroutine
from typing import Any, TypeAlias

from langchain_core.runnables import Runnable

from callgate import Agent, Call, ModelError, Run, Store, UsageError, load_model
from callgate._evals.evaluation import Evaluation, Row, mean, totals
from callgate._evals.judge import problems
from callgate._evals.sandbox import Sandbox, first_model, tool_names
from callgate._evals.suite import Cases, Conversation, Suite, Turn, read_suite
from callgate._seams import FINAL_ANSWER, model_name
from callgate._util.background import wait

Model: TypeAlias = Runnable[Any, Any] | str
Models: TypeAlias = Sequence[Model] | Mapping[str, Model]
Scorer: TypeAlias = Callable[[dict[str, Any], Run], Any]

_ALL = 1_000_000


def evaluate(
    agent: Agent,
    cases: Cases,
    *,
    models: Models | None = None,
    scorer: Scorer | None = None,
    context: Mapping[str, Any] | None = None,
    repeat: int = 1,
) -> Evaluation:
    """Play `cases` on each model. Only `read_only` tools really run, and nothing is stored.

    Args:
        cases: The path of a YAML file, or a list of its conversations: dicts, or bare questions.
        models: Names or chat models, in a list or by label. Default: the agent's own.
        scorer: `scorer(case, run)`, sync or async, for each turn. `case` has the turn's `ask` and
            `expected`. It returns a number or a bool, or `None` for no score. `False`, 0 or an
            exception fails the turn.
        context: Facts about the caller. They go over the file's, and under a conversation's.
        repeat: Plays of each conversation.
    """
    if not isinstance(agent, Agent):
        raise UsageError("evaluate takes an Agent, and then the cases.")
    if scorer is not None and not callable(scorer):
        raise UsageError("scorer must be a function of (case, run).")
    if not isinstance(repeat, int) or repeat < 1:
        raise UsageError(f"repeat must be a whole number above 0, not {repeat!r}.")
    if not isinstance(context, Mapping | None):
        raise UsageError('The context must be a mapping, such as {"user": "ann@example.com"}.')
    suite = suite_for(agent, cases)
    for conversation in suite.conversations:
        conversation.context = {**suite.context, **(context or {}), **conversation.context}
    return evaluate_all(agent, suite.conversations * repeat, models, scorer)


def suite_for(agent: Agent, cases: Cases) -> Suite:
    names = [*tool_names(agent), *([FINAL_ANSWER] if agent.output_type else [])]
    return read_suite(cases, dict.fromkeys(names), may_add_tools=bool(agent.middleware))


def evaluate_all(
    agent: Agent,
    conversations: Sequence[Conversation],
    models: Models | None,
    scorer: Scorer | None = None,
    tell: Callable[[int, Row], None] = lambda number, row: None,
) -> Evaluation:
    """`tell` gets each play as it ends, with its number among its model's."""
    rows, sandbox = [], Sandbox()
    for label, model in _loaded(models or [agent.model]).items():
        for number, conversation in enumerate(conversations, 1):
            player = sandbox.of(agent.replace(model=model), conversation.results)
            with Store("sqlite://") as store:  # in memory, so that no play knows of another
                played = _play(player.replace(store=store), store, conversation, scorer)
            rows.append({"model": label, **played})
            tell(number, rows[-1])
    return Evaluation(rows=rows, note=sandbox.note)


def _loaded(models: Any) -> dict[str, Model]:
    """By label. Loading them all first finds a missing key at once."""
    if isinstance(models, Mapping):
        labelled = [*models.items()]
    else:
        listed = models if isinstance(models, list | tuple) else [models]
        labelled = [(None, model) for model in listed]
    loaded: dict[str, Model] = {}
    for given, spec in labelled:
        spec = first_model(spec)
        model = load_model(spec) if isinstance(spec, str | None) else spec
        identity = model_name(model)
        label = str(given or (spec if isinstance(spec, str) else identity))
        loaded[f"{label} #{len(loaded) + 1}" if label in loaded else label] = model
    return loaded


def _play(agent: Agent, store: Store, conversation: Conversation, scorer: Scorer | None) -> Row:
    runs: list[Run] = []
    calls: list[Call] = []
    found: list[str] = []
    scores: list[float | None] = []
    seconds, several = 0.0, len(conversation.turns) > 1
    options: dict[str, Any] = {"context": conversation.context, "variables": conversation.variables}
    options["conversation"] = uuid.uuid4().hex if several else None
    for number, turn in enumerate(conversation.turns, 1):
        started, failure = time.perf_counter(), None
        try:
            run = agent.run(turn.ask, **options)
            while decisions := _decisions(turn, run):
                run = agent.resume(run.id, decisions, context=conversation.context)
        except ModelError as error:
            if error.run is None:  # the model cannot be set up, so no conversation could pass
                raise
            run, failure = error.run, f"the model failed: {error}"
        seconds += time.perf_counter() - started
        made = list(_calls(store, run))
        wrong = [failure] if failure else list(problems(turn, replace(run, calls=made)))
        if scorer:
            score, complaints = (0.0, []) if failure else _score(scorer, turn, run)
            scores.append(score)
            wrong += complaints
        runs.append(run)
        calls += made
        found += [f"turn {number}: {each}" if several else each for each in wrong]
        if failure:
            break
    return {
        "name": conversation.title,
        "passed": not found,
        "score": mean(scores),
        "problems": found,
        **totals(runs, seconds),
        "calls": [{"name": c.name, "arguments": c.arguments, "outcome": c.outcome} for c in calls],
        "answers": [run.output for run in runs],
        "runs": runs,
    }


def _decisions(turn: Turn, run: Run) -> dict[str, bool]:
    named = (call for call in run.pending if call.name in (*turn.approve, *turn.decline))
    return {call.id: call.name in turn.approve for call in named if run.status == "paused"}


def _calls(store: Store, run: Run) -> Iterator[Call]:
    """A run's own calls and then its sub-agents', under ids that are unique among them all."""
    own = {asked["id"] for each in run.messages for asked in getattr(each, "tool_calls", ())}
    yield from (replace(call, id=f"{run.id}/{call.id}") for call in run.calls if call.id in own)
    for child in reversed(store.runs(parent=run.id, limit=_ALL)):
        yield from _calls(store, child)


def _score(scorer: Scorer, turn: Turn, run: Run) -> tuple[float | None, list[str]]:
    """The score, and the problem that it amounts to, if any."""
    try:
        given = scorer(turn.model_dump(), run)
        given = wait(given) if iscoroutine(given) else given
    except Exception as error:  # such as `run.calls[0]` where no call was made
        return 0.0, [f"the scorer raised {error!r}"]
    if given is None:
        return None, []
    if not hasattr(given, "__float__") or not math.isfinite(given):
        raise UsageError(f"A scorer returns a number, a bool or None, not {given!r:.100}.")
    return float(given), [] if given else [f"the scorer gave {given}"]
