"""What the evidence holds for one section of the page."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import pandas as pd

from satbed.results.comparability import mixture_warning, uneven_repeats_warning
from satbed.results.statistics import paired_differences
from satbed.settings.axes import axis
from satbed.tools.reproduction.comparison import Comparison
from satbed.tools.reproduction.evidence import (
    TRIALS,
    Evidence,
    counted,
    fullest,
    is_excerpt,
    joined,
    repeats_by_point,
)
from satbed.tools.reproduction.published.report_2020 import FAULT
from satbed.tools.reproduction.published.section import Section

_COMPARED = {"goodput_mbps": "goodput", "transfer_mbps": "the transfer"}


@dataclass
class Findings:
    section: Section
    evidence: Evidence

    @property
    def name(self) -> str:
        return self.section.studies[0]

    @cached_property
    def _forms_by_study(self) -> list[list[pd.DataFrame]]:
        return self.evidence.forms(self.section.studies)

    @cached_property
    def all_runs(self) -> pd.DataFrame:
        return fullest(self._forms_by_study)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """The runs that are included in the statistics."""
        return counted(self.all_runs)

    @cached_property
    def forms(self) -> list[pd.DataFrame]:
        """All the runs of each form and testbed, the preferred ones first."""
        return list(map(joined, self._forms_by_study))

    @cached_property
    def all_trial_runs(self) -> pd.DataFrame:
        return fullest(self.evidence.forms([study + TRIALS for study in self.section.studies]))

    @cached_property
    def trials(self) -> dict[str, pd.DataFrame]:
        """The runs that count, for each setting that was changed to look for a cause."""
        runs = counted(self.all_trial_runs)
        by_change = runs.groupby("trial", sort=False) if len(runs) else ()
        return {str(change): part for change, part in by_change}

    @cached_property
    def comparisons(self) -> list[Comparison]:
        studies = (*self.section.studies, *self.section.refers_to)
        usable = Findings(replace(self.section, studies=studies), self.evidence)
        forms = list(map(counted, usable.forms))
        return [Comparison(claim, forms, usable.trials) for claim in self.section.claims]

    def other_trials(self) -> list[tuple[Comparison, list[str]]]:
        """Gives each figure with the changes that tell something about it, except the fault."""
        tried = (
            (row, [change for change in row.telling_changes() if change != FAULT])
            for row in self.comparisons
        )
        return [(row, changes) for row, changes in tried if changes]

    def basis(self) -> str:
        return _basis(self.all_runs)

    def trial_basis(self) -> str:
        return _basis(self.all_trial_runs)

    def distinctions(self) -> list[str]:
        """Says where each code differs from the baseline, by their paired 95% interval."""
        baseline = self.section.baseline
        if baseline is None or self.runs.empty:
            return []
        # Each code is compared with those before it.
        ordered = self.all_runs.sort_values("code", key=lambda of: of != baseline, kind="stable")
        pairs = paired_differences(ordered, list(_COMPARED), "code")
        pairs = pairs[(pairs["baseline_code"] == baseline) & (pairs["pairs"] > 1)]
        if pairs.empty:
            return ["With one run each, no two settings can be told apart."]
        keys = [key for key in ("link", "queue_kb") if self.runs[key].nunique() > 1]
        lines = []
        for (code, *values), rows in pairs.groupby(["code", *keys], sort=False):
            where = ", ".join(axis(key).say(value) for key, value in zip(keys, values, strict=True))
            compared = f"`{code}` against `{baseline}`" + f" ({where})" * bool(where)
            lines.append(f"{compared}: {_distinction(rows)}.")
        return lines


def _basis(all_runs: pd.DataFrame) -> str:
    """Names the studies, and says how many runs they have, how long, and on which testbed."""
    if all_runs.empty:
        return "It has not been run."
    studies = ", ".join(f"`{name}`" for name in all_runs["study"].unique())
    runs, invalid = counted(all_runs), (~all_runs["valid"]).sum()
    if runs.empty:
        return f"From {studies}: no run counts, and {invalid} are invalid."
    each = repeats_by_point(runs)
    text = (
        f"From {studies}: {len(runs)} runs of {span(runs['period_s'].round())} s on the "
        f"{runs['testbed'].iloc[0]} testbed, {span(each)} for each setting."
    )
    points = all_runs.groupby("study")["study_points"].max().sum()
    if len(each) < points:
        text += f" They cover {len(each)} of its {points} settings."
    if is_excerpt(all_runs):
        text += " This is [an excerpt](published.md), which leaves out settings of the full study."
    if left_out := len(all_runs) - len(runs):
        paired = f", and {left_out - invalid} paired with those" * int(left_out > invalid)
        text += f" Left out: {invalid} invalid{paired}. {uneven_repeats_warning(runs)}"
    else:
        text += " None was invalid."
    return f"{text.rstrip()} {mixture_warning(runs)}".rstrip()


def span(values: "pd.Series[float] | pd.Series[int]") -> str:
    return " to ".join(dict.fromkeys(f"{edge:g}" for edge in (values.min(), values.max())))


def _distinction(pairs: pd.DataFrame) -> str:
    told, parts = pairs[pairs["distinguishable"]], []
    if told.empty:
        return "the repeats cannot tell them apart at any load"
    for (measure, is_higher), rows in told.groupby(["measure", told["difference"] > 0]):
        loads = _ranges(set(rows["channels"]), sorted(set(pairs["channels"])))
        way = "higher" if is_higher else "lower"
        parts.append(f"{_COMPARED[str(measure)]} is {way} at {loads} channels")
    rest = ["elsewhere the repeats cannot tell them apart"] * (len(told) < len(pairs))
    return "; ".join(parts + rest)


def _ranges(chosen: set[int], tried: list[int]) -> str:
    """Lists the chosen loads. Three or more that are neighbours in `tried` become one range."""
    words: list[str] = []
    for is_chosen, neighbours in groupby(tried, chosen.__contains__):
        loads = list(map(str, neighbours))
        if is_chosen:
            words += [f"{loads[0]} to {loads[-1]}"] if len(loads) > 2 else loads
    return ", ".join(words)
