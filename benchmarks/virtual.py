"""The virtual testbed beside ns-3, beside the embedded testbed, and on a busy machine."""

import argparse
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import yaml
from running import SATBED

import satbed
from satbed.installation import asset
from satbed.results.statistics import half_interval
from satbed.settings.loading import load_study, resolve_settings
from satbed.testbed.timing import Timing

GEO_SWEEP = asset("config/published/geo-sweep.yaml")
NS3_LIBRARIES = ["core", "network", "internet", "point-to-point", "traffic-control"]
COMPARED = [
    ("geo16", 120, 20, "uncoded"),
    ("geo16", 120, 100, "uncoded"),
    ("geo16", 120, 20, "titrated-60-6"),
    ("geo16", 120, 100, "titrated-60-6"),
    ("geo16", 120, 50, "pep"),
    ("meo32", 200, 50, "uncoded"),
]
POINT = ["link", "queue_kb", "channels", "code"]
MEASURES = ["goodput_mbps", "transfer_mbps", "byte_loss_pct", "sojourn_mean_ms", "flows"]
OF_THE_REAL_CLOCK = ["started_at", "ended_at", "cpu_s"]


class Swept(NamedTuple):
    runs: pd.DataFrame
    wall_s: float
    cpu_s: float
    planned_s: float


def children_cpu_s() -> float:
    return sum(os.times()[2:4])


def sweep(
    root: Path, points: Sequence[tuple[Any, ...]], repeats: int = 1, *, report: bool, **keys: Any
) -> Swept:
    """Runs those points as a study in a workspace of their own, to its report or its tables."""
    root.mkdir(exist_ok=True)
    grids = [dict(zip(POINT, point, strict=True), repeats=repeats) for point in points]
    (root / "bench.yaml").write_text(yaml.safe_dump({"study": "bench", "grid": grids, **keys}))
    plan = json.loads(subprocess.check_output([SATBED, "plan", "bench", "--json"], cwd=root))
    targets = [] if report else ["results/bench/tables/runs.csv", "--quiet", "all"]
    began_s, began_cpu_s = time.monotonic(), children_cpu_s()
    subprocess.run([SATBED, "run", "bench", *targets], cwd=root, stdout=sys.stderr, check=True)
    took_s, cpu_s = time.monotonic() - began_s, children_cpu_s() - began_cpu_s
    return Swept(satbed.load_runs(root / "results" / "bench"), took_s, cpu_s, plan["wall_s"])


def ns3_cell(root: Path, point: tuple[Any, ...], period_s: float) -> tuple[dict[str, float], float]:
    """Gives ns-3's measures of that cell, and its CPU time."""
    link, queue_kb, channels, _ = point
    settings, program = resolve_settings(link, queue_kb, channels=channels), root / "ns3"
    source = Path(__file__).with_name("channels_in_ns3.cc")
    libraries = [f"-lns3-{name}" for name in NS3_LIBRARIES]
    subprocess.run(["g++", "-O2", "-std=c++17", "-o", program, source, *libraries], check=True)
    numbers = [channels, settings.protocol.ramp_s, period_s, settings.link.mean_rate_mbps()]
    numbers += [queue_kb * 1000, settings.link.min_delay_ms()]
    numbers += [statistics.fmean(settings.demand.server_delays_ms())]
    numbers += [x for pair in settings.demand.flow_sizes.distribution("tcp").points for x in pair]
    began_cpu_s = children_cpu_s()
    measures = json.loads(subprocess.check_output([program, *map(str, numbers)]))
    return measures, children_cpu_s() - began_cpu_s


def beside_ns3(root: Path) -> None:
    point, period_s, repeats = ("geo16", 120, 100, "uncoded"), 600, 3
    protocol = {"duration_s": period_s, "transfer": "none"}
    ours = sweep(
        root / "ours", [point], repeats, report=False, testbed="virtual", protocol=protocol
    )
    memory_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
    theirs, ns3_cpu_s = ns3_cell(root, point, period_s)
    means = ours.runs[["goodput_mbps", "flows"]].mean().to_dict()
    rows = {
        "ns-3": theirs | {"cpu_s": ns3_cpu_s},
        "experiment with captures": means | {"cpu_s": ours.runs["cpu_s"].mean()},
        "pipeline, a cell": {"cpu_s": ours.cpu_s / repeats},
    }
    table = pd.DataFrame.from_dict(rows, orient="index")
    table["times less"] = ns3_cpu_s / table["cpu_s"]
    print(table.round(1).to_string(na_rep=""))
    print(f"no process of the pipeline took over {memory_mb:.0f} MB")


