"""LangChain tool-calling agents in which every call passes one gate."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from callgate._core.errors import (
    CallgateError,
    ModelError,
    OutcomeUnknownError,
    RunNotFoundError,
    StoreError,
    ToolError,
    UsageError,
)
from callgate._core.events import CallFinished, CallStarted, Event, ReplyDiscarded, TextDelta
from callgate._core.imports import without_collecting as _without_collecting
from callgate._core.records import (
    Approve,
    Call,
    Decision,
    Decline,
    Limits,
    Price,
    Reason,
    Run,
    Status,
    Usage,
)
from callgate._core.results import Outcome

if TYPE_CHECKING:
    from callgate._agent import Agent
    from callgate._core.policy import context, conversation_id, idempotency_key, policy, run_id
    from callgate._models.loading import load_model
    from callgate._run.handle import Handle
    from callgate._sources.mcp_client import MCPTools, mcp_tools
    from callgate._sources.openapi import openapi_tools
    from callgate._store.stats import Stats
    from callgate._store.store import PausedRun, Store
    from callgate._surfaces.cli.app import cli
    from callgate._surfaces.http.app import asgi
    from callgate._surfaces.http.site import Card, InboxItem, Site, Source
    from callgate._surfaces.trials.compare import compare
    from callgate._surfaces.trials.comparison import Comparison
    from callgate._surfaces.trials.evaluate import evaluate
    from callgate._surfaces.trials.evaluation import Evaluation

# Imported on first use, so that a program pays only for the libraries that it needs.
_LAZY = {
    "Agent": "_agent",
    "Card": "_surfaces.http.site",
    "Comparison": "_surfaces.trials.comparison",
    "Evaluation": "_surfaces.trials.evaluation",
    "Handle": "_run.handle",
    "InboxItem": "_surfaces.http.site",
    "MCPTools": "_sources.mcp_client",
    "PausedRun": "_store.store",
    "Site": "_surfaces.http.site",
    "Source": "_surfaces.http.site",
    "Stats": "_store.stats",
    "Store": "_store.store",
    "asgi": "_surfaces.http.app",
    "cli": "_surfaces.cli.app",
    "compare": "_surfaces.trials.compare",
    "context": "_core.policy",
    "conversation_id": "_core.policy",
    "evaluate": "_surfaces.trials.evaluate",
    "idempotency_key": "_core.policy",
    "load_model": "_models.loading",
    "mcp_tools": "_sources.mcp_client",
    "openapi_tools": "_sources.openapi",
    "policy": "_core.policy",
    "run_id": "_core.policy",
}

__all__ = [
    "Agent",
    "Approve",
    "Call",
    "CallFinished",
    "CallStarted",
    "CallgateError",
    "Card",
    "Comparison",
    "Decision",
    "Decline",
    "Evaluation",
    "Event",
    "Handle",
    "InboxItem",
    "Limits",
    "MCPTools",
    "ModelError",
    "Outcome",
    "OutcomeUnknownError",
    "PausedRun",
    "Price",
    "Reason",
    "ReplyDiscarded",
    "Run",
    "RunNotFoundError",
    "Site",
    "Source",
    "Stats",
    "Status",
    "Store",
    "StoreError",
    "TextDelta",
    "ToolError",
    "Usage",
    "UsageError",
    "asgi",
    "cli",
    "compare",
    "context",
    "conversation_id",
    "evaluate",
    "idempotency_key",
    "load_model",
    "mcp_tools",
    "openapi_tools",
    "policy",
    "run_id",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # a type checker would take any misspelt name for an export

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'callgate' has no attribute {name!r}")
        with _without_collecting():
            globals()[name] = getattr(_import_module(f"callgate.{_LAZY[name]}"), name)
        return globals()[name]
