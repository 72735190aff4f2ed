"""How many cells of the GEO sweep this machine holds, and whether packing changes their results."""

import argparse
import json
import random
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from running import SATBED

import satbed
from satbed.installation import asset
from satbed.results.statistics import half_interval
from satbed.settings.loading import load_study

SWEEP = load_study(asset("config/published/geo-sweep.yaml"))
COMPARED = [(20, "uncoded"), (50, "titrated-60-6"), (100, "pep"), (200, "coded-60-6")]
MEASURES = ["goodput_mbps", "transfer_mbps", "byte_loss_pct", "sojourn_mean_ms", "flows"]


def grid(channels: int, code: str, repeats: int = 1) -> dict[str, Any]:
    return dict(link="geo16", queue_kb=120, channels=channels, code=code, repeats=repeats)  # noqa: C408


def sample(count: int) -> list[dict[str, Any]]:
    points = [grid(cell.channels, cell.code) for cell in SWEEP.cells() if cell.repeat == 1]
    return random.Random(1).sample(points, count)


def memory_in_use() -> int:
    sizes = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    return 1024 * (int(sizes["MemTotal:"]) - int(sizes["MemAvailable:"]))


def run_study(
    root: Path, grids: list[dict[str, Any]], period_s: float, *options: str
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Gives the runs, and the plan beside what the sweep took."""
    root.mkdir()
    study = {"study": "packing", "protocol": {"duration_s": period_s}, "grid": grids}
    (root / "packing.yaml").write_text(yaml.safe_dump(study))
    facts = json.loads(subprocess.check_output([SATBED, "plan", "packing", "--json"], cwd=root))
    began, before = time.monotonic(), memory_in_use()
    most = before
    words = [SATBED, "run", "packing", *options]
    with subprocess.Popen(words, cwd=root, stdout=subprocess.DEVNULL) as sweep:
        while sweep.poll() is None:
            most = max(most, memory_in_use())
            time.sleep(1)
    if sweep.returncode:
        raise SystemExit("the sweep failed")
    files = [path for name in ("data", "results") for path in (root / name).rglob("*")]
    return satbed.load_runs(root / "results" / "packing"), facts | {
        "took_s": time.monotonic() - began,
        "took_bytes": sum(path.stat().st_size for path in files if path.is_file()),
        "memory_bytes": most - before,
    }


def attempts_of(root: Path, runs: pd.DataFrame) -> pd.DataFrame:
    records = [json.loads((root / run / "run.json").read_text()) for run in runs["run"]]
    attempts = pd.DataFrame(attempt for record in records for attempt in record["attempts"])
    for edge in ("started_at", "ended_at"):
        attempts[edge] = pd.to_datetime(attempts[edge])
    return attempts


def live_at(attempts: pd.DataFrame, moments: Iterable[pd.Timestamp]) -> "pd.Series[int]":
    starts, ends = attempts["started_at"], attempts["ended_at"]
    return pd.Series([((starts <= moment) & (moment < ends)).sum() for moment in moments])


def at_once(attempts: pd.DataFrame) -> str:
    """The mean is from the first attempt's end to the last cell's start, gaps included."""
    last_start = attempts["started_at"][attempts["number"] == 1].max()
    live = live_at(attempts, pd.date_range(attempts["ended_at"].min(), last_start, periods=200))
    most = live_at(attempts, attempts["started_at"]).max()
    return f"{live.mean():.1f} on average, and {most} at most"


def company(attempts: pd.DataFrame, of: pd.DataFrame) -> str:
    """How many attempts were live during the periods of those in `of`."""
    moments = [
        pd.Timestamp(start + (end - start) * percent // 100, tz="UTC")
        for start, end in zip(of["period_start_ns"], of["period_end_ns"], strict=True)
        for percent in range(5, 100, 10)
    ]
    live = live_at(attempts, moments)
    return f"{live.mean():.1f} on average while they measured, and {live.max()} at most"


def density(root: Path, cells: int, period_s: float, options: list[str]) -> None:
    runs, facts = run_study(root / "sample", sample(cells), period_s, *options)
    attempts = attempts_of(root / "sample", runs)
    first_try = (runs["valid"] & (runs["attempts"] == 1)).mean()
    print(f"{len(runs)} cells of {period_s:g} s, in {runs['code'].nunique()} configurations")
    print(f"at once       {at_once(attempts)}")
    print(f"valid         {first_try:.0%} at the first try, {runs['valid'].mean():.0%} in the end")
    print(f"p99 lateness  {runs['lateness_p99_ms'].median():.2f} ms in the median run")
    print(f"memory        {facts['memory_bytes'] / 1e9:.1f} GB")
    time_line = f"time          {facts['took_s']:.0f} s"
    disk_line = f"disk          {facts['took_bytes'] / 1e6:.0f} MB"
    # `satbed plan` knows only the default packing.
    if not options:
        time_line += f", against a plan of {facts['wall_s']} s"
        disk_line += f", against a plan of {facts['disk_bytes'] / 1e6:.0f} MB"
    print(time_line, disk_line, sep="\n")


def agreement(root: Path, period_s: float, options: list[str]) -> None:
    compared = [grid(*point, repeats=5) for point in COMPARED]
    # So that the last repeats have company too.
    company = [each | {"repeats": 6} for each in sample(4)]
    packed, _ = run_study(root / "packed", compared + company, period_s, *options)
    alone, _ = run_study(root / "alone", compared, period_s, "--resources", "cells=1")
    pairs = packed[packed["valid"]].merge(
        alone[alone["valid"]], on=["channels", "code", "repeat"], suffixes=("", "_alone")
    )
    rows = []
    for (channels, code), part in pairs.groupby(["channels", "code"]):
        for measure in MEASURES:
            change = part[measure] - part[f"{measure}_alone"]
            rows.append(
                {
                    "cell": f"{channels} {code}",
                    "measure": measure,
                    "pairs": len(part),
                    "alone": part[f"{measure}_alone"].mean(),
                    "+/-": half_interval(part[f"{measure}_alone"].std(), len(part)),
                    "packed": part[measure].mean(),
                    "change": change.mean(),
                    "change +/-": half_interval(change.std(), len(part)),
                }
            )
    everyone, paired = (attempts_of(root / "packed", runs) for runs in (packed, pairs))
    print(f"runs of {period_s:g} s; packed, {company(everyone, paired[paired['valid']])}")
    print(pd.DataFrame(rows).round(2).to_string(index=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to satbed run.")
    parser.add_argument("what", choices=["density", "agreement"])
    parser.add_argument("--cells", type=int, default=60)
    parser.add_argument("--period-s", type=float, default=90)
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.what == "density":
            density(Path(folder), arguments.cells, arguments.period_s, options)
        else:
            agreement(Path(folder), arguments.period_s, options)


if __name__ == "__main__":
    main()
