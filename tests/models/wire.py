"""A loopback server that plays raw HTTP answers, and builders for each API's bodies."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 20, "completion_tokens": 10, "total_tokens": 30}


@dataclass
class Raw:
    """`body` is JSON data, bytes, or an iterable of bytes that is sent piece by piece."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.next_answer(Seen(self.path, headers, body))
        self.send_response_only(answer.status)
        for name, value in {"Content-Type": "application/json", **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        data = answer.body
        if isinstance(data, dict | list):
            data = json.dumps(data).encode()
        with suppress(ConnectionError):
            for piece in [data] if isinstance(data, bytes) else data:
                self.wfile.write(piece)

    def do_GET(self):
        self.do_POST()


class Wire(ThreadingHTTPServer):
    """Gives its answers in order, and the last one from then on."""

    request_queue_size = 256

    def __init__(self, answers):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answers, self.seen = answers, []
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def next_answer(self, seen):
        self.seen.append(seen)
        answer = self.answers[min(len(self.seen), len(self.answers)) - 1]
        return answer(seen.body) if callable(answer) else answer

    @property
    def history(self):
        return self.seen[-1].body["messages"]


def event(data):
    if isinstance(data, bytes):
        return data
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


def sse(events):
    return Raw(map(event, events), headers={"Content-Type": "text/event-stream"})


def failure(status, message="It failed", headers=None, **fields):
    return Raw({"error": {"message": message, **fields}}, status, headers or {})


# Chat Completions

DONE = b"data: [DONE]\n\n"


def fn(name=None, arguments=None, call_id="call_1", **fields):
    return {"id": call_id, "function": {"name": name, "arguments": arguments}, **fields}


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def chat_events(text=None, calls=(), finish="stop", usage=USAGE, **fields):
    yield delta(role="assistant", **fields)
    for start in range(0, len(text or ""), 3):
        yield delta(content=text[start : start + 3])
    for index, call in enumerate(calls):
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        if not isinstance(arguments, str):
            yield delta(tool_calls=[{**call, "index": index}])
            continue
        yield delta(tool_calls=[{**call, "index": index, "function": {"name": name}}])
        size = max(4, len(arguments) // 20)
        for start in range(0, len(arguments), size):
            part = {"arguments": arguments[start : start + size]}
            yield delta(tool_calls=[{"index": index, "function": part}])
    yield delta(finish)
    if usage:
        yield {"choices": [], "usage": usage}
    yield DONE


def chat(text=None, calls=(), finish="stop", usage=USAGE, **fields):
    """A reply, streamed if the request asks for that."""

    def answer(body):
        if body.get("stream"):
            asked = usage if "stream_options" in body else None
            return sse(chat_events(text, calls, finish, asked, **fields))
        typed = [{"type": "function", **call} for call in calls]
        message = {"role": "assistant", "content": text, "tool_calls": typed, **fields}
        return Raw({"choices": [{"message": message, "finish_reason": finish}], "usage": usage})

    return answer


def deltas(*fragments, finish="tool_calls"):
    """A stream of exactly these fragments of calls."""
    return sse([*(delta(tool_calls=[each]) for each in fragments), delta(finish), DONE])


# OpenAI's Responses


def function_call(name, arguments, call_id="call_1"):
    identity = {"id": f"fc_{call_id}", "call_id": call_id}
    return {"type": "function_call", **identity, "name": name, "arguments": arguments}


def output_text(text, **fields):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "content": content} | fields


def responses(*output, status="completed", **fields):
    usage = {"input_tokens": 20, "output_tokens": 10, "total_tokens": 30}
    whole = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "usage": usage}
    whole |= {"output": output, "status": status, **fields}

    def events():
        yield {"type": "response.created", "response": whole | {"output": [], "usage": None}}
        for index, item in enumerate(output):
            place = {"output_index": index, "item_id": item["id"], "content_index": 0}
            streamed = item.keys() & {"arguments", "content", "summary"}
            empty = {name: type(item[name])() for name in streamed}
            yield {"type": "response.output_item.added", **place, "item": item | empty}
            for letter in item.get("arguments", ""):
                yield {"type": "response.function_call_arguments.delta", **place, "delta": letter}
            for number, part in enumerate(item.get("summary", [])):
                summary = {**place, "summary_index": number, "delta": part["text"]}
                yield {"type": "response.reasoning_summary_text.delta", **summary}
            for part in item.get("content", []):
                if part["type"] == "refusal":
                    yield {**part, **place, "type": "response.refusal.done"}
                else:
                    yield {"type": "response.output_text.delta", **place, "delta": part["text"]}
            yield {"type": "response.output_item.done", **place, "item": item}
        yield {"type": f"response.{status}", "response": whole}

    return lambda body: sse(events()) if body.get("stream") else Raw(whole)


# Anthropic's Messages


def tool_use(name, call_id="toolu_1", **arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def claude(*content, stop="end_turn", **usage):
    blocks = [{"type": "text", "text": b} if isinstance(b, str) else b for b in content]
    whole = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude"}
    whole |= {"content": blocks, "stop_reason": stop}
    whole["usage"] = {"input_tokens": 20, "output_tokens": 10, **usage}

    def events():
        yield {"type": "message_start", "message": whole | {"content": [], "stop_reason": None}}
        for index, block in enumerate(blocks):
            names = [name for name in ("text", "thinking", "signature", "input") if name in block]
            empty = {name: type(block[name])() for name in names}
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            for name in names:
                part = {"type": f"{name}_delta", name: block[name]}
                if name == "input":
                    part = {"type": "input_json_delta", "partial_json": json.dumps(block[name])}
                yield {"type": "content_block_delta", "index": index, "delta": part}
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": whole["usage"]}
        yield {"type": "message_stop"}

    return lambda body: sse(events()) if body.get("stream") else Raw(whole)
