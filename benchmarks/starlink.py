"""Compares each cure with plain TCP on a recording of Starlink, which satbed does not ship."""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
from running import runs_of

from satbed.installation import asset
from satbed.tools.reproduction.cures import cures

CODES = ["uncoded", "auto", "fq-codel", "bbr", "pep", "pep-coded"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rates", type=Path, help="LeoReplayer's bw_example.txt")
    parser.add_argument("delays", type=Path, help="LeoReplayer's delay_example.txt")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    link = {
        "trace": str(arguments.rates.resolve()),
        "delay_trace": str(arguments.delays.resolve()),
        "up": {"rate_mbps": 10},
    }
    point = {"link": "starlink", "queue_kb": 1000, "channels": 100}
    study = {
        "study": "starlink",
        "extends": str(asset("config/published/auto-steady.yaml")),
        "protocol": {"duration_s": 120},
        "links": {"starlink": link},
        "grid": [point | {"code": CODES, "repeats": arguments.repeats}],
    }
    with tempfile.TemporaryDirectory() as root:
        runs = runs_of(study, Path(root))
    used_pct = runs.loc[runs["code"] == "uncoded", "utilisation_pct"].mean()
    print(f"{runs['valid'].sum()} of {len(runs)} valid; plain TCP used {used_pct:.0f}% of the link")
    rows = [
        {
            "code": cure.code,
            "pairs": cure.pairs,
            "goodput %": cure.goodput_pct.text(1),
            "transfer %": cure.transfer_pct.text(),
            "time of the worst size %": f"{cure.slowdown_pct.text()} ({cure.slowest_size})",
            "call score": cure.call_score.text(2),
        }
        for cure in cures(runs[runs["included"]])
    ]
    print(pd.DataFrame(rows).to_string(index=False))


if __name__ == "__main__":
    main()
