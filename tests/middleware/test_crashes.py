"""A process is killed, and another goes on from PostgreSQL. The refund is paid once."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("kind", "where", "told"),
    [
        ("sync", "in the tool", "OUTCOME_UNKNOWN"),
        ("sync", "after the tool", "Refunded."),
        ("async", "in the tool", "OUTCOME_UNKNOWN"),
        ("async", "after the tool", "Refunded."),
        ("no store", "after the tool", "OUTCOME_UNKNOWN"),
        ("agent", "in the tool", "OUTCOME_UNKNOWN"),
        ("agent", "in the model", "Refunded."),
    ],
)
def test_a_write_is_not_repeated_after_kill_9(kind, where, told, postgres_url, tmp_path):
    def run(place):
        script = Path(__file__).with_name("crashing.py")
        command = [sys.executable, script, kind, place, tmp_path, postgres_url]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    killed = run(where)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    resumed = run("nowhere")
    assert told in resumed.stdout, resumed.stderr
    assert (tmp_path / "paid").read_text() == "x"
