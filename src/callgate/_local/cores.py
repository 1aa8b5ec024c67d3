"""How many threads the model should use."""

import os
from contextlib import suppress
from pathlib import Path

import psutil  # type: ignore[import-untyped]


def usable_cores() -> int:
    """Physical cores, within the process's affinity and its container's CPU quota."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # no such cgroup version, or a quota of "max"
            text = " ".join(Path("/sys/fs/cgroup", name).read_text() for name in names)
            quota, period = map(int, text.split())
            if quota > 0:
                limits.append(max(1, round(quota / period)))
    return min(limits)
