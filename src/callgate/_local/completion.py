"""The completion requests that make up one reply, and their token counts."""

import math
import re
import threading
from collections.abc import Generator, Iterator
from functools import partial
from typing import Any

from callgate import ModelError
from callgate._local import prefixes
from callgate._local.server import Server

_LOOP = re.compile(r"(.{1,30})\1{2,}.{0,29}", re.DOTALL)
_LOOP_CHARS = 100


class CancelledError(Exception):
    """Nobody waits for this reply any more."""


class Completer:
    def __init__(
        self, server: Server, cancelled: threading.Event, settings: dict[str, Any]
    ) -> None:
        self.server = server
        self._cancelled = cancelled
        self._settings = settings
        # With slot -1, llama.cpp saves its present conversation and loads the cached one that is
        # nearest to the prompt. Only a reply's first request needs that.
        self._slot = -1
        self.input_tokens = self.output_tokens = 0
        self.cut_off = False
        """Whether the last text ran into the token limit, or into a loop."""
        self.stopped_at = ""
        """The stop string that ended the last text, if one did."""

    def load_prefix(self, prefix: str) -> None:
        """Puts the start of a prompt in the slot: from disk, or computed and then saved there."""
        name = prefixes.name_of(f"{self.server.identity}\n{prefix}")
        if prefix and self.server.prefix_in_slot != name:
            self.probabilities("\n")  # has llama.cpp save the conversation that is in the slot
            if not (prefixes.use(name) and self._slot_action("restore", name)):
                list(self._events({"prompt": prefix, "n_predict": 0}))
                prefixes.save(name, partial(self._slot_action, "save"))
        self.server.prefix_in_slot, self._slot = name, -1

    def write(self, prompt: str, stop: str = "", **options: Any) -> Generator[str, None, None]:
        body = self._settings | {"prompt": prompt} | options
        body["stop"] = [*body["stop"], stop] if stop else []
        text, before = "", self.output_tokens
        for event in self._events(body):
            text += event["content"]
            tail = text[-_LOOP_CHARS:]
            looping = len(tail) == _LOOP_CHARS and _LOOP.fullmatch(tail) and tail not in prompt
            self.output_tokens = before + event["tokens_predicted"]
            self.cut_off = event.get("stop_type") == "limit" or bool(looping)
            self.stopped_at = event.get("stopping_word", "")
            if looping:
                return
            if event["content"]:
                yield event["content"]

    def probabilities(self, prompt: str, *texts: str) -> list[float]:
        """For each text, the probability that the model goes on with its first token."""
        likeliest = {
            token["id"]: math.exp(token["logprob"])
            for event in self._events({"prompt": prompt, "n_predict": 1, "n_probs": 20})
            for position in event.get("completion_probabilities", ())
            for token in position["top_logprobs"]
        }
        tokens = (self.server.post("/tokenize", {"content": text})["tokens"] for text in texts)
        return [likeliest.get(each[0], 0) if each else 0 for each in tokens]

    def _events(self, body: dict[str, Any]) -> Iterator[dict[str, Any]]:
        slot, self._slot = self._slot, 0
        for event in self.server.complete(body | {"id_slot": slot}):
            if self._cancelled.is_set():
                raise CancelledError
            self.input_tokens = max(self.input_tokens, event["tokens_evaluated"])
            if "prompt_progress" not in event:
                yield event

    def _slot_action(self, action: str, name: str) -> bool:
        """Saves or restores the slot. After a failure, the prefix is simply computed again."""
        try:
            return bool(self.server.post(f"/slots/0?action={action}", {"filename": name}))
        except ModelError:
            self.server.ensure_running()  # llama.cpp aborts on a truncated file
            return False
