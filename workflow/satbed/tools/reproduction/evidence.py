"""What the reproduction page rests on: each run's summary, and a few runs' series.

FOLDER/STUDY/runs.csv                   as a study's own, of every testbed, with the columns below
FOLDER/STUDY/series-DIGEST.csv.zst      100 ms steps

cpu, cores          the machine
study_points        the size of the study's grid
trial               the values of the grid's `vary`, as text
outcome             a digest of all that a virtual run recorded
rtt_max_early_ms    ping's longest round trip in the first 120 s, which the article shows
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd
from pandas.api.typing import SeriesGroupBy

from satbed.results.tables import read_table
from satbed.settings.axes import point_keys
from satbed.tools.reproduction.claims import LEAST_REPEATS

RUNS = "runs.csv"
FORMS = ("", "-excerpt", "-short")
"""The endings of a study's name, from its fullest form down."""
TRIALS = "-trials"
"""The ending of a study that repeats part of another, with one setting changed at a time."""
PING_SHOWN_S = 120
_ENOUGH_COVERAGE = 0.75


@dataclass(frozen=True)
class Evidence:
    folder: Path

    def studies(self) -> list[str]:
        return sorted(path.parent.name for path in self.folder.glob(f"*/{RUNS}"))

    def all_runs(self, study: str) -> pd.DataFrame:
        """Gives the study's runs, invalid ones included. It is empty if there are none."""
        path = self.folder / study / RUNS
        if not path.is_file():
            return pd.DataFrame()
        runs = read_table(path).assign(study=study)
        # The first release had no virtual testbed, and did not write this column.
        return runs if "testbed" in runs else runs.assign(testbed="embedded")

    def runs_on(self, study: str, testbed: str) -> pd.DataFrame:
        return _on(testbed, self.all_runs(study))

    def forms(self, families: Sequence[str]) -> list[list[pd.DataFrame]]:
        """Gives those studies' runs for each form and testbed: the fullest, and virtual, first."""
        found = []
        for ending in FORMS:
            tables = [self.all_runs(family + ending) for family in families]
            testbeds = {name for runs in tables for name in runs.get("testbed", ())}
            for testbed in sorted(testbeds, key=lambda name: (name != "virtual", name)):
                found.append([_on(testbed, runs) for runs in tables])
        return found

    def series_path(self, study: str, digest: str) -> Path:
        return self.folder / study / f"series-{digest}.csv.zst"

    def series(self, study: str, digest: str) -> pd.DataFrame | None:
        path = self.series_path(study, digest)
        return pd.read_csv(path) if path.is_file() else None


def fullest(forms: Sequence[Sequence[pd.DataFrame]]) -> pd.DataFrame:
    """Gives the runs of one of `Evidence.forms`, so that they compare.

    It is the fullest form that covers most of its grids, or else the one that covers most.
    Studies share runs, so a form may have some without ever having been run.
    """

    def coverage(form: Sequence[pd.DataFrame]) -> float:
        return min(fmean(map(_coverage, form)), _ENOUGH_COVERAGE)

    return joined(max(forms, key=coverage, default=[]))


def _on(testbed: str, runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs["testbed"] == testbed] if len(runs) else runs


def joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    found = [runs for runs in tables if len(runs)]
    return pd.concat(found, ignore_index=True) if found else pd.DataFrame()


def counted(runs: pd.DataFrame) -> pd.DataFrame:
    """Keeps the runs that are included in the statistics."""
    return runs[runs["included"]] if len(runs) else runs


def is_short(runs: pd.DataFrame) -> bool:
    return bool(runs["study"].str.endswith("-short").any())


def is_excerpt(runs: pd.DataFrame) -> bool:
    return bool(runs["study"].str.endswith("-excerpt").any())


def _repeats(runs: pd.DataFrame) -> "SeriesGroupBy[int, Any]":
    return runs.groupby(["study", *point_keys(runs.columns)], dropna=False)["repeat"]


def repeats_by_point(runs: pd.DataFrame) -> "pd.Series[int]":
    return _repeats(runs).size()


def on_shared_repeats(runs: pd.DataFrame) -> pd.DataFrame:
    """Leaves out the later repeats that only some settings have, since their demand differs."""
    return runs[runs["repeat"] <= max(_repeats(runs).max().min(), LEAST_REPEATS)]


def _coverage(runs: pd.DataFrame) -> float:
    if runs.empty:
        return 0
    wanted = 1 if is_short(runs) else LEAST_REPEATS
    filled = (repeats_by_point(counted(runs)) / wanted).clip(upper=1)
    return float(filled.sum() / runs["study_points"].max())
