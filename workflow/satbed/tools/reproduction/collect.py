"""Copies the summaries of a workspace's runs into the evidence for the reproduction page."""

from typing import Any

import pandas as pd

from satbed.basics.files import replacing
from satbed.installation import asset
from satbed.measures.measurements import is_measured, load_measurements
from satbed.pipeline.outdated import outdated_runs
from satbed.pipeline.steps.analyse import summary_of
from satbed.pipeline.sweep import Sweep
from satbed.pipeline.workspace import Workspace
from satbed.results.statistics import included
from satbed.results.tables import key_table, runs_table, write_table
from satbed.settings.axes import is_varied
from satbed.settings.cell import Cell
from satbed.settings.testbeds import name_of
from satbed.settings.varying import applies_to
from satbed.tools.reproduction.evidence import PING_SHOWN_S, RUNS, Evidence, joined
from satbed.tools.upkeep.verify import outcome_digest

# The article's figures over time are of this study.
_WITH_SERIES = "load"
_SERIES_COLUMNS = ["time_s", "throughput_mbps", "goodput_mbps", "transfer_mbps", "sojourn_ms"]


def published_sweeps(workspace: Workspace, testbed: str | None = None) -> list[Sweep]:
    """Loads the published studies as they ship, since an edited copy would be another study."""
    paths = [asset("config/single-flow.yaml"), *sorted(asset("config/published").glob("*.yaml"))]
    return [Sweep.load(path, workspace, testbed) for path in paths]


def collect(workspace: Workspace, evidence: Evidence, testbed: str | None = None) -> int:
    """Adds the workspace's measured runs to those in `evidence`, and gives their number."""
    digests: set[str] = set()
    for sweep in published_sweeps(workspace, testbed):
        here = [
            cell for cell in sweep.cells if sweep.has_run(cell) and is_measured(sweep.run(cell))
        ]
        # The page describes today's stages.
        outdated = outdated_runs(sweep) if here else {}
        if here := [cell for cell in here if cell not in outdated]:
            _add(sweep, here, evidence)
            digests |= {sweep.run(cell).folder.name for cell in here}
    return len(digests)


def _added_columns(sweep: Sweep, cell: Cell) -> dict[str, Any]:
    run = sweep.run(cell)
    pings = load_measurements(run).pings.reindex(columns=["time_s", "rtt_ms"])
    return {
        "cpu": run.record.provenance.get("cpu"),
        "cores": run.record.provenance.get("cores"),
        "outcome": outcome_digest(run.record) if sweep.is_virtual else None,
        "rtt_max_early_ms": pings["rtt_ms"][pings["time_s"] < PING_SHOWN_S].max(),
    }


def _trial(sweep: Sweep, cell: Cell) -> str | None:
    settings = sweep.study.settings(cell)
    # A code without a tunnel is listed at the tunnel settings that other grids vary.
    changes = (f"{key}: {value}" for key, value in cell.varied if applies_to(settings, key))
    return ", ".join(changes) or None


def _by_todays_cells(sweep: Sweep, runs: pd.DataFrame) -> pd.DataFrame:
    """Lists the runs by the study's cells and keys, which may have changed since a collection."""
    by_digest = runs.drop_duplicates("digest").set_index("digest", drop=False)
    cells = [cell for cell in sweep.cells if sweep.run(cell).folder.name in by_digest.index]
    listed = by_digest.loc[[sweep.run(cell).folder.name for cell in cells]]
    keys = key_table([sweep.points.columns(cell) for cell in cells])
    gone = [key for key in runs.columns if is_varied(key) and key not in keys]
    listed = listed.drop(columns=gone).reset_index(drop=True).copy()
    listed[keys.columns] = keys
    return listed.assign(trial=pd.Series([_trial(sweep, cell) for cell in cells]))


def _add(sweep: Sweep, cells: list[Cell], evidence: Evidence) -> None:
    runs = runs_table([summary_of(sweep, cell) for cell in cells])
    runs = runs.join(pd.DataFrame([_added_columns(sweep, cell) for cell in cells]))
    runs["testbed"] = testbed = name_of(sweep.study.testbed)
    elsewhere = pd.DataFrame()
    if len(earlier := evidence.all_runs(sweep.name)):
        earlier = earlier.drop(columns="study")
        is_alike = earlier["testbed"] == testbed
        runs, elsewhere = joined([runs, earlier[is_alike]]), earlier[~is_alike]
    runs = _by_todays_cells(sweep, runs)
    with replacing(evidence.folder / sweep.name / RUNS) as path:
        points = sum(cell.repeat == 1 for cell in sweep.cells)
        runs = runs.assign(included=included(runs), study_points=points)
        write_table(joined([runs, elsewhere]), path)
    if sweep.name.removesuffix("-short") == _WITH_SERIES:
        for run in (sweep.run(cell) for cell in cells if cell.repeat == 1):
            series = load_measurements(run).series.reindex(columns=_SERIES_COLUMNS)
            series.to_csv(
                evidence.series_path(sweep.name, run.folder.name), index=False, float_format="%.5g"
            )
