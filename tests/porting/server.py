"""OpenAI's Chat Completions and Responses on loopback, playing given replies to each question."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from tests.models import wire

USAGE = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}


def arguments(call, tools):
    """A bare value goes under the one name that the tool was offered with."""
    if isinstance(call["args"], dict):
        return json.dumps(call["args"])
    [tool] = (tool["function"] for tool in tools if tool["function"]["name"] == call["name"])
    return json.dumps(dict.fromkeys(tool["parameters"]["properties"], call["args"]))


def as_messages(items):
    """The roles of Responses' items. A reply's text and calls are one message."""
    messages = []
    for item in items:
        role = item.get("role") or ("tool" if item["type"].endswith("output") else "assistant")
        if not (role == "assistant" and messages and messages[-1]["role"] == role):
            messages.append({"role": role, "content": item.get("content")})
    return messages


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        respond = self.response if self.path.endswith("/responses") else self.completion
        kind, body = respond(request)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def response(self, request):
        tools = [{"function": tool} for tool in request.get("tools", ())]
        message = self.reply_to(as_messages(request["input"]), tools)
        output = [
            wire.function_call(call["function"]["name"], call["function"]["arguments"], call["id"])
            for call in message.get("tool_calls", ())
        ]
        output = output or [wire.output_text(message["content"])]
        body = wire.responses(*output, id=f"resp_{uuid4()}", model=request["model"])(request).body
        if request.get("stream"):
            return "text/event-stream", b"".join(body).decode()
        return "application/json", json.dumps(body)

    def completion(self, request):
        message = self.reply_to(request["messages"], request.get("tools"))
        ending = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        head = {"id": "reply", "model": request["model"]}
        if request.get("stream"):
            words = [{"content": word} for word in re.findall(r"\S+\s*", message["content"] or "")]
            deltas = [{"role": "assistant"}, *(words or [message])]
            chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
            chunks += [{"choices": [ending | {"delta": {}}]}, {"choices": [], "usage": USAGE}]
            lines = [*(json.dumps(head | chunk) for chunk in chunks), "[DONE]"]
            return "text/event-stream", "".join(f"data: {line}\n\n" for line in lines)
        choices = [ending | {"message": {"role": "assistant", **message}}]
        return "application/json", json.dumps(head | {"choices": choices, "usage": USAGE})

    def reply_to(self, messages, tools):
        asked = max(i for i, message in enumerate(messages) if message["role"] == "user")
        question = str(messages[asked]["content"])
        step = sum(message["role"] == "assistant" for message in messages[asked:])
        reply = next(each for key, each in self.server.replies.items() if key in question)[step]
        if isinstance(reply, str):
            return {"content": reply}
        calls = [
            {
                "index": index,
                "id": f"call_{len(messages)}_{index}",
                "type": "function",
                "function": {"name": call["name"], "arguments": arguments(call, tools)},
            }
            for index, call in enumerate(reply if isinstance(reply, list) else [reply])
        ]
        return {"content": None, "tool_calls": calls}

    def log_message(self, *_):
        pass


@contextmanager
def serving(replies, monkeypatch):
    """`replies` has, by some words of a question, the model's reply at each step."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.requests = replies, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/v1"
        monkeypatch.setenv("OPENAI_BASE_URL", address)
        monkeypatch.setenv("CALLGATE_BASE_URL", address)
        monkeypatch.setenv("OPENAI_API_KEY", "for-the-test")
        try:
            yield server.requests
        finally:
            server.shutdown()
