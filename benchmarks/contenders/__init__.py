"""The loops that are scored and timed. Each is a function from a `Setup` to an async `run`.

`await run(question)` gives the final text and the library's own result, and lets exceptions out.
A module imports its library and no other, so that a cold start is that library's alone.
"""

import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

OURS = {
    "loop": "ours.loop",
    "executor": "ours.executor",
    "graph": "ours.graph",
    "gated_create_agent": "create_agent.gated",
    "loop_openai": "ours.loop_on_openai",
    "executor_openai": "ours.executor_on_openai",
}
LIBRARIES = ["sdk_loop", "stock_executor", "create_agent", "pydantic_ai", "openai_agents", "agno"]
OTHERS = {name: f"{name}.default" for name in LIBRARIES}
TUNED = {f"{name}_tuned": f"{name}.tuned" for name in LIBRARIES}
STORED = {"create_agent_stored": "create_agent.stored", "loop_stored": "ours.stored"}
CONTENDERS = OURS | OTHERS | TUNED | STORED

_NO_TELEMETRY = {
    "AGNO_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


class Setup(NamedTuple):
    base_url: str
    tools: Sequence[Callable]
    """Plain typed functions with docstrings, sync or async."""
    max_steps: int
    model: str = "gpt-4o"
    stream: bool = False
    tool_timeout: float | None = None
    read_only: bool = False
    """Whether the tools are free of effects, for a library that can be told so."""
    database: str | None = None


def load(name):
    """Switch telemetry and proxies off in this process, and import a contender."""
    os.environ.update(_NO_TELEMETRY)
    for proxy in [key for key in os.environ if key.lower().endswith("_proxy")]:
        del os.environ[proxy]
    module, function = CONTENDERS[name].split(".")
    if module == "openai_agents":
        # It is imported as `agents`, and so is a folder at this repository's root.
        sys.path.sort(key=lambda folder: Path(folder, "benchmarks", "contenders").is_dir())
    return getattr(import_module(f"{__name__}.{module}"), function)
