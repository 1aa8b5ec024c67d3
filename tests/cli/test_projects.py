"""Projects share no runs, shop data or secret, and what they stored in the user's folder opens."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jwt
import pytest

from callgate import Agent, Store, data_folder
from callgate.testing import ScriptedModel

CALLGATE = str(Path(sys.executable).with_name("callgate"))
SCRIPT = """
from callgate import Agent, cli
from callgate.testing import ScriptedModel

agent = Agent([], model=ScriptedModel(["Hello"]), name={name!r})
if __name__ == "__main__" and {calls_cli}:
    cli(agent)()
"""


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def project(root, name="assistant", *, calls_cli=False):
    (root / "agents").mkdir(parents=True, exist_ok=True)
    (root / f"agents/{name}.py").write_text(SCRIPT.format(name=name, calls_cli=calls_cli))
    return root


def log(root, name="assistant"):
    """The questions that a project's agent has stored, and what the command said beside them."""
    done = run(CALLGATE, name, "log", "--json", cwd=root)
    return [each["question"] for each in json.loads(done.stdout)], done.stderr


@pytest.fixture
def shared():
    """The user's data folder, as a release left it."""
    folder = Path(os.environ["XDG_DATA_HOME"], "callgate")
    with Store(f"sqlite:///{folder}/store.db") as store:
        for name in ("assistant", "shop"):
            Agent([], model=ScriptedModel(["Hi"]), name=name, store=store).run("Old")
    (folder / "secret").write_text("0" * 64)
    return folder


def test_a_project_has_its_own_runs_however_and_wherever_it_is_started(tmp_path):
    first, second = project(tmp_path / "a", calls_cli=True), project(tmp_path / "b")

    run(sys.executable, first / "agents/assistant.py", "ask", "Mine", cwd=second)

    assert log(second) == ([], "")
    assert log(first.rename(tmp_path / "moved")) == (["Mine"], "")


def test_the_data_folder_is_private_and_git_ignores_it(tmp_path):
    run("git", "init", cwd=tmp_path)
    (project(tmp_path) / "agents/__init__.py").touch()

    folder = data_folder(tmp_path / "tools/deep/stock.py")
    (folder / "secret").touch()

    assert (folder, folder.stat().st_mode & 0o077) == (tmp_path / ".callgate", 0)
    assert ".callgate" not in run("git", "status", "--short", cwd=tmp_path).stdout


def test_installed_packages_get_separate_folders_outside_the_environment(tmp_path):
    folders = {data_folder(tmp_path / f"site-packages/{name}/cli.py") for name in "ab"}

    assert len(folders) == 2
    assert all(folder.is_relative_to(os.environ["XDG_DATA_HOME"]) for folder in folders)


def test_the_first_older_project_goes_on_with_the_shared_runs(tmp_path, shared, monkeypatch):
    run(CALLGATE, "new", "--minimal", "new", cwd=tmp_path)
    assert log(tmp_path / "new")[0] == []

    first = project(tmp_path / "first")
    questions, said = log(first)
    assert (questions, said.count("\n"), str(shared) in said) == (["Old"], 1, True)
    assert log(first.rename(tmp_path / "moved")) == (["Old"], "")

    copy = shutil.copytree(tmp_path / "moved", tmp_path / "copy")
    questions, said = log(copy)
    assert (questions, said.count("\n")) == ([], 1)
    monkeypatch.setenv("CALLGATE_STORE", said.partition("CALLGATE_STORE=")[2].strip())
    assert log(copy)[0] == ["Old"]


@pytest.mark.parametrize("bundled_first", [True, False])
def test_a_bundled_agent_and_an_older_copy_do_not_share(tmp_path, shared, bundled_first):
    copy = project(tmp_path / "copy", "shop")
    first, second = (tmp_path, copy) if bundled_first else (copy, tmp_path)

    assert [log(root, "shop")[0] for root in (first, second)] == [["Old"], []]


def test_only_one_project_keeps_the_shared_secret(tmp_path, shared):
    first, second = (
        run(CALLGATE, "assistant", "token", "ann", cwd=project(tmp_path / name)).stdout.strip()
        for name in "ab"
    )

    assert jwt.decode(first, "0" * 64, ["HS256"])["sub"] == "ann"
    assert jwt.decode(second, (tmp_path / "b/.callgate/secret").read_text(), ["HS256"])
    with pytest.raises(jwt.InvalidSignatureError):
        jwt.decode(second, "0" * 64, ["HS256"])


def test_a_copy_of_the_shop_has_a_database_of_its_own(tmp_path):
    run(CALLGATE, "new", "copy", cwd=tmp_path)
    (tmp_path / "list.csv").write_text("name,price\nKeyboard,5")
    script = tmp_path / "copy/agents/shop.py"
    price = ("call", "get_price", '{"product": "keyboard"}')

    run(sys.executable, script, "import", "list.csv", cwd=tmp_path)

    assert '"5.00"' in run(CALLGATE, "shop", *price, cwd=tmp_path / "copy").stdout
    assert '"249.00"' in run(CALLGATE, "shop", *price, cwd=tmp_path).stdout
