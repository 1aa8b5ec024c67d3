"""Naming, downloading and converting a model. The Hub is a server on loopback."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from callgate import ModelError, load_model

ASK = """
import sys, callgate
model = callgate.load_model(sys.argv[1], context_tokens=512, max_tokens=20)
try:
    print(callgate.Agent([], model=model).run("What is the capital of France?").output)
except callgate.ModelError as error:
    sys.exit(str(error))
"""


@pytest.fixture
def hub(tmp_path):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            body = server.files.get(self.path.replace("/resolve/main", ""))
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.ranges else 0
            self.send_response(404 if body is None else 206 if start else 200)
            self.send_header("Content-Length", str(server.size or len(body or b"") - start))
            self.send_header("ETag", '"v1"')
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()
            return body or b"", start

        def do_GET(self):
            body, start = self.do_HEAD()
            server.starts.append(start)
            server.tokens.append(self.headers["Authorization"])
            if server.drops:
                server.drops -= 1
                self.wfile.write(body[start : start + len(body) // 4])
            elif server.stall:
                self.wfile.write(body[: len(body) // 2])
                server.stalled.set()
                with suppress(ConnectionError):
                    self.rfile.read()
            else:
                self.wfile.write(body[start:])

        def log_message(self, *arguments):
            pass

    def ask(name, **more):
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HOME": str(tmp_path),
            "XDG_CACHE_HOME": str(tmp_path),
            "no_proxy": "127.0.0.1",
        }
        return subprocess.Popen(
            [sys.executable, "-c", ASK, f"local:{name}"],
            env=os.environ | settings | more,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A test run in the background inherits an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.starts, server.ask = {}, [], ask
        server.stall, server.stalled, server.size = False, threading.Event(), None
        server.drops, server.ranges, server.tokens = 0, True, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_an_interrupted_download_continues_and_is_then_kept(hub, tiny_file):
    hub.files["/acme/tiny/tiny.gguf"] = tiny_file.read_bytes()
    hub.stall = True
    interrupted = hub.ask("acme/tiny/tiny.gguf")
    assert hub.stalled.wait(120)
    interrupted.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in interrupted.communicate(timeout=60)[1]

    hub.stall = False
    answer, progress = hub.ask("acme/tiny/tiny.gguf").communicate()
    assert "Paris" in answer
    assert "tiny.gguf" in progress
    assert "0.1 GB, about 1 min" in progress
    assert hub.starts[0] == 0 < hub.starts[1]

    hub.files.clear()
    answer, progress = hub.ask("acme/tiny/tiny.gguf").communicate()
    assert ("Paris" in answer, progress) == (True, "")


@pytest.mark.parametrize(("ranges", "opt_out"), [(True, "0"), (False, "1")])
def test_a_download_outlives_a_dropped_connection_and_sends_the_token_if_allowed(
    hub, tiny_file, ranges, opt_out
):
    hub.files["/acme/tiny/tiny.gguf"] = tiny_file.read_bytes()
    hub.drops, hub.ranges = 2, ranges
    asked = hub.ask("acme/tiny/tiny.gguf", HF_TOKEN="t", HF_HUB_DISABLE_IMPLICIT_TOKEN=opt_out)
    assert "Paris" in asked.communicate()[0]
    assert hub.tokens == [None if opt_out == "1" else "Bearer t"] * 3
    assert (hub.starts[-1] > 0) == ranges


def test_a_model_that_cannot_fit_is_refused_before_the_download(hub):
    hub.files["/acme/huge/huge.gguf"], hub.size = b"", 10**15
    [line] = hub.ask("acme/huge/huge.gguf").communicate()[1].splitlines()
    assert "needs 1000000.0 GB of free disk" in line
    assert not hub.starts


def test_a_model_that_is_not_on_the_hub_is_one_line(hub):
    [line] = hub.ask("acme/nothing").communicate()[1].splitlines()
    assert "Cannot download acme/nothing/config.json: HTTP 404" in line


def test_another_family_is_refused_before_its_weights_are_fetched(hub):
    hub.files["/acme/other/config.json"] = json.dumps({"model_type": "qwen3"}).encode()
    assert "name a GGUF file" in hub.ask("acme/other").communicate()[1]


def test_loading_fetches_and_starts_nothing():
    assert load_model("local:nobody/nothing").bind_tools([]) is not None


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.gguf", "no model file"),
        ("models/absent.gguf", "no model file"),
        ("a/b/../../../c.gguf", "no model file"),
        ("smollm", "names no model"),
    ],
)
def test_a_bad_name_is_refused_at_once(name, message):
    with pytest.raises(ModelError, match=message):
        load_model(f"local:{name}")


@pytest.mark.parametrize("options", [{"top_k": 3}, {"threads": 0}])
def test_a_bad_option_is_named(options):
    with pytest.raises(ModelError, match=next(iter(options))):
        load_model("local", **options)


def test_a_file_that_is_no_model_is_one_line(tmp_path, capfd):
    (tmp_path / "broken.gguf").write_text("<html>Not found</html>")
    with pytest.raises(ModelError, match=r"^Cannot load .*broken\.gguf: .+$"):
        load_model(f"local:{tmp_path / 'broken.gguf'}").invoke("Hello")
    assert capfd.readouterr().err == ""
