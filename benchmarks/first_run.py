"""Whether the default study is valid in fresh workspaces, beside a program that works in bursts."""

import argparse
import multiprocessing
import random
import subprocess
import tempfile
import time
from pathlib import Path

from running import SATBED

import satbed
from satbed.pipeline.workspace import DEFAULT_STUDY

BUSY_SHARE = 0.25
SHORTEST_BURST_S, LONGEST_BURST_S = 0.02, 1.0
_LONGEST_STUDY_S = 1200


def work_in_bursts(seed: int) -> None:
    """Uses its share of one core, at normal priority."""
    chance, began_s = random.Random(seed), time.monotonic()
    while time.monotonic() - began_s < _LONGEST_STUDY_S:
        until_s = time.process_time() + chance.uniform(SHORTEST_BURST_S, LONGEST_BURST_S)
        while time.process_time() < until_s:
            continue
        time.sleep(max(0, began_s + time.process_time() / BUSY_SHARE - time.monotonic()))


def first_run(number: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([SATBED, "init", folder], check=True, capture_output=True)
        neighbour = multiprocessing.Process(target=work_in_bursts, args=[number], daemon=True)
        neighbour.start()
        began_s = time.monotonic()
        try:
            # In a session of its own, as if the neighbour were in another terminal.
            subprocess.run(
                [SATBED, "run", DEFAULT_STUDY],
                cwd=folder,
                check=True,
                stdout=subprocess.DEVNULL,
                timeout=_LONGEST_STUDY_S,
                start_new_session=True,
            )
        finally:
            neighbour.kill()
        took_s = time.monotonic() - began_s
        runs = satbed.load_runs(Path(folder, "results", "quick"))
    print(
        f"workspace {number}: {runs['valid'].sum()} of {len(runs)} runs valid, "
        f"{runs['attempts'].sum()} attempts, {took_s:.0f} s; p99 lateness "
        f"{runs['lateness_p99_ms'].median():.1f} ms in the median run, and "
        f"{runs['lateness_p99_ms'].max():.1f} ms at most",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspaces", type=int, default=5)
    for number in range(1, parser.parse_args().workspaces + 1):
        first_run(number)


if __name__ == "__main__":
    main()
