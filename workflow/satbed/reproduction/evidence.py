"""What the reproduction page rests on: each run's summary, and a few runs' series.

FOLDER/STUDY/runs.csv                   as a study's own, with the machine and the grid's size
FOLDER/STUDY/series-DIGEST.csv.zst      100 ms steps
"""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from satbed.analysis.statistics import POINT
from satbed.analysis.tables import read_table

RUNS = "runs.csv"
FORMS = ("", "-excerpt", "-short")
"""The endings of a study's name, from its fullest form down."""


@dataclass(frozen=True)
class Evidence:
    folder: Path

    def studies(self) -> list[str]:
        return sorted(path.parent.name for path in self.folder.glob(f"*/{RUNS}"))

    def all_runs(self, study: str) -> pd.DataFrame:
        """Invalid ones too. Empty if that form of the study has not been run."""
        path = self.folder / study / RUNS
        if not path.is_file():
            return pd.DataFrame()
        # The copy joins a block for each column into few, without which pandas warns.
        return read_table(path).copy().assign(study=study)

    def fullest(self, family: str) -> pd.DataFrame:
        """All runs of the form that covers most of its grid, and of equals the fullest.

        Studies share runs, so a form may have some without ever having been run.
        """
        forms = [self.all_runs(family + ending) for ending in FORMS]
        return max(forms, key=_coverage)

    def series_path(self, study: str, digest: str) -> Path:
        return self.folder / study / f"series-{digest}.csv.zst"

    def series(self, study: str, digest: str) -> pd.DataFrame | None:
        path = self.series_path(study, digest)
        return pd.read_csv(path) if path.is_file() else None


def _coverage(runs: pd.DataFrame) -> float:
    return len(runs.groupby(POINT)) / runs["study_points"].max() if len(runs) else 0
