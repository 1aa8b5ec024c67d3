"""What every part of one run shares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import NAMESPACE_OID, uuid5

from langchain_core.callbacks import Callbacks
from langchain_core.runnables import RunnableConfig

from callgate._core.ledger import SavedCall, SavedRun
from callgate._core.policy import Context
from callgate._core.records import Limits
from callgate._gate.admit import Gate
from callgate._run.journal import Journal
from callgate._run.observer import Observer


@dataclass(frozen=True, kw_only=True)
class Scope:
    journal: Journal
    gate: Gate
    limits: Limits
    parallel: bool
    context: Context
    config: RunnableConfig
    observer: Observer

    @property
    def run(self) -> SavedRun:
        return self.journal.run

    @property
    def deadline(self) -> float:
        """When `Limits.seconds` runs out, on the monotonic clock."""
        return self.journal.began + (self.limits.seconds or math.inf)

    def config_under(self, callbacks: Callbacks) -> RunnableConfig:
        """The caller's config, nested under an engine's own callbacks if it has any."""
        config = self.config.copy()
        config.pop("run_id", None)  # these two name the whole run, not each part of it
        config.pop("run_name", None)
        if callbacks is not None:
            config["callbacks"] = callbacks
        return config

    def tool_config(self, call: SavedCall, callbacks: Callbacks) -> RunnableConfig:
        config = self.config_under(callbacks)
        config["configurable"] = {
            **config.get("configurable", {}),
            "context": self.context,
            "idempotency_key": str(uuid5(NAMESPACE_OID, f"{self.run.id}/{call.id}")),
        }
        return config

    async def save_and_report(self, calls: Sequence[SavedCall]) -> None:
        if calls:
            await self.journal.save(*calls)
            self.report(calls)

    def report(self, calls: Sequence[SavedCall]) -> None:
        for call in calls:
            if call.result is not None:
                self.observer.finished(call)
