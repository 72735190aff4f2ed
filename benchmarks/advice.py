"""Times `satbed recommend` and `satbed capacity`, and checks the rate with a study of its own."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import yaml
from running import SATBED, runs_of

from satbed.installation import asset

STUDY = asset("config/examples/island.yaml")
GOAL = "web_load_median_s"
TARGETS = ["web_load_median_s<=13", "tv_stall_pct<=1", "call_mos>=3"]
CHECKING_SEED = 77


def ask(root: Path, command: str, *words: object) -> None:
    began_s, began_cpu_s = time.monotonic(), sum(os.times()[2:4])
    answer = subprocess.check_output([SATBED, command, *map(str, words)], cwd=root, text=True)
    took_s, cpu_s = time.monotonic() - began_s, sum(os.times()[2:4]) - began_cpu_s
    print(
        f"{command}: {took_s / 60:.1f} minutes, {cpu_s / 60:.1f} minutes of CPU, "
        f"{len(answer.splitlines())} lines"
    )
    print(answer.replace(f"{root.resolve()}/", ""))


def check(root: Path, answer: dict[str, float], repeats: int) -> None:
    """Builds its links by itself, so that a fault in the command's scaling would show."""
    study = yaml.safe_load(STUDY.read_text()) | {"study": "check", "seed": CHECKING_SEED}
    link, grid = study["links"]["ours"], study["grid"] | {"repeats": repeats}
    study |= {"links": {}, "grid": [], "keep_captures": "none"}
    for name, share in (("answer", 1), ("four-fifths", 0.8)):
        rates = {"rate_mbps": share * answer["rate_mbps"]}
        study["links"][name] = link | rates | {"up": {"rate_mbps": share * answer["up_rate_mbps"]}}
        study["grid"].append(grid | {"link": name, "queue_kb": round(share * answer["queue_kb"])})
    runs = runs_of(study, root).groupby("link", sort=False)
    print(f"A fresh study, means of {repeats} runs:")
    for name, part in runs:
        means = part.mean(numeric_only=True, skipna=False).to_frame().T
        verdicts = (
            f"{target} {'met' if means.eval(target).all() else 'MISSED'} "
            f"({means.eval(target.split('<')[0].split('>')[0]).iloc[0]:.2f})"
            for target in TARGETS
        )
        print(f"  {study['links'][name]['rate_mbps']:g} Mb/s: {', '.join(verdicts)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="of the fresh study")
    parser.add_argument("--workspace", type=Path, help="an empty folder in which to keep the runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # Each command has a workspace of its own, so that neither finds runs of the other.
        first, second = (Path(arguments.workspace or scratch, name) for name in ("a", "b"))
        for root in (first, second):
            root.mkdir(parents=True)
        ask(first, "recommend", "--study", STUDY, "--goal", GOAL)
        question = [STUDY, *(f"--target={target}" for target in TARGETS)]
        ask(second, "capacity", *question)
        answer = subprocess.check_output([SATBED, "capacity", *question, "--json"], cwd=second)
        check(second, json.loads(answer), arguments.repeats)


if __name__ == "__main__":
    main()
