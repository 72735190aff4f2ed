"""A study's tables, from the summaries of its runs."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from satbed.basics.column import Column
from satbed.measures.columns import COLUMNS, FIRST_COLUMNS
from satbed.measures.workloads import LISTING, kinds_listed, workload_columns
from satbed.results.comparability import mixed_between, mixed_by_point, repeats_by_point
from satbed.results.statistics import included, means, paired_differences, paired_keys
from satbed.settings.axes import axis, cell_keys, column_value, is_varied, point_keys, value_text

MEASURES = [name for name, column in COLUMNS.items() if column.kind == "number"]
HEADLINE = ["goodput_mbps", "transfer_mbps", "sojourn_mean_ms", "byte_loss_pct", "flows"]
COMPARED = [*HEADLINE, "throughput_mbps", "sojourn_p95_ms", "ttfb_median_ms"]
_TOPICS = {
    "goodput": {"mbps", "utilisation", "transfer"},
    "sojourn": {"sojourn", "rtt"},
    "loss": {"loss", "lost", "retransmitted", "overflow"},
    "flows": {"flow", "flows", "ttfb", "completion"},
}
"""A topic's table holds the measures that have one of these words in their names."""
_TEXT = ["link", "code", "digest", "run", *(n for n, c in COLUMNS.items() if c.kind == "text")]


def columns_of(runs: pd.DataFrame) -> dict[str, Column]:
    """Describes every measure of a table of runs: satbed's own, then its workloads'."""
    return COLUMNS | workload_columns(kinds_listed(runs.get(LISTING, ())), runs.columns)


def numbers_of(runs: pd.DataFrame) -> list[str]:
    return [name for name, column in columns_of(runs).items() if column.kind == "number"]


def headline_by_workload(runs: pd.DataFrame) -> dict[str, list[str]]:
    """Lists the columns of each workload that are drawn, and compared between settings."""
    headlines = {
        name: list(workload_columns({name: kind}, runs.columns, headline_only=True))
        for name, kind in kinds_listed(runs.get(LISTING, ())).items()
    }
    return {name: columns for name, columns in headlines.items() if columns}


def runs_table(summaries: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Gives a row for each run. `included` says whether it counts toward averages."""
    kinds = kinds_listed(summary.get(LISTING) for summary in summaries)
    found = dict.fromkeys(name for summary in summaries for name in summary)
    keys = cell_keys(found)
    names = dict.fromkeys([*keys, *FIRST_COLUMNS, "digest", "run", *COLUMNS])
    runs = pd.DataFrame(summaries, columns=[*names, *workload_columns(kinds, found)])
    for key in filter(is_varied, keys):
        runs[key] = key_column(summary[key] for summary in summaries)
    numbers = numbers_of(runs)
    runs[numbers] = runs[numbers].apply(pd.to_numeric)
    # The copy joins a block for each column into few, without which pandas warns.
    runs = runs.astype({"valid": bool}).copy()
    runs.insert(len(keys) + 1, "included", included(runs))
    return runs


def key_column(values: Iterable[Any]) -> list[Any]:
    """Gives a varied key's values as numbers if all are numbers, and otherwise all as text."""
    values = list(values)
    if not any(isinstance(value, str) for value in values):
        return values
    return [value if isinstance(value, str) else value_text(value) for value in values]


def key_table(points: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Gives a row for each cell's keys, with each column as `key_column` gives it."""
    return pd.DataFrame({key: key_column(point[key] for point in points) for key in points[0]})


def study_tables(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Gives each table by its name. `repeats` and `mixed` say what each mean rests on."""
    point = point_keys(runs.columns)
    basis = pd.concat({"repeats": repeats_by_point(runs), "mixed": mixed_by_point(runs)}, axis=1)
    tables = {"runs": runs, "means": means(runs, numbers_of(runs)).copy().join(basis, on=point)}
    for topic, words in _TOPICS.items():
        chosen = [name for name in MEASURES if words.intersection(name.split("_"))]
        statistics = [f"{name}_{each}" for name in chosen for each in ("mean", "sd", "n")]
        tables[topic] = tables["means"][[*point, "runs", "excluded", *statistics, *basis]]
    compared = [*COMPARED, *itertools.chain(*headline_by_workload(runs).values())]
    others = [key for key in paired_keys(runs) if key != "code"]
    by_key = [paired_differences(runs, compared, key) for key in ("code", *others)]
    differences = pd.concat([table for table in by_key if len(table)] or by_key[:1])
    tables["differences"] = differences.assign(mixed=mixed_between(differences, runs))
    if "link" in others:
        # The first release's columns keep their places.
        tables["differences"]["baseline_link"] = tables["differences"].pop("baseline_link")
    return tables


def write_table(table: pd.DataFrame, path: Path) -> None:
    table.to_csv(path, index=False, float_format="%.12g")


def read_table(path: Path) -> pd.DataFrame:
    """Reads a table. Names stay text, even a code that is called `NA` or `1e3`."""
    header = pd.read_csv(path, nrows=0).columns
    varied = [[key, axis(key).baseline] for key in header if is_varied(key)]
    names = [
        *_TEXT,
        "baseline_code",
        "baseline_link",
        "repeats",
        "mixed",
        *itertools.chain(*varied),
    ]
    table = pd.read_csv(
        path, dtype=dict.fromkeys(names, str), keep_default_na=False, na_values=[""]
    )
    for both in (header.intersection(each) for each in varied):
        values = table[both].map(column_value)
        if not any(isinstance(value, str) for value in values.to_numpy().flat):
            table[both] = values
    # The copy joins a block for each column into few, or pandas warns when a caller adds one.
    return table.copy()
