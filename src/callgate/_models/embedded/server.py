"""Starts the worker process and talks to it. Requests from all threads take turns."""

import atexit
import hashlib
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
from pathlib import Path
from typing import Any

from callgate._core.errors import ModelError
from callgate._models.embedded import files, prefixes
from callgate._models.embedded.cores import usable_cores


def too_long(size: str, context_tokens: int) -> ModelError:
    return ModelError(
        f"The prompt is too long: {size}, and the model's context holds {context_tokens} tokens. "
        "Shorten the message or offer fewer tools."
    )


class Server:
    def __init__(self, name: str, context_tokens: int, threads: int | None) -> None:
        self._name = name
        self._context_tokens = context_tokens
        self._threads = threads
        self._key = secrets.token_hex()
        self._turn = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._prefix_in_slot: dict[int, str] = {}
        self.has_tool_template = False
        atexit.register(self._stop)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Waits for the model to be free, and starts it if it is not running."""
        with self._turn:
            if not self._is_up():
                self._start()
            yield

    def post(self, path: str, body: dict[str, Any] | None = None) -> Any:
        with self._request(path, body) as response:
            return json.load(response)

    def stream(self, path: str, body: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Closing the iterator stops the generation."""
        with self._request(path, body | {"stream": True, "return_progress": True}) as response:
            for line in response:
                if line.startswith(b"data: {"):
                    event = json.loads(line[6:].decode(errors="replace"))
                    if "error" in event:
                        raise self._refusal(event["error"])
                    yield event
                    if event.get("stop"):
                        return
                elif line.startswith(b"data: [DONE]"):
                    return
            raise HTTPException("the reply broke off")

    def warm(self, slot: int, prefix: str) -> Iterator[dict[str, Any]]:
        """Puts the start of a prompt in a slot: from disk, or computed and then saved there.

        Yields progress. `prefix` is written to disk, so it must hold nothing of a conversation.
        """
        name = hashlib.sha256(f"{self._identity}\n{prefix}".encode()).hexdigest()[:32] + ".kv"
        if self._prefix_in_slot.get(slot) == name:
            return
        if not (prefixes.use(name) and self._move(slot, "restore", name)):
            yield from self.stream(
                "/completion", {"prompt": prefix, "n_predict": 0, "id_slot": slot}
            )
            with prefixes.saving(name) as unfinished:
                self._move(slot, "save", unfinished)
        self._prefix_in_slot[slot] = name

    def forget_prefixes(self) -> None:
        self._prefix_in_slot.clear()

    def _move(self, slot: int, action: str, name: str) -> bool:
        """A damaged file or a full disk costs only time."""
        with suppress(ModelError):
            return bool(self.post(f"/slots/{slot}?action={action}", {"filename": name}))
        prefixes.discard(name)
        if not self._is_up():  # llama.cpp aborts on a truncated file
            self._start()
        return False

    def _is_up(self) -> bool:
        with suppress(ModelError):
            return self._process is not None and bool(self.post("/health"))
        return False

    def _start(self) -> None:
        self._stop()
        self.forget_prefixes()
        model = files.gguf_file(self._name)
        settings = {
            "model": str(model),
            "key": self._key,
            "prefixes": prefixes.prepare(),
            "context_tokens": self._context_tokens,
            "threads": self._threads or usable_cores(),
        }
        with tempfile.TemporaryFile() as log:
            self._process = process = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                # Threads that spin while they wait are several times slower on a busy machine.
                env={"OMP_WAIT_POLICY": "passive", **os.environ},
                start_new_session=True,  # Ctrl-C ends a request, and leaves the model loaded
            )
            assert process.stdin and process.stdout
            try:
                process.stdin.write(json.dumps(settings).encode() + b"\n")
                process.stdin.flush()
                lines = (line for line in process.stdout if line.startswith(b"http://"))
                self._address = next(lines, b"").decode().strip().removeprefix("http://")
                if not self._address:
                    log.seek(0)
                    said = log.read().decode(errors="replace").strip().partition("\n")[0]
                    raise ModelError(f"Cannot load {model}: {said or 'llama.cpp stopped'}.")
                properties = self.post("/props")
            except BaseException:
                self._stop()
                raise
        abilities = properties["chat_template_caps"]
        self.has_tool_template = abilities["supports_tools"] and abilities["supports_tool_calls"]
        file = model.stat()
        self._identity = f"{model} {file.st_size} {file.st_mtime_ns} {properties['build_info']}"

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin and process.stdout:
            process.kill()
            process.wait()
            with suppress(OSError):
                process.stdin.close()

    @contextmanager
    def _request(self, path: str, body: dict[str, Any] | None) -> Iterator[HTTPResponse]:
        # http.client, because it never sends a loopback request to the environment's proxy.
        with closing(HTTPConnection(self._address)) as connection:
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
