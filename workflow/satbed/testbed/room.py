"""Waits for spare CPU. A retry that started at once would meet the same overload."""

import os
import random
import time
from pathlib import Path

_SPARE_SHARE = 0.25
_SAMPLE_S = 1.0
# Analysis takes all spare CPU while it lasts, and is no reason to wait.
_LONGEST_WAIT_S = 120


def spare_share(before: str, after: str, cpus: set[int], elapsed_s: float) -> float:
    """Of those CPUs' time between two readings of /proc/stat."""

    def idle_s(stat: str) -> float:
        names = {f"cpu{cpu}" for cpu in cpus}
        rows = [row for row in map(str.split, stat.splitlines()) if row and row[0] in names]
        return sum(int(row[4]) + int(row[5]) for row in rows) / os.sysconf("SC_CLK_TCK")

    return (idle_s(after) - idle_s(before)) / (elapsed_s * len(cpus))


def wait_for_room(limit_s: float) -> None:
    """A waiting cell keeps its reservation, so a sweep thins out until there is room."""
    limit_s = min(limit_s, _LONGEST_WAIT_S)
    deadline, stat = time.monotonic() + limit_s, Path("/proc/stat")
    # Or all who wait would see the same room, and take it together.
    time.sleep(random.uniform(0, limit_s / 4))
    while time.monotonic() < deadline:
        before = stat.read_text()
        time.sleep(_SAMPLE_S)
        if (
            spare_share(before, stat.read_text(), os.sched_getaffinity(0), _SAMPLE_S)
            >= _SPARE_SHARE
        ):
            return
