"""Forks, certificates, proxies and deadlines."""

import asyncio
import gzip
import json
import os
import ssl
import subprocess
import sys
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from callgate import ModelError
from callgate._util.proxies import certificates
from callgate.testing import ScriptedModel
from tests.models.conftest import KEY, ask, model_at
from tests.models.wire import Raw, chat, claude


class KeepsAlive(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.said_on[self.connection].append(body["messages"][-1]["content"])
        reply = claude if self.path.endswith("messages") else chat
        data = json.dumps(reply("Done.")({}).body).encode()
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), KeepsAlive) as made:
        made.said_on = defaultdict(list)
        made.root = f"http://127.0.0.1:{made.server_port}"
        made.url = f"{made.root}/v1"
        made.start = threading.Thread(target=made.serve_forever, args=[0.005], daemon=True).start
        yield made
        made.shutdown()


FORKING = """
import os, sys
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI
from callgate import Agent, load_model

settings = {"base_url": sys.argv[1], "api_key": "k", "timeout": 5, "max_retries": 0}
models = [load_model(spec, **settings) for spec in ("compatible:m", "openai:m", "anthropic:m")]
own = [ChatOpenAI(model="m", **settings), ChatAnthropic(model="m", **settings)]
agents = [Agent([], model=model, engine="loop") for model in models + own]

def say(text):
    answers = {agent.run(text).output for agent in agents} | {m.invoke(text).text for m in models}
    assert answers == {"Done."}

say("parent")
if child := os.fork():
    os.waitpid(child, 0)
say("parent" if child else "child")
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_a_forked_worker_neither_uses_nor_breaks_its_parents_connections(server):
    server.start()
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", FORKING, server.root]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert ended.stderr == ""
    said = list(server.said_on.values())
    assert sum(texts.count("child") for texts in said) == 8
    assert all(len(set(texts)) == 1 for texts in said)


@pytest.mark.parametrize("spec", ["compatible:m", "openai:m"])
def test_the_products_one_set_of_certificates_is_trusted(server, spec, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=x"]
    make += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(make, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url = server.url.replace("http:", "https:")
    server.start()
    with pytest.raises(ModelError, match="connect"):
        ask(model_at(server, spec, max_retries=0))
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    certificates.cache_clear()
    try:
        assert ask(model_at(server, spec)).text == "Done."
    finally:
        certificates.cache_clear()


def test_a_socks_proxy_is_refused_by_the_thin_client_and_not_bypassed(serve, monkeypatch):
    server = serve(chat("Directly."))
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"socks5://me:{KEY}@127.0.0.1:{server.server_port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(ModelError, match="only an HTTP proxy") as raised:
        ask(model_at(server))
    assert (server.seen, KEY in str(raised.value)) == ([], False)


def test_a_model_with_no_timeout_of_its_own_has_a_deadline(monkeypatch):
    class Hangs(ScriptedModel):
        async def _agenerate(self, *args, **kwargs):
            await asyncio.Event().wait()

    monkeypatch.setattr("callgate._models.adapters.LONGEST_ATTEMPT", 0.01)
    with pytest.raises(ModelError, match=r"no whole reply came within 0\.01 s"):
        ask(Hangs([]))


@pytest.mark.parametrize("spec", ["openai:m", "anthropic:m"])
def test_an_sdks_request_goes_by_the_proxy_and_its_reply_is_unpacked(serve, monkeypatch, spec):
    reply = (chat if spec == "openai:m" else claude)("Done.")({}).body
    packed = Raw(gzip.compress(json.dumps(reply).encode()), headers={"Content-Encoding": "gzip"})
    proxy, target = serve(packed), serve()
    monkeypatch.setenv("http_proxy", proxy.root.replace("//", "//me:secret@"))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert ask(model_at(target, spec)).text == "Done."
    [seen] = proxy.seen
    assert (seen.path.startswith(target.root), target.seen) == (True, [])
    assert seen.headers["proxy-authorization"] == "Basic bWU6c2VjcmV0"