def agreement(root: Path) -> None:
    tick_ms = Timing.for_attempt(resolve_settings("geo16", 120)).wake_interval_ms
    testbeds = {"embedded": "embedded", "virtual": "virtual"}
    runs = {}
    for name, testbed in (testbeds | {"ticked": {"lateness": {"tick_ms": tick_ms}}}).items():
        keys = {"testbed": testbed, "protocol": {"duration_s": 120}, "keep_captures": "none"}
        made = sweep(root / name, COMPARED, 5, report=False, **keys).runs
        print(f"{name}: {made['valid'].sum()} of {len(made)} valid, on {made['kernel'].iloc[0]}")
        runs[name] = made[made["valid"]].set_index([*POINT, "repeat"])[MEASURES].astype(float)
    pairs = pd.concat(runs, axis=1).dropna(subset=[(name, "flows") for name in runs])
    rows = []
    for (link, _, channels, code), part in pairs.groupby(level=POINT, sort=False):
        for measure in MEASURES:
            row = {"cell": f"{link} {channels} {code}", "measure": measure, "pairs": len(part)}
            row["embedded"] = part["embedded", measure].mean()
            for name in ("virtual", "ticked"):
                change = part[name, measure] - part["embedded", measure]
                half = half_interval(change.std(), change.count())
                row[name] = (
                    f"{change.mean():+.2f} ({half:.2f}){' *'[bool(abs(change.mean()) > half)]}"
                )
            rows.append(row)
    print(pd.DataFrame(rows).round(2).to_string(index=False))


def geo_sample(root: Path) -> None:
    [grid] = load_study(GEO_SWEEP).grid
    # Each configuration gets one of the lighter loads, and one of the heavier.
    half, chance = len(grid.channels) // 2, random.Random(1)
    points = [
        ("geo16", 120, chance.choice(loads), code)
        for code in grid.code
        for loads in (grid.channels[:half], grid.channels[half:])
    ]
    rows = {}
    for testbed in ("embedded", "virtual"):
        swept = sweep(
            root / testbed, points, report=True, testbed=testbed, protocol={"duration_s": 600}
        )
        whole = [SATBED, "plan", GEO_SWEEP, "--testbed", testbed, "--json"]
        whole_s = json.loads(subprocess.check_output(whole, cwd=root / testbed))["wall_s"]
        rows[testbed] = {
            "valid": swept.runs["valid"].sum(),
            "attempts": swept.runs["attempts"].sum(),
            "took s": round(swept.wall_s),
            "planned s": swept.planned_s,
            "CPU s": round(swept.cpu_s),
            "plan for all 1,320, h": round(whole_s / 3600, 1),
        }
    print(f"{len(points)} cells of 600 s, to the report")
    print(pd.DataFrame.from_dict(rows, orient="index").to_string())
    print(f"virtual is {rows['embedded']['took s'] / rows['virtual']['took s']:.1f} times sooner")


def busy_machine(root: Path) -> None:
    keys = {"testbed": "virtual", "protocol": {"duration_s": 30}}
    idle = sweep(root / "idle", COMPARED, report=False, **keys)
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            spinner = stack.enter_context(
                subprocess.Popen(["timeout", "900", "sh", "-c", "while :; do :; done"])
            )
            stack.callback(spinner.terminate)
        busy = sweep(root / "busy", COMPARED, report=False, **keys)
    for name, swept in (("idle", idle), ("busy", busy)):
        print(
            f"{name}: {swept.runs['valid'].sum()} of {len(COMPARED)} valid, in {swept.wall_s:.0f} s"
        )
    columns = idle.runs.columns.drop(OF_THE_REAL_CLOCK)
    differing = [name for name in columns if not idle.runs[name].equals(busy.runs[name])]
    print(f"{len(differing)} of {len(columns)} columns of runs.csv differ", *differing)


PARTS = {"ns3": beside_ns3, "agreement": agreement, "sweep": geo_sample, "busy": busy_machine}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work here, and keep the runs")
    options = parser.parse_args()
    subprocess.run([SATBED, "kernel", "build"], stdout=subprocess.DEVNULL, check=True)
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.keep or Path(scratch)).resolve()
        root.mkdir(parents=True, exist_ok=True)
        PARTS[options.part](root)


if __name__ == "__main__":
    main()
