"""A model on loopback, the clerk's processes and Temporal's dev server. The benchmark's too."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).parents[2]
CLERK = Path(__file__).with_name("clerk.py")
TEMPORAL = shutil.which("temporal", path=f"{ROOT}/.venv/temporal/bin:{os.environ['PATH']}")


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return result


class Model(ThreadingHTTPServer):
    """Answers "TOOL TEXT" with that call, and then with its result. A reply is 10 tokens."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = 0
        self.fault = lambda question: None
        """Returns a status and headers, to answer with an error that quotes the question."""
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, *_):
        """A client was killed."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        question = next(message["content"] for message in messages if message["role"] == "user")
        self.server.requests += 1
        if fault := self.server.fault(question):
            return self.reply({"error": {"message": f"no to {question}"}}, *fault)
        name, _, text = question.partition(" ")
        message = {"content": messages[-1]["content"]}
        if messages[-1]["role"] == "user" and name in ("write", "refund"):
            function = {"name": name, "arguments": json.dumps({"text": text})}
            message = {"tool_calls": [{"id": "call_1", "type": "function", "function": function}]}
        choice = {"message": {"role": "assistant", **message}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
        return self.reply({"choices": [choice], "usage": usage}, 200, {})

    def reply(self, body, status, headers):
        data = json.dumps(body).encode()
        self.send_response(status)
        fixed = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in {**fixed, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Office:
    """A folder in which the clerk works. Leaving it kills the processes that it started."""

    def __init__(self, folder, model):
        self.folder, self.model, self.processes = folder, model, []
        self.settings = {
            "CALLGATE_BASE_URL": model.url,
            "CALLGATE_STORE": f"sqlite:///{folder / 'store.db'}",
            "CLERK_LEDGER": str(folder / "ledger"),
        }
        (folder / "ledger").touch()

    def file(self, *records, name="questions.jsonl"):
        """A record may be just its question."""
        objects = ({"question": each} if isinstance(each, str) else each for each in records)
        (self.folder / name).write_text("".join(f"{json.dumps(each)}\n" for each in objects))
        return str(self.folder / name)

    def writes(self):
        return sorted((self.folder / "ledger").read_text().splitlines())

    def start(self, *arguments, **options):
        """Its output is in the files `process.out` and `process.err`."""
        out, err = (self.folder / f"{len(self.processes)}.{kind}" for kind in ("out", "err"))
        with out.open("w") as stdout, err.open("w") as stderr:
            process = subprocess.Popen(
                [sys.executable, CLERK, *map(str, arguments)],
                env=os.environ | self.settings,
                cwd=self.folder,
                **{"stdout": stdout, "stderr": stderr} | options,
            )
        process.out, process.err = out, err
        self.processes.append(process)
        return process

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()


def results(text):
    return [json.loads(line) for line in text.splitlines()]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def temporal_server():
    """Yields its process, which has an `address`. It keeps all in memory, and calls nobody."""
    port = free_port()
    command = [TEMPORAL, "server", "start-dev", "--headless", "--ip=127.0.0.1", f"--port={port}"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = os.environ | {"TEMPORAL_VERSION_CHECK_DISABLED": "true"}
    with subprocess.Popen(command, env=environment, **quiet) as server:
        server.address = f"127.0.0.1:{port}"
        ready = [TEMPORAL, "workflow", "count", "--address", server.address]

        def answers():
            assert server.poll() is None, "Temporal's dev server did not start."
            return subprocess.run(ready, env=environment, **quiet).returncode == 0

        try:
            until(answers)
            yield server
        finally:
            server.kill()
