"""A proxy in front of llama.cpp's server, which records completions and can script them."""

import json
import os
import re
import shutil
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from callgate import load_model

# Runs as the model's process starts. The real server is made to give the proxy's address.
SITECUSTOMIZE = """
import pathlib, xllamacpp

class Server:
    listening_address = "http://127.0.0.1:%d"

    def __init__(self, params, real=xllamacpp.Server):
        self.real = real(params)
        pathlib.Path(__file__).with_name("address").write_text(self.real.listening_address)

xllamacpp.Server = Server
"""


class Proxy(ThreadingHTTPServer):
    """While `script` is a list, each completion takes its next item: a text, or a call as
    (name, arguments). While it is `None`, the real model writes.
    """

    def __init__(self, file, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.script, self.requests, self.tokens_read = folder, [], [], 0
        # Under a path of its own, the model gets a process of its own.
        self.name = f"local:{shutil.copy(file, folder / 'proxied.gguf')}"
        self.model = load_model(self.name)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        (self.folder / "sitecustomize.py").write_text(SITECUSTOMIZE % self.server_port)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHONPATH", str(self.folder), prepend=os.pathsep)
            self.script = ["Hello."]
            self.model.invoke("Hi")
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    @property
    def prompts(self):
        return [request["prompt"] for request in self.requests]

    def events(self, request):
        if "n_probs" in request:  # what comes next? Here, a token's id is its first character.
            calls = self.script and isinstance(self.script[0], tuple)
            likeliest = [{"id": "<" if calls else "a", "logprob": 0}]
            yield {"completion_probabilities": [{"top_logprobs": likeliest}]}
        elif request["n_predict"]:
            text = self.script.pop(0)
            if isinstance(text, tuple):
                assert text[0] in request["grammar"]
                text = f'{text[0]}", "arguments": {json.dumps(text[1])}}}'
            yield from ({"content": word} for word in re.findall(r"\s*\S+", text))
        yield {"stop": True}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = json.loads(body or "{}")
        if self.path == "/completion":
            proxy.requests.append(request)
        if proxy.script is None or self.path in ("/health", "/props", "/apply-template"):
            self.answer(*self.forward(body))
        elif self.path == "/completion":
            usual = {"content": "", "tokens_evaluated": 1, "tokens_predicted": 1}
            events = (f"data: {json.dumps(usual | each)}\n\n" for each in proxy.events(request))
            self.answer(200, "".join(events).encode())
        elif self.path == "/tokenize":
            self.answer(200, json.dumps({"tokens": list(request["content"][:1])}).encode())
        else:  # no slot is saved or restored
            self.answer(200, b"{}")

    do_GET = do_POST  # noqa: N815

    def forward(self, body):
        address = (self.server.folder / "address").read_text().removeprefix("http://")
        with closing(HTTPConnection(address)) as real:
            real.request(self.command, self.path, body or None, dict(self.headers))
            response = real.getresponse()
            answer = response.read()
        if self.path == "/completion":
            self.server.tokens_read += int(re.findall(rb'"prompt_n":(\d+)', answer)[-1])
        return response.status, answer

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        with suppress(ConnectionError):  # the reader has seen enough
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
