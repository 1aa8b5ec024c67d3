"""Servers on loopback, and people who talk to them over HTTP."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx2
import jwt
import uvicorn
from ag_ui.core import Event
from pydantic import TypeAdapter

SECRET = "a secret for tests, of 32 bytes or more"
KIOSK = str(Path(__file__).with_name("kiosk.py"))
EVENT = TypeAdapter(Event)

http = httpx2.Client(
    trust_env=False,
    verify=False,
    timeout=90,
    limits=httpx2.Limits(max_keepalive_connections=0),
)


def token(user, secret=SECRET, **claims):
    return jwt.encode({"sub": user, "exp": time.time() + 3600, **claims}, secret)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return found


@contextmanager
def serving(app, listener=None):
    listener = listener or socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=10))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def command(folder, *options, script=KIOSK, **settings):
    """`serve` as a process of its own. Gives the process and its address."""
    log = Path(folder) / f"{uuid.uuid4()}.log"
    arguments = [sys.executable, script, "serve", "--port", "0", *options]
    with log.open("w") as errors:
        environment = os.environ | {"KIOSK": str(folder), **settings}
        process = subprocess.Popen(arguments, stderr=errors, cwd=folder, env=environment)
    process.log = log
    try:
        until(lambda: process.poll() is not None or "Widget" in log.read_text())
        assert process.poll() is None, log.read_text()
        yield process, re.search(r"http://[\d.:]+", log.read_text())[0]
    finally:
        process.terminate()
        process.wait(60)


def user_message(text, message_id=None):
    return {"id": message_id or uuid.uuid4().hex, "role": "user", "content": text}


def answer(interrupt, approved=True, **payload):
    payload = {"approved": approved, **payload}
    return {"interruptId": interrupt["id"], "status": "resolved", "payload": payload}


class Heard:
    """A response from /agui."""

    def __init__(self, response):
        self.status, self.raw, self.headers = response.status_code, response.text, response.headers
        lines = [line[6:] for line in self.raw.split("\n\n") if line.startswith("data: ")]
        self.events = [json.loads(line) for line in lines]
        self.last = self.events[-1] if self.events else response.json()
        if self.events:
            assert all(EVENT.validate_python(event) for event in self.events)
            assert self.events[0]["type"] == "RUN_STARTED"
            assert self.last["type"] in ("RUN_FINISHED", "RUN_ERROR")

    def of(self, kind):
        return [event for event in self.events if event["type"] == kind]

    @property
    def code(self):
        return self.last.get("code")

    @property
    def interrupts(self):
        return self.last["outcome"].get("interrupts", [])

    @property
    def texts(self):
        """The bubbles that a client has at the end."""
        texts = {}
        for event in self.events:
            if event["type"] == "MESSAGES_SNAPSHOT":
                spoken = [m for m in event["messages"] if m["role"] in ("user", "assistant")]
                texts = {m["id"]: m["content"] for m in spoken if "content" in m}
            elif event["type"] == "TEXT_MESSAGE_CONTENT":
                texts[event["messageId"]] = texts.get(event["messageId"], "") + event["delta"]
        return list(texts.values())


class Person:
    def __init__(self, url, user="ann", *, bearer=None, thread="t1", **claims):
        self.url, self.thread = url, thread
        self.token = bearer or token(user, **claims)
        self.headers = {"Authorization": f"Bearer {self.token}"}

    @classmethod
    def guest(cls, url):
        return cls(url, bearer=http.post(f"{url}/guest").json()["token"])

    def body(self, *messages, **more):
        return {"threadId": self.thread, "runId": uuid.uuid4().hex, "messages": messages, **more}

    def get(self, path, **query):
        return http.get(f"{self.url}{path}", params=query, headers=self.headers)

    def post(self, path, **body):
        return http.post(f"{self.url}{path}", json=body, headers=self.headers)

    def send(self, *messages, **more):
        return Heard(self.post("/agui", **self.body(*messages, **more)))

    def say(self, text, message_id=None, **more):
        return self.send(user_message(text, message_id), **more)

    def say_and_leave(self, text, message_id=None):
        body = self.body(user_message(text, message_id))
        with http.stream("POST", f"{self.url}/agui", json=body, headers=self.headers) as response:
            assert response.status_code == 200

    def decide(self, *answers):
        return self.send(resume=answers)

    def reload(self):
        return self.send()
