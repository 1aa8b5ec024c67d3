import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sources.conftest import api as api


def run(program, *arguments, cwd):
    command = [Path(sys.executable).with_name(program), *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_the_starter_s_tests_pass_on_its_own_copy(tmp_path):
    assert run("callgate", "new", "my shop", cwd=tmp_path).returncode == 0
    project = tmp_path / "my shop"
    assert not list(project.rglob("*.pyc"))
    (project / "tests" / "test_copy.py").write_text(
        "import tools.shop\ndef test_copy(): assert 'my shop' in tools.shop.__file__\n"
    )
    assert "3 passed" in run("pytest", cwd=project).stdout


def completion(**message):
    return {"choices": [{"message": {"role": "assistant", **message}, "finish_reason": "stop"}]}


def test_a_minimal_project_passes_its_test_its_eval_and_lint(tmp_path, api, monkeypatch):
    assert run("callgate", "new", "--minimal", ".", cwd=tmp_path).returncode == 0
    written = [path.parent.name for path in tmp_path.glob("*/[!_]*")]
    assert sorted(written) == ["agents", "evals", "prompts", "tests", "tools"]
    assert "1 passed" in run("pytest", cwd=tmp_path).stdout
    assert "Nothing to fix" in run("callgate", "assistant", "lint", cwd=tmp_path).stdout

    function = {"name": "get_stock", "arguments": '{"product": "lamp"}'}
    api.reply(200, completion(tool_calls=[{"id": "1", "type": "function", "function": function}]))
    api.reply(200, completion(content="There are 23."))
    monkeypatch.setenv("CALLGATE_MODEL", "compatible:any")
    monkeypatch.setenv("CALLGATE_BASE_URL", f"{api.url}/v1")
    done = run("callgate", "assistant", "eval", "evals/assistant.yaml", cwd=tmp_path)
    assert (done.returncode, "1/1" in done.stdout) == (0, True), done.stderr
    assert "23" in json.loads(api.requests[1].body)["messages"][-1]["content"]


@pytest.mark.parametrize("obstacle", ["prompts/shop.py", "tools"])
def test_nothing_is_written_where_a_file_is_in_the_way(tmp_path, obstacle):
    (tmp_path / obstacle).parent.mkdir(exist_ok=True)
    (tmp_path / obstacle).write_text("mine")
    before = list(tmp_path.rglob("*"))
    done = run("callgate", "new", ".", cwd=tmp_path)
    assert (done.returncode, obstacle in done.stderr) == (1, True)
    assert list(tmp_path.rglob("*")) == before
    assert (tmp_path / obstacle).read_text() == "mine"


def test_a_repository_keeps_its_own_readme(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert "README.md" in run("callgate", "new", ".", cwd=tmp_path).stdout
    assert (tmp_path / "README.md").read_text() == "mine"
    assert (tmp_path / "agents" / "shop.py").is_file()
