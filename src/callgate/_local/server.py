"""Starts the worker process and talks to it. It serves one reply at a time."""

import atexit
import json
import os
import secrets
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPResponse
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from callgate import ModelError
from callgate._errors import TooLongError
from callgate._local import files, prefixes
from callgate._local.cores import usable_cores
from callgate._util.forks import after_fork

_TIMEOUT_SECONDS = 600
"""How long llama.cpp may take to load, or to read one batch of a prompt."""


def too_long(size: str, context_tokens: int) -> TooLongError:
    return TooLongError(
        f"The prompt is too long: {size}, and the model's context holds {context_tokens} tokens. "
        "Shorten the message or offer fewer tools."
    )


class Server:
    def __init__(self, name: str, context_tokens: int, threads: int | None) -> None:
        self._name = name
        self._settings = {"context_tokens": context_tokens, "threads": threads or usable_cores()}
        self._key = secrets.token_hex()
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self.prefix_in_slot = ""
        atexit.register(self._stop)
        after_fork(self._forget_parents_process)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Waits for the model to be free, and starts it if it is not running."""
        with self._lock:
            self.ensure_running()
            yield

    def post(self, path: str, body: dict[str, Any] | None = None) -> Any:
        with self._request(path, body) as response:
            return json.load(response)

    def complete(self, body: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Closing the iterator stops the generation."""
        with self._request("/completion", body | {"stream": True, "return_progress": True}) as sent:
            for line in sent:
                if line.startswith(b"data: {"):
                    event = json.loads(line[6:].decode(errors="replace"))
                    if "error" in event:
                        raise self._refusal(event["error"])
                    yield event
                    if event.get("stop"):
                        return
            raise HTTPException("the reply broke off")

    def ensure_running(self) -> None:
        with suppress(ModelError):
            if self._process and self.post("/health"):
                return
        self._stop()
        if not find_spec("xllamacpp"):
            raise ModelError(
                "The embedded model needs xllamacpp, which is not installed and has no build for "
                "Alpine or Windows on Arm. Name another model, such as ollama:NAME or openai:NAME."
            )
        model = files.gguf_file(self._name)
        try:
            self._start(model)
            self.properties: dict[str, Any] = self.post("/props")
        except BaseException:
            self._stop()
            raise
        file = model.stat()
        self.identity = f"{model} {file.st_size} {file.st_mtime_ns} {self.properties['build_info']}"

    def _start(self, model: Path) -> None:
        settings = {"model": str(model), "key": self._key, "prefixes": prefixes.prepare()}
        with tempfile.TemporaryFile() as log:
            self._process = process = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))],
                bufsize=0,  # a buffer has a lock, which a fork would copy
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                # Threads that spin while they wait are several times slower on a busy machine.
                env={"OMP_WAIT_POLICY": "passive", **os.environ},
                start_new_session=True,  # Ctrl-C ends a request, and leaves the model loaded
            )
            assert process.stdin and process.stdout
            process.stdin.write(json.dumps(settings | self._settings).encode() + b"\n")
            deadline = threading.Timer(_TIMEOUT_SECONDS, process.kill)
            deadline.start()
            address = next((line for line in process.stdout if line.startswith(b"http://")), b"")
            deadline.cancel()
            self._address = address.decode().strip().removeprefix("http://")
            if not address:
                log.seek(0)
                said = log.read().decode(errors="replace").strip().partition("\n")[0]
                raise ModelError(f"Cannot load {model}: {said or 'llama.cpp stopped'}.")

    def _stop(self) -> None:
        process, self._process, self.prefix_in_slot = self._process, None, ""
        if process:
            with process:  # closes the pipes, and waits
                process.kill()

    def _forget_parents_process(self) -> None:
        """A forked child starts a process of its own, and leaves its parent's running."""
        process, self._process, self._lock = self._process, None, threading.Lock()
        if process and process.stdin:
            process.stdin.close()
            process.returncode = 0

    @contextmanager
    def _request(self, path: str, body: dict[str, Any] | None) -> Iterator[HTTPResponse]:
        # http.client, because it never sends a loopback request to the environment's proxy.
        with closing(HTTPConnection(self._address, timeout=_TIMEOUT_SECONDS)) as connection:
            try:
                connection.request(
                    "GET" if body is None else "POST",
                    path,
                    json.dumps(body, ensure_ascii=False).encode(errors="replace") if body else None,
                    {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"},
                )
                with connection.getresponse() as response:
                    if response.status != 200:
                        raise self._refusal(json.load(response)["error"])
                    yield response
            except (OSError, HTTPException) as error:
                self._stop()
                raise ModelError(
                    "The model's process stopped, perhaps for lack of memory. "
                    "The next request starts it again."
                ) from error

    def _refusal(self, error: dict[str, Any]) -> ModelError:
        if error.get("type") == "exceed_context_size_error":
            return too_long(f"{error['n_prompt_tokens']} tokens", error["n_ctx"])
        return ModelError(" ".join(f"llama.cpp refused: {error['message']}".split())[:300])


@cache
def shared(name: str, context_tokens: int, threads: int | None) -> Server:
    """Agents that name the same model share one copy of it."""
    return Server(name, context_tokens, threads)
