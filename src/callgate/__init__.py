"""LangChain tool-calling agents in which every call passes one gate."""

from typing import TYPE_CHECKING

from callgate._core.events import (
    CallFinished,
    CallStarted,
    Event,
    ReasoningDelta,
    ReplyDiscarded,
    SubAgentDelta,
    TextDelta,
)
from callgate._core.records import (
    Approve,
    Call,
    Decision,
    Decline,
    EngineName,
    Limits,
    Price,
    Reason,
    Run,
    Status,
    Usage,
)
from callgate._core.results import Outcome
from callgate._errors import (
    CallgateError,
    MiddlewareError,
    ModelError,
    OutcomeUnknownError,
    RunNotFoundError,
    StoreError,
    ToolError,
    UsageError,
)
from callgate._util.imports import lazy as _lazy

if TYPE_CHECKING:
    from callgate._agent import Agent
    from callgate._cli.app import cli
    from callgate._core.policy import context, conversation_id, idempotency_key, policy, run_id
    from callgate._evals.compare import compare
    from callgate._evals.comparison import Comparison
    from callgate._evals.evaluate import evaluate
    from callgate._evals.evaluation import Evaluation
    from callgate._middleware.gate import GateMiddleware
    from callgate._models.loading import load_model
    from callgate._run.handle import Handle
    from callgate._service.app import asgi
    from callgate._service.site import Card, InboxItem, KnownDocument, Site, Source
    from callgate._sources.mcp_client import MCPTools, mcp_tools
    from callgate._sources.openapi import openapi_tools
    from callgate._store.database import Database
    from callgate._store.stats import Stats
    from callgate._store.store import PausedRun, Store
    from callgate._util.hosts import is_loopback
    from callgate._util.mail import Mailer
    from callgate._util.projects import data_folder
    from callgate._util.text import unaccented

# Imported on first use, so that a program pays only for the libraries that it needs.
_LAZY = {
    "_agent": "Agent",
    "_cli.app": "cli",
    "_core.policy": "context conversation_id idempotency_key policy run_id",
    "_evals.compare": "compare",
    "_evals.comparison": "Comparison",
    "_evals.evaluate": "evaluate",
    "_evals.evaluation": "Evaluation",
    "_middleware.gate": "GateMiddleware",
    "_models.loading": "load_model",
    "_run.handle": "Handle",
    "_service.app": "asgi",
    "_service.site": "Card InboxItem KnownDocument Site Source",
    "_sources.mcp_client": "MCPTools mcp_tools",
    "_sources.openapi": "openapi_tools",
    "_store.database": "Database",
    "_store.stats": "Stats",
    "_store.store": "PausedRun Store",
    "_util.hosts": "is_loopback",
    "_util.mail": "Mailer",
    "_util.projects": "data_folder",
    "_util.text": "unaccented",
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
    "Database",
    "Decision",
    "Decline",
    "EngineName",
    "Evaluation",
    "Event",
    "GateMiddleware",
    "Handle",
    "InboxItem",
    "KnownDocument",
    "Limits",
    "MCPTools",
    "Mailer",
    "MiddlewareError",
    "ModelError",
    "Outcome",
    "OutcomeUnknownError",
    "PausedRun",
    "Price",
    "Reason",
    "ReasoningDelta",
    "ReplyDiscarded",
    "Run",
    "RunNotFoundError",
    "Site",
    "Source",
    "Stats",
    "Status",
    "Store",
    "StoreError",
    "SubAgentDelta",
    "TextDelta",
    "ToolError",
    "Usage",
    "UsageError",
    "asgi",
    "cli",
    "compare",
    "context",
    "conversation_id",
    "data_folder",
    "evaluate",
    "idempotency_key",
    "is_loopback",
    "load_model",
    "mcp_tools",
    "openapi_tools",
    "policy",
    "run_id",
    "unaccented",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # a type checker would take any misspelt name for an export
    __getattr__ = _lazy(globals(), _LAZY)
