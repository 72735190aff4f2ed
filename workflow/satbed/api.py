"""A study's results, for your own notebooks and scripts.

Each function takes a study's name (in the current workspace), or its folder under `results/`.
"""

import json
from collections.abc import Hashable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from satbed.errors import InputError
from satbed.measures.measurements import Measurements, load_measurements
from satbed.results.tables import key_table, read_table
from satbed.settings.axes import KEYS, cell_keys, is_varied, split_path, value_text
from satbed.store.runs import StoredRun

if TYPE_CHECKING:
    import xarray as xr


def load_runs(study: str | Path) -> pd.DataFrame:
    """Gives a row for each run, invalid ones too. Average only the rows that are `included`."""
    return load_table(study, "runs")


def load_missing(study: str | Path) -> pd.DataFrame:
    """Gives the keys of each cell that has no run yet."""
    manifest = json.loads((_results(study) / "manifest.json").read_bytes())
    if rows := manifest.get("missing_keys"):
        return key_table(rows)
    missing = pd.DataFrame([split_path(path)[0] for path in manifest["missing"]], columns=KEYS)
    return missing.astype({"queue_kb": float, "channels": int, "repeat": int})


def load_table(study: str | Path, name: str) -> pd.DataFrame:
    """Reads one of `tables/*.csv`, such as `means` or `differences`."""
    folder = _results(study) / "tables"
    if name not in (names := sorted(path.stem for path in folder.glob("*.csv"))):
        raise InputError(f"no table `{name}`; there are {', '.join(names)}", folder)
    return read_table(folder / f"{name}.csv")


def load_sweep(study: str | Path, *, all_runs: bool = False) -> "xr.Dataset":
    """Gives every measure over the axes. Runs left out of averages are NaN, unless `all_runs`."""
    # Slow to import, and most notebooks do without it.
    import xarray as xr

    dataset = xr.load_dataset(_results(study) / "sweep.nc", engine="h5netcdf")
    if all_runs:
        return dataset
    flags = dataset[["valid", "included"]]
    return dataset.where(dataset["included"]).assign(flags.data_vars)


def load_run(study: str | Path, vary: Mapping[str, Any] = {}, **keys: Any) -> Measurements:
    """Gives the summary, series and flows of the one run that has those keys.

    A key with dots can be given in `vary`, as in `vary={"link.loss_pct": 1}`.
    """
    runs, keys = load_runs(study), {**keys, **vary}
    names = cell_keys(runs.columns)
    for key, value in keys.items():
        if key not in runs:
            raise InputError(f"`{key}` is no key; use {', '.join(names[:-1])} and repeat")
        wanted = [value, value_text(value)] if is_varied(key) else [value]
        runs = runs[runs[key].isin([each for each in wanted if isinstance(each, Hashable)])]
    if len(runs) != 1:
        raise InputError(f"{len(runs)} runs match {keys}; give keys that match one")
    workspace = _results(study).absolute().parents[1]
    found = load_measurements(StoredRun(workspace / runs["run"].iloc[0]))
    # The stored run has the keys of the cell that made it, which may be another.
    (own,) = runs[names].to_dict("records")
    return replace(found, summary=found.summary | {name: own[name] for name in names})


def _results(study: str | Path) -> Path:
    for folder in (Path(study), Path("results", study)):
        if (folder / "manifest.json").is_file():
            return folder
    raise InputError(f"no results in {study} or results/{study}; make them with `satbed run`")
