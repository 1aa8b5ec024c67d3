"""The tutorial is followed from top to bottom, with a model on loopback."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from callgate.testing import call
from tests.docs.pages import ROOT, blocks
from tests.porting.server import serving

REPLIES = {
    "lamps": [call("get_stock", product="lamp"), "There are 23 lamps in stock."],
    "desks": [call("order_more", product="desk", quantity=5), "I ordered 5 desks."],
}


@pytest.mark.timeout(300)
def test_each_command_prints_what_the_page_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "src"))
    monkeypatch.setenv("CALLGATE_MODEL", "compatible:tutor")
    run_id = ""
    with serving(REPLIES, monkeypatch):
        for language, text in blocks("tutorial.md"):
            if language in ("python", "yaml"):
                Path(text.splitlines()[0].removeprefix("# ")).write_text(text, encoding="utf-8")
            for typed in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, *shown = typed.replace("approve RUN_ID", f"approve {run_id}").splitlines()
                if command.startswith("cd "):
                    os.chdir(command[3:])
                    continue
                done = subprocess.run(
                    command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
                )
                print(command, done.stdout, sep="\n")
                assert (done.returncode == 0) is ('ask "Order' not in command)  # that one pauses
                run_id = done.stdout.split()[0] if "pending" in command else run_id
                for line in shown:
                    parts = line.replace("RUN_ID", run_id).split("…")
                    assert re.search(".*".join(map(re.escape, parts)), done.stdout), line
    assert Path("orders.csv").read_text() == "desk,5\n"
