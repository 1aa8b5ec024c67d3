"""Models named on the command line, served over HTTP."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

MODELS = ["--model", "compatible:careful", "--model", "compatible:hasty"]


class Models(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if request["model"] == "hasty":
            message = {"content": "About 100."}
        elif request["messages"][-1]["role"] == "tool":
            message = {"content": "249."}
        else:
            calls = {"price": '{"product": "a"}', "note": '{"text": "b"}'}.items()
            functions = [{"name": name, "arguments": arguments} for name, arguments in calls]
            message = {"tool_calls": [{"id": f["name"], "function": f} for f in functions]}
        usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
        reply = {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, own_settings):
    with ThreadingHTTPServer(("127.0.0.1", 0), Models) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("CALLGATE_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        yield
        server.shutdown()


def test_eval_scores_each_model_and_fails_on_the_worst(command, tmp_path):
    (tmp_path / "cases.yaml").write_text("- {ask: How much, contains: 249}")
    result = command("eval", "cases.yaml", *MODELS, "--repeat", "2", "--json")
    models = json.loads(result.stdout)["models"]
    assert [(m["model"], m["pass_rate"], m["steps"], m["tokens"]) for m in models] == [
        ("compatible:careful", 1, 4, 40),
        ("compatible:hasty", 0, 2, 20),
    ]
    assert result.exit_code == 1


def test_eval_finds_a_missing_key_before_it_starts(command, desk, tmp_path):
    (tmp_path / "cases.yaml").write_text("- ask: How much")
    result = command("eval", "cases.yaml", *MODELS, "--model", "groq:x")
    assert (result.exit_code, desk.ran) == (1, [])
    assert "GROQ_API_KEY" in result.stderr


def test_compare_shows_each_answer_and_runs_no_write(command, desk):
    result = command("compare", "How much", *MODELS)
    assert (result.exit_code, desk.ran) == (0, [("price", "a")])
    assert "answer: 249." in result.stdout
    assert "answer: About 100." in result.stdout


def test_compare_exits_1_when_a_model_cannot_be_set_up_and_shows_the_others(command):
    result = command("compare", "How much", *MODELS, "--model", "groq:x")
    assert result.exit_code == 1
    assert "answer: 249." in result.stdout


def test_compare_with_one_model_compares_the_engines(command, desk):
    shown = json.loads(command("compare", "How much", *MODELS[:2], "--json").stdout)
    assert [side["label"] for side in shown["sides"]] == ["executor", "loop", "graph"]
    assert shown["identical"]
    assert sorted(desk.ran) == [("note", "b"), ("price", "a")]
