"""Programs written against a release keep working. The files here were made by that release."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import callgate
from tests.release.surface import surface

HERE = Path(__file__).parent
COMMAND = Path(sys.executable).with_name("callgate")
RELEASED = [
    pytest.param(name, then, id=f"{path.stem}-{name}")
    for path in sorted(HERE.glob("*.json"))
    for name, then in json.loads(path.read_text()).items()
]


@pytest.fixture(scope="module")
def today():
    return surface()


def assert_takes_the_same_calls(now, then):
    def positional(parameters):
        return [name for name, kind, _ in parameters if kind.startswith("POSITIONAL")]

    def required(parameters):
        return {name for name, kind, needed in parameters if needed and "VAR" not in kind}

    assert positional(now)[: len(positional(then))] == positional(then)
    assert {name for name, *_ in now} >= {name for name, *_ in then}
    assert required(now) <= required(then)


@pytest.mark.parametrize(("name", "then"), RELEASED)
def test_a_released_name_or_command_is_still_there_and_asks_for_nothing_new(today, name, then):
    now = today[name]

    for key in ("bases", "members", "arguments", "flags"):
        assert set(now.get(key, ())) >= set(then.get(key, ()))
    assert set(now.get("required", ())) <= set(then.get("required", ()))
    assert now.get("positional", [])[: len(then.get("positional", []))] == then.get(
        "positional", []
    )
    assert_takes_the_same_calls(now.get("parameters", []), then.get("parameters", []))
    for method, parameters in then.get("methods", {}).items():
        assert_takes_the_same_calls(now["methods"][method], parameters)


@pytest.mark.parametrize("starter", sorted(HERE.glob("*.zip")), ids=lambda path: path.stem)
def test_a_project_that_a_release_wrote_passes_its_tests_and_runs_its_commands(starter, tmp_path):
    zipfile.ZipFile(starter).extractall(tmp_path)
    env = os.environ | {"PYTHONPATH": str(Path(callgate.__file__).parents[1])}

    def python(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert " passed" in python("-m", "pytest", "-q")
    if starter.stem.endswith("minimal"):
        stock = python(COMMAND, "assistant", "call", "get_stock", '{"product": "lamp"}')
        assert json.loads(stock)["in_stock"] == 23
    else:
        price = python("agents/shop.py", "call", "get_price", '{"product": "keyboard"}')
        assert json.loads(price)["price"] == "249.00"
