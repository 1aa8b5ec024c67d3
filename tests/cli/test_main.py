"""The `callgate` command, as a real process."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

CALLGATE = str(Path(sys.executable).with_name("callgate"))
AGENTS = Path(__file__).parents[2] / "agents"

SCRIPT = '''
import os, time
from langchain_core.tools import tool
from callgate import Agent, policy
from callgate.testing import ScriptedModel, call
from tools import GREETING

@policy(approval=True)
@tool
def greet() -> str:
    """Greet."""
    return f"{GREETING} {os.environ['WHO']}"

@policy(read_only=True)
@tool
def hang() -> str:
    """Hang."""
    time.sleep(60)

agent = Agent([greet, hang], model=ScriptedModel([call("hang")]))
'''


@pytest.fixture
def project(tmp_path):
    (tmp_path / "agents").mkdir()
    (tmp_path / "agents/shop.py").write_text(SCRIPT)
    (tmp_path / "tools.py").write_text("GREETING = 'hello'")
    (tmp_path / ".env").write_text("WHO=Łucja\r\n", encoding="utf-8-sig")
    return tmp_path


def run(*command, cwd, typed=""):
    return subprocess.run(command, cwd=cwd, input=typed, capture_output=True, encoding="utf-8")


def test_help_lists_the_agents_and_imports_no_langchain(tmp_path):
    result = run(sys.executable, "-X", "importtime", CALLGATE, "--help", cwd=tmp_path)
    assert result.returncode == 0
    assert "plain_executor, plain_loop, safari, shop" in result.stdout
    assert "langchain" not in result.stderr


def test_an_unknown_agent_is_one_line(tmp_path):
    result = run(CALLGATE, "ask", "Hi", cwd=tmp_path)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert "safari, shop" in line


@pytest.mark.parametrize("name", ["shop", "agents/shop.py"])
def test_the_projects_script_tools_and_env_file_come_first(project, name, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")  # the output is UTF-8 all the same
    result = run(CALLGATE, name, "call", "greet", cwd=project, typed="y\n")
    assert (result.returncode, result.stdout) == (0, "hello Łucja\n")


@pytest.mark.parametrize("start", [[CALLGATE, "safari"], [sys.executable, AGENTS / "safari.py"]])
def test_a_bundled_agent_runs_from_any_folder(project, start):
    places = '{"from_loc": "Nairobi", "to_loc": "Serengeti"}'
    result = run(*start, "call", "calculate_distance", places, cwd=project)
    assert json.loads(result.stdout)["distance_km"] == 249


@pytest.mark.parametrize(
    ("command", "stream", "sign"),
    [(["ask", "Hi"], "stdout", "hang"), (["call", "greet"], "stderr", "Approval")],
)
def test_ctrl_c_is_one_line(project, command, stream, sign):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [CALLGATE, "shop", *command],
        cwd=project,
        encoding="utf-8",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a CI job may ignore it
        **pipes,
    ) as process:
        assert sign in getattr(process, stream).readline()  # so the output is streamed, too
        time.sleep(0.5)  # Python misses a signal in the instant before input() starts to read
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130
        [line] = process.stderr.read().splitlines()
        assert line.endswith("Interrupted.")
